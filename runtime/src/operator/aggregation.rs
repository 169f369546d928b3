//! The reducer of `aggregate(…)`.

use std::marker::PhantomData;

use super::{Reducer, Share, ShareRecord, Yield};
use crate::Error;
use crate::aggregate::wiring::{Columns, Needs};
use crate::aggregate::{Arrival, Batching, Mergeable, Overflow, Regroup};
use crate::identity::Identity;

/// Runs one aggregate, or several as nested pairs, over records of type `T`.
pub struct Aggregation<T, C, S> {
    columns: C,
    shape: S,
    record: PhantomData<fn(T)>,
}

impl<T, C, S> Aggregation<T, C, S> {
    /// `shape` turns the columns' results into the value: `|(n, (lo, hi))| Stats { n, lo, hi }`.
    pub fn new<O>(_: PhantomData<T>, columns: C, shape: S) -> Self
    where
        C: Columns<T>,
        S: Fn(C::Out) -> O,
    {
        Self {
            columns,
            shape,
            record: PhantomData,
        }
    }
}

type Kept<T, C> = <<C as Columns<T>>::Needs as Needs>::Kept<T>;

impl<T, C: Columns<T>, S: Send + Sync> Reducer for Aggregation<T, C, S>
where
    Kept<T, C>: Send,
{
    type Record = T;
    type In = (C::Carried, Kept<T, C>);
    type Acc = C::Acc;
    const REGROUP: Regroup = C::REGROUP;
    const BATCHING: Batching = C::BATCHING;

    fn identify(&self, identity: &mut Identity) {
        self.columns.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.columns.check()
    }

    #[inline]
    fn carry(&self, record: T) -> Self::In {
        (self.columns.carry(&record), C::Needs::keep(record))
    }

    #[inline]
    fn create(&self) -> C::Acc {
        self.columns.create()
    }

    #[inline]
    fn add(&self, acc: &mut C::Acc, value: Self::In, arrival: Arrival) -> Result<(), Overflow> {
        self.add_shared(acc, &value, arrival)
    }

    #[inline]
    fn merge(&self, acc: &mut C::Acc, other: C::Acc) -> Result<(), Overflow> {
        self.columns.merge(acc, other)
    }

    #[inline]
    fn copy(&self, acc: &C::Acc) -> C::Acc {
        self.columns.copy(acc)
    }
}

impl<T, C: Columns<T>, S: Send + Sync> Share for Aggregation<T, C, S>
where
    Kept<T, C>: Send,
{
    #[inline]
    fn add_shared(
        &self,
        acc: &mut C::Acc,
        (carried, kept): &Self::In,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.columns.add(acc, carried, C::Needs::get(kept), arrival)
    }
}

impl<T, C: Columns<T>, S: Send + Sync> ShareRecord for Aggregation<T, C, S>
where
    Kept<T, C>: Send,
{
    #[inline]
    fn add_record(&self, acc: &mut C::Acc, record: &T, arrival: Arrival) -> Result<(), Overflow> {
        self.columns
            .add(acc, &self.columns.carry(record), Some(record), arrival)
    }
}

impl<T, C: Columns<T>, O, S: Fn(C::Out) -> O + Send + Sync> Yield for Aggregation<T, C, S>
where
    Kept<T, C>: Send,
{
    type Out = O;

    #[inline]
    fn result(&self, acc: &C::Acc) -> Result<O, Overflow> {
        self.columns.result(acc).map(&self.shape)
    }

    #[inline]
    fn finish(&self, acc: C::Acc) -> Result<O, Overflow> {
        self.columns.finish(acc).map(&self.shape)
    }
}

impl<T, C: Mergeable<T>, S> Mergeable<T> for Aggregation<T, C, S> {}
