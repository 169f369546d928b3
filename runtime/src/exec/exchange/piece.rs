//! One chunk's records, made ready for the partitions.
//!
//! A piece either *scatters*, with a row for each record in its partition's lane, or *combines*:
//! a record is then folded into the first row of its key and pane. That row stands where its first
//! record stood. Its pane cannot fire before the piece's own watermark passes it, and from then on
//! nothing is folded into it, so the operator cannot tell the difference.

use std::hash::BuildHasher;
use std::mem::needs_drop;
use std::sync::Arc;

use hashbrown::HashTable;

use super::key_by::copy_key;
use super::trail::{Step, Trail};
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Push};
use crate::operator::{Key, Operator, Table};
use crate::place::Origin;

/// How many keys a piece keeps from one use to the next.
const KEYS_KEPT: usize = 1 << 14;

/// A key that owns memory is cloned once, into the piece's dictionary. Any other is in its row.
#[derive(PartialEq, Eq)]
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
pub(super) struct Lane<K, V, P> {
    pub(super) records: Vec<Row<K, V>>,
    /// With their panes.
    pub(super) parts: Vec<Row<K, (u64, P)>>,
}

impl<K, V, P> Lane<K, V, P> {
    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty() && self.parts.is_empty()
    }
}

/// The keys that own memory, with their hashes.
pub(super) type Dictionary<K> = Table<K, u64>;

impl<K: Key> RowKey<K> {
    #[inline]
    pub(super) fn get<'a>(&'a self, dictionary: &'a Dictionary<K>) -> &'a K {
        match self {
            Self::Inline(key) => key,
            Self::Listed(slot) if needs_drop::<K>() => dictionary.get(*slot as usize).0,
            Self::Listed(_) => unreachable!(),
        }
    }

    #[inline]
    fn hash(&self, dictionary: &Dictionary<K>, hasher: &impl BuildHasher) -> u64 {
        match self {
            Self::Inline(key) => hasher.hash_one(key),
            Self::Listed(slot) => *dictionary.get(*slot as usize).1,
        }
    }
}

/// Which of `count` partitions a hash belongs to.
#[inline]
pub(super) fn partition_of(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

pub struct Piece<B, K, O: Operator<K>> {
    shared: Arc<Shared<B, K, O>>,
    pub(super) lanes: Vec<Lane<K, O::In, O::Part>>,
    pub(super) dictionary: Dictionary<K>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
    /// How many records were folded into a row that was there.
    pub(super) folded: usize,
    pub(super) is_combining: bool,
    /// Finds the rows of `lanes[0].parts`.
    parts: HashTable<u32>,
    /// The first pane that the piece's watermark has not passed.
    open_pane: u64,
    watermark: Timestamp,
    key: Option<K>,
}

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        Self {
            shared: Arc::clone(shared),
            lanes: (0..partitions)
                .map(|_| Lane {
                    records: Vec::new(),
                    parts: Vec::new(),
                })
                .collect(),
            dictionary: Table::default(),
            trail: Trail::default(),
            len: 0,
            folded: 0,
            is_combining: false,
            parts: HashTable::new(),
            open_pane: 0,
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
        self.parts.clear();
        (self.len, self.folded, self.open_pane, self.watermark) = (0, 0, 0, Timestamp::MIN);
    }

    pub(super) fn rows(&self) -> usize {
        self.len as usize - self.trail.steps.len()
    }

    /// Moves the parts, which were all made in the first lane, to their own.
    pub(super) fn scatter_parts(&mut self) {
        let count = self.lanes.len();
        if count > 1 && self.is_combining {
            for row in std::mem::take(&mut self.lanes[0].parts) {
                let hash = row.key.hash(&self.dictionary, &self.shared.hasher);
                self.lanes[partition_of(hash, count)].parts.push(row);
            }
        }
    }

    #[inline]
    fn next_index(&mut self, origin: Origin) -> u32 {
        let index = self.len;
        self.trail.note_row(index.into(), origin);
        self.len += 1;
        index
    }

    #[inline]
    fn row_key<T>(&mut self, record: &T) -> (RowKey<K>, u64)
    where
        B: KeyBy<T, Key = K>,
    {
        let Shared { key_by, hasher, .. } = &*self.shared;
        if !needs_drop::<K>() {
            let key = key_by.key(record);
            let hash = hasher.hash_one(&key);
            return (RowKey::Inline(key), hash);
        }
        let key = key_by
            .lend(record)
            .unwrap_or_else(|| copy_key(key_by, record, &mut self.key));
        let (slot, hash) = self.dictionary.entry(key, || hasher.hash_one(key));
        (RowKey::Listed(slot as u32), *hash)
    }

    #[inline]
    fn combine(&mut self, key: RowKey<K>, hash: u64, value: O::In, meta: Meta<'_>) {
        let operator = &self.shared.operator;
        let pane = operator.pane(meta.time);
        let rows = &mut self.lanes[0].parts;
        let is_ours =
            |&slot: &u32| rows[slot as usize].key == key && rows[slot as usize].value.0 == pane;
        match self.parts.find(part_hash(hash, pane), is_ours) {
            Some(&slot) if pane >= self.open_pane => {
                operator.add_to_part(&mut rows[slot as usize].value.1, value, meta.time);
                self.folded += 1;
            }
            _ => self.start_part(key, hash, pane, value, meta.time, meta.origin),
        }
    }

    #[inline(never)]
    fn start_part(
        &mut self,
        key: RowKey<K>,
        hash: u64,
        pane: u64,
        value: O::In,
        time: Timestamp,
        origin: Origin,
    ) {
        let index = self.next_index(origin);
        let mut part = self.shared.operator.new_part();
        self.shared.operator.add_to_part(&mut part, value, time);
        let rows = &mut self.lanes[0].parts;
        rows.push(Row {
            time,
            index,
            key,
            value: (pane, part),
        });
        if pane >= self.open_pane {
            self.parts
                .insert_unique(part_hash(hash, pane), rows.len() as u32 - 1, |&slot| {
                    let row = &rows[slot as usize];
                    part_hash(
                        row.key.hash(&self.dictionary, &self.shared.hasher),
                        row.value.0,
                    )
                });
        }
    }
}

#[inline]
fn part_hash(key_hash: u64, pane: u64) -> u64 {
    key_hash ^ pane.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Push<T>
    for Piece<B, K, O>
{
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        let (key, hash) = self.row_key(&record);
        let value = self.shared.operator.carry(self.shared.key_by.strip(record));
        if self.is_combining && self.shared.operator.combines() {
            self.combine(key, hash, value, meta);
        } else {
            let (index, lane) = (
                self.next_index(meta.origin),
                partition_of(hash, self.lanes.len()),
            );
            self.lanes[lane].records.push(Row {
                time: meta.time,
                index,
                key,
                value,
            });
        }
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        if watermark > self.watermark {
            self.watermark = watermark;
            self.trail.steps.push(Step {
                position: self.len.into(),
                watermark,
                origin,
            });
            self.len += 1;
            if self.is_combining && self.shared.operator.combines() {
                self.open_pane = self.shared.operator.pane(watermark.plus(1));
            }
        }
        Ok(())
    }
}
