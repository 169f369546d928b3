use std::mem::needs_drop;

use super::index::Index;
use super::{Hasher, Key, Soon, lend};
use crate::hints::{fetch, fetch_to_write, prefetch, rarely};

/// A map whose entries have *slots*, in order of insertion. So nothing that is read from it depends
/// on the hash seed.
pub struct Table<K, V> {
    index: Index,
    entries: Vec<(K, V)>,
    hasher: Hasher,
    /// Keys that have left, kept for their allocations.
    spare_keys: Vec<K>,
    /// How many entries it has had of late. Room that only a burst needed is given up, or it would
    /// make every later, small use slow.
    usual_len: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            index: Index::default(),
            entries: Vec::new(),
            hasher: Hasher::default(),
            spare_keys: Vec::new(),
            usual_len: 0,
        }
    }
}

impl<K: Key, V> Table<K, V> {
    /// Whether it has the cache to itself, and may spend it on fewer collisions.
    pub(crate) fn set_roomy(&mut self, is_roomy: bool) {
        self.index.set_roomy(is_roomy);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Finds `key`, or adds a clone of it with the value `create()`.
    #[inline(always)]
    pub(crate) fn entry(&mut self, key: &K, create: impl FnOnce() -> V) -> (usize, &mut V) {
        self.hashed_entry(self.hasher.hash_one(key), key, create)
    }

    /// As [`entry`](Self::entry), for a table whose keys are seldom new.
    #[inline(always)]
    pub(crate) fn settled_entry(&mut self, key: &K, create: impl FnOnce() -> V) -> (usize, &mut V) {
        let hash = self.hasher.hash_one(key);
        let slot = self.index.slot_near(hash);
        if self.entries.get(slot).is_some_and(|entry| entry.0 == *key) {
            return (slot, &mut self.entries[slot].1);
        }
        rarely();
        if let Ok(slot) = self.find(hash, key) {
            return (slot, &mut self.entries[slot].1);
        }
        rarely();
        lend(key, |key| self.search(key, create))
    }

    /// As [`entry`](Self::entry), for a loop that can hash the key before it knows the table.
    #[inline(always)]
    pub(crate) fn hashed_entry(
        &mut self,
        hash: u64,
        key: &K,
        create: impl FnOnce() -> V,
    ) -> (usize, &mut V) {
        match self.index.guess(hash) {
            Ok(slot) if self.entries.get(slot).is_some_and(|entry| entry.0 == *key) => {
                return (slot, &mut self.entries[slot].1);
            }
            Err(vacancy)
                if !needs_drop::<K>()
                    && self.len() < self.index.room()
                    && self.len() < self.entries.capacity() =>
            {
                rarely();
                self.index.insert(vacancy, hash, self.len());
                let slot = self.append(key, create);
                return (slot, &mut self.entries[slot].1);
            }
            _ => {}
        }
        rarely();
        lend(key, |key| self.search(key, create))
    }

    /// Indexes all its keys, if need be in the memory of an index that `other` has no more use for.
    pub(crate) fn index_with(&mut self, other: &mut Self) {
        if self.len() > self.index.room() {
            std::mem::swap(&mut self.index, &mut other.index);
            other.index.forget();
            self.set_roomy(true);
            self.reindex();
        }
    }

    /// Seldom true unless it has `key`. It reads only the index, which must be whole, and does not branch.
    #[inline(always)]
    pub(crate) fn may_have(&self, key: &K) -> bool {
        let (slot, has_gap) = self.index.glance(self.hasher.hash_one(key));
        (slot < self.len()) | !has_gap
    }

    /// The value of `key`, if it has one.
    #[inline(always)]
    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        if self.len() > self.index.room() {
            rarely();
            self.reindex();
        }
        let slot = self.find(self.hasher.hash_one(key), key).ok()?;
        Some(&mut self.entries[slot].1)
    }

    #[inline(always)]
    fn find(&self, hash: u64, key: &K) -> Result<usize, usize> {
        self.index
            .find(hash, &self.entries, |entry| entry.0 == *key)
    }

    #[inline(never)]
    fn search(&mut self, key: &K, create: impl FnOnce() -> V) -> (usize, &mut V) {
        let hash = self.hasher.hash_one(key);
        let mut found = self.find(hash, key);
        if found.is_err() && self.len() >= self.index.room() {
            self.reindex();
            found = self.find(hash, key);
        }
        let slot = found.unwrap_or_else(|vacancy| {
            self.index.insert(vacancy, hash, self.len());
            self.append(key, create)
        });
        (slot, &mut self.entries[slot].1)
    }

