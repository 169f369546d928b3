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

    /// No timer is earlier than this.
    #[inline]
    pub(crate) fn due(&self) -> Timestamp {
        self.0.peek().map_or(Timestamp::MAX, |timer| timer.0.time)
    }

    /// Takes the first timer, unless it is after `limit`.
    pub(crate) fn pop(&mut self, limit: Timestamp) -> Option<Timer<P>> {
        if self.due() > limit {
            return None;
        }
        self.0.pop().map(|timer| timer.0)
    }
}
