//! Gives the closures of a fused body their signatures. Each method returns what the body calls,
//! and a witness of the records after it.

use std::fmt::Display;

use super::Ty;
use crate::flow::{Flow, Reject};
use crate::{BadRow, Emitter};

impl<T> Ty<T> {
    pub fn map<U, F: Fn(T) -> U + Send + Sync>(self, function: F) -> (F, Ty<U>) {
        (function, Ty::NEW)
    }

    pub fn filter<F: Fn(&T) -> bool + Send + Sync>(self, predicate: F) -> (F, Self) {
        (predicate, self)
    }

    pub fn inspect<F: Fn(&T) + Send + Sync>(self, function: F) -> (F, Self) {
        (function, self)
    }

    pub fn filter_map<U, F: Fn(T) -> Option<U> + Send + Sync>(self, function: F) -> (F, Ty<U>) {
        (function, Ty::NEW)
    }

    pub fn flat_map<I: IntoIterator, F: Fn(T) -> I + Send + Sync>(
        self,
        function: F,
    ) -> (F, Ty<I::Item>) {
        (function, Ty::NEW)
    }

    pub fn flat_map_into<U, F>(self, function: F) -> (Emitting<F, U>, Ty<U>)
    where
        F: Fn(T, &mut Emitter<'_, U>) + Send + Sync,
    {
        (Emitting(function, Ty::NEW), Ty::NEW)
    }

    pub fn divert<F: Fn(&T) -> bool + Send + Sync>(self, predicate: F) -> (F, Ty<Result<T, T>>) {
        (predicate, Ty::NEW)
    }

    pub fn tee(self) -> (impl Fn(&T) -> T + Send + Sync, Ty<Result<T, T>>)
    where
        T: Clone,
    {
        (T::clone, Ty::NEW)
    }

    pub fn or_bad_row(self) -> Ty<Result<T, Reject>> {
        Ty::NEW
    }
}

// The two ways on from a fork.

impl<T, A> Ty<Result<T, A>> {
    pub fn sidetracked(self) -> Ty<A> {
        Ty::NEW
    }

    pub fn bad_rows(self) -> Ty<BadRow> {
        Ty::NEW
    }
}

// A source has bad rows among its records, and another pipeline has none.

impl<T> Ty<Result<T, Reject>> {
    pub fn rows(
        &self,
    ) -> (
        impl Fn(Result<T, Reject>) -> Result<T, Reject> + Send + Sync + use<T>,
        Ty<T>,
    ) {
        (std::convert::identity, Ty::NEW)
    }
}

impl<T> Ty<T, 1> {
    pub fn rows(
        &self,
    ) -> (
        impl Fn(T) -> Result<T, Reject> + Send + Sync + use<T>,
        Ty<T>,
    ) {
        (Ok, Ty::NEW)
    }
}

/// `flat_map(|record| records)`.
pub trait Expand<T> {
    type Out;

    fn expand(&self, record: T) -> impl IntoIterator<Item = Self::Out>;
}

impl<T, I: IntoIterator, F: Fn(T) -> I> Expand<T> for F {
    type Out = I::Item;

    #[inline]
    fn expand(&self, record: T) -> impl IntoIterator<Item = I::Item> {
        self(record)
    }
}

/// `flat_map(|record, out| …)`.
pub trait Emit<T> {
    type Out;

    /// Gives `rest` what is emitted, until it halts.
    fn emit(&self, record: T, rest: impl FnMut(Self::Out) -> Flow) -> Flow;
}

pub struct Emitting<F, U>(F, Ty<U>);

impl<T, U, F: Fn(T, &mut Emitter<'_, U>)> Emit<T> for Emitting<F, U> {
    type Out = U;

    /// Once the function is inlined here, its calls through the `Emitter` are too.
    #[inline(always)]
    fn emit(&self, record: T, mut rest: impl FnMut(U) -> Flow) -> Flow {
        let mut halt = None;
        let mut send = |record| {
            if halt.is_none()
                && let Err(first) = rest(record)
            {
                halt = Some(first);
            }
        };
        self.0(record, &mut Emitter(&mut send));
        halt.map_or(Ok(()), Err)
    }
}

/// What a `try_map`'s closure gives if it names no type of error.
pub type Attempted<T> = Result<T, Box<dyn std::error::Error>>;

/// `try_map`.
pub trait Attempt<T> {
    type Out;

