//! What a restart gives, in the smallest cases.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{Bookmark, Error, ErrorKind, Halt, Sink};

use crate::crash::{Row, rows};
use crate::script::Script;
use crate::{SELDOM, assert_says};

/// Key `a`, with these seconds and values.
pub fn script(records: &[(i64, i32)], stop: u64, control: &Control) -> Script {
    let row = |(number, &(seconds, vc))| Row {
        number,
        id: "a".into(),
        ts: seconds * 1_000,
        vc,
    };
    Script::new((0..).zip(records).map(row).collect(), stop, control)
}

fn averages(records: &[(i64, i32)], stop: u64, folder: &Path) -> Result<Vec<f64>, Error> {
    let control = Control::new();
    pipeline! {
        live(script(records, stop, &control)) | event_time(ts in ms) | key_by(id)
        | window(tumbling 5s) | aggregate(Avg(vc)) | map(|w| w.value)
    }
    .control(&control)
    .checkpoint(folder, SELDOM)
    .collect()
}

#[test]
fn a_window_that_has_fired_stays_closed() {
    let (folder, records) = (tempfile::tempdir().unwrap(), [(1, 2), (6, 8), (2, 4)]);
    assert_eq!(averages(&records, 2, folder.path()).unwrap(), [2.0]);
    let error = averages(&records, u64::MAX, folder.path()).unwrap_err();
    assert_eq!(
        (error.kind(), error.place().unwrap().number()),
        (ErrorKind::Late, 3)
    );

    // The mend that the error names can be made without starting again.
    let mut fired = Vec::new();
    let mended = pipeline! {
        script(&records, u64::MAX, &Control::new()) | event_time(ts in ms, max_delay 0s) | key_by(id)
        | window(tumbling 5000ms) | on_late(drop) | aggregate(Avg(vc)) | for_each(|w| fired.push(w.value))
    };
    assert_eq!(mended.checkpoint(&folder, SELDOM).run().unwrap().late, 1);
    assert_eq!(fired, [8.0]);
}

#[test]
fn sessions_go_on_when_on_late_is_added_and_removed() {
    let records = [(4, 1), (6, 2), (12, 4), (16, 8), (19, 16), (30, 32)];
    let (folder, mut sums) = (tempfile::tempdir().unwrap(), Vec::new());
    macro_rules! run_until {
        ($stop:expr $(, $($on_late:tt)*)?) => {{
            let control = Control::new();
            let sessions = pipeline! {
                script(&records, $stop, &control) | event_time(ts in ms, max_delay 10s) | key_by(id)
                | window(session 5s) $(| $($on_late)*)? | aggregate(Sum(vc)) | for_each(|w| sums.push(w.value))
            };
            sessions.control(&control).checkpoint(&folder, SELDOM).run().unwrap();
        }};
    }
    run_until!(3);
    run_until!(4, on_late(drop));
    run_until!(u64::MAX);
    assert_eq!(sums, [3, 28, 32]);
}

#[test]
fn long_sessions_kept_by_key_take_stragglers_once_they_are_in_panes() {
    let mut dice = fastrand::Rng::with_seed(1);
    let row = |number: u64| Row {
        number,
        id: dice.u8(..4).to_string(),
        ts: number as i64 * 300
            - if dice.u8(..4) == 0 {
                dice.i64(0..20_000)
            } else {
                0
            },
        vc: 1,
    };
    let rows = Vec::from_iter((0..400).map(row));
    macro_rules! sessions {
        ($stop:expr, $folder:expr $(, $($on_late:tt)*)?) => {{
            let (control, mut fired) = (Control::new(), Vec::new());
            let sessions = pipeline! {
                Script::new(rows.clone(), $stop, &control) | event_time(ts in ms, max_delay 20s) | key_by(id)
                | window(session 3s) $(| $($on_late)*)? | aggregate(Sum(vc)) | for_each(|w| fired.push((w.key, w.window, w.value)))
            };
            sessions.control(&control).checkpoint($folder, SELDOM).run().unwrap();
            fired
        }};
    }
    let by_key = |stop: u64, folder: &Path| sessions!(stop, folder, on_late(drop));
    let from_panes = |stop: u64, folder: &Path| sessions!(stop, folder);
    let mut unbroken = by_key(u64::MAX, tempfile::tempdir().unwrap().path());
    unbroken.sort();

    let folder = tempfile::tempdir().unwrap();
    let mut fired = Vec::new();
    for stop in (30..400).step_by(40) {
        fired.extend(by_key(stop, folder.path()));
        fired.extend(from_panes(stop + 3, folder.path()));
        fired.extend(from_panes(stop + 30, folder.path()));
    }
    fired.extend(from_panes(u64::MAX, folder.path()));
    fired.sort();
    assert_eq!(fired, unbroken);
}

#[test]
fn a_suspension_fires_nothing() {
    let (folder, records) = (tempfile::tempdir().unwrap(), [(1, 2), (2, 4), (3, 6)]);
    assert_eq!(averages(&records, 2, folder.path()).unwrap(), [0.0; 0]);
    assert_eq!(averages(&records, u64::MAX, folder.path()).unwrap(), [4.0]);
}

