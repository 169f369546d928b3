//! For every stage with state: stopping and resuming at any record gives what an unbroken run gives,
//! and so does resuming from the checkpoint in `v1/`, which the first release wrote.

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use fuseline::__private::{Strategy, Tuning};
use fuseline::prelude::*;
use serde::{Deserialize, Serialize};

use crate::crash::{Dice, Row, rows};
use crate::script::Script;
use crate::{SELDOM, fixture};

const ROWS: u64 = 60;
const FIXTURE_STOP: u64 = 37;
const END: u64 = u64::MAX;

/// Makes a pipeline of two sources, and runs it with a folder or without.
type Job<'a> =
    dyn Fn([Script; 2], &Control, Option<&Path>, usize, Tuning) -> (Vec<String>, Summary) + 'a;

fn results(pipeline: impl Pipeline<Item: Debug + Send>) -> (Vec<String>, Summary) {
    let mut results = Vec::new();
    let summary = pipeline
        .for_each(|result| results.push(format!("{result:?}")))
        .unwrap();
    (results, summary)
}

fn check(name: &str, job: &Job) {
    let dice = std::cell::RefCell::new(Dice(name.len() as u64));
    let run = |seed, stop, folder: Option<&Path>| {
        let (control, mut dice) = (Control::new(), dice.borrow_mut());
        let mut first = rows(seed, ROWS, 4);
        first[FIXTURE_STOP as usize - 1].ts += if name == "max_jump" { 60_000 } else { 0 };
        let sources = [first, rows(!seed, ROWS, 4)].map(|rows| Script::new(rows, stop, &control));
        let tuning = Tuning {
            chunk: Some(1 + dice.below(8) as usize),
            partitions: Some(1 + dice.below(3) as usize),
            strategy: Some(Strategy::ALL[dice.below(4) as usize]),
        };
        job(
            sources,
            &control,
            folder,
            1 + dice.below(3) as usize,
            tuning,
        )
    };
    for (seed, stride) in [(1, 1), (2, 7), (3, 23)] {
        let (unbroken, total) = run(seed, END, None);
        assert!(unbroken.len() > 3, "{name} gives too little to tell");
        let (folder, mut resumed) = (tempfile::tempdir().unwrap(), Vec::new());
        for stop in (0..=ROWS).step_by(stride) {
            resumed.extend(run(seed, stop, Some(folder.path())).0);
        }
        let (rest, summary) = run(seed, END, Some(folder.path()));
        assert_eq!([resumed, rest].concat(), unbroken, "{name}, seed {seed}");
        // What a source reads past a `take` is not fixed.
        let counts = |mut summary: Summary| (summary.records_in = 0, summary);
        assert_eq!(counts(summary), counts(total), "{name}, seed {seed}");
        assert!(summary.records_in == total.records_in || name == "take");
        assert_eq!(run(seed, END, Some(folder.path())), (Vec::new(), summary));
    }

    let folder = tempfile::tempdir().unwrap();
    run(1, FIXTURE_STOP, Some(folder.path()));
    fixture::keep_if_new(name, folder.path());
    fixture::put_back(name, folder.path());
    // How far a run gets before it suspends is not fixed. But the fixture has counted its results.
    let ((after, summary), (unbroken, total)) =
        (run(1, END, Some(folder.path())), run(1, END, None));
    assert!(unbroken.ends_with(&after), "{name}, from its fixture");
    assert!(!after.is_empty(), "{name}");
    assert_eq!(summary.records_out, total.records_out, "{name}");
}

macro_rules! stages {
    (|$rows:ident, $right:ident| $($name:ident: $pipeline:expr;)*) => {$(
        #[test]
        #[allow(unused_variables, reason = "few have two inputs")]
        fn $name() {
            check(stringify!($name), &|[$rows, $right], control, folder, threads, tuning| {
                let clock = ManualClock::new(Timestamp::from_millis(0));
                let pipeline = $pipeline.control(control).threads(threads).tuning(tuning).clock(clock);
                match folder {
                    Some(folder) => results(pipeline.checkpoint(folder, SELDOM)),
                    None => results(pipeline),
                }
            });
        }
    )*};
}

#[derive(Debug, Default, Serialize, Deserialize)]
enum Mood {
    #[default]
    Calm,
    Wary {
        since: Timestamp,
        last: Option<Option<i32>>,
    },
}

/// A user's aggregate that depends on the order of its records.
struct Mixed;

impl Aggregate<Row> for Mixed {
    type Acc = i32;
    type Output = i32;

    fn create(&self) -> i32 {
        1
    }

    fn add(&self, acc: &mut i32, row: &Row) {
        *acc = (3 * *acc + row.vc) % 101;
    }

