//! Row groups on their way into a file.
//!
//! A file has one schema, but serde shows a column's type only with its first value that is not
//! `None`. Until every type is known, groups wait in a temporary file.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;

pub(super) struct Group {
    pub(super) rows: usize,
    /// By the layout's ids; `None` for a column that has had no value yet.
    pub(super) columns: Vec<Option<ArrayRef>>,
}

impl Group {
    pub(super) fn column(&self, id: usize) -> Option<&ArrayRef> {
        self.columns.get(id)?.as_ref()
    }

    #[cfg(feature = "checkpoint")]
    pub(super) fn has_types_for(&self, ids: &[usize]) -> bool {
        ids.iter().all(|&id| self.column(id).is_some())
    }
}

fn writer(schema: SchemaRef) -> Result<ArrowWriter<Vec<u8>>> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    ArrowWriter::try_new(Vec::new(), schema, Some(properties.build()))
}

/// Turns groups into the bytes of a file.
pub(super) struct Encoder {
    writer: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
    ids: Vec<usize>,
}

impl Encoder {
    /// The columns take the types that they have in `latest`.
    pub(super) fn new(names: Vec<String>, ids: Vec<usize>, latest: &Group) -> Result<Self> {
        let fields = names.into_iter().zip(&ids).map(|(name, &id)| {
            let data_type = latest
                .column(id)
                .map_or(DataType::Null, |array| array.data_type().clone());
            Field::new(name, data_type, true)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self {
            writer: writer(Arc::clone(&schema))?,
            schema,
            ids,
        })
    }

    /// Adds a whole group, and returns the next bytes of the file.
    pub(super) fn encode(&mut self, group: &Group) -> Result<Vec<u8>> {
        self.add(group)?;
        self.end_group()
    }

    /// Adds rows to the group that is open.
    pub(super) fn add(&mut self, group: &Group) -> Result<()> {
        let columns = self
            .ids
            .iter()
            .zip(self.schema.fields())
            .map(|(&id, field)| {
                group
                    .column(id)
                    .cloned()
                    .unwrap_or_else(|| new_null_array(field.data_type(), group.rows))
            });
        self.writer.write(&RecordBatch::try_new(
            Arc::clone(&self.schema),
            columns.collect(),
        )?)
    }

    /// Returns the next bytes of the file.
    pub(super) fn end_group(&mut self) -> Result<Vec<u8>> {
        self.writer.flush()?;
        // The writer counts its own offsets, so it does not miss these.
        Ok(std::mem::take(self.writer.inner_mut()))
    }

    /// Returns the last bytes of the file.
    pub(super) fn finish(self) -> Result<Vec<u8>> {
        self.writer.into_inner()
    }
}

/// The groups that wait, each as a small Parquet file of the columns that it has.
#[derive(Default)]
pub(super) struct Spool {
    pub(super) file: Option<File>,
    pub(super) groups: Vec<Spooled>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Spooled {
    rows: usize,
    ids: Vec<usize>,
    bytes: usize,
}

impl Spool {
    pub(super) fn push(&mut self, group: Group) -> Result<()> {
        let typed = group
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| column.is_some());
        let ids: Vec<_> = typed.map(|(id, _)| id).collect();
        let mut bytes = Vec::new();
        if !ids.is_empty() {
            let names = ids.iter().map(usize::to_string).collect();
            let mut encoder = Encoder::new(names, ids.clone(), &group)?;
            bytes = [encoder.encode(&group)?, encoder.finish()?].concat();
            match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            }
            .write_all(&bytes)?;
        }
        self.groups.push(Spooled {
            rows: group.rows,
            ids,
            bytes: bytes.len(),
        });
        Ok(())
    }

    /// Gives the groups back, in order.
    pub(super) fn replay(mut self) -> Result<impl Iterator<Item = Result<Group>>> {
        self.file.as_mut().map(File::rewind).transpose()?;
        Ok(self
            .groups
            .into_iter()
            .map(move |Spooled { rows, ids, bytes }| {
                let mut columns = vec![None; ids.last().map_or(0, |id| id + 1)];
                if let Some(file) = self.file.as_mut().filter(|_| bytes > 0) {
                    let mut bytes = vec![0; bytes];
                    file.read_exact(&mut bytes)?;
                    let mut batches = ParquetRecordBatchReader::try_new(Bytes::from(bytes), rows)?;
                    let batch = batches.next().expect("a group that waits has rows")?;
                    for (&id, array) in ids.iter().zip(batch.columns()) {
                        columns[id] = Some(Arc::clone(array));
                    }
                }
                Ok(Group { rows, columns })
            }))
    }
}
