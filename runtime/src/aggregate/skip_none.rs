use std::marker::PhantomData;

use super::builtin::KeepsRecords;
use super::{Arrival, Batching, Fold, Mergeable, Overflow, Regroup};
use crate::Error;
use crate::identity::Identity;

/// The fold `F` over the values that are not `None`. `E` says what no values give.
pub struct SkipNone<F, E>(pub(super) F, pub(super) PhantomData<fn() -> E>);

/// The result of a fold that may have seen nothing.
pub trait IfEmpty<T> {
    type Out;

    fn wrap(result: Option<T>) -> Self::Out;
}

/// `None`, as SQL's null.
pub struct Null;

/// Zero, or an empty list.
pub struct Zero;

impl<T> IfEmpty<T> for Null {
    type Out = Option<T>;

    #[inline]
    fn wrap(result: Option<T>) -> Option<T> {
        result
    }
}

impl<T: Default> IfEmpty<T> for Zero {
    type Out = T;

    #[inline]
    fn wrap(result: Option<T>) -> T {
        result.unwrap_or_default()
    }
}

impl<V, R, F: Fold<V, R>, E: IfEmpty<F::Out>> Fold<Option<V>, R> for SkipNone<F, E> {
    type Acc = Option<F::Acc>;
    type Out = E::Out;
    const REGROUP: Regroup = F::REGROUP;
    const BATCHING: Batching = F::BATCHING;

    fn identify(&self, identity: &mut Identity) {
        self.0.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        None
    }

    #[inline]
    fn add(
        &self,
        acc: &mut Self::Acc,
        value: &Option<V>,
        record: &R,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        let Some(value) = value else { return Ok(()) };
        self.0.add(
            acc.get_or_insert_with(|| self.0.create()),
            value,
            record,
            arrival,
        )
    }

    #[inline]
    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        match (&mut *acc, other) {
            (Some(acc), Some(other)) => self.0.merge(acc, other)?,
            (None, other) => *acc = other,
            (Some(_), None) => {}
        }
        Ok(())
    }

    #[inline]
    fn copy(&self, acc: &Self::Acc) -> Self::Acc {
        acc.as_ref().map(|acc| self.0.copy(acc))
    }

    #[inline]
    fn result(&self, acc: &Self::Acc) -> Result<E::Out, Overflow> {
        let acc = acc.as_ref().filter(|acc| !self.0.is_null(acc));
        Ok(E::wrap(acc.map(|acc| self.0.result(acc)).transpose()?))
    }

    #[inline]
    fn finish(&self, acc: Self::Acc) -> Result<E::Out, Overflow> {
        let acc = acc.filter(|acc| !self.0.is_null(acc));
        Ok(E::wrap(acc.map(|acc| self.0.finish(acc)).transpose()?))
    }
}

impl<V: ?Sized, F, E> Mergeable<V> for SkipNone<F, E> {}

impl<F: KeepsRecords, E> KeepsRecords for SkipNone<F, E> {}
