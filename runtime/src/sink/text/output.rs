//! Where text goes.

#[cfg(feature = "checkpoint")]
mod kept;

use std::any::type_name;
use std::io::{self, ErrorKind, Stdout, Write};
use std::path::{Path, PathBuf};

#[cfg(feature = "checkpoint")]
pub(super) use kept::Kept;

use crate::compression::{Codec, Packer};
use crate::outlined::Outlined;
use crate::sink::file::{StagedFile, replaceable};
use crate::{Error, Halt};

/// What `write_lines`, `write_csv` and `write_jsonl` take: a path (any `AsRef<Path>`), `stdout()`
/// or any other `Write`.
///
/// `Kind` is inferred. It lets both every path and every writer implement this.
///
/// ```
/// # use fuseline::prelude::*;
/// let mut text = Vec::new();
/// pipeline!([1, 2] | write_lines(&mut text)).run()?;
/// assert_eq!(text, b"1\n2\n");
/// # Ok::<(), fuseline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot write text to `{Self}`",
    note = "give a path, `stdout()` or a `Write`"
)]
pub trait IntoOutput<Kind> {
    /// The writer itself, or a stand-in if this is a path.
    type Stream: Write;

    #[doc(hidden)]
    fn into_output(self) -> Output<Self::Stream>;
}

pub struct ToPath;
pub struct ToWriter;

impl<P: AsRef<Path>> IntoOutput<ToPath> for P {
    type Stream = io::Sink;

    fn into_output(self) -> Output<io::Sink> {
        Output {
            target: Outlined::new(Target::Unopened(self.as_ref().into())),
            stream: io::sink(),
        }
    }
}

impl<W: Write> IntoOutput<ToWriter> for W {
    type Stream = W;

    fn into_output(self) -> Output<W> {
        // `W` may borrow, so only its name can tell. A locked or buffered one counts too.
        let is_stdout = names_stdout(type_name::<W>());
        Output {
            target: Outlined::new(Target::Stream { is_stdout }),
            stream: self,
        }
    }
}

pub struct Output<W> {
    pub(crate) target: Outlined<Target>,
    stream: W,
}

/// All of an [`Output`] but the user's writer, so that users do not compile it.
pub(crate) enum Target {
    Unopened(PathBuf),
    File {
        file: Box<Packer<StagedFile>>,
        path: PathBuf,
        /// It holds whole records, and at least one.
        is_worth_keeping: bool,
    },
    Stream {
        is_stdout: bool,
    },
}

fn names_stdout(name: &str) -> bool {
    name.contains(type_name::<Stdout>())
}

impl<W: Write> Output<W> {
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        self.target.write(&mut self.stream, bytes)
    }

    /// Lets readers see what has been written.
    pub(super) fn show(&mut self) -> Result<(), Halt> {
        self.target.show(&mut self.stream)
    }

    pub(crate) fn close(&mut self) -> Result<(), Halt> {
        self.target.close(&mut self.stream)
    }

    /// Keeps what a failed run wrote, and says where if it is not at the path.
    pub(super) fn salvage(&mut self) -> Option<String> {
        self.target.salvage(&mut self.stream)
    }
}

impl Target {
    pub(super) fn is_stdout(&self) -> bool {
        match self {
            Self::Unopened(path) | Self::File { path, .. } => path == Path::new("/dev/stdout"),
            Self::Stream { is_stdout } => *is_stdout,
        }
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Unopened(path) | Self::File { path, .. } => path.display().to_string(),
            _ if self.is_stdout() => "stdout".into(),
            _ => "writer".into(),
        }
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Unopened(path) => replaceable(path),
            _ => None,
        }
    }

    pub(crate) fn open(&mut self) -> Result<(), Error> {
        if let Self::Unopened(path) = self {
            let file = Box::new(Codec::of(path)?.pack(StagedFile::create(path)?)?);
            *self = Self::File {
                file,
                path: path.clone(),
                is_worth_keeping: false,
            };
        }
        Ok(())
    }

    fn write(&mut self, stream: &mut dyn Write, bytes: &[u8]) -> Result<(), Halt> {
        self.open()?;
        let written = match self {
            _ if bytes.is_empty() => Ok(()),
            Self::Unopened(_) => unreachable!("it has just been opened"),
            Self::File {
                file,
                is_worth_keeping,
                ..
            } => {
                let written = file.writer().write_all(bytes);
                *is_worth_keeping = written.is_ok();
                written
            }
            Self::Stream { .. } => stream.write_all(bytes),
        };
        self.judge(written)
    }

    fn show(&mut self, stream: &mut dyn Write) -> Result<(), Halt> {
        let flushed = match self {
            Self::File {
                file,
                is_worth_keeping: true,
                ..
            } => {
                file.inner().show()?;
                file.writer().flush()
            }
            Self::Stream { .. } => stream.flush(),
            _ => Ok(()),
        };
        self.judge(flushed)
    }

    fn close(&mut self, stream: &mut dyn Write) -> Result<(), Halt> {
        self.open()?;
        let Self::File { file, .. } = self else {
            return self.show(stream);
        };
        match file.finish() {
            Ok(()) => Ok(file.inner().commit()?),
            failed => self.judge(failed),
        }
    }

    fn salvage(&mut self, stream: &mut dyn Write) -> Option<String> {
        let Self::File {
            file,
            is_worth_keeping: true,
            ..
        } = self
        else {
            drop(self.show(stream));
            return None;
        };
        let partial = file.finish().and_then(|()| file.inner().salvage()).ok()??;
        Some(format!(
            "the earlier file is kept, and the results so far are in {}",
            partial.display()
        ))
    }

    /// Who reads standard output may leave when they have seen enough, as `head` does.
    fn judge(&self, outcome: io::Result<()>) -> Result<(), Halt> {
        outcome.map_err(|cause| match cause.kind() {
            ErrorKind::BrokenPipe if self.is_stdout() => Halt::done(),
            _ => Error::io(format_args!("cannot write {}", self.name()), cause).into(),
        })
    }
}
