//! The reducers that keep whole records.

use std::marker::PhantomData;

use super::{Reducer, Share, ShareRecord, Yield};
use crate::aggregate::{ADDED, Arrival, Batching, Mergeable, Overflow, Regroup};
use crate::hints::fetch_to_write;

use crate::identity::Identity;
use crate::{Either, Error};

/// `reduce`: a left fold in arrival order, from the first record.
///
/// `own` makes the `T` that is folded out of a `V`, which may be a reference to one.
pub struct Reduce<V, O, F> {
    own: O,
    step: F,
    record: PhantomData<fn(V)>,
}

impl<V, O, F> Reduce<V, O, F> {
    /// Folds with `step(so far, next)`.
    pub fn new<T>(own: O, step: F) -> Self
    where
        O: Fn(V) -> T,
        F: Fn(T, T) -> T,
    {
        Self {
            own,
            step,
            record: PhantomData,
        }
    }
}

impl<V, T: Send, O, F> Reducer for Reduce<V, O, F>
where
    O: Fn(V) -> T + Send + Sync,
    F: Fn(T, T) -> T + Send + Sync,
{
    type Record = V;
    type In = T;
    type Acc = Option<T>;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn carry(&self, record: V) -> T {
        (self.own)(record)
    }

    #[inline]
    fn create(&self) -> Option<T> {
        None
    }

    #[inline]
    fn add(&self, acc: &mut Option<T>, next: T, _: Arrival) -> Result<(), Overflow> {
        self.merge(acc, Some(next))
    }

    #[inline]
    fn merge(&self, acc: &mut Option<T>, other: Option<T>) -> Result<(), Overflow> {
        *acc = match (acc.take(), other) {
            (Some(so_far), Some(next)) => Some((self.step)(so_far, next)),
            (so_far, next) => so_far.or(next),
        };
        Ok(())
    }
}

impl<V, T: Clone + Send, O, F> Share for Reduce<V, O, F>
where
    Self: Reducer<In = T, Acc = Option<T>>,
{
    #[inline]
    fn add_shared(&self, acc: &mut Option<T>, next: &T, arrival: Arrival) -> Result<(), Overflow> {
        self.add(acc, next.clone(), arrival)
    }
}

impl<V: Clone, O, F> ShareRecord for Reduce<V, O, F>
where
    Self: Reducer<Record = V>,
{
    #[inline]
    fn add_record(
        &self,
        acc: &mut Self::Acc,
        record: &V,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.add(acc, self.carry(record.clone()), arrival)
    }
}

impl<V, T: Clone + Send, O, F> Yield for Reduce<V, O, F>
where
    Self: Reducer<In = T, Acc = Option<T>>,
{
    type Out = T;

    #[inline]
    fn result(&self, acc: &Option<T>) -> Result<T, Overflow> {
        self.finish(acc.clone())
    }

    #[inline]
    fn finish(&self, acc: Option<T>) -> Result<T, Overflow> {
        Ok(acc.expect(ADDED))
    }
}

impl<V, O, F> Mergeable<V> for Reduce<V, O, F> {}

/// A window's records, in arrival order, for `process`.
pub struct Buffer<T>(PhantomData<fn(T)>);

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Send> Reducer for Buffer<T> {
    type Record = T;
    type In = T;
    type Acc = Vec<T>;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn carry(&self, record: T) -> T {
        record
    }

    #[inline]
    fn create(&self) -> Vec<T> {
        Vec::new()
    }

    #[inline]
    fn add(&self, acc: &mut Vec<T>, record: T, _: Arrival) -> Result<(), Overflow> {
        // Stores wait for memory one at a time, but these requests overlap.
        fetch_to_write(acc.as_ptr_range().end);
        acc.push(record);
        Ok(())
    }
    fn merge(&self, acc: &mut Vec<T>, mut other: Vec<T>) -> Result<(), Overflow> {
        acc.append(&mut other);
        Ok(())
    }
}

impl<T: Clone + Send> Share for Buffer<T> {
    #[inline]
    fn add_shared(&self, acc: &mut Vec<T>, record: &T, arrival: Arrival) -> Result<(), Overflow> {
        self.add(acc, record.clone(), arrival)
    }
}

impl<T> Mergeable<T> for Buffer<T> {}

/// A window's records from each of two streams, for joins and `co_group`.
pub struct Sides<A, B>(PhantomData<fn(A, B)>);

impl<A, B> Default for Sides<A, B> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<A: Send, B: Send> Reducer for Sides<A, B> {
    type Record = Either<A, B>;
    type In = Either<A, B>;
    type Acc = (Vec<A>, Vec<B>);
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    #[inline]
    fn carry(&self, record: Either<A, B>) -> Either<A, B> {
        record
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        (Vec::new(), Vec::new())
    }

    #[inline]
    fn add(
        &self,
        (left, right): &mut Self::Acc,
        record: Either<A, B>,
        _: Arrival,
    ) -> Result<(), Overflow> {
        match record {
            Either::Left(record) => left.push(record),
            Either::Right(record) => right.push(record),
        }
        Ok(())
    }

    fn merge(&self, (left, right): &mut Self::Acc, mut other: Self::Acc) -> Result<(), Overflow> {
        left.append(&mut other.0);
        right.append(&mut other.1);
        Ok(())
    }
}

impl<A: Clone + Send, B: Clone + Send> Share for Sides<A, B> {
    fn add_shared(
        &self,
        acc: &mut Self::Acc,
        record: &Either<A, B>,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.add(acc, record.clone(), arrival)
    }
}

impl<A, B> Mergeable<Either<A, B>> for Sides<A, B> {}

/// Carries whole records to `R`, for a stage in which something else reads them: a late branch,
/// the user's trigger, or a session gap.
pub struct Unprojected<R>(pub R);

impl<R: Reducer<Record: Send>> Reducer for Unprojected<R> {
    type Record = R::Record;
    type In = R::Record;
    type Acc = R::Acc;
    const REGROUP: Regroup = R::REGROUP;
    const BATCHING: Batching = R::BATCHING;

    fn identify(&self, identity: &mut Identity) {
        self.0.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    #[inline]
    fn carry(&self, record: R::Record) -> R::Record {
        record
    }

    #[inline]
    fn create(&self) -> R::Acc {
        self.0.create()
    }

    #[inline]
    fn add(&self, acc: &mut R::Acc, record: R::Record, arrival: Arrival) -> Result<(), Overflow> {
        self.0.add(acc, self.0.carry(record), arrival)
    }

    #[inline]
    fn merge(&self, acc: &mut R::Acc, other: R::Acc) -> Result<(), Overflow> {
        self.0.merge(acc, other)
    }

    #[inline]
    fn copy(&self, acc: &R::Acc) -> R::Acc {
        self.0.copy(acc)
    }
}

impl<R: ShareRecord<Record: Send>> Share for Unprojected<R> {
    #[inline]
    fn add_shared(
        &self,
        acc: &mut R::Acc,
        record: &R::Record,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.0.add_record(acc, record, arrival)
    }
}

impl<R: Yield<Record: Send>> Yield for Unprojected<R> {
    type Out = R::Out;

    #[inline]
    fn result(&self, acc: &R::Acc) -> Result<R::Out, Overflow> {
        self.0.result(acc)
    }

    #[inline]
    fn finish(&self, acc: R::Acc) -> Result<R::Out, Overflow> {
        self.0.finish(acc)
    }
}

impl<V, R: Mergeable<V>> Mergeable<V> for Unprojected<R> {}
