use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use either::Either;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Up to this many entries are quicker to shift than to keep in a tree.
const FEW: usize = 64;

/// One key's ordered map. Nearly all are short, but some have millions of entries, in any order.
pub(super) enum Sorted<K, V> {
    Few(Vec<(K, V)>),
    Many(BTreeMap<K, V>),
}

impl<K, V> Default for Sorted<K, V> {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

/// How many of `entries` have a key that `is_before`. Counting has no branch to mispredict.
#[inline]
fn count<K, V>(entries: &[(K, V)], is_before: impl Fn(&K) -> bool) -> usize {
    match entries.len() {
        ..=16 => entries.iter().filter(|(key, _)| is_before(key)).count(),
        _ => entries.partition_point(|(key, _)| is_before(key)),
    }
}

impl<K: Ord + Copy, V> Sorted<K, V> {
    pub(super) fn insert(&mut self, key: K, value: V) {
        match self {
            Self::Many(tree) => drop(tree.insert(key, value)),
            Self::Few(list) => {
                let place = count(list, |other| *other < key);
                match list.get_mut(place) {
                    Some(entry) if entry.0 == key => entry.1 = value,
                    _ => list.insert(place, (key, value)),
                }
                if list.len() > FEW {
                    let mut tree = BTreeMap::new();
                    tree.extend(list.drain(..));
                    *self = Self::Many(tree);
                }
            }
        }
    }

    /// Whether an insertion would allocate.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        match self {
            Self::Few(list) => list.len() == list.capacity() && !list.is_empty(),
            Self::Many(_) => true,
        }
    }

    /// Drops the first entries, as long as their keys are `is_over`.
    #[inline]
    pub(super) fn drop_front(&mut self, is_over: impl Fn(&K) -> bool) {
        match self {
            Self::Few(list) => drop(list.drain(..count(list, is_over))),
            Self::Many(tree) => {
                while let Some(first) = tree.first_entry().filter(|first| is_over(first.key())) {
                    first.remove();
                }
            }
        }
    }

    pub(super) fn remove(&mut self, key: K) -> Option<V> {
        match self {
            Self::Many(tree) => tree.remove(&key),
            Self::Few(list) => {
                let place = list.iter().position(|entry| entry.0 == key)?;
                Some(list.remove(place).1)
            }
        }
    }

    #[inline]
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        match self {
            Self::Few(list) => Either::Left(list.iter().map(|(key, value)| (*key, value))),
            Self::Many(tree) => Either::Right(tree.iter().map(|(key, value)| (*key, value))),
        }
    }

    #[inline]
    pub(super) fn first(&self) -> Option<K> {
        self.iter().next().map(|(key, _)| key)
    }

    #[inline]
    pub(super) fn last(&self) -> Option<K> {
        self.iter().next_back().map(|(key, _)| key)
    }

    /// The last entry that is not after `limit`.
    pub(super) fn at_or_before(&self, limit: K) -> Option<(K, &V)> {
        match self {
            Self::Few(list) => list[..count(list, |key| *key <= limit)]
                .last()
                .map(|(key, value)| (*key, value)),
            Self::Many(tree) => tree
                .range(..=limit)
                .next_back()
                .map(|(key, value)| (*key, value)),
        }
    }

    #[inline]
    pub(super) fn range_mut(
        &mut self,
        range: RangeInclusive<K>,
    ) -> impl Iterator<Item = (K, &mut V)> {
        match self {
            Self::Few(list) => {
                let places =
                    count(list, |key| key < range.start())..count(list, |key| key <= range.end());
                Either::Left(list[places].iter_mut().map(|(key, value)| (*key, value)))
            }
            Self::Many(tree) => {
                Either::Right(tree.range_mut(range).map(|(key, value)| (*key, value)))
            }
        }
    }

    #[inline]
    pub(super) fn pop_first(&mut self) -> Option<(K, V)> {
        match self {
            Self::Few(list) => (!list.is_empty()).then(|| list.remove(0)),
            Self::Many(tree) => tree.pop_first(),
        }
    }

    #[inline]
    pub(super) fn pop_last(&mut self) -> Option<(K, V)> {
        match self {
            Self::Few(list) => list.pop(),
            Self::Many(tree) => tree.pop_last(),
        }
    }
}

/// A checkpoint holds it as a map.
impl<K: Ord + Copy + Serialize, V: Serialize> Serialize for Sorted<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, K: Ord + Copy + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Sorted<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tree = BTreeMap::deserialize(deserializer)?;
        Ok(if tree.len() > FEW {
            Self::Many(tree)
        } else {
            Self::Few(tree.into_iter().collect())
        })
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
                3 => assert_eq!(sorted.pop_last(), tree.pop_last()),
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
            let near = sorted
                .range_mut(key..=key + 40)
                .map(|(key, value)| (key, *value));
            assert!(near.eq(tree.range(key..=key + 40).map(copied)));
            let before = sorted.at_or_before(key).map(|(key, value)| (key, *value));
            assert_eq!(before, tree.range(..=key).next_back().map(copied));
        }
        assert!(matches!(sorted, Sorted::Many(_)));
    }
}
