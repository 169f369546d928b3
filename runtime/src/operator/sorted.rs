use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use either::Either;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Timestamp;

use crate::hints::rarely;

/// Up to this many entries, moving them is faster than a tree.
const FEW: usize = 64;

/// Values in order. Mostly there is one, which is kept inline, or a few. But there may
/// be millions, which come in any order.
pub enum Sorted<K, V> {
    One(Option<(K, V)>),
    /// At least two.
    Few(Vec<(K, V)>),
    /// Boxed, so that the others are small.
    #[allow(clippy::box_collection)]
    Many(Box<BTreeMap<K, V>>),
}

impl<K, V> Default for Sorted<K, V> {
    #[inline]
    fn default() -> Self {
        Self::One(None)
    }
}

/// How many entries are before some point. A few are counted faster than searched.
#[inline(always)]
fn count<K, V>(entries: &[(K, V)], is_before: impl Fn(&K) -> bool) -> usize {
    match entries.len() {
        ..=16 => entries.iter().filter(|(key, _)| is_before(key)).count(),
        _ => entries.partition_point(|(key, _)| is_before(key)),
    }
}

#[inline(always)]
fn lent<K: Copy, V>((key, value): &(K, V)) -> (K, &V) {
    (*key, value)
}

impl<K: Ord + Copy, V> Sorted<K, V> {
    #[inline(always)]
    fn view(&self) -> Either<&[(K, V)], &BTreeMap<K, V>> {
        match self {
            Self::One(entry) => Either::Left(entry.as_slice()),
            Self::Few(list) => Either::Left(list),
            Self::Many(tree) => Either::Right(tree),
        }
    }

    #[inline(always)]
    fn view_mut(&mut self) -> Either<&mut [(K, V)], &mut BTreeMap<K, V>> {
        match self {
            Self::One(entry) => Either::Left(entry.as_mut_slice()),
            Self::Few(list) => Either::Left(list),
            Self::Many(tree) => Either::Right(tree),
        }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::One(None))
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.view().map_either(
            |list| list.iter().map(lent),
            |tree| tree.iter().map(|(key, value)| (*key, value)),
        )
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<(K, &V)> {
        match self {
            Self::One(entry) => entry.as_ref().map(lent),
            Self::Few(list) => list.first().map(lent),
            Self::Many(tree) => {
                rarely();
                tree.first_key_value().map(|(key, value)| (*key, value))
            }
        }
    }

    #[inline(always)]
    pub(super) fn last(&self) -> Option<(K, &V)> {
        match self {
            Self::One(entry) => entry.as_ref().map(lent),
            Self::Few(list) => list.last().map(lent),
            Self::Many(tree) => {
                rarely();
                tree.last_key_value().map(|(key, value)| (*key, value))
            }
        }
    }

    #[inline(always)]
    pub(super) fn last_mut(&mut self) -> Option<(K, &mut V)> {
        if let Self::One(Some((key, value))) = self {
            return Some((*key, value));
        }
        rarely();
        match self.view_mut() {
            Either::Left(list) => list.last_mut().map(|(key, value)| (*key, value)),
            Either::Right(tree) => tree.last_entry().map(|last| (*last.key(), last.into_mut())),
        }
    }

    /// The last entry that is not after `limit`.
    #[inline]
    pub(super) fn at_or_before(&self, limit: K) -> Option<(K, &V)> {
        match self.view() {
            Either::Left(list) => list[..count(list, |key| *key <= limit)].last().map(lent),
            Either::Right(tree) => tree
                .range(..=limit)
                .next_back()
                .map(|(key, value)| (*key, value)),
        }
    }

    /// The first entry that is after `limit`.
    #[inline]
    pub(super) fn after(&self, limit: K) -> Option<(K, &V)> {
        let first = self.first().filter(|&(key, _)| key > limit);
        first.or_else(|| match self.view() {
            Either::Left(list) => list.get(count(list, |key| *key <= limit)).map(lent),
            Either::Right(tree) => tree
                .range((Excluded(limit), Unbounded))
                .next()
                .map(|(key, value)| (*key, value)),
        })
    }

    /// The entries that are not after `limit`, unless there are many. The keys must stay in order.
    #[inline(always)]
    pub(super) fn few_up_to(&mut self, limit: K) -> Option<&mut [(K, V)]> {
        let list = self.view_mut().left()?;
        let len = count(list, |key| *key <= limit);
        Some(&mut list[..len])
    }