    /// `raw` is the text that the record was read from, if any.
    fn attempt(&self, record: T, raw: &[u8], copy: &mut Vec<u8>) -> Result<Self::Out, Reject>;
}

/// A fallible function, and what gives the text of its argument.
pub struct Attempting<F, X>(F, X);

impl<T, U, E: Display, F: Fn(T) -> Result<U, E>, X: Fn(&T) -> &str> Attempt<T>
    for Attempting<F, X>
{
    type Out = U;

    #[inline]
    fn attempt(&self, record: T, raw: &[u8], copy: &mut Vec<u8>) -> Result<U, Reject> {
        let raw = if raw.is_empty() && !self.1(&record).is_empty() {
            // The function uses the record up, and a bad row still needs its text.
            copy.clear();
            copy.extend_from_slice(self.1(&record).as_bytes());
            copy
        } else {
            raw
        };
        self.0(record).map_err(|cause| Reject::new(raw, cause))
    }
}

/// What gives the text of a `T`.
pub trait Text<T>: Fn(&T) -> &str + Send + Sync {}

impl<T, X: Fn(&T) -> &str + Send + Sync> Text<T> for X {}

fn no_text<T>(_: &T) -> &str {
    ""
}

/// With witnesses of its records and of its errors.
type Tried<F, X, U, E> = (Attempting<F, X>, Ty<U>, Ty<E>);

impl<T: AsRef<str>> Ty<T> {
    pub fn try_map<U, E, F>(&self, function: F) -> Tried<F, impl Text<T> + use<T, U, E, F>, U, E>
    where
        F: Fn(T) -> Result<U, E> + Send + Sync,
    {
        (Attempting(function, T::as_ref), Ty::NEW, Ty::NEW)
    }
}

impl<T> Ty<T, 1> {
    pub fn try_map<U, E, F>(&self, function: F) -> Tried<F, impl Text<T> + use<T, U, E, F>, U, E>
    where
        F: Fn(T) -> Result<U, E> + Send + Sync,
    {
        (Attempting(function, no_text), Ty::NEW, Ty::NEW)
    }
}

// `project` moves fields out of a record, and clones them out of a reference to one.

pub struct Moving<T>(Ty<T>);
pub struct Cloning<'a, T>(Ty<&'a T>);

impl<'a, T> Ty<&'a T> {
    pub fn projection(&self) -> Cloning<'a, T> {
        Cloning(Ty::NEW)
    }
}

impl<T> Ty<T, 1> {
    pub fn projection(&self) -> Moving<T> {
        Moving(Ty::NEW)
    }
}

impl<T> Moving<T> {
    pub fn field<V>(&self, _: &V) -> V {
        unreachable!("the closure that clones is dropped")
    }

    pub fn bind<U, F: Fn(T) -> U>(
        &self,
        moving: F,
        _cloning: impl Fn(&Self, &T) -> U,
    ) -> (F, Ty<U>) {
        (moving, Ty::NEW)
    }
}

impl<'a, T> Cloning<'a, T> {
    #[inline]
    pub fn field<V: Clone>(&self, field: &V) -> V {
        field.clone()
    }

    pub fn bind<U, F: Fn(T) -> U, G>(
        &self,
        _moving: F,
        cloning: G,
    ) -> (
        impl Fn(&'a T) -> U + Send + Sync + use<'a, T, U, F, G>,
        Ty<U>,
    )
    where
        G: Fn(&Self, &T) -> U + Send + Sync,
    {
        (move |record| cloning(&Self(Ty::NEW), record), Ty::NEW)
    }
}
