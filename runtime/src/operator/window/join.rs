//! The window functions of two streams.

use std::marker::PhantomData;

use super::function::Occasion;
use super::{WindowFunction, Windowed};
use crate::Window;
use crate::aggregate::Overflow;
use crate::operator::{Reducer, WindowEmitter};

/// Which records a join keeps when they have no partner.
pub trait JoinKind<A, B>: Send + Sync {
    /// A result.
    type Pair: Send;
    /// Notes whether a left record that waits has found a partner.
    type Paired: From<bool> + Into<bool> + Send;
    /// Whether `left_only` gives anything.
    const HAS_LEFT_ONLY: bool = true;

    /// The result for two partners.
    fn both(left: A, right: B) -> Self::Pair;

    /// The result for a left record with no partner, if it has one.
    fn left_only(_left: impl FnOnce() -> A) -> Option<Self::Pair> {
        None
    }

    /// The result for a right record with no partner, if it has one.
    fn right_only(_right: impl FnOnce() -> B) -> Option<Self::Pair> {
        None
    }
}

/// `join`.
pub struct Inner;

impl<A: Send, B: Send> JoinKind<A, B> for Inner {
    type Pair = (A, B);
    type Paired = Unnoted;
    const HAS_LEFT_ONLY: bool = false;

    fn both(left: A, right: B) -> Self::Pair {
        (left, right)
    }
}

/// Where no record is given alone, each may as well count as paired, which takes no room.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(from = "bool", into = "bool")]
pub struct Unnoted;

impl From<bool> for Unnoted {
    #[inline]
    fn from(_: bool) -> Self {
        Self
    }
}

impl From<Unnoted> for bool {
    #[inline]
    fn from(_: Unnoted) -> Self {
        true
    }
}

/// `left_join`.
pub struct Left;

impl<A: Send, B: Send> JoinKind<A, B> for Left {
    type Pair = (A, Option<B>);
    type Paired = bool;

    fn both(left: A, right: B) -> Self::Pair {
        (left, Some(right))
    }

    fn left_only(left: impl FnOnce() -> A) -> Option<Self::Pair> {
        Some((left(), None))
    }
}

/// `outer_join`.
pub struct Outer;

impl<A: Send, B: Send> JoinKind<A, B> for Outer {
    type Pair = (Option<A>, Option<B>);
    type Paired = bool;

    fn both(left: A, right: B) -> Self::Pair {
        (Some(left), Some(right))
    }

    fn left_only(left: impl FnOnce() -> A) -> Option<Self::Pair> {
        Some((Some(left()), None))
    }

    fn right_only(right: impl FnOnce() -> B) -> Option<Self::Pair> {
        Some((None, Some(right())))
    }
}

/// Emits every pair in a window, left records outermost.
pub struct Join<J>(pub J);

impl<K: Clone + Send, A: Clone, B: Clone, R, J> WindowFunction<K, R> for Join<J>
where
    R: Reducer<Acc = (Vec<A>, Vec<B>)>,
    J: JoinKind<A, B>,
{
    type Out = Windowed<K, J::Pair>;

    fn fire(
        &self,
        _: &R,
        key: &K,
        Occasion { window, firing }: Occasion,
        (left, right): &R::Acc,
        out: &mut WindowEmitter<Self::Out>,
    ) -> Result<Option<Self::Out>, Overflow> {
        let mut emit = |value| {
            out.emit(Windowed {
                key: key.clone(),
                window,
                value,
                firing,
            })
        };
        if right.is_empty() {
            left.iter()
                .filter_map(|a| J::left_only(|| a.clone()))
                .for_each(emit);
        } else if left.is_empty() {
            right
                .iter()
                .filter_map(|b| J::right_only(|| b.clone()))
                .for_each(emit);
        } else {
            for a in left {
                right
                    .iter()
                    .for_each(|b| emit(J::both(a.clone(), b.clone())));
            }
        }
        Ok(None)
    }
}

/// `co_group(…, |key, window, left, right, out| …)`, which emits `T`s.
pub struct CoGroup<F, T>(F, PhantomData<fn() -> T>);

impl<F, T> CoGroup<F, T> {
    /// Wraps the user's closure.
    pub fn new(closure: F) -> Self {
        Self(closure, PhantomData)
    }
}

impl<K, A, B, R, F, T: Send> WindowFunction<K, R> for CoGroup<F, T>
where
    R: Reducer<Acc = (Vec<A>, Vec<B>)>,
    F: Fn(&K, Window, &[A], &[B], &mut WindowEmitter<T>) + Send + Sync,
{
    type Out = T;

    fn fire(
        &self,
        _: &R,
        key: &K,
        occasion: Occasion,
        (left, right): &R::Acc,
        out: &mut WindowEmitter<T>,
    ) -> Result<Option<Self::Out>, Overflow> {
        self.0(key, occasion.window, left, right, out);
        Ok(None)
    }
}
