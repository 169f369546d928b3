//! A file that takes the place of an earlier one only if the run succeeds.

#[cfg(feature = "checkpoint")]
mod kept;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[cfg(all(feature = "checkpoint", feature = "parquet"))]
pub(super) use kept::{cut_to, mark};

use crate::Error;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Bytes go to a hidden file beside the target, and [`commit`](Self::commit) renames it.
///
/// Dropping it leaves an earlier file as it was. A pipe or a device is written directly.
pub(crate) struct StagedFile {
    file: File,
    /// As the user spelled it.
    name: PathBuf,
    /// With links followed, so that they keep pointing at it.
    target: PathBuf,
    stage: Stage,
}

enum Stage {
    Hidden(tempfile::TempPath),
    /// It is at the target already, and the earlier file is beside it.
    Shown {
        earlier: PathBuf,
    },
    /// It is at the target for good, even if the run fails, because a checkpoint counts on it. An
    /// earlier file may be beside it.
    #[cfg(feature = "checkpoint")]
    Kept,
    /// There is nothing to rename or to put back.
    Settled,
}

impl StagedFile {
    pub(crate) fn create(path: &Path) -> Result<Self, Error> {
        Self::try_create(path).map_err(|cause| cannot_write(path, cause))
    }

    fn try_create(path: &Path) -> io::Result<Self> {
        let name = path.to_owned();
        let Some(target) = replaceable(path) else {
            let file = OpenOptions::new().append(true).open(path)?;
            return Ok(Self {
                file,
                target: name.clone(),
                name,
                stage: Stage::Settled,
            });
        };
        // A rename would get round the permissions of an earlier file.
        let permissions = match OpenOptions::new().append(true).open(&target) {
            Ok(earlier) => Some(earlier.metadata()?.permissions()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let folder = target.parent().unwrap_or(&target);
        let (file, hidden) = tempfile::Builder::new()
            .prefix(".fuseline-")
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        permissions
            .map(|permissions| file.set_permissions(permissions))
            .transpose()?;
        Ok(Self {
            file,
            name,
            target,
            stage: Stage::Hidden(hidden),
        })
    }

    /// Puts it at the target while it is still being written. An earlier file waits beside it as
    /// `NAME.previous`.
    pub(crate) fn show(&mut self) -> Result<(), Error> {
        let Stage::Hidden(hidden) = &self.stage else {
            return Ok(());
        };
        let (earlier, has_earlier) = (self.beside("previous"), self.target.exists());
        if has_earlier {
            fs::rename(&self.target, &earlier).map_err(|cause| self.error(cause))?;
        }
        let renamed = fs::rename(hidden, &self.target);
        self.stage = if has_earlier {
            Stage::Shown { earlier }
        } else {
            Stage::Settled
        };
        renamed.map_err(|cause| self.error(cause))
    }

    /// Makes it the file at the target, for good.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        let done = match std::mem::replace(&mut self.stage, Stage::Settled) {
            Stage::Hidden(hidden) => hidden.persist(&self.target).map_err(Into::into),
            Stage::Shown { earlier } => fs::remove_file(earlier),
            #[cfg(feature = "checkpoint")]
            Stage::Kept => match fs::remove_file(self.beside("previous")) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed,
            },
            Stage::Settled => Ok(()),
        };
        done.map_err(|cause| self.error(cause))
    }

    /// Keeps what a failed run has written: at the target if there is no earlier file, else beside
    /// it as `NAME.partial`, which is returned.
    pub(crate) fn salvage(&mut self) -> io::Result<Option<PathBuf>> {
        let partial = self.beside("partial");
        match std::mem::replace(&mut self.stage, Stage::Settled) {
            Stage::Hidden(hidden) if self.target.exists() => hidden.persist(&partial)?,
            Stage::Hidden(hidden) => return Ok(hidden.persist(&self.target).map(|()| None)?),
            Stage::Shown { earlier } => {
                let moved = fs::rename(&self.target, &partial);
                fs::rename(earlier, &self.target).and(moved)?;
            }
            #[cfg(feature = "checkpoint")]
            Stage::Kept => return Ok(None),
            Stage::Settled => return Ok(None),
        }
        Ok(Some(partial))
    }

    fn error(&self, cause: io::Error) -> Error {
        cannot_write(&self.name, cause)
    }

    fn beside(&self, extension: &str) -> PathBuf {
        let mut name = self.target.clone().into_os_string();
        name.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
        name.into()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Stage::Shown { .. } = self.stage {
            drop(self.salvage());
        }
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(super) fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("cannot write {}", path.display()), cause)
}

/// The regular file, there or not, that `path` leads to. `/dev/stdout` leads to none, even when
/// standard output is a file: the shell has that open.
pub(crate) fn replaceable(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return None;
        }
        let Ok(link) = path.read_link() else {
            let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
            return (!is_special).then_some(folder.join(path.file_name()?));
        };
        path = folder.join(link);
    }
    None
}
