//! `read_parquet`.
//!
//! The calling thread reads only footers. A chunk is a range of rows; the thread that takes it
//! decodes the [columns](row_group) into Arrow arrays, and deserializes [records](row) from their
//! [cells](cell).

mod cell;
mod column;
mod fault;
mod file;
mod inputs;
#[cfg(feature = "checkpoint")]
mod replay;
mod row;
mod row_group;
mod time;

use std::marker::PhantomData;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use self::fault::Fault;
use self::file::ParquetFile;
use self::inputs::Inputs;
use self::row::Row;
use self::row_group::RowGroup;
use super::shape::Shape;
use super::text::input::{Anything, Input, IntoInput};
use super::{Chunk, Next, Rows, Source, SourceContext};
use crate::{Error, Halt};

/// Reads the rows of Parquet into `T`s. Only the columns that `T` names are read. `from` is a path
/// or a glob; any other [input](IntoInput) is first copied to a temporary file.
///
/// ```
/// use fuseline::prelude::*;
///
/// #[derive(serde::Serialize)]
/// struct Trip { zone: u16, pickup: Timestamp, fare: f64 }
///
/// #[derive(serde::Deserialize)]
/// struct Fare { fare: f64 }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("trips.parquet");
/// let trips = [Trip { zone: 7, pickup: Timestamp::from_millis(0), fare: 9.5 }];
/// pipeline!(trips | write_parquet(&path)).run()?;
///
/// let fares = pipeline!(read_parquet::<Fare>(&path) | map(|trip| trip.fare)).collect()?;
/// assert_eq!(fares, [9.5]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn read_parquet<T>(from: impl Anything<This: IntoInput<impl Sized>>) -> ReadParquet<T> {
    let input = from.this().into_input();
    ReadParquet {
        name: input.name(),
        unstarted: Some(input),
        inputs: None,
        reading: None,
        #[cfg(feature = "checkpoint")]
        trace: None,
        record: PhantomData,
    }
}

/// The source that [`read_parquet`] makes.
#[must_use = "a source does nothing until its pipeline is run"]
pub struct ReadParquet<T> {
    name: String,
    unstarted: Option<Input>,
    inputs: Option<Inputs>,
    reading: Option<Reading>,
    #[cfg(feature = "checkpoint")]
    trace: Option<replay::Trace>,
    record: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Source for ReadParquet<T> {
    type Item = T;
    type Chunk = Span<T>;

    /// Even from a pipe, no row can be read before the last has come.
    fn is_live(&self) -> bool {
        false
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Span<T>>, Error> {
        if let Some(input) = self.unstarted.take() {
            self.inputs = Some(Inputs::new(input)?);
            #[cfg(feature = "checkpoint")]
            if let Some((trace, inputs)) = self.trace.as_ref().zip(self.inputs.as_mut()) {
                inputs.skip(trace.files_read());
            }
        }
        let Some(inputs) = &mut self.inputs else {
            return Ok(Next::End);
        };
        loop {
            if let Some(span) = self.reading.as_mut().and_then(Reading::next_span) {
                return Ok(Next::Chunk(span));
            }
            #[cfg(feature = "checkpoint")]
            if let Some((trace, _)) = self.trace.as_mut().zip(self.reading.take()) {
                trace.ended();
            }
            let (name, file) = match inputs.next(cx.waker())? {
                Next::Chunk(next) | Next::Urgent(next) => next,
                Next::Pending => return Ok(Next::Pending),
                Next::End => return Ok(Next::End),
            };
            cx.begin(&name, "row");
            let file = Arc::new(ParquetFile::open(name, file, Shape::of::<T>())?);
            self.reading = Some(Reading {
                groups: 0..file.groups().len(),
                file,
                group: None,
                rows_given: 0,
            });
            #[cfg(feature = "checkpoint")]
            if let Some((trace, reading)) = self.trace.as_mut().zip(self.reading.as_mut()) {
                trace.opened(reading, cx)?;
            }
        }
    }

    fn remaining(&self) -> Option<u64> {
        let reading = self.reading.as_ref();
        let in_file = reading.map_or(0, |it| it.file.bytes_after(it.rows_given));
        Some(self.inputs.as_ref()?.bytes_unopened + in_file)
    }

    fn files(&self) -> Vec<PathBuf> {
        self.unstarted.iter().flat_map(Input::files).collect()
    }

    fn describe(&self) -> String {
        format!("read_parquet({})", self.name)
    }
}

struct Reading {
    file: Arc<ParquetFile>,
    groups: Range<usize>,
    /// The group that is being handed out, and its batches that have not been.
    group: Option<(Arc<RowGroup>, Range<usize>)>,
    rows_given: u64,
}

impl Reading {
    fn next_span<T>(&mut self) -> Option<Span<T>> {
        loop {
            if let Some((group, left)) = &mut self.group
                && left.start < left.end
            {
                let batches = left.start..left.end.min(left.start + group.batches_per_chunk());
                left.start = batches.end;
                self.rows_given += group.rows_in(&batches) as u64;
                return Some(Span {
                    group: Arc::clone(group),
                    batches,
                    record: PhantomData,
                });
            }
            let group = RowGroup::new(&self.file, self.groups.next()?, self.rows_given);
            let batches = 0..group.batches();
            self.group = Some((Arc::new(group), batches));
        }
    }
}

/// A run of one row group's rows.
pub struct Span<T> {
    group: Arc<RowGroup>,
    batches: Range<usize>,
    record: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Chunk for Span<T> {
    type Item = T;

    fn places(&self) -> usize {
        self.group.rows_in(&self.batches)
    }

    #[inline(always)]
    fn decode(self, rows: &mut impl Rows<T>) -> Result<(), Halt> {
        let (file, mut first) = (&self.group.file, 0);
        for batch in self.batches {
            let arrays = self.group.take(batch)?;
            let columns = file.view(&arrays);
            let len = self.group.rows_in(&(batch..batch + 1));
            for index in 0..len {
                let row = Row {
                    columns: &columns,
                    index,
                };
                match T::deserialize(row) {
                    Ok(record) => rows.record(first + index, record, &[])?,
                    Err(fault) => {
                        rows.bad(first + index, text_of(row, &fault, file)?.as_bytes(), fault)?
                    }
                }
            }
            first += len;
        }
        Ok(())
    }
}

/// The text of a bad row, unless it is the whole file that is bad.
#[cold]
fn text_of(row: Row<'_>, fault: &Fault, file: &ParquetFile) -> Result<String, Error> {
    match fault.missing_column() {
        // Every row would fail, so it is not for `on_error`.
        Some(name) => Err(file.lacks(name)),
        None => Ok(row.to_json()),
    }
}
