use std::collections::HashSet;
use std::hash::Hash;

use foldhash::fast::RandomState;

use super::builtin::{Builtin, Specialized};
use super::rank::Keep;
use super::skip_none::Zero;
use super::{Arrival, Batching, Fold, Number, Overflow, Regroup};

/// The exact number of different values, as a `u64`. It keeps each of them.
///
/// Among floats, all NaNs are one value, and so are `0.0` and `-0.0`.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = ["ann", "bob", "ann"];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(CountDistinct)).collect()?;
/// assert_eq!(windows[0].value, 2);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CountDistinct;

/// What can be kept in a set.
#[diagnostic::on_unimplemented(
    message = "`CountDistinct` needs values that are `Hash + Eq + Clone`, and `{Self}` is not",
    label = "counts `{Self}`",
    note = "name a field, as in `CountDistinct(user)`"
)]
pub trait Distinct: Hash + Eq + Keep<Owned: Hash + Eq> {}

#[diagnostic::do_not_recommend]
impl<V: Hash + Eq + Keep<Owned: Hash + Eq> + ?Sized> Distinct for V {}

impl<V: Distinct + ?Sized> Fold<V> for CountDistinct {
    type Acc = HashSet<V::Owned, RandomState>;
    type Out = u64;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn create(&self) -> Self::Acc {
        HashSet::default()
    }

    #[inline]
    fn add(&self, seen: &mut Self::Acc, value: &V, (): &(), _: Arrival) -> Result<(), Overflow> {
        if !seen.contains(value) {
            seen.insert(value.to_owned());
        }
        Ok(())
    }

    fn merge(&self, seen: &mut Self::Acc, mut other: Self::Acc) -> Result<(), Overflow> {
        if seen.len() < other.len() {
            std::mem::swap(seen, &mut other);
        }
        seen.extend(other);
        Ok(())
    }

    #[inline]
    fn result(&self, seen: &Self::Acc) -> Result<u64, Overflow> {
        Ok(seen.len() as u64)
    }
}

/// [`CountDistinct`] of floats, which are not `Hash`.
#[derive(Default)]
pub struct DistinctFloats;

impl Specialized<f32> for CountDistinct {
    type Fold = DistinctFloats;
}

impl Specialized<f64> for CountDistinct {
    type Fold = DistinctFloats;
}

impl<N: Number> Fold<N> for DistinctFloats {
    type Acc = HashSet<u64, RandomState>;
    type Out = u64;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn create(&self) -> Self::Acc {
        HashSet::default()
    }

    #[inline]
    fn add(&self, seen: &mut Self::Acc, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
        let value = value.to_f64();
        // Adding zero turns -0.0 into 0.0.
        seen.insert(
            if value.is_nan() {
                f64::NAN
            } else {
                value + 0.0
            }
            .to_bits(),
        );
        Ok(())
    }

    fn merge(&self, seen: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        Fold::<u64>::merge(&CountDistinct, seen, other)
    }

    #[inline]
    fn result(&self, seen: &Self::Acc) -> Result<u64, Overflow> {
        Fold::<u64>::result(&CountDistinct, seen)
    }
}

impl Builtin for CountDistinct {
    type IfEmpty = Zero;
}

impl Builtin for DistinctFloats {
    type IfEmpty = Zero;
}
