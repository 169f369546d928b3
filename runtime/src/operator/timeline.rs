use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Timestamp;

/// One key's values by time. Most keys have one, so the latest is kept inline; some have
/// millions, in any order, so the rest are in a tree.
pub struct Timeline<V> {
    latest: Option<(Timestamp, V)>,
    earlier: BTreeMap<Timestamp, V>,
}

impl<V> Default for Timeline<V> {
    fn default() -> Self {
        Self {
            latest: None,
            earlier: BTreeMap::new(),
        }
    }
}

impl<V> Timeline<V> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.latest.is_none()
    }

    #[inline]
    pub(crate) fn latest_mut(&mut self) -> Option<(Timestamp, &mut V)> {
        self.latest.as_mut().map(|(time, value)| (*time, value))
    }

    /// The last entry that is not after `limit`.
    #[inline]
    pub(crate) fn at_or_before(&self, limit: Timestamp) -> Option<(Timestamp, &V)> {
        match &self.latest {
            Some((time, value)) if *time <= limit => Some((*time, value)),
            _ => self
                .earlier
                .range(..=limit)
                .next_back()
                .map(|(time, value)| (*time, value)),
        }
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Timestamp, &V)> {
        let latest = self.latest.iter().map(|(time, value)| (time, value));
        self.earlier
            .iter()
            .chain(latest)
            .map(|(time, value)| (*time, value))
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<(Timestamp, &V)> {
        let latest = || self.latest.as_ref().map(|(time, value)| (time, value));
        self.earlier
            .first_key_value()
            .or_else(latest)
            .map(|(time, value)| (*time, value))
    }

    /// Sets the value at `time`.
    #[inline]
    pub(crate) fn insert(&mut self, time: Timestamp, value: V) {
        if self
            .latest
            .as_ref()
            .is_some_and(|(latest, _)| time < *latest)
        {
            self.earlier.insert(time, value);
        } else if let Some((displaced, value)) = self.latest.replace((time, value))
            && displaced != time
        {
            self.earlier.insert(displaced, value);
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, time: Timestamp) -> Option<V> {
        if self.latest.as_ref()?.0 != time {
            return self.earlier.remove(&time);
        }
        std::mem::replace(&mut self.latest, self.earlier.pop_last()).map(|(_, value)| value)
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
        let mut entries = Vec::<(Timestamp, V)>::deserialize(deserializer)?;
        Ok(Self {
            latest: entries.pop(),
            earlier: entries.into_iter().collect(),
        })
    }
}
