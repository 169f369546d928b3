//! A real process, killed with SIGKILL.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fuseline::prelude::*;

use crate::SELDOM;
use crate::crash::{Dice, Row, Worker, orders, pass, rows, write_rows};

const ROWS: u64 = 4_000;
const OFTEN: Duration = Duration::from_millis(1);

/// Is given its input, its folder, its threads, and what to call with each row that it reads.
type Job = fn(&Path, &Path, usize, &(dyn Fn(&Row) + Sync)) -> Summary;

/// Each round kills `job` twice in mid-run, every third also as it ends, and then lets it finish.
fn check<O: PartialEq>(rounds: u32, job: Job, outputs: impl Fn(&Path) -> O) {
    if let Some((input, folder, threads, point)) = orders::<(PathBuf, PathBuf, usize, u64)>() {
        job(&input, &folder, threads, &|row| pass(row, Some(point)));
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let input = home.path().join("in.csv");
    let mut rows = rows(7, ROWS, 40);
    rows.iter_mut().step_by(50).for_each(|row| row.ts -= 9_000);
    write_rows(&input, &rows);
    let summary = job(&input, home.path(), 1, &|_| ());
    assert!(summary.late > 0);

    let (mut dice, mut resumed_midway) = (Dice(50), 0);
    for round in 0..rounds {
        let folder = tempfile::tempdir().unwrap();
        let first = dice.below(ROWS / 2);
        let points = [first, first + 400 + dice.below(ROWS / 2 - 800), ROWS - 1];
        for &point in &points[..2 + usize::from(round % 3 == 0)] {
            let mut worker = Worker::start(&(&input, folder.path(), 1 + dice.below(4), point));
            assert!(worker.reach_point());
            std::thread::sleep(Duration::from_micros(dice.below(4_000)));
        }
        let (read, threads) = (AtomicU64::new(0), 1 + dice.below(4) as usize);
        let count = |_: &Row| _ = read.fetch_add(1, Ordering::Relaxed);
        assert_eq!(job(&input, folder.path(), threads, &count), summary);
        assert!(
            outputs(folder.path()) == outputs(home.path()),
            "killed at the rows {points:?}"
        );
        resumed_midway += u32::from((1..ROWS).contains(&read.into_inner()));
    }
    assert!(
        resumed_midway > rounds / 2,
        "only {resumed_midway} runs went on from the middle"
    );
}

#[test]
fn fifty_kills_leave_the_bytes_of_an_unbroken_run() {
    const OUTPUTS: [&str; 3] = ["windows.csv", "late.jsonl", "totals.txt"];
    let job: Job = |input, folder, threads, watch| {
        let [windows, late, totals] = OUTPUTS.map(|name| folder.join(name));
        let job = pipeline! {
            read_csv::<Row>(input)
            | inspect(watch)
            | event_time(ts in ms, max_delay 1s)
            | tee(key_by(id) | aggregate(Sum(vc)) | map(|(id, sum)| format!("{id} {sum}")) | write_lines(totals))
            | key_by(id)
            | window(sliding 4s every 2s)
            | on_late(write_jsonl(late))
            | aggregate(n: Count, mean: Avg(|r| f64::from(r.vc) / 3.0))
            | write_csv(windows)
        };
        job.threads(threads)
            .checkpoint(folder.join("state"), OFTEN)
            .run()
            .unwrap()
    };
    check(25, job, |folder| {
        OUTPUTS.map(|name| fs::read(folder.join(name)).unwrap())
    });
}

#[cfg(feature = "parquet")]
#[test]
fn kills_leave_the_parquet_rows_of_an_unbroken_run() {
    let job: Job = |input, folder, threads, watch| {
        let job = pipeline! {
            read_csv::<Row>(input) | inspect(watch) | event_time(ts in ms, max_delay 1s) | sort_by_time
            | on_late(drop) | write_parquet(folder.join("sorted"))
        };
        job.threads(threads)
            .checkpoint(folder.join("state"), OFTEN)
            .run()
            .unwrap()
    };
    check(9, job, |folder| {
        pipeline!(read_parquet::<Row>(folder.join("sorted")))
            .collect()
            .unwrap()
    });
}

#[test]
fn a_closed_pipe_does_not_finish_the_job() {
    if let Some(folder) = orders::<PathBuf>() {
        let job = pipeline!(0..1_000_000 | print).checkpoint(&folder, SELDOM);
        // The test harness could not print its verdict.
        std::process::exit(job.run().is_err().into());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut worker = Worker::start(&folder.path());
    let printed = BufReader::new(worker.0.stdout.take().unwrap());
    assert!(printed.lines().any(|line| line.unwrap() == "7"));
    assert!(worker.0.wait().unwrap().success());
    let again = pipeline!(0..1_000_000).checkpoint(&folder, SELDOM);
    assert_eq!(again.collect().unwrap().len(), 1_000_000);
}
