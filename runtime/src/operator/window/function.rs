//! What a firing emits.

use std::marker::PhantomData;

use super::{Firing, Windowed};
use crate::Window;
use crate::aggregate::Overflow;
use crate::operator::{Reducer, WindowEmitter, Yield};

/// Which window fires, and how.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub(super) window: Window,
    pub(super) firing: Firing,
}

/// Turns what `R` has kept of one key's window into results.
pub trait WindowFunction<K, R: Reducer>: Send + Sync {
    /// The results.
    type Out: Send;

    /// Fires a window that stays open. A lone result is returned, and need not pass through `out`.
    fn fire(
        &self,
        reducer: &R,
        key: &K,
        occasion: Occasion,
        acc: &R::Acc,
        out: &mut WindowEmitter<Self::Out>,
    ) -> Result<Option<Self::Out>, Overflow>;

    /// Fires a window for the last time. It may give back an empty accumulator to use again.
    #[inline]
    fn close(
        &self,
        reducer: &R,
        key: &K,
        occasion: Occasion,
        acc: R::Acc,
        out: &mut WindowEmitter<Self::Out>,
    ) -> Result<Closed<Self::Out, R::Acc>, Overflow> {
        self.fire(reducer, key, occasion, &acc, out)
            .map(|result| result.map_or(Closed::Emitted, Closed::Result))
    }
}

/// What is left of a window that has fired for the last time.
pub enum Closed<T, A> {
    /// Its one result, which need not pass through the emitter.
    Result(T),
    /// Nothing.
    Emitted,
    /// An emptied accumulator.
    Spare(A),
}

/// Emits the reducer's result as a [`Windowed`].
pub struct Plain;

impl<K: Clone + Send, R: Yield<Out: Send>> WindowFunction<K, R> for Plain {
    type Out = Windowed<K, R::Out>;

    #[inline]
    fn fire(
        &self,
        reducer: &R,
        key: &K,
        Occasion { window, firing }: Occasion,
        acc: &R::Acc,
        _: &mut WindowEmitter<Self::Out>,
    ) -> Result<Option<Self::Out>, Overflow> {
        Ok(Some(Windowed {
            key: key.clone(),
            window,
            value: reducer.result(acc)?,
            firing,
        }))
    }

    #[inline]
    fn close(
        &self,
        reducer: &R,
        key: &K,
        Occasion { window, firing }: Occasion,
        acc: R::Acc,
        _: &mut WindowEmitter<Self::Out>,
    ) -> Result<Closed<Self::Out, R::Acc>, Overflow> {
        Ok(Closed::Result(Windowed {
            key: key.clone(),
            window,
            value: reducer.finish(acc)?,
            firing,
        }))
    }
}

/// `aggregate(a, |key, window, value, out| …)`, which emits `T`s.
pub struct Finish<F, T>(F, PhantomData<fn() -> T>);

impl<F, T> Finish<F, T> {
    /// Wraps the user's closure.
    pub fn new(closure: F) -> Self {
        Self(closure, PhantomData)
    }
}

impl<K, R: Yield, F, T: Send> WindowFunction<K, R> for Finish<F, T>
where
    F: Fn(&K, Window, R::Out, &mut WindowEmitter<T>) + Send + Sync,
{
    type Out = T;

    #[inline]
    fn fire(
        &self,
        reducer: &R,
        key: &K,
        occasion: Occasion,
        acc: &R::Acc,
        out: &mut WindowEmitter<T>,
    ) -> Result<Option<T>, Overflow> {
        self.0(key, occasion.window, reducer.result(acc)?, out);
        Ok(None)
    }

    #[inline]
    fn close(
        &self,
        reducer: &R,
        key: &K,
        occasion: Occasion,
        acc: R::Acc,
        out: &mut WindowEmitter<T>,
    ) -> Result<Closed<T, R::Acc>, Overflow> {
        self.0(key, occasion.window, reducer.finish(acc)?, out);
        Ok(Closed::Emitted)
    }
}

/// `process(|key, window, records, out| …)`, which emits `T`s.
pub struct Whole<F, T>(F, PhantomData<fn() -> T>);

impl<F, T> Whole<F, T> {
    /// Wraps the user's closure.
    pub fn new(closure: F) -> Self {
        Self(closure, PhantomData)
    }
}

impl<K, V, R: Reducer<Acc = Vec<V>>, F, T: Send> WindowFunction<K, R> for Whole<F, T>
where
    F: Fn(&K, Window, &[V], &mut WindowEmitter<T>) + Send + Sync,
{
    type Out = T;

    #[inline]
    fn fire(
        &self,
        _: &R,
        key: &K,
        occasion: Occasion,
        records: &Vec<V>,
        out: &mut WindowEmitter<T>,
    ) -> Result<Option<T>, Overflow> {
        self.0(key, occasion.window, records, out);
        Ok(None)
    }

    #[inline]
    fn close(
        &self,
        _: &R,
        key: &K,
        occasion: Occasion,
        mut records: Vec<V>,
        out: &mut WindowEmitter<T>,
    ) -> Result<Closed<T, Vec<V>>, Overflow> {
        self.0(key, occasion.window, &records, out);
        // Otherwise every buffer would in time grow to the size of the busiest key's.
        if records.capacity() > 16 + 4 * records.len() {
            return Ok(Closed::Emitted);
        }
        records.clear();
        Ok(Closed::Spare(records))
    }
}
