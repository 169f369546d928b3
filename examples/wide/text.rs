//! Text sources and sinks, beside `BufRead`, the `csv` crate and `serde_json`.

mod common;

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use common::data::{Reading, named, readings};
use common::{Digest, Suite, bits, digest};
use fuseline::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

fn main() {
    let mut suite = Suite::new(100_000);
    sources(&mut suite);
    sinks(&mut suite);
    suite.report();
}

/// Twelve columns, with quotes, a time as text, and floats.
#[derive(Serialize, Deserialize)]
struct Trip {
    vendor: String,
    pickup: String,
    address: String,
    remark: String,
    passengers: u8,
    miles: f64,
    longitude: f64,
    latitude: f64,
    fare: f64,
    tip: Option<f64>,
    zone: u32,
    is_shared: bool,
}

/// The columns that a job reads of a `Trip`.
#[derive(Deserialize)]
struct Fare<T> {
    pickup: T,
    address: String,
    latitude: f64,
    fare: f64,
    tip: Option<f64>,
}

impl<T> Fare<T> {
    fn value(&self, millis: impl Fn(&T) -> i64) -> i64 {
        millis(&self.pickup)
            ^ self.address.len() as i64
            ^ bits(self.latitude + self.fare + self.tip.unwrap_or(0.0))
    }
}

fn trips(rows: usize) -> Vec<Trip> {
    let trip = |Reading { id, ts, vc }: Reading| Trip {
        vendor: format!("vendor {}", id % 7),
        pickup: jiff::Timestamp::from_millisecond(ts).unwrap().to_string(),
        address: format!("{vc} Main Street, Springfield"),
        remark: if vc % 10 == 0 {
            "said \"keep the change\""
        } else {
            ""
        }
        .into(),
        passengers: (vc % 5) as u8,
        miles: f64::from(vc) / 100.0,
        longitude: -73.0 - f64::from(id) / 997.0,
        latitude: 40.0 + f64::from(vc) / 991.0,
        fare: f64::from(vc * 7) / 100.0,
        tip: (vc % 3 > 0).then(|| f64::from(id) / 100.0),
        zone: id,
        is_shared: vc % 2 == 0,
    };
    readings(rows).into_iter().map(trip).collect()
}

#[derive(Serialize, Deserialize)]
struct Visit {
    user: User,
    ts: i64,
    tags: Vec<String>,
    spot: [f64; 2],
}

#[derive(Serialize, Deserialize)]
struct User {
    name: String,
    age: Option<u8>,
}

fn visits(rows: usize) -> Vec<Visit> {
    let visit = |Reading { id, ts, vc }: Reading<String>| Visit {
        user: User {
            name: id,
            age: u8::try_from(vc).ok(),
        },
        ts,
        tags: (0..vc % 4).map(|tag| format!("tag {tag}")).collect(),
        spot: [f64::from(vc) / 8.0, f64::from(vc) / -16.0],
    };
    named(rows).into_iter().map(visit).collect()
}

fn to_csv<T: Serialize>(rows: &[T], file: impl Write) {
    let mut writer = csv::Writer::from_writer(file);
    rows.iter().for_each(|row| writer.serialize(row).unwrap());
    writer.flush().unwrap();
}

fn to_jsonl<T: Serialize>(rows: &[T], file: impl Write) {
    let mut writer = BufWriter::new(file);
    for row in rows {
        serde_json::to_writer(&mut writer, row).unwrap();
        writer.write_all(b"\n").unwrap();
    }
    writer.flush().unwrap();
}

fn file_with(write: impl FnOnce(&File)) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    write(file.as_file());
    file
}

fn from_csv<T: DeserializeOwned>(path: &Path) -> impl Iterator<Item = T> {
    csv::Reader::from_path(path)
        .unwrap()
        .into_deserialize()
        .map(Result::unwrap)
}

