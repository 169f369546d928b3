use serde::{Deserialize, Serialize};

use super::builtin::Builtin;
use super::skip_none::Null;
use super::{Arrival, Batching, Fold, Number, Overflow, Regroup};

/// The sample variance, as SQL's `VARIANCE`, as an `f64`.
///
/// Of a single value it is NaN, or `None` if the values are `Option`s.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [2, 4, 6];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Variance)).collect()?;
/// assert_eq!(windows[0].value, 4.0);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Variance;

/// The sample standard deviation: the square root of [`Variance`].
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [2, 4, 6];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(StdDev)).collect()?;
/// assert_eq!(windows[0].value, 2.0);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct StdDev;

/// Welford's running moments. A sum of squares would lose a small spread around a large mean.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    #[inline]
    fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squared_deviations += step * (value - self.mean);
    }

    #[inline]
    fn merge(&mut self, other: Self) {
        if self.count == 0.0 {
            *self = other;
            return;
        }
        let step = other.mean - self.mean;
        let share = other.count / (self.count + other.count);
        self.squared_deviations += other.squared_deviations + step * step * self.count * share;
        self.mean += step * share;
        self.count += other.count;
    }
}

macro_rules! spreads {
    ($($spread:ident: $from_variance:expr;)*) => {$(
        impl<N: Number> Fold<N> for $spread {
            type Acc = Moments;
            type Out = f64;
            const REGROUP: Regroup = Regroup::Panes;
            const BATCHING: Batching = Batching::Freely;

            #[inline]
            fn create(&self) -> Moments {
                Moments::default()
            }

            #[inline]
            fn add(&self, acc: &mut Moments, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
                acc.add(value.to_f64());
                Ok(())
            }

            #[inline]
            fn merge(&self, acc: &mut Moments, other: Moments) -> Result<(), Overflow> {
                acc.merge(other);
                Ok(())
            }

            #[inline]
            fn copy(&self, acc: &Moments) -> Moments {
                *acc
            }

            #[inline]
            fn is_null(&self, acc: &Moments) -> bool {
                acc.count < 2.0
            }

            #[inline]
            fn result(&self, acc: &Moments) -> Result<f64, Overflow> {
                Ok($from_variance(acc.squared_deviations / (acc.count - 1.0)))
            }
        }
    )*};
}

spreads! {
    Variance: std::convert::identity;
    StdDev: f64::sqrt;
}

impl Builtin for Variance {
    type IfEmpty = Null;
}

impl Builtin for StdDev {
    type IfEmpty = Null;
}
