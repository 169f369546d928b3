//! An open Parquet file: its footer, and the columns that are wanted of it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowBinaryType, ArrowStringType, ProjectionMask};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::column::{Column, Columns};
use crate::source::shape::{Shape, bind};
use crate::{Error, ErrorKind};

pub(super) struct ParquetFile {
    pub(super) name: String,
    bytes: SharedFile,
    footer: ArrowReaderMetadata,
    /// What is decoded for the record. A column's second strand follows its first.
    pub(super) strands: Vec<Strand>,
    /// Each field of the record has its column.
    is_in_order: bool,
}

/// One pass over one top-level column.
pub(super) struct Strand {
    /// The record's name for it.
    field: String,
    root: usize,
    /// INT96 holds more than 64 bits, and its nanoseconds wrap outside the years 1678 to 2261. A
    /// second strand reads it by this footer, in milliseconds, which tells how often they did.
    coarse: Option<ArrowReaderMetadata>,
}

impl ParquetFile {
    pub(super) fn open(name: String, file: File, shape: Shape) -> Result<Self, Error> {
        let cannot_read = |cause| {
            Error::io(format_args!("cannot read {name} as Parquet"), cause)
                .with_mend("check that it is a Parquet file, and that it is whole")
        };
        let len = file
            .metadata()
            .map_err(|cause| cannot_read(cause.to_string()))?
            .len();
        let bytes = SharedFile {
            file: Arc::new(Mutex::new(file)),
            len,
            position: 0,
        };
        let footer = guarded(|| read_footer(&bytes)).map_err(cannot_read)?;
        let names: Vec<_> = footer
            .schema()
            .fields()
            .iter()
            .map(|column| column.name().as_str())
            .collect();
        let (columns, is_in_order) = match shape {
            Shape::Struct { fields, is_ordered } => {
                let columns = bind(&names, fields).map_err(|message| {
                    Error::new(ErrorKind::Io, format_args!("in {name}, {message}"))
                        .with_mend("rename one of them")
                })?;
                let has_rows = footer
                    .metadata()
                    .row_groups()
                    .iter()
                    .any(|group| group.num_rows() > 0);
                if let ([], [field, ..], true) = (&columns[..], fields, has_rows) {
                    return Err(lacks(&name, &footer, field));
                }
                let is_in_order = is_ordered && columns.len() == fields.len();
                (columns, is_in_order)
            }
            Shape::Map | Shape::Positional => (names.iter().copied().enumerate().collect(), false),
        };
        let strands = guarded(|| strands(&footer, &columns)).map_err(cannot_read)?;
        Ok(Self {
            name,
            bytes,
            footer,
            strands,
            is_in_order,
        })
    }

    pub(super) fn groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    /// The size in bytes of the rows after the first `rows`, were they all of one size.
    pub(super) fn bytes_after(&self, rows: u64) -> u64 {
        let total = self.footer.metadata().file_metadata().num_rows().max(1);
        (self.bytes.len as f64 * (1.0 - rows as f64 / total as f64)) as u64
    }

    /// The size of a group's wanted columns, unpacked.
    pub(super) fn bytes_wanted(&self, group: usize) -> usize {
        let schema = self.footer.parquet_schema();
        let is_wanted = |leaf| {
            self.strands
                .iter()
                .any(|strand| strand.root == schema.get_column_root_idx(leaf))
        };
        let columns = self.groups()[group].columns().iter().enumerate();
        columns
            .filter(|&(leaf, _)| is_wanted(leaf))
            .map(|(_, column)| usize::try_from(column.uncompressed_size()).unwrap_or(0))
            .fold(0, usize::saturating_add)
    }

    pub(super) fn column_name(&self, strand: usize) -> &str {
        self.footer.schema().field(self.strands[strand].root).name()
    }

    pub(super) fn reader(
        &self,
        strand: usize,
        group: usize,
        batch: usize,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        let Strand { root, coarse, .. } = &self.strands[strand];
        let footer = coarse.as_ref().unwrap_or(&self.footer);
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.bytes.clone(), footer.clone())
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), [*root]))
            .with_row_groups(vec![group])
            .with_batch_size(batch)
            .build()
    }

    /// The columns of a batch, given an array for each strand.
    pub(super) fn view<'a>(&'a self, arrays: &'a [ArrayRef]) -> Columns<'a> {
        let mut strands = self.strands.iter().zip(arrays).peekable();
        let next = || {
            let (strand, array) = strands.next()?;
            let coarse = strands.next_if(|(strand, _)| strand.coarse.is_some());
            Some(Column::new(
                &strand.field,
                array,
                coarse.map(|(_, array)| array),
            ))
        };
        Columns {
            list: std::iter::from_fn(next).collect(),
            is_in_order: self.is_in_order,
        }
    }

    pub(super) fn lacks(&self, field: &str) -> Error {
        lacks(&self.name, &self.footer, field)
    }
}

