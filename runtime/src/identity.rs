use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// All that gives a stage's state its meaning, as named facts such as `the window: tumbling 5s`.
///
/// Checkpoints store it, so the wording of a fact never changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Identity(Vec<(String, String)>);

impl Identity {
    /// Adds a fact. Several of one name make a list.
    pub(crate) fn add(&mut self, name: impl Display, value: impl Display) {
        let name = name.to_string();
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, list)) => *list = format!("{list}, {value}"),
            None => self.0.push((name, value.to_string())),
        }
    }
}

#[cfg(feature = "checkpoint")]
impl Identity {
    pub(crate) fn facts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.facts().find(|fact| fact.0 == name).map(|fact| fact.1)
    }

    /// How it differs from `earlier`, in words. White space makes no difference.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Option<String> {
        let squeezed = |text: &str| text.replace(' ', "");
        let changed = self.facts().filter_map(|(name, now)| {
            let was = earlier
                .get(name)
                .filter(|was| squeezed(was) != squeezed(now))?;
            Some(format!("{name} was {was} and is now {now}"))
        });
        let added = self.facts().filter(|(name, _)| earlier.get(name).is_none());
        let removed = earlier.facts().filter(|(name, _)| self.get(name).is_none());
        let changes = changed
            .chain(added.map(|(name, now)| format!("{name} ({now}) is new")))
            .chain(removed.map(|(name, was)| format!("{name} ({was}) is gone")));
        changes
            .take(3)
            .reduce(|list, change| format!("{list}, and {change}"))
    }
}
