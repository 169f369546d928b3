//! Why a run stopped.

use std::fmt;

use serde::Serialize;

use crate::Place;
use crate::outlined::Outlined;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a run stopped: the place, the cause and, where there is one, the mend.
///
/// `Debug` prints the same text as `Display`, so a `main` that returns it reads well.
///
/// ```
/// use fuseline::{Error, ErrorKind, Place};
///
/// let error = Error::new(ErrorKind::BadRow, "no such sensor")
///     .at(Place::new("in.txt", "line", 3))
///     .with_mend("add it to the sensor list");
/// assert_eq!(error.to_string(), "in.txt, line 3: no such sensor; add it to the sensor list");
/// ```
pub struct Error(Outlined<Box<Details>>);

struct Details {
    kind: ErrorKind,
    place: Option<Place>,
    message: String,
    mend: Option<String>,
    source: Option<Cause>,
}

/// The broad cause of an [`Error`].
///
/// ```
/// # use fuseline::prelude::*;
/// let error = pipeline!([('a', 200_u8), ('a', 100)] | key_by(0) | sum(1)).collect().unwrap_err();
/// assert_eq!(error.kind(), fuseline::ErrorKind::Overflow);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A row could not be read, failed a `try_map`, or has an impossible time.
    BadRow,
    /// A record came after its window had closed.
    Late,
    /// An integer result does not fit its type.
    Overflow,
    /// A source or a sink failed.
    Io,
    /// A setting that is known only at run time is invalid. No record has been read.
    Invalid,
    /// A checkpoint is corrupt, is in use, or does not fit the pipeline or its input.
    Checkpoint,
    /// Another process of the cluster is missing, has failed, or does not agree with this one.
    Cluster,
    /// The user's own function failed.
    Other,
}

impl Error {
    /// An error of `kind` that reads `message`.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::saying(kind, &message)
    }

    /// Not generic, so that users do not compile it.
    fn saying(kind: ErrorKind, message: &dyn fmt::Display) -> Self {
        Self(Outlined::new(Box::new(Details {
            kind,
            place: None,
            message: message.to_string(),
            mend: None,
            source: None,
        })))
    }

    /// A failure of a source or sink while `doing` something, such as `cannot open a.csv`.
    pub fn io(doing: impl fmt::Display, cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Io, format_args!("{doing}: {cause}")).caused_by(cause)
    }

    /// Wraps any other error, or a string. An `Error` is returned as it is.
    pub fn other(cause: impl Into<Cause>) -> Self {
        match cause.into().downcast() {
            Ok(ours) => *ours,
            Err(cause) => Self::new(ErrorKind::Other, &cause).caused_by(cause),
        }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    fn caused_by(mut self, cause: Cause) -> Self {
        self.0.source = Some(cause);
        self
    }

    /// Says where in the input it happened.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn with_mend(self, mend: impl fmt::Display) -> Self {
        self.mended(&mend)
    }

    fn mended(mut self, mend: &dyn fmt::Display) -> Self {
        self.0.mend = Some(mend.to_string());
        self
    }

    pub(crate) fn with_notes(mut self, notes: Vec<String>) -> Self {
        let parts = self.0.mend.take().into_iter().chain(notes);
        self.0.mend = parts.reduce(|mend, note| format!("{mend}; {note}"));
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The record at which the run stopped, if a record stopped it.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.message)?;
        match &self.0.mend {
            Some(mend) => write!(f, "; {mend}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, &cause).caused_by(cause.into())
    }
}

/// A row that could not be used, as `on_error(branch)` receives it.
///
/// It prints as one line and serializes as the columns `place`, `raw` and `cause`.
///
/// ```
/// # use fuseline::prelude::*;
/// let mut bad = Vec::new();
/// let numbers = pipeline! {
///     ["1", "x"] | try_map(str::parse::<u8>) | on_error(for_each(|row| bad.push(row)))
/// };
/// assert_eq!(numbers.collect()?, [1]);
/// assert_eq!((bad[0].place.number(), &*bad[0].cause), (2, "invalid digit found in string"));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BadRow {
    /// The input record that it is, or was made from.
    pub place: Place,
    /// That record's text; empty if it never was text.
    pub raw: String,
    /// What is wrong with it.
    pub cause: String,
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.cause)?;
        if self.raw.is_empty() {
            return Ok(());
        }
        write!(f, ", in {:?}", self.raw)
    }
}