fn lacks(file: &str, footer: &ArrowReaderMetadata, field: &str) -> Error {
    let names: Vec<_> = footer
        .schema()
        .fields()
        .iter()
        .map(|column| format!("`{}`", column.name()))
        .collect();
    let message = format_args!("{file} has no column `{field}`, only {}", names.join(", "));
    Error::new(ErrorKind::Io, message)
        .with_mend("name the field's column with `#[serde(rename = \"…\")]`")
}

/// Runs a call into the `parquet` crate, which may panic on damaged input.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, String> {
    match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("it is damaged".into()),
    }
}

/// Each Parquet type is read as one Arrow type, whichever the writer had. Text is read as views,
/// so that a dictionary's entries are not copied for each row.
fn read_footer(bytes: &SharedFile) -> Result<ArrowReaderMetadata, ParquetError> {
    let options = ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_arrow_string_type(Some(ArrowStringType::Utf8View))
        .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
    let footer = ArrowReaderMetadata::load(bytes, options)?;
    if footer
        .metadata()
        .row_groups()
        .iter()
        .any(|group| group.num_rows() < 0)
    {
        return Err(ParquetError::General("a row count is negative".into()));
    }
    // Parquet has no seconds. Some writers store integers, and say what they are in Arrow's terms.
    let Ok(written) =
        ArrowReaderMetadata::try_new(Arc::clone(footer.metadata()), ArrowReaderOptions::new())
    else {
        return Ok(footer);
    };
    retype(&footer, |root, field| {
        match (field.data_type(), written.schema().field(root).data_type()) {
            (DataType::Int64, time @ (DataType::Timestamp(..) | DataType::Date64)) => time.clone(),
            (plain, _) => plain.clone(),
        }
    })
}

fn retype(
    footer: &ArrowReaderMetadata,
    new_type: impl Fn(usize, &FieldRef) -> DataType,
) -> Result<ArrowReaderMetadata, ParquetError> {
    let fields = footer.schema().fields().iter().enumerate();
    let fields: Vec<_> = fields
        .map(|(root, field)| with_type(field, new_type(root, field)))
        .collect();
    if fields[..] == footer.schema().fields()[..] {
        return Ok(footer.clone());
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(Arc::clone(footer.metadata()), options)
}

fn with_type(field: &FieldRef, data_type: DataType) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn in_millis(field: &FieldRef) -> DataType {
    let inner = |field| with_type(field, in_millis(field));
    match field.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, None) => {
            DataType::Timestamp(TimeUnit::Millisecond, None)
        }
        DataType::List(item) => DataType::List(inner(item)),
        DataType::Map(entry, is_sorted) => DataType::Map(inner(entry), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}

fn strands(
    footer: &ArrowReaderMetadata,
    columns: &[(usize, &str)],
) -> Result<Vec<Strand>, ParquetError> {
    let (schema, mut strands) = (footer.parquet_schema(), Vec::new());
    for &(root, field) in columns {
        let strand = |coarse| Strand {
            field: field.into(),
            root,
            coarse,
        };
        strands.push(strand(None));
        let is_int96 = |leaf| {
            schema.get_column_root_idx(leaf) == root
                && schema.column(leaf).physical_type() == Type::INT96
        };
        if (0..schema.num_columns()).any(is_int96) {
            strands.push(strand(Some(retype(footer, |_, column| in_millis(column))?)));
        }
    }
    Ok(strands)
}

/// A file that many threads read. Clones of a `File` would move each other's position.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    len: u64,
    position: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().expect("no panic while the file is read");
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self {
            position,
            ..self.clone()
        }))
    }

    fn get_bytes(&self, position: u64, len: usize) -> Result<Bytes, ParquetError> {
        if position.saturating_add(len as u64) > self.len {
            return Err(ParquetError::EOF(
                "a page lies past the end of the file".into(),
            ));
        }
        let mut bytes = vec![0; len];
        Self {
            position,
            ..self.clone()
        }
        .read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
