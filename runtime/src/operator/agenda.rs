//! Which keys are due next.
//!
//! Most timers are put off or cancelled before they ring, as a session's is by each record. So only
//! keys that are due by the *horizon* have one. When the watermark passes the horizon, the owner
//! goes through all its keys and makes a new plan. A plan takes in most keys that are due at all,
//! so its cost is shared among them.

use super::timers::{Timer, Timers, sort_until};
use crate::Timestamp;

/// A horizon that takes in all but what waits for the end of the input.
const FAR: Timestamp = Timestamp::MAX.minus(1);
/// So few timers are not worth planning for.
const FEW: usize = 64;

/// Timers for the slots of a table, in order of time and then rank.
pub(super) struct Agenda {
    /// Sorted. Those before `next` have rung.
    planned: Vec<Timer<u32>>,
    next: usize,
    /// Set since the plan was made.
    added: Timers<u32>,
    /// By slot, the time of the last timer that was added.
    last_added: Vec<Timestamp>,
    horizon: Timestamp,
    due: Timestamp,
    scratch: Vec<Timer<u32>>,
}

impl Agenda {
    pub(super) fn new() -> Self {
        Self {
            planned: Vec::new(),
            next: 0,
            added: Timers::new(),
            last_added: Vec::new(),
            horizon: FAR,
            due: Timestamp::MAX,
            scratch: Vec::new(),
        }
    }

    /// No key is due earlier.
    #[inline]
    pub(super) fn due(&self) -> Timestamp {
        self.due
    }

    /// Whether a key that is due at `time` needs a timer.
    #[inline]
    pub(super) fn covers(&self, time: Timestamp) -> bool {
        time <= self.horizon
    }

    /// Whether so many timers have been added that a new plan for `slots` slots would pay.
    #[inline]
    pub(super) fn is_crowded(&self, slots: usize) -> bool {
        self.added.len() > FEW + slots / 2
    }

    /// Sets a timer, unless its slot has one that will ring first.
    #[inline(never)]
    pub(super) fn add(&mut self, timer: Timer<u32>, watermark: Timestamp) {
        let slot = timer.target as usize;
        if self.last_added.len() <= slot {
            self.last_added.resize(slot + 1, Timestamp::MIN);
        }
        let last = &mut self.last_added[slot];
        if *last <= watermark || timer.time < *last {
            *last = timer.time;
            self.due = self.due.min(timer.time);
            self.added.set(timer);
        }
    }

    /// Takes the first timer, unless it is after `watermark`.
    #[inline(always)]
    pub(super) fn pop(&mut self, watermark: Timestamp) -> Option<Timer<u32>> {
        let planned = self.planned.get(self.next);
        let first = match (planned, self.added.first()) {
            (planned, Some(added)) if planned.is_none_or(|planned| added < planned) => {
                if added.time <= watermark {
                    return self.added.pop(watermark);
                }
                added.time
            }
            (Some(&planned), _) if planned.time <= watermark => {
                self.next += 1;
                return Some(planned);
            }
            (planned, _) => planned.map_or(self.horizon.plus(1), |planned| planned.time),
        };
        self.due = first;
        None
    }

    /// A slot whose timer will ring soon.
    #[inline]
    pub(super) fn upcoming(&self) -> Option<usize> {
        Some(self.planned.get(self.next + 8)?.target as usize)
    }

    /// Replaces all timers. `dues` has, for each slot, its key's rank and when it is due.
    #[inline]
    pub(super) fn plan(
        &mut self,
        dues: impl ExactSizeIterator<Item = (u64, Option<Timestamp>)>,
        watermark: Timestamp,
    ) {
        let slots = dues.len();
        self.planned.clear();
        for ((rank, due), target) in dues.zip(0..) {
            self.planned
                .extend(due.map(|time| Timer { time, rank, target }));
        }
        self.settle(slots, watermark);
    }

    fn settle(&mut self, slots: usize, watermark: Timestamp) {
        let timers = &mut self.planned;
        // The last quarter is left out. It is where the timers that are set next will mostly fall.
        let horizon = if timers.len() < FEW.max(slots / 8) {
            FAR
        } else {
            let mut sample = Vec::from_iter(
                timers
                    .iter()
                    .step_by(timers.len() / FEW)
                    .map(|timer| timer.time),
            );
            let three_quarters = sample.len() * 3 / 4;
            FAR.min(*sample.select_nth_unstable(three_quarters).1)
        };
        self.horizon = horizon.max(watermark);
        sort_until(timers, &mut self.scratch, self.horizon);
        self.due = timers
            .first()
            .map_or(self.horizon.plus(1), |timer| timer.time);
        self.next = 0;
        self.added.clear();
        self.last_added.clear();
    }
}
