//! The keys that are in a sliding window, each with its [`Track`].

use super::track::Track;
use crate::Timestamp;
use crate::flow::Flow;
use crate::operator::{Key, Table};
use crate::radix::sort_pairs;

/// How many idle keys are not worth a tidying.
const FEW: usize = 64;

pub(super) struct Tracks<K, A> {
    /// A key without a rank is idle. It keeps its slot and its allocation for a while.
    table: Table<K, (Option<u64>, Track<A>)>,
    /// The rank and slot of each key that is not idle.
    order: Vec<(u64, usize)>,
    is_in_order: bool,
}

impl<K: Key, A> Tracks<K, A> {
    pub(super) fn new() -> Self {
        Self {
            table: Table::default(),
            order: Vec::new(),
            is_in_order: true,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    /// The track of `key`, which gets `rank` if it has none.
    #[inline(always)]
    pub(super) fn of(&mut self, key: &K, rank: u64) -> &mut Track<A> {
        let (slot, (known_rank, track)) = self.table.entry(key, Default::default);
        if known_rank.is_none() {
            *known_rank = Some(rank);
            self.is_in_order &= self.order.last().is_none_or(|&(last, _)| last < rank);
            self.order.push((rank, slot));
        }
        track
    }

    /// Gives `each` the tracks in order of rank, and ends those that do not reach `next_start`.
    #[inline(always)]
    pub(super) fn visit(
        &mut self,
        next_start: Timestamp,
        mut each: impl FnMut(&K, u64, &mut Track<A>) -> Flow,
    ) -> Flow {
        if !std::mem::replace(&mut self.is_in_order, true) {
            sort_pairs(&mut self.order);
        }
        let mut kept = 0;
        for index in 0..self.order.len() {
            let (rank, slot) = self.order[index];
            let (key, (known_rank, track)) = self.table.at(slot);
            each(key, rank, track)?;
            if track.reaches(next_start) {
                self.order[kept] = (rank, slot);
                kept += 1;
            } else {
                *known_rank = None;
                track.clear();
            }
        }
        self.order.truncate(kept);
        if self.table.len() > 2 * kept + FEW {
            self.drop_idle();
        }
        Ok(())
    }

    #[inline(never)]
    fn drop_idle(&mut self) {
        self.table.retain(|(rank, _)| rank.is_some());
        let ranks = self.table.slots().iter().filter_map(|(_, (rank, _))| *rank);
        self.order = ranks.zip(0..).collect();
        self.is_in_order = false;
    }

    /// Every key that is not idle, with its rank and track.
    pub(super) fn export(self) -> impl Iterator<Item = (K, u64, Track<A>)> {
        let entries = self.table.into_entries().into_iter();
        entries.filter_map(|(key, (rank, track))| Some((key, rank?, track)))
    }
}
