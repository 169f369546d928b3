use std::marker::PhantomData;
use std::ops::Deref;

/// A witness of the type `T`.
///
/// Each `RANK` derefs to the next. So a method that is written for several ranks resolves to the
/// first whose bounds hold, which chooses by type where blanket impls would overlap. In generic
/// code, only the bounds that are declared there count.
pub struct Ty<T: ?Sized, const RANK: u8 = 0>(PhantomData<fn(&T) -> &T>);

impl<T: ?Sized> Ty<T> {
    pub(super) const NEW: Self = Self(PhantomData);

    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T> Ty<T> {
    /// A witness of both types, for a choice that depends on both.
    pub fn with<U>(self, _: &U) -> Ty<(T, U)> {
        Ty::NEW
    }

    pub fn and<U>(self, _: Ty<U>) -> Ty<(T, U)> {
        Ty::NEW
    }

    pub fn phantom(self) -> PhantomData<T> {
        PhantomData
    }
}

impl<T: ?Sized> Clone for Ty<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Ty<T> {}

macro_rules! ranks {
    ($($rank:literal => $next:literal),*) => {$(
        impl<T: ?Sized> Deref for Ty<T, $rank> {
            type Target = Ty<T, $next>;

            fn deref(&self) -> &Self::Target {
                &Ty(PhantomData)
            }
        }
    )*};
}

// Spelled out, as rust-analyzer does not work out `{ RANK + 1 }`.
ranks!(0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6, 6 => 7, 7 => 8, 8 => 9);
