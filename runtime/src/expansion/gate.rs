//! Gates, which keep a mistake that rustc has reported from being reported again at each use.
//!
//! `ty.through(&stage)` states a bound, and so reports it if it fails. `.gate()` asks the same
//! question. If the answer is no, it gives a value whose type cannot be inferred, and a method call
//! on that is an error that rustc keeps quiet about once there has been another.

use super::Ty;
use crate::aggregate::wiring::Columns;
use crate::exec::{Body, End, Fused, Stage};
use crate::pipeline::{Runnable, Then};

/// What an open gate, or a [`need`](super::need) that is met, gives.
#[derive(Default)]
pub struct Passed;

impl Passed {
    pub fn pass<X>(self, value: X) -> X {
        value
    }

    pub fn fuse<P, B, U>(
        self,
        pipeline: P,
        stage: Fused<B>,
        output: Ty<U>,
    ) -> (Then<P, Fused<B>>, Ty<U>) {
        (Then(pipeline, stage), output)
    }

    pub fn end<P, E>(self, pipeline: P, end: E) -> Runnable<P, E> {
        Runnable::new(pipeline, end)
    }
}

pub struct Through<T, S>(T, S);
pub struct Fusing<T, B>(T, B);
pub struct Ending<T, E>(T, E);
pub struct Folding<T, C>(T, C);

impl<T> Ty<T> {
    pub fn through<S: Stage<T>>(self, _: &S) -> Ty<Through<T, S>> {
        Ty::NEW
    }

    /// Its closures have been checked one by one.
    pub fn fusing<B>(self, _: &Fused<B>) -> Ty<Fusing<T, B>> {
        Ty::NEW
    }

    pub fn ending<E: End<T>>(self, _: &E) -> Ty<Ending<T, E>> {
        Ty::NEW
    }

    pub fn column<C: Columns<T>>(self, _: &C) -> Ty<Folding<T, C>> {
        Ty::NEW
    }

    /// Adds a stage that gives `T`s.
    pub fn then<P, S>(self, pipeline: P, stage: S) -> (Then<P, S>, Self) {
        (Then(pipeline, stage), self)
    }
}

impl<T, S: Stage<T>> Ty<Through<T, S>> {
    pub fn gate(&self) -> Ty<S::Out> {
        Ty::NEW
    }
}

impl<T, B: Body<T>> Ty<Fusing<T, B>> {
    pub fn gate(&self) -> Passed {
        Passed
    }
}

impl<T, E: End<T>> Ty<Ending<T, E>> {
    pub fn gate(&self) -> Passed {
        Passed
    }
}

impl<T, C: Columns<T>> Ty<Folding<T, C>> {
    pub fn gate(&self) -> Passed {
        Passed
    }
}

impl<T> Ty<T, 1> {
    pub fn gate<Unknown>(&self) -> Unknown {
        unreachable!("a program with a shut gate does not compile")
    }
}
