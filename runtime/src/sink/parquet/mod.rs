//! `write_parquet`.

mod builder;
mod groups;
#[cfg(feature = "checkpoint")]
mod journal;

use std::io::Write;
use std::path::PathBuf;

use parquet::errors::ParquetError;
use serde::Serialize;

use super::Sink;
use super::text::output::{IntoOutput, Output};
use crate::row::{Cell, Layout, Put};
use crate::{Error, Halt};
use builder::Builder;
use groups::{Encoder, Group, Spool};

/// A row group ends at this many rows, or about this many bytes.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 64 << 20;
/// Once the schema is known, rows are encoded in batches that fit the cache.
const BATCH_ROWS: usize = 1 << 13;

/// Writes each result as a row of Parquet, with the columns that `write_csv` would give it. See
/// [`IntoOutput`] for `to`.
///
/// Parquet can be read only once it is whole, so a file appears when the run has succeeded.
///
/// ```
/// use fuseline::prelude::*;
///
/// let mut file = Vec::new();
/// pipeline!([("weir", 1.5), ("lock", 0.4)] | write_parquet(&mut file)).run()?;
/// assert!(file.ends_with(b"PAR1"));
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn write_parquet<Kind, To: IntoOutput<Kind>>(to: To) -> WriteParquet<To::Stream> {
    WriteParquet {
        output: to.into_output(),
        layout: Layout::default(),
        is_certain: false,
        ids: Vec::new(),
        builders: Vec::new(),
        rows: 0,
        encoded: 0,
        bytes: 0,
        spool: Spool::default(),
        encoder: None,
        #[cfg(feature = "checkpoint")]
        journal: None,
    }
}

/// The sink that [`write_parquet`] makes.
#[must_use = "a sink does nothing until its pipeline is run"]
pub struct WriteParquet<W> {
    output: Output<W>,
    layout: Layout,
    is_certain: bool,
    /// For each column, its place in `builders`.
    ids: Vec<usize>,
    builders: Vec<Builder>,
    /// Of the group that is being filled: its rows in `builders`, those in `encoder`, and its size.
    rows: usize,
    encoded: usize,
    bytes: usize,
    spool: Spool,
    /// `None` until the schema is known.
    encoder: Option<Encoder>,
    #[cfg(feature = "checkpoint")]
    journal: Option<journal::Journal>,
}

impl<W: Write> WriteParquet<W> {
    fn learn(&mut self, record: &impl Serialize) -> Result<(), Error> {
        let before = self.layout.size();
        self.layout.learn(record)?;
        self.is_certain = self.layout.is_certain();
        if self.layout.size() != before {
            self.ids = self.layout.ids();
            self.builders
                .resize_with(self.layout.size().0 + 1, Builder::default);
        }
        Ok(())
    }

    fn take_rows(&mut self) -> Group {
        let rows = std::mem::take(&mut self.rows);
        let columns = self.builders.iter_mut().map(|builder| builder.finish(rows));
        Group {
            rows,
            columns: columns.collect(),
        }
    }

    /// Whether rows can go to the file, and need not wait in the spool.
    fn has_schema(&self) -> bool {
        #[cfg(feature = "checkpoint")]
        if self.journal.is_some() {
            return false;
        }
        self.is_certain && self.ids.iter().all(|&id| self.builders[id].has_type())
    }

