//! The operator whose state is laid out key by key: rolling reductions, `process`, sessions,
//! count windows and interval joins.

use super::table::Table;
use super::timers::{Timer, Timers};
use super::{Entry, Key, Operator, Output};
use crate::aggregate::Arrival;
use crate::flow::Flow;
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

/// Runs a [`Logic`] for each key, and wakes each key when it is due.
pub struct PerKey<L>(pub L);

/// One partition of a [`PerKey`].
pub struct Keys<K, S, B> {
    table: Table<K, S>,
    /// Beside `table`, slot by slot, so that keys without timers never load it.
    alarms: Vec<Alarm>,
    timers: Timers<u32>,
    watermark: Timestamp,
    scratch: B,
}

/// Each key has one timer that counts. It may ring early, and is then set again: so moving a
/// key's due time back, as every record of a session does, costs nothing.
#[derive(Clone, Copy)]
struct Alarm {
    rank: u64,
    set_for: Option<Timestamp>,
}

const VACANT: u64 = u64::MAX;

impl<K: Key, S, B> Keys<K, S, B> {
    #[inline]
    fn wake_by(&mut self, slot: usize, time: Timestamp) {
        let alarm = &mut self.alarms[slot];
        if alarm.set_for.is_none_or(|set_for| time < set_for) {
            alarm.set_for = Some(time);
            self.timers.set(Timer {
                time,
                rank: alarm.rank,
                target: slot as u32,
            });
        }
    }

    fn forget(&mut self, slot: usize) {
        self.alarms[slot].rank = VACANT;
        self.table.remove(slot);
    }
}

impl<L> PerKey<L> {
    /// Finds a key, or adds it with `rank`.
    #[inline(never)]
    fn admit<'a, K: Key>(
        &self,
        table: &'a mut Table<K, L::State>,
        alarms: &mut Vec<Alarm>,
        key: &K,
        rank: u64,
    ) -> (usize, &'a mut L::State)
    where
        L: Logic<K>,
    {
        let (slot, state) = table.entry(key, || self.0.create());
        let alarm = Alarm {
            rank,
            set_for: None,
        };
        match alarms.get_mut(slot) {
            Some(old) if old.rank == VACANT => *old = alarm,
            Some(_) => {}
            None => alarms.push(alarm),
        }
        (slot, state)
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
        while let Some(Timer { time, rank, target }) = keys.timers.pop(keys.watermark) {
            let slot = target as usize;
            let alarm = &mut keys.alarms[slot];
            if alarm.rank != rank || alarm.set_for != Some(time) {
                continue;
            }
            alarm.set_for = None;
            let (key, state) = keys.table.at(slot);
            let mut due = self.0.due(state);
            if due == Some(time) {
                out.turn(time, rank);
                let visit = Visit {
                    key,
                    state,
                    scratch: &mut keys.scratch,
                    watermark: keys.watermark,
                };
                self.0.wake(visit, time, out)?;
                due = self.0.due(state);
            }
            match due {
                Some(due) => keys.wake_by(slot, due),
                None if self.0.is_vacant(state) => keys.forget(slot),
                None => {}
            }
        }
        Ok(())
    }
}

impl<K: Key, L: Logic<K>> Operator<K> for PerKey<L> {
    type Record = L::Record;
    type In = L::In;
    type Part = ();
    type Out = L::Out;
    type State = Keys<K, L::State, L::Scratch>;
    type Saved = L::State;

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
            alarms: Vec::new(),
            timers: Timers::new(),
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
        let (slot, state) = match keys.table.guess(key) {
            Some(found) => found,
            None => self.admit(&mut keys.table, &mut keys.alarms, key, arrival.position),
        };
        let visit = Visit {
            key,
            state,
            scratch: &mut keys.scratch,
            watermark: keys.watermark,
        };
        let due = self.0.record(visit, value, arrival, out);
        let is_vacant = self.0.is_vacant(state);

        match due? {
            _ if is_vacant => keys.forget(slot),
            Some(due) => keys.wake_by(slot, due),
            None => {}
        }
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
        if keys.timers.due() > watermark {
            return Ok(());
        }
        self.ring(keys, out)
    }

    #[inline]
    fn due(&self, keys: &Self::State) -> Timestamp {
        keys.timers.due()
    }

    fn len(&self, keys: &Self::State) -> usize {
        keys.table.len()
    }

    fn new_part(&self) {}

    fn prefetch(&self, keys: &Self::State) {
        keys.table.prefetch();
    }

    fn export(&self, mut keys: Self::State, into: &mut Vec<Entry<K, L::State>>) {
        let slots = keys.table.drain().zip(keys.alarms);
        let live = slots.filter(|(_, alarm)| alarm.rank != VACANT);
        into.extend(live.map(|((key, saved), Alarm { rank, .. })| Entry { key, rank, saved }));
    }

    fn import(&self, keys: &mut Self::State, Entry { key, rank, saved }: Entry<K, L::State>) {
        let due = self.0.due(&saved);
        let (slot, state) = self.admit(&mut keys.table, &mut keys.alarms, &key, rank);
        *state = saved;
        if let Some(due) = due {
            keys.wake_by(slot, due);
        }
    }
}
