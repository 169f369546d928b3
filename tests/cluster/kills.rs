//! Three real processes, of which one is killed or frozen.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use fuseline::Error;
use fuseline::prelude::*;
use serde::{Deserialize, Serialize};

use crate::crash::{Dice, Row, Worker, orders, pass};
use crate::crew::{assert_shared, free_addresses, input, late_rows, setting, together};

const ROWS: u64 = 3_000;
/// Only the first three hold results by key.
const OUTPUTS: [&str; 4] = ["windows.csv", "late.jsonl", "totals.txt", "numbers.txt"];

#[derive(Clone, Serialize, Deserialize)]
struct Orders {
    input: PathBuf,
    folder: PathBuf,
    addresses: Vec<SocketAddr>,
    index: usize,
    threads: usize,
    /// It tells the parent when it first decodes a row with this number or a higher one.
    point: Option<u64>,
    timeout: Duration,
}

fn job(
    input: &Path,
    folder: &Path,
    index: usize,
    threads: usize,
    point: Option<u64>,
    cluster: Option<Cluster>,
) -> Result<Summary, Error> {
    let [windows, late, totals, numbers] =
        OUTPUTS.map(|name| folder.join(format!("{index}-{name}")));
    let cue = Once::new();
    let job = pipeline! {
        read_csv::<Row>(input)
        | inspect(|row| {
            if point.is_some_and(|point| row.number >= point) {
                cue.call_once(|| pass(row, Some(row.number)));
                pass(row, point.filter(|&point| point != row.number));
            }
        })
        | event_time(ts in ms, max_delay 1s)
        | tee(map(|row| row.number) | write_lines(numbers))
        | tee(key_by(id) | aggregate(Sum(vc)) | map(|(id, sum)| format!("{id} {sum}")) | write_lines(totals))
        | key_by(id)
        | window(sliding 4s every 2s)
        | on_late(write_jsonl(late))
        | aggregate(n: Count, mean: Avg(|r| f64::from(r.vc) / 3.0))
        | write_csv(windows)
    };
    let tuning = fuseline::__private::Tuning {
        chunk: Some(20),
        ..setting(0).1
    };
    let job = job
        .threads(threads)
        .tuning(tuning)
        .checkpoint(folder.join("state"), Duration::from_millis(1));
    match cluster {
        Some(cluster) => job.cluster(cluster).run(),
        None => job.run(),
    }
}

/// Returns whether this process is a worker, and has done its work.
fn obey() -> bool {
    let Some(Orders {
        input,
        folder,
        addresses,
        index,
        threads,
        point,
        timeout,
    }) = orders()
    else {
        return false;
    };
    let cluster = Cluster::new(addresses, index).timeout(timeout);
    let outcome = job(&input, &folder, index, threads, point, Some(cluster));
    fs::write(
        folder.join(format!("{index}.outcome")),
        format!("{outcome:?}"),
    )
    .unwrap();
    true
}

/// Starts `processes`, and gives one to `harm` at `point`. The others must end with an error that names
/// it and has `words`, and not by a panic or an abort.
fn interrupt(
    orders: &Orders,
    processes: usize,
    point: u64,
    dice: &mut Dice,
    harm: impl FnOnce(&mut Worker),
    words: &str,
) {
    let (addresses, victim) = (
        free_addresses(processes),
        dice.below(processes as u64) as usize,
    );
    let mut workers = Vec::from_iter((0..processes).map(|index| {
        Worker::start(&Orders {
            addresses: addresses.clone(),
            index,
            threads: 1 + dice.below(3) as usize,
            point: (index == victim).then_some(point),
            ..orders.clone()
        })
    }));
    assert!(workers[victim].reach_point());
    std::thread::sleep(Duration::from_micros(dice.below(8_000)));
    harm(&mut workers[victim]);
    for (index, worker) in workers
        .iter_mut()
        .enumerate()
        .filter(|&(index, _)| index != victim)
    {
        assert!(worker.0.wait().unwrap().success());
        let outcome = fs::read_to_string(orders.folder.join(format!("{index}.outcome"))).unwrap();
        let expected = format!("Err(process {victim} ({}) {words}", addresses[victim]);
        assert!(outcome.starts_with(&expected), "{outcome}");
    }
}

fn kill(orders: &Orders, processes: usize, point: u64, dice: &mut Dice) {
    interrupt(
        orders,
        processes,
        point,
        dice,
        |victim| victim.0.kill().unwrap(),
        "has died",
    );
}

