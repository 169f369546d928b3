use super::{Overflow, Regroup};

/// What [`Sum`](super::Sum), [`Avg`](super::Avg), [`Variance`](super::Variance) and
/// [`Quantile`](super::Quantile) can read: Rust's integers and floats, and references to them.
///
/// ```
/// # use fuseline::prelude::*;
/// fn mean<N: fuseline::aggregate::Number + Send>(pair: [N; 2]) -> Result<f64, fuseline::Error> {
///     Ok(pipeline!(pair | window_all(count 2) | aggregate(Avg)).collect()?[0].value)
/// }
/// assert_eq!((mean([1_u8, 2])?, mean([0.5, 1.5])?), (1.5, 1.0));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs a number, and `{Self}` is not one",
    label = "reads `{Self}`",
    note = "name a numeric field, as in `Avg(vc)`, or mark one with `#[event(value)]`"
)]
pub trait Number: Copy {
    /// The type of a sum.
    type Sum;
    /// A sum in the making.
    #[doc(hidden)]
    type Total: Total;

    #[doc(hidden)]
    const REGROUP: Regroup;

    /// Whether its total cannot overflow within 2³² values.
    #[doc(hidden)]
    const HAS_ROOM: bool;

    #[doc(hidden)]
    fn widen(self) -> Self::Total;

    #[doc(hidden)]
    fn narrow(total: Self::Total) -> Result<Self::Sum, Overflow>;

    #[doc(hidden)]
    fn to_f64(self) -> f64;
}

/// A running sum.
pub trait Total: Copy + Default + Send {
    fn plus(self, other: Self) -> Result<Self, Overflow>;

    fn mean(self, count: u64) -> f64;
}

macro_rules! integer_totals {
    ($($total:ident)*) => {$(
        impl Total for $total {
            #[inline]
            fn plus(self, other: Self) -> Result<Self, Overflow> {
                self.checked_add(other).ok_or(Overflow(stringify!($total)))
            }

            #[inline]
            fn mean(self, count: u64) -> f64 {
                self as f64 / count as f64
            }
        }
    )*};
}

integer_totals!(i64 u64 i128 u128);

impl Total for f64 {
    #[inline]
    fn plus(self, other: Self) -> Result<Self, Overflow> {
        Ok(self + other)
    }

    #[inline]
    fn mean(self, count: u64) -> f64 {
        self / count as f64
    }
}

macro_rules! numbers {
    ($($($number:ident)+ => $total:ident => $sum:ident, $regroup:ident;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Number for $number {
            type Sum = $sum;
            type Total = $total;
            const REGROUP: Regroup = Regroup::$regroup;
            const HAS_ROOM: bool = size_of::<$number>() <= 8;

            #[inline]
            fn widen(self) -> $total {
                self as $total
            }

            #[inline]
            fn narrow(total: $total) -> Result<$sum, Overflow> {
                total.try_into().map_err(|_| Overflow(stringify!($sum)))
            }

            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )+)*};
}

// `Exact` needs a total with room for 2³² values.
numbers! {
    i8 i16 i32 => i64 => i64, Exact;
    u8 u16 u32 => u64 => u64, Exact;
    i64 => i128 => i64, Exact;
    u64 => u128 => u64, Exact;
    isize => i128 => isize, Exact;
    usize => u128 => usize, Exact;
    i128 => i128 => i128, Panes;
    u128 => u128 => u128, Panes;
    f32 f64 => f64 => f64, Panes;
}

#[diagnostic::do_not_recommend]
impl<N: Number> Number for &N {
    type Sum = N::Sum;
    type Total = N::Total;
    const REGROUP: Regroup = N::REGROUP;
    const HAS_ROOM: bool = N::HAS_ROOM;

    #[inline]
    fn widen(self) -> N::Total {
        (*self).widen()
    }

    #[inline]
    fn narrow(total: N::Total) -> Result<N::Sum, Overflow> {
        N::narrow(total)
    }

    #[inline]
    fn to_f64(self) -> f64 {
        (*self).to_f64()
    }
}
