//! The keyed operators. They know nothing of threads or files.
//!
//! An [`Operator`] is immutable and shared. All that changes is in its `State`, one for each
//! partition of the keys. However the keys are split, merging the partitions' results by
//! *turn* gives the order that a single partition gives:
//!
//! 1. by the position of the record or watermark that caused them;
//! 2. under one watermark, by the time at which they were due;
//! 3. at one time, by *rank*: the position of the record that opened the window or the key.

mod agenda;
mod aggregation;
mod emitter;
mod expiring;
mod hasher;
mod index;
mod interval_join;
mod late;
mod one_record;
mod per_key;
mod process;
mod reducer;
mod reductions;
mod rolling;
mod sorted;
mod table;

mod timers;
mod waitlist;
pub mod window;

use std::hash::Hash;

pub use aggregation::Aggregation;
pub use emitter::{Emitter, WindowEmitter};
pub use expiring::Expiring;
pub(crate) use hasher::Hasher;
pub use interval_join::IntervalJoin;
pub use late::{DivertLate, DropLate, FailOnLate, OnLate};
pub use one_record::{IntoField, OneRecord, Pick};
pub use per_key::{Logic, PerKey};
pub use process::{Context, NoTimers, Process, TimerFn};
pub use reducer::{Reducer, Share, ShareRecord, Yield};
pub use reductions::{Buffer, Reduce, Sides, Unprojected};
pub use rolling::Rolling;
pub(crate) use table::Table;

use crate::aggregate::{Arrival, Overflow};
use crate::flow::{Flow, Halt};
use crate::hints::rarely;
use crate::identity::Identity;
use crate::{Error, Summary, Timestamp, Window};

/// What a key must be.
pub trait Key: Hash + Eq + Clone + Send + Sync {}

impl<K: Hash + Eq + Clone + Send + Sync> Key for K {}

/// Lends `key` to a call that does not inline. A small key is copied for it, or the hot loop would
/// have to keep every key in memory.
#[inline(always)]
pub(crate) fn lend<K: Key, R>(key: &K, call: impl FnOnce(&K) -> R) -> R {
    if std::mem::needs_drop::<K>() {
        call(key)
    } else {
        call(&key.clone())
    }
}

/// A stage that keeps state for each key of type `K`.
pub trait Operator<K>: Send + Sync {
    /// The stream's records.
    type Record;
    /// The part of a record that has to reach the key's partition.
    type In: Send;
    /// Several records of one key and pane, folded ahead of time.
    type Part: Send;
    /// The results.
    type Out: Send;
    /// One partition's state.
    type State: Send;
    /// A piece of one key's state, outside any partition.
    type Saved: Send;

    /// Whether [`combines`](Self::combines) can be true. If not, no code is made for it.
    const MAY_COMBINE: bool = false;
    /// Whether two parts can be merged, as sums of floats cannot. If not, a pane's records are only
    /// listed by key on their way, and are added to its own parts in order.
    const MERGES_PARTS: bool = true;
    /// Whether such a list must hold each record's position.
    const LISTS_POSITIONS: bool = false;
    /// Whether each pane is a window of its own, and a late record ends the run. Any thread that has
    /// all of a pane's records can then fire it, from a state that holds nothing else.
    const PANES_STAND_ALONE: bool = false;
    /// Whether it counts late records, so that a pane must count all of its own.
    const COUNTS_LATE: bool = true;
    /// Whether a record is late as soon as the watermark passes it, though its pane is open. That must
    /// end the run. Only records that are clearly ahead of the watermark are then gathered into panes.
    const LATE_IN_OPEN_PANES: bool = false;
    /// Whether it emits the parts that it gets. Each must then come in the very place of its first
    /// record, and not with the others of its pane.
    const PASSES_PARTS_ON: bool = false;

    /// Whether positions make any difference to its results. If not, a loop need not count them.
    const READS_POSITIONS: bool = true;
    /// Whether most records give a result at once, so that the next stage belongs in the hot loop.
    const EMITS_AT_ONCE: bool = false;

    /// Adds the settings that give its state its meaning.
    fn identify(&self, identity: &mut Identity);

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Tells how it works, for `.explain()`.
    fn describe(&self) -> String;

    /// A partition with no keys, which has seen `watermark`.
    fn state(&self, watermark: Timestamp) -> Self::State;

    /// Cuts a record down to what the operator reads.
    fn carry(&self, record: Self::Record) -> Self::In;

