use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::identity::Identity;
use crate::{Error, Timestamp};

/// When a record happened, and when it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    /// The record's time; `Timestamp::MIN` on a stream that has none.
    pub time: Timestamp,
    /// Rises with each record that reaches the stage. Only its order means anything.
    pub position: u64,
}

/// By time and then position, in one comparison. The derived order would branch.
impl Ord for Arrival {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let number = |it: &Self| i128::from(it.time.as_nanos()) << 64 | i128::from(it.position);
        number(self).cmp(&number(other))
    }
}

impl PartialOrd for Arrival {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Arrival {
    /// The first position on a stream without event time. Its times are missing or are readings of
    /// a clock that many records share, so only the order of arrival tells them apart.
    pub(crate) const FIRST_WITHOUT_EVENT_TIME: u64 = 1 << 62;
}

/// How far the engine may split a group of records, fold the parts apart and merge them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regroup {
    /// Records must be added one by one, in arrival order.
    Never,
    /// A sliding window may be put together from panes. The panes are fixed by the input, so
    /// the result may depend on them as a float sum does.
    Panes,
    /// No grouping can change the result, and the `Arrival` is not read. Chunks may be
    /// folded on their own threads.
    Exact,
}

/// What `add` needs, if it is to run on a batch of records that have left their places behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    /// It may fail, or reads the time.
    Never,
    /// It reads `Arrival::position`.
    WithPositions,
    /// It neither fails nor reads its `Arrival`.
    Freely,
}

impl Batching {
    /// All that `regroup` implies.
    pub(crate) const fn of(regroup: Regroup) -> Self {
        Self::freely_if(matches!(regroup, Regroup::Exact))
    }

    pub(crate) const fn freely_if(has_room: bool) -> Self {
        if has_room { Self::Freely } else { Self::Never }
    }

    /// What both allow.
    pub(crate) const fn and(self, other: Self) -> Self {
        if (self as u8) < other as u8 {
            self
        } else {
            other
        }
    }
}

impl Regroup {
    /// What two folds allow when they run side by side.
    pub const fn and(self, other: Self) -> Self {
        if (self as u8) < (other as u8) {
            self
        } else {
            other
        }
    }
}

/// An integer result that does not fit the type named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow(pub &'static str);

/// Why an accumulator cannot be empty.
pub(crate) const ADDED: &str = "a result is asked for only after a record was added";

/// An aggregate over values of type `V`, as the engine drives it.
///
/// `R` is the record that the value came from, for the few folds that keep it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot aggregate `{V}`",
    label = "not an aggregate of `{V}`",
    note = "an aggregate of your own must implement `fuseline::Aggregate<{V}>`",
    note = "`Quantile` and `TopN` take an argument: `Quantile(vc, 0.5)`, `TopN(vc, 3)`"
)]
pub trait Fold<V: ?Sized, R = ()>: Send + Sync {
    /// What is kept for each key and window.
    type Acc: Send;
    /// The result.
    type Out;
    /// Which shortcuts leave the result as it is.
    const REGROUP: Regroup;
    /// Whether a window's records may be added in batches, on any thread.
    const BATCHING: Batching = Batching::of(Self::REGROUP);

    /// Adds the settings that give its state its meaning.
    fn identify(&self, _identity: &mut Identity) {}

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// An accumulator that has seen nothing.
    fn create(&self) -> Self::Acc;

    /// Adds one value.
    fn add(
        &self,
        acc: &mut Self::Acc,
        value: &V,
        record: &R,
        arrival: Arrival,
    ) -> Result<(), Overflow>;

    /// Adds all that `other` has seen. Called only if `REGROUP` allows it or the fold is
    /// [`Mergeable`].
    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow>;

    /// A second accumulator in the same state. Called only if `REGROUP` allows panes.
    fn copy(&self, _acc: &Self::Acc) -> Self::Acc {
        unreachable!("this fold does not use panes")
    }

    /// Whether there are too few values for a result, where SQL gives null.
    #[inline]
    fn is_null(&self, _acc: &Self::Acc) -> bool {
        false
    }

    /// The result so far. At least one value has been added.
    fn result(&self, acc: &Self::Acc) -> Result<Self::Out, Overflow>;

    /// The last result, for folds that can give it more cheaply than [`result`](Self::result).
    #[inline]
    fn finish(&self, acc: Self::Acc) -> Result<Self::Out, Overflow> {
        self.result(&acc)
    }
}

/// Folds and reducers whose `merge` works whatever their `REGROUP`, as sessions need.
#[diagnostic::on_unimplemented(
    message = "session windows merge, and this aggregate cannot",
    label = "needs `Merge`",
    note = "implement `fuseline::Merge` for it"
)]
pub trait Mergeable<V: ?Sized> {}
