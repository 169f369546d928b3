//! A cluster's results against those of one process, where the conformance cases do not reach.

use std::sync::Mutex;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{BadRow, ErrorKind};

use crate::crash::{Row, rows, write_rows};
use crate::crew::{SETTINGS, assert_says, assert_shared, input, late_rows, setting, together};

/// Compares each process's results with the single ones, and returns those of the last cluster.
fn compare<P: Durable<Item: Send + std::fmt::Debug + PartialEq>>(
    job: impl Fn() -> P + Sync,
) -> Vec<Vec<P::Item>> {
    let (whole, mut parts) = (job().collect().unwrap(), Vec::new());
    for (first, processes) in (0..SETTINGS).zip([2, 1, 4, 3]) {
        parts = together(processes, |cluster, index| {
            let (threads, tuning) = setting(first + index);
            job()
                .threads(threads)
                .tuning(tuning)
                .cluster(cluster)
                .collect()
                .unwrap()
        });
        assert_shared(&parts, &whole);
    }
    parts
}

#[test]
fn results_that_are_keyed_again_and_again_keep_their_order() {
    let (_folder, path) = input(&late_rows(2_000));
    compare(|| {
        pipeline! {
            read_csv::<Row>(&path)
            | event_time(ts in ms, max_delay 1s)
            | key_by(id) | window(sliding 6s every 2s) | allowed_lateness(4s) | on_late(drop) | aggregate(Sum(vc))
            | flat_map(|w| [w.value, w.value / 2])
            | key_by(|sum| sum % 7) | window(tumbling 4s) | on_late(drop) | aggregate(Collect)
            | map(|w| w.value)
            | window_all(count 5) | aggregate(Collect)
        }
    });
}

#[test]
fn the_stages_that_see_every_record_run_on_process_0() {
    let mut rows = late_rows(1_500);
    rows[700].ts += 1_000_000;
    let (_folder, path) = input(&rows);
    let parts = compare(|| {
        pipeline! {
            read_csv::<Row>(&path)
            | event_time(ts in ms, max_delay 1s, max_jump 1m) | on_error(skip)
            | sort_by_time | on_late(drop)
        }
    });
    assert!(parts[1..].iter().all(Vec::is_empty));
}

#[test]
fn take_ends_one_input_or_the_run() {
    let (_folder, path) = input(&rows(1, 1_500, 9));
    let parts = compare(|| {
        pipeline! {
            read_csv::<Row>(&path) | take(300) | event_time(ts in ms, max_delay 3s)
            | union(pipeline!(read_csv::<Row>(&path) | event_time(ts in ms, max_delay 3s)))
            | key_by(id) | aggregate(Sum(vc)) | take(900)
        }
    });
    assert_eq!(parts[0].len(), 900);
}

#[test]
fn take_with_a_branch_is_refused() {
    let job = |cluster| {
        pipeline!(0..9 | tee(for_each(drop)) | take(2))
            .cluster(cluster)
            .collect()
    };
    let outcome = together(1, |cluster, _| job(cluster)).remove(0);
    assert_says(&outcome, &["cannot run `take`", "branch"]);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn a_bad_row_has_its_place_on_whichever_process_meets_it() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), rows(2, 900, 9));
    for (number, rows) in rows.chunks(300).enumerate() {
        write_rows(&folder.path().join(format!("{number}.csv")), rows);
    }
    let job = |cluster: Option<Cluster>| {
        let mut bad: Vec<BadRow> = Vec::new();
        let job = pipeline! {
            read_csv::<Row>(folder.path().join("*.csv"))
            | key_by(id) | aggregate(Count)
            | try_map(|(id, count)| if count % 10 == 0 { Err("round") } else { Ok(id) })
            | on_error(for_each(|row| bad.push(row)))
            | window_all(count 100) | aggregate(Count)
        };
        match cluster {
            Some(cluster) => job.cluster(cluster).collect().unwrap(),
            None => job.collect().unwrap(),
        };
        bad
    };
    let parts = together(3, |cluster, _| job(Some(cluster)));
    assert!(parts.iter().all(|part| !part.is_empty()));
    assert_shared(&parts, &job(None));
}

