use std::cmp::Ordering::{Greater, Less};

use super::builtin::{Builtin, KeepsRecords, Specialized};
use super::rank::{Comparable, Keep, Leader, Ranked, challenge, merge_leaders};
use super::skip_none::Null;
use super::{ADDED, Arrival, Batching, Fold, Overflow, Regroup};

/// The least value.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Min(1))).collect()?;
/// assert_eq!(windows[0].value, 2);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Max(0))).collect()?;
/// assert_eq!(windows[0].value, "c");
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// The whole record with the least value.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(MinBy(1))).collect()?;
/// assert_eq!(windows[0].value, ("c", 2));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MinBy;

/// The whole record with the greatest value.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(MaxBy(1))).collect()?;
/// assert_eq!(windows[0].value, ("b", 9));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MaxBy;

/// The position of the least value, for the stage `min_by`.
#[derive(Clone, Copy, Debug)]
pub struct MinAt;

/// The position of the greatest value, for the stage `max_by`.
#[derive(Clone, Copy, Debug)]
pub struct MaxAt;

macro_rules! extremes {
    ($($fold:ident towards $end:ident gives $field:ident: $out:ty;)*) => {$(
        impl Builtin for $fold {
            type IfEmpty = Null;
        }

        impl<V: Comparable + ?Sized, R: Keep> Fold<V, R> for $fold {
            type Acc = Leader<V::Owned, R::Owned>;
            type Out = $out;
            const REGROUP: Regroup = Regroup::Panes;
            const BATCHING: Batching = Batching::WithPositions;

            #[inline]
            fn create(&self) -> Self::Acc {
                None
            }

            #[inline]
            fn add(&self, acc: &mut Self::Acc, value: &V, record: &R, arrival: Arrival) -> Result<(), Overflow> {
                challenge(acc, $end, value, arrival.position, record);
                Ok(())
            }

            #[inline]
            fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
                merge_leaders::<V, _>(acc, $end, other);
                Ok(())
            }

            #[inline]
            fn copy(&self, acc: &Self::Acc) -> Self::Acc {
                acc.clone()
            }

            #[inline]
            fn result(&self, acc: &Self::Acc) -> Result<$out, Overflow> {
                let Ranked { $field, .. } = acc.as_ref().expect(ADDED);
                Ok(Clone::clone($field))
            }

            #[inline]
            fn finish(&self, acc: Self::Acc) -> Result<$out, Overflow> {
                Ok(acc.expect(ADDED).$field)
            }
        }
    )*};
}

extremes! {
    Min towards Less gives key: V::Owned;
    Max towards Greater gives key: V::Owned;
    MinBy towards Less gives payload: R::Owned;
    MaxBy towards Greater gives payload: R::Owned;
    MinAt towards Less gives position: u64;
    MaxAt towards Greater gives position: u64;
}

impl KeepsRecords for MinBy {}
impl KeepsRecords for MaxBy {}

/// [`Min`] or [`Max`] of integers. Equal ones cannot be told apart, so no position is kept and
/// chunks can be folded on their own threads.
#[derive(Default)]
pub struct IntegerExtreme<const GREATEST: bool>;

/// Rust's integers.
pub trait Integer: Copy + Ord + Send {
    const LEAST: Self;
    const GREATEST: Self;
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        impl Integer for $integer {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl<N: Integer> Specialized<N> for Min {
    type Fold = IntegerExtreme<false>;
}

impl<N: Integer> Specialized<N> for Max {
    type Fold = IntegerExtreme<true>;
}

impl<N: Integer, const GREATEST: bool> Fold<N> for IntegerExtreme<GREATEST> {
    type Acc = N;
    type Out = N;
    const REGROUP: Regroup = Regroup::Exact;

    #[inline]
    fn create(&self) -> N {
        if GREATEST { N::LEAST } else { N::GREATEST }
    }

    #[inline]
    fn add(&self, acc: &mut N, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
        self.merge(acc, *value)
    }

    #[inline]
    fn merge(&self, acc: &mut N, other: N) -> Result<(), Overflow> {
        *acc = if GREATEST {
            other.max(*acc)
        } else {
            other.min(*acc)
        };
        Ok(())
    }

    #[inline]
    fn copy(&self, acc: &N) -> N {
        *acc
    }

    #[inline]
    fn result(&self, acc: &N) -> Result<N, Overflow> {
        Ok(*acc)
    }
}

impl<const GREATEST: bool> Builtin for IntegerExtreme<GREATEST> {
    type IfEmpty = Null;
}
