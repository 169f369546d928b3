//! Parquet, beside the `parquet` crate's own reader and writer. Needs `--features parquet`.

mod common;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use common::data::{Reading, named};
use common::{Digest, Suite, digest};
use fuseline::prelude::*;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tempfile::NamedTempFile;

type Row = Reading<String>;

#[derive(serde::Deserialize)]
struct Numbers {
    ts: i64,
    vc: i32,
}

fn main() {
    let mut suite = Suite::new(500_000);
    let file = |rows| {
        let file = NamedTempFile::new().unwrap();
        write(&named(rows), file.path());
        file
    };
    suite.compare(
        "read_parquet",
        file,
        |file| read(file.path()),
        |file, threads| {
            digest(
                pipeline! { read_parquet::<Row>(file.path()) | map(value) },
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "read_parquet, numbers",
        file,
        |file| read_numbers(file.path()),
        |file, threads| {
            digest(
                pipeline! { read_parquet::<Numbers>(file.path()) },
                threads,
                |row| row.ts + i64::from(row.vc),
            )
        },
    );
    suite.compare(
        "write_parquet",
        named,
        |rows| written(|path| write(rows, path)),
        |rows, threads| {
            written(|path| {
                _ = pipeline! { rows | write_parquet(path) }
                    .threads(threads)
                    .run()
                    .unwrap()
            })
        },
    );
    suite.report();
}

fn value(row: Row) -> i64 {
    let row = std::hint::black_box(row);
    row.ts + row.id.len() as i64 + i64::from(row.vc)
}

fn open(path: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap()
}

fn read(path: &Path) -> Digest {
    let mut digest = Digest::default();
    for batch in open(path).build().unwrap() {
        let batch = batch.unwrap();
        let ids = batch["id"].as_string::<i32>();
        let times = batch["ts"].as_primitive::<Int64Type>().values();
        let values = batch["vc"].as_primitive::<Int32Type>().values();
        for ((id, &ts), &vc) in ids.iter().zip(times).zip(values) {
            digest.add(value(Reading {
                id: id.unwrap().into(),
                ts,
                vc,
            }));
        }
    }
    digest
}

fn read_numbers(path: &Path) -> Digest {
    let (file, mut digest) = (open(path), Digest::default());
    let columns = ProjectionMask::columns(file.parquet_schema(), ["ts", "vc"]);
    for batch in file.with_projection(columns).build().unwrap() {
        let batch = batch.unwrap();
        let times = batch["ts"].as_primitive::<Int64Type>().values();
        let values = batch["vc"].as_primitive::<Int32Type>().values();
        for (&ts, &vc) in times.iter().zip(values) {
            digest.add(ts + i64::from(vc));
        }
    }
    digest
}

fn batch(rows: &[Row]) -> RecordBatch {
    let columns: [(_, ArrayRef); 3] = [
        (
            "id",
            Arc::new(StringArray::from_iter_values(rows.iter().map(|r| &r.id))),
        ),
        (
            "ts",
            Arc::new(Int64Array::from_iter_values(rows.iter().map(|r| r.ts))),
        ),
        (
            "vc",
            Arc::new(Int32Array::from_iter_values(rows.iter().map(|r| r.vc))),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn write(rows: &[Row], path: &Path) {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .build();
    let mut writer = ArrowWriter::try_new(
        File::create(path).unwrap(),
        batch(&[]).schema(),
        Some(properties),
    )
    .unwrap();
    rows.chunks(8_192)
        .for_each(|rows| writer.write(&batch(rows)).unwrap());
    writer.close().unwrap();
}

/// The number of rows that `write` puts at a new path.
fn written(write: impl FnOnce(&Path)) -> Digest {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    write(&path);
    Digest::of([open(&path).metadata().file_metadata().num_rows()])
}
