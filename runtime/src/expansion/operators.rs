//! Gives the closures of keyed stages their signatures, and builds their operators.

use std::borrow::Borrow;
use std::time::Duration;

use super::Ty;
use crate::operator::window::{CoGroup, Finish, GapOf, Rules, Whole};
use crate::operator::{
    Buffer, Context, IntervalJoin, IntoField, NoTimers, OneRecord, Process, Reduce, Rolling, Sides,
    TimerFn, WindowEmitter, Yield,
};
use crate::{Action, Either, Error, Timestamp, Trigger, TriggerContext, Window};

/// A number of records. One that is negative is refused with zero, when the run starts.
pub fn count(count: impl Integer) -> usize {
    count.widen().clamp(0, usize::MAX as i128) as usize
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number of records",
    label = "expected an integer"
)]
pub trait Integer {
    fn widen(self) -> i128;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Integer for $integer {
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize i128);

#[diagnostic::do_not_recommend]
impl<N: Integer + Copy> Integer for &N {
    fn widen(self) -> i128 {
        (*self).widen()
    }
}

pub fn take(count: impl Integer) -> crate::exec::Take {
    crate::exec::Take(count.widen())
}

// The reductions give records of their own, even from references.

impl<'a, T: Clone> Ty<&'a T> {
    pub fn own(&self) -> (impl Fn(&'a T) -> T + Send + Sync + use<'a, T>, Ty<T>) {
        (T::clone, Ty::NEW)
    }
}

impl<T> Ty<T, 1> {
    pub fn own(&self) -> (impl Fn(T) -> T + Send + Sync + use<T>, Ty<T>) {
        (std::convert::identity, Ty::NEW)
    }
}

/// Methods on the witness of the records.
impl<T> Ty<T> {
    pub fn reduce<V, O: Fn(V) -> T, F>(self, own: O, function: F) -> Reduce<V, O, F>
    where
        F: Fn(T, T) -> T + Send + Sync,
    {
        Reduce::new(own, function)
    }

    /// The record that `own` would make a `T` of.
    #[inline]
    pub fn peek<V: Borrow<T>>(self, record: &V) -> &T {
        record.borrow()
    }

    pub fn into_field<V, N, O: Fn(V) -> T, C, F>(
        self,
        own: O,
        column: C,
        field: F,
    ) -> OneRecord<V, O, C, IntoField<F>>
    where
        F: Fn(&mut T) -> &mut N,
    {
        IntoField::new(own, column, field)
    }

    pub fn gap<F: Fn(&T) -> Duration + Send + Sync>(self, gap: F) -> GapOf<F> {
        GapOf(gap)
    }

    pub fn whole<K, U, F>(self, _: Ty<K>, function: F) -> (Buffer<T>, Whole<F, U>, Ty<U>)
    where
        F: Fn(&K, Window, &[T], &mut WindowEmitter<U>) + Send + Sync,
    {
        (Buffer::default(), Whole::new(function), Ty::NEW)
    }

