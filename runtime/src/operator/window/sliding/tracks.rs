//! The closed panes of sliding windows, and each key's total over them in constant time per pane.
//!
//! The panes are two stacks in one queue. A key's part in a *newer* pane is its own, and its total over
//! those is kept beside the key. Once in a window's length the queue *flips*, and all panes become
//! *older*: each part is then the key's total over the older panes after it. So a window is the sum of
//! two totals, and nothing is ever subtracted.
//!
//! A pane's parts lie together, for all keys. Each step then reads and writes memory in order.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::aggregate::Overflow;
use crate::flow::Flow;
use crate::hints::fetch;
use crate::operator::window::frames::Frames;
use crate::operator::{Key, Reducer, Soon, Table};
use crate::radix::sort_pairs;

/// How many idle keys are not worth a tidying.
const FEW: usize = 64;
/// The rank of a key with no pane. It keeps its slot for a while.
const IDLE: u64 = u64::MAX;

/// A pane's start, and its parts by slot.
type Pane<A> = (Timestamp, Vec<(u32, Option<A>)>);

pub(super) struct Tracks<K, A> {
    /// Each key's rank and totals.
    table: Table<K, (u64, Totals<A>)>,
    panes: VecDeque<Pane<A>>,
    /// The memory of the last pane that left.
    spare: Vec<(u32, Option<A>)>,
    /// The rank and slot of each key that is not idle.
    order: Vec<(u64, usize)>,
    is_in_order: bool,
    /// Slots whose parts could not be added up. That is reported in the key's turn.
    overflows: Vec<(usize, Overflow)>,
}

#[derive(Serialize, Deserialize)]
struct Totals<A> {
    /// The start of the key's last pane.
    newest: Timestamp,
    older: Option<A>,
    newer: Option<A>,
    /// Parts of records that came after their pane had closed, by its start. Few keys have any.
    #[allow(clippy::box_collection)]
    late: Option<Box<Vec<(Timestamp, A)>>>,
}

/// One key's share of the tracks.
#[derive(Serialize, Deserialize)]
pub struct Track<A> {
    totals: Totals<A>,
    parts: Vec<(Timestamp, Option<A>)>,
}

/// Adds `part` to a total that may have none yet.
#[inline(always)]
fn add<R: Reducer>(reducer: &R, total: &mut Option<R::Acc>, part: &R::Acc) -> Result<(), Overflow> {
    match total {
        Some(total) => reducer.merge(total, reducer.copy(part))?,
        None => *total = Some(reducer.copy(part)),
    }
    Ok(())
}

/// Starts loading the key of a part that is soon to come.
#[inline(always)]
fn foresee<E, P>(keys: &[E], part: Option<&(u32, P)>) {
    if let Some(&(slot, _)) = part {
        let key = keys.as_ptr().wrapping_add(slot as usize);
        fetch(key);
        fetch(key.wrapping_add(1).wrapping_byte_sub(1));
    }
}

impl<A> Totals<A> {
    const NONE: Self = Self {
        newest: Timestamp::MIN,
        older: None,
        newer: None,
        late: None,
    };

    /// Over all panes. The late parts before `next_start` then leave.
    #[inline(always)]
    fn total(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        next_start: Timestamp,
    ) -> Result<Option<A>, Overflow> {
        let mut total = self.older.as_ref().map(|older| reducer.copy(older));
        if let Some(newer) = &self.newer {
            add(reducer, &mut total, newer)?;
        }
        if let Some(late) = &mut self.late {
            late.iter()
                .try_for_each(|(_, part)| add(reducer, &mut total, part))?;
            late.retain(|(start, _)| *start >= next_start);
            self.late.take_if(|late| late.is_empty());
        }
        Ok(total)
    }
}

