//! One line for each result.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Stdout, Write};

use super::{Format, IntoOutput, TextSink};
use crate::Error;

/// Writes each result as a line, with its `Display`. See [`IntoOutput`] for `to`.
///
/// ```
/// # use fuseline::prelude::*;
/// let sink = write_lines("alerts.txt");
/// ```
pub fn write_lines<Kind, To: IntoOutput<Kind>>(to: To) -> WriteLines<To::Stream> {
    TextSink::new(to.into_output(), Lines)
}

/// What [`write_lines`] gives.
pub type WriteLines<W> = TextSink<Lines, W>;

/// The `print` stage. `show` is the record's `Display::fmt` or `Debug::fmt`.
pub fn print<T, F: Fn(&T, &mut Formatter<'_>) -> fmt::Result + Clone + Send>(
    show: F,
) -> TextSink<Shown<F>, Stdout> {
    TextSink::new(io::stdout().into_output(), Shown(show))
}

#[derive(Clone)]
pub struct Lines;

impl<T: Display> Format<T> for Lines {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error> {
        Ok(writeln!(text, "{record}")?)
    }

    fn describe(&self, output: &str) -> String {
        format!("write_lines({output})")
    }
}

#[derive(Clone)]
pub struct Shown<F>(F);

impl<T, F: Fn(&T, &mut Formatter<'_>) -> fmt::Result + Clone + Send> Format<T> for Shown<F> {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error> {
        struct With<'a, T, F>(&'a T, &'a F);

        impl<T, F: Fn(&T, &mut Formatter<'_>) -> fmt::Result> Display for With<'_, T, F> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.1(self.0, f)
            }
        }

        Lines.encode(&With(record, &self.0), text)
    }

    fn describe(&self, _: &str) -> String {
        "print".into()
    }
}