    /// Each will build its index anew, if it is searched.
    pub(crate) fn trade_index(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.index, &mut other.index);
        self.index.forget();
        other.index.forget();
        self.usual_len = self.usual_len.max(other.len());
    }

    /// Adds a key that it does not have. It is indexed only if it is ever searched.
    #[inline(always)]
    pub(crate) fn push(&mut self, key: &K, value: V) -> usize {
        self.index.forget();
        self.append(key, || value)
    }

    #[inline(always)]
    fn append(&mut self, key: &K, create: impl FnOnce() -> V) -> usize {
        let key = match needs_drop::<K>().then(|| self.spare_keys.pop()).flatten() {
            Some(mut spare) => {
                spare.clone_from(key);
                spare
            }
            None => key.clone(),
        };
        let slot = self.entries.len();
        if slot == self.entries.capacity() {
            rarely();
            self.entries.reserve(1);
        }
        fetch_to_write(self.entries.as_ptr_range().end.wrapping_byte_add(512));
        // With the room made first, the entry is built in place.
        self.entries
            .extend(std::iter::once_with(|| (key, create())));
        slot
    }

    /// Indexes every entry, and leaves room for another.
    #[inline(never)]
    fn reindex(&mut self) {
        let hashes = self
            .entries
            .iter()
            .map(|(key, _)| self.hasher.hash_one(key));
        self.index
            .rebuild((self.entries.len() + 1).max(self.usual_len), hashes);
    }

    #[inline]
    pub(crate) fn at(&mut self, slot: usize) -> (&K, &mut V) {
        let (key, value) = &mut self.entries[slot];
        (key, value)
    }

    #[inline]
    pub(crate) fn get(&self, slot: usize) -> (&K, &V) {
        let (key, value) = &self.entries[slot];
        (key, value)
    }

    /// Every entry, by slot.
    #[inline]
    pub(crate) fn slots(&mut self) -> &mut [(K, V)] {
        &mut self.entries
    }

    fn note_len(&mut self) {
        self.usual_len = self.entries.len().max(self.usual_len / 2);
        if self.entries.capacity() > 64 + 8 * self.usual_len {
            self.entries.shrink_to(self.usual_len);
            self.spare_keys = Vec::new();
        }
    }

    /// Drops the entries whose values fail `keep`. The others move up.
    pub(crate) fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.note_len();
        let mut kept = 0;
        for slot in 0..self.entries.len() {
            // Without a branch, which could not be predicted.
            let is_kept = keep(&self.entries[slot].1);
            self.entries.swap(kept, slot);
            kept += usize::from(is_kept);
        }
        let dropped = self.entries.drain(kept..).map(|(key, _)| key);
        if needs_drop::<K>() {
            self.spare_keys.extend(dropped);
        } else {
            drop(dropped);
        }
        self.reindex();
    }

    /// Empties it through `each`, by slot. After an error the rest is dropped.
    #[inline]
    pub(crate) fn drain<E>(
        &mut self,
        mut each: impl FnMut(&K, V) -> Result<(), E>,
    ) -> Result<(), E> {
        self.drain_ahead(
            #[inline(always)]
            |key, value, _| each(key, value),
        )
    }

    /// As [`drain`](Self::drain). `each` also sees the entries that are still to come.
    #[inline]
    pub(crate) fn drain_ahead<E>(
        &mut self,
        mut each: impl FnMut(&K, V, &[(K, V)]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.note_len();
        self.index.forget();
        let mut entries = self.entries.drain(..);
        while let Some((key, value)) = entries.next() {
            each(&key, value, entries.as_slice())?;
            if needs_drop::<K>() {
                self.spare_keys.push(key);
            }
        }
        Ok(())
    }

    /// Every entry, by slot.
    pub(crate) fn into_entries(self) -> Vec<(K, V)> {
        self.entries
    }

    /// Starts loading what a lookup of `key` will read first or, if that is loaded, second.
    #[inline(always)]
    pub(crate) fn foresee(&self, key: &K, when: Soon) {
        let hash = self.hasher.hash_one(key);
        if when == Soon::Later {
            return self.index.foresee(hash);
        }
        // A wild address would cost a walk of the page tables.
        let slot = self.index.glance(hash).0.min(self.entries.len());
        let entry = self.entries.as_ptr().wrapping_add(slot);
        fetch(entry);
        fetch(entry.wrapping_add(1).wrapping_byte_sub(1));
    }

    /// Starts loading it into the cache.
    pub(crate) fn prefetch(&self) {
        prefetch(self.index.words());
        prefetch(&self.entries);
    }
}
