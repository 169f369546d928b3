//! Where a source stands in a series of files.

use std::fs::File;

use serde::{Deserialize, Serialize};

use super::cannot_replay;
use crate::Error;
use crate::checkpoint::{Fingerprint, refusal};
use crate::source::paths;
use crate::source::text::input::{Input, can_block};

/// Files are known by their order and their content, and not by their paths.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileCursor {
    /// The files that have been read to their end.
    pub(crate) read: Vec<Fingerprint>,
    pub(crate) reading: Option<Reading>,
    pub(crate) has_ended: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// For plain text, of the bytes that have been read, so that a bad row after them can be mended.
    /// Otherwise of the whole file.
    pub(crate) content: Fingerprint,
    /// How much text has been read, after unpacking.
    pub(crate) bytes: u64,
    /// How many lines or rows.
    pub(crate) places: u64,
}

impl FileCursor {
    /// Checks that `input` is files, and the ones that this was taken of. Returns how many.
    pub(crate) fn check(&self, input: &Input, source: &str) -> Result<usize, Error> {
        let files = match input {
            Input::Paths(pattern) => paths::expand(pattern)?,
            Input::Follow(path) => vec![path.clone()],
            _ => return Err(cannot_replay(source)),
        };
        for path in &files {
            if can_block(path) {
                return Err(cannot_replay(format_args!(
                    "the pipe or device {}",
                    path.display()
                )));
            }
            File::open(path).map_err(|cause| {
                Error::io(format_args!("cannot open {}", path.display()), cause)
            })?;
        }
        let (count, begun) = (
            files.len(),
            self.read.len() + usize::from(self.reading.is_some()),
        );
        if count < begun || (self.has_ended && count > begun) {
            return Err(refusal(format_args!(
                "the input of {source} has changed: it is {count} files, and {begun} were read"
            )));
        }
        for (content, path) in self.read.iter().zip(&files) {
            content.check_whole(path).map_err(refusal)?;
        }
        if let Some(reading) = &self.reading {
            reading
                .content
                .check(&files[self.read.len()])
                .map_err(refusal)?;
        }
        Ok(count)
    }
}
