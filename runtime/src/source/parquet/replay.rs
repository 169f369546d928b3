//! Where a Parquet source stands, and how it gets back there.

use std::fs::File;

use serde::de::DeserializeOwned;

use super::{ReadParquet, Reading};
use crate::Error;
use crate::checkpoint::{Fingerprint, refusal};
use crate::source::replay::file_cursor::{self, FileCursor};
use crate::source::text::input::{Input, can_block};
use crate::source::{Replay, Source, SourceContext};

pub(super) struct Trace {
    cursor: FileCursor,
    files: usize,
}

impl Trace {
    pub(super) fn files_read(&self) -> usize {
        self.cursor.read.len()
    }

    /// Passes over the rows that the checkpoint had read, if it was in this file.
    pub(super) fn opened(
        &mut self,
        reading: &mut Reading,
        cx: &mut SourceContext<'_>,
    ) -> Result<(), Error> {
        let name = reading.file.name.clone();
        let content = File::open(&name).and_then(|file| Fingerprint::of_whole(&file));
        let content =
            content.map_err(|cause| Error::io(format_args!("cannot read {name}"), cause))?;
        let places = self.cursor.reading.map_or(0, |reading| reading.places);
        self.cursor.reading = Some(file_cursor::Reading {
            content,
            bytes: 0,
            places,
        });
        while reading.rows_given < places && reading.next_span::<()>().is_some() {}
        if reading.rows_given != places {
            return Err(refusal(format_args!(
                "the records now have other columns of {name}"
            )));
        }
        cx.skip(places);
        Ok(())
    }

    pub(super) fn ended(&mut self) {
        self.cursor
            .read
            .extend(self.cursor.reading.take().map(|reading| reading.content));
        self.cursor.has_ended = self.cursor.read.len() == self.files;
    }
}

impl<T: DeserializeOwned> Replay for ReadParquet<T> {
    type Cursor = FileCursor;

    fn resume(&mut self, cursor: Option<FileCursor>) -> Result<(), Error> {
        let (cursor, input) = (cursor.unwrap_or_default(), self.unstarted.as_ref());
        let files = cursor.check(
            input.expect("it is resumed before it is read"),
            &self.describe(),
        )?;
        self.trace = Some(Trace { cursor, files });
        Ok(())
    }

    fn can_be_shared(&self) -> bool {
        matches!(self.unstarted, Some(Input::Paths(_)))
            && !self.files().iter().any(|path| can_block(path))
    }

    fn cursor(&mut self) -> Result<FileCursor, Error> {
        let mut cursor = self
            .trace
            .as_ref()
            .expect("it is resumed before it is asked")
            .cursor
            .clone();
        if let Some((saved, reading)) = cursor.reading.as_mut().zip(self.reading.as_ref()) {
            saved.places = reading.rows_given;
        }
        Ok(cursor)
    }
}