fn lines(path: &Path) -> impl Iterator<Item = String> {
    BufReader::new(File::open(path).unwrap())
        .lines()
        .map(Result::unwrap)
}

fn sources(suite: &mut Suite) {
    let narrow = |rows| file_with(|file| to_csv(&named(rows), file));
    let last_field = |line: String| {
        line.rsplit(',')
            .next()
            .and_then(|vc| vc.parse().ok())
            .unwrap_or(0)
    };
    suite.compare(
        "read_lines and map",
        narrow,
        |file| Digest::of(lines(file.path()).map(last_field)),
        |file, threads| {
            digest(
                pipeline! { read_lines(file.path()) | map(last_field) },
                threads,
                |x| x,
            )
        },
    );
    let value = |r: Reading<String>| r.ts + r.id.len() as i64 + i64::from(r.vc);
    suite.compare(
        "read_csv, narrow",
        narrow,
        |file| Digest::of(from_csv(file.path()).map(value)),
        |file, threads| {
            digest(
                pipeline! { read_csv::<Reading<String>>(file.path()) | map(value) },
                threads,
                |x| x,
            )
        },
    );
    let parse = |text: &String| text.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    suite.compare(
        "read_csv, wide and quoted",
        |rows| file_with(|file| to_csv(&trips(rows), file)),
        |file| Digest::of(from_csv(file.path()).map(|fare: Fare<String>| fare.value(parse))),
        |file, threads| {
            let values = pipeline! { read_csv::<Fare<Timestamp>>(file.path()) | map(|fare| fare.value(|time| time.as_millis())) };
            digest(values, threads, |x| x)
        },
    );
    let value = |visit: Visit| {
        (visit.ts + (visit.user.name.len() + visit.tags.len()) as i64) ^ bits(visit.spot[1])
    };
    suite.compare(
        "read_jsonl, nested",
        |rows| file_with(|file| to_jsonl(&visits(rows), file)),
        |file| {
            Digest::of(lines(file.path()).map(|line| value(serde_json::from_str(&line).unwrap())))
        },
        |file, threads| {
            digest(
                pipeline! { read_jsonl::<Visit>(file.path()) | map(value) },
                threads,
                |x| x,
            )
        },
    );
}

/// The length of what `write` puts at a new path.
fn written(write: impl FnOnce(&Path)) -> Digest {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    write(&path);
    Digest::of([path.metadata().unwrap().len() as i64])
}

fn created(write: impl FnOnce(&File)) -> Digest {
    written(|path| write(&File::create(path).unwrap()))
}

fn csv_sink<T: Serialize + Sync>(suite: &mut Suite, name: &str, input: fn(usize) -> Vec<T>) {
    suite.compare(
        name,
        input,
        |rows| created(|file| to_csv(rows, file)),
        |rows, threads| {
            written(|path| {
                _ = pipeline! { rows | write_csv(path) }
                    .threads(threads)
                    .run()
                    .unwrap()
            })
        },
    );
}

fn sinks(suite: &mut Suite) {
    csv_sink(suite, "write_csv, narrow", named);
    csv_sink(suite, "write_csv, wide and quoted", trips);
    suite.compare(
        "write_jsonl, nested",
        visits,
        |rows| created(|file| to_jsonl(rows, file)),
        |rows, threads| {
            written(|path| {
                _ = pipeline! { rows | write_jsonl(path) }
                    .threads(threads)
                    .run()
                    .unwrap()
            })
        },
    );
    suite.compare(
        "write_lines",
        readings,
        |rows| {
            created(|file| {
                let mut writer = BufWriter::new(file);
                rows.iter()
                    .for_each(|r| writeln!(writer, "{}", r.ts).unwrap());
                writer.flush().unwrap();
            })
        },
        |rows, threads| {
            written(|path| {
                _ = pipeline! { rows | map(|r| r.ts) | write_lines(path) }
                    .threads(threads)
                    .run()
                    .unwrap()
            })
        },
    );
}
