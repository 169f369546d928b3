//! Makes a pipeline of a head. `Ty::of(&head).head()` picks the first kind that fits.

use super::Ty;
use super::need;
use super::timing::TimeOf;
use crate::flow::Reject;
use crate::pipeline::{Read, Timed, Untimed};
use crate::source::{Channel, Live, Pulled, Pushed, Receive, Slice};
use crate::{Pipeline, Source, TimedPipeline};

/// A head that is a pipeline, and is known to have time if `H` is `Timed`.
pub struct Continued<H>(TimeOf<H, Timed>);

impl<H> Continued<H> {
    pub fn open<P: Pipeline>(self, pipeline: P) -> (P, Ty<P::Item>, TimeOf<H, Timed>) {
        (pipeline, Ty::NEW, self.0)
    }
}

/// A head `H` of which a source `S` of `T`s can be made.
pub struct Opener<H, S, T>(fn(H) -> S, Ty<T>);

type Opened<S, T> = (Read<S>, Ty<Result<T, Reject>>, TimeOf<Untimed, Untimed>);

impl<H, S, T> Opener<H, S, T> {
    pub fn open(self, head: H) -> Opened<S, T> {
        (Read::new(self.0(head)), Ty::NEW, TimeOf::NEW)
    }
}

/// Collections whose records lie side by side, so that a chunk is a slice of them.
pub trait Contiguous<'a> {
    type Element: 'a;

    fn slice(self) -> &'a [Self::Element];
}

macro_rules! contiguous {
    ($([$($generics:tt)*] $collection:ty => $slice:expr;)*) => {$(
        impl<'a, T, $($generics)*> Contiguous<'a> for $collection {
            type Element = T;

            fn slice(self) -> &'a [T] {
                let slice: fn(Self) -> &'a [T] = $slice;
                slice(self)
            }
        }
    )*};
}

contiguous! {
    [] &'a [T] => |slice| slice;
    [] &'a Vec<T> => |vec| vec;
    [] &'a Box<[T]> => |boxed| boxed;
    [const N: usize] &'a [T; N] => |array| array;
    [] std::slice::Iter<'a, T> => |iter| iter.as_slice();
}

impl<P: TimedPipeline> Ty<P, 0> {
    pub fn head(&self) -> Continued<Timed> {
        Continued(TimeOf::NEW)
    }
}

impl<P: Pipeline> Ty<P, 1> {
    pub fn head(&self) -> Continued<Untimed> {
        Continued(TimeOf::NEW)
    }
}

impl<S: Source> Ty<S, 2> {
    pub fn head(&self) -> Opener<S, S, S::Item> {
        Opener(|source| source, Ty::NEW)
    }
}

impl<'a, C: Contiguous<'a, Element: Sync>> Ty<C, 3> {
    pub fn head(&self) -> Opener<C, Slice<'a, C::Element>, &'a C::Element> {
        Opener(|collection| Slice::new(collection.slice()), Ty::NEW)
    }
}

impl<R: Receive> Ty<R, 4> {
    pub fn head(&self) -> Opener<R, Channel<R>, R::Item> {
        Opener(Channel::new, Ty::NEW)
    }
}

impl<I: IntoIterator> Ty<Live<I>, 5> {
    pub fn head(&self) -> Opener<Live<I>, Pushed<I::IntoIter>, I::Item>
    where
        Pushed<I::IntoIter>: Source,
    {
        Opener(Pushed::new, Ty::NEW)
    }
}

/// As an iterator, it would lose its error.
impl<T, E> Ty<Result<T, E>, 5> {
    pub fn head<Unknown>(&self) -> Unknown
    where
        Result<T, E>: need::Source,
    {
        unreachable!("it is no source")
    }
}

/// These are sources unless their records cannot be read.
macro_rules! unreadable {
    ($($feature:literal: $source:ident),*) => {$(
        #[cfg(feature = $feature)]
        impl<T> Ty<crate::source::$source<T>, 5> {
            pub fn head<Unknown>(&self) -> Unknown
            where
                T: need::Deserializable,
            {
                unreachable!("its records are not `Deserialize`")
            }
        }
    )*};
}

unreadable!("csv": ReadCsv, "jsonl": ReadJsonl, "parquet": ReadParquet);

impl<I: IntoIterator<Item: Send>> Ty<I, 6> {
    pub fn head(&self) -> Opener<I, Pulled<I::IntoIter>, I::Item> {
        Opener(|records| Pulled::new(records.into_iter()), Ty::NEW)
    }
}

#[cfg(feature = "async")]
impl<S: futures_core::Stream<Item: Send>> Ty<S, 7> {
    pub fn head(&self) -> Opener<S, crate::source::FromStream<S>, S::Item> {
        Opener(crate::source::from_stream, Ty::NEW)
    }
}

// What is left is a mistake.

impl<I: IntoIterator> Ty<I, 8> {
    pub fn head<Unknown>(&self) -> Unknown
    where
        I::Item: need::Sendable,
    {
        unreachable!("its records are not `Send`")
    }
}

impl<T> Ty<T, 9> {
    pub fn head<Unknown>(&self) -> Unknown
    where
        T: need::Source,
    {
        unreachable!("it is no source")
    }
}
