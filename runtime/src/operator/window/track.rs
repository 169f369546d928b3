//! One key's share of overlapping windows, in constant time per pane.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::aggregate::Overflow;
use crate::hints::fetch;
use crate::operator::Reducer;

/// The closed panes of one key, as two stacks in one queue. Each of the older panes holds the
/// total of itself and the older panes after it; the newer ones hold only themselves, and their
/// total is kept aside. A window is the first entry plus that total, so nothing is ever
/// subtracted.
#[derive(Serialize, Deserialize)]
pub struct Track<A> {
    /// By the pane's start.
    panes: VecDeque<(Timestamp, A)>,
    older: usize,
    newer_total: Option<A>,
}

impl<A> Default for Track<A> {
    fn default() -> Self {
        Self {
            panes: VecDeque::new(),
            older: 0,
            newer_total: None,
        }
    }
}

impl<A> Track<A> {
    pub(super) fn clear(&mut self) {
        self.panes.clear();
        (self.older, self.newer_total) = (0, None);
    }

    /// Starts loading the panes that the next window will read and write.
    #[inline(always)]
    pub(super) fn fetch_ends(&self) {
        if let Some((oldest, newest)) = self.panes.front().zip(self.panes.back()) {
            fetch(std::ptr::from_ref(oldest).wrapping_add(1));
            fetch(oldest);
            fetch(newest);
            fetch(
                std::ptr::from_ref(newest)
                    .wrapping_add(2)
                    .wrapping_byte_sub(1),
            );
        }
    }

    /// Whether a pane starts at or after `start`.
    #[inline]
    pub(super) fn reaches(&self, start: Timestamp) -> bool {
        self.panes
            .back()
            .is_some_and(|(newest, _)| *newest >= start)
    }

    /// Adds `acc` to the pane that starts at `start`. That is a new last pane, unless a record is
    /// late for some of its windows.
    #[inline(always)]
    pub(super) fn add<R: Reducer<Acc = A>>(
        &mut self,
        reducer: &R,
        start: Timestamp,
        acc: A,
    ) -> Result<(), Overflow> {
        if self.reaches(start) {
            return self.add_late(reducer, start, acc);
        }
        self.add_to_newer_total(reducer, &acc)?;
        self.panes.push_back((start, acc));
        Ok(())
    }

    #[inline(always)]
    fn add_to_newer_total<R: Reducer<Acc = A>>(
        &mut self,
        reducer: &R,
        acc: &A,
    ) -> Result<(), Overflow> {
        match &mut self.newer_total {
            Some(total) => reducer.merge(total, reducer.copy(acc))?,
            None => self.newer_total = Some(reducer.copy(acc)),
        }
        Ok(())
    }

    #[cold]
    fn add_late<R: Reducer<Acc = A>>(
        &mut self,
        reducer: &R,
        start: Timestamp,
        mut acc: A,
    ) -> Result<(), Overflow> {
        let index = self.panes.partition_point(|(other, _)| *other < start);
        let is_older = index < self.older;
        if is_older {
            for (_, total) in self.panes.range_mut(..index) {
                reducer.merge(total, reducer.copy(&acc))?;
            }
        } else {
            self.add_to_newer_total(reducer, &acc)?;
        }
        let (next_start, next) = &mut self.panes[index];
        if *next_start == start {
            return reducer.merge(next, acc);
        }
        if is_older {
            reducer.merge(&mut acc, reducer.copy(next))?;
            self.older += 1;
        }
        self.panes.insert(index, (start, acc));
        Ok(())
    }

    /// Drops the panes before `start`, and totals the rest.
    #[inline]
    pub(super) fn total_from<R: Reducer<Acc = A>>(
        &mut self,
        reducer: &R,
        start: Timestamp,
    ) -> Result<Option<A>, Overflow> {
        let mut newer_total_is_stale = false;
        while self
            .panes
            .front()
            .is_some_and(|(oldest, _)| *oldest < start)
        {
            self.panes.pop_front();
            newer_total_is_stale |= self.older == 0;
            self.older = self.older.saturating_sub(1);
        }
        if newer_total_is_stale {
            self.flip(reducer)?;
        }
        let newer = self.newer_total.as_ref().map(|total| reducer.copy(total));
        if self.older == 0 {
            return Ok(newer);
        }
        let mut total = reducer.copy(&self.panes[0].1);
        newer.map_or(Ok(()), |newer| reducer.merge(&mut total, newer))?;
        Ok(Some(total))
    }

    /// Makes every pane an older one.
    #[inline(never)]
    fn flip<R: Reducer<Acc = A>>(&mut self, reducer: &R) -> Result<(), Overflow> {
        self.older = self.panes.len();
        self.newer_total = None;
        let mut after = None;
        for (_, pane) in self.panes.iter_mut().rev() {
            after.map_or(Ok(()), |after| reducer.merge(pane, after))?;
            after = Some(reducer.copy(pane));
        }
        Ok(())
    }
}
