//! The benchmark: `bench JOB DATA_DIR THREADS` runs one job and prints one line of JSON.
//!
//! `WORKLOADS.md`, beside this file, describes the jobs and their inputs.

mod jobs;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs, hint};

use compact_str::CompactString;
use fuseline::Error;
use jobs::{Reading, Tally};

const RUNS: usize = 3;

/// The rows, the best time in seconds, and the results.
type Outcome = Result<(usize, f64, Tally), Error>;

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let outcome = match &args[..] {
        [job, dir, threads] => threads
            .parse()
            .ok()
            .and_then(|threads| run(job, Path::new(dir), threads)),
        _ => None,
    };
    match outcome {
        Some(Ok((rows, seconds, Tally { results, checksum }))) => {
            let (job, threads) = (&args[0], &args[2]);
            println!(
                r#"{{"engine":"fuseline","job":"{job}","threads":{threads},"rows":{rows},"seconds":{seconds},"results":{results},"checksum":{checksum:e}}}"#
            );
            ExitCode::SUCCESS
        }
        Some(Err(error)) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
        None => {
            eprintln!("usage: bench JOB DATA_DIR THREADS (WORKLOADS.md lists the jobs)");
            ExitCode::from(2)
        }
    }
}

fn run(job: &str, dir: &Path, threads: usize) -> Option<Outcome> {
    let in_memory = |file, job: fn(&[Reading], usize) -> Result<Tally, Error>| {
        let rows: Vec<Reading> = read(&dir.join(file))?
            .as_chunks()
            .0
            .iter()
            .map(decode)
            .collect();
        time(rows.len(), || job(&rows, threads))
    };
    let from_text = |file, header_lines, job: fn(&Path, usize) -> Result<Tally, Error>| {
        let path = dir.join(file);
        let lines = read(&path)?.iter().filter(|&&byte| byte == b'\n').count();
        time(lines.saturating_sub(header_lines), || job(&path, threads))
    };
    Some(match job {
        "chain" => in_memory("narrow.bin", jobs::chain),
        "rolling" => in_memory("narrow.bin", jobs::rolling),
        "tumble" => in_memory("narrow.bin", jobs::tumble),
        "tumble-wide" => in_memory("wide.bin", jobs::tumble),
        "tumble-skewed" => in_memory("skewed.bin", jobs::tumble),
        "slide" => in_memory("narrow.bin", jobs::slide),
        "session" => in_memory("skewed.bin", jobs::session),
        "median" => in_memory("narrow.bin", jobs::median),
        "csv" => from_text("narrow.csv", 1, jobs::csv::<CompactString>),
        "csv-string" => from_text("narrow.csv", 1, jobs::csv::<String>),
        "jsonl" => from_text("narrow.jsonl", 0, jobs::jsonl::<CompactString>),
        "jsonl-string" => from_text("narrow.jsonl", 0, jobs::jsonl::<String>),
        _ => return None,
    })
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::io(format_args!("cannot read {}", path.display()), cause))
}

fn decode(record: &[u8; 16]) -> Reading {
    let bits = u128::from_le_bytes(*record);
    Reading {
        ts: bits as i64,
        id: (bits >> 64) as u32,
        vc: (bits >> 96) as i32,
    }
}

fn time(rows: usize, job: impl Fn() -> Result<Tally, Error>) -> Outcome {
    let (mut seconds, mut tally) = (f64::INFINITY, Tally::default());
    for _ in 0..RUNS {
        let start = Instant::now();
        tally = hint::black_box(job()?);
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    Ok((rows, seconds, tally))
}
