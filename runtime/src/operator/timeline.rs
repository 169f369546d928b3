use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::sorted::Sorted;
use crate::Timestamp;

/// One key's values by time. Most keys have one, which is kept inline, and few have more than two.
/// But some have millions, in any order.
pub struct Timeline<V> {
    latest: Option<(Timestamp, V)>,
    earlier: Option<Box<Earlier<V>>>,
}

struct Earlier<V> {
    first: (Timestamp, V),
    others: Sorted<Timestamp, V>,
}

impl<V> Default for Timeline<V> {
    #[inline]
    fn default() -> Self {
        Self {
            latest: None,
            earlier: None,
        }
    }
}

#[inline]
fn lent<V>((time, value): &(Timestamp, V)) -> (Timestamp, &V) {
    (*time, value)
}

impl<V> Timeline<V> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.latest.is_none()
    }

    #[inline]
    pub(crate) fn latest(&self) -> Option<&V> {
        self.latest.as_ref().map(|(_, value)| value)
    }

    #[inline]
    pub(crate) fn latest_mut(&mut self) -> Option<(Timestamp, &mut V)> {
        self.latest.as_mut().map(|(time, value)| (*time, value))
    }

    /// The last entry that is not after `limit`.
    #[inline]
    pub(crate) fn at_or_before(&self, limit: Timestamp) -> Option<(Timestamp, &V)> {
        let latest = lent(self.latest.as_ref()?);
        if latest.0 <= limit {
            return Some(latest);
        }
        let Earlier { first, others } = self
            .earlier
            .as_deref()
            .filter(|earlier| earlier.first.0 <= limit)?;
        others.at_or_before(limit).or(Some(lent(first)))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Timestamp, &V)> {
        let earlier = self.earlier.iter().flat_map(|earlier| {
            [lent(&earlier.first)]
                .into_iter()
                .chain(earlier.others.iter())
        });
        earlier.chain(self.latest.iter().map(lent))
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<(Timestamp, &V)> {
        match &self.earlier {
            Some(earlier) => Some(lent(&earlier.first)),
            None => self.latest.as_ref().map(lent),
        }
    }

    /// Sets the value at `time`.
    #[inline(always)]
    pub(crate) fn insert(&mut self, time: Timestamp, value: V) {
        match &mut self.latest {
            Some(latest) if time < latest.0 => self.insert_earlier((time, value)),
            Some(latest) if time > latest.0 => {
                let displaced = std::mem::replace(latest, (time, value));
                self.insert_earlier(displaced);
            }
            latest => *latest = Some((time, value)),
        }
    }

    #[inline(never)]
    fn insert_earlier(&mut self, mut entry: (Timestamp, V)) {
        let Some(Earlier { first, others }) = self.earlier.as_deref_mut() else {
            self.earlier = Some(Box::new(Earlier {
                first: entry,
                others: Sorted::default(),
            }));
            return;
        };
        if entry.0 <= first.0 {
            std::mem::swap(first, &mut entry);
        }
        if entry.0 != first.0 {
            others.insert(entry.0, entry.1);
        }
    }

    #[inline(always)]
    pub(crate) fn pop_first(&mut self) -> Option<(Timestamp, V)> {
        let Some(earlier) = &mut self.earlier else {
            return self.latest.take();
        };
        Some(match earlier.others.pop_first() {
            Some(next) => std::mem::replace(&mut earlier.first, next),
            None => self.earlier.take()?.first,
        })
    }

    #[inline]
    pub(crate) fn remove(&mut self, time: Timestamp) -> Option<V> {
        if self.first()?.0 == time {
            return self.pop_first().map(|(_, value)| value);
        }
        let (latest, earlier) = (self.latest.as_mut()?, self.earlier.as_mut()?);
        if time != latest.0 {
            return earlier.others.remove(time);
        }
        let next = earlier
            .others
            .pop_last()
            .or_else(|| Some(self.earlier.take()?.first))?;
        Some(std::mem::replace(latest, next).1)
    }
}

/// A checkpoint holds it as a list, in order of time.
impl<V: Serialize> Serialize for Timeline<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Timeline<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut timeline = Self::default();
        for (time, value) in Vec::<(Timestamp, V)>::deserialize(deserializer)? {
            timeline.insert(time, value);
        }
        Ok(timeline)
    }
}