    fn result(&self, acc: &i32) -> i32 {
        *acc
    }
}

fn odd(row: &Row) -> Option<f64> {
    (row.vc % 2 != 0).then_some(f64::from(row.vc) / 7.0)
}

stages! {
    |rows, right|
    rolling: pipeline! {
        rows | key_by(id) | reduce(|a, b| Row { vc: (3 * a.vc + b.vc) % 101, ..b })
        | key_by(|r| r.vc % 3) | max_by(vc) | key_by(id, number) | sum(vc)
        | key_by(id) | aggregate(Mixed)
    };
    aggregates: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id) | window(tumbling 10s, offset 1s)
        | trigger(every 2s)
        | aggregate(
            n: Count, sum: Sum(ts), avg: Avg({odd}), min: Min(vc), max: Max(id), by: MinBy(vc),
            first: First(vc), last: Last(vc), spread: StdDev(vc), distinct: CountDistinct(vc),
            median: Quantile(vc, 0.5), top: TopN(vc, 2), all: Collect(vc)
        )
    };
    tumbling: pipeline! {
        rows | event_time(ts in ms, max_delay 0s) | key_by(id) | window(tumbling 2s) | on_late(drop)
        | aggregate(Avg(vc)) | window_all(tumbling 4s) | process(|_, _, all, out| out.emit(all.to_vec()))
    };
    lateness: pipeline! {
        rows | event_time(ts in ms, max_delay 0s) | key_by(id) | window(sliding 3s every 1s)
        | allowed_lateness(1s) | on_late(drop) | min(vc)
    };
    panes: pipeline! {
        rows | event_time(ts in ms, max_delay 0s) | key_by(id) | window(sliding 5s every 1s) | on_late(drop)
        | aggregate(Sum(|r| f64::from(r.vc) / 7.0))
    };
    local_days: pipeline! {
        rows | event_time(|r| r.ts * 30 in s, max_delay 2d) | key_by(id)
        | window(tumbling 1d, zone "Europe/Berlin") | aggregate(Count)
    };
    sessions: pipeline! {
        rows | event_time(ts in ms, max_delay 1s) | key_by(id) | window(session 700ms)
        | allowed_lateness(1s) | on_late(drop) | aggregate(Collect(vc))
    };
    session_panes: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id) | window(session 1s) | aggregate(Sum(vc))
    };
    count_windows: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id) | window(count 3, timeout 2s) | sum(vc)
        | map(|w| w.value) | key_by(id) | window(count 3 every 2) | aggregate(Sum(vc))
    };
    timers_and_ttl: pipeline! {
        rows | event_time(ts in ms, max_delay 1s) | key_by(id, ttl 1s)
        | process(
            |_, mood: &mut Mood, r, ctx| {
                ctx.emit(format!("{mood:?}"));
                *mood = Mood::Wary { since: ctx.time(), last: (r.vc > 0).then_some(None) };
                ctx.set_timer(ctx.time() + Duration::from_secs(2));
            },
            on_timer |id, mood, time, ctx| ctx.emit(format!("{id} {time} {mood:?}"))
        )
    };
    window_join: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id)
        | outer_join(right | event_time(ts in ms, max_delay 3s) | key_by(id), tumbling 2s)
    };
    interval_join: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id)
        | left_join(right | event_time(ts in ms, max_delay 3s) | key_by(id), between -1s..=500ms)
    };
    co_group: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id)
        | co_group(right | event_time(ts in ms, max_delay 3s) | key_by(id), session 400ms, |_, window, left, right, out| {
            out.emit((window, left.to_vec(), right.to_vec()));
        })
    };
    evictor: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id) | window(global) | trigger(count 2)
        | evict(older 2s) | aggregate(Mixed)
    };
    sort_by_time: pipeline!(rows | event_time(ts in ms, max_delay 2s) | sort_by_time | on_late(drop));
    max_jump: pipeline! {
        rows | event_time(ts in ms, max_delay 3s, max_jump 10s) | on_error(skip)
        | window_all(tumbling 2s) | aggregate(Count)
    };
    take: pipeline! {
        rows | event_time(ts in ms, max_delay 3s) | key_by(id) | sum(vc) | take(9) | key_by(id) | max(vc)
        | union(pipeline!(right | event_time(ts in ms, max_delay 3s))) | take(55)
    };
    processing_time: pipeline!(rows | processing_time | key_by(id) | window(tumbling 1s) | aggregate(Last(vc)));
    lanes: pipeline! {
        rows.in_lanes() | event_time(ts in ms, max_delay 0s, max_jump 1m) | key_by(id) | window(tumbling 1s)
        | on_late(drop) | aggregate(Collect(number))
    };
}
