//! Makes the end of a pipeline of a sink.

use std::fmt::{self, Debug, Display};
use std::rc::Rc;

use super::Ty;
use crate::exec::{Downstream, Encoding, End, Nature, Run, ToSink};
use crate::pipeline::Runnable;
use crate::sink::{ByteSink, ForEach, TextSink};
use crate::{Error, Halt, Sink};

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

impl<T: Send, F, W> End<T> for TextSink<F, W>
where
    Self: ByteSink<T>,
{
    fn describe(&self) -> String {
        Sink::describe(self)
    }

    fn attach(
        mut self,
        input: &Nature,
        is_main: bool,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, F, W>, Error> {
        self.set_live(input.is_live);
        Encoding::open(self, is_main, run)
    }
}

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
