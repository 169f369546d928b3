//! Selectors: closures on `&T` that lend a part of the record, or give a new value.

use std::marker::PhantomData;

use super::Ty;
use crate::aggregate::wiring::{Borrowed, Computed, Draft};

pub struct Lends;
pub struct Gives;

pub struct Lending<T, V: ?Sized, F>(pub(super) F, Ty<T>, Ty<V>);
pub struct Giving<T, V, F>(pub(super) F, Ty<T>, Ty<V>);

impl Lends {
    pub fn bind<T, V: ?Sized, F: Fn(&T) -> &V + Send + Sync>(
        self,
        record: Ty<T>,
        select: F,
    ) -> Lending<T, V, F> {
        Lending(select, record, Ty::NEW)
    }
}

impl Gives {
    pub fn bind<T, V, F: Fn(&T) -> V + Send + Sync>(
        self,
        record: Ty<T>,
        select: F,
    ) -> Giving<T, V, F> {
        Giving(select, record, Ty::NEW)
    }
}

impl<T> Ty<T> {
    /// What `probe` would give, which depends on types alone.
    pub fn probe<A: Access>(self, _probe: impl Fn(&T) -> A) -> A {
        A::NEW
    }
}

pub trait Access {
    const NEW: Self;
}

impl Access for Lends {
    const NEW: Self = Self;
}

impl Access for Gives {
    const NEW: Self = Self;
}

impl<V: ?Sized> Ty<&V> {
    pub fn access(&self) -> Lends {
        Lends
    }
}

impl<V> Ty<V, 1> {
    pub fn access(&self) -> Gives {
        Gives
    }
}

impl<T, V: ?Sized, F: Fn(&T) -> &V> Lending<T, V, F> {
    pub fn result(&self) -> Ty<(Lends, T, V)> {
        Ty::NEW
    }

    #[inline]
    pub fn get<'a>(&self, record: &'a T) -> &'a V {
        self.0(record)
    }

    #[inline]
    pub fn view<'a>(&self, value: &&'a V) -> &'a V {
        value
    }

    pub fn draft<A>(self, aggregate: A) -> Draft<T, A, Borrowed<F>> {
        Draft::new(PhantomData, aggregate).field(self.0)
    }
}

impl<T, V, F: Fn(&T) -> V> Giving<T, V, F> {
    pub fn result(&self) -> Ty<(Gives, V)> {
        Ty::NEW
    }

    #[inline]
    pub fn get(&self, record: &T) -> V {
        self.0(record)
    }

    #[inline]
    pub fn view<'a>(&self, value: &'a V) -> &'a V {
        value
    }

    pub fn draft<A>(self, aggregate: A) -> Draft<T, A, Computed<F>> {
        Draft::new(PhantomData, aggregate).computed(self.0)
    }
}