impl Orders {
    fn new(input: &Path, folder: &Path) -> Self {
        Self {
            input: input.into(),
            folder: folder.into(),
            addresses: Vec::new(),
            index: 0,
            threads: 1,
            point: None,
            timeout: Duration::from_secs(30),
        }
    }

    /// Runs to the end, and returns the sum of the summaries. No processes means no `.cluster`.
    fn finish(&self, processes: usize) -> Summary {
        let run = |cluster, index| job(&self.input, &self.folder, index, 2, None, cluster).unwrap();
        let mut sum = if processes == 0 {
            run(None, 0)
        } else {
            Summary::default()
        };
        together(processes, |cluster, index| run(Some(cluster), index))
            .into_iter()
            .for_each(|summary| sum += summary);
        sum
    }

    /// The lines of each process's file, less a header.
    fn lines(&self, output: &str) -> Vec<Vec<String>> {
        let texts = (0..).map_while(|index| {
            fs::read_to_string(self.folder.join(format!("{index}-{output}"))).ok()
        });
        let header = usize::from(output.ends_with(".csv"));
        texts
            .map(|text| text.lines().skip(header).map(String::from).collect())
            .collect()
    }

    #[track_caller]
    fn assert_has_the_rows_of(&self, single: &Self) {
        for output in OUTPUTS {
            assert_shared(&self.lines(output), &single.lines(output)[0]);
        }
    }
}

#[test]
fn fifty_kills_of_one_process_in_three_leave_the_bytes_of_an_unbroken_run() {
    if obey() {
        return;
    }
    let ((home, input), other) = (input(&late_rows(ROWS)), tempfile::tempdir().unwrap());
    let (single, unbroken) = (
        Orders::new(&input, home.path()),
        Orders::new(&input, other.path()),
    );
    let summary = single.finish(0);
    assert!(summary.late > 0);
    assert_eq!(unbroken.finish(3), summary);

    let (mut dice, mut resumed_midway) = (Dice(50), 0);
    for _ in 0..25 {
        let folder = tempfile::tempdir().unwrap();
        let (orders, first) = (Orders::new(&input, folder.path()), dice.below(ROWS / 3));
        for point in [first, first + 400 + dice.below(ROWS / 5)] {
            kill(&orders, 3, point, &mut dice);
        }
        resumed_midway += u32::from(
            orders
                .lines(OUTPUTS[0])
                .iter()
                .all(|lines| !lines.is_empty()),
        );
        assert_eq!(orders.finish(3), summary);
        orders.assert_has_the_rows_of(&single);
        for (index, output) in
            (0..3).flat_map(|index| OUTPUTS[..3].iter().map(move |output| (index, output)))
        {
            let bytes = |orders: &Orders| {
                fs::read(orders.folder.join(format!("{index}-{output}"))).unwrap()
            };
            assert!(
                bytes(&orders) == bytes(&unbroken),
                "{index}-{output}, first killed at row {first}"
            );
        }
    }
    assert!(
        resumed_midway > 12,
        "the kills came too early to show anything"
    );
}

#[test]
fn another_number_of_processes_loses_and_doubles_no_row() {
    if obey() {
        return;
    }
    let (home, input) = input(&late_rows(ROWS));
    let (single, mut dice) = (Orders::new(&input, home.path()), Dice(6));
    let summary = single.finish(0);
    for [first, second, last] in [[3, 2, 4], [2, 4, 3], [3, 1, 3], [1, 3, 0], [4, 2, 2]] {
        let folder = tempfile::tempdir().unwrap();
        let orders = Orders::new(&input, folder.path());
        kill(&orders, first, 500 + dice.below(300), &mut dice);
        kill(&orders, second, 1_500 + dice.below(300), &mut dice);
        // The second run finds the job finished.
        for _ in 0..2 {
            assert_eq!(orders.finish(last), summary);
            orders.assert_has_the_rows_of(&single);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_frozen_process_fails_the_others() {
    if obey() {
        return;
    }
    let (home, input) = input(&late_rows(ROWS));
    let orders = Orders {
        timeout: Duration::from_secs(3),
        ..Orders::new(&input, home.path())
    };
    let freeze = |victim: &mut Worker| {
        let mut shell = std::process::Command::new("sh");
        let stop = shell.args(["-c", "kill -STOP $0", &victim.0.id().to_string()]);
        assert!(stop.status().unwrap().success());
    };
    interrupt(
        &orders,
        3,
        500,
        &mut Dice(1),
        freeze,
        "has been silent for 3s",
    );
}