#[test]
fn a_late_record_fails_every_process_with_the_error_of_a_single_one() {
    let mut rows = rows(3, 1_000, 9);
    rows[611].ts -= 20_000;
    let (_folder, path) = input(&rows);
    let job = || {
        pipeline! {
            read_csv::<Row>(&path) | event_time(ts in ms, max_delay 3s)
            | key_by(id) | window(tumbling 5s) | aggregate(Count)
        }
    };
    let single = job().collect().unwrap_err().to_string();
    assert!(single.contains("line 613"));
    let outcomes = together(3, |cluster, _| job().cluster(cluster).collect());
    outcomes
        .iter()
        .for_each(|outcome| assert_says(outcome, &[&single]));
    let count = |kind| {
        outcomes
            .iter()
            .filter(|outcome| matches!(outcome, Err(error) if error.kind() == kind))
            .count()
    };
    assert_eq!([ErrorKind::Late, ErrorKind::Cluster].map(count), [1, 2]);
}

#[test]
fn partial_aggregates_cross_in_place_of_records() {
    let mut rows = rows(4, 20_000, 5);
    rows.iter_mut().for_each(|row| row.ts /= 100);
    let (_folder, path) = input(&rows);
    let statuses = together(2, |cluster, _| {
        let (control, (_, tuning)) = (Control::new(), setting(1));
        let counts = pipeline! {
            read_csv::<Row>(&path) | event_time(ts in ms, max_delay 3s)
            | key_by(id) | window(tumbling 5s) | aggregate(Count)
        };
        let tuning = fuseline::__private::Tuning {
            chunk: Some(500),
            ..tuning
        };
        let counts = counts
            .tuning(tuning)
            .control(&control)
            .cluster(cluster)
            .collect()
            .unwrap();
        (
            counts.iter().map(|w| w.value).sum::<u64>(),
            control.status().keyed_rows,
        )
    });
    assert_eq!(statuses[0].0 + statuses[1].0, 20_000);
    assert!(statuses[0].1 + statuses[1].1 < 1_000, "{statuses:?}");
}

#[test]
fn a_live_source_is_read_by_process_0_and_finished_by_any() {
    let folder = tempfile::tempdir().unwrap();
    let (path, clock) = (
        folder.path().join("log"),
        ManualClock::new(Timestamp::from_millis(0)),
    );
    std::fs::write(&path, "s1\ns2\ns4\ns1\n").unwrap();
    let (controls, counts) = ([(); 3].map(|()| Control::new()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            controls[0].wait_until(|status| status.summary.records_in == 4);
            clock.advance(Duration::from_secs(5));
            // Each owns one key, and has fired its window by the clock of process 0.
            for control in &controls {
                assert!(
                    !control
                        .wait_until(|status| status.summary.records_out == 1)
                        .has_ended
                );
            }
            controls[2].finish();
        });
        together(3, |cluster, index| {
            let path = if index == 0 {
                &path
            } else {
                &folder.path().join("absent")
            };
            pipeline!(follow(path) | processing_time | key_by(|id| id.clone()) | window(tumbling 5s) | aggregate(Count))
                .clock(&clock)
                .control(&controls[index])
                .cluster(cluster)
                .for_each(|w| counts.lock().unwrap().push((w.key, w.value)))
                .unwrap()
        });
    });
    let mut counts = counts.into_inner().unwrap();
    counts.sort();
    assert_eq!(
        counts,
        [("s1".into(), 2), ("s2".into(), 1), ("s4".into(), 1)]
    );
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_files_are_shared() {
    let folder = tempfile::tempdir().unwrap();
    for (number, rows) in rows(5, 1_200, 9).chunks(100).enumerate() {
        let path = folder.path().join(format!("{number:02}.parquet"));
        pipeline!(rows.to_vec() | write_parquet(path))
            .run()
            .unwrap();
    }
    let parts = compare(|| pipeline!(read_parquet::<Row>(folder.path().join("*.parquet"))));
    assert!(parts.iter().all(|part| !part.is_empty()));
}
