//! The reducers of `sum`, `min`, `max`, `min_by` and `max_by`: an aggregate, and one record kept
//! beside it.

use std::marker::PhantomData;

use super::{Reducer, Share, Yield};
use crate::aggregate::wiring::Columns;
use crate::aggregate::{ADDED, Arrival, Batching, Mergeable, Overflow, Regroup};

/// Which record a [`OneRecord`] keeps, and what it does to it, given the aggregate's result `A`.
pub trait Choice<T, A>: Send + Sync {
    /// The position of the record to keep. `None` keeps the first to arrive.
    fn chosen(result: impl FnOnce() -> Result<A, Overflow>) -> Result<Option<u64>, Overflow>;

    /// Turns the kept record into the result.
    fn amend(
        &self,
        record: &mut T,
        result: impl FnOnce() -> Result<A, Overflow>,
    ) -> Result<(), Overflow>;
}

/// `sum(field)`, `min(field)`, `max(field)`: the first record, with the result in that field.
pub struct IntoField<F>(F);

impl<F> IntoField<F> {
    /// `own` makes a `T` of a `V`, which may be a reference to one. `column` reads `field`.
    #[allow(clippy::new_ret_no_self)]
    pub fn new<V, T, N, O, C>(own: O, column: C, field: F) -> OneRecord<V, O, C, Self>
    where
        O: Fn(V) -> T,
        F: Fn(&mut T) -> &mut N,
    {
        OneRecord {
            own,
            column,
            choice: Self(field),
            record: PhantomData,
        }
    }
}

impl<T, N, A: Fits<N>, F: Fn(&mut T) -> &mut N + Send + Sync> Choice<T, A> for IntoField<F> {
    #[inline]
    fn chosen(_: impl FnOnce() -> Result<A, Overflow>) -> Result<Option<u64>, Overflow> {
        Ok(None)
    }

    #[inline]
    fn amend(
        &self,
        record: &mut T,
        result: impl FnOnce() -> Result<A, Overflow>,
    ) -> Result<(), Overflow> {
        *self.0(record) = result()?.fit()?;
        Ok(())
    }
}

/// A result that can go back into a field of type `N`.
#[diagnostic::on_unimplemented(
    message = "the result is `{Self}`, which cannot be put back into a field of type `{N}`",
    note = "`aggregate(…)` gives the result by itself"
)]
pub trait Fits<N> {
    fn fit(self) -> Result<N, Overflow>;
}

impl<N> Fits<N> for N {
    #[inline]
    fn fit(self) -> Result<N, Overflow> {
        Ok(self)
    }
}

macro_rules! narrowings {
    ($($wide:ident => $($narrow:ident)*: $convert:expr;)*) => {$($(
        impl Fits<$narrow> for $wide {
            #[inline]
            fn fit(self) -> Result<$narrow, Overflow> {
                let convert: fn($wide) -> Option<$narrow> = $convert;
                convert(self).ok_or(Overflow(stringify!($narrow)))
            }
        }

        impl Fits<Option<$narrow>> for Option<$wide> {
            #[inline]
            fn fit(self) -> Result<Option<$narrow>, Overflow> {
                self.map(Fits::<$narrow>::fit).transpose()
            }
        }
    )*)*};
}

narrowings! {
    i64 => i8 i16 i32: |sum| sum.try_into().ok();
    u64 => u8 u16 u32: |sum| sum.try_into().ok();
    f64 => f32: |sum| Some(sum as f32);
}

/// `min_by(sel)`, `max_by(sel)`: the record at the position that the aggregate gives.
pub struct Pick;

impl Pick {
    /// `own` makes a `T` of a `V`, which may be a reference to one. `column` is of
    /// `MinAt` or `MaxAt`.
    #[allow(clippy::new_ret_no_self)]
    pub fn new<V, T, O: Fn(V) -> T, C>(own: O, column: C) -> OneRecord<V, O, C, Self> {
        OneRecord {
            own,
            column,
            choice: Self,
            record: PhantomData,
        }
    }
}

impl<T, A: Into<Option<u64>>> Choice<T, A> for Pick {
    #[inline]
    fn chosen(result: impl FnOnce() -> Result<A, Overflow>) -> Result<Option<u64>, Overflow> {
        result().map(Into::into)
    }

