//! A row group that several threads decode.
//!
//! A column's pages can only be unpacked in order, but its neighbours' can be at the same time. So
//! each column has one reader behind a lock. The thread that needs a batch takes whichever columns
//! are free, and leaves any earlier batch that it had to decode for the thread that will need it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::errors::ParquetError;

use super::file::{ParquetFile, guarded};
use crate::{Error, Place};

/// A batch stays in the cache until its records are made, unless its rows are very wide.
const BATCH_ROWS: usize = 1 << 12;
const BATCH_BYTES: usize = 1 << 20;
/// A group of up to this many batches is one chunk, so that threads need not share its columns.
const SMALL_GROUP: usize = 32;
const SHARED_CHUNK: usize = 4;

pub(super) struct RowGroup {
    pub(super) file: Arc<ParquetFile>,
    index: usize,
    rows_before: u64,
    rows: usize,
    batch_rows: usize,
    cursors: Vec<Mutex<Cursor>>,
}

/// How far one strand has been decoded.
#[derive(Default)]
struct Cursor {
    reader: Option<ParquetRecordBatchReader>,
    next: usize,
    /// Batches that were decoded for other threads.
    waiting: Vec<(usize, ArrayRef)>,
    /// Why batch `next` cannot be decoded.
    damage: Option<String>,
}

impl RowGroup {
    pub(super) fn new(file: &Arc<ParquetFile>, index: usize, rows_before: u64) -> Self {
        let rows = file.groups()[index].num_rows() as usize;
        let row_bytes = file.bytes_wanted(index) / rows.max(1);
        Self {
            file: Arc::clone(file),
            index,
            rows_before,
            rows,
            batch_rows: (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS),
            cursors: file.strands.iter().map(|_| Mutex::default()).collect(),
        }
    }

    pub(super) fn batches(&self) -> usize {
        self.rows.div_ceil(self.batch_rows)
    }

    pub(super) fn batches_per_chunk(&self) -> usize {
        if self.batches() <= SMALL_GROUP {
            SMALL_GROUP
        } else {
            SHARED_CHUNK
        }
    }

    pub(super) fn rows_in(&self, batches: &Range<usize>) -> usize {
        (batches.end * self.batch_rows).min(self.rows) - batches.start * self.batch_rows
    }

    /// A batch's array for each strand. Each batch can be taken once.
    pub(super) fn take(&self, batch: usize) -> Result<Vec<ArrayRef>, Error> {
        let cursors = self.cursors.iter().enumerate();
        let if_free: Vec<_> = cursors
            .clone()
            .map(|(strand, cursor)| {
                Some(self.advance(strand, &mut *cursor.try_lock().ok()?, batch))
            })
            .collect();
        let arrays = cursors.zip(if_free).map(|((strand, cursor), taken)| {
            taken.unwrap_or_else(|| {
                self.advance(
                    strand,
                    &mut cursor.lock().expect("decoding is guarded"),
                    batch,
                )
            })
        });
        arrays.collect()
    }

    fn advance(&self, strand: usize, cursor: &mut Cursor, batch: usize) -> Result<ArrayRef, Error> {
        while cursor.next <= batch && cursor.damage.is_none() {
            match guarded(|| self.decode_next(strand, cursor)) {
                Ok(array) => {
                    cursor.waiting.push((cursor.next, array));
                    cursor.next += 1;
                }
                Err(damage) => cursor.damage = Some(damage),
            }
        }
        if let Some(place) = cursor
            .waiting
            .iter()
            .position(|&(number, _)| number == batch)
        {
            return Ok(cursor.waiting.swap_remove(place).1);
        }
        let row = self.rows_before + (cursor.next * self.batch_rows) as u64 + 1;
        let doing = format!(
            "cannot read column `{}` from here on",
            self.file.column_name(strand)
        );
        Err(
            Error::io(doing, cursor.damage.clone().unwrap_or_default()).at(Place::new(
                &self.file.name,
                "row",
                row,
            )),
        )
    }

    fn decode_next(&self, strand: usize, cursor: &mut Cursor) -> Result<ArrayRef, ParquetError> {
        let reader = match &mut cursor.reader {
            Some(reader) => reader,
            unopened => unopened.insert(self.file.reader(strand, self.index, self.batch_rows)?),
        };
        let expected = self.rows_in(&(cursor.next..cursor.next + 1));
        let is_last = cursor.next + 1 == self.batches();
        match reader.next().transpose()? {
            Some(batch)
                if batch.num_rows() == expected && (!is_last || reader.next().is_none()) =>
            {
                Ok(Arc::clone(batch.column(0)))
            }
            _ => Err(ParquetError::General(
                "it does not have as many rows as the footer says".into(),
            )),
        }
    }
}
