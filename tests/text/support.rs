use std::fmt::Debug;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fuseline::__private::{Strategy, Tuning};
use fuseline::prelude::*;
use fuseline::{BadRow, Source};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub sensor_id: String,
    pub ts: i64,
    pub level: Option<f64>,
}

pub fn reading(sensor_id: &str, ts: i64, level: impl Into<Option<f64>>) -> Reading {
    Reading {
        sensor_id: sensor_id.into(),
        ts,
        level: level.into(),
    }
}

/// A folder that is removed with it.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

pub fn text_of(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

pub fn tuning(chunk: usize) -> Tuning {
    let mut tuning = Tuning::default();
    (tuning.chunk, tuning.strategy) = (Some(chunk), Some(Strategy::Rotate));
    tuning
}

/// All that a source gave.
#[derive(Debug, PartialEq)]
pub struct Outcome<T> {
    pub records: Vec<T>,
    pub bad: Vec<BadRow>,
    pub error: Option<String>,
}

impl<T: Debug> Outcome<T> {
    #[track_caller]
    pub fn clean(self) -> Vec<T> {
        assert!(self.bad.is_empty() && self.error.is_none(), "{self:?}");
        self.records
    }

    /// The error, or else the first bad row.
    #[track_caller]
    pub fn complaint(self) -> String {
        self.error
            .or(self.bad.first().map(BadRow::to_string))
            .expect("a complaint")
    }
}

pub fn run<S: Source<Item: Send>>(source: S, chunk: usize) -> Outcome<S::Item> {
    let (mut records, mut bad) = (Vec::new(), Vec::new());
    let pipeline = pipeline!(source | on_error(for_each(|row| bad.push(row))));
    let outcome = pipeline
        .threads(2)
        .tuning(tuning(chunk))
        .for_each(|record| records.push(record));
    Outcome {
        records,
        bad,
        error: outcome.err().map(|error| error.to_string()),
    }
}

/// Reads a source at several chunk sizes, which must all give the same.
#[track_caller]
pub fn read<S: Source<Item: Send + Debug + PartialEq>>(source: impl Fn() -> S) -> Outcome<S::Item> {
    let outcome = run(source(), 10_000);
    for chunk in [1, 2, 7] {
        assert_eq!(run(source(), chunk), outcome, "in chunks of {chunk}");
    }
    outcome
}

#[track_caller]
pub fn csv<T: DeserializeOwned + Send + Debug + PartialEq>(
    content: impl AsRef<[u8]>,
) -> Outcome<T> {
    csv_with(content, |source| source)
}

#[track_caller]
pub fn csv_with<T: DeserializeOwned + Send + Debug + PartialEq>(
    content: impl AsRef<[u8]>,
    options: impl Fn(fuseline::source::ReadCsv<T>) -> fuseline::source::ReadCsv<T>,
) -> Outcome<T> {
    let folder = Folder::new();
    let path = folder.file("in.csv", content);
    read(|| options(read_csv(&path)))
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Waits for something that another thread brings about.
#[track_caller]
pub fn eventually(mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !has_happened() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Gives one byte at a time, with pauses, so that the source sees every prefix.
pub struct Trickle(pub std::vec::IntoIter<u8>);

impl Read for Trickle {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        std::thread::sleep(Duration::from_micros(200));
        Ok(self.0.next().map(|byte| into[0] = byte).into_iter().count())
    }
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}
