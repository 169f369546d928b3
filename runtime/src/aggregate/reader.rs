//! How a fold gets at its value, such that nothing else has to cross threads.
//!
//! A [`Reader`] either takes a copy of the value while the record is at hand, or borrows it later
//! and so [`Needs`] the record to come along.

/// Records with an `#[event(value)]` field.
pub trait Valued {
    /// The field's type.
    type Value: ?Sized;

    /// The field.
    fn value(&self) -> &Self::Value;
}

impl<T: Valued> Valued for &T {
    type Value = T::Value;

    #[inline]
    fn value(&self) -> &T::Value {
        (**self).value()
    }
}

/// Whether the record itself has to reach the key's thread: a `bool` in the type system.
pub trait Needs {
    /// The record, or `()`.
    type Kept<T>;
    /// What this and `N` need together.
    type Or<N: Needs>: Needs;

    /// Keeps the record or drops it.
    fn keep<T>(record: T) -> Self::Kept<T>;

    /// The record, if it was kept.
    fn get<T>(kept: &Self::Kept<T>) -> Option<&T>;
}

pub struct TheRecord;

pub struct NoRecord;

impl Needs for TheRecord {
    type Kept<T> = T;
    type Or<N: Needs> = Self;

    #[inline]
    fn keep<T>(record: T) -> T {
        record
    }

    #[inline]
    fn get<T>(record: &T) -> Option<&T> {
        Some(record)
    }
}

impl Needs for NoRecord {
    type Kept<T> = ();
    type Or<N: Needs> = N;

    #[inline]
    fn keep<T>(_: T) {}

    #[inline]
    fn get<T>((): &()) -> Option<&T> {
        None
    }
}

/// Reads one value of a `T`.
pub trait Reader<T>: Send + Sync {
    type Value: ?Sized;
    /// What it takes from the record before that crosses threads.
    type Carried: Send;
    type Needs: Needs;

    fn carry(&self, record: &T) -> Self::Carried;

    /// Calls `then` with the value. `record` is there if `Needs` asks for it.
    fn read<O>(
        &self,
        carried: &Self::Carried,
        record: Option<&T>,
        then: impl FnOnce(&Self::Value) -> O,
    ) -> O;

    /// Carries and reads in one go.
    #[inline]
    fn read_now<O>(&self, record: &T, then: impl FnOnce(&Self::Value) -> O) -> O {
        self.read(&self.carry(record), Some(record), then)
    }
}

/// Reads nothing.
pub struct Nothing;

impl<T> Reader<T> for Nothing {
    type Value = ();
    type Carried = ();
    type Needs = NoRecord;

    #[inline]
    fn carry(&self, _: &T) {}

    #[inline]
    fn read<O>(&self, (): &(), _: Option<&T>, then: impl FnOnce(&()) -> O) -> O {
        then(&())
    }
}

/// Carries what a closure makes of the record.
pub struct Computed<F>(pub(super) F);

impl<T, V: Send, F: Fn(&T) -> V + Send + Sync> Reader<T> for Computed<F> {
    type Value = V;
    type Carried = V;
    type Needs = NoRecord;

    #[inline]
    fn carry(&self, record: &T) -> V {
        self.0(record)
    }

    #[inline]
    fn read<O>(&self, value: &V, _: Option<&T>, then: impl FnOnce(&V) -> O) -> O {
        then(value)
    }
}

/// Borrows the whole record.
pub struct Whole;

impl<T> Reader<T> for Whole {
    type Value = T;
    type Carried = ();
    type Needs = TheRecord;

    #[inline]
    fn carry(&self, _: &T) {}

    #[inline]
    fn read<O>(&self, (): &(), record: Option<&T>, then: impl FnOnce(&T) -> O) -> O {
        then(record.expect("this reader asked for the record"))
    }
}

/// Borrows the record's `#[event(value)]` field.
pub struct Marked;

impl<T: Valued> Reader<T> for Marked {
    type Value = T::Value;
    type Carried = ();
    type Needs = TheRecord;

    #[inline]
    fn carry(&self, _: &T) {}

    #[inline]
    fn read<O>(&self, (): &(), record: Option<&T>, then: impl FnOnce(&T::Value) -> O) -> O {
        Whole.read(&(), record, |record| then(record.value()))
    }
}

/// Borrows a part of the record.
pub struct Borrowed<F>(pub(super) F);

impl<T, V: ?Sized, F: Fn(&T) -> &V + Send + Sync> Reader<T> for Borrowed<F> {
    type Value = V;
    type Carried = ();
    type Needs = TheRecord;

    #[inline]
    fn carry(&self, _: &T) {}

    #[inline]
    fn read<O>(&self, (): &(), record: Option<&T>, then: impl FnOnce(&V) -> O) -> O {
        Whole.read(&(), record, |record| then(self.0(record)))
    }
}

/// Carries a copy of what `R` reads.
pub struct Copied<R>(pub(super) R);

impl<T, R: Reader<T, Value: Copy + Send>> Reader<T> for Copied<R> {
    type Value = R::Value;
    type Carried = R::Value;
    type Needs = NoRecord;

    #[inline]
    fn carry(&self, record: &T) -> R::Value {
        self.0.read_now(record, |value| *value)
    }

    #[inline]
    fn read<O>(&self, value: &R::Value, _: Option<&T>, then: impl FnOnce(&R::Value) -> O) -> O {
        then(value)
    }
}

/// Reads through the reference that `R` reads.
pub struct Peeled<R>(pub(super) R);

impl<'a, T, V: 'a, R: Reader<T, Value = &'a V>> Reader<T> for Peeled<R> {
    type Value = V;
    type Carried = R::Carried;
    type Needs = R::Needs;

    #[inline]
    fn carry(&self, record: &T) -> R::Carried {
        self.0.carry(record)
    }

    #[inline]
    fn read<O>(&self, carried: &R::Carried, record: Option<&T>, then: impl FnOnce(&V) -> O) -> O {
        self.0.read(carried, record, |value| then(value))
    }
}
