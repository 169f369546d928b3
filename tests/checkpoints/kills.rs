//! A real process, killed with SIGKILL.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fuseline::prelude::*;

use crate::crash::{Dice, Row, Worker, orders, pass, rows, write_rows};

const ROWS: u64 = 4_000;
const OUTPUTS: [&str; 3] = ["windows.csv", "late.jsonl", "totals.txt"];

fn job(input: &Path, folder: &Path, threads: usize, point: Option<u64>) -> Summary {
    let [windows, late, totals] = OUTPUTS.map(|name| folder.join(name));
    pipeline! {
        read_csv::<Row>(input)
        | inspect(|row| pass(row, point))
        | event_time(ts in ms, max_delay 1s)
        | tee(key_by(id) | aggregate(Sum(vc)) | map(|(id, sum)| format!("{id} {sum}")) | write_lines(totals))
        | key_by(id)
        | window(sliding 4s every 2s)
        | on_late(write_jsonl(late))
        | aggregate(n: Count, mean: Avg(|r| f64::from(r.vc) / 3.0))
        | write_csv(windows)
    }
    .threads(threads)
    .checkpoint(folder.join("state"), Duration::from_millis(1))
    .run()
    .unwrap()
}

#[test]
fn fifty_kills_leave_the_bytes_of_an_unbroken_run() {
    if let Some((input, folder, threads, point)) = orders::<(PathBuf, PathBuf, usize, u64)>() {
        job(&input, &folder, threads, Some(point));
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let input = home.path().join("in.csv");
    let mut rows = rows(7, ROWS, 40);
    rows.iter_mut().step_by(50).for_each(|row| row.ts -= 9_000);
    write_rows(&input, &rows);
    let outputs = |folder: &Path| OUTPUTS.map(|name| fs::read(folder.join(name)).unwrap());
    let summary = job(&input, home.path(), 1, None);
    assert!(summary.late > 0);

    let (mut dice, mut resumed_midway) = (Dice(50), 0);
    for _ in 0..25 {
        let folder = tempfile::tempdir().unwrap();
        let first = dice.below(ROWS / 2);
        for point in [first, first + 400 + dice.below(ROWS / 2 - 800)] {
            let mut worker = Worker::start(&(&input, folder.path(), 1 + dice.below(4), point));
            assert!(worker.reach_point());
            std::thread::sleep(Duration::from_micros(dice.below(4_000)));
        }
        resumed_midway += u32::from(folder.path().join(OUTPUTS[0]).metadata().unwrap().len() > 0);
        assert_eq!(
            job(&input, folder.path(), 1 + dice.below(4) as usize, None),
            summary
        );
        assert!(
            outputs(folder.path()) == outputs(home.path()),
            "first killed at row {first}"
        );
    }
    assert!(
        resumed_midway > 12,
        "the kills came too early to show anything"
    );
}
