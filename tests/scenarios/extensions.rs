//! Users' own sources, sinks, triggers and aggregates.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fuseline::prelude::*;
use fuseline::source::{Next, SourceContext};
use fuseline::{Action, Error, Halt, Sink, Source, Trigger, TriggerContext};

use crate::rig::{Reading, assert_says, brief, failing, readings, watch};

/// Gives one page of readings at a time. After the last it fails, or falls silent.
struct Pages<'a> {
    pages: std::slice::Iter<'a, &'a str>,
    polls: Option<&'a AtomicU32>,
}

impl Source for Pages<'_> {
    type Item = Reading;
    type Chunk = Vec<Reading>;

    fn is_live(&self) -> bool {
        true
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Vec<Reading>>, Error> {
        if let Some(page) = self.pages.next() {
            cx.begin(page, "entry");
            return Ok(Next::Chunk(readings(page)));
        }
        self.polls
            .ok_or_else(|| Error::io("cannot turn the page", "it is stuck"))?
            .fetch_add(1, Relaxed);
        Ok(Next::Pending)
    }
}

fn counts(source: Pages<'_>) -> impl Pipeline<Item = (char, i64, u64)> {
    pipeline!(source | key_by(id) | window(tumbling 5s) | aggregate(Count) | map(brief))
}

#[test]
fn a_source_fails_after_the_results_of_its_earlier_chunks() {
    let (before, error) = failing(counts(Pages {
        pages: ["a@3", "a@3 a@6"].iter(),
        polls: None,
    }));
    assert_eq!(before, [('a', 0, 2)]);
    assert_eq!(error.to_string(), "cannot turn the page: it is stuck");
}

#[test]
fn a_source_names_its_own_places() {
    let (_, error) = failing(counts(Pages {
        pages: ["a@6", "a@7 a@1"].iter(),
        polls: None,
    }));
    assert_says(error, &["a@7 a@1, entry 2"]);
}

#[test]
fn old_records_and_then_silence_leave_the_run_asleep() {
    let polls = AtomicU32::new(0);
    let source = Pages {
        pages: ["a@1 a@6"].iter(),
        polls: Some(&polls),
    };
    let (rest, _) = watch(counts(source), |run| {
        assert_eq!(run.after(2), [('a', 0, 1)]);
        // A run that spun would get many turns here.
        (0..200).for_each(|_| std::thread::yield_now());
    });
    assert_eq!(rest, [('a', 5, 1)]);
    assert!(polls.into_inner() <= 2);
}

/// Notes every call, and stops the run at a negative value.
struct Log<'a>(&'a mut Vec<String>);

impl Sink<i32> for Log<'_> {
    fn open(&mut self) -> Result<(), Error> {
        self.0.push("open".into());
        Ok(())
    }

    fn write(&mut self, value: i32) -> Result<(), Halt> {
        if value < 0 {
            return Err(Error::other("negative").into());
        }
        self.0.push(value.to_string());
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.0.push("close".into());
        Ok(())
    }
}

#[test]
fn a_sink_is_closed_only_after_a_run_that_succeeds() {
    let run = |values: Vec<i32>| {
        let mut calls = Vec::new();
        let outcome = pipeline!(values | sink(Log(&mut calls))).run();
        (calls.join(" "), outcome.is_ok())
    };
    assert_eq!(run(vec![1, 2]), ("open 1 2 close".into(), true));
    assert_eq!(run(vec![1, -1, 2]), ("open 1".into(), false));
}

/// Fires and starts afresh whenever the values add up to its limit.
struct Budget(i32);

impl Trigger<Reading> for Budget {
    type State = i32;

    fn on_record(&self, spent: &mut i32, reading: &Reading, _: &mut TriggerContext) -> Action {
        *spent += reading.vc;
        if *spent < self.0 {
            return Action::Continue;
        }
        *spent = 0;
        Action::FireAndPurge
    }
}

#[test]
fn a_trigger_reads_whole_records() {
    let batches = pipeline! {
        readings("a@1=6 a@2=6 a@3=1 a@7=20") | key_by(id) | window(tumbling 5s) | trigger({Budget(10)})
        | aggregate(Count) | map(|w| (w.firing, brief(w)))
    };
    let expected = [
        (Firing::Early, ('a', 0, 2)),
        (Firing::Early, ('a', 5, 1)),
        (Firing::OnTime, ('a', 0, 1)),
    ];
    assert_eq!(batches.collect().unwrap(), expected);
}

/// Shadows the prelude's `Avg`, and depends on the order of its records.
struct Avg;

impl Aggregate<Reading> for Avg {
    type Acc = Option<f64>;
    type Output = f64;

    fn create(&self) -> Option<f64> {
        None
    }

    fn add(&self, smoothed: &mut Option<f64>, reading: &Reading) {
        let value = f64::from(reading.vc);
        *smoothed = Some(smoothed.unwrap_or(value).midpoint(value));
    }

    fn result(&self, smoothed: &Option<f64>) -> f64 {
        smoothed.unwrap()
    }
}

#[test]
fn an_aggregate_of_the_same_name_wins_and_sees_arrival_order() {
    let rows = readings("a@3=8 a@1=0 a@2=2");
    let smoothed = pipeline! {
        &rows | key_by(id) | window(sliding 4s every 2s) | aggregate(own: Avg, n: Count)
        | map(|w| (w.value.own, w.value.n))
    };
    assert_eq!(smoothed.collect().unwrap(), [(0.0, 1), (3.0, 3), (5.0, 2)]);
}
