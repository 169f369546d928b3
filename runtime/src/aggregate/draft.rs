//! Turns an aggregate as the user wrote it into a [`Column`].
//!
//! The macro sees only tokens: `Avg` may be ours or the user's, and `vc` a number, an `Option` or
//! a `String`. So it emits the same chain for all, and the types decide each step:
//!
//! ```text
//! Draft::new(PhantomData::<T>, Avg)   // or `Quantile.with(q)`, `TopN.with(n)`, `{expr}`
//!     .field(|r| &r.vc)               // or `.computed(|r| …)`, `.bare()`
//!     .carry().adapt().specialize().column()
//! ```
//!
//! Each step is a method on several *rungs*, each of which derefs to the next. Method lookup takes
//! the first rung whose bounds hold. The last has none, so a misuse shows only where the column is
//! used. In generic code, a step sees only the bounds that are declared there.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::builtin::{Builtin, KeepsRecords, Specialized};
use super::columns::Column;
use super::custom::{InOrder, NoMerge, WithMerge};
use super::reader::{Borrowed, Computed, Copied, Marked, Nothing, Peeled, Reader, Valued, Whole};
use super::skip_none::SkipNone;
use super::{Aggregate, Count, Merge, Sum};

/// The aggregate `A` with the reader `R` of its value in a `T`.
pub struct Draft<T, A, R>(Rung1<T, A, R>);
pub struct Rung1<T, A, R>(Rung2<T, A, R>);
pub struct Rung2<T, A, R>(Rung3<T, A, R>);
pub struct Rung3<T, A, R>(Rung4<T, A, R>);
pub struct Rung4<T, A, R>(Rung5<T, A, R>);
pub struct Rung5<T, A, R>(Rung6<T, A, R>);
pub struct Rung6<T, A, R>(Option<(A, R)>, PhantomData<fn(T) -> T>);

macro_rules! ladder {
    ($($rung:ident => $next:ident),*) => {$(
        impl<T, A, R> Deref for $rung<T, A, R> {
            type Target = $next<T, A, R>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<T, A, R> DerefMut for $rung<T, A, R> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    )*};
}

ladder!(Draft => Rung1, Rung1 => Rung2, Rung2 => Rung3, Rung3 => Rung4, Rung4 => Rung5, Rung5 => Rung6);

fn draft<T, A, R>(aggregate: A, reader: R) -> Draft<T, A, R> {
    let last = Rung6(Some((aggregate, reader)), PhantomData);
    Draft(Rung1(Rung2(Rung3(Rung4(Rung5(last))))))
}

impl<T, A, R> Rung6<T, A, R> {
    fn take(&mut self) -> (A, R) {
        self.0.take().expect("each draft takes one step")
    }

    fn step<B, S>(
        &mut self,
        aggregate: impl FnOnce(A) -> B,
        reader: impl FnOnce(R) -> S,
    ) -> Draft<T, B, S> {
        let (old_aggregate, old_reader) = self.take();
        draft(aggregate(old_aggregate), reader(old_reader))
    }

    fn with_record<K>(&mut self, record: K) -> Column<A, R, K> {
        let (fold, value) = self.take();
        Column {
            fold,
            value,
            record,
        }
    }
}

fn same<X>(value: X) -> X {
    value
}

// The selector.

impl<T, A> Draft<T, A, ()> {
    /// Starts from the aggregate's own token.
    pub fn new(_: PhantomData<T>, aggregate: A) -> Self {
        draft(aggregate, ())
    }

    /// Reads a part of the record.
    pub fn field<V: ?Sized, F: Fn(&T) -> &V>(&mut self, field: F) -> Draft<T, A, Borrowed<F>> {
        self.step(same, |()| Borrowed(field))
    }

    /// Reads what a closure makes of the record.
    pub fn computed<V, F: Fn(&T) -> V>(&mut self, closure: F) -> Draft<T, A, Computed<F>> {
        self.step(same, |()| Computed(closure))
    }
}

impl<T> Rung1<T, Count, ()> {
    pub fn bare(&mut self) -> Draft<T, Count, Nothing> {
        self.step(same, |()| Nothing)
    }
}

impl<T: Valued, A: Builtin> Rung2<T, A, ()> {
    pub fn bare(&mut self) -> Draft<T, A, Marked> {
        self.step(same, |()| Marked)
    }
}

impl<T, A> Rung6<T, A, ()> {
    pub fn bare(&mut self) -> Draft<T, A, Whole> {
        self.step(same, |()| Whole)
    }
}

// `carry`: a value that is `Copy` crosses threads without its record.

impl<T, A, R: Reader<T, Value: Copy + Send>> Rung1<T, A, R> {
    pub fn carry(&mut self) -> Draft<T, A, Copied<R>> {
        self.step(same, Copied)
    }
}

impl<T, A, R> Rung6<T, A, R> {
    pub fn carry(&mut self) -> Draft<T, A, R> {
        self.step(same, same)
    }
}

// `adapt`: a user's aggregate becomes a fold, and references are read through.

impl<T, A: Merge<R::Value>, R: Reader<T>> Draft<T, A, R> {
    /// Makes a fold of a user's aggregate.
    pub fn adapt(&mut self) -> Draft<T, InOrder<A, WithMerge>, R> {
        self.step(|own| InOrder(own, WithMerge), same)
    }
}

impl<T, A: Aggregate<R::Value>, R: Reader<T>> Rung1<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, InOrder<A, NoMerge>, R> {
        self.step(|own| InOrder(own, NoMerge), same)
    }
}

