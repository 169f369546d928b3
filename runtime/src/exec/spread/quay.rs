//! The near side of a crossing, which decides what goes on the ferry, and when.

use std::rc::Rc;

use super::crossing::Route;
use super::ferry::Ferry;
use super::parcel::{stow, unstow};
use crate::checkpoint::{CROSSING, Slot, Storable};
use crate::cluster::{Turn, unsendable};
use crate::exec::{Nature, Order, Run};
use crate::flow::{Event, Flow, Meta};
use crate::identity::Identity;
use crate::place::Origin;
use crate::{Error, Timestamp};

pub(super) struct Quay<T> {
    pub(super) ferry: Ferry<T>,
    backlog: Option<Backlog<T>>,
    /// The lowest watermark that the stages behind can tell from the last one sent.
    next_watermark: Timestamp,
    /// The last that they could not. It is sent only before a record that may be late, whose error
    /// quotes it, and at the end of the round.
    faint: Option<(Timestamp, Origin)>,
    last_turn: Turn,
    run: Rc<Run>,
}

/// The events of lanes, which may be ahead of another process's. They wait here for their turn.
struct Backlog<T> {
    events: Vec<(Turn, Event<T>)>,
    /// How many of them are from earlier rounds.
    old: usize,
    slot: Slot,
}

impl<T: Storable> Backlog<T> {
    /// Whoever saved them, process 0 takes them: it wins a tie with later records of their lane.
    fn resume(run: &Run) -> Result<Self, Error> {
        let label = "the partitions on their way between processes";
        let (slot, blocks) = run.ledger().enlist(CROSSING, label, Identity::default())?;
        let mut events = Vec::new();
        for block in blocks.iter().filter(|_| run.team().index == 0) {
            events.extend(unstow(block, run).map_err(|cause| slot.cannot_load(cause))?);
        }
        Ok(Self {
            old: events.len(),
            events,
            slot,
        })
    }
}

impl<T: Storable> Quay<T> {
    pub(super) fn new(input: &Nature, run: &Rc<Run>) -> Result<Self, Error> {
        Ok(Self {
            ferry: Ferry::new(run),
            backlog: (input.order == Order::Lanes)
                .then(|| Backlog::resume(run))
                .transpose()?,
            next_watermark: Timestamp::MIN,
            faint: None,
            last_turn: Turn::FIRST,
            run: Rc::clone(run),
        })
    }

    /// How many events this round has left here.
    pub(super) fn len(&self) -> usize {
        let waiting = self
            .backlog
            .as_ref()
            .map(|backlog| backlog.events.len() - backlog.old);
        waiting.unwrap_or(self.ferry.len as usize)
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        let Some(Backlog { events, slot, .. }) = &self.backlog else {
            return Ok(());
        };
        slot.put(&stow(events, &self.run).map_err(unsendable)?)
    }

    /// Takes a record or, with none, a watermark.
    #[inline(always)]
    pub(super) fn take<D>(
        &mut self,
        record: Option<T>,
        time: Timestamp,
        origin: Origin,
        route: &impl Route<T, D>,
    ) -> Flow {
        let (turn, origin) = self.run.team().tickets.redeem(origin);
        let event = Event {
            record,
            time,
            origin,
        };
        let Some(backlog) = &mut self.backlog else {
            return self.load(turn, event, route);
        };
        backlog.events.push((turn, event));
        Ok(())
    }

    #[inline(always)]
    fn load<D, R: Route<T, D>>(
        &mut self,
        turn: Turn,
        Event {
            record,
            time,
            origin,
        }: Event<T>,
        route: &R,
    ) -> Flow {
        self.last_turn = turn;
        let Some(record) = record else {
            self.faint = Some((time, origin));
            if time < self.next_watermark {
                return Ok(());
            }
            self.next_watermark = route.grain(time);
            return self.load_watermark(R::GATHERS);
        };
        if self.faint.is_some_and(|(watermark, _)| time <= watermark) {
            self.load_watermark(R::GATHERS)?;
        }
        let to = R::owner(&record, self.run.team().processes);
        self.ferry
            .load_record(turn, record, Meta::new(time, origin), to)
    }

    fn load_watermark(&mut self, gathers: bool) -> Flow {
        let Some((watermark, origin)) = self.faint.take() else {
            return Ok(());
        };
        let processes = if gathers {
            1
        } else {
            self.run.team().processes
        };
        self.ferry
            .load_watermark(self.last_turn, watermark, origin, processes)
    }

    /// Ends a round in which all lanes have come up to the turn `until`.
    pub(super) fn finish<D, R: Route<T, D>>(&mut self, until: Turn, route: &R) -> Flow {
        if let Some(mut backlog) = self.backlog.take() {
            let waiting = &mut backlog.events;
            // A lane that was idle comes back with early turns.
            waiting.sort_by_key(|(turn, _)| *turn);
            let ready = waiting.partition_point(|(turn, _)| *turn <= until);
            let flow = waiting
                .drain(..ready)
                .try_for_each(|(turn, event)| self.load(turn, event, route));
            backlog.old = waiting.len();
            self.backlog = Some(backlog);
            flow?;
        }
        self.next_watermark = Timestamp::MIN;
        self.load_watermark(R::GATHERS)
    }
}