    pub fn process<K, S, U, F>(self, _: Ty<K>, function: F) -> Bound<T, S, U, F, NoTimers>
    where
        F: Fn(&K, &mut S, T, &mut Context<'_, U, NoTimers>) + Send + Sync,
    {
        (Closures(function, NoTimers, Ty::NEW), Ty::NEW, Ty::NEW)
    }

    pub fn process_with_timers<K, S, U, F, G>(
        self,
        _: Ty<K>,
        function: F,
        on_timer: G,
    ) -> Bound<T, S, U, F, TimerFn<G>>
    where
        F: Fn(&K, &mut S, T, &mut Context<'_, U>) + Send + Sync,
        G: Fn(&K, &mut S, Timestamp, &mut Context<'_, U>) + Send + Sync,
    {
        (
            Closures(function, TimerFn(on_timer), Ty::NEW),
            Ty::NEW,
            Ty::NEW,
        )
    }
}

/// Methods on the witness of the records of a join.
impl<A, B> Ty<Either<A, B>> {
    pub fn left(self) -> Ty<A> {
        Ty::NEW
    }

    pub fn right(self) -> Ty<B> {
        Ty::NEW
    }

    pub fn sides(self) -> Sides<A, B> {
        Sides::default()
    }

    pub fn co_group<K, U, F>(self, _: Ty<K>, function: F) -> (CoGroup<F, U>, Ty<U>)
    where
        F: Fn(&K, Window, &[A], &[B], &mut WindowEmitter<U>) + Send + Sync,
    {
        (CoGroup::new(function), Ty::NEW)
    }

    pub fn interval_join<J, L>(
        self,
        lower: i64,
        upper: i64,
        kind: J,
        late: L,
    ) -> IntervalJoin<A, B, J, L> {
        IntervalJoin::new(lower, upper, kind, late)
    }
}

/// The closures of a keyed `process`, and witnesses of their state and their results.
type Bound<T, S, U, F, G> = (Closures<T, S, U, F, G>, Ty<S>, Ty<U>);

pub struct Closures<T, S, U, F, G>(F, G, Ty<(T, S, U)>);

impl<T, S: Default, U, F, G> Closures<T, S, U, F, G> {
    pub fn process(self) -> Process<T, S, U, F, G> {
        Process::new(self.0, self.1)
    }
}

/// Methods on the witness of the key.
impl<K> Ty<K> {
    pub fn rolling<R: Yield>(
        self,
        reducer: R,
    ) -> Rolling<R, impl Fn(&K, R::Out) -> R::Out + Send + Sync> {
        Rolling::new(reducer, |_: &K, record| record)
    }

    pub fn rolling_pairs<R: Yield>(
        self,
        reducer: R,
    ) -> Rolling<R, impl Fn(&K, R::Out) -> (K, R::Out) + Send + Sync>
    where
        K: Clone,
    {
        Rolling::new(reducer, |key: &K, value| (key.clone(), value))
    }

    pub fn rules<R, P, F, L>(
        self,
        reducer: R,
        policy: P,
        function: F,
        late: L,
        lateness: Duration,
    ) -> Rules<K, R, P, F, L> {
        Rules::new(reducer, policy, function, late, lateness)
    }
}

impl<R: Yield> Ty<R> {
    pub fn finish<K, U, F>(self, _: Ty<K>, function: F) -> (Finish<F, U>, Ty<U>)
    where
        F: Fn(&K, Window, R::Out, &mut WindowEmitter<U>) + Send + Sync,
    {
        (Finish::new(function), Ty::NEW)
    }
}

// A trigger for `T` also serves a stream of `&T`.

impl<T, G: Trigger<T>> Ty<(T, G)> {
    pub fn trigger(&self, trigger: G) -> G {
        trigger
    }
}

impl<T, G: Trigger<T>> Ty<(&T, G), 1> {
    pub fn trigger(&self, trigger: G) -> Dereferencing<G> {
        Dereferencing(trigger)
    }
}

impl<T, G> Ty<(T, G), 2> {
    pub fn trigger(&self, trigger: G) -> G {
        trigger
    }
}

pub struct Dereferencing<G>(G);

impl<T, G: Trigger<T>> Trigger<&T> for Dereferencing<G> {
    type State = G::State;

    #[inline]
    fn on_record(&self, state: &mut G::State, record: &&T, ctx: &mut TriggerContext) -> Action {
        self.0.on_record(state, record, ctx)
    }

    fn on_timer(&self, state: &mut G::State, ctx: &mut TriggerContext) -> Action {
        self.0.on_timer(state, ctx)
    }

    fn on_end(&self, state: &mut G::State, ctx: &mut TriggerContext) -> Action {
        self.0.on_end(state, ctx)
    }

    fn merge(&self, state: &mut G::State, later: G::State) {
        self.0.merge(state, later);
    }

    fn is_idle(&self, state: &G::State) -> bool {
        self.0.is_idle(state)
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    fn describe(&self) -> String {
        self.0.describe()
    }
}
