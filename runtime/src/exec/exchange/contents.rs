//! What has been pushed into a piece: rows and panes by partition, and the watermarks among them.

use std::convert::Infallible;
use std::mem::needs_drop;

use super::Shared;
use super::combiner::{Combiner, Pane};
use super::trail::{Step, Trail};
use crate::Timestamp;
use crate::hints::{fetch_to_write, rarely};
use crate::operator::{Key, Operator, Table};
use crate::place::Origin;

/// How many keys the dictionary keeps from one use to the next.
const KEYS_KEPT: usize = 1 << 15;
/// A pane costs a partition about as much as this many rows.
const ROWS_IN_A_PANE: usize = 16;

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
pub(super) struct Lane<K, V, P> {
    pub(super) rows: Vec<Row<K, V>>,
    /// In order of position.
    pub(super) panes: Vec<Pane<K, P>>,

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
    pub(super) lanes: Vec<Lane<K, O::In, O::Part>>,
    pub(super) dictionary: Dictionary<K>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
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
        };
        Self {
            lanes: (0..partitions).map(lane).collect(),
            dictionary: Table::default(),
            trail: Trail::default(),
            len: 0,
            watermark: Timestamp::MIN,
            next_step: Timestamp::MIN,
        }
    }

    /// Makes them ready for another chunk, once the lanes have been drained. Returns how many rows
    /// and parts the partitions took one by one.
    pub(super) fn reset(&mut self, mut combiner: Option<&mut Combiner<K, O::Part>>) -> usize {
        if self.dictionary.len() > KEYS_KEPT {
            let Ok(()) = self.dictionary.drain::<Infallible>(|_, ()| Ok(()));
        }
        let mut fed = 0;
        for lane in &mut self.lanes {
            fed += std::mem::take(&mut lane.fed) + ROWS_IN_A_PANE * lane.panes.len();
            if let Some(combiner) = &mut combiner {
                combiner.recycle(lane.panes.drain(..));
            }
        }
        self.trail.clear();
        (self.len, self.watermark, self.next_step) = (0, Timestamp::MIN, Timestamp::MIN);
        fed
    }

    /// How many records a sealed piece holds.
    pub(super) fn records(&self) -> usize {
        let panes = self.lanes.iter().flat_map(|lane| &lane.panes);
        let rows = self.lanes.iter().map(|lane| lane.rows.len());
        rows.chain(panes.map(|pane| pane.records as usize)).sum()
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

    #[inline(always)]
    pub(super) fn part<'p>(
        &mut self,
        operator: &O,
        pane: &'p mut Pane<K, O::Part>,
        (hash, key): (u64, &K),
    ) -> &'p mut O::Part {
        pane.records += 1;
        let (_, (_, part)) = pane.parts.hashed_entry(hash, key, move || {
            self.len += 1;
            ((self.len - 1).into(), operator.new_part())
        });
        part
    }

    /// For a record whose pane is not taking records: its part in a new one, or else its seat.
    #[cold]
    #[inline(never)]
    pub(super) fn open_pane<'p, B>(
        &mut self,
        (shared, combiner): (&Shared<B, K, O>, &'p mut Combiner<K, O::Part>),
        key: (u64, &K),
        time: Timestamp,
        origin: Origin,
    ) -> Result<&'p mut O::Part, Seat<K>> {
        let operator = &shared.operator;
        if O::WHOLE_PANES && !std::mem::replace(&mut combiner.has_begun, true) {
            let newest_so_far = operator.grain(time.minus(1)).plus(shared.lead);
            combiner.close_before(operator.pane(newest_so_far).saturating_add(1));
        }
        // A pane shares its position with its first part.
        let Some(pane) = combiner.open(operator.pane(time), time, self.len, O::WHOLE_PANES) else {
            return Err(self.seat(key, time, origin));
        };
        self.trail.note_row(self.len.into(), origin);
        Ok(self.part(operator, pane, key))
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
    pub(super) fn step<B>(
        &mut self,
        shared: &Shared<B, K, O>,
        combiner: Option<&mut Combiner<K, O::Part>>,
        origin: Origin,
    ) {
        self.note_watermark(origin);
        if !shared.forwards_watermarks {
            self.next_step = shared.operator.grain(self.watermark);
        }
        if O::MAY_COMBINE
            && let Some(combiner) = combiner
        {
            combiner.close_before(shared.operator.pane(self.watermark.plus(1)));
        }
    }

    /// Ends them. Nothing more may be pushed.
    pub(super) fn seal(&mut self) {
        self.note_watermark(Origin::NONE);
    }
}
