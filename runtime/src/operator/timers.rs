use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use crate::Timestamp;

/// A time at which to look at `target`. Timers are never taken back; their owner ignores a stale
/// one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// A bucket with more timers than this is not left to the insertion sort.
const CROWDED: u32 = 12;

/// Sorts `timers`, and drops those after `horizon`. `scratch` is kept by the caller for its allocation.
///
/// They go into about two buckets each, by time. They come nearly in order of rank, so that leaves
/// few out of place.
pub(crate) fn sort_until(
    timers: &mut Vec<Timer<u32>>,
    scratch: &mut Vec<Timer<u32>>,
    horizon: Timestamp,
) {
    if timers.len() <= CROWDED as usize {
        timers.retain(|timer| timer.time <= horizon);
        return timers.sort_unstable();
    }
    let times = timers.iter().map(|timer| timer.time);
    let (earliest, latest) = times.fold((horizon, Timestamp::MIN), |(a, b), time| {
        (a.min(time), b.max(time))
    });
    let span = latest
        .min(horizon)
        .as_word()
        .saturating_sub(earliest.as_word());
    let shift = (span / (2 * timers.len() + 1) as u64)
        .checked_ilog2()
        .map_or(0, |bits| bits + 1)
        .min(63);
    let beyond = (span >> shift) as usize + 1;
    let bucket = |timer: &Timer<u32>| {
        let within = ((timer.time.as_word() - earliest.as_word()) >> shift) as usize;
        select_unpredictable(timer.time <= horizon, within, beyond)
    };

    let (mut places, mut crowded) = (vec![0_u32; beyond + 1], Vec::new());
    timers.iter().for_each(|timer| places[bucket(timer)] += 1);
    let mut kept = 0;
    for place in &mut places[..beyond] {
        if *place > CROWDED {
            crowded.push(kept as usize..(kept + *place) as usize);
        }
        kept += std::mem::replace(place, kept);
    }
    places[beyond] = kept;
    scratch.extend_from_slice(timers.get(scratch.len()..).unwrap_or_default());
    for timer in timers.iter() {
        let place = &mut places[bucket(timer)];
        scratch[*place as usize] = *timer;
        *place += 1;
    }
    std::mem::swap(timers, scratch);
    timers.truncate(kept as usize);

    crowded
        .into_iter()
        .for_each(|bucket| timers[bucket].sort_unstable());
    let order =
        |timer: &Timer<u32>| u128::from(timer.time.as_word()) << 64 | u128::from(timer.rank);
    for mut place in 1..timers.len() {
        while place > 0 && order(&timers[place]) < order(&timers[place - 1]) {
            timers.swap(place, place - 1);
            place -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Timer, sort_until};
    use crate::Timestamp;

    #[test]
    fn sorts_like_the_standard_sort() {
        let mut scratch = Vec::new();
        for (len, bits, horizon) in [
            (0, 9, 0),
            (1, 64, i64::MAX),
            (3000, 64, 7),
            (3000, 4, 11),
            (500, 12, 3000),
            (40, 9, -1),
        ] {
            let stir = |n: u32| u64::from(n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let timer = |target| Timer {
                time: Timestamp::from_nanos((stir(target) >> (64 - bits)) as i64),
                rank: stir(target) << 20,
                target,
            };
            let (mut timers, horizon) = (
                Vec::from_iter((0..len).map(timer)),
                Timestamp::from_nanos(horizon),
            );
            let mut expected = timers.clone();
            expected.retain(|timer| timer.time <= horizon);
            expected.sort();
            sort_until(&mut timers, &mut scratch, horizon);
            assert!(timers == expected, "{len} timers of {bits} bits");
        }
    }
}
