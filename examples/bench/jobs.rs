//! The jobs. Each is the pipeline that a user would write, and no cleverer one.

use std::hash::Hash;
use std::path::Path;

use fuseline::Error;
use fuseline::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy, Deserialize)]
pub struct Reading<K = u32> {
    pub id: K,
    pub ts: i64,
    pub vc: i32,
}

/// How many results there were, and the sum of their squares.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub results: u64,
    pub checksum: f64,
}

fn tally(values: impl Pipeline<Item = f64>, threads: usize) -> Result<Tally, Error> {
    let merge = |a: Tally, b: Tally| Tally {
        results: a.results + b.results,
        checksum: a.checksum + b.checksum,
    };
    let add = |so_far, value: f64| {
        merge(
            so_far,
            Tally {
                results: 1,
                checksum: value * value,
            },
        )
    };
    values.threads(threads).fold(Tally::default, add, merge)
}

pub fn chain(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let values = pipeline! {
        rows
        | filter(|r| r.vc % 4 != 0)
        | map(|r| i64::from(r.vc) * 3 + 1)
        | filter(|x| x % 5 != 0)
        | map(|x| x as f64)
    };
    tally(values, threads)
}

pub fn rolling(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let sums = pipeline!(rows | key_by(id) | aggregate(Sum(vc)) | map(|(_, sum)| sum as f64));
    tally(sums, threads)
}

pub fn tumble(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let averages = pipeline! {
        rows
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | aggregate(Avg(vc))
        | map(|w| w.value)
    };
    tally(averages, threads)
}

pub fn slide(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let averages = pipeline! {
        rows
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(sliding 60s every 1s)
        | aggregate(Avg(vc))
        | map(|w| w.value)
    };
    tally(averages, threads)
}

pub fn session(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let sizes = pipeline! {
        rows
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(session 5s)
        | aggregate(Count)
        | map(|w| w.value as f64)
    };
    tally(sizes, threads)
}

pub fn median(rows: &[Reading], threads: usize) -> Result<Tally, Error> {
    let medians = pipeline! {
        rows
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | process(|_, _, records, out| {
            let mut values: Vec<i32> = records.iter().map(|r| r.vc).collect();
            values.sort_unstable();
            out.emit(f64::from(values[values.len() / 2]));
        })
    };
    tally(medians, threads)
}

/// The text of an `id`.
pub trait Id: DeserializeOwned + Clone + Hash + Eq + Send + Sync + 'static {}

impl<K: DeserializeOwned + Clone + Hash + Eq + Send + Sync + 'static> Id for K {}

pub fn csv<K: Id>(path: &Path, threads: usize) -> Result<Tally, Error> {
    let averages = pipeline! {
        read_csv::<Reading<K>>(path)
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | aggregate(Avg(vc))
        | map(|w| w.value)
    };
    tally(averages, threads)
}

pub fn jsonl<K: Id>(path: &Path, threads: usize) -> Result<Tally, Error> {
    let averages = pipeline! {
        read_jsonl::<Reading<K>>(path)
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | aggregate(Avg(vc))
        | map(|w| w.value)
    };
    tally(averages, threads)
}
