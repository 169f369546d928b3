use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::operator::Reducer;
use crate::operator::window::rules::{In, WindowRules};

/// A key's records in one pane, and those of earlier panes that have joined them.
#[derive(Serialize, Deserialize)]
pub struct Burst<A> {
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) acc: A,
}

impl<A> Burst<A> {
    #[inline(always)]
    pub(super) fn empty(rules: &impl WindowRules<Reducer: Reducer<Acc = A>>) -> Self {
        Self {
            first: Timestamp::MAX,
            last: Timestamp::MIN,
            acc: rules.reducer().create(),
        }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.last < self.first
    }

    #[inline(always)]
    pub(super) fn take(&mut self, rules: &impl WindowRules<Reducer: Reducer<Acc = A>>) -> Self {
        std::mem::replace(self, Self::empty(rules))
    }

    #[inline(always)]
    pub(super) fn add<W: WindowRules<Reducer: Reducer<Acc = A>>>(
        &mut self,
        rules: &W,
        value: In<W>,
        time: Timestamp,
    ) {
        (self.first, self.last) = (self.first.min(time), self.last.max(time));
        rules.combine(&mut self.acc, value, 0);
    }

    #[inline(always)]
    pub(super) fn merge(
        &mut self,
        rules: &impl WindowRules<Reducer: Reducer<Acc = A>>,
        other: Self,
    ) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        let merged = rules.reducer().merge(&mut self.acc, other.acc);
        merged.expect("a fold that takes batches cannot fail");
    }
}