#[test]
fn a_filter_may_be_added_and_the_window_may_not_change() {
    let (folder, records) = (
        tempfile::tempdir().unwrap(),
        [(1, 2), (2, 4), (3, -1), (4, 6)],
    );
    averages(&records, 2, folder.path()).unwrap();
    let source = || script(&records, u64::MAX, &Control::new());

    let wider = pipeline!(source() | event_time(ts in ms) | key_by(id) | window(tumbling 10s) | aggregate(Avg(vc)));
    assert_says(
        wider.checkpoint(&folder, SELDOM).collect(),
        &[
            "window(tumbling 10s)",
            "was tumbling 5s and is now tumbling 10s",
        ],
    );

    let filtered = pipeline! {
        source() | event_time(ts in ms) | filter(|r| r.vc > 0) | tee(for_each(drop)) | key_by(id)
        | window(tumbling 5s) | aggregate(Avg(vc)) | map(|w| w.value)
    };
    assert_eq!(
        filtered.checkpoint(&folder, SELDOM).collect().unwrap(),
        [4.0]
    );
}

#[test]
fn closed_sessions_leave_a_near_empty_checkpoint() {
    let (folder, control) = (tempfile::tempdir().unwrap(), Control::new());
    let row = |number| Row {
        number,
        id: number.to_string(),
        ts: number as i64 * 10,
        vc: 0,
    };
    let rows = Script::new((0..1_000_000).map(row).collect(), 1_000_000, &control);
    let sessions = pipeline!(rows | event_time(ts in ms, max_delay 0s) | key_by(id) | window(session 5ms) | aggregate(Count));
    let summary = sessions
        .control(&control)
        .checkpoint(&folder, SELDOM)
        .for_each(drop)
        .unwrap();
    assert_eq!((summary.records_out, summary.is_suspended), (999_999, true));
    assert!(folder.path().join("checkpoint").metadata().unwrap().len() < 2_000);
}

#[test]
fn collect_loses_nothing_to_a_failed_run() {
    let folder = tempfile::tempdir().unwrap();
    let run = |bad| {
        let numbers = pipeline!(0..5_000 | try_map(|n| if n == bad { Err("bad") } else { Ok(n) }));
        numbers.checkpoint(&folder, Duration::ZERO).collect()
    };
    assert_says(run(4_000), &["record 4001"]);
    assert_eq!(run(-1).unwrap(), Vec::from_iter(0..5_000));
}

/// Counts the checkpoints, and keeps the results.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<(usize, Vec<u64>)>>);

impl Sink<Windowed<(), u64>> for Witness {
    fn write(&mut self, window: Windowed<(), u64>) -> Result<(), Halt> {
        self.0.lock().unwrap().1.push(window.value);
        Ok(())
    }

    fn committed(&mut self) -> Result<(), Error> {
        self.0.lock().unwrap().0 += 1;
        Ok(())
    }
}

#[test]
fn processing_time_is_no_reason_to_save_and_what_comes_due_meanwhile_fires() {
    let folder = tempfile::tempdir().unwrap();
    let (log, witness) = (folder.path().join("log"), Witness::default());
    std::fs::write(&log, "a\n").unwrap();
    let clock = ManualClock::new(Timestamp::from_millis(0));
    let run_during = |script: &dyn Fn(&Control)| {
        let control = Control::new();
        let job = pipeline! {
            follow(&log) | processing_time | window_all(tumbling 1h) | aggregate(Count) | sink(witness.clone())
        };
        let job = job
            .control(&control)
            .clock(&clock)
            .checkpoint(folder.path().join("state"), Duration::ZERO);
        std::thread::scope(|scope| {
            scope.spawn(|| job.run().unwrap());
            script(&control);
            control.suspend();
        });
    };
    run_during(&|control| {
        let mut status = control.wait_until(|status| status.summary.records_in == 1);
        for _ in 0..5 {
            clock.advance(Duration::from_secs(1));
            status = control.wait_until(|now| now.watermark > status.watermark);
        }
    });
    // The start, the record and the suspension.
    assert_eq!(*witness.0.lock().unwrap(), (3, vec![]));

    clock.advance(Duration::from_secs(3_600));
    run_during(&|control| drop(control.wait_until(|status| status.summary.records_out == 1)));
    assert_eq!(witness.0.lock().unwrap().1, [1]);
}

/// A user's sink that is exactly once.
struct Shelf {
    numbers: Arc<Mutex<Vec<u64>>>,
    keep: usize,
}

impl Sink<u64> for Shelf {
    fn resume(&mut self, bookmark: Option<Bookmark>) -> Result<(), Error> {
        self.keep = bookmark.map_or(Ok(0), |bookmark| bookmark.get())?;
        Ok(())
    }

    fn open(&mut self) -> Result<(), Error> {
        self.numbers.lock().unwrap().truncate(self.keep);
        Ok(())
    }

    fn write(&mut self, number: u64) -> Result<(), Halt> {
        self.numbers.lock().unwrap().push(number);
        Ok(())
    }

    fn bookmark(&mut self, _: bool) -> Result<Option<Bookmark>, Halt> {
        Ok(Some(Bookmark::new(&self.numbers.lock().unwrap().len())?))
    }
}

#[test]
fn a_users_sink_takes_part() {
    let (folder, numbers, rows) = (
        tempfile::tempdir().unwrap(),
        Arc::default(),
        rows(1, 900, 3),
    );
    let run = |bad| {
        let shelf = Shelf {
            numbers: Arc::clone(&numbers),
            keep: 0,
        };
        let job = pipeline!(
            &rows
                | try_map(|r| if r.number == bad {
                    Err("bad")
                } else {
                    Ok(r.number)
                })
                | sink(shelf)
        );
        job.checkpoint(&folder, Duration::ZERO).run()
    };
    assert!(run(500).is_err() && run(800).is_err());
    assert_eq!(run(u64::MAX).unwrap().records_out, 900);
    assert_eq!(*numbers.lock().unwrap(), Vec::from_iter(0..900));
}
