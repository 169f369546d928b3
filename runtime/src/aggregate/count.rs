use super::builtin::Builtin;
use super::skip_none::Zero;
use super::{Arrival, Fold, Overflow, Regroup};

/// How many records there are, as a `u64`. `Count(sel)` counts the values that are not `None`.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", Some(4)), ("b", None), ("c", Some(2))];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Count(1))).collect()?;
/// assert_eq!(windows[0].value, 2);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Count;

impl<V: ?Sized> Fold<V> for Count {
    type Acc = u64;
    type Out = u64;
    const REGROUP: Regroup = Regroup::Exact;

    #[inline]
    fn create(&self) -> u64 {
        0
    }

    #[inline]
    fn add(&self, count: &mut u64, _: &V, (): &(), _: Arrival) -> Result<(), Overflow> {
        *count += 1;
        Ok(())
    }

    #[inline]
    fn merge(&self, count: &mut u64, other: u64) -> Result<(), Overflow> {
        *count += other;
        Ok(())
    }

    #[inline]
    fn copy(&self, count: &u64) -> u64 {
        *count
    }

    #[inline]
    fn result(&self, count: &u64) -> Result<u64, Overflow> {
        Ok(*count)
    }
}

impl Builtin for Count {
    type IfEmpty = Zero;
}
