use std::fmt::{self, Write};

use crate::outlined::Outlined;
use crate::place::{Inputs, Origin};
use crate::{Error, ErrorKind};

/// Whether a stream goes on.
pub type Flow = Result<(), Halt>;

/// The pipeline wants no more records: a stage failed, or `take` has enough. Pass it on with `?`.
///
/// ```
/// # use fuseline::prelude::*;
/// use fuseline::{Halt, Sink};
///
/// struct UntilZero;
///
/// impl Sink<u8> for UntilZero {
///     fn write(&mut self, n: u8) -> Result<(), Halt> {
///         if n == 0 { Err(Halt::done()) } else { Ok(()) }
///     }
/// }
/// pipeline!([1, 0].into_iter().cycle() | sink(UntilZero)).run()?;
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Debug)]
pub struct Halt(Outlined<Box<(Option<Error>, Origin)>>);

impl Halt {
    /// A stop that is no failure, such as a sink's reader going away.
    #[cold]
    pub fn done() -> Self {
        Self(Outlined::new(Box::new((None, Origin::NONE))))
    }

    /// Blames the record at `origin`, unless one is blamed already.
    #[cold]
    pub(crate) fn at(mut self, origin: Origin) -> Self {
        if self.0.1 == Origin::NONE {
            self.0.1 = origin;
        }
        self
    }

    pub(crate) fn origin(&self) -> Origin {
        self.0.1
    }

    pub(crate) fn is_error(&self) -> bool {
        self.0.0.is_some()
    }

    /// For a halt that no record caused: a failure, or else a quiet stop.
    pub(crate) fn into_outcome(self) -> Result<(), Error> {
        self.0.into_inner().0.map_or(Ok(()), Err)
    }

    pub(crate) fn into_error(self, inputs: &Inputs) -> Option<Error> {
        let (error, origin) = *self.0.into_inner();
        let error = error?;
        let blames_input = error.kind() != ErrorKind::Io && error.place().is_none();
        Some(match inputs.place(origin) {
            Some(place) if blames_input => error.at(place),
            _ => error,
        })
    }
}

impl From<Error> for Halt {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Outlined::new(Box::new((Some(error), Origin::NONE))))
    }
}

/// A bad row on its way to `on_error`, or to ending the run. Its place is in its `Meta`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Reject(pub(crate) Box<(String, String)>);

/// How many characters of a bad row an error message shows.
const EXCERPT: usize = 200;

impl Reject {
    /// Rejects the row whose text is `raw`.
    #[cold]
    pub fn new(raw: &[u8], cause: impl fmt::Display) -> Self {
        Self::because(raw, &cause)
    }

    fn because(raw: &[u8], cause: &dyn fmt::Display) -> Self {
        Self(Box::new((
            String::from_utf8_lossy(raw).into_owned(),
            cause.to_string(),
        )))
    }

    /// Ends the run, because no `on_error` follows `stage`.
    #[cold]
    pub fn raise(self, stage: &str, origin: Origin) -> Halt {
        let (raw, mut cause) = *self.0;
        if !raw.is_empty() {
            let shown: String = raw.chars().take(EXCERPT).collect();
            let rest = if shown.len() < raw.len() { "…" } else { "" };
            write!(cause, ", in {shown:?}{rest}").expect("a String takes any text");
        }
        let mend = format_args!(
            "mend the row, or put `on_error(skip)` or `on_error(branch)` after {stage}"
        );
        Halt::from(Error::new(ErrorKind::BadRow, cause).with_mend(mend)).at(origin)
    }
}
