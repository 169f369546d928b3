//! Where text comes from.

use std::any::Any;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::ReadLines;
use crate::source::paths;

/// What `read_lines`, `read_csv` and `read_jsonl` take: a path or glob (`&str`, `PathBuf` or any
/// other `AsRef<Path>`), [`stdin`], [`socket`], [`follow`], or any `Read + Send + 'static`.
///
/// `Kind` is inferred. It lets both every path and every reader implement this.
///
/// ```
/// # use fuseline::prelude::*;
/// let lines = pipeline!(read_lines("a\r\nb".as_bytes())).collect()?;
/// assert_eq!(lines, ["a", "b"]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot read text from `{Self}`",
    note = "give a path, a glob, `stdin()`, `socket(…)`, `follow(…)` or a `Read + Send + 'static`"
)]
pub trait IntoInput<Kind> {
    #[doc(hidden)]
    fn into_input(self) -> Input;
}

/// Every type. `impl Anything<This: IntoInput<impl Sized>>` has no parameter for the kind, which would
/// have to be written in `read_csv::<Row>`.
pub trait Anything {
    /// The type itself.
    type This;

    #[doc(hidden)]
    fn this(self) -> Self::This;
}

impl<T> Anything for T {
    type This = T;

    fn this(self) -> T {
        self
    }
}

pub struct FromPath;
pub struct FromReader;

impl<P: AsRef<Path>> IntoInput<FromPath> for P {
    fn into_input(self) -> Input {
        Input::Paths(self.as_ref().into())
    }
}

impl<R: Read + Send + 'static> IntoInput<FromReader> for R {
    fn into_input(self) -> Input {
        let reader: &dyn Any = &self;
        if reader.is::<io::Stdin>() {
            return Input::Stdin;
        }
        let metadata = reader
            .downcast_ref()
            .and_then(|file: &File| file.metadata().ok());
        let is_regular_file = metadata.is_some_and(|metadata| metadata.is_file());
        Input::Reader {
            reader: Some(Box::new(self)),
            is_regular_file,
        }
    }
}

impl IntoInput<Input> for ReadLines {
    fn into_input(self) -> Input {
        self.transport.into_inner().input
    }
}

/// A place to read text from, not yet opened.
pub enum Input {
    Paths(PathBuf),
    Follow(PathBuf),
    Stdin,
    Socket(String),
    Reader {
        /// `None` once it is being read.
        reader: Option<Box<dyn Read + Send>>,
        is_regular_file: bool,
    },
}

impl Input {
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Paths(path) | Self::Follow(path) => path.display().to_string(),
            Self::Stdin => "stdin".into(),
            Self::Socket(address) => address.clone(),
            Self::Reader { .. } => "reader".into(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        match self {
            Self::Paths(_) => self.files().iter().any(|path| can_block(path)),
            Self::Reader {
                is_regular_file, ..
            } => !is_regular_file,
            Self::Follow(_) | Self::Stdin | Self::Socket(_) => true,
        }
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Paths(path) => paths::expand(path).unwrap_or_default(),
            Self::Follow(path) => vec![path.clone()],
            Self::Stdin => vec!["/dev/stdin".into()],
            Self::Socket(_) | Self::Reader { .. } => Vec::new(),
        }
    }
}

/// Whether `path` is a pipe or a device.
pub(crate) fn can_block(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// The lines of standard input, or an input for `read_csv` or `read_jsonl`. It is live.
///
/// ```
/// # use fuseline::prelude::*;
/// let lines = stdin();
/// ```
pub fn stdin() -> ReadLines {
    ReadLines::of(Input::Stdin)
}

/// The lines that a TCP server at `host:port` sends, or an input for `read_csv` or `read_jsonl`.
/// The run connects when it starts, and the input ends when the server closes the connection.
///
/// ```
/// # use fuseline::prelude::*;
/// let lines = socket("localhost:7777");
/// ```
pub fn socket(address: impl std::fmt::Display) -> ReadLines {
    ReadLines::of(Input::Socket(address.to_string()))
}

/// The lines of a file that is still being written, from its start, or an input for `read_csv` or
/// `read_jsonl`. When the file is rotated or truncated, the one at `path` is read from its start.
/// Only `Control::finish` ends it.
///
/// ```
/// # use fuseline::prelude::*;
/// let lines = follow("/var/log/syslog");
/// ```
pub fn follow(path: impl AsRef<Path>) -> ReadLines {
    ReadLines::of(Input::Follow(path.as_ref().into()))
}