    #[inline]
    fn amend(&self, _: &mut T, _: impl FnOnce() -> Result<A, Overflow>) -> Result<(), Overflow> {
        Ok(())
    }
}

/// Folds the column `C` over records `V`, and keeps the one record that `H` chooses. No other is
/// cloned.
pub struct OneRecord<V, O, C, H> {
    own: O,
    column: C,
    choice: H,
    record: PhantomData<fn(V)>,
}

/// The aggregate's accumulator, and the kept record with its position.
type Acc<A, T> = (A, Option<(u64, T)>);

impl<V, T, O: Fn(V) -> T, C: Columns<V>, H: Choice<T, C::Out>> OneRecord<V, O, C, H> {
    /// Adds `record` to the aggregate, and says whether it is the one to keep.
    #[inline]
    fn admit(
        &self,
        (acc, kept): &mut Acc<C::Acc, T>,
        record: &V,
        arrival: Arrival,
    ) -> Result<bool, Overflow> {
        self.column
            .add(acc, &self.column.carry(record), Some(record), arrival)?;
        Ok(kept.is_none() || H::chosen(|| self.column.result(acc))? == Some(arrival.position))
    }
}

impl<V: Send, T: Clone + Send, O, C, H> Reducer for OneRecord<V, O, C, H>
where
    O: Fn(V) -> T + Send + Sync,
    C: Columns<V>,
    H: Choice<T, C::Out>,
{
    type Record = V;
    type In = V;
    type Acc = Acc<C::Acc, T>;
    const REGROUP: Regroup = C::REGROUP.and(Regroup::Panes);
    const BATCHING: Batching = C::BATCHING.and(Batching::WithPositions);

    #[inline]
    fn carry(&self, record: V) -> V {
        record
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        (self.column.create(), None)
    }

    #[inline]
    fn add(&self, acc: &mut Self::Acc, record: V, arrival: Arrival) -> Result<(), Overflow> {
        if self.admit(acc, &record, arrival)? {
            acc.1 = Some((arrival.position, (self.own)(record)));
        }
        Ok(())
    }

    #[inline]
    fn merge(&self, (acc, kept): &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        self.column.merge(acc, other.0)?;
        let Some((position, record)) = other.1 else {
            return Ok(());
        };
        let replaces = match H::chosen(|| self.column.result(acc))? {
            Some(chosen) => position == chosen,
            None => kept.as_ref().is_none_or(|(first, _)| position < *first),
        };
        if replaces {
            *kept = Some((position, record));
        }
        Ok(())
    }

    #[inline]
    fn copy(&self, (acc, kept): &Self::Acc) -> Self::Acc {
        (self.column.copy(acc), kept.clone())
    }
}

impl<V: Clone + Send, T: Clone + Send, O, C, H> Share for OneRecord<V, O, C, H>
where
    O: Fn(V) -> T + Send + Sync,
    C: Columns<V>,
    H: Choice<T, C::Out>,
{
    #[inline]
    fn add_shared(
        &self,
        acc: &mut Self::Acc,
        record: &V,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        if self.admit(acc, record, arrival)? {
            acc.1 = Some((arrival.position, (self.own)(record.clone())));
        }
        Ok(())
    }
}

impl<V: Send, T: Clone + Send, O, C, H> Yield for OneRecord<V, O, C, H>
where
    O: Fn(V) -> T + Send + Sync,
    C: Columns<V>,
    H: Choice<T, C::Out>,
{
    type Out = T;

    #[inline]
    fn result(&self, (acc, kept): &Self::Acc) -> Result<T, Overflow> {
        let mut record = kept.as_ref().expect(ADDED).1.clone();
        self.choice.amend(&mut record, || self.column.result(acc))?;
        Ok(record)
    }

    #[inline]
    fn finish(&self, (acc, kept): Self::Acc) -> Result<T, Overflow> {
        let (_, mut record) = kept.expect(ADDED);
        self.choice.amend(&mut record, || self.column.finish(acc))?;
        Ok(record)
    }
}

impl<V, O, C, H> Mergeable<V> for OneRecord<V, O, C, H> {}