    /// Takes one record.
    fn record(
        &self,
        state: &mut Self::State,
        key: &K,
        value: Self::In,
        arrival: Arrival,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow;

    /// Takes a watermark that has risen, and fires what it makes due.
    fn advance(
        &self,
        state: &mut Self::State,
        watermark: Timestamp,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow;

    /// No lower watermark fires anything.
    fn due(&self, state: &Self::State) -> Timestamp;

    /// The lowest watermark that the operator can tell from `watermark`, whatever its state.
    /// Those between need not be fed.
    fn grain(&self, watermark: Timestamp) -> Timestamp {
        watermark.plus(1)
    }

    /// How many pieces of state it holds.
    fn len(&self, state: &Self::State) -> usize;

    /// How many results a piece of state gives in its life. With many, putting them back in order
    /// costs more than small partitions save.
    fn overlap(&self) -> usize {
        1
    }

    /// Tells it that the last watermark is next, and asks whether it wants lower ones first, to spread its results
    /// out. If so it must not show them to users.
    fn ends_gradually(&self, _state: &mut Self::State) -> bool {
        false
    }

    /// Starts loading the state that the next records will need into the cache.
    fn prefetch(&self, state: &Self::State);

    /// Starts loading the state for a record that is to come.
    #[inline(always)]
    fn foresee(&self, _state: &Self::State, _key: &K, _time: Timestamp, _when: Soon) {}

    /// Takes a partition apart.
    fn export(&self, state: Self::State, into: &mut Vec<Entry<K, Self::Saved>>);

    /// Puts back what `export` gave. Entries must come in order of rank.
    fn import(&self, state: &mut Self::State, entry: Entry<K, Self::Saved>);

    /// Whether records may be gathered into panes on their way. `pane`, `add_to_part` and `part` are
    /// called only if so.
    fn combines(&self) -> bool {
        false
    }

    /// The pane that `time` falls in; later panes have higher numbers. Until the watermark
    /// passes a pane, all its records meet the same fate, unless `LATE_IN_OPEN_PANES`.
    fn pane(&self, _time: Timestamp) -> u64 {
        unreachable!("this operator does not combine")
    }

    /// A part that has seen nothing. It may take over memory that `state` has no more use for.
    fn new_part(&self, _state: &mut Self::State) -> Self::Part {
        unreachable!("this operator does not combine")
    }

    /// Adds a record to a part. Its time is given only if `MERGES_PARTS`, and its position only if `LISTS_POSITIONS`.
    fn add_to_part(&self, _part: &mut Self::Part, _value: Self::In, _arrival: Arrival) {
        unreachable!("this operator does not combine")
    }

    /// Takes all the parts of the pane that holds `time` at once, if it has none of its own for
    /// that pane yet, and leaves an empty table in their place. Each comes with its rank.
    fn adopt(
        &self,
        _state: &mut Self::State,
        _time: Timestamp,
        _parts: &mut Table<K, (u64, Self::Part)>,
    ) {
    }

    /// Gives up its parts of the pane that holds `time`, until it adopts them again. `None` if the
    /// pane has closed.
    fn lend_pane(
        &self,
        _state: &mut Self::State,
        _time: Timestamp,
    ) -> Option<Table<K, (u64, Self::Part)>> {
        unreachable!("this operator merges its parts")
    }

    /// Fires the pane that holds the first of `times`, under the watermark that is the second. `groups` has
    /// all its records, by key in order of rank. Called only if panes stand alone.
    fn fire_groups<'k>(
        &self,
        _state: &mut Self::State,
        _times: [Timestamp; 2],
        _groups: impl Iterator<Item = (&'k K, impl Iterator<Item = Self::In>)>,
        _out: &mut impl Output<K, Self::Out>,
    ) -> Flow
    where
        K: 'k,
    {
        unreachable!("this operator's panes do not stand alone")
    }

    /// Takes a part, in the place of its first record, with the number of records to count if it is late.
    fn part(
        &self,
        _state: &mut Self::State,
        _key: &K,
        _part: (Self::Part, u32),
        _first: Arrival,
        _out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        unreachable!("this operator does not combine")
    }
}

/// How many records ahead a key's state is fetched, in two steps: its place, and then the state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Soon {
    /// The place.
    Later = 23,
    /// The state.
    Next = 11,
}

impl Soon {
    /// Pieces of state above which that pays, since they are not in the cache.
    pub(crate) const FROM: usize = 3 << 13;

    /// Gives `foresee` the two of `coming` that it is time for.
    #[inline(always)]
    pub(crate) fn among<T>(coming: &[T], foresee: impl Fn(&T, Self)) {
        if let Some(later) = coming.get(Self::Later as usize) {
            foresee(later, Self::Later);
            foresee(&coming[Self::Next as usize], Self::Next);
        }
    }
}

/// A piece of one key's state.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Entry<K, S> {
    pub(crate) key: K,
    pub(crate) rank: u64,
    pub(crate) saved: S,
}

/// Where an operator puts its results.
pub trait Output<K, T> {
    /// Takes a result and its event time.
    fn emit(&mut self, result: T, time: Timestamp) -> Flow;

    /// Starts the turn of what was due at `due`. Called only under a watermark.
    fn turn(&mut self, due: Timestamp, rank: u64);

    /// The counters of records that gave no result.
    fn summary(&mut self) -> &mut Summary;

    /// Makes the error that ends the run.
    fn fail(&mut self, key: &K, fault: Fault) -> Halt;

    /// Fails with a [`Fault::Overflow`].
    #[inline(always)]
    fn overflow(&mut self, key: &K, overflow: Overflow, window: Option<Window>) -> Halt
    where
        K: Key,
    {
        rarely();
        lend(
            key,
            #[inline(always)]
            |key| self.fail(key, Fault::Overflow(overflow, window)),
        )
    }
}

/// Why an operator cannot go on.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The record with this time is late.
    Late(Timestamp),
    /// A result does not fit, in this window if there is one.
    Overflow(Overflow, Option<Window>),
    /// A record's session gap is zero.
    ZeroGap,
}
