//! What has been pushed into a piece: rows and panes by partition, and the watermarks among them.

use std::convert::Infallible;
use std::mem::{needs_drop, take};

use super::Shared;
use super::combiner::Combiner;
use super::combining::Load;
use super::pane::{self, Pane};
use super::trail::{Step, Trail};
use crate::Timestamp;
use crate::hints::{fetch_to_write, rarely};
use crate::operator::{Hasher, Key, Operator, Table};
use crate::place::Origin;

/// How many keys the dictionary keeps from one use to the next.
const KEYS_KEPT: usize = 1 << 15;

/// A key that owns memory is cloned once, into the piece's dictionary. Any other is in its row.
pub(super) enum RowKey<K> {
    Inline(K),
    Listed(u32),
}

pub(super) struct Row<K, V> {
    pub(super) time: Timestamp,
    /// Its position in the piece.
    pub(super) index: u32,
    pub(super) key: RowKey<K>,
    pub(super) value: V,
}

/// What a piece has for one partition.
///
/// Aligned, as the partitions and their frames are, so that two threads never write to one cache
/// line.
#[repr(align(64))]
pub(super) struct Lane<K, O: Operator<K>> {
    pub(super) rows: Vec<Row<K, O::In>>,
    /// In order of position.
    pub(super) panes: Vec<Pane<K, O>>,

    /// How many rows and parts the partition has had to take one by one.
    pub(super) fed: usize,
    /// How many of them were rows.
    pub(super) fed_rows: usize,
}

impl<K, O: Operator<K>> Lane<K, O> {
    pub(super) fn len(&self) -> usize {
        self.rows.len() + self.panes.len()
    }
}

pub(super) type Dictionary<K> = Table<K, ()>;

impl<K: Key> RowKey<K> {
    #[inline(always)]
    pub(super) fn get<'a>(&'a self, dictionary: &'a Dictionary<K>) -> &'a K {
        match self {
            Self::Inline(key) => key,
            Self::Listed(slot) if needs_drop::<K>() => dictionary.get(*slot as usize).0,
            Self::Listed(_) => unreachable!(),
        }
    }
}

/// Which of `count` partitions the key with `hash` belongs to. A table uses the other half.
#[inline(always)]
pub(super) fn partition_of(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

/// A record's lane, and its row less the value. The key is read first, since the value uses the record up.
pub(super) type Seat<K> = (usize, Row<K, ()>);

pub(super) struct Contents<K, O: Operator<K>> {
    pub(super) lanes: Vec<Lane<K, O>>,
    pub(super) dictionary: Dictionary<K>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
    /// How many panes it has opened.
    panes: usize,
    pub(super) watermark: Timestamp,
    /// Lower watermarks get no step, unless a record may be late by one of them.
    pub(super) next_step: Timestamp,
}

impl<K: Key, O: Operator<K>> Contents<K, O> {
    pub(super) fn new(partitions: usize) -> Self {
        let lane = |_| Lane {
            rows: Vec::new(),
            panes: Vec::new(),
            fed: 0,
            fed_rows: 0,
        };
        Self {
            lanes: (0..partitions).map(lane).collect(),
            dictionary: Table::default(),
            trail: Trail::default(),
            len: 0,
            panes: 0,
            watermark: Timestamp::MIN,
            next_step: Timestamp::MIN,
        }
    }

    /// Makes them ready for another chunk, once the lanes have been drained.
    pub(super) fn reset(&mut self, mut combiner: Option<&mut Combiner<K, O>>) -> Load {
        if self.dictionary.len() > KEYS_KEPT {
            let Ok(()) = self.dictionary.drain::<Infallible>(|_, ()| Ok(()));
        }
        let mut load = Load {
            parts: self.len as usize - self.trail.steps.len(),
            panes: take(&mut self.panes),
            ..Load::default()
        };
        for lane in &mut self.lanes {
            load.rows += take(&mut lane.fed);
            load.scattered += take(&mut lane.fed_rows);
            load.panes_left += lane.panes.len();

            if let Some(combiner) = &mut combiner {
                combiner.recycle(lane.panes.drain(..));
            }
        }
        self.trail.clear();
        (self.len, self.watermark, self.next_step) = (0, Timestamp::MIN, Timestamp::MIN);
        load
    }

    #[inline(always)]
    fn next_index(&mut self, origin: Origin) -> u32 {
        let index = self.len;
        self.trail.note_row(index.into(), origin);
        self.len = index + 1;
        index
    }

    #[inline(always)]
    pub(super) fn seat(
        &mut self,
        (hash, key): (u64, &K),
        time: Timestamp,
        origin: Origin,
    ) -> Seat<K> {
        if time <= self.watermark {
            rarely();
            self.note_watermark(Origin::NONE);
        }
        let key = if needs_drop::<K>() {
            RowKey::Listed(self.dictionary.hashed_entry(hash, key, || ()).0 as u32)
        } else {
            RowKey::Inline(key.clone())
        };
        let (lane, index) = (
            partition_of(hash, self.lanes.len()),
            self.next_index(origin),
        );
        (
            lane,
            Row {
                time,
                index,
                key,
                value: (),
            },
        )
    }

    #[inline(always)]
    pub(super) fn scatter(&mut self, (lane, row): Seat<K>, value: O::In) {
        let Row {
            time, index, key, ..
        } = row;
        let rows = &mut self.lanes[lane].rows;
        fetch_to_write(rows.as_ptr_range().end.wrapping_byte_add(512));
        rows.push(Row {
            time,
            index,
            key,
            value,
        });
    }

    /// For a record whose pane is not open: its seat in a new one, or else in a lane.
    #[cold]
    #[inline(never)]
    pub(super) fn open_pane<'p, B>(
        &mut self,
        (shared, combiner): (&Shared<B, K, O>, &'p mut Combiner<K, O>),
        key: &K,
        time: Timestamp,
        origin: Origin,
    ) -> Result<pane::Seat<'p, K, O>, Seat<K>> {
        let key = (Hasher::default().hash_one(key), key);
        // A pane shares its position with its first part.
        if !combiner.open(shared, time, self.len) {
            return Err(self.seat(key, time, origin));
        }
        self.panes += 1;
        self.trail.note_row(self.len.into(), origin);
        let operator = &shared.operator;
        let (pane, state) = combiner.pane(operator.pane(time));
        Ok(pane.seat((operator, state), key, &mut self.len))
    }

    /// Gives the watermark a step, unless it has one.
    #[inline(never)]
    fn note_watermark(&mut self, origin: Origin) {
        let noted = self
            .trail
            .steps
            .last()
            .map_or(Timestamp::MIN, |step| step.watermark);
        if self.watermark > noted {
            self.trail.steps.push(Step {
                position: self.len.into(),
                watermark: self.watermark,
                origin,
            });
            self.len += 1;
        }
    }

    pub(super) fn step<B>(&mut self, shared: &Shared<B, K, O>, origin: Origin) {
        self.note_watermark(origin);
        if !shared.forwards_watermarks {
            self.next_step = shared.operator.grain(self.watermark);
        }
    }

    /// Ends them. Nothing more may be pushed.
    pub(super) fn seal(&mut self) {
        self.note_watermark(Origin::NONE);
    }
}
