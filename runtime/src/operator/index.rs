//! The hash index behind every keyed lookup.
//!
//! A lookup is most of what a record costs, and this one is a load and a compare: about half the
//! instructions of a SwissTable probe. It pays for that with space, which is cheap here, since a
//! word is four bytes and the entries lie elsewhere.

use std::hash::BuildHasher;

use foldhash::fast::{FixedState, RandomState};

/// Hashes keys, with a random seed. Unlike `RandomState`, it reads one word of memory to do so.
#[derive(Clone)]
pub(crate) struct Hasher(FixedState);

impl Default for Hasher {
    fn default() -> Self {
        Self(FixedState::with_seed(RandomState::default().hash_one(0)))
    }
}

impl Hasher {
    #[inline(always)]
    pub(crate) fn hash_one(&self, key: &impl std::hash::Hash) -> u64 {
        self.0.hash_one(key)
    }
}

const EMPTY: u32 = u32::MAX;
/// Up to this many words, an index is kept very empty.
const SPARSE: usize = 1 << 14;

/// Finds entries of a `Vec` by hash, with linear probing.
///
/// The low bits of a word are a slot in the `Vec`, and the others are the same bits of the hash.
#[derive(Default)]
pub(crate) struct Index {
    /// None, or a power of two of them, at least two for each slot.
    words: Vec<u32>,
    len: usize,
    /// How many slots it may have before it grows.
    room: usize,
}

/// How many words `slots` slots should have. Each collision is a mispredicted branch, so an index
/// that fits the cache anyway is kept emptier.
fn words_for(slots: usize) -> usize {
    (slots * 16).min(SPARSE).max(slots * 2).next_power_of_two()
}

impl Index {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        (self.words.len() as u32).wrapping_sub(1)
    }

    /// The slot that an entry with `hash` most likely has. Another hash there, or an empty word,
    /// gives a number too large to be a slot.
    #[inline(always)]
    pub(crate) fn guess(&self, hash: u64) -> usize {
        let at = hash as u32 & self.mask();
        self.words
            .get(at as usize)
            .map_or(usize::MAX, |word| (word ^ hash as u32 ^ at) as usize)
    }

    /// The slot of the entry with `hash` that `is_it`, or else the word where it would go.
    #[inline(always)]
    pub(crate) fn find<E>(
        &self,
        hash: u64,
        entries: &[E],
        is_it: impl Fn(&E) -> bool,
    ) -> Result<usize, usize> {
        let (hash, mask) = (hash as u32, self.mask());
        let mut at = (hash & mask) as usize;
        while let Some(&word) = self.words.get(at).filter(|&&word| word != EMPTY) {
            let slot = (word ^ (hash & !mask)) as usize;
            if entries.get(slot).is_some_and(&is_it) {
                return Ok(slot);
            }
            at = (at + 1) & mask as usize;
        }
        Err(at)
    }

    /// Adds `slot`, which is one of `slots` in all, at the `vacancy` that `find` gave.
    #[inline(always)]
    pub(crate) fn insert(
        &mut self,
        mut vacancy: usize,
        hash: u64,
        slot: usize,
        slots: usize,
        hash_of: impl Fn(usize) -> u64,
    ) {
        if slots > self.room {
            self.grow(slots, hash_of);
            vacancy = self.vacancy(hash);
        }
        self.words[vacancy] = hash as u32 & !self.mask() | slot as u32;
        self.len += 1;
    }

    fn vacancy(&self, hash: u64) -> usize {
        let (Ok(at) | Err(at)) = self.find::<()>(hash, &[], |()| false);
        at
    }

    #[cold]
    fn grow(&mut self, slots: usize, hash_of: impl Fn(usize) -> u64) {
        let words = words_for(slots);
        assert!(
            u32::try_from(words).is_ok(),
            "a partition holds under 500 million keys"
        );
        self.room = words / if words < SPARSE { 16 } else { 2 };
        let mask = self.mask();
        let old = std::mem::replace(&mut self.words, vec![EMPTY; words]);
        for slot in old
            .into_iter()
            .filter(|&word| word != EMPTY)
            .map(|word| (word & mask) as usize)
        {
            let hash = hash_of(slot);
            let vacancy = self.vacancy(hash);
            self.words[vacancy] = hash as u32 & !self.mask() | slot as u32;
        }
    }

    /// Takes out `slot`, and closes the gap that it leaves in its run.
    #[inline]
    pub(crate) fn remove(&mut self, slot: usize, hash_of: impl Fn(usize) -> u64) {
        let mask = self.mask();
        let mut gap = hash_of(slot) as u32 & mask;
        while (self.words[gap as usize] & mask) as usize != slot {
            gap = (gap + 1) & mask;
        }
        let mut at = (gap + 1) & mask;
        while self.words[at as usize] != EMPTY {
            let word = self.words[at as usize];
            let from_home = at.wrapping_sub(hash_of((word & mask) as usize) as u32) & mask;
            if from_home >= at.wrapping_sub(gap) & mask {
                self.words[gap as usize] = word;
                gap = at;
            }
            at = (at + 1) & mask;
        }
        self.words[gap as usize] = EMPTY;
        self.len -= 1;
    }

    /// Takes out every slot. An index that a burst has grown gives up its room, or it would make
    /// every later, small use slow.
    pub(crate) fn clear(&mut self) {
        if self.words.len() > 8 * words_for(self.len.max(8)) {
            *self = Self::default();
        }
        self.words.fill(EMPTY);
        self.len = 0;
    }

    /// The memory that a lookup reads.
    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }
}

#[cfg(test)]
mod tests {
    use super::Index;

    #[test]
    fn finds_what_is_left_of_a_run_that_wraps_around() {
        let entries: Vec<usize> = (0..200).collect();
        let hash_of = |slot: usize| u64::MAX - (slot % 7) as u64;
        let mut index = Index::default();
        for &slot in &entries {
            index.insert(
                index.vacancy(hash_of(slot)),
                hash_of(slot),
                slot,
                slot + 1,
                hash_of,
            );
        }
        (0..200)
            .step_by(3)
            .for_each(|slot| index.remove(slot, hash_of));

        for &slot in &entries {
            let found = index.find(hash_of(slot), &entries, |&entry| entry == slot);
            assert_eq!(found.ok(), (slot % 3 != 0).then_some(slot));
        }
    }
}
