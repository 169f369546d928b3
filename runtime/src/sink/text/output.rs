//! Where text goes.

#[cfg(feature = "checkpoint")]
mod kept;

use std::any::type_name;
use std::io::{self, ErrorKind, Stdout, Write};
use std::path::{Path, PathBuf};

#[cfg(feature = "checkpoint")]
pub(super) use kept::Kept;

use crate::compression::{Codec, Packer};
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
        Output(Kind::Unopened(self.as_ref().into()))
    }
}

impl<W: Write> IntoOutput<ToWriter> for W {
    type Stream = W;

    fn into_output(self) -> Output<W> {
        Output(Kind::Stream(self))
    }
}

pub struct Output<W>(Kind<W>);

enum Kind<W> {
    Unopened(PathBuf),
    File {
        file: Box<Packer<StagedFile>>,
        path: PathBuf,
        /// It holds whole records, and at least one.
        is_worth_keeping: bool,
    },
    Stream(W),
}

fn names_stdout(name: &str) -> bool {
    name.contains(type_name::<Stdout>())
}

impl<W: Write> Output<W> {
    pub(super) fn is_stdout(&self) -> bool {
        match &self.0 {
            Kind::Unopened(path) | Kind::File { path, .. } => path == Path::new("/dev/stdout"),
            // `W` may borrow, so only its name can tell. A locked or buffered one counts too.
            Kind::Stream(_) => names_stdout(type_name::<W>()),
        }
    }

    pub(crate) fn name(&self) -> String {
        match &self.0 {
            Kind::Unopened(path) | Kind::File { path, .. } => path.display().to_string(),
            _ if self.is_stdout() => "stdout".into(),
            _ => "writer".into(),
        }
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        match &self.0 {
            Kind::Unopened(path) => replaceable(path),
            _ => None,
        }
    }

    pub(crate) fn open(&mut self) -> Result<(), Error> {
        if let Kind::Unopened(path) = &self.0 {
            let file = Box::new(Codec::of(path)?.pack(StagedFile::create(path)?)?);
            self.0 = Kind::File {
                file,
                path: path.clone(),
                is_worth_keeping: false,
            };
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        self.open()?;
        let written = match &mut self.0 {
            _ if bytes.is_empty() => Ok(()),
            Kind::Unopened(_) => unreachable!("it has just been opened"),
            Kind::File {
                file,
                is_worth_keeping,
                ..
            } => {
                let written = file.writer().write_all(bytes);
                *is_worth_keeping = written.is_ok();
                written
            }
            Kind::Stream(stream) => stream.write_all(bytes),
        };
        self.judge(written)
    }

    /// Lets readers see what has been written.
    pub(super) fn show(&mut self) -> Result<(), Halt> {
        let flushed = match &mut self.0 {
            Kind::File {
                file,
                is_worth_keeping: true,
                ..
            } => {
                file.inner().show()?;
                file.writer().flush()
            }
            Kind::Stream(stream) => stream.flush(),
            _ => Ok(()),
        };
        self.judge(flushed)
    }

    pub(crate) fn close(&mut self) -> Result<(), Halt> {
        self.open()?;
        let Kind::File { file, .. } = &mut self.0 else {
            return self.show();
        };
        match file.finish() {
            Ok(()) => Ok(file.inner().commit()?),
            failed => self.judge(failed),
        }
    }

    /// Keeps what a failed run wrote, and says where if it is not at the path.
    pub(super) fn salvage(&mut self) -> Option<String> {
        let Kind::File {
            file,
            is_worth_keeping: true,
            ..
        } = &mut self.0
        else {
            drop(self.show());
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
