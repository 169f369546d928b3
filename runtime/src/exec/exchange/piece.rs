//! One chunk's records, made ready for the partitions.
//!
//! A piece either *scatters*, with a row for each record in its partition's lane, or *combines* the
//! records into panes. The results of the panes that it fires itself go into a piece of the next
//! stage, of type `P`.

use std::mem::{needs_drop, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::combiner::Combiner;
use super::combining::Load;
use super::contents::Contents;
use super::key_by::copy_key;
use super::outlet::{Books, Outlet};
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Play, Push};
use crate::hints::rarely;
use crate::operator::{Hasher, Key, Operator, lend};
use crate::outlined::Outlined;
use crate::place::Origin;

pub struct Piece<B, K, O: Operator<K>, P> {
    shared: Arc<Shared<B, K, O>>,
    hasher: Hasher,
    key: Option<K>,
    pub(super) contents: Outlined<Contents<K, O>>,
    /// Made when it is first needed.
    combiner: Option<Outlined<Box<Combiner<K, O>>>>,
    pub(super) is_combining: bool,
    /// Set if it may fire panes.
    pub(super) fired: Option<Fired<K, P>>,
    /// About how many records its chunk had, before any filter.
    pub(super) records: usize,
    /// How many it has made itself.
    results: usize,
    started: Option<Instant>,
    /// How long it took to fill.
    pub(super) time: Duration,
}

/// The results of the panes that a piece fires.
pub(super) struct Fired<K, P> {
    pub(super) results: P,
    count: usize,
    /// The position of the step that they follow.
    pub(super) after: Option<u32>,
    pub(super) books: Books<K>,
}

impl<K, P> Fired<K, P> {
    pub(super) fn new(results: P, books: &Books<K>) -> Self {
        Self {
            results,
            count: 0,
            after: None,
            books: Books::new(books.reporter),
        }
    }
}

impl<B, K: Key, O: Operator<K>, P> Piece<B, K, O, P> {
    #[inline(never)]
    pub(super) fn new(shared: &Arc<Shared<B, K, O>>, partitions: usize) -> Self {
        Self {
            shared: Arc::clone(shared),
            hasher: Hasher::default(),
            key: None,
            contents: Outlined::new(Contents::new(partitions)),
            combiner: None,
            is_combining: false,
            fired: None,
            records: 0,
            results: 0,
            started: None,
            time: Duration::ZERO,
        }
    }

    /// See [`Contents::reset`].
    pub(super) fn reset(&mut self) -> Load {
        self.is_combining = false;
        let combiner = self.combiner.as_deref_mut().map(Box::as_mut);
        Load {
            records: take(&mut self.records),
            results: take(&mut self.results),
            ..self.contents.reset(combiner)
        }
    }
}

/// A piece as a loop sees it.
struct Filling<'a, B, K, O: Operator<K>, P> {
    shared: &'a Shared<B, K, O>,
    hasher: Hasher,
    key: &'a mut Option<K>,
    contents: &'a mut Contents<K, O>,
    combiner: Option<&'a mut Combiner<K, O>>,
    fired: &'a mut Option<Fired<K, P>>,
}

impl<B, K: Key, O: Operator<K>, P> Piece<B, K, O, P> {
    #[inline(always)]
    fn filling(&mut self) -> Filling<'_, B, K, O, P> {
        Filling {
            shared: &self.shared,
            hasher: self.hasher.clone(),
            key: &mut self.key,
            contents: &mut self.contents,
            fired: &mut self.fired,
            combiner: self
                .combiner
                .as_deref_mut()
                .map(Box::as_mut)
                .filter(|_| O::MAY_COMBINE && self.is_combining),
        }
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, P: Push<O::Out>> Push<T>
    for Filling<'_, B, K, O, P>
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
        let number = || operator.pane(time);
        let Some(combiner) = self.combiner.as_deref_mut().filter(|_| O::MAY_COMBINE) else {
            if O::MAY_COMBINE {
                // The registers go to the loop that combines. This one waits on memory anyway.
                rarely();
            }
            let seat = contents.seat((hash, key), time, origin);
            contents.scatter(seat, carry(record));
            return Ok(());
        };
        if combiner.takes(number(), time) {
            let (pane, state) = combiner.pane(number());
            let seat = pane.seat((operator, state), (hash, key), &mut contents.len);
            seat.fill(operator, carry(record), time);
            return Ok(());
        }
        match lend(key, |key| {
            contents.open_pane((self.shared, combiner), key, time, origin)
        }) {
            Ok(seat) => seat.fill(operator, carry(record), time),
            Err(seat) => contents.scatter(seat, carry(record)),
        }
        Ok(())
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        let contents = &mut *self.contents;
        contents.watermark = contents.watermark.max(watermark);
        if watermark < contents.next_step {
            return Ok(());
        }
        step(
            self.shared,
            contents,
            self.combiner.as_deref_mut(),
            self.fired,
            origin,
        )
    }
}

/// Takes a watermark that makes a difference.
#[inline(never)]
fn step<B, K: Key, O: Operator<K>>(
    shared: &Shared<B, K, O>,
    contents: &mut Contents<K, O>,
    combiner: Option<&mut Combiner<K, O>>,
    fired: &mut Option<Fired<K, impl Push<O::Out>>>,
    origin: Origin,
) -> Flow {
    let (operator, watermark) = (&shared.operator, contents.watermark);
    contents.step(shared, origin);
    match (combiner, fired) {
        (Some(combiner), Some(fired)) if O::MAY_COMBINE && O::PANES_STAND_ALONE => {
            fired.books.watermark = watermark;
            let mut out = Outlet::new(&mut fired.results, &mut fired.books);
            out.origin = origin;
            let flow = combiner.fire(operator, watermark, &mut out);
            fired.count += out.results;
            if combiner.has_fired() {
                fired.after.get_or_insert(contents.len - 1);
            }
            return flow;
        }
        (Some(combiner), _) if O::MAY_COMBINE => {
            combiner.pass(operator, watermark);
        }
        _ => {}
    }
    Ok(())
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, P: Push<O::Out>> Push<T>
    for Piece<B, K, O, P>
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
                .get_or_insert_with(|| Outlined::new(Combiner::new(&self.shared.operator)));
        }
        if let Some(fired) = &mut self.fired {
            fired.results.start();
        }
        self.started = Some(Instant::now());
    }

    #[inline(never)]
    fn seal(&mut self, records: usize) {
        self.records = records;
        self.contents.seal();
        if O::MAY_COMBINE
            && let Some(combiner) = &mut self.combiner
        {
            let lanes = &mut self.contents.lanes;
            combiner.finish(lanes.len(), |lane, pane| pane.file(&mut lanes[lane].panes));
        }
        if let Some(fired) = &mut self.fired {
            self.results = fired.count;
            fired.results.seal(fired.count);
        }
        self.time = self
            .started
            .take()
            .map_or(Duration::ZERO, |started| started.elapsed());
    }
}
