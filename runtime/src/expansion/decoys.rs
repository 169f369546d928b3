//! Methods that users reach for by mistake. None can be called, and each says what to write.

use crate::{Context, Emitter, Error, Pipeline, Runnable, Summary, WindowEmitter};

#[diagnostic::on_unimplemented(
    message = "this pipeline ends in a sink, so it has no results to give",
    label = "call `.run()`, or remove the sink"
)]
pub trait HasResults {}

impl<P: Pipeline, E> Runnable<P, E> {
    #[doc(hidden)]
    pub fn collect(self) -> Result<Vec<P::Item>, Error>
    where
        P::Item: HasResults,
    {
        unreachable!("nothing implements `HasResults`")
    }

    #[doc(hidden)]
    pub fn for_each(self, _: impl FnMut(P::Item)) -> Result<Summary, Error>
    where
        P::Item: HasResults,
    {
        unreachable!("nothing implements `HasResults`")
    }
}

#[diagnostic::on_unimplemented(
    message = "Flink's `collect` is called `emit` here",
    label = "write `.emit(…)`"
)]
pub trait Collectable {}

macro_rules! collect_is_emit {
    ($([$($generics:tt)*] $emitter:ty;)*) => {$(
        impl<$($generics)*> $emitter {
            #[doc(hidden)]
            pub fn collect(&mut self, _: T)
            where
                T: Collectable,
            {
                unreachable!("nothing implements `Collectable`")
            }
        }
    )*};
}

collect_is_emit! {
    [T] Emitter<'_, T>;
    [T] WindowEmitter<T>;
    [T, W] Context<'_, T, W>;
}
