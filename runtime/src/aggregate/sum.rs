use super::builtin::Builtin;
use super::number::Total;
use super::skip_none::Null;
use super::{Arrival, Batching, Fold, Number, Overflow, Regroup};

/// The sum: an `i64` or `u64` for integers of up to 64 bits, and an `f64` for floats.
///
/// A sum that does not fit stops the run with [`ErrorKind::Overflow`](crate::ErrorKind).
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [i32::MAX, i32::MAX, 2];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Sum)).collect()?;
/// assert_eq!(windows[0].value, 1_i64 << 32);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// [`Sum`] for the stage `sum(field)`. Its result has the field's own type, so that type may still
/// be inferred from later code.
#[derive(Clone, Copy, Debug)]
pub struct FieldSum;

macro_rules! sums {
    ($($sum:ident)*) => {$(
        impl<N: Number> Fold<N> for $sum {
            type Acc = N::Total;
            type Out = N::Sum;
            const REGROUP: Regroup = N::REGROUP;
            const BATCHING: Batching = Batching::freely_if(N::HAS_ROOM);

            #[inline]
            fn create(&self) -> N::Total {
                N::Total::default()
            }

            #[inline]
            fn add(&self, total: &mut N::Total, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
                Fold::<N>::merge(self, total, value.widen())
            }

            #[inline]
            fn merge(&self, total: &mut N::Total, other: N::Total) -> Result<(), Overflow> {
                *total = total.plus(other)?;
                Ok(())
            }

            #[inline]
            fn copy(&self, total: &N::Total) -> N::Total {
                *total
            }

            #[inline]
            fn result(&self, total: &N::Total) -> Result<N::Sum, Overflow> {
                N::narrow(*total)
            }
        }
    )*};
}

sums!(Sum FieldSum);

impl Builtin for Sum {
    type IfEmpty = Null;
}

impl Builtin for FieldSum {
    type IfEmpty = Null;
}