    /// Sets the value at `key`.
    #[inline(always)]
    pub(super) fn insert(&mut self, key: K, value: V) {
        match self {
            Self::One(entry @ None) => *entry = Some((key, value)),
            _ => self.insert_among_others(key, value),
        }
    }

    #[inline(never)]
    fn insert_among_others(&mut self, key: K, value: V) {
        if let Self::One(entry) = self {
            let mut list = Vec::with_capacity(4);
            list.extend(entry.take());
            *self = Self::Few(list);
        }
        match self {
            Self::Few(list) if list.len() < FEW => {
                let place = count(list, |other| *other < key);
                match list.get_mut(place) {
                    Some(entry) if entry.0 == key => {
                        entry.1 = value;
                        self.shrink();
                    }
                    _ => list.insert(place, (key, value)),
                }
            }
            Self::Many(tree) => drop(tree.insert(key, value)),
            _ => self.plant_tree(key, value),
        }
    }

    #[cold]
    fn plant_tree(&mut self, key: K, value: V) {
        let mut tree = Box::new(BTreeMap::new());
        if let Self::Few(list) = self {
            tree.extend(list.drain(..));
        }
        tree.insert(key, value);
        *self = Self::Many(tree);
    }

    /// Moves a last entry back inline.
    #[inline(always)]
    fn shrink(&mut self) {
        match self {
            Self::Few(list) if list.len() < 2 => *self = Self::One(list.pop()),
            Self::Many(tree) if tree.len() < 2 => *self = Self::One(tree.pop_first()),
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, key: K) -> Option<V> {
        match self {
            Self::One(entry) => entry
                .take_if(|entry| entry.0 == key)
                .map(|(_, value)| value),
            _ => self.remove_from_others(key),
        }
    }

    #[inline(never)]
    fn remove_from_others(&mut self, key: K) -> Option<V> {
        let value = match self {
            Self::Few(list) => list.remove(list.iter().position(|entry| entry.0 == key)?).1,
            Self::Many(tree) => tree.remove(&key)?,
            Self::One(_) => return None,
        };
        self.shrink();
        Some(value)
    }

    #[inline(always)]
    pub(super) fn pop_first(&mut self) -> Option<(K, V)> {
        if let Self::One(entry) = self {
            return entry.take();
        }
        let (key, _) = self.first()?;
        Some((key, self.remove_from_others(key)?))
    }
}

impl<K: Ord + Copy, V> FromIterator<(K, V)> for Sorted<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut sorted = Self::default();
        entries
            .into_iter()
            .for_each(|(key, value)| sorted.insert(key, value));
        sorted
    }
}

impl<K: Ord + Copy + Serialize, V: Serialize> Serialize for Sorted<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, K: Ord + Copy + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Sorted<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from_iter)
    }
}

/// Values by time. A checkpoint holds them as a list.
pub struct Timeline<V>(Sorted<Timestamp, V>);

impl<V> Default for Timeline<V> {
    #[inline]
    fn default() -> Self {
        Self(Sorted::default())
    }
}

impl<V> std::ops::Deref for Timeline<V> {
    type Target = Sorted<Timestamp, V>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<V> std::ops::DerefMut for Timeline<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<V: Serialize> Serialize for Timeline<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Timeline<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<(Timestamp, V)>::deserialize(deserializer).map(|list| Self(Sorted::from_iter(list)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Sorted;

    #[test]
    fn is_a_btree_map_at_every_size() {
        let (mut sorted, mut tree) = (Sorted::default(), BTreeMap::new());
        for step in 0..400_u32 {
            let key = step.wrapping_mul(2_654_435_761) % 300;
            match step % 9 {
                0 => assert_eq!(sorted.pop_first(), tree.pop_first()),
                6 => {
                    let key = tree.range(key..).next().map_or(key, |(key, _)| *key);
                    assert_eq!(sorted.remove(key), tree.remove(&key));
                }
                _ => {
                    sorted.insert(key, step);
                    tree.insert(key, step);
                }
            }
            let copied = |(key, value): (&u32, &u32)| (*key, *value);
            assert_eq!(sorted.is_empty(), tree.is_empty());
            let before = sorted.at_or_before(key).map(|(key, value)| (key, *value));
            assert_eq!(before, tree.range(..=key).next_back().map(copied));
            let after = sorted.after(key).map(|(key, value)| (key, *value));
            assert_eq!(after, tree.range(key + 1..).next().map(copied));
        }
        assert!(matches!(sorted, Sorted::Many(_)));
    }
}
