use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Timestamp;

/// A time at which to look at `target`. Timers are never taken back; their owner ignores a stale
/// one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer<P> {
    pub(crate) time: Timestamp,
    pub(crate) rank: u64,
    pub(crate) target: P,
}

/// Timers, in order of time and then rank.
pub(crate) struct Timers<P>(BinaryHeap<Reverse<Timer<P>>>);

impl<P: Ord> Timers<P> {
    pub(crate) fn new() -> Self {
        Self(BinaryHeap::new())
    }

    pub(crate) fn set(&mut self, timer: Timer<P>) {
        self.0.push(Reverse(timer));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<&Timer<P>> {
        self.0.peek().map(|timer| &timer.0)
    }

    /// No timer is earlier than this.
    #[inline]
    pub(crate) fn due(&self) -> Timestamp {
        self.first().map_or(Timestamp::MAX, |timer| timer.time)
    }

    /// Takes the first timer, unless it is after `limit`.
    pub(crate) fn pop(&mut self, limit: Timestamp) -> Option<Timer<P>> {
        if self.due() > limit {
            return None;
        }
        self.0.pop().map(|timer| timer.0)
    }
}
