//! The keys that are in a sliding window, each with its [`Track`].

use super::track::Track;
use crate::Timestamp;
use crate::aggregate::Overflow;
use crate::flow::Flow;
use crate::operator::{Key, Reducer, Table};
use crate::radix::sort_pairs;

/// How many idle keys are not worth a tidying.
const FEW: usize = 64;
/// How many keys ahead the panes are fetched. All keys' panes together seldom fit the cache.
const AHEAD: usize = 8;

pub(super) struct Tracks<K, A> {
    table: Table<K, Member<A>>,
    /// The rank and slot of each key that is not idle.
    order: Vec<(u64, usize)>,
    is_in_order: bool,
    /// Slots whose panes could not be added. That is reported in the key's turn.
    overflows: Vec<(usize, Overflow)>,
}

struct Member<A> {
    /// A key without one is idle. It keeps its slot and its allocation for a while.
    rank: Option<u64>,
    /// A pane, by its start, that joins the track in the key's turn. Its memory is touched only then.
    joining: Option<(Timestamp, A)>,
    track: Track<A>,
}

impl<K: Key, A> Tracks<K, A> {
    pub(super) fn new() -> Self {
        Self {
            table: Table::default(),
            order: Vec::new(),
            is_in_order: true,
            overflows: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    #[inline(always)]
    fn member(&mut self, key: &K, rank: u64) -> (usize, &mut Member<A>) {
        let idle = || Member {
            rank: None,
            joining: None,
            track: Track::default(),
        };
        let (slot, member) = self.table.settled_entry(key, idle);
        if member.rank.is_none() {
            member.rank = Some(rank);
            self.is_in_order &= self.order.last().is_none_or(|&(last, _)| last < rank);
            self.order.push((rank, slot));
        }
        (slot, member)
    }

    /// The track of `key`, which gets `rank` if it has none.
    pub(super) fn of(&mut self, key: &K, rank: u64) -> &mut Track<A> {
        &mut self.member(key, rank).1.track
    }

    /// Adds a pane that has closed. [`total`](Self::total) must follow.
    #[inline(always)]
    pub(super) fn close_pane(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        (key, rank): (&K, u64),
        pane: (Timestamp, A),
    ) {
        let (slot, member) = self.member(key, rank);
        if let Some((start, acc)) = member.joining.replace(pane)
            && let Err(overflow) = member.track.add(reducer, start, acc)
        {
            self.overflows.push((slot, overflow));
        }
    }

    /// Gives `each` the keys' totals from `start` on, in order of rank, and ends the tracks that do not
    /// reach `next_start`.
    #[inline(always)]
    pub(super) fn total(
        &mut self,
        reducer: &impl Reducer<Acc = A>,
        [start, next_start]: [Timestamp; 2],
        mut each: impl FnMut(&K, u64, Result<Option<A>, Overflow>) -> Flow,
    ) -> Flow {
        if !std::mem::replace(&mut self.is_in_order, true) {
            sort_pairs(&mut self.order);
        }
        let mut kept = 0;
        for index in 0..self.order.len() {
            if let Some(&(_, coming)) = self.order.get(index + AHEAD) {
                self.table.get(coming).1.track.fetch_ends();
            }
            let (rank, slot) = self.order[index];
            let (
                key,
                Member {
                    rank: known_rank,
                    joining,
                    track,
                },
            ) = self.table.at(slot);
            let added = match self.overflows.iter().find(|(other, _)| *other == slot) {
                Some(&(_, overflow)) => Err(overflow),
                None => joining
                    .take()
                    .map_or(Ok(()), |(start, acc)| track.add(reducer, start, acc)),
            };
            each(
                key,
                rank,
                added.and_then(|()| track.total_from(reducer, start)),
            )?;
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
        self.table.retain(|member| member.rank.is_some());
        let ranks = self
            .table
            .slots()
            .iter()
            .filter_map(|(_, member)| member.rank);
        self.order = ranks.zip(0..).collect();
        self.is_in_order = false;
    }

    /// Every key that is not idle, with its rank and track.
    pub(super) fn export(self) -> impl Iterator<Item = (K, u64, Track<A>)> {
        let entries = self.table.into_entries().into_iter();
        entries.filter_map(|(key, member)| Some((key, member.rank?, member.track)))
    }
}
