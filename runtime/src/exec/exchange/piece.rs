//! One chunk's records, made ready for the partitions.
//!
//! A piece either *scatters*, with a row for each record in its partition's lane, or *combines* the
//! records into panes.

use std::mem::needs_drop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::combiner::Combiner;
use super::contents::Contents;
use super::key_by::copy_key;
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Play, Push};
use crate::operator::{Hasher, Key, Operator, lend};
use crate::place::Origin;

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

impl<B, K: Key, O: Operator<K>> Piece<B, K, O> {
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        Self {
            shared: Arc::clone(shared),
            hasher: Hasher::default(),
            key: None,
            contents: Contents::new(partitions),
            combiner: None,
            is_combining: false,
            started: None,
            time: Duration::ZERO,
        }
    }

    /// See [`Contents::reset`].
    pub(super) fn reset(&mut self) -> usize {
        self.is_combining = false;
        self.contents.reset(self.combiner.as_deref_mut())
    }
}

/// A piece as a loop sees it.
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
    fn host(&mut self, records: impl Play<T>) -> Flow {
        records.play(&mut self.filling())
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
