//! A file that outlives its run, because a checkpoint knows how long it was.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use super::{Stage, StagedFile, cannot_write};
use crate::Error;
use crate::checkpoint::{FileMark, Fingerprint, sync_folder};

/// Opens or creates the file at `path`, to be written from `length` on.
pub(crate) fn cut_to(path: &Path, length: u64) -> io::Result<File> {
    let mut file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    file.set_len(length)?;
    file.seek(SeekFrom::End(0))?;
    sync_folder(path.parent().unwrap_or(path))?;
    Ok(file)
}

/// Makes all of `file` safe.
pub(crate) fn mark(mut file: &File) -> io::Result<Fingerprint> {
    file.sync_data()?;
    let content = Fingerprint::of_whole(file)?;
    file.seek(SeekFrom::End(0))?;
    Ok(content)
}

impl StagedFile {
    /// Writes `target` in place, from `length` on. With no length the job is new, and an earlier
    /// file waits beside it as `NAME.previous` until the job has succeeded.
    pub(crate) fn keep(name: &Path, target: &Path, length: Option<u64>) -> Result<Self, Error> {
        let open = || {
            // This also shows that the earlier file may be written.
            let earlier = File::options().append(true).create(true).open(target)?;
            let metadata = earlier.metadata()?;
            let mut kept = Self {
                file: earlier,
                name: name.into(),
                target: target.into(),
                stage: Stage::Kept,
            };
            let previous = kept.beside("previous");
            let is_displaced = length.is_none() && metadata.len() > 0 && !previous.exists();
            if is_displaced {
                fs::rename(target, previous)?;
            }
            kept.file = cut_to(target, length.unwrap_or(0))?;
            if is_displaced {
                kept.file.set_permissions(metadata.permissions())?;
            }
            Ok(kept)
        };
        open().map_err(|cause| cannot_write(name, cause))
    }

    pub(crate) fn mark(&self) -> Result<FileMark, Error> {
        let content = mark(&self.file).map_err(|cause| self.error(cause))?;
        Ok(FileMark {
            path: self.target.to_string_lossy().into(),
            content,
        })
    }
}
