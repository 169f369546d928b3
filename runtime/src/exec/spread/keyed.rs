//! A keyed stage in two halves, with a crossing between them. Each half is an ordinary keyed stage
//! around the same operator.
//!
//! [`Sending`] has no state, and emits what it is fed: records, or the parts that they were combined
//! into. [`Receiving`] feeds those to the operator, with their positions in the whole stream.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::crossing::Route;
use crate::aggregate::Arrival;
use crate::cluster::{Team, Turn};
use crate::exec::{KeyBy, Run};
use crate::flow::{Flow, Halt};
use crate::identity::Identity;
use crate::operator::{Entry, Fault, Key, Operator, Output, Soon};

use crate::{Error, Summary, Timestamp};

#[derive(Serialize, Deserialize)]
pub(crate) enum Load<V, P> {
    Record(V),
    /// With the number of records to count if it is late.
    Part((P, u32)),
}

/// A key and its load. Where it stands is known only once it has crossed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row<K, L>(K, L, #[serde(skip)] Seat);

#[derive(Clone, Copy, Default)]
pub(crate) struct Seat {
    position: u64,
    watermark: Timestamp,
}

impl<K: Clone, L> Row<K, L> {
    #[inline]
    fn new(key: &K, load: L) -> Self {
        Self(key.clone(), load, Seat::default())
    }
}

type LoadOf<K, O> = Load<<O as Operator<K>>::In, <O as Operator<K>>::Part>;

pub(crate) struct Sending<O> {
    pub(crate) operator: Arc<O>,
    /// No other process has a record that stands among those of one of this process's chunks.
    pub(crate) has_whole_chunks: bool,
}

impl<K: Key, O: Operator<K>> Operator<K> for Sending<O> {
    type Record = O::Record;
    type In = O::In;
    type Part = O::Part;
    type Out = Row<K, LoadOf<K, O>>;
    /// It stays empty.
    type State = O::State;
    type Saved = ();

    const MAY_COMBINE: bool = O::MAY_COMBINE && O::MERGES_PARTS;

    const LATE_IN_OPEN_PANES: bool = O::LATE_IN_OPEN_PANES;
    const PASSES_PARTS_ON: bool = true;

    fn identify(&self, _: &mut Identity) {}

    fn describe(&self) -> String {
        self.operator.describe()
    }

    fn state(&self, watermark: Timestamp) -> O::State {
        self.operator.state(watermark)
    }

    #[inline]
    fn carry(&self, record: O::Record) -> O::In {
        self.operator.carry(record)
    }

    #[inline]
    fn record(
        &self,
        _: &mut O::State,
        key: &K,
        value: O::In,
        arrival: Arrival,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        out.emit(Row::new(key, Load::Record(value)), arrival.time)
    }

    fn advance(&self, _: &mut O::State, _: Timestamp, _: &mut impl Output<K, Self::Out>) -> Flow {
        Ok(())
    }

    fn due(&self, _: &O::State) -> Timestamp {
        Timestamp::MAX
    }

    fn grain(&self, watermark: Timestamp) -> Timestamp {
        self.operator.grain(watermark)
    }

    fn len(&self, _: &O::State) -> usize {
        0
    }

    fn prefetch(&self, _: &O::State) {}

    fn export(&self, _: O::State, _: &mut Vec<Entry<K, ()>>) {}

    fn import(&self, _: &mut O::State, _: Entry<K, ()>) {}

    fn combines(&self) -> bool {
        self.has_whole_chunks && self.operator.combines()
    }

    #[inline]
    fn pane(&self, time: Timestamp) -> u64 {
        self.operator.pane(time)
    }

    #[inline]
    fn new_part(&self, state: &mut O::State) -> O::Part {
        self.operator.new_part(state)
    }

    #[inline]
    fn add_to_part(&self, part: &mut O::Part, value: O::In, arrival: Arrival) {
        self.operator.add_to_part(part, value, arrival);
    }

    #[inline]
    fn part(
        &self,
        _: &mut O::State,
        key: &K,
        part: (O::Part, u32),
        first: Arrival,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        out.emit(Row::new(key, Load::Part(part)), first.time)
    }
}

/// The route between the halves. `D` is the receiving one.
pub(crate) struct ByOwner<O, D> {
    pub(crate) operator: Arc<O>,
    /// The stages after the receiving half read watermarks, and so need every one.
    pub(crate) passes_watermarks: bool,
    /// Then no watermark needs a ticket, so the sending half may put it off.
    pub(crate) has_whole_chunks: bool,
    /// Gives it the position that a checkpoint is to hold.
    pub(crate) keep_position: fn(&mut D, u64),
}

impl<K: Key, L, O: Operator<K>, D> Route<Row<K, L>, D> for ByOwner<O, D> {
    const GATHERS: bool = false;

    fn owner(row: &Row<K, L>, processes: usize) -> usize {
        Team::owner_of(&row.0, processes)
    }