    /// Moves the rows to the encoder, which it starts if need be, and lends it.
    fn encode_rows(&mut self) -> Result<&mut Encoder, Halt> {
        let (rows, failed) = (self.take_rows(), self.failure());
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            unstarted => {
                let mut encoder =
                    Encoder::new(self.layout.names(), self.layout.ids(), &rows).map_err(&failed)?;
                for earlier in std::mem::take(&mut self.spool).replay().map_err(&failed)? {
                    let bytes = earlier.and_then(|earlier| encoder.encode(&earlier));
                    self.output.write(&bytes.map_err(&failed)?)?;
                }
                unstarted.insert(encoder)
            }
        };
        encoder.add(&rows).map_err(failed)?;
        self.encoded += rows.rows;
        Ok(encoder)
    }

    #[inline(never)]
    fn end_batch(&mut self) -> Result<(), Halt> {
        if self.encoded + self.rows >= GROUP_ROWS || self.bytes >= GROUP_BYTES {
            self.end_group(false)?;
        } else if self.has_schema() {
            self.encode_rows()?;
        }
        Ok(())
    }

    fn end_group(&mut self, is_last: bool) -> Result<(), Halt> {
        self.bytes = 0;
        #[cfg(feature = "checkpoint")]
        if self.journal.is_some() {
            return self.journal_group(is_last);
        }
        let failed = self.failure();
        if !is_last && !self.has_schema() {
            let group = self.take_rows();
            return Ok(self.spool.push(group).map_err(failed)?);
        }
        let bytes = self.encode_rows()?.end_group().map_err(&failed)?;
        self.encoded = 0;
        self.output.write(&bytes)?;
        if let Some(encoder) = self.encoder.take_if(|_| is_last) {
            self.output.write(&encoder.finish().map_err(failed)?)?;
            self.output.close()?;
        }
        Ok(())
    }

    fn failure(&self) -> impl Fn(ParquetError) -> Error + use<W> {
        let name = self.output.target.name();
        move |cause| Error::io(format_args!("cannot write {name}"), cause)
    }

    #[cold]
    fn misfit(&self, column: usize, cause: &str) -> Error {
        let (column, output) = (&self.layout.names()[column], self.output.target.name());
        Error::io(
            format_args!("cannot write column `{column}` to {output}"),
            cause,
        )
    }
}

/// The row that is being added to a group.
struct Row<'a> {
    builders: &'a mut [Builder],
    ids: &'a [usize],
    number: usize,
    bytes: usize,
    misfit: Option<(usize, &'static str)>,
}

impl Put for Row<'_> {
    #[inline(always)]
    fn put(&mut self, column: usize, cell: Cell<'_>) {
        match self.builders[self.ids[column]].put(self.number, cell) {
            Ok(bytes) => self.bytes += bytes,
            Err(cause) => self.misfit = self.misfit.or(Some((column, cause))),
        }
    }
}

impl<T: Serialize, W: Write> Sink<T> for WriteParquet<W> {
    fn open(&mut self) -> Result<(), Error> {
        #[cfg(feature = "checkpoint")]
        if let Some(journal) = &self.journal {
            return journal.open(&mut self.spool);
        }
        self.output.target.open()
    }

    #[inline]
    fn write(&mut self, record: T) -> Result<(), Halt> {
        if !self.is_certain {
            self.learn(&record)?;
        }
        let mut row = Row {
            builders: &mut self.builders,
            ids: &self.ids,
            number: self.rows,
            bytes: 0,
            misfit: None,
        };
        self.layout.flatten(&record, &mut row)?;
        self.bytes += row.bytes;
        if let Some((column, cause)) = row.misfit {
            return Err(self.misfit(column, cause).into());
        }
        self.rows += 1;
        self.bytes += self.ids.len() * size_of::<u64>();
        if self.rows.is_multiple_of(BATCH_ROWS) || self.bytes >= GROUP_BYTES {
            return self.end_batch();
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.end_group(true).or_else(Halt::into_outcome)
    }

    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, bookmark: Option<crate::Bookmark>) -> Result<(), Error> {
        self.resume_journal(bookmark)
    }

    #[cfg(feature = "checkpoint")]
    fn bookmark(&mut self, is_last: bool) -> Result<Option<crate::Bookmark>, Halt> {
        self.mark_journal(is_last).map(Some)
    }

    #[cfg(feature = "checkpoint")]
    fn committed(&mut self) -> Result<(), Error> {
        self.journal
            .as_ref()
            .map_or(Ok(()), journal::Journal::remove_if_spent)
    }

    fn file(&self) -> Option<PathBuf> {
        self.output.target.file()
    }

    fn describe(&self) -> String {
        format!("write_parquet({})", self.output.target.name())
    }
}
