//! The hash index behind every keyed lookup.
//!
//! A lookup is most of what a record costs, and this one is a load and a compare: about half the
//! instructions of a SwissTable probe. It pays for that with space, which is cheap here, since a
//! word is four bytes and the entries lie elsewhere.

use crate::hints::{fetch, rarely};

const EMPTY: u32 = u32::MAX;
/// Up to this many words, an index is kept very empty.
const SPARSE: usize = 1 << 14;

/// Finds entries of a `Vec` by hash, with linear probing.
///
/// The low bits of a word are a slot in the `Vec`, and the others are the same bits of the hash.
#[derive(Default)]
pub(super) struct Index {
    /// None, or a power of two of them, at least two for each slot.
    words: Vec<u32>,
    /// How many slots it may have before it must be built anew.
    room: usize,
}

/// How many words `slots` slots should have. Each collision is a mispredicted branch, so an index
/// that fits the cache anyway is kept emptier.
fn words_for(slots: usize) -> usize {
    (slots.max(4) * 16)
        .min(SPARSE)
        .max(slots * 2)
        .next_power_of_two()
}

impl Index {
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        self.room
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        (self.words.len() as u32).wrapping_sub(1)
    }

    /// The slot that an entry with `hash` most likely has. It may be too large to be one.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> usize {
        let at = hash as u32 & self.mask();
        match self.words.get(at as usize) {
            Some(word) => (word ^ (hash as u32 ^ at)) as usize,
            None => {
                rarely();
                usize::MAX
            }
        }
    }

    /// The slot of the entry with `hash` that `is_it`, or else the word where it would go.
    #[inline(always)]
    pub(super) fn find<E>(
        &self,
        hash: u64,
        entries: &[E],
        is_it: impl Fn(&E) -> bool,
    ) -> Result<usize, usize> {
        let (hash, mask) = (hash as u32, self.mask());
        let mut at = hash & mask;
        let high_bits = hash ^ at;
        while let Some(&word) = self.words.get(at as usize) {
            // Another hash, or an empty word, gives a number too large to be a slot.
            let slot = (word ^ high_bits) as usize;
            if entries.get(slot).is_some_and(&is_it) {
                return Ok(slot);
            }
            rarely();
            if word == EMPTY {
                break;
            }
            at = (at + 1) & mask;
        }
        Err(at as usize)
    }

    /// Adds `slot`, for which there is room, at the `vacancy` that `find` gave.
    #[inline(always)]
    pub(super) fn insert(&mut self, vacancy: usize, hash: u64, slot: usize) {
        self.words[vacancy] = hash as u32 & !self.mask() | slot as u32;
    }

    /// Forgets its slots, and takes those with `hashes`. It will have room for `slots` in all.
    pub(super) fn rebuild(&mut self, slots: usize, hashes: impl Iterator<Item = u64>) {
        let words = words_for(slots);
        assert!(
            u32::try_from(words).is_ok(),
            "a partition holds under a billion keys"
        );
        if (words..=4 * words).contains(&self.words.len()) {
            self.words.fill(EMPTY);
        } else {
            self.words = vec![EMPTY; words];
        }
        self.room = self.words.len() / if self.words.len() < SPARSE { 16 } else { 2 };
        for (slot, hash) in hashes.enumerate() {
            let (Ok(vacancy) | Err(vacancy)) = self.find::<()>(hash, &[], |()| false);
            self.insert(vacancy, hash, slot);
        }
    }

    /// For when there are no more entries. The words are wiped before the next insertion, which
    /// brings them into the cache of the thread that needs them.
    pub(super) fn forget(&mut self) {
        self.room = 0;
    }

    #[inline(always)]
    pub(super) fn foresee(&self, hash: u64) {
        fetch(
            self.words
                .as_ptr()
                .wrapping_add((hash as u32 & self.mask()) as usize),
        );
    }

    /// The memory that a lookup reads.
    pub(super) fn words(&self) -> &[u32] {
        &self.words
    }
}

#[cfg(test)]
mod tests {
    use super::Index;

    #[test]
    fn finds_entries_in_a_run_that_wraps_around() {
        let entries: Vec<usize> = (0..200).collect();
        let hash_of = |slot: usize| u64::MAX - (slot % 7) as u64;
        let mut index = Index::default();
        index.rebuild(200, (0..150).map(hash_of));

        for &slot in &entries {
            let found = index.find(hash_of(slot), &entries, |&entry| entry == slot);
            assert_eq!(found.ok(), (slot < 150).then_some(slot));
        }
    }
}
