//! The operator whose state is laid out key by key: rolling reductions, `process`, sessions,
//! count windows and interval joins.

use super::agenda::Agenda;
use super::table::Table;
use super::timers::Timer;
use super::{Entry, Key, Operator, Output, Soon};
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::hints::fetch;
use crate::identity::Identity;
use crate::{Error, Summary, Timestamp};

/// What [`PerKey`] does with one key.
pub trait Logic<K>: Send + Sync {
    /// The stream's records.
    type Record;
    /// The part of a record that has to reach the key's partition.
    type In: Send;
    /// The results.
    type Out: Send;
    /// One key's state.
    type State: Send;
    /// Buffers that a partition's keys share. They hold nothing between calls.
    type Scratch: Default + Send;

    /// See [`Operator::EMITS_AT_ONCE`].
    const EMITS_AT_ONCE: bool = false;
    /// See [`Operator::READS_POSITIONS`].
    const READS_POSITIONS: bool = true;
    /// Whether [`is_vacant`](Self::is_vacant) can be true.
    const MAY_VACATE: bool = true;
    /// Whether a key can be [`due`](Self::due).
    const WAKES: bool = true;
    /// Whether the end of the input gives no result, so that every key may simply [`expire`](Self::expire).
    const EXPIRES_AT_END: bool = false;

    /// Adds the settings that give its state its meaning.
    fn identify(&self, _identity: &mut Identity) {}

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Tells how it works, for `.explain()`.
    fn describe(&self) -> String;

    /// Cuts a record down to what `record` reads.
    fn carry(&self, record: Self::Record) -> Self::In;

    /// The state of a new key.
    fn create(&self) -> Self::State;

    /// Takes a record. If that brings `due` forward, it returns the new time.
    fn record(
        &self,
        visit: Visit<'_, K, Self::State, Self::Scratch>,
        value: Self::In,
        arrival: Arrival,
        out: &mut impl Output<K, Self::Out>,
    ) -> Result<Option<Timestamp>, crate::Halt>;

    /// When the key next has something to do.
    fn due(&self, _state: &Self::State) -> Option<Timestamp> {
        None
    }

    /// Does the first thing that is due, at `time`.
    fn wake(
        &self,
        _visit: Visit<'_, K, Self::State, Self::Scratch>,
        _time: Timestamp,
        _out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        Ok(())
    }

    /// Whether the key can be forgotten.
    fn is_vacant(&self, _state: &Self::State) -> bool {
        false
    }

    /// Makes a vacant key's state as good as new.
    #[inline]
    fn vacate(&self, state: &mut Self::State) {
        *state = self.create();
    }

    /// Adds a further piece of a key's saved state.
    fn restore_more(&self, _state: &mut Self::State, _more: Self::State) {
        unreachable!("a key's state is saved in one piece")
    }

    /// Discards what `ttl` discards.
    fn expire(&self, state: &mut Self::State, _summary: &mut Summary) {
        *state = self.create();
    }
}

/// One key, as a [`Logic`] is handed it.
pub struct Visit<'a, K, S, B> {
    pub(crate) key: &'a K,
    pub(crate) state: &'a mut S,
    pub(crate) scratch: &'a mut B,
    pub(crate) watermark: Timestamp,
}

/// Runs a `Logic` for each key, and wakes each key when it is due.
pub struct PerKey<L>(pub L);

/// One partition of a [`PerKey`].
pub struct Keys<K, S, B> {
    /// Each key's rank and state.
    table: Table<K, (u64, S)>,
    /// How many of them have the rank [`VACANT`].
    vacant: usize,
    agenda: Agenda,
    watermark: Timestamp,
    scratch: B,
}

/// The rank of a key that is forgotten. It keeps its slot until many are, and may well come back.
const VACANT: u64 = u64::MAX;
/// So few vacant slots are not worth tidying away.
const FEW: usize = 256;

impl<L> PerKey<L> {
    /// Drops the vacant keys if they are many, and plans the timers anew.
    #[inline(never)]
    fn tidy<K: Key>(&self, keys: &mut Keys<K, L::State, L::Scratch>)
    where
        L: Logic<K>,
    {
        if keys.vacant > keys.table.len() / 4 {
            keys.table.retain(|(rank, _)| *rank != VACANT);
            keys.vacant = 0;
        }
        if !L::WAKES {
            return;
        }
        keys.agenda.plan(
            keys.table.slots(),
            |(_, (rank, state))| (*rank, self.0.due(state)),
            keys.watermark,
        );
    }

    #[cold]
    #[inline(never)]
    fn expire_all<K: Key>(&self, keys: &mut Keys<K, L::State, L::Scratch>, summary: &mut Summary)
    where
        L: Logic<K>,
    {
        let mut last = std::mem::replace(keys, self.state(Timestamp::MAX));
        for (_, (_, state)) in last.table.slots() {
            self.0.expire(state, summary);
        }
    }

