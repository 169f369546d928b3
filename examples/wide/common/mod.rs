//! What the benchmarks share. Each times a pipeline beside a plain loop, once it has seen that the
//! two give the same results.
//!
//! `cargo bench [--bench TARGET] [-- FILTER]`. A target ends with its ratios, the worst first.

#![allow(dead_code, reason = "no target uses all of it")]

pub mod data;
pub mod plain;

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use fuseline::Pipeline;

const SMALL: usize = 1_000;
const WAYS: [&str; 3] = ["loop", "1 thread", "2 threads"];

/// Stands for a set of results, in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    count: u64,
    sum: i64,
}

impl Digest {
    #[inline]
    pub fn add(&mut self, value: i64) {
        *self = self.with(value);
    }

    #[inline]
    pub fn with(self, value: i64) -> Self {
        self.and(Self {
            count: 1,
            sum: value,
        })
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum.wrapping_add(other.sum),
        }
    }

    pub fn of(values: impl IntoIterator<Item = i64>) -> Self {
        values.into_iter().fold(Self::default(), Self::with)
    }
}

/// Runs `pipeline` into a digest of each result's `value`.
pub fn digest<T: Send>(
    pipeline: impl Pipeline<Item = T>,
    threads: usize,
    value: impl Fn(T) -> i64,
) -> Digest {
    let mut digest = Digest::default();
    pipeline
        .threads(threads)
        .for_each(|result| digest.add(value(result)))
        .unwrap();
    digest
}

/// A float to the last bit.
pub fn bits(value: f64) -> i64 {
    value.to_bits().cast_signed()
}

struct Timing {
    name: String,
    rows: usize,
    /// The best time of each of the `WAYS`.
    seconds: [f64; 3],
}

pub struct Suite {
    criterion: Criterion,
    large: usize,
    timings: Vec<Timing>,
}

impl Suite {
    /// Each benchmark is run on 1,000 rows and on `large`.
    pub fn new(large: usize) -> Self {
        let criterion = Criterion::default()
            .sample_size(10)
            .nresamples(1_001)
            .warm_up_time(Duration::from_millis(10))
            .measurement_time(Duration::from_millis(50))
            .configure_from_args();
        Self {
            criterion,
            large,
            timings: Vec::new(),
        }
    }

    /// `input` is given a number of rows, and `pipeline` a number of threads.
    pub fn compare<I>(
        &mut self,
        name: &str,
        input: impl Fn(usize) -> I,
        plain: impl Fn(&I) -> Digest,
        pipeline: impl Fn(&I, usize) -> Digest,
    ) {
        self.compare_on(self.large, name, input, plain, pipeline);
    }

    /// As `compare`, with its own number of rows for `large`.
    pub fn compare_on<I>(
        &mut self,
        large: usize,
        name: &str,
        input: impl Fn(usize) -> I,
        plain: impl Fn(&I) -> Digest,
        pipeline: impl Fn(&I, usize) -> Digest,
    ) {
        for (size, rows) in [("small", SMALL), ("large", large)] {
            let input = LazyCell::new(|| input(rows));
            self.time(format!("{name}/{size}"), rows, &|threads| match threads {
                0 => plain(black_box(&input)),
                _ => pipeline(black_box(&input), threads),
            });
        }
    }

    fn time(&mut self, name: String, rows: usize, run: &dyn Fn(usize) -> Digest) {
        let (expected, mut seconds) = (LazyCell::new(|| run(0)), [f64::NAN; 3]);
        let mut group = self.criterion.benchmark_group(&name);
        group
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(rows as u64));
        for (threads, way) in WAYS.into_iter().enumerate() {
            group.bench_function(way, |bencher| {
                assert!(expected.count > 0, "{name} gives nothing");
                bencher.iter_custom(|runs| {
                    let start = Instant::now();
                    (0..runs).for_each(|_| assert_eq!(run(threads), *expected, "{name}"));
                    let elapsed = start.elapsed();
                    seconds[threads] = seconds[threads].min(elapsed.as_secs_f64() / runs as f64);
                    elapsed
                });
            });
        }
        group.finish();
        if !seconds[0].is_nan() {
            self.timings.push(Timing {
                name,
                rows,
                seconds,
            });
        }
    }

    pub fn report(mut self) {
        let ratio = |timing: &Timing| timing.seconds[0] / timing.seconds[1];
        self.timings.sort_by(|a, b| {
            (a.rows == SMALL)
                .cmp(&(b.rows == SMALL))
                .then(ratio(a).total_cmp(&ratio(b)))
        });
        println!(
            "| benchmark | loop, ns per row | 1 thread | speed against the loop | 2 threads against 1 |"
        );
        println!("| --- | --- | --- | --- | --- |");
        for timing in &self.timings {
            let [plain, one, two] = timing
                .seconds
                .map(|seconds| seconds * 1e9 / timing.rows as f64);
            println!(
                "| {} | {plain:.1} | {one:.1} | {:.2} | {:.2} |",
                timing.name,
                ratio(timing),
                one / two
            );
        }
    }
}
