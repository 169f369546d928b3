//! Which keys are due next.
//!
//! Most timers are put off or cancelled before they ring, as a session's is by each record. So only
//! keys that are due by the *horizon* have one. When the watermark passes the horizon, the owner
//! goes through all its keys and makes a new plan. A plan takes in a fair share of the keys that
//! are due at all, so its cost is shared among them.

use super::timers::{Timer, Timers, sort_until};
use crate::Timestamp;
use crate::radix::keep_where;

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
    /// How many eighths of the keys a plan takes in.
    eighths: usize,
    /// How many timers have rung for nothing since the plan was made.
    stale: usize,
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
            eighths: 6,
            stale: 0,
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

    /// Notes that a timer has rung for nothing.
    #[inline]
    pub(super) fn note_stale(&mut self) {
        self.stale += 1;
    }

    /// Replaces all timers. `due` gives a slot's rank, and when it is due.
    #[inline]
    pub(super) fn plan<T>(
        &mut self,
        slots: &[T],
        due: impl Fn(&T) -> (u64, Option<Timestamp>),
        watermark: Timestamp,
    ) {
        let sample = slots.iter().step_by(slots.len() / FEW + 1);
        self.set_horizon(
            sample.filter_map(|slot| due(slot).1).collect(),
            slots.len(),
            watermark,
        );
        let horizon = self.horizon;
        keep_where(
            &mut self.planned,
            slots.iter().enumerate().map(|(target, slot)| {
                let (rank, time) = due(slot);
                let timer = Timer {
                    time: time.unwrap_or(Timestamp::MAX),
                    rank,
                    target: target as u32,
                };
                (timer, time.is_some() & (timer.time <= horizon))
            }),
        );
        self.settle();
    }

    /// `sample` has the times at which some of the `slots` are due.
    fn set_horizon(&mut self, mut sample: Vec<Timestamp>, slots: usize, watermark: Timestamp) {
        // The last quarter is always left out. It is where the timers that are set next will mostly fall.
        self.eighths = match 4 * std::mem::take(&mut self.stale) / (self.next + 1) {
            0 => (self.eighths * 2).min(6),
            1 => self.eighths,
            _ => (self.eighths / 2).max(1),
        };
        let horizon = if slots < FEW || sample.len() < FEW / 8 {
            FAR
        } else {
            let place = sample.len() * self.eighths / 8;
            FAR.min(*sample.select_nth_unstable(place).1)
        };
        self.horizon = horizon.max(watermark);
    }

    fn settle(&mut self) {
        sort_until(&mut self.planned, &mut self.scratch, self.horizon);
        self.due = self
            .planned
            .first()
            .map_or(self.horizon.plus(1), |timer| timer.time);
        self.next = 0;
        self.added.clear();
        self.last_added.clear();
    }
}
