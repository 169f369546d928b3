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
use crate::flow::{Flow, Meta, Play, Push};
use crate::hints::{fetch_to_write, rarely};
use crate::operator::{Hasher, Key, Operator, Table, lend};
use crate::place::Origin;

/// How many keys a piece's dictionary keeps from one use to the next.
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

pub struct Piece<B, K, O: Operator<K>> {
    shared: Arc<Shared<B, K, O>>,
    hasher: Hasher,
    key: Option<K>,
    pub(super) contents: Contents<K, O>,
    /// Made when it is first needed.
    combiner: Option<Box<Combiner<K, O::Part>>>,
    pub(super) is_combining: bool,
    started: Option<Instant>,
    /// How long it took to fill.
    pub(super) time: Duration,
}

/// What has been pushed into a [`Piece`].
pub(super) struct Contents<K, O: Operator<K>> {
    pub(super) lanes: Vec<Lane<K, O::In, O::Part>>,
    pub(super) dictionary: Dictionary<K>,
    pub(super) trail: Trail,
    /// How many positions it has used.
    pub(super) len: u32,
    watermark: Timestamp,
    /// Lower watermarks get no step, unless a record may be late by one of them.
    next_step: Timestamp,
}

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        let lane = |_| Lane {
            rows: Vec::new(),
            panes: Vec::new(),

            fed: 0,
        };
        Self {
            shared: Arc::clone(shared),
            hasher: Hasher::default(),
            key: None,
            contents: Contents {
                lanes: (0..partitions).map(lane).collect(),
                dictionary: Table::default(),

                trail: Trail::default(),
                len: 0,
                watermark: Timestamp::MIN,
                next_step: Timestamp::MIN,
            },
            combiner: None,
            is_combining: false,
            started: None,
            time: Duration::ZERO,
        }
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
        if let Some(combiner) = &mut self.combiner {
            combiner.recycle(
                contents
                    .lanes
                    .iter_mut()
                    .flat_map(|lane| lane.panes.drain(..)),
            );
        }
        contents.trail.clear();
        (contents.len, contents.watermark, contents.next_step) =
            (0, Timestamp::MIN, Timestamp::MIN);
        self.is_combining = false;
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

    /// A record's lane, and its row less the value.
    #[inline(always)]
    fn seat(
        &mut self,
        (hash, key): (u64, &K),
        time: Timestamp,
        origin: Origin,
    ) -> (usize, Row<K, ()>) {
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
    fn scatter(
        &mut self,
        (
            lane,
            Row {
                time, index, key, ..
            },
        ): (usize, Row<K, ()>),
        value: O::In,
    ) {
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
    fn part<'p>(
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
    fn open_pane<'p, B>(
        &mut self,
        (shared, combiner): (&Shared<B, K, O>, &'p mut Combiner<K, O::Part>),
        key: (u64, &K),
        time: Timestamp,
        origin: Origin,
    ) -> Result<&'p mut O::Part, (usize, Row<K, ()>)> {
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
    fn step<B>(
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

/// A piece as a loop sees it. Whether it combines is then known, and the loop has code for one way.
struct Filling<'a, B, K, O: Operator<K>> {
    shared: &'a Shared<B, K, O>,
    hasher: Hasher,
    key: &'a mut Option<K>,
    contents: &'a mut Contents<K, O>,
    combiner: Option<&'a mut Combiner<K, O::Part>>,
}

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    #[inline(always)]
    fn filling(&mut self) -> Filling<'_, B, K, O> {
        Filling {
            shared: &self.shared,
            hasher: self.hasher.clone(),
            key: &mut self.key,
            contents: &mut self.contents,
            combiner: self
                .combiner
                .as_deref_mut()
                .filter(|_| O::MAY_COMBINE && self.is_combining),
        }
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Push<T>
    for Filling<'_, B, K, O>
{
    #[inline(always)]
    fn record(&mut self, record: T, Meta { time, origin, .. }: Meta<'_>) -> Flow {
        let Shared {
            key_by, operator, ..
        } = self.shared;
        let inline;
        let key = match key_by.lend(&record) {
            Some(key) if needs_drop::<K>() => key,
            _ if needs_drop::<K>() => copy_key(key_by, &record, self.key),
            _ => {
                inline = key_by.key(&record);
                &inline
            }
        };
        let (hash, contents) = (self.hasher.hash_one(key), &mut *self.contents);
        let carry = |record| operator.carry(key_by.strip(record));
        let takes = |combiner: &&mut Combiner<K, O::Part>| {
            // With whole panes, many records are for closed ones.
            O::MAY_COMBINE
                && !(O::WHOLE_PANES
                    && combiner.has_begun
                    && combiner.is_closed(operator.pane(time)))
        };
        let Some(combiner) = self.combiner.as_deref_mut().filter(takes) else {
            let seat = contents.seat((hash, key), time, origin);
            contents.scatter(seat, carry(record));
            return Ok(());
        };
        if let Some(pane) = combiner.find(operator.pane(time)) {
            let part = contents.part(operator, pane, (hash, key));
            operator.add_to_part(part, carry(record), time);
            return Ok(());
        }
        match lend(key, |key| {
            contents.open_pane((self.shared, combiner), (hash, key), time, origin)
        }) {
            Ok(part) => operator.add_to_part(part, carry(record), time),
            Err(seat) => contents.scatter(seat, carry(record)),
        }
        Ok(())
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        let contents = &mut *self.contents;
        contents.watermark = contents.watermark.max(watermark);
        if watermark >= contents.next_step {
            contents.step(self.shared, self.combiner.as_deref_mut(), origin);
        }
        Ok(())
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Push<T>
    for Piece<B, K, O>
{
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.filling().record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        Push::<T>::watermark(&mut self.filling(), watermark, origin)
    }

    #[inline(never)]
    #[expect(
        clippy::if_same_then_else,
        reason = "each copy of the loop is compiled for its case"
    )]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        let mut filling = self.filling();
        if O::MAY_COMBINE && filling.combiner.is_some() {
            records.play(&mut filling)
        } else {
            records.play(&mut filling)
        }
    }

    fn start(&mut self) {
        if O::MAY_COMBINE && self.is_combining {
            self.combiner
                .get_or_insert_with(|| Box::new(Combiner::new()));
        }
        self.started = Some(Instant::now());
    }

    fn seal(&mut self) {
        self.contents.seal();
        if O::MAY_COMBINE
            && let Some(combiner) = &mut self.combiner
        {
            let lanes = &mut self.contents.lanes;
            combiner.finish(lanes.len(), |lane, pane| pane.file(&mut lanes[lane].panes));
        }
        self.time = self
            .started
            .take()
            .map_or(Duration::ZERO, |started| started.elapsed());
    }
}
