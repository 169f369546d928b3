//! The hash index behind every keyed lookup.
//!
//! A lookup is most of what a record costs, and this one is a load and a compare: about half the
//! instructions of a SwissTable probe. It pays for that with space, which is cheap here, since a
//! word is four bytes and the entries lie elsewhere.

#![allow(unsafe_code)]

use std::borrow::Cow;

use crate::hints::{fetch, rarely};

const EMPTY: u32 = u32::MAX;
/// Up to this many words, an index is kept very empty.
const SPARSE: usize = 1 << 14;

/// And up to this many three quarters empty, if it has the cache to itself.
const ROOMY: u32 = 1 << 18;

/// Finds entries of a `Vec` by hash, with linear probing.
///
/// The low bits of a word are a slot in the `Vec`, and the others are the same bits of the hash.
pub(super) struct Index {
    /// A power of two of them, at least two for each slot.
    words: Cow<'static, [u32]>,
    /// One less than their number.
    mask: u32,
    /// How many slots it may have before it must be built anew.
    room: u32,
    /// Up to this many words, it is kept three quarters empty.
    roomy: u32,
}

impl Default for Index {
    fn default() -> Self {
        Self {
            words: Cow::Borrowed(&[EMPTY]),
            mask: 0,
            room: 0,
            roomy: SPARSE as u32,
        }
    }
}

/// How many words `slots` slots should have. Each collision is a mispredicted branch, so an index
/// that fits the cache anyway is kept emptier.
fn words_for(slots: usize, roomy: usize) -> usize {
    (slots.max(4) * 16)
        .min(SPARSE)
        .max((slots * 4).min(roomy))
        .max(slots * 2)
        .next_power_of_two()
}

impl Index {
    /// Takes effect when it is next built.
    pub(super) fn set_roomy(&mut self, is_roomy: bool) {
        self.roomy = if is_roomy { ROOMY } else { SPARSE as u32 };
    }

    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        self.room as usize
    }

    #[inline(always)]
    fn word(&self, at: u32) -> u32 {
        // A check would take a load, and a keyed loop can have only so many under way.
        // SAFETY: `default` and `rebuild`, which alone set the words, make them one more than the mask.
        unsafe { *self.words.get_unchecked((at & self.mask) as usize) }
    }

    /// The slot in the word `step` places from the first for `hash`. With another hash there, or none,
    /// it is too large to be one.
    #[inline(always)]
    fn slot(&self, hash: u64, step: u32) -> u32 {
        // Written so, the high bits take one instruction.
        let hash = hash as u32;
        self.word(hash.wrapping_add(step)) ^ (hash ^ hash & self.mask)
    }

    /// The slot in the first two words for `hash`, without a branch.
    #[inline(always)]
    pub(super) fn slot_near(&self, hash: u64) -> usize {
        self.slot(hash, 0).min(self.slot(hash, 1)) as usize
    }

    /// The first step of `find`, less the check of the entry.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> Result<usize, usize> {
        match self.word(hash as u32) {
            EMPTY => Err((hash as u32 & self.mask) as usize),
            _ => Ok(self.slot(hash, 0) as usize),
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
        let mut at = hash as u32 & self.mask;
        let high_bits = hash as u32 ^ at;
        loop {
            // Asked first, so that a new key costs one mispredicted branch and not two.
            let word = self.word(at);
            if word == EMPTY {
                return Err(at as usize);
            }
            let slot = (word ^ high_bits) as usize;
            if entries.get(slot).is_some_and(&is_it) {
                return Ok(slot);
            }
            rarely();
            at = (at + 1) & self.mask;
        }
    }

    /// Adds `slot`, for which there is room, at the `vacancy` that `find` gave.
    #[inline(always)]
    pub(super) fn insert(&mut self, vacancy: usize, hash: u64, slot: usize) {
        if let Cow::Owned(words) = &mut self.words {
            words[vacancy] = hash as u32 & !self.mask | slot as u32;
        }
    }

    /// Forgets its slots, and takes those with `hashes`. It will have room for `slots` in all.
    pub(super) fn rebuild(&mut self, slots: usize, hashes: impl Iterator<Item = u64>) {
        let words = words_for(slots, self.roomy as usize);
        assert!(
            u32::try_from(words).is_ok(),
            "a partition holds under a billion keys"
        );
        if (words..=4 * words).contains(&self.words.len()) {
            self.words.to_mut().fill(EMPTY);
        } else {
            (self.words, self.mask) = (vec![EMPTY; words].into(), words as u32 - 1);
        }
        let words = self.mask + 1;
        self.room = words
            / if words < SPARSE as u32 {
                16
            } else if words < self.roomy {
                4
            } else {
                2
            };
        for (slot, hash) in hashes.enumerate() {
            let (Ok(vacancy) | Err(vacancy)) = self.find::<()>(hash, &[], |()| false);
            self.insert(vacancy, hash, slot);
        }
    }

    /// For when its words no longer tell of all entries. It is rebuilt before the next insertion, in
    /// the cache of the thread that needs it.
    #[inline(always)]
    pub(super) fn forget(&mut self) {
        self.room = 0;
    }

    /// As `slot_near`, for the first few words; and whether a search would end among them.
    #[inline(always)]
    pub(super) fn glance(&self, hash: u64) -> (usize, bool) {
        let (hash, high_bits) = (hash as u32, hash as u32 & !self.mask);
        let [a, b, c] = [0, 1, 2].map(|step| self.word(hash.wrapping_add(step)));
        let slot = (a ^ high_bits).min(b ^ high_bits).min(c ^ high_bits);
        (slot as usize, a.max(b).max(c) == EMPTY)
    }

    #[inline(always)]
    pub(super) fn foresee(&self, hash: u64) {
        fetch(
            self.words
                .as_ptr()
                .wrapping_add((hash as u32 & self.mask) as usize),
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
