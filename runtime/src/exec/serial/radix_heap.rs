//! A queue in order of time, for times that are never before one that has been taken.
//!
//! A value waits in the bucket of the highest bit in which its time differs from the last one taken.
//! It moves only to lower buckets, a few times in all, and no move has a branch to mispredict. Equal
//! times are always in one bucket, in the order of their arrival.

use std::collections::VecDeque;

use crate::Timestamp;

/// An emptied bucket with more room than this gives its memory back.
const KEPT_ROOM: usize = 1 << 13;

pub(super) struct RadixHeap<V> {
    last: Timestamp,
    /// Those whose time is `last`.
    ready: VecDeque<(Timestamp, V)>,
    buckets: Box<[Bucket<V>; 64]>,
    /// A bit for each bucket that has values.
    filled: u64,
}

struct Bucket<V> {
    values: Vec<(Timestamp, V)>,
    earliest: Timestamp,
}

impl<V> RadixHeap<V> {
    pub(super) fn new() -> Self {
        let bucket = |_| Bucket {
            values: Vec::new(),
            earliest: Timestamp::MAX,
        };
        Self {
            last: Timestamp::MIN,
            ready: VecDeque::new(),
            buckets: Box::new(std::array::from_fn(bucket)),
            filled: 0,
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, time: Timestamp, value: V) {
        let Some(bit) = (time.as_word() ^ self.last.as_word()).checked_ilog2() else {
            return self.ready.push_back((time, value));
        };
        let bucket = &mut self.buckets[bit as usize];
        bucket.values.push((time, value));
        bucket.earliest = bucket.earliest.min(time);
        self.filled |= 1 << bit;
    }

    #[inline]
    pub(super) fn earliest(&self) -> Option<Timestamp> {
        if self.ready.is_empty() {
            Some(
                self.buckets
                    .get(self.filled.trailing_zeros() as usize)?
                    .earliest,
            )
        } else {
            Some(self.last)
        }
    }

    /// Takes the earliest, unless it is after `limit`.
    #[inline]
    pub(super) fn pop(&mut self, limit: Timestamp) -> Option<(Timestamp, V)> {
        self.last = self.earliest().filter(|&earliest| earliest <= limit)?;
        if self.ready.is_empty() {
            self.spread(self.filled.trailing_zeros() as usize);
        }
        self.ready.pop_front()
    }

    #[inline(never)]
    fn spread(&mut self, bit: usize) {
        self.filled &= !(1 << bit);
        self.buckets[bit].earliest = Timestamp::MAX;
        let mut values = std::mem::take(&mut self.buckets[bit].values);
        for (time, value) in values.drain(..) {
            self.push(time, value);
        }
        if values.capacity() <= KEPT_ROOM {
            self.buckets[bit].values = values;
        }
    }

    /// Equal times come in the order of their arrival.
    #[cfg(feature = "checkpoint")]
    pub(super) fn iter(&self) -> impl Iterator<Item = &(Timestamp, V)> {
        self.ready
            .iter()
            .chain(self.buckets.iter().flat_map(|bucket| &bucket.values))
    }
}

#[cfg(test)]
mod tests {
    use super::RadixHeap;
    use crate::Timestamp;

    #[test]
    fn agrees_with_a_stable_sort() {
        for bits in [2, 9, 40, 62] {
            let (mut heap, mut given, mut taken) = (RadixHeap::new(), Vec::new(), Vec::new());
            for index in 0..2_000_i64 {
                let watermark = (index - 1_000) / 16 * (1 << bits >> 7).max(1);
                let ahead = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits);
                let time = Timestamp::from_nanos(watermark + 1 + ahead as i64);
                heap.push(time, index);
                given.push((time, index));
                let watermark = Timestamp::from_nanos(watermark);
                taken.extend(std::iter::from_fn(|| heap.pop(watermark)));
                assert!(heap.earliest().is_some_and(|earliest| earliest > watermark));
            }
            taken.extend(std::iter::from_fn(|| heap.pop(Timestamp::MAX)));
            given.sort();
            assert_eq!(taken, given);
        }
    }
}
