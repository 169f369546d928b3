//! Nine queries of the Nexmark auction benchmark, each checked against a naive version and timed.
//!
//! `cargo run --release --example nexmark [EVENTS]`

mod naive;
mod queries;

use std::error::Error;
use std::time::Instant;

use fuseline::Pipeline;
use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;

const RUNS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let count = std::env::args()
        .nth(1)
        .map_or(Ok(1_000_000), |count| count.parse())?;
    // 10,000 events a second, in order. The default start is the wall clock's time.
    let config = NexmarkConfig {
        base_time: 1_700_000_000_000,
        ..NexmarkConfig::default()
    };
    let events: &[Event] = &Vec::from_iter(EventGenerator::new(config).take(count));

    println!("| query | results | million events a second: naive | 1 thread | 2 threads |");
    println!("| --- | --- | --- | --- | --- |");
    macro_rules! compare {
        ($($query:ident => $settle:expr,)*) => {$(
            let run = |threads| queries::$query(events).threads(threads).collect();
            compare(stringify!($query), count, || naive::$query(events), run, $settle)?;
        )*};
    }
    compare! {
        q0 => std::convert::identity,
        q1 => std::convert::identity,
        q2 => std::convert::identity,
        q3 => sorted,
        q4 => last_of_each_key,
        q5 => sorted,
        q7 => std::convert::identity,
        q8 => sorted,
        q11 => sorted,
    }
    Ok(())
}

fn sorted<T: Ord>(mut results: Vec<T>) -> Vec<T> {
    results.sort_unstable();
    results
}

fn last_of_each_key<K: Ord, V>(results: Vec<(K, V)>) -> Vec<(K, V)> {
    let mut last = std::collections::BTreeMap::new();
    last.extend(results);
    last.into_iter().collect()
}

/// `settle` puts results in a form that does not depend on the order across keys.
fn compare<T: PartialEq>(
    name: &str,
    events: usize,
    naive: impl Fn() -> Vec<T>,
    query: impl Fn(usize) -> Result<Vec<T>, fuseline::Error>,
    settle: fn(Vec<T>) -> Vec<T>,
) -> Result<(), Box<dyn Error>> {
    let expected = settle(naive());
    print!("| {name} | {} |", expected.len());
    for threads in 0..=2 {
        let mut seconds = f64::INFINITY;
        for _ in 0..RUNS {
            let start = Instant::now();
            let results = if threads == 0 {
                naive()
            } else {
                query(threads)?
            };
            seconds = seconds.min(start.elapsed().as_secs_f64());
            if settle(results) != expected {
                return Err(
                    format!("{name} on {threads} threads differs from its naive version").into(),
                );
            }
        }
        print!(" {:.1} |", events as f64 / seconds / 1e6);
    }
    println!();
    Ok(())
}
