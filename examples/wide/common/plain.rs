//! Windows as one would write them by hand, for one thread: a fast hash map for each open window.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::Digest;
use super::data::{DELAY, Reading};

/// Tumbling windows that close `DELAY` after their end.
pub struct Tumbling<W> {
    size: i64,
    /// The number of the window at the front of `open`.
    first: Option<i64>,
    open: VecDeque<W>,
    /// `fire` empties a window, and its memory is used again.
    spare: Vec<W>,
}

impl<W: Default> Tumbling<W> {
    #[inline]
    pub fn new(size: i64) -> Self {
        Self {
            size,
            first: None,
            open: VecDeque::new(),
            spare: Vec::new(),
        }
    }

    /// Fires the windows that `time` closes, with their numbers, and gives the one that it falls in.
    #[inline(always)]
    pub fn at(&mut self, time: i64, mut fire: impl FnMut(i64, &mut W)) -> &mut W {
        let first = self
            .first
            .get_or_insert_with(|| (time - DELAY).div_euclid(self.size));
        while time - DELAY >= (*first + 1) * self.size {
            let mut window = self.open.pop_front().unwrap_or_default();
            fire(*first, &mut window);
            self.spare.push(window);
            *first += 1;
        }
        let index = usize::try_from(time.div_euclid(self.size) - *first).expect("no late record");
        while self.open.len() <= index {
            self.open.push_back(self.spare.pop().unwrap_or_default());
        }
        &mut self.open[index]
    }

    pub fn finish(self, mut fire: impl FnMut(i64, &mut W)) {
        for (number, mut window) in (self.first.unwrap_or(0)..).zip(self.open) {
            fire(number, &mut window);
        }
    }
}

/// `entry`, for a key that is cloned only when it is new.
#[inline(always)]
pub fn update<K: Hash + Eq + Clone, A: Default>(
    map: &mut HashMap<K, A>,
    key: &K,
    change: impl FnOnce(&mut A),
) {
    match map.get_mut(key) {
        Some(state) => change(state),
        None => change(map.entry(key.clone()).or_default()),
    }
}

/// Folds each key's records in tumbling windows of `size`. `place` gives a record's key and time.
#[inline(always)]
pub fn fold_windows<'a, T: 'a, K: Hash + Eq + Clone + 'a, A: Default>(
    rows: impl IntoIterator<Item = &'a T>,
    size: i64,
    place: impl Fn(&T) -> (&K, i64),
    add: impl Fn(&mut A, &T),
    result: impl Fn(A) -> i64,
) -> Digest {
    let (mut windows, mut digest) = (Tumbling::new(size), Digest::default());
    let mut fire =
        |_, window: &mut HashMap<K, A>| window.drain().for_each(|(_, acc)| digest.add(result(acc)));
    for row in rows {
        let (key, time) = place(row);
        update(windows.at(time, &mut fire), key, |acc| add(acc, row));
    }
    windows.finish(fire);
    digest
}

/// As `fold_windows`, by `id` and over five seconds.
#[inline(always)]
pub fn fold_5s<K: Hash + Eq + Clone, V, A: Default>(
    rows: &[Reading<K, V>],
    add: impl Fn(&mut A, &Reading<K, V>),
    result: impl Fn(A) -> i64,
) -> Digest {
    fold_windows(rows, 5_000, |r| (&r.id, r.ts), add, result)
}

/// Takes from the input that is behind. `each` gets its index, the record, and its newest time before.
#[inline(always)]
pub fn interleave([left, right]: &[Vec<Reading>; 2], mut each: impl FnMut(usize, &Reading, i64)) {
    let (mut inputs, mut newest) = ([left.iter(), right.iter()], [i64::MIN / 2; 2]);
    while newest != [i64::MAX; 2] {
        let side = usize::from(newest[1] < newest[0]);
        match inputs[side].next() {
            Some(row) => {
                each(side, row, newest[side]);
                newest[side] = newest[side].max(row.ts);
            }
            None => newest[side] = i64::MAX,
        }
    }
}
