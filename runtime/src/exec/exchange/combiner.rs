//! Pre-aggregation: a chunk's records, folded into a table of parts for each pane.
//!
//! A pane's table stands where its first record stood. The pane cannot fire before the chunk's own
//! watermark passes it, and from then on nothing is folded into it, so the operator cannot tell
//! the difference.
//!
//! Most panes lie within one chunk. The operator then adopts the table as it is, and has no work
//! for each key until the pane fires.
//!
//! Parts that must not be merged are made only for panes that no earlier chunk can have touched.
//! The chunk's first record is not late, or the run ends there. That bounds the watermark so far, and
//! with it the newest time so far.

use std::convert::Infallible;

use super::contents::partition_of;
use crate::Timestamp;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::operator::{Hasher, Key, Table};

/// How many panes can take records at once.
const WAYS: usize = 16;
/// How many panes a chunk may open. The records for any more are scattered.
const MOST_PANES: usize = 256;
const NO_PANE: u64 = u64::MAX;

/// One pane's parts.
#[repr(align(64))]
pub(super) struct Pane<K, P> {
    number: u64,
    pub(super) records: u32,
    /// The time of its first record, and that record's position in the piece.
    pub(super) time: Timestamp,
    pub(super) index: u32,
    /// Each key's first position in the piece, and its part.
    pub(super) parts: Table<K, (u64, P)>,
}

impl<K, P> Pane<K, P> {
    fn none() -> Self {
        Self {
            number: NO_PANE,
            records: 0,
            time: Timestamp::MIN,
            index: 0,
            parts: Table::default(),
        }
    }
}

impl<K: Key, P> Pane<K, P> {
    /// Puts it among `panes`, in order of position.
    pub(super) fn file(self, panes: &mut Vec<Self>) {
        panes.insert(
            panes.partition_point(|other| other.index < self.index),
            self,
        );
    }

    /// Empties it through `each`, with positions that count from `base`. A pane is late as a whole,
    /// so its first part can answer for all its records.
    #[inline]
    pub(super) fn drain(
        &mut self,
        base: u64,
        mut each: impl FnMut(&K, (P, u32), Arrival) -> Flow,
    ) -> Flow {
        let (time, mut records) = (self.time, self.records);
        self.parts.drain(|key, (index, part)| {
            let position = base + index;
            each(
                key,
                (part, std::mem::take(&mut records)),
                Arrival { time, position },
            )
        })
    }
}

pub(super) struct Combiner<K, P> {
    /// The panes that are taking records, by number modulo [`WAYS`].
    ways: [Pane<K, P>; WAYS],
    /// In order of position.
    closed: Vec<Pane<K, P>>,
    spare: Vec<Table<K, (u64, P)>>,
    /// No earlier pane may take records.
    first_open: u64,
    /// Whether the chunk has had a record.
    pub(super) has_begun: bool,
}

impl<K: Key, P> Combiner<K, P> {
    pub(super) fn new() -> Self {
        Self {
            ways: std::array::from_fn(|_| Pane::none()),
            closed: Vec::new(),
            spare: Vec::new(),
            first_open: 0,
            has_begun: false,
        }
    }

    /// The pane with `number`, if it is taking records.
    #[inline(always)]
    pub(super) fn find(&mut self, number: u64) -> Option<&mut Pane<K, P>> {
        Some(&mut self.ways[number as usize % WAYS]).filter(|pane| pane.number == number)
    }

    #[inline(always)]
    pub(super) fn is_closed(&self, number: u64) -> bool {
        number < self.first_open
    }

    /// Opens a pane for the record at `time` and `index`, if it can. Unless `only_once`, a pane that
    /// has had to give way may be opened again.
    pub(super) fn open(
        &mut self,
        number: u64,
        time: Timestamp,
        index: u32,
        only_once: bool,
    ) -> Option<&mut Pane<K, P>> {
        let way = number as usize % WAYS;
        if only_once && self.ways[way].number != NO_PANE {
            self.close_before(self.ways[way].number + 1);
        }
        if self.is_closed(number) || self.closed.len() >= MOST_PANES {
            return None;
        }
        self.close(way);
        let parts = self.spare.pop().unwrap_or_default();
        self.ways[way] = Pane {
            number,
            records: 0,
            time,
            index,
            parts,
        };
        Some(&mut self.ways[way])
    }

    fn close(&mut self, way: usize) {
        if self.ways[way].number != NO_PANE {
            std::mem::replace(&mut self.ways[way], Pane::none()).file(&mut self.closed);
        }
    }

    /// Closes the panes before `number` for the rest of the chunk.
    pub(super) fn close_before(&mut self, number: u64) {
        if number > self.first_open {
            self.first_open = number;
            for way in 0..WAYS {
                if self.ways[way].number < number {
                    self.close(way);
                }
            }
        }
    }

    /// Ends the chunk, and gives `each` its panes, cut up for `lanes` partitions. The first
    /// of a pane's cuts has all its records to its name.
    pub(super) fn finish(&mut self, lanes: usize, mut each: impl FnMut(usize, Pane<K, P>)) {
        self.close_before(NO_PANE);
        (self.first_open, self.has_begun) = (0, false);

        if lanes == 1 {
            return self.closed.drain(..).for_each(|pane| each(0, pane));
        }
        let (hasher, mut cuts) = (Hasher::default(), Vec::from_iter((0..lanes).map(|_| None)));
        for mut pane in self.closed.drain(..) {
            let Ok(()) = pane.parts.drain::<Infallible>(|key, (index, part)| {
                let hash = hasher.hash_one(key);
                let cut = cuts[partition_of(hash, lanes)].get_or_insert_with(|| Pane {
                    number: pane.number,
                    records: std::mem::take(&mut pane.records),
                    time: pane.time,
                    index: index as u32,
                    parts: self.spare.pop().unwrap_or_default(),
                });
                cut.parts.hashed_entry(hash, key, || (index, part));
                Ok(())
            });
            self.spare.push(pane.parts);
            for (lane, cut) in cuts.iter_mut().enumerate() {
                cut.take().into_iter().for_each(|cut| each(lane, cut));
            }
        }
    }

    /// Takes back panes that have been emptied.
    pub(super) fn recycle(&mut self, panes: impl Iterator<Item = Pane<K, P>>) {
        self.spare.extend(panes.map(|pane| pane.parts));
    }
}
