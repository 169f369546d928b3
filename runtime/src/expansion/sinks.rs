//! Makes the end of a pipeline of a sink.

use std::fmt::{self, Debug, Display};

use super::Ty;
use crate::exec::{End, ToSink};
use crate::pipeline::Runnable;
use crate::sink::ForEach;
use crate::{Halt, Sink};

impl<T> Ty<T> {
    pub fn for_each<F: FnMut(T)>(self, each: F) -> ToSink<ForEach<F>> {
        ToSink::new(ForEach(each))
    }

    /// The branch of `on_error(skip)`.
    pub fn discard<P>(self, pipeline: P) -> Runnable<P, ToSink<Skip>> {
        Runnable::new(pipeline, ToSink::new(Skip))
    }
}

pub struct Skip;

impl<T> Sink<T> for Skip {
    fn write(&mut self, _: T) -> Result<(), Halt> {
        Ok(())
    }

    fn describe(&self) -> String {
        "skip".into()
    }
}

// Some sinks are ends by themselves, and do their formatting on any thread.

impl<T, E: End<T>> Ty<(T, E)> {
    pub fn end(&self, end: E) -> E {
        end
    }
}

impl<T, S> Ty<(T, S), 1> {
    pub fn end(&self, sink: S) -> ToSink<S> {
        ToSink::new(sink)
    }
}

// `print` prefers `Display`.

type Show<T> = fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result;

pub trait Prints {}

impl<T> Prints for Show<T> {}

impl<T: Display> Ty<T> {
    pub fn printer(&self) -> Show<T> {
        T::fmt
    }
}

impl<T: Debug> Ty<T, 1> {
    pub fn printer(&self) -> Show<T> {
        T::fmt
    }
}

impl<T> Ty<T, 2> {
    pub fn printer(&self) {}
}
