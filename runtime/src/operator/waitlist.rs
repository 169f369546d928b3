//! One key's records on one side of an interval join.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::Timestamp;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::hints::{fetch, rarely};

/// Up to this many records, moving them is faster than a tree.
const FEW: usize = 64;

/// Records in order of time, and then of arrival.
pub(super) enum Waitlist<V> {
    /// With no positions, since a join is as fast as its lists are small.
    Few(SmallVec<[(Timestamp, V); 1]>),
    #[allow(clippy::box_collection)]
    Many(Box<BTreeMap<Arrival, V>>),
}

impl<V> Default for Waitlist<V> {
    #[inline]
    fn default() -> Self {
        Self::Few(SmallVec::new())
    }
}

/// Positions that keep `list` in order, and are below that of any record to come.
fn numbered<V>(
    list: impl IntoIterator<Item = (Timestamp, V)>,
) -> impl Iterator<Item = (Arrival, V)> {
    list.into_iter()
        .zip(0..)
        .map(|((time, value), position)| (Arrival { time, position }, value))
}

impl<V> Waitlist<V> {
    fn listed(tree: BTreeMap<Arrival, V>) -> Self {
        Self::Few(
            tree.into_iter()
                .map(|(arrival, value)| (arrival.time, value))
                .collect(),
        )
    }

    /// The times of the first record and the last.
    #[inline]
    pub(super) fn span(&self) -> Option<RangeInclusive<Timestamp>> {
        Some(match self {
            Self::Few(list) => list.first()?.0..=list.last()?.0,
            Self::Many(tree) => {
                rarely();
                tree.first_key_value()?.0.time..=tree.last_key_value()?.0.time
            }
        })
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Few(list) if list.is_empty())
    }

    /// Whether another record would allocate.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        !matches!(self, Self::Few(list) if list.len() < list.capacity())
    }

    /// Starts loading it into the cache.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        if let Self::Few(list) = self {
            (0..4).for_each(|line| fetch(list.as_ptr().wrapping_byte_add(64 * line)));
        }
    }

    /// Gives `each` the records with a time from `first` to `last`, in order.
    #[inline(always)]
    pub(super) fn each_between(
        &mut self,
        [first, last]: [Timestamp; 2],
        mut each: impl FnMut(Timestamp, &mut V) -> Flow,
    ) -> Flow {
        match self {
            Self::Few(list) => {
                let before = list.partition_point(|(time, _)| *time < first);
                let mut within = list[before..]
                    .iter_mut()
                    .take_while(|(time, _)| *time <= last);
                within.try_for_each(|(time, value)| each(*time, value))
            }
            Self::Many(tree) => {
                rarely();
                let at = |time, position| Arrival { time, position };
                tree.range_mut(at(first, 0)..=at(last, u64::MAX))
                    .try_for_each(|(arrival, value)| each(arrival.time, value))
            }
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, arrival: Arrival, value: V) {
        match self {
            Self::Few(list) if list.len() < FEW => {
                let mut place = list.len();
                list.push((arrival.time, value));
                let list = list.as_mut_slice();
                while place > 0 && list[place - 1].0 > arrival.time {
                    list.swap(place - 1, place);
                    place -= 1;
                }
            }
            _ => self.insert_in_tree(arrival, value),
        }
    }

    #[cold]
    #[inline(never)]
    fn insert_in_tree(&mut self, arrival: Arrival, value: V) {
        let mut tree = match std::mem::take(self) {
            Self::Few(list) => Box::new(numbered(list).collect()),
            Self::Many(tree) => tree,
        };
        tree.insert(arrival, value);
        *self = Self::Many(tree);
    }

    /// Gives `each` the first records, for as long as their times are `is_over`.
    #[inline]
    pub(super) fn drain_front(
        &mut self,
        is_over: impl Fn(Timestamp) -> bool,
        mut each: impl FnMut(V) -> Flow,
    ) -> Flow {
        match self {
            Self::Few(list) => {
                let over = list.partition_point(|(time, _)| is_over(*time));
                list.drain(..over).try_for_each(|(_, value)| each(value))
            }
            Self::Many(tree) => {
                while let Some(first) = tree.first_entry().filter(|first| is_over(first.key().time))
                {
                    each(first.remove())?;
                }
                if tree.len() < FEW / 2 {
                    *self = Self::listed(std::mem::take(tree));
                }
                Ok(())
            }
        }
    }
}

impl<V: Serialize> Serialize for Waitlist<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Few(list) => {
                serializer.collect_map(numbered(list.iter().map(|(time, value)| (*time, value))))
            }
            Self::Many(tree) => tree.serialize(serializer),
        }
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Waitlist<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tree = BTreeMap::deserialize(deserializer)?;
        Ok(if tree.len() > FEW {
            Self::Many(Box::new(tree))
        } else {
            Self::listed(tree)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Waitlist;
    use crate::Timestamp;
    use crate::aggregate::Arrival;

    #[test]
    fn keeps_ties_in_order_as_a_list_and_as_a_tree() {
        let (mut list, mut expected, mut changes) = (Waitlist::default(), Vec::new(), 0);
        for position in 0..600_u64 {
            let was_tree = matches!(list, Waitlist::Many(_));
            let time = Timestamp::from_nanos((position / 4 + position * 7 % 5) as i64);
            list.insert(Arrival { time, position }, position);
            expected.push((time, position));
            expected.sort();
            if position % 200 == 199 {
                let mut drained = Vec::new();
                let is_over = |other| other < time.minus(3);
                let flow = list.drain_front(is_over, |value| {
                    drained.push(value);
                    Ok(())
                });
                let over = expected.extract_if(.., |(other, _)| is_over(*other));
                assert!(flow.is_ok() && over.map(|(_, value)| value).eq(drained));
            }
            let (mut near, [first, last]) = (Vec::new(), [time.minus(30), time]);
            let flow = list.each_between([first, last], |time, value| {
                near.push((time, *value));
                Ok(())
            });
            let within = expected
                .iter()
                .filter(|(time, _)| (first..=last).contains(time));
            assert!(flow.is_ok() && within.eq(&near));
            assert_eq!(
                list.span(),
                Some(expected[0].0..=expected[expected.len() - 1].0)
            );
            changes += u32::from(was_tree != matches!(list, Waitlist::Many(_)));
        }
        assert_eq!(changes, 6);
    }
}
