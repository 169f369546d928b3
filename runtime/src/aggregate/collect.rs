use super::builtin::Builtin;
use super::rank::Keep;
use super::skip_none::Zero;
use super::{Arrival, Batching, Fold, Overflow, Regroup};

/// A `Vec` of all the values, in arrival order.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Collect(0))).collect()?;
/// assert_eq!(windows[0].value, ["a", "b", "c"]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Collect;

impl<V: Keep + ?Sized> Fold<V> for Collect {
    /// With their positions, because merged sessions interleave.
    type Acc = Vec<(u64, V::Owned)>;
    type Out = Vec<V::Owned>;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::WithPositions;

    #[inline]
    fn create(&self) -> Self::Acc {
        Vec::new()
    }

    #[inline]
    fn add(
        &self,
        values: &mut Self::Acc,
        value: &V,
        (): &(),
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        values.push((arrival.position, value.to_owned()));
        Ok(())
    }

    fn merge(&self, values: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        append_shorter(values, other);
        Ok(())
    }

    fn result(&self, values: &Self::Acc) -> Result<Self::Out, Overflow> {
        Fold::<V>::finish(self, values.clone())
    }

    fn finish(&self, mut values: Self::Acc) -> Result<Self::Out, Overflow> {
        values.sort_unstable_by_key(|(position, _)| *position);
        Ok(values.into_iter().map(|(_, value)| value).collect())
    }
}

/// Joins two lists in any order, at the cost of the shorter: a long session may merge many times.
pub(super) fn append_shorter<T>(list: &mut Vec<T>, mut other: Vec<T>) {
    if list.len() < other.len() {
        std::mem::swap(list, &mut other);
    }
    list.append(&mut other);
}

impl Builtin for Collect {
    type IfEmpty = Zero;
}
