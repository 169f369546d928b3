//! One chunk's records, made ready for the partitions.
//!
//! A piece either *scatters*, with a row for each record in its partition's lane, or *combines* the
//! records into panes.

use std::convert::Infallible;
use std::mem::needs_drop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::combiner::{Combiner, Pane};
use super::key_by::copy_key;
use super::trail::{Step, Trail};
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Push};
use crate::operator::{Hasher, Key, Operator, Table};
use crate::place::Origin;

/// How many keys a piece's dictionary keeps from one use to the next.
const KEYS_KEPT: usize = 1 << 15;
/// A piece scatters the rest of its chunk once it has more panes than this for each lane, or a
/// pane's table has outgrown the cache.
const MOST_PANES: usize = 256;
const MOST_KEYS: usize = 1 << 15;

/// A key that owns memory is cloned once, into the piece's dictionary. Any other is in its row.
pub(super) struct RowKey<K>(Result<K, u32>);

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
pub(super) struct Lane<K, V, P> {
    pub(super) rows: Vec<Row<K, V>>,
    /// In order of position, once the piece is sealed.
    pub(super) panes: Vec<Pane<K, P>>,
    /// Empty parts that the partition has handed back.
    pub(super) spare_parts: Vec<P>,
    /// How many rows and parts the partition has had to take one by one.
    pub(super) fed: usize,
}

impl<K, V, P> Lane<K, V, P> {
    pub(super) fn len(&self) -> usize {
        self.rows.len() + self.panes.len()
    }
}

pub(super) type Dictionary<K> = Table<K, ()>;

impl<K: Key> RowKey<K> {
    #[inline(always)]
    pub(super) fn get<'a>(&'a self, dictionary: &'a Dictionary<K>) -> &'a K {
        match &self.0 {
            Ok(key) => key,
            Err(slot) if needs_drop::<K>() => dictionary.get(*slot as usize).0,
            Err(_) => unreachable!(),
        }
    }
}

/// Which of `count` partitions the key with `hash` belongs to. A table uses the other half.
#[inline(always)]
pub(super) fn partition_of(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

pub struct Piece<B, K, O: Operator<K>> {
    shared: Arc<Shared<B, K, O>>,
    hasher: Hasher,
    key: Option<K>,
    pub(super) contents: Contents<K, O>,
    started: Option<Instant>,
    /// How long it took to fill.
    pub(super) time: Duration,
    /// Whether it was meant to combine.
    pub(super) was_combining: bool,
}

/// What has been pushed into a [`Piece`].
pub(super) struct Contents<K, O: Operator<K>> {
    pub(super) lanes: Vec<Lane<K, O::In, O::Part>>,
    pub(super) dictionary: Dictionary<K>,
    combiner: Combiner<K, O::Part>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
    is_combining: bool,
    watermark: Timestamp,
    /// Lower watermarks get no step, unless a record may be late by one of them.
    next_step: Timestamp,
}

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        let lane = |_| Lane {
            rows: Vec::new(),
            panes: Vec::new(),
            spare_parts: Vec::new(),
            fed: 0,
        };
        Self {
            shared: Arc::clone(shared),
            hasher: Hasher::default(),
            key: None,
            contents: Contents {
                lanes: (0..partitions).map(lane).collect(),
                dictionary: Table::default(),
                combiner: Combiner::new(),
                trail: Trail::default(),
                len: 0,
                is_combining: false,
                watermark: Timestamp::MIN,
                next_step: Timestamp::MIN,
            },
            started: None,
            time: Duration::ZERO,
            was_combining: false,
        }
    }

    pub(super) fn set_combining(&mut self, is_combining: bool) {
        (self.was_combining, self.contents.is_combining) = (is_combining, is_combining);
    }

    /// Makes it ready for another chunk, once its lanes have been drained. Returns how many rows
    /// and parts the partitions took one by one; a pane counts as several.
    pub(super) fn reset(&mut self) -> usize {
        let contents = &mut self.contents;
        if contents.dictionary.len() > KEYS_KEPT {
            let Ok(()) = contents.dictionary.drain::<Infallible>(|_, ()| Ok(()));
        }
        let fed = contents
            .lanes
            .iter_mut()
            .map(|lane| std::mem::take(&mut lane.fed) + 16 * lane.panes.len())
            .sum();
        contents.combiner.reset(
            contents
                .lanes
                .iter_mut()
                .flat_map(|lane| lane.panes.drain(..)),
        );
        contents.trail.clear();
        (contents.len, contents.watermark, contents.next_step) =
            (0, Timestamp::MIN, Timestamp::MIN);
        self.set_combining(false);
        fed
    }

    /// How many records have been pushed into it. It must be sealed, and not yet drained.
    pub(super) fn records(&self) -> usize {
        let of = |lane: &Lane<_, _, _>| {
            lane.rows.len()
                + lane
                    .panes
                    .iter()
                    .map(|pane| pane.records as usize)
                    .sum::<usize>()
        };
        self.contents.lanes.iter().map(of).sum()
    }
}

