//! `union` and `connect`.

use super::Ty;
use super::keying::Keying;
use crate::Either;
use crate::exec::KeyBy;
use crate::pipeline::Union;

type Merged<P, Q, W, T> = (Union<P, Q, W>, Ty<T>);

/// What makes a `T` of a record of either input.
pub trait Wrap<A, B, T>: Fn(Either<A, B>) -> T + Send {}

impl<A, B, T, W: Fn(Either<A, B>) -> T + Send> Wrap<A, B, T> for W {}

impl<A> Ty<A> {
    pub fn union<P, Q>(
        self,
        _: Self,
        left: P,
        right: Q,
        label: &'static str,
    ) -> Merged<P, Q, impl Wrap<A, A, A>, A> {
        let wrap = Either::into_inner;
        (
            Union {
                left,
                right,
                wrap,
                label,
            },
            self,
        )
    }

    pub fn connect<B, P, Q>(
        self,
        _: Ty<B>,
        left: P,
        right: Q,
        label: &'static str,
    ) -> Merged<P, Q, impl Wrap<A, B, Either<A, B>>, Either<A, B>> {
        let wrap = std::convert::identity;
        (
            Union {
                left,
                right,
                wrap,
                label,
            },
            Ty::NEW,
        )
    }
}

impl<L, K, A> Keying<L, K, A> {
    pub fn union<R>(self, other: Keying<R, K, A>) -> Keying<Unified<ByInput<L, R>>, K, A> {
        self.record
            .keyed((Unified(ByInput(self.key_by, other.key_by)), self.key))
    }

    pub fn connect<R, B>(self, other: Keying<R, K, B>) -> Keying<ByInput<L, R>, K, Either<A, B>> {
        Ty::NEW.keyed((ByInput(self.key_by, other.key_by), self.key))
    }
}

/// Each input's own key.
pub struct ByInput<L, R>(L, R);

impl<A, B, L: KeyBy<A>, R: KeyBy<B, Key = L::Key>> KeyBy<Either<A, B>> for ByInput<L, R> {
    type Key = L::Key;
    type Record = Either<L::Record, R::Record>;

    #[inline]
    fn key(&self, record: &Either<A, B>) -> L::Key {
        match record {
            Either::Left(record) => self.0.key(record),
            Either::Right(record) => self.1.key(record),
        }
    }

    #[inline]
    fn key_into(&self, record: &Either<A, B>, key: &mut L::Key) {
        match record {
            Either::Left(record) => self.0.key_into(record, key),
            Either::Right(record) => self.1.key_into(record, key),
        }
    }

    #[inline]
    fn lend<'a>(&self, record: &'a Either<A, B>) -> Option<&'a L::Key> {
        match record {
            Either::Left(record) => self.0.lend(record),
            Either::Right(record) => self.1.lend(record),
        }
    }

    #[inline]
    fn strip(&self, record: Either<A, B>) -> Self::Record {
        match record {
            Either::Left(record) => Either::Left(self.0.strip(record)),
            Either::Right(record) => Either::Right(self.1.strip(record)),
        }
    }
}

/// Forgets which input a record came from, once its key is known.
pub struct Unified<B>(B);

impl<T, R, B: KeyBy<T, Record = Either<R, R>>> KeyBy<T> for Unified<B> {
    type Key = B::Key;
    type Record = R;

    #[inline]
    fn key(&self, record: &T) -> B::Key {
        self.0.key(record)
    }

    #[inline]
    fn key_into(&self, record: &T, key: &mut B::Key) {
        self.0.key_into(record, key);
    }

    #[inline]
    fn lend<'a>(&self, record: &'a T) -> Option<&'a B::Key> {
        self.0.lend(record)
    }

    #[inline]
    fn strip(&self, record: T) -> R {
        self.0.strip(record).into_inner()
    }
}