    fn grain(&self, watermark: Timestamp) -> Timestamp {
        if self.passes_watermarks {
            watermark
        } else {
            self.operator.grain(watermark)
        }
    }

    fn is_coarse(&self) -> bool {
        self.has_whole_chunks && !self.passes_watermarks
    }

    #[inline]
    fn place(row: &mut Row<K, L>, position: u64, watermark: Timestamp) {
        row.2 = Seat {
            position,
            watermark,
        };
    }

    fn settle(&mut self, flow: Flow, position: u64, down: &mut D, _: &Run) -> Result<bool, Halt> {
        (self.keep_position)(down, position);
        flow.map(|()| false)
    }
}

/// The key of a [`Row`].
pub(crate) struct ByRow;

impl<K: Key, L> KeyBy<Row<K, L>> for ByRow {
    type Key = K;
    type Record = (L, Seat);

    #[inline]
    fn key(&self, row: &Row<K, L>) -> K {
        row.0.clone()
    }

    #[inline]
    fn key_into(&self, row: &Row<K, L>, key: &mut K) {
        key.clone_from(&row.0);
    }

    #[inline]
    fn lend<'a>(&self, row: &'a Row<K, L>) -> Option<&'a K> {
        Some(&row.0)
    }

    #[inline]
    fn strip(&self, Row(_, load, seat): Row<K, L>) -> (L, Seat) {
        (load, seat)
    }
}

/// Its state and its identity are the operator's, so a checkpoint fits any number of processes.
pub(crate) struct Receiving<O>(pub(crate) Arc<O>);

impl<K, O: Operator<K>> Operator<K> for Receiving<O> {
    type Record = (LoadOf<K, O>, Seat);
    type In = Self::Record;
    type Part = ();
    type Out = (Turn, O::Out);
    type State = O::State;
    type Saved = O::Saved;

    fn identify(&self, identity: &mut Identity) {
        self.0.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    fn describe(&self) -> String {
        self.0.describe()
    }

    fn state(&self, watermark: Timestamp) -> O::State {
        self.0.state(watermark)
    }

    #[inline]
    fn carry(&self, record: Self::Record) -> Self::In {
        record
    }

    #[inline]
    fn record(
        &self,
        state: &mut O::State,
        key: &K,
        (load, seat): Self::In,
        Arrival { time, .. }: Arrival,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        let arrival = Arrival {
            time,
            position: seat.position,
        };
        let out = &mut Turning::new(Turn::after(seat.watermark, seat.position), out);
        match load {
            Load::Record(value) => self.0.record(state, key, value, arrival, out),
            Load::Part((part, records)) => {
                match self.0.part(state, key, (part, records), arrival, out) {
                    // The first part of its pane is late too, and only that has the right record to blame.
                    Err(_) if records == 0 && out.is_late => Ok(()),
                    flow => flow,
                }
            }
        }
    }

    #[inline]
    fn advance(
        &self,
        state: &mut O::State,
        watermark: Timestamp,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        self.0.advance(
            state,
            watermark,
            &mut Turning::new(Turn::fired_by(watermark), out),
        )
    }

    #[inline]
    fn due(&self, state: &O::State) -> Timestamp {
        self.0.due(state)
    }

    #[inline]
    fn grain(&self, watermark: Timestamp) -> Timestamp {
        self.0.grain(watermark)
    }

    fn len(&self, state: &O::State) -> usize {
        self.0.len(state)
    }

    fn overlap(&self) -> usize {
        self.0.overlap()
    }

    fn prefetch(&self, state: &O::State) {
        self.0.prefetch(state);
    }

    #[inline]
    fn foresee(&self, state: &O::State, key: &K, time: Timestamp, when: Soon) {
        self.0.foresee(state, key, time, when);
    }

    fn export(&self, state: O::State, into: &mut Vec<Entry<K, O::Saved>>) {
        self.0.export(state, into);
    }

    fn import(&self, state: &mut O::State, entry: Entry<K, O::Saved>) {
        self.0.import(state, entry);
    }
}

/// Puts each result's turn beside it.
struct Turning<'a, P> {
    turn: Turn,
    is_late: bool,
    out: &'a mut P,
}

impl<'a, P> Turning<'a, P> {
    #[inline]
    fn new(turn: Turn, out: &'a mut P) -> Self {
        Self {
            turn,
            is_late: false,
            out,
        }
    }
}

impl<K, T, P: Output<K, (Turn, T)>> Output<K, T> for Turning<'_, P> {
    #[inline(always)]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.out.emit((self.turn, result), time)
    }

    #[inline]
    fn turn(&mut self, due: Timestamp, rank: u64) {
        self.turn = self.turn.firing(due, rank);
        self.out.turn(due, rank);
    }

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        self.out.summary()
    }

    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        self.is_late = matches!(fault, Fault::Late(_));
        self.out.fail(key, fault)
    }
}
