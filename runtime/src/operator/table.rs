use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Key;

/// A map whose entries have stable slots. Until one is removed, slots are in order of insertion,
/// so nothing that is read from it depends on the hash seed.
pub struct Table<K, V> {
    index: HashTable<u32>,
    entries: Vec<(K, V)>,
    /// Slots of removed entries. They keep their allocations for the next key.
    free: Vec<u32>,
    hasher: RandomState,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            index: HashTable::new(),
            entries: Vec::new(),
            free: Vec::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<K: Key, V> Table<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.index.len()
    }

    /// Finds `key`, or adds a clone of it with the value `create()`.
    #[inline]
    pub(crate) fn entry(&mut self, key: &K, create: impl FnOnce() -> V) -> (usize, &mut V) {
        let hash = self.hasher.hash_one(key);
        let found = self
            .index
            .find(hash, |&slot| self.entries[slot as usize].0 == *key);
        let slot = match found {
            Some(&slot) => slot as usize,
            None => self.insert(hash, key, create()),
        };
        (slot, &mut self.entries[slot].1)
    }

    #[inline(never)]
    fn insert(&mut self, hash: u64, key: &K, value: V) -> usize {
        let slot = if let Some(slot) = self.free.pop() {
            let entry = &mut self.entries[slot as usize];
            entry.0.clone_from(key);
            entry.1 = value;
            slot
        } else {
            self.entries.push((key.clone(), value));
            u32::try_from(self.entries.len() - 1).expect("a partition holds under 2^32 keys")
        };
        self.index.insert_unique(hash, slot, |&slot| {
            self.hasher.hash_one(&self.entries[slot as usize].0)
        });
        slot as usize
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
        self.free.extend(self.index.drain());
    }

    /// Forgets the key in `slot`. Its value stays there until the slot is used again.
    pub(crate) fn remove(&mut self, slot: usize) {
        let hash = self.hasher.hash_one(&self.entries[slot].0);
        if let Ok(entry) = self.index.find_entry(hash, |&other| other as usize == slot) {
            self.free.push(entry.remove().0);
        }
    }

    /// Every slot, removed ones too.
    pub(crate) fn slots(&mut self) -> &mut [(K, V)] {
        &mut self.entries
    }

    /// Empties the table, giving every slot, removed ones too.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        // A table that a burst has grown must not make every later, small use of it slow.
        if self.index.capacity() > 64 + 16 * self.entries.len() {
            self.index = HashTable::new();
            self.entries.shrink_to_fit();
        }
        self.index.clear();
        self.free.clear();
        self.entries.drain(..)
    }
}
