//! Peak memory, as the kernel counts it for the whole process.

use std::fs;
use std::io::{BufWriter, Write};

use fuseline::prelude::*;

use crate::Outcome;

fn peak_megabytes() -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak
        .ok_or("no VmHWM in /proc/self/status")?
        .trim()
        .parse::<f64>()?
        * 1.024e-3)
}

/// A hundred new keys each millisecond.
pub fn keys_that_never_come_back() -> Outcome {
    print!("peak memory with keys that never come back:");
    for records in [1_000_000, 10_000_000, 100_000_000_u32] {
        let summary = pipeline! {
            0..records | event_time(|key| key / 100 in ms, max_delay 100ms) | key_by(|key| *key)
            | window(tumbling 100ms) | aggregate(Count)
        }
        .for_each(drop)?;
        print!(
            " {:.1} MB after {} records;",
            peak_megabytes()?,
            summary.records_out
        );
    }
    println!();
    Ok(())
}

/// Window averages of 1,000 keys, from a CSV file to another.
pub fn file(rows: u64) -> Outcome {
    #[derive(serde::Deserialize)]
    struct Reading {
        id: String,
        ts: i64,
        vc: i32,
    }

    let folder = tempfile::tempdir()?;
    let (input, mut dice) = (folder.path().join("in.csv"), fastrand::Rng::with_seed(1));
    let mut writer = BufWriter::new(fs::File::create(&input)?);
    writeln!(writer, "id,ts,vc")?;
    for row in 0..rows {
        writeln!(
            writer,
            "sensor-{},{},{}",
            dice.u32(..1_000),
            row / 10 + dice.u64(..1_000),
            dice.u32(..1_000)
        )?;
    }
    writer.flush()?;
    pipeline! {
        read_csv::<Reading>(&input) | event_time(ts in ms, max_delay 1s) | key_by(id) | window(tumbling 5s)
        | aggregate(Avg(vc)) | write_csv(folder.path().join("out.csv"))
    }
    .run()?;
    println!(
        "peak memory on a CSV file of {} MB: {:.1} MB",
        input.metadata()?.len() / 1_000_000,
        peak_megabytes()?
    );
    Ok(())
}
