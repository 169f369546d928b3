//! The ways to find a record's key. None allocates for each record, unless the user's closure does.

use std::fmt::Debug;

use super::Ty;
use super::select::{Gives, Giving, Lending, Lends};
use crate::exec::KeyBy;
use crate::operator::Key;

/// A `key_by` that waits for its keyed stage, which will get records of type `R`.
pub struct Keying<B, K, R> {
    pub key_by: B,
    pub key: Ty<K>,
    pub record: Ty<R>,
}

impl<T> Ty<T> {
    pub fn keyed<B, K>(self, (key_by, key): (B, Ty<K>)) -> Keying<B, K, T> {
        Keying {
            key_by,
            key,
            record: self,
        }
    }
}

impl<K: Debug> Ty<K> {
    pub fn show(&self) -> fn(&K) -> Option<String> {
        |key| (size_of::<K>() > 0).then(|| format!("{key:?}"))
    }
}

impl<K> Ty<K, 1> {
    pub fn show(&self) -> fn(&K) -> Option<String> {
        |_| None
    }
}

/// A key that lies in the record. `A` is its [`KeyBy::alias`].
pub struct InPlace<F, A>(F, A);

/// Whether records of type `T` are references.
pub trait Alias<T>: Send + Sync {
    fn of(record: &T) -> Option<T>;
}

pub struct Reference;

impl<'a, T: ?Sized> Alias<&'a T> for Reference {
    #[inline]
    fn of(record: &&'a T) -> Option<&'a T> {
        Some(record)
    }
}

impl<T> Alias<T> for () {
    #[inline]
    fn of(_: &T) -> Option<T> {
        None
    }
}

impl<'a, T: ?Sized, K> Ty<(Lends, &'a T, K)> {
    pub fn key_by<F>(&self, select: Lending<&'a T, K, F>) -> (InPlace<F, Reference>, Ty<K>) {
        (InPlace(select.0, Reference), Ty::NEW)
    }
}

impl<T, K> Ty<(Lends, T, K), 1> {
    pub fn key_by<F>(&self, select: Lending<T, K, F>) -> (InPlace<F, ()>, Ty<K>) {
        (InPlace(select.0, ()), Ty::NEW)
    }
}

impl<T, K: Key, F: Fn(&T) -> &K + Send + Sync, A: Alias<T>> KeyBy<T> for InPlace<F, A> {
    type Key = K;
    type Record = T;

    #[inline]
    fn key(&self, record: &T) -> K {
        self.0(record).clone()
    }

    #[inline]
    fn key_into(&self, record: &T, key: &mut K) {
        key.clone_from(self.0(record));
    }

    #[inline]
    fn lend<'a>(&self, record: &'a T) -> Option<&'a K> {
        Some(self.0(record))
    }

    #[inline]
    fn alias(&self, record: &T) -> Option<T> {
        A::of(record)
    }

    #[inline]
    fn strip(&self, record: T) -> T {
        record
    }
}

/// The owned form of a `str` or a slice in the record.
pub struct Sliced<F>(F);

impl<T, V: ToOwned + ?Sized> Ty<(Lends, T, V), 2> {
    pub fn key_by<F>(&self, select: Lending<T, V, F>) -> (Sliced<F>, Ty<V::Owned>) {
        (Sliced(select.0), Ty::NEW)
    }
}

impl<T, V: ToOwned<Owned: Key> + ?Sized, F: Fn(&T) -> &V + Send + Sync> KeyBy<T> for Sliced<F> {
    type Key = V::Owned;
    type Record = T;

    #[inline]
    fn key(&self, record: &T) -> V::Owned {
        self.0(record).to_owned()
    }

    #[inline]
    fn key_into(&self, record: &T, key: &mut V::Owned) {
        self.0(record).clone_into(key);
    }

    #[inline]
    fn strip(&self, record: T) -> T {
        record
    }
}

/// A key that a closure makes.
pub struct Made<F>(F);

impl<K> Ty<(Gives, K)> {
    pub fn key_by<T, F>(&self, select: Giving<T, K, F>) -> (Made<F>, Ty<K>) {
        (Made(select.0), Ty::NEW)
    }
}

impl<T, K: Key, F: Fn(&T) -> K + Send + Sync> KeyBy<T> for Made<F> {
    type Key = K;
    type Record = T;

    #[inline]
    fn key(&self, record: &T) -> K {
        self.0(record)
    }

    #[inline]
    fn strip(&self, record: T) -> T {
        record
    }
}

/// The key of `window_all`.
pub fn no_key() -> ((), Ty<()>) {
    ((), Ty::NEW)
}

/// A tuple of keys, each with its witness.
pub trait Parts {
    type Joined;

    /// The key that is a tuple of them, and its witness.
    fn join(self) -> Self::Joined;
}

macro_rules! tuple_keys {
    ([$($index:tt $part:ident $key:ident)*] $($rest:tt)*) => {
        #[allow(unused_variables, clippy::unused_unit)]
        impl<T, $($part: KeyBy<T>),*> KeyBy<T> for ($($part,)*) {
            type Key = ($($part::Key,)*);
            type Record = T;

            #[inline]
            fn key(&self, record: &T) -> Self::Key {
                ($(self.$index.key(record),)*)
            }

            #[inline]
            fn key_into(&self, record: &T, key: &mut Self::Key) {
                $(self.$index.key_into(record, &mut key.$index);)*
            }

            #[inline]
            fn strip(&self, record: T) -> T {
                record
            }
        }

        impl<$($part, $key),*> Parts for ($(($part, Ty<$key>),)*) {
            type Joined = (($($part,)*), Ty<($($key,)*)>);

            fn join(self) -> Self::Joined {
                (($(self.$index.0,)*), Ty::NEW)
            }
        }

        tuple_keys!(@grow [$($index $part $key)*] $($rest)*);
    };
    (@grow [$($done:tt)*] $index:tt $part:ident $key:ident $($rest:tt)*) => {
        tuple_keys!([$($done)* $index $part $key] $($rest)*);
    };
    (@grow $done:tt) => {};
}

tuple_keys!([] 0 B0 K0 1 B1 K1 2 B2 K2 3 B3 K3 4 B4 K4 5 B5 K5 6 B6 K6 7 B7 K7 8 B8 K8 9 B9 K9 10 B10 K10 11 B11 K11);
