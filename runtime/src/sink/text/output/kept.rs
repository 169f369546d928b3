//! A text file in a checkpoint.

use std::path::PathBuf;

use super::Target;
use crate::checkpoint::{FileMark, refusal};
use crate::compression::Codec;
use crate::sink::file::{StagedFile, cannot_write};
use crate::{Bookmark, Error};

/// The regular file that an output leads to, and how much of it the checkpoint covers.
pub(crate) struct Kept {
    target: PathBuf,
    length: Option<u64>,
}

impl Target {
    /// `None` for a pipe, a device or a writer, which can take nothing back.
    pub(crate) fn keep(&self, bookmark: Option<&Bookmark>) -> Result<Option<Kept>, Error> {
        let Some(target) = self.file() else {
            return Ok(None);
        };
        let mark = bookmark.and_then(|bookmark| bookmark.file.as_ref());
        if let Some(FileMark { path, content }) = mark.filter(|mark| mark.content.length > 0) {
            let misfit = |cause| {
                refusal(format_args!(
                    "the results so far went to {path}, and {cause}"
                ))
            };
            content.check(&target).map_err(misfit)?;
        }
        Ok(Some(Kept {
            target,
            length: mark.map(|mark| mark.content.length),
        }))
    }

    pub(crate) fn open_kept(&mut self, Kept { target, length }: &Kept) -> Result<(), Error> {
        let path = self.path();
        let codec = Codec::of(&path)?;
        self.pack(codec, StagedFile::keep(&path, target, *length)?, path)
    }

    /// Makes all that has been written safe. A packed file's stream ends here, and another begins.
    pub(crate) fn mark(&mut self, is_closed: bool) -> Result<FileMark, Error> {
        let unopened = Self::Unopened(self.path());
        let Self::File { mut file, path, .. } = std::mem::replace(self, unopened) else {
            unreachable!("a kept output is a file, and is open");
        };
        if is_closed {
            return file.inner().mark();
        }
        let file = file
            .into_inner()
            .map_err(|cause| cannot_write(&path, cause))?;
        let mark = file.mark()?;
        self.pack(Codec::of(&path)?, file, path).map(|()| mark)
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Unopened(path) | Self::File { path, .. } => path.clone(),
            Self::Stream { .. } => unreachable!("a kept output is a file"),
        }
    }

    fn pack(&mut self, codec: Codec, file: StagedFile, path: PathBuf) -> Result<(), Error> {
        *self = Self::File {
            file: Box::new(codec.pack(file)?),
            path,
            is_worth_keeping: true,
        };
        Ok(())
    }
}
