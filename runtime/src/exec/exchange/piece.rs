//! One chunk's records, made ready for the partitions.
//!
//! A piece either *scatters*, with a row for each record in its partition's lane, or first
//! *combines* the records into parts.

use std::mem::needs_drop;
use std::sync::Arc;

use super::combiner::{Combiner, Opening, Ways};
use super::key_by::copy_key;
use super::trail::{Step, Trail};
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Push};
use crate::operator::{Key, Operator, Table};
use crate::place::Origin;

/// How many keys a piece keeps from one use to the next.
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

/// A piece's rows for one partition. Only one of the two is ever filled.
///
/// Aligned, as the partitions and their frames are, so that two threads never write to one cache
/// line.
#[repr(align(64))]
pub(super) struct Lane<K, V, P> {
    pub(super) records: Vec<Row<K, V>>,
    pub(super) parts: Vec<Row<K, P>>,
}

impl<K, V, P> Lane<K, V, P> {
    pub(super) fn len(&self) -> usize {
        self.records.len() + self.parts.len()
    }
}

/// What a piece knows of a key in its dictionary.
pub(super) struct Listing<P> {
    lane: u32,
    ways: Ways<P>,
}

pub(super) type Dictionary<K, P> = Table<K, Listing<P>>;

impl<K: Key> RowKey<K> {
    #[inline(always)]
    pub(super) fn get<'a, P>(&'a self, dictionary: &'a Dictionary<K, P>) -> &'a K {
        match self {
            Self::Inline(key) => key,
            Self::Listed(slot) if needs_drop::<K>() => dictionary.get(*slot as usize).0,
            Self::Listed(_) => unreachable!(),
        }
    }
}

impl<B, K: Key, O: Operator<K>> Shared<B, K, O> {
    #[cold]
    #[inline(never)]
    fn list<'a>(
        &self,
        dictionary: &'a mut Dictionary<K, O::Part>,
        key: &K,
        lanes: &[Lane<K, O::In, O::Part>],
    ) -> (usize, &'a mut Listing<O::Part>) {
        dictionary.entry(key, || Listing {
            lane: self.partition_of(key, lanes.len()) as u32,
            ways: Ways::new(|| self.operator.new_part()),
        })
    }
    /// Which of `count` partitions a key belongs to.
    #[inline(always)]
    pub(super) fn partition_of(&self, key: &K, count: usize) -> usize {
        (((self.hasher.hash_one(key) >> 32) * count as u64) >> 32) as usize
    }
}

pub struct Piece<B, K, O: Operator<K>> {
    shared: Arc<Shared<B, K, O>>,
    pub(super) lanes: Vec<Lane<K, O::In, O::Part>>,
    pub(super) dictionary: Dictionary<K, O::Part>,
    combiner: Combiner<O::Part>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
    /// How many records were folded into a part that was there.
    pub(super) folded: usize,
    pub(super) is_combining: bool,
    watermark: Timestamp,
    key: Option<K>,
}

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        let lane = |_| Lane {
            records: Vec::new(),
            parts: Vec::new(),
        };
        Self {
            shared: Arc::clone(shared),
            lanes: (0..partitions).map(lane).collect(),
            dictionary: Table::default(),
            combiner: Combiner::new(),
            trail: Trail::default(),
            len: 0,
            folded: 0,
            is_combining: false,
            watermark: Timestamp::MIN,
            key: None,
        }
    }

    /// Makes it ready for another chunk. Its lanes have been drained.
    pub(super) fn reset(&mut self) {
        if self.dictionary.len() > KEYS_KEPT {
            self.dictionary.remove_all();
        }
        self.trail.clear();
        (self.len, self.folded, self.watermark) = (0, 0, Timestamp::MIN);
    }

    pub(super) fn rows(&self) -> usize {
        self.len as usize - self.trail.steps.len()
    }

    #[inline(always)]
    fn next_index(&mut self, origin: Origin) -> u32 {
        let index = self.len;
        self.trail.note_row(index.into(), origin);
        self.len = index + 1;
        index
    }

    #[cold]
    #[inline(never)]
    fn open_part(&mut self, slot: usize, value: O::In, time: Timestamp, origin: Origin) {
        let opening = Opening {
            time,
            index: self.next_index(origin),
            slot: slot as u32,
        };
        let operator = &self.shared.operator;
        let mut part = operator.new_part();
        operator.add_to_part(&mut part, value, time);
        self.combiner.open(
            &mut self.dictionary.at(slot).1.ways,
            operator.pane(time),
            opening,
            part,
        );
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Push<T>
    for Piece<B, K, O>
{
    #[inline(always)]
    fn record(&mut self, record: T, Meta { time, origin, .. }: Meta<'_>) -> Flow {
        let shared = &*self.shared;
        let Shared {
            key_by, operator, ..
        } = shared;
        let is_combining = O::MAY_COMBINE && self.is_combining;
        if !is_combining && !needs_drop::<K>() {
            let key = key_by.key(&record);
            let (lane, value) = (
                shared.partition_of(&key, self.lanes.len()),
                operator.carry(key_by.strip(record)),
            );
            let index = self.next_index(origin);
            self.lanes[lane].records.push(Row {
                time,
                index,
                key: RowKey::Inline(key),
                value,
            });
            return Ok(());
        }

        let inline;
        let key = match key_by.lend(&record) {
            Some(key) => key,
            None if needs_drop::<K>() => copy_key(key_by, &record, &mut self.key),
            None => {
                inline = key_by.key(&record);
                &inline
            }
        };
        let (slot, listing) = match self.dictionary.guess(key) {
            Some(found) => found,
            None => shared.list(&mut self.dictionary, key, &self.lanes),
        };
        let value = operator.carry(key_by.strip(record));
        if !is_combining {
            let (lane, key) = (listing.lane as usize, RowKey::Listed(slot as u32));
            let index = self.next_index(origin);
            self.lanes[lane].records.push(Row {
                time,
                index,
                key,
                value,
            });
        } else if let Some(part) = self.combiner.find(&mut listing.ways, operator.pane(time)) {
            operator.add_to_part(part, value, time);
            self.folded += 1;
        } else {
            self.open_part(slot, value, time, origin);
        }
        Ok(())
    }

    #[inline(never)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        if watermark > self.watermark {
            self.watermark = watermark;
            self.trail.steps.push(Step {
                position: self.len.into(),
                watermark,
                origin,
            });
            self.len += 1;
            if O::MAY_COMBINE && self.is_combining {
                self.combiner.open_pane = self.shared.operator.pane(watermark.plus(1));
            }
        }
        Ok(())
    }

    /// The dictionary was last used several chunks ago, and perhaps on another core.
    fn start(&mut self) {
        if O::MAY_COMBINE && self.is_combining {
            self.dictionary.prefetch();
        }
    }

    /// Moves the parts to their lanes.
    fn seal(&mut self) {
        if !O::MAY_COMBINE {
            return;
        }
        for (Opening { time, index, slot }, take_part) in self.combiner.drain() {
            let (key, listing) = self.dictionary.at(slot as usize);
            let key = if needs_drop::<K>() {
                RowKey::Listed(slot)
            } else {
                RowKey::Inline(key.clone())
            };
            let value = take_part(&mut listing.ways, self.shared.operator.new_part());
            self.lanes[listing.lane as usize].parts.push(Row {
                time,
                index,
                key,
                value,
            });
        }
    }
}
