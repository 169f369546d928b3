use super::builtin::Builtin;
use super::number::Total;
use super::skip_none::Null;
use super::{Arrival, Batching, Fold, Number, Overflow, Regroup};

/// The mean, as an `f64`. Integers are summed exactly and divided once.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Avg(1))).collect()?;
/// assert_eq!(windows[0].value, 5.0);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Avg;

impl<N: Number> Fold<N> for Avg {
    type Acc = (N::Total, u64);
    type Out = f64;
    const REGROUP: Regroup = N::REGROUP;
    const BATCHING: Batching = Batching::freely_if(N::HAS_ROOM);

    #[inline]
    fn create(&self) -> Self::Acc {
        Default::default()
    }

    #[inline]
    fn add(&self, acc: &mut Self::Acc, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
        Fold::<N>::merge(self, acc, (value.widen(), 1))
    }

    #[inline]
    fn merge(&self, (total, count): &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        *total = total.plus(other.0)?;
        *count += other.1;
        Ok(())
    }

    #[inline]
    fn copy(&self, acc: &Self::Acc) -> Self::Acc {
        *acc
    }

    #[inline]
    fn result(&self, (total, count): &Self::Acc) -> Result<f64, Overflow> {
        Ok(total.mean(*count))
    }
}

impl Builtin for Avg {
    type IfEmpty = Null;
}
