//! Users' own aggregates.

use super::{Arrival, Batching, Fold, Mergeable, Overflow, Regroup};

/// An aggregate of your own over records of type `T`, as Flink's `AggregateFunction`.
///
/// Write a unit struct by its name, as in `aggregate(MyAvg)`, and anything else as
/// `aggregate({expr})`. Each key's records are added one by one, in arrival order.
///
/// ```
/// # use fuseline::prelude::*;
/// struct Flags;
///
/// impl Aggregate<(u32, u8)> for Flags {
///     type Acc = u8;
///     type Output = u8;
///     fn create(&self) -> u8 { 0 }
///     fn add(&self, seen: &mut u8, (_, flags): &(u32, u8)) { *seen |= flags }
///     fn result(&self, seen: &u8) -> u8 { *seen }
/// }
///
/// let windows = pipeline! {
///     [(1, 0b001), (9, 0b100), (5, 0b001)] | event_time(0 in s)
///     | window_all(tumbling 1m) | aggregate(Flags)
/// };
/// assert_eq!(windows.collect()?[0].value, 0b101);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub trait Aggregate<T: ?Sized> {
    /// What is kept for each key and window.
    type Acc;
    /// The result.
    type Output;

    /// An accumulator that has seen nothing.
    fn create(&self) -> Self::Acc;

    /// Adds one record.
    fn add(&self, acc: &mut Self::Acc, record: &T);

    /// The result so far. At least one record has been added.
    fn result(&self, acc: &Self::Acc) -> Self::Output;
}

/// An [`Aggregate`] whose accumulators can be joined.
///
/// Sessions need it. Other windows use it only through [`in_parts`].
///
/// ```
/// # use fuseline::prelude::*;
/// # struct Flags;
/// # impl Aggregate<(u32, u8)> for Flags {
/// #     type Acc = u8;
/// #     type Output = u8;
/// #     fn create(&self) -> u8 { 0 }
/// #     fn add(&self, seen: &mut u8, (_, flags): &(u32, u8)) { *seen |= flags }
/// #     fn result(&self, seen: &u8) -> u8 { *seen }
/// # }
/// impl Merge<(u32, u8)> for Flags {
///     fn merge(&self, seen: &mut u8, other: u8) { *seen |= other }
/// }
///
/// let windows = pipeline! {
///     [(1, 0b001), (9, 0b100), (5, 0b001)] | event_time(0 in s)
///     | window_all(session 5s) | aggregate(Flags)
/// };
/// assert_eq!(windows.collect()?[0].value, 0b101);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `merge`, which sessions and `in_parts` need",
    label = "needs `Merge`",
    note = "implement `fuseline::Merge<{T}>` for `{Self}`"
)]
pub trait Merge<T: ?Sized>: Aggregate<T> {
    /// Adds to `acc` all that `other` has seen.
    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc);
}

/// Promises that `aggregate`'s result does not depend on the order or grouping of its records.
///
/// The engine may then fold them on all threads before they reach their key, and share the work
/// between sliding windows. A float sum does not qualify: its last bits depend on the order.
///
/// ```
/// # use fuseline::prelude::*;
/// # struct Flags;
/// # impl Aggregate<(u32, u8)> for Flags {
/// #     type Acc = u8;
/// #     type Output = u8;
/// #     fn create(&self) -> u8 { 0 }
/// #     fn add(&self, seen: &mut u8, (_, flags): &(u32, u8)) { *seen |= flags }
/// #     fn result(&self, seen: &u8) -> u8 { *seen }
/// # }
/// # impl Merge<(u32, u8)> for Flags {
/// #     fn merge(&self, seen: &mut u8, other: u8) { *seen |= other }
/// # }
/// let windows = pipeline! {
///     [(1, 0b001), (9, 0b100), (5, 0b001)] | event_time(0 in s)
///     | window_all(sliding 1m every 30s) | aggregate({in_parts(Flags)})
/// };
/// assert_eq!(windows.collect()?[0].value, 0b101);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn in_parts<A>(aggregate: A) -> InParts<A> {
    InParts(aggregate)
}

/// What [`in_parts`] returns.
#[derive(Clone, Copy, Debug)]
pub struct InParts<A>(A);

impl<T: ?Sized, A: Merge<T, Acc: Clone + Send> + Send + Sync> Fold<T> for InParts<A> {
    type Acc = A::Acc;
    type Out = A::Output;
    const REGROUP: Regroup = Regroup::Exact;

    #[inline]
    fn create(&self) -> A::Acc {
        self.0.create()
    }

    #[inline]
    fn add(&self, acc: &mut A::Acc, record: &T, (): &(), _: Arrival) -> Result<(), Overflow> {
        self.0.add(acc, record);
        Ok(())
    }

    #[inline]
    fn merge(&self, acc: &mut A::Acc, other: A::Acc) -> Result<(), Overflow> {
        self.0.merge(acc, other);
        Ok(())
    }

    #[inline]
    fn copy(&self, acc: &A::Acc) -> A::Acc {
        acc.clone()
    }

    #[inline]
    fn result(&self, acc: &A::Acc) -> Result<A::Output, Overflow> {
        Ok(self.0.result(acc))
    }
}

impl<T: ?Sized, A> Mergeable<T> for InParts<A> {}

/// An [`Aggregate`] that sees its records in order. `M` is [`WithMerge`] or [`NoMerge`].
pub struct InOrder<A, M>(pub(super) A, pub(super) M);

/// How an [`InOrder`] merges.
pub trait Merger<T: ?Sized, A: Aggregate<T>>: Send + Sync {
    fn merge(aggregate: &A, acc: &mut A::Acc, other: A::Acc);
}

/// By its [`Merge`].
pub struct WithMerge;

/// Never, since it is not [`Mergeable`].
pub struct NoMerge;

impl<T: ?Sized, A: Merge<T>> Merger<T, A> for WithMerge {
    #[inline]
    fn merge(aggregate: &A, acc: &mut A::Acc, other: A::Acc) {
        aggregate.merge(acc, other);
    }
}

impl<T: ?Sized, A: Aggregate<T>> Merger<T, A> for NoMerge {
    fn merge(_: &A, _: &mut A::Acc, _: A::Acc) {
        unreachable!("sessions accept only what is `Mergeable`")
    }
}

impl<T: ?Sized, A, M> Fold<T> for InOrder<A, M>
where
    A: Aggregate<T, Acc: Send> + Send + Sync,
    M: Merger<T, A>,
{
    type Acc = A::Acc;
    type Out = A::Output;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn create(&self) -> A::Acc {
        self.0.create()
    }

    #[inline]
    fn add(&self, acc: &mut A::Acc, record: &T, (): &(), _: Arrival) -> Result<(), Overflow> {
        self.0.add(acc, record);
        Ok(())
    }

    #[inline]
    fn merge(&self, acc: &mut A::Acc, other: A::Acc) -> Result<(), Overflow> {
        M::merge(&self.0, acc, other);
        Ok(())
    }

    #[inline]
    fn result(&self, acc: &A::Acc) -> Result<A::Output, Overflow> {
        Ok(self.0.result(acc))
    }
}

impl<T: ?Sized, A> Mergeable<T> for InOrder<A, WithMerge> {}