    /// Forgets a key, or sees that it is woken at `due`.
    #[inline(always)]
    fn follow_up<K: Key>(
        &self,
        keys: &mut Keys<K, L::State, L::Scratch>,
        slot: usize,
        is_vacant: bool,
        due: Option<Timestamp>,
    ) where
        L: Logic<K>,
    {
        let is_untidy = if L::MAY_VACATE && is_vacant {
            let (_, (rank, state)) = keys.table.at(slot);
            *rank = VACANT;
            self.0.vacate(state);
            keys.vacant += 1;
            keys.vacant > FEW + keys.table.len() / 4 * 3
        } else if let Some(time) = due.filter(|&due| L::WAKES && keys.agenda.covers(due)) {
            let (rank, target) = (keys.table.get(slot).1.0, slot as u32);
            keys.agenda
                .add(Timer { time, rank, target }, keys.watermark);
            keys.agenda.is_crowded(keys.table.len())
        } else {
            false
        };
        if is_untidy {
            self.tidy(keys);
        }
    }

    #[inline(never)]
    fn ring<K: Key>(
        &self,
        keys: &mut Keys<K, L::State, L::Scratch>,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow
    where
        L: Logic<K>,
    {
        loop {
            let Some(timer) = keys.agenda.pop(keys.watermark) else {
                if keys.agenda.covers(keys.watermark) {
                    return Ok(());
                }
                self.tidy(keys);
                continue;
            };
            if let Some(slot) = keys.agenda.upcoming() {
                fetch(keys.table.slots().as_ptr().wrapping_add(slot));
            }
            let slot = timer.target as usize;
            let (key, (rank, state)) = keys.table.at(slot);
            let (mut is_vacant, mut due) = (false, self.0.due(state));
            if due == Some(timer.time) && *rank == timer.rank {
                out.turn(timer.time, timer.rank);
                let visit = Visit {
                    key,
                    state,
                    scratch: &mut keys.scratch,
                    watermark: keys.watermark,
                };
                self.0.wake(visit, timer.time, out)?;
                due = self.0.due(state);
                is_vacant = due.is_none() && self.0.is_vacant(state);
            } else {
                keys.agenda.note_stale();
            }
            self.follow_up(keys, slot, is_vacant, due);
        }
    }
}

impl<K: Key, L: Logic<K>> Operator<K> for PerKey<L> {
    type Record = L::Record;
    type In = L::In;
    type Part = ();
    type Out = L::Out;
    type State = Keys<K, L::State, L::Scratch>;
    type Saved = L::State;
    const EMITS_AT_ONCE: bool = L::EMITS_AT_ONCE;
    const READS_POSITIONS: bool = L::READS_POSITIONS;

    fn identify(&self, identity: &mut Identity) {
        self.0.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    fn describe(&self) -> String {
        self.0.describe()
    }

    fn state(&self, watermark: Timestamp) -> Self::State {
        Keys {
            table: Table::default(),
            vacant: 0,
            agenda: Agenda::new(),
            watermark,
            scratch: Default::default(),
        }
    }

    #[inline]
    fn carry(&self, record: L::Record) -> L::In {
        self.0.carry(record)
    }

    #[inline(always)]
    fn record(
        &self,
        keys: &mut Self::State,
        key: &K,
        value: L::In,
        arrival: Arrival,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow {
        let create = move || (arrival.position, self.0.create());
        let (slot, (rank, state)) = match L::MAY_VACATE {
            true => keys.table.entry(key, create),
            false => keys.table.settled_entry(key, create),
        };
        if L::MAY_VACATE {
            keys.vacant -= usize::from(*rank == VACANT);
            *rank = arrival.position.min(*rank);
        }
        let visit = Visit {
            key,
            state,
            scratch: &mut keys.scratch,
            watermark: keys.watermark,
        };
        let due = self.0.record(visit, value, arrival, out)?;
        let is_vacant = self.0.is_vacant(state);
        self.follow_up(keys, slot, is_vacant, due);
        Ok(())
    }

    #[inline]
    fn advance(
        &self,
        keys: &mut Self::State,
        watermark: Timestamp,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow {
        keys.watermark = watermark;
        if L::EXPIRES_AT_END && watermark == Timestamp::MAX {
            self.expire_all(keys, out.summary());
        }
        if !L::WAKES || keys.agenda.due() > watermark {
            return Ok(());
        }
        self.ring(keys, out)
    }

    #[inline]
    fn due(&self, keys: &Self::State) -> Timestamp {
        keys.agenda.due()
    }

    fn len(&self, keys: &Self::State) -> usize {
        keys.table.len() - keys.vacant
    }

    fn prefetch(&self, keys: &Self::State) {
        keys.table.prefetch();
    }

    #[inline(always)]
    fn foresee(&self, keys: &Self::State, key: &K, _: Timestamp, when: Soon) {
        keys.table.foresee(key, when);
    }

    fn export(&self, keys: Self::State, into: &mut Vec<Entry<K, L::State>>) {
        let entries = keys.table.into_entries().into_iter();
        let live = entries.filter(|(_, (rank, _))| *rank != VACANT);
        into.extend(live.map(|(key, (rank, saved))| Entry { key, rank, saved }));
    }

    fn import(&self, keys: &mut Self::State, Entry { key, rank, saved }: Entry<K, L::State>) {
        let mut saved = Some(saved);
        let (slot, (_, state)) = keys
            .table
            .entry(&key, || (rank, saved.take().expect("it is created once")));
        if let Some(more) = saved {
            self.0.restore_more(state, more);
        }
        let due = self.0.due(state);
        self.follow_up(keys, slot, false, due);
    }
}
