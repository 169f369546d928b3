//! Files that several processes read, each only in part.

use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{BadRow, Error};

use crate::crash::Dice;
use crate::crew::{SETTINGS, assert_says, assert_shared, setting, together};

const SELDOM: Duration = Duration::from_secs(600);

/// A row's number and note, or the file and line of a bad row.
type Found = Result<(u64, String), (String, u64)>;

/// Most of its line ends are inside quotes, before what looks like a row. One row in ten is bad.
fn notes(numbers: std::ops::Range<u64>, newline: &str) -> String {
    let mut dice = Dice(numbers.start);
    let rows = numbers.map(|number| {
        let decoys = "\n7,\"\"decoy\"\"".repeat(dice.below(5) as usize);
        let flaw = if number % 10 == 3 { "x" } else { "" };
        format!("{number}{flaw},\"note{decoys}\"{newline}")
    });
    format!("\u{feff}number,note{newline}{}", String::from_iter(rows))
}

/// Files of many sizes, so that a stretch may hold several or be a small part of one.
fn files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let ends = [0, 900, 900, 905, 930, 931, 2_500, 2_520];
    for (index, ends) in ends.windows(2).enumerate() {
        let text = notes(ends[0]..ends[1], ["\n", "\r\n"][index % 2]);
        let text = if index % 3 == 0 {
            text.trim_end()
        } else {
            &text
        };
        fs::write(folder.path().join(format!("{index}.csv")), text).unwrap();
    }
    folder
}

#[derive(serde::Deserialize)]
struct Note {
    number: u64,
    note: String,
}

fn read<'a>(folder: &Path, bad: &'a Mutex<Vec<Found>>) -> impl Durable<Item = Found> + use<'a> {
    let place = |row: BadRow| (row.place.input().into(), row.place.number());
    pipeline! {
        read_csv::<Note>(folder.join("*.csv"))
        | on_error(for_each(move |row| bad.lock().unwrap().push(Err(place(row)))))
        | map(|row| Ok((row.number, row.note)))
    }
}

fn sorted(found: Mutex<Vec<Found>>) -> Vec<Found> {
    let mut found = found.into_inner().unwrap();
    found.sort();
    found
}

#[test]
fn quoted_line_ends_and_line_numbers_are_those_of_one_process() {
    let (folder, bad) = (files(), Mutex::default());
    let (whole, bad) = (read(folder.path(), &bad).collect().unwrap(), sorted(bad));
    assert_eq!((whole.len(), bad.len()), (2_268, 252));
    for (first, processes) in (0..SETTINGS).zip([2, 3, 2, 4]) {
        let found = Mutex::default();
        let parts = together(processes, |cluster, index| {
            let (threads, tuning) = setting(first + index);
            let job = read(folder.path(), &found).threads(threads).tuning(tuning);
            job.cluster(cluster).collect().unwrap()
        });
        assert!(parts.iter().all(|part| !part.is_empty()));
        assert_shared(&parts, &whole);
        assert_eq!(sorted(found), bad);
    }
}

#[test]
fn a_checkpoint_covers_what_process_0_has_not_read() {
    let (folder, whole, found) = (files(), Mutex::default(), Mutex::default());
    let keep = |into: &Mutex<Vec<Found>>, row| into.lock().unwrap().push(row);
    read(folder.path(), &whole)
        .for_each(|row| keep(&whole, row))
        .unwrap();

    let run = |processes, stop: u64| -> Result<Summary, Error> {
        let mut outcomes = together(processes, |cluster, _| {
            let control = Control::new();
            let job = read(folder.path(), &found)
                .tuning(setting(1).1)
                .control(&control);
            let job = job.checkpoint(folder.path().join("state"), SELDOM);
            job.cluster(cluster).for_each(|row| {
                if row.as_ref().is_ok_and(|(number, _)| *number >= stop) {
                    control.suspend();
                }
                keep(&found, row);
            })
        });
        outcomes.remove(0)
    };
    for (processes, stop) in [(2, 100), (3, 500), (1, 600), (3, 950)] {
        assert!(run(processes, stop).unwrap().is_suspended);
    }
    assert!(!run(2, u64::MAX).unwrap().is_suspended);
    assert!(!run(3, u64::MAX).unwrap().is_suspended);
    fs::write(folder.path().join("3.csv"), notes(1_905..1_930, "\n")).unwrap();
    assert_says(&run(2, u64::MAX), &["3.csv was replaced"]);
    assert!(sorted(found) == sorted(whole));
}

#[cfg(target_os = "linux")]
#[test]
fn process_0_does_not_read_the_others_share() {
    let folder = tempfile::tempdir().unwrap();
    let text = notes(0..100_000, "\n");
    fs::write(folder.path().join("0.csv"), &text).unwrap();
    let bytes_read = together(4, |cluster, _| {
        read(folder.path(), &Mutex::default())
            .cluster(cluster)
            .collect()
            .unwrap();
        let counters = fs::read_to_string("/proc/thread-self/io").unwrap();
        counters
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap()
    });
    assert!(
        bytes_read[0] < text.len() && text.len() <= bytes_read[3],
        "{bytes_read:?}"
    );
}

#[cfg(feature = "parquet")]
#[test]
fn a_job_that_writes_parquet_cannot_shrink() {
    let folder = files();
    let output = |index| folder.path().join(format!("{index}.parquet"));
    let run = |processes, suspends| {
        together(processes, |cluster, index| {
            let control = Control::new();
            let job = pipeline! {
                read_lines(folder.path().join("*.csv"))
                | inspect(|_| if suspends { control.suspend() })
                | map(|line| (line,))
                | write_parquet(output(index))
            };
            let job = job
                .control(&control)
                .checkpoint(folder.path().join("state"), SELDOM);
            job.cluster(cluster).run()
        })
    };
    assert!(
        run(2, true)
            .into_iter()
            .all(|summary| summary.unwrap().is_suspended)
    );
    assert_says(
        &run(1, false)[0],
        &["process 1 is gone", "only it can finish", "1.parquet"],
    );

    // The refusal has spoilt nothing.
    assert!(run(2, false).iter().all(Result::is_ok));
    let written = pipeline!(read_parquet::<(String,)>(folder.path().join("*.parquet"))).collect();
    let lines = pipeline!(read_lines(folder.path().join("*.csv"))).collect();
    assert_eq!(written.unwrap().len(), lines.unwrap().len());
}