impl<'a, T, V: 'a, A: Merge<V>, R: Reader<T, Value = &'a V>> Rung2<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, InOrder<A, WithMerge>, Peeled<R>> {
        self.step(|own| InOrder(own, WithMerge), Peeled)
    }
}

impl<'a, T, V: 'a, A: Aggregate<V>, R: Reader<T, Value = &'a V>> Rung3<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, InOrder<A, NoMerge>, Peeled<R>> {
        self.step(|own| InOrder(own, NoMerge), Peeled)
    }
}

impl<'a, T, V: Copy + Send + 'a, A, R: Reader<T, Value = &'a V>> Rung4<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, A, Copied<Peeled<R>>> {
        self.step(same, |reader| Copied(Peeled(reader)))
    }
}

impl<'a, T, V: 'a, A, R: Reader<T, Value = &'a V>> Rung5<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, A, Peeled<R>> {
        self.step(same, Peeled)
    }
}

impl<T, A, R> Rung6<T, A, R> {
    pub fn adapt(&mut self) -> Draft<T, A, R> {
        self.step(same, same)
    }
}

// `settle`: a sum's type follows from its values' type, so one of unsuffixed literals would have none
// until the end of the user's function. They become `i32` or `f64` here, as they would there.

macro_rules! settle {
    ($($rung:ident: $value:ty),*) => {$(
        impl<T, R: Reader<T, Value = $value>> $rung<T, Sum, R> {
            pub fn settle(&mut self) -> Draft<T, Sum, R> {
                self.step(same, same)
            }
        }
    )*};
}

settle!(Rung1: i32, Rung2: f64, Rung3: Option<i32>, Rung4: Option<f64>);

impl<T, A, R> Rung6<T, A, R> {
    pub fn settle(&mut self) -> Draft<T, A, R> {
        self.step(same, same)
    }
}

// `specialize`: the fold that suits the value's type, skipping `None` if it is an `Option`.

impl<T, V, A: Specialized<V>, R: Reader<T, Value = V>> Rung1<T, A, R> {
    pub fn specialize(&mut self) -> Draft<T, A::Fold, R> {
        self.step(|_| A::Fold::default(), same)
    }
}

impl<T, V, A: Builtin + Specialized<V>, R: Reader<T, Value = Option<V>>> Rung2<T, A, R> {
    pub fn specialize(&mut self) -> Draft<T, SkipNone<A::Fold, A::IfEmpty>, R> {
        self.step(|_| SkipNone(A::Fold::default(), PhantomData), same)
    }
}

impl<T, V, A: Builtin, R: Reader<T, Value = Option<V>>> Rung3<T, A, R> {
    pub fn specialize(&mut self) -> Draft<T, SkipNone<A, A::IfEmpty>, R> {
        self.step(|fold| SkipNone(fold, PhantomData), same)
    }
}

impl<T, A, R> Rung6<T, A, R> {
    pub fn specialize(&mut self) -> Draft<T, A, R> {
        self.step(same, same)
    }
}

// `column`: hands the record to the folds that keep it.

impl<'a, T, A: KeepsRecords, R: Reader<&'a T>> Rung1<&'a T, A, R> {
    pub fn column(&mut self) -> Column<A, R, Peeled<Whole>> {
        self.with_record(Peeled(Whole))
    }
}

impl<T, A: KeepsRecords, R: Reader<T>> Rung2<T, A, R> {
    pub fn column(&mut self) -> Column<A, R, Whole> {
        self.with_record(Whole)
    }
}

impl<T, A, R> Rung6<T, A, R> {
    pub fn column(&mut self) -> Column<A, R, Nothing> {
        self.with_record(Nothing)
    }
}