impl<K: Key, A> Tracks<K, A> {
    pub(super) fn new() -> Self {
        Self {
            table: Table::default(),
            panes: VecDeque::new(),
            spare: Vec::new(),
            order: Vec::new(),
            is_in_order: true,
            overflows: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    /// The slot of `key`, which gets `rank` if it has none.
    #[inline(always)]
    fn slot_of(&mut self, key: &K, rank: u64) -> usize {
        let (slot, (known_rank, _)) = self.table.settled_entry(key, || (IDLE, Totals::NONE));
        if *known_rank == IDLE {
            *known_rank = rank;
            self.is_in_order &= self.order.last().is_none_or(|&(last, _)| last < rank);
            self.order.push((rank, slot));
        }
        slot
    }

    /// Takes the pane at `index` out of `open`, as its new last one.
    #[inline(never)]
    pub(super) fn close_pane(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        open: &mut Frames<K, A>,
        index: usize,
    ) -> Flow {
        let (start, mut parts) = (open[index].window.start, std::mem::take(&mut self.spare));
        let (cells, is_large) = (open[index].cells.slots(), self.table.len() > Soon::FROM);
        // Two loops, so that in each the processor can wait for many keys' memory at once.
        for (place, (key, (rank, _))) in cells.iter().enumerate() {
            if is_large {
                Soon::among(&cells[place..], |(key, _), when| {
                    self.table.foresee(key, when)
                });
            }
            parts.push((self.slot_of(key, *rank) as u32, None));
        }
        let (keys, mut places) = (self.table.slots(), parts.iter_mut());
        open.close(index, |_, _, part| {
            let (slot, place) = places.next().expect("each key has been given one");
            foresee(keys, places.as_slice().get(Soon::Later as usize));
            let (_, (_, totals)) = &mut keys[*slot as usize];
            totals.newest = start;
            if let Err(overflow) = add(reducer, &mut totals.newer, place.insert(part)) {
                self.overflows.push((*slot as usize, overflow));
            }
            Ok(())
        })?;
        self.panes.push_back((start, parts));
        Ok(())
    }

    /// Adds a part to a pane that has closed.
    pub(super) fn add_late(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        (key, rank): (&K, u64),
        (start, part): (Timestamp, A),
    ) -> Result<(), Overflow> {
        let slot = self.slot_of(key, rank);
        let (_, (known_rank, totals)) = self.table.at(slot);
        // Each pane's parts come at once, so a key's first record need not come first.
        if rank < *known_rank {
            let place = self.order.iter().rposition(|&(_, other)| other == slot);
            self.order[place.expect("a key with a rank is in the order")].0 = rank;
            (*known_rank, self.is_in_order) = (rank, false);
        }
        totals.newest = totals.newest.max(start);
        let late = totals.late.get_or_insert_default();
        match late.binary_search_by_key(&start, |(start, _)| *start) {
            Ok(place) => reducer.merge(&mut late[place].1, part)?,
            Err(place) => late.insert(place, (start, part)),
        }
        Ok(())
    }

    /// Makes every pane an older one. None may be one yet.
    #[inline(never)]
    pub(super) fn flip(&mut self, reducer: &impl Reducer<Acc = A>) {
        let keys = self.table.slots();
        for (_, parts) in self.panes.iter_mut().rev() {
            let mut parts = parts.iter_mut();
            while let Some((slot, part)) = parts.next() {
                foresee(keys, parts.as_slice().get(Soon::Later as usize));
                let (_, (_, totals)) = &mut keys[*slot as usize];
                totals.newer = None;
                std::mem::swap(part, &mut totals.older);
                if let Some(Err(overflow)) = part
                    .as_ref()
                    .map(|after| add(reducer, &mut totals.older, after))
                {
                    self.overflows.push((*slot as usize, overflow));
                }
            }
        }
    }

    /// Gives `each` the keys' totals in order of rank. Those with no pane from `next_start` on become idle.
    #[inline(always)]
    pub(super) fn total(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        next_start: Timestamp,
        mut each: impl FnMut(&K, u64, Result<Option<A>, Overflow>) -> Flow,
    ) -> Flow {
        if !std::mem::replace(&mut self.is_in_order, true) {
            sort_pairs(&mut self.order);
        }
        let (keys, order, mut kept) = (self.table.slots(), &mut self.order[..], 0);
        for index in 0..order.len() {
            let (rank, slot) = order[index];
            let (key, (known_rank, totals)) = &mut keys[slot];
            let total = match self.overflows.iter().find(|(other, _)| *other == slot) {
                Some(&(_, overflow)) => Err(overflow),
                None => totals.total(reducer, next_start),
            };
            each(key, rank, total)?;
            // Without a branch, which could not be predicted.
            let stays = totals.newest >= next_start;
            (order[kept], *known_rank) = ((rank, slot), if stays { rank } else { IDLE });
            kept += usize::from(stays);
        }
        self.order.truncate(kept);
        Ok(())
    }

    /// Drops the panes before `start`. Unless the queue `flips` next, they are all older ones.
    #[inline(never)]
    pub(super) fn slide_to(&mut self, start: Timestamp, flips: bool) {
        let keys = self.table.slots();
        let leaving = self.panes.partition_point(|(oldest, _)| *oldest < start);
        for (_, mut parts) in self.panes.drain(..leaving) {
            for (slot, after) in parts.drain(..) {
                keys[slot as usize].1.1.older = after;
            }
            self.spare = parts;
        }
        if flips {
            for (_, (_, totals)) in keys {
                (totals.older, totals.newer) = (None, None);
            }
        }
        if self.table.len() > 2 * self.order.len() + FEW {
            self.drop_idle();
        }
    }

    fn drop_idle(&mut self) {
        let mut kept = 0;
        let new_slots = Vec::from_iter(self.table.slots().iter().map(|(_, (rank, _))| {
            kept += u32::from(*rank != IDLE);
            kept.wrapping_sub(1)
        }));
        self.table.retain(|(rank, _)| *rank != IDLE);
        for (slot, _) in self.panes.iter_mut().flat_map(|(_, parts)| parts) {
            *slot = new_slots[*slot as usize];
        }
        for (_, slot) in &mut self.order {
            *slot = new_slots[*slot] as usize;
        }
    }

    /// Every key that is not idle, with its rank and track.
    pub(super) fn export(self) -> impl Iterator<Item = (K, u64, Track<A>)> {
        let track = |(key, (rank, totals))| {
            (
                key,
                rank,
                Track {
                    totals,
                    parts: Vec::new(),
                },
            )
        };
        let mut tracks = Vec::from_iter(self.table.into_entries().into_iter().map(track));
        for (start, parts) in self.panes {
            for (slot, part) in parts {
                tracks[slot as usize].2.parts.push((start, part));
            }
        }
        tracks.into_iter().filter(|(_, rank, _)| *rank != IDLE)
    }

    pub(super) fn import(&mut self, key: &K, rank: u64, track: Track<A>) {
        let slot = self.slot_of(key, rank);
        self.table.at(slot).1.1 = track.totals;
        for (start, part) in track.parts {
            let place = self.panes.partition_point(|(other, _)| *other < start);
            if self
                .panes
                .get(place)
                .is_none_or(|(other, _)| *other != start)
            {
                self.panes.insert(place, (start, Vec::new()));
            }
            self.panes[place].1.push((slot as u32, part));
        }
    }
}
