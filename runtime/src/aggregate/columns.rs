//! Aggregates side by side.

use super::reader::{Needs, Reader};
use super::{Arrival, Batching, Fold, Mergeable, Overflow, Regroup};
use crate::Error;
use crate::identity::Identity;

/// One aggregate over records of type `T`, or a pair of `Columns`. The methods are [`Fold`]'s.
#[allow(missing_docs)]
pub trait Columns<T>: Send + Sync {
    /// What is taken from the record before that crosses threads.
    type Carried: Send;
    type Needs: Needs;
    type Acc: Send;
    type Out;
    const REGROUP: Regroup;
    const BATCHING: Batching;

    fn check(&self) -> Result<(), Error>;

    fn identify(&self, identity: &mut Identity);

    fn carry(&self, record: &T) -> Self::Carried;

    fn create(&self) -> Self::Acc;

    /// `record` is there if `Needs` asks for it.
    fn add(
        &self,
        acc: &mut Self::Acc,
        carried: &Self::Carried,
        record: Option<&T>,
        arrival: Arrival,
    ) -> Result<(), Overflow>;

    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow>;

    fn copy(&self, acc: &Self::Acc) -> Self::Acc;

    fn result(&self, acc: &Self::Acc) -> Result<Self::Out, Overflow>;

    fn finish(&self, acc: Self::Acc) -> Result<Self::Out, Overflow>;
}

/// A fold with the readers of its value and of the record that it keeps, if it keeps one.
pub struct Column<F, V, R> {
    pub(super) fold: F,
    pub(super) value: V,
    pub(super) record: R,
}

impl<T, F, V, R> Columns<T> for Column<F, V, R>
where
    V: Reader<T>,
    R: Reader<T, Carried = (), Value: Sized>,
    F: Fold<V::Value, R::Value>,
{
    type Carried = V::Carried;
    type Needs = <V::Needs as Needs>::Or<R::Needs>;
    type Acc = F::Acc;
    type Out = F::Out;
    const REGROUP: Regroup = F::REGROUP;
    const BATCHING: Batching = F::BATCHING;

    fn identify(&self, identity: &mut Identity) {
        self.fold.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.fold.check()
    }

    #[inline]
    fn carry(&self, record: &T) -> V::Carried {
        self.value.carry(record)
    }

    #[inline]
    fn create(&self) -> F::Acc {
        self.fold.create()
    }

    #[inline]
    fn add(
        &self,
        acc: &mut F::Acc,
        carried: &V::Carried,
        record: Option<&T>,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.value.read(carried, record, |value| {
            self.record.read(&(), record, |record| {
                self.fold.add(acc, value, record, arrival)
            })
        })
    }

    #[inline]
    fn merge(&self, acc: &mut F::Acc, other: F::Acc) -> Result<(), Overflow> {
        self.fold.merge(acc, other)
    }

    #[inline]
    fn copy(&self, acc: &F::Acc) -> F::Acc {
        self.fold.copy(acc)
    }

    #[inline]
    fn result(&self, acc: &F::Acc) -> Result<F::Out, Overflow> {
        self.fold.result(acc)
    }

    #[inline]
    fn finish(&self, acc: F::Acc) -> Result<F::Out, Overflow> {
        self.fold.finish(acc)
    }
}

impl<T, F: Mergeable<T>, V, R> Mergeable<T> for Column<F, V, R> {}

impl<T, A: Columns<T>, B: Columns<T>> Columns<T> for (A, B) {
    type Carried = (A::Carried, B::Carried);
    type Needs = <A::Needs as Needs>::Or<B::Needs>;
    type Acc = (A::Acc, B::Acc);
    type Out = (A::Out, B::Out);
    const REGROUP: Regroup = A::REGROUP.and(B::REGROUP);
    const BATCHING: Batching = A::BATCHING.and(B::BATCHING);

    fn identify(&self, identity: &mut Identity) {
        self.0.identify(identity);
        self.1.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check().and(self.1.check())
    }

    #[inline]
    fn carry(&self, record: &T) -> Self::Carried {
        (self.0.carry(record), self.1.carry(record))
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        (self.0.create(), self.1.create())
    }

    #[inline]
    fn add(
        &self,
        acc: &mut Self::Acc,
        carried: &Self::Carried,
        record: Option<&T>,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.0.add(&mut acc.0, &carried.0, record, arrival)?;
        self.1.add(&mut acc.1, &carried.1, record, arrival)
    }

    #[inline]
    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        self.0.merge(&mut acc.0, other.0)?;
        self.1.merge(&mut acc.1, other.1)
    }

    #[inline]
    fn copy(&self, acc: &Self::Acc) -> Self::Acc {
        (self.0.copy(&acc.0), self.1.copy(&acc.1))
    }

    #[inline]
    fn result(&self, acc: &Self::Acc) -> Result<Self::Out, Overflow> {
        Ok((self.0.result(&acc.0)?, self.1.result(&acc.1)?))
    }

    #[inline]
    fn finish(&self, acc: Self::Acc) -> Result<Self::Out, Overflow> {
        Ok((self.0.finish(acc.0)?, self.1.finish(acc.1)?))
    }
}

impl<T, A: Mergeable<T>, B: Mergeable<T>> Mergeable<T> for (A, B) {}
