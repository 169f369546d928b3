//! Tells whether what looks like a mistake to the macro is one. Each gives a witness of [`Slip`] if
//! so, and of `()` if not.

use super::Ty;

pub struct Slip;

// A key that points into a field. If the record is itself a reference, the key outlives that.

impl<T> Ty<T> {
    pub fn field<V>(self, _: impl Fn(&T) -> &V) -> Ty<(T, V)> {
        Ty::NEW
    }
}

impl<T: ?Sized> Ty<&T> {
    pub fn reference(&self) -> Ty<()> {
        Ty::NEW
    }
}

impl<T> Ty<T, 1> {
    pub fn reference(&self) -> Ty<Slip> {
        Ty::NEW
    }
}

impl<T: ?Sized, V> Ty<(&T, V)> {
    pub fn view(&self) -> Ty<()> {
        Ty::NEW
    }
}

impl<T> Ty<(T, String), 1> {
    pub fn view(&self) -> Ty<Slip> {
        Ty::NEW
    }
}

impl<T> Ty<T, 2> {
    pub fn view(&self) -> Ty<()> {
        Ty::NEW
    }
}

// A call with no arguments, where a function is wanted.

impl<R, F: Fn() -> R> Ty<F> {
    pub fn called(&self) -> Ty<()> {
        Ty::NEW
    }
}

impl<T> Ty<T, 1> {
    pub fn called(&self) -> Ty<Slip> {
        Ty::NEW
    }
}

// A name that nothing defines. Only a type that is still open can become `Slip`.

impl Ty<Slip> {
    pub fn definition(&self) -> Ty<Slip> {
        Ty::NEW
    }
}

impl<T> Ty<T, 1> {
    pub fn definition(&self) -> Ty<()> {
        Ty::NEW
    }
}