impl<K: Key, O: Operator<K>> Contents<K, O> {
    #[inline(always)]
    fn next_index(&mut self, origin: Origin) -> u32 {
        let index = self.len;
        self.trail.note_row(index.into(), origin);
        self.len = index + 1;
        index
    }

    #[inline(always)]
    fn scatter(&mut self, (hash, key): (u64, &K), value: O::In, time: Timestamp, origin: Origin) {
        if time <= self.watermark {
            self.note_watermark(Origin::NONE);
        }
        let key = RowKey(if needs_drop::<K>() {
            Err(self.dictionary.hashed_entry(hash, key, || ()).0 as u32)
        } else {
            Ok(key.clone())
        });
        let (lane, index) = (
            partition_of(hash, self.lanes.len()),
            self.next_index(origin),
        );
        self.lanes[lane].rows.push(Row {
            time,
            index,
            key,
            value,
        });
    }

    /// Gives back the value if its pane is not taking records.
    #[inline(always)]
    fn combine(
        &mut self,
        operator: &O,
        (hash, key): (u64, &K),
        value: O::In,
        time: Timestamp,
    ) -> Result<(), O::In> {
        let lane = partition_of(hash, self.lanes.len());
        let Some(pane) = self.combiner.find(lane, operator.pane(time)) else {
            return Err(value);
        };
        pane.records += 1;
        let (slot, (_, part)) = pane.parts.hashed_entry(hash, key, || {
            let spare = needs_drop::<O::Part>()
                .then(|| self.lanes[lane].spare_parts.pop())
                .flatten();
            self.len += 1;
            (
                (self.len - 1).into(),
                spare.unwrap_or_else(|| operator.new_part()),
            )
        });
        operator.add_to_part(part, value, time);
        if slot >= MOST_KEYS {
            self.is_combining = false;
        }
        Ok(())
    }

    /// For a record whose pane is not taking records.
    #[cold]
    #[inline(never)]
    fn open_pane(
        &mut self,
        operator: &O,
        key: (u64, &K),
        value: O::In,
        time: Timestamp,
        origin: Origin,
    ) {
        let (lane, number) = (partition_of(key.0, self.lanes.len()), operator.pane(time));
        self.is_combining = self.combiner.opened < MOST_PANES * self.lanes.len();
        if number >= self.combiner.first_open {
            // It shares this position with its first part.
            self.trail.note_row(self.len.into(), origin);
            let Lane { rows, panes, .. } = &mut self.lanes[lane];
            let pane = self.combiner.open(lane, number, panes);
            (pane.time, pane.index, pane.rows_before) = (time, self.len, rows.len());
        }
        if let Err(value) = self.combine(operator, key, value, time) {
            self.scatter(key, value, time, origin);
        }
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

    #[inline(never)]
    fn step<B>(&mut self, shared: &Shared<B, K, O>, origin: Origin) {
        self.note_watermark(origin);
        if !shared.forwards_watermarks {
            self.next_step = shared.operator.grain(self.watermark);
        }
        if O::MAY_COMBINE && self.is_combining {
            self.combiner.first_open = shared.operator.pane(self.watermark.plus(1));
        }
    }

    /// Ends the piece. Nothing more may be pushed.
    pub(super) fn seal(&mut self) {
        self.note_watermark(Origin::NONE);
        if O::MAY_COMBINE && self.combiner.opened > 0 {
            for (lane, pane) in self.combiner.close() {
                self.lanes[lane].panes.push(pane);
            }
            for lane in &mut self.lanes {
                lane.panes.sort_unstable_by_key(|pane| pane.index);
            }
        }
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Push<T>
    for Piece<B, K, O>
{
    #[inline(always)]
    fn record(&mut self, record: T, Meta { time, origin, .. }: Meta<'_>) -> Flow {
        let Shared {
            key_by, operator, ..
        } = &*self.shared;
        let inline;
        let key = if needs_drop::<K>() {
            copy_key(key_by, &record, &mut self.key)
        } else {
            inline = key_by.key(&record);
            &inline
        };
        let (hash, value) = (
            self.hasher.hash_one(key),
            operator.carry(key_by.strip(record)),
        );
        let contents = &mut self.contents;
        if !(O::MAY_COMBINE && contents.is_combining) {
            contents.scatter((hash, key), value, time, origin);
        } else if let Err(value) = contents.combine(operator, (hash, key), value, time) {
            contents.open_pane(operator, (hash, key), value, time, origin);
        }
        Ok(())
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        let contents = &mut self.contents;
        contents.watermark = contents.watermark.max(watermark);
        if watermark >= contents.next_step {
            contents.step(&self.shared, origin);
        }
        Ok(())
    }

    fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    fn seal(&mut self) {
        self.contents.seal();
        self.time = self
            .started
            .take()
            .map_or(Duration::ZERO, |started| started.elapsed());
    }
}
