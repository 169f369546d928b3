//! Measures what should stay flat or small: memory, latency, and the cost of time passing.
//!
//! `cargo run --release --example limits [NAME…]`. Each measurement runs in a process of its own, so
//! that the peak memory is its own. Memory and CPU time are read from Linux's `/proc`.

mod live;
mod memory;
mod time;

use std::env;
use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Measurement = fn() -> Outcome;

const MEASUREMENTS: [(&str, Measurement); 8] = [
    ("watermarks", time::watermark_steps),
    ("gap", time::a_month_of_silence),
    ("passing-keys", memory::keys_that_never_come_back),
    ("file", || memory::file(2_000_000)),
    ("long-file", || memory::file(20_000_000)),
    ("latency", live::latency),
    ("idle", live::idle),
    ("ten-records", time::ten_records),
];

fn main() -> Outcome {
    let mut names = Vec::from_iter(env::args().skip(1));
    if let [name] = &names[..] {
        let found = MEASUREMENTS.iter().find(|(known, _)| known == name);
        let known = MEASUREMENTS.map(|(name, _)| name).join(", ");
        return found.ok_or(format!("{name} is none of {known}"))?.1();
    }
    if names.is_empty() {
        names.extend(MEASUREMENTS.map(|(name, _)| name.into()));
    }
    for name in names {
        if !Command::new(env::current_exe()?)
            .arg(&name)
            .status()?
            .success()
        {
            return Err(format!("{name} failed").into());
        }
    }
    Ok(())
}

/// The shortest of `runs` runs.
fn best_of<T>(
    runs: usize,
    mut run: impl FnMut() -> Result<T, fuseline::Error>,
) -> Outcome<Duration> {
    let mut best = Duration::MAX;
    for _ in 0..runs {
        let start = Instant::now();
        std::hint::black_box(run()?);
        best = best.min(start.elapsed());
    }
    Ok(best)
}
