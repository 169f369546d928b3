//! Parquet, against files that the `parquet` crate writes and reads without Fuseline.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ::parquet::arrow::ArrowWriter;
use ::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use ::parquet::basic::Compression;
use ::parquet::data_type::{Int96, Int96Type};
use ::parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::*;
use fuseline::__private::{Strategy, Tuning};
use fuseline::prelude::*;
use fuseline::{BadRow, Error, ErrorKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::assert_says;

macro_rules! batch {
    ($($name:literal: $array:expr),* $(,)?) => {
        RecordBatch::try_from_iter_with_nullable([$(($name, Arc::new($array) as ArrayRef, true)),*]).unwrap()
    };
}

fn scratch() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.parquet");
    (folder, path)
}

fn save_with(path: &Path, batch: &RecordBatch, properties: WriterPropertiesBuilder) {
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn save(path: &Path, batch: &RecordBatch) {
    save_with(path, batch, WriterProperties::builder());
}

fn footer(path: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap()
}

fn load(path: &Path) -> RecordBatch {
    footer(path)
        .with_batch_size(usize::MAX)
        .build()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
}

fn read<T: DeserializeOwned + Send>(path: &Path) -> Result<Vec<T>, Error> {
    pipeline!(read_parquet::<T>(path)).collect()
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Reading {
    id: String,
    level: u32,
}

fn readings(count: i64) -> (RecordBatch, Vec<Reading>) {
    let id = |n| format!("sensor number {}", n % 13);
    let batch = batch! {
        "level": Int64Array::from_iter_values(0..count),
        "unused": Float64Array::from_iter_values((0..count).map(|n| n as f64)),
        "id": StringArray::from_iter_values((0..count).map(id)),
    };
    (
        batch,
        (0..count)
            .map(|n| Reading {
                id: id(n),
                level: n as u32,
            })
            .collect(),
    )
}

#[test]
fn rows_come_in_order_however_they_are_grouped_and_shared_out() {
    let ((_folder, path), (batch, expected)) = (scratch(), readings(150_000));
    for group in [150_000, 9_000] {
        save_with(
            &path,
            &batch,
            WriterProperties::builder().set_max_row_group_row_count(Some(group)),
        );
        for (threads, strategy) in [(1, Strategy::Direct), (4, Strategy::Scatter)] {
            let tuning = Tuning {
                strategy: Some(strategy),
                ..Tuning::default()
            };
            let read = pipeline!(read_parquet::<Reading>(&path))
                .threads(threads)
                .tuning(tuning);
            assert!(read.collect().unwrap() == expected);
        }
    }
}

#[test]
fn a_glob_reads_files_of_every_codec() {
    let (folder, (batch, _)) = (TempDir::new().unwrap(), readings(100));
    let codecs = [
        "brotli(1)",
        "gzip(1)",
        "lz4",
        "lz4_raw",
        "snappy",
        "zstd(1)",
    ];
    for (number, codec) in codecs.into_iter().enumerate() {
        let properties =
            WriterProperties::builder().set_compression(codec.parse::<Compression>().unwrap());
        save_with(
            &folder.path().join(format!("{number}.parquet")),
            &batch,
            properties,
        );
    }
    let expected: Vec<_> = codecs.iter().flat_map(|_| readings(100).1).collect();
    assert_eq!(
        read::<Reading>(&folder.path().join("*.parquet")).unwrap(),
        expected
    );
}

#[test]
fn a_column_that_the_record_does_not_name_is_not_read() {
    let ((_folder, path), (batch, expected)) = (scratch(), readings(100));
    save(&path, &batch);
    let (start, len) = footer(&path).metadata().row_group(0).column(1).byte_range();
    let mut bytes = fs::read(&path).unwrap();
    bytes[start as usize..][..len as usize].fill(0xff);
    fs::write(&path, bytes).unwrap();
    assert_eq!(read::<Reading>(&path).unwrap(), expected);
    assert_says(
        &read::<(i64, f64, String)>(&path).unwrap_err(),
        &["a.parquet, row 1: ", "column `unused`"],
    );
}

#[test]
fn times_of_every_unit_become_any_type_of_time() {
    fn all<T: DeserializeOwned + Send>(path: &Path) -> [T; 6] {
        read(path).unwrap().remove(0)
    }
    let ((_folder, path), seconds) = (scratch(), 2 * 86_400);
    save(
        &path,
        &batch! {
            "s": TimestampSecondArray::from(vec![seconds]),
            "ms": TimestampMillisecondArray::from(vec![seconds * 1_000]).with_timezone("+02:00"),
            "us": TimestampMicrosecondArray::from(vec![seconds * 1_000_000]),
            "ns": TimestampNanosecondArray::from(vec![seconds * 1_000_000_000]).with_timezone_utc(),
            "days": Date32Array::from(vec![2]),
            "day_ms": Date64Array::from(vec![seconds * 1_000]),
        },
    );
    assert_eq!(
        all::<Timestamp>(&path),
        [Timestamp::from_millis(seconds * 1_000); 6]
    );
    let instant = jiff::Timestamp::from_second(seconds).unwrap();
    assert_eq!(all::<jiff::Timestamp>(&path), [instant; 6]);
    assert_eq!(
        all::<jiff::ZonedDateTime>(&path).map(|zoned| zoned.timestamp()),
        [instant; 6]
    );
    let date = jiff::civil::date(1970, 1, 3);
    assert_eq!(all::<jiff::civil::Date>(&path), [date; 6]);
    assert_eq!(
        all::<Option<jiff::civil::DateTime>>(&path),
        [Some(date.into()); 6]
    );
    assert_eq!(
        all::<SystemTime>(&path),
        [SystemTime::UNIX_EPOCH + Duration::from_secs(seconds as u64); 6]
    );
    assert_eq!(
        all::<i64>(&path)[..5],
        [
            seconds,
            seconds * 1_000,
            seconds * 1_000_000,
            seconds * 1_000_000_000,
            2
        ]
    );
    assert_eq!(
        all::<String>(&path)[2..5],
        ["1970-01-03T00:00:00", "1970-01-03T00:00:00Z", "1970-01-03"]
    );
}

#[test]
fn int96_keeps_its_nanoseconds_and_never_wraps() {
    let (_folder, path) = scratch();
    let schema = Arc::new(parse_message_type("message m { required int96 at; }").unwrap());
    let mut writer =
        SerializedFileWriter::new(File::create(&path).unwrap(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let times = [2_440_587, 5_373_484].map(|julian_day| Int96::from(vec![7, 0, julian_day]));
    column
        .typed::<Int96Type>()
        .write_batch(&times, None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();

    assert_eq!(
        read::<String>(&path).unwrap(),
        [
            "1969-12-31T00:00:00.000000007",
            "9999-12-31T00:00:00.000000007"
        ]
    );
    let mut times = pipeline!(read_parquet::<Timestamp>(&path)).iter();
    assert_eq!(
        times.next().unwrap().unwrap().as_nanos(),
        7 - 86_400_000_000_000
    );
    assert_says(
        &times.next().unwrap().unwrap_err(),
        &["row 2: column `at`: 9999-12-31", "not within"],
    );
}

#[test]
fn nested_decimal_and_dictionary_columns_are_read() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Colour {
        Red,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Order {
        price: f64,
        exact: String,
        passengers: u8,
        colour: Colour,
        sizes: Vec<Option<u8>>,
        tags: BTreeMap<String, i32>,
        sensor: Reading,
        blob: Vec<u8>,
        absent: Option<bool>,
    }
    let (_folder, path) = scratch();
    let decimal = |digits| {
        Decimal128Array::from(vec![digits])
            .with_precision_and_scale(9, 2)
            .unwrap()
    };
    let mut tags = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    tags.keys().append_value("a");
    tags.values().append_value(4);
    tags.append(true).unwrap();
    save(
        &path,
        &batch! {
            "price": decimal(1_999),
            "exact": decimal(-5),
            "passengers": Float64Array::from(vec![3.0]),
            "colour": DictionaryArray::<Int32Type>::from_iter(["Red"]),
            "sizes": ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]),
            "tags": tags.finish(),
            "sensor": StructArray::from(readings(1).0),
            "blob": LargeBinaryArray::from_vec(vec![b"\xff"]),
            "absent": NullArray::new(1),
        },
    );
    let expected = Order {
        price: 19.99,
        exact: "-0.05".into(),
        passengers: 3,
        colour: Colour::Red,
        sizes: vec![Some(1), None],
        tags: [("a".into(), 4)].into(),
        sensor: readings(1).1.remove(0),
        blob: vec![255],
        absent: None,
    };
    assert_eq!(read::<Order>(&path).unwrap(), [expected]);
}

#[test]
fn a_bad_row_names_its_column_and_spares_its_neighbours() {
    let (_folder, path) = scratch();
    let batch = batch! {
        "id": StringArray::from(vec!["a", "b", "c", "d", "e"]),
        "level": Float64Array::from(vec![Some(1.0), Some(-2.0), None, Some(4.5), Some(5.0)]),
    };
    save_with(
        &path,
        &batch,
        WriterProperties::builder().set_max_row_group_row_count(Some(3)),
    );
    let error = read::<Reading>(&path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRow);
    assert_says(&error, &["a.parquet, row 2: column `level`: ", "-2", "u32"]);

    let mut bad = Vec::<BadRow>::new();
    let good = pipeline!(
        read_parquet::<Reading>(&path)
            | on_error(for_each(|row| bad.push(row)))
            | map(|row| row.level)
    );
    assert_eq!(good.collect().unwrap(), [1, 5]);
    assert_eq!(
        bad.iter().map(|row| row.place.number()).collect::<Vec<_>>(),
        [2, 3, 4]
    );
    assert_eq!(bad[1].raw, r#"{"id":"c","level":null}"#);
    assert!(bad[1].cause.contains("not an `Option`"));
}

#[test]
fn a_missing_column_is_not_a_bad_row_to_be_skipped() {
    let (_folder, path) = scratch();
    save(
        &path,
        &batch!("id": StringArray::from(vec!["a"]), "depth": Int32Array::from(vec![1])),
    );
    let error = pipeline!(read_parquet::<Reading>(&path) | on_error(skip))
        .collect()
        .unwrap_err();
    assert_says(&error, &["a.parquet has no column `level`", "`depth`"]);
}

#[test]
fn damage_anywhere_is_no_panic_and_a_cut_is_an_error() {
    let (_folder, path) = scratch();
    save_with(
        &path,
        &readings(20).0,
        WriterProperties::builder().set_compression(Compression::SNAPPY),
    );
    let whole = fs::read(&path).unwrap();
    for len in (0..whole.len()).step_by(37) {
        fs::write(&path, &whole[..len]).unwrap();
        assert_says(
            &read::<Reading>(&path).unwrap_err(),
            &["a.parquet as Parquet"],
        );
    }
    for place in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[place] ^= 1 << (place % 8);
        fs::write(&path, bytes).unwrap();
        match read::<Reading>(&path) {
            Ok(rows) => assert_eq!(rows.len(), 20, "byte {place}"),
            Err(error) => assert_says(&error, &["a.parquet"]),
        }
    }
}

#[test]
fn windows_are_written_as_flat_rows_with_real_timestamps() {
    let (_folder, path) = scratch();
    pipeline! {
        [("a", 1_000_i64, 1.5), ("a", 2_000, 2.5)]
        | event_time(1 in ms)
        | key_by(0)
        | window(tumbling 5s)
        | aggregate(n: Count, mean: Avg(2))
        | write_parquet(&path)
    }
    .run()
    .unwrap();
    let time = |nanos| TimestampNanosecondArray::from(vec![nanos]);
    let expected = batch! {
        "key": StringArray::from(vec!["a"]),
        "start": time(0),
        "end": time(5_000_000_000),
        "n": UInt64Array::from(vec![2]),
        "mean": Float64Array::from(vec![2.0]),
    };
    assert_eq!(load(&path), expected);
}

#[test]
fn an_option_may_be_none_for_many_row_groups() {
    #[derive(Serialize)]
    struct Sparse {
        early: Option<i32>,
        late: Option<&'static str>,
        never: Option<bool>,
    }
    let ((_folder, path), count) = (scratch(), 280_000);
    let early = |n| (n % 3 == 2).then_some(n);
    let late = |n| (n == count - 1).then_some("at last");
    pipeline!(
        0..count
            | map(|n| Sparse {
                early: early(n),
                late: late(n),
                never: None
            })
            | write_parquet(&path)
    )
    .run()
    .unwrap();
    let expected = batch! {
        "early": Int64Array::from_iter((0..count).map(|n| early(n).map(i64::from))),
        "late": StringArray::from_iter((0..count).map(late)),
        "never": NullArray::new(count as usize),
    };
    assert!(footer(&path).metadata().num_row_groups() > 2);
    assert!(load(&path) == expected);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn batches_make_whole_row_groups() {
    let (_folder, path) = scratch();
    pipeline!(0..140_000_i64 | write_parquet(&path))
        .run()
        .unwrap();
    let file = footer(&path);
    let groups = file.metadata().row_groups().iter();
    assert!(groups.map(|group| group.num_rows()).eq([131_072, 8_928]));
    assert!(read::<i64>(&path).unwrap().into_iter().eq(0..140_000));
}

#[test]
fn no_results_make_a_file_with_no_rows() {
    let (_folder, path) = scratch();
    pipeline!(readings(0).1 | write_parquet(&path))
        .run()
        .unwrap();
    assert_eq!(footer(&path).metadata().file_metadata().num_rows(), 0);
    assert_eq!(read::<Reading>(&path).unwrap(), []);
}

#[test]
fn an_earlier_file_survives_a_failed_run_and_a_run_that_reads_it() {
    let (_folder, path) = scratch();
    pipeline!(readings(3).1 | write_parquet(&path))
        .run()
        .unwrap();
    pipeline!(["1", "x"] | try_map(|text| text.parse::<u8>()) | write_parquet(&path))
        .run()
        .unwrap_err();
    let error = pipeline!(read_parquet::<Reading>(&path) | take(1) | write_parquet(&path))
        .run()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_eq!(read::<Reading>(&path).unwrap(), readings(3).1);
}

#[test]
fn a_file_may_go_to_any_writer_and_come_from_any_reader() {
    let mut file = Vec::new();
    pipeline!(readings(50).1 | write_parquet(&mut file))
        .run()
        .unwrap();
    let read = pipeline!(read_parquet::<Reading>(std::io::Cursor::new(file))).collect();
    assert_eq!(read.unwrap(), readings(50).1);
}
