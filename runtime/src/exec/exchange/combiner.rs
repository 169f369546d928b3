//! Pre-aggregation: a chunk's records, folded into a table of parts for each pane.
//!
//! A pane's table stands where its first record stood. The pane cannot fire before the chunk's own
//! watermark passes it, and from then on nothing is folded into it, so the operator cannot tell
//! the difference.
//!
//! Most panes lie within one chunk. The operator then adopts the table as it is, and has no work
//! for each key until the pane fires.

use crate::Timestamp;
use crate::operator::{Key, Table};

/// How many panes of a lane can take records at once.
const WAYS: usize = 16;
const NO_PANE: u64 = u64::MAX;

/// One pane's parts, for one partition.
#[repr(align(64))]
pub(super) struct Pane<K, P> {
    pub(super) number: u64,
    pub(super) records: u32,
    /// The time of its first record, and that record's position in the piece.
    pub(super) time: Timestamp,
    pub(super) index: u32,
    /// How many of its lane's rows come before it.
    pub(super) rows_before: usize,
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
            rows_before: 0,
            parts: Table::default(),
        }
    }
}

/// The panes that are taking records.
pub(super) struct Combiner<K, P> {
    /// By lane, and then by number modulo [`WAYS`].
    ways: Vec<Pane<K, P>>,
    spare: Vec<Table<K, (u64, P)>>,
    /// The first pane that the chunk's watermark has not passed.
    pub(super) first_open: u64,
    /// How many panes the chunk has opened.
    pub(super) opened: usize,
}

impl<K: Key, P> Combiner<K, P> {
    pub(super) fn new() -> Self {
        Self {
            ways: Vec::new(),
            spare: Vec::new(),
            first_open: 0,
            opened: 0,
        }
    }

    /// The pane with `number`, if it is taking records.
    #[inline(always)]
    pub(super) fn find(&mut self, lane: usize, number: u64) -> Option<&mut Pane<K, P>> {
        let pane = self.ways.get_mut(lane * WAYS + number as usize % WAYS)?;
        (pane.number == number && number >= self.first_open).then_some(pane)
    }

    /// Opens a pane, which the caller fills in. The one that had its way goes to `closed`.
    pub(super) fn open(
        &mut self,
        lane: usize,
        number: u64,
        closed: &mut Vec<Pane<K, P>>,
    ) -> &mut Pane<K, P> {
        if self.ways.len() <= lane * WAYS {
            self.ways.resize_with((lane + 1) * WAYS, Pane::none);
        }
        self.opened += 1;
        let pane = &mut self.ways[lane * WAYS + number as usize % WAYS];
        let fresh = Pane {
            number,
            parts: self.spare.pop().unwrap_or_default(),
            ..Pane::none()
        };
        closed.extend(Some(std::mem::replace(pane, fresh)).filter(|old| old.number != NO_PANE));
        pane
    }

    /// Closes every pane, and gives each with its lane.
    pub(super) fn close(&mut self) -> impl Iterator<Item = (usize, Pane<K, P>)> {
        let open = self
            .ways
            .iter_mut()
            .enumerate()
            .filter(|(_, pane)| pane.number != NO_PANE);
        open.map(|(way, pane)| (way / WAYS, std::mem::replace(pane, Pane::none())))
    }

    /// Makes it ready for another chunk, and takes back the emptied `panes` of the last.
    pub(super) fn reset(&mut self, panes: impl Iterator<Item = Pane<K, P>>) {
        self.spare.extend(panes.map(|pane| pane.parts));
        (self.first_open, self.opened) = (0, 0);
    }
}
