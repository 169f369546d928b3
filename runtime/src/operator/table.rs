use super::prefetch::prefetch;
use super::{Hasher, Index, Key};

/// A map whose entries have stable slots. Until one is removed, slots are in order of insertion,
/// so nothing that is read from it depends on the hash seed.
pub struct Table<K, V> {
    index: Index,
    entries: Vec<(K, V)>,
    /// Slots of removed entries. They keep their allocations for the next key.
    free: Vec<u32>,
    hasher: Hasher,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            index: Index::default(),
            entries: Vec::new(),
            free: Vec::new(),
            hasher: Hasher::default(),
        }
    }
}

impl<K: Key, V> Table<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.index.len()
    }

    /// A table that hashes as `hasher` does.
    pub(crate) fn with_hasher(hasher: Hasher) -> Self {
        Self {
            hasher,
            ..Self::default()
        }
    }

    /// The entry of `key`, if it is where its hash points. Where keys are seldom new, that leaves
    /// the hot loop the least to do.
    #[inline(always)]
    pub(crate) fn guess(&mut self, key: &K) -> Option<(usize, &mut V)> {
        let slot = self.index.guess(self.hasher.hash_one(key));
        let (found, value) = self.entries.get_mut(slot)?;
        (found == key).then_some((slot, value))
    }

    /// Finds `key`, or adds a clone of it with the value `create()`.
    #[inline]
    pub(crate) fn entry(&mut self, key: &K, create: impl FnOnce() -> V) -> (usize, &mut V) {
        self.hashed_entry(self.hasher.hash_one(key), key, create)
    }

    /// As [`entry`](Self::entry), with the key's hash by the table's hasher.
    #[inline(always)]
    pub(crate) fn hashed_entry(
        &mut self,
        hash: u64,
        key: &K,
        create: impl FnOnce() -> V,
    ) -> (usize, &mut V) {
        let vacancy = match self
            .index
            .find(hash, &self.entries, |entry| entry.0 == *key)
        {
            Ok(slot) => return (slot, &mut self.entries[slot].1),
            Err(vacancy) => vacancy,
        };
        let value = create();
        let slot = if let Some(slot) = self.free.pop() {
            let entry = &mut self.entries[slot as usize];
            entry.0.clone_from(key);
            entry.1 = value;
            slot as usize
        } else {
            self.entries.push((key.clone(), value));
            self.entries.len() - 1
        };
        self.index
            .insert(vacancy, hash, slot, self.entries.len(), |slot| {
                self.hasher.hash_one(&self.entries[slot].0)
            });
        (slot, &mut self.entries[slot].1)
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

    pub(crate) fn remove_all(&mut self) {
        self.index.clear();
        self.free.clear();
        self.free.extend(0..self.entries.len() as u32);
    }

    /// Forgets the key in `slot`. Its value stays there until the slot is used again.
    #[inline]
    pub(crate) fn remove(&mut self, slot: usize) {
        self.index
            .remove(slot, |slot| self.hasher.hash_one(&self.entries[slot].0));
        self.free.push(slot as u32);
    }

    /// Every slot, removed ones too.
    pub(crate) fn slots(&mut self) -> &mut [(K, V)] {
        &mut self.entries
    }

    /// Empties the table, giving every slot, removed ones too.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        if self.entries.capacity() > 64 + 16 * self.entries.len() {
            self.entries.shrink_to_fit();
        }
        self.index.clear();
        self.free.clear();
        self.entries.drain(..)
    }

    /// Starts loading it into the cache.
    pub(crate) fn prefetch(&self) {
        prefetch(self.index.words());
        prefetch(&self.entries);
    }
}
