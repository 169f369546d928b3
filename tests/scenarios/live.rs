//! Results come while the source is open, and at any pace.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fuseline::ErrorKind;
use fuseline::prelude::*;

use crate::rig::{Reading, assert_says, brief, feed, readings, second, secs, send, watch};

fn counts(
    input: impl TimedPipeline<Item = Reading> + Send,
) -> impl Pipeline<Item = (char, i64, u64)> + Send {
    pipeline!(input | key_by(id) | window(tumbling 5s) | aggregate(Count) | map(brief))
}

fn timed(source: std::sync::mpsc::Receiver<Reading>) -> impl TimedPipeline<Item = Reading> + Send {
    pipeline!(source | event_time(ts in s))
}

#[test]
fn one_key_moves_time_for_all() {
    let (_open, source) = feed("a@1 b@2 b@7");
    let (rest, summary) = watch(counts(timed(source)), |run| {
        assert_eq!(run.after(3), [('a', 0, 1), ('b', 0, 1)])
    });
    assert_eq!(rest, [('b', 5, 1)], "`finish` fires what is open");
    assert_eq!(summary.unwrap().to_string(), "3 records in, 3 out");
}

#[test]
fn a_record_that_is_filtered_out_moves_time() {
    let (_open, source) = feed("a@1 a@9");
    let input = pipeline!(source | event_time(ts in s) | filter(|r| r.ts < 9));
    watch(counts(input), |run| assert_eq!(run.after(2), [('a', 0, 1)]))
        .1
        .unwrap();
}

#[test]
fn the_status_names_the_input_that_holds_time_back() {
    let ((_a, a), (b, silent)) = (feed("a@1 a@6"), feed(""));
    let union = pipeline!(timed(a) | union(timed(silent)));
    let (_, summary) = watch(counts(union), |run| {
        let names_b = |status: &fuseline::Status| {
            status
                .held_back_by
                .as_ref()
                .is_some_and(|input| input.starts_with("input 2"))
        };
        assert_eq!(run.when(names_b), []);
        send(&b, "b@5");
        assert_eq!(run.next(), ('a', 0, 1));
    });
    assert_eq!(summary.unwrap().records_in, 3);
}

#[test]
fn an_idle_input_holds_nothing_back() {
    let ((_a, a), (_b, silent)) = (feed("a@1 a@6"), feed(""));
    let union = pipeline!(timed(a) | union(pipeline!(silent | event_time(ts in s, idle 30s))));
    let (rest, _) = watch(counts(union), |run| {
        assert_eq!(
            run.when(|status| status
                .held_back_by
                .as_ref()
                .is_some_and(|input| input.starts_with("input 2"))),
            []
        );
        run.clock.advance(secs(30));
        assert_eq!(run.next(), ('a', 0, 1));
    });
    assert_eq!(rest, [('a', 5, 1)]);
}

#[test]
fn an_input_that_has_ended_holds_nothing_back() {
    let (ended, (_open, b)) = (feed("a@1").1, feed("b@2 b@6"));
    let union = pipeline!(timed(ended) | union(timed(b)));
    watch(counts(union), |run| {
        assert_eq!([run.next(), run.next()], [('a', 0, 1), ('b', 0, 1)])
    })
    .1
    .unwrap();
}

#[test]
fn a_late_record_stops_the_run_after_the_results_before_it() {
    let (_open, source) = feed("a@1 a@6 a@2");
    let (results, outcome) = watch(counts(timed(source)), |run| {
        drop(run.control.wait_until(|_| false))
    });
    assert_eq!(results, [('a', 0, 1)]);
    let error = outcome.unwrap_err();
    assert_eq!(
        (error.kind(), error.place().unwrap().number()),
        (ErrorKind::Late, 3)
    );
    assert_says(error, &["'a'", "00:00:02Z", "max_delay 4s"]);
}

#[test]
fn a_branch_gets_the_late_record() {
    let (mut late, mut results) = (Vec::new(), Vec::new());
    let summary = pipeline! {
        live(readings("a@1 a@6 a@2")) | event_time(max_delay 0s) | key_by(id) | window(tumbling 5s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Count) | for_each(|w| results.push(brief(w)))
    }
    .run();
    assert_eq!(
        (results, late),
        (vec![('a', 0, 1), ('a', 5, 1)], readings("a@2"))
    );
    assert_eq!(summary.unwrap().late, 1);
}

#[test]
fn pauses_between_records_change_nothing() {
    let (sender, source) = feed("");
    let (results, _) = watch(counts(timed(source)), |run| {
        for sent in 1..=500 {
            send(&sender, "a@3");
            assert_eq!(run.after(sent), []);
        }
    });
    assert_eq!(results, [('a', 0, 500)]);
    let source = feed(&"a@3 ".repeat(500)).1;
    assert_eq!(counts(timed(source)).collect().unwrap(), results);
}

#[test]
fn there_is_no_watermark_before_the_first_record() {
    let (sender, source) = feed("");
    let input = pipeline!(source | event_time(max_delay 60s));
    let (results, _) = watch(counts(input), |run| {
        assert_eq!(run.control.status().watermark, None);
        send(&sender, "a@-7");
        assert_eq!(run.after(1), []);
        assert_eq!(run.control.status().watermark.unwrap().as_millis(), -67_001);
    });
    assert_eq!(results, [('a', -10, 1)]);
}

#[test]
fn a_count_window_times_out() {
    let (sender, source) = feed("a@1 a@2 a@3 a@4");
    let batches = pipeline! {
        source | event_time(max_delay 0s) | key_by(id) | window(count 3, timeout 10s)
        | aggregate(Count) | project(key, value)
    };
    let (rest, summary) = watch(batches, |run| {
        assert_eq!(run.after(4), [('a', 3)]);
        send(&sender, "b@20");
        assert_eq!(run.after(5), [('a', 1)]);
    });
    assert_eq!((rest, summary.unwrap().unfilled), (vec![('b', 1)], 0));
}

#[test]
fn silence_raises_one_alert() {
    let (_open, source) = feed("a@1 b@5 b@12");
    let alerts = pipeline! {
        source | event_time(max_delay 0s) | key_by(id)
        | process(
            |_, due: &mut Timestamp, _, ctx| {
                ctx.cancel_timer(*due);
                *due = ctx.time() + secs(10);
                ctx.set_timer(*due);
            },
            on_timer |id, _, time, ctx| if !ctx.is_ending() { ctx.emit((*id, second(time))) }
        )
    };
    let (rest, _) = watch(alerts, |run| assert_eq!(run.after(3), [('a', 11)]));
    assert_eq!(rest, []);
}

#[test]
fn a_processing_time_window_fires_with_no_further_record() {
    let (sender, source) = feed("a@0=2 a@0=4");
    let sums = pipeline! {
        source | processing_time | key_by(id) | window(tumbling 5s)
        | aggregate(sum: Sum, last: Last) | map(|w| (second(w.window.start), w.value.sum, w.value.last))
    };
    let (rest, _) = watch(sums, |run| {
        assert_eq!(run.after(2), []);
        run.clock.advance(secs(4));
        send(&sender, "a@0=1 a@0=3");
        assert_eq!(run.after(4), []);
        run.clock.advance(secs(1));
        assert_eq!(run.next(), (0, 10, 3));
    });
    assert_eq!(rest, []);
}

#[test]
fn a_processing_time_timer_fires_after_a_union() {
    let ((_a, a), (_b, b)) = (feed("a@0"), feed(""));
    let reminders = pipeline! {
        a | processing_time | union(pipeline!(b | processing_time)) | key_by(id)
        | process(
            |_, _: &mut (), _, ctx| ctx.set_timer(ctx.time() + secs(10)),
            on_timer |id, _, time, ctx| ctx.emit((*id, second(time)))
        )
    };
    watch(reminders, |run| {
        assert_eq!(run.after(1), []);
        run.clock.advance(secs(11));
        assert_eq!(run.next(), ('a', 10));
    })
    .1
    .unwrap();
}

#[test]
fn an_endless_source_is_read_only_as_far_as_its_sink_needs() {
    let read = AtomicU64::new(0);
    let numbers = (0_u64..).inspect(|_| _ = read.fetch_add(1, Relaxed));
    let mut sums = pipeline!(numbers | key_by(|n| n % 2) | aggregate(Sum))
        .threads(2)
        .iter();
    let first: Result<Vec<_>, _> = sums.by_ref().take(4).collect();
    assert_eq!(first.unwrap(), [(0, 0), (1, 1), (0, 2), (1, 4)]);
    for taken in (1..=10).map(|round| round * 100_000) {
        sums.nth(99_999);
        assert!(
            read.load(Relaxed) < taken + 600_000,
            "{read:?} read for {taken} taken"
        );
    }
}

#[test]
fn a_slow_sink_holds_an_endless_source_back() {
    let (read, mut written) = (AtomicU64::new(0), 0);
    let numbers = (0_u64..).inspect(|_| _ = read.fetch_add(1, Relaxed));
    let outcome = pipeline!(numbers | map(|n| n + 1))
        .threads(2)
        .try_for_each(|_| {
            written += 1;
            assert!(read.load(Relaxed) < written + 600_000);
            if written < 2_000_000 {
                Ok(())
            } else {
                Err("enough")
            }
        });
    assert_says(outcome.unwrap_err(), &["enough"]);
}

#[test]
fn a_closure_can_finish_an_endless_run() {
    let control = Control::new();
    let endless = pipeline! {
        0_u64.. | inspect(|&n| if n == 1000 { control.finish() })
        | event_time(|n| Timestamp::from_millis(*n as i64)) | window_all(tumbling 1d) | aggregate(Count)
    };
    let counted = endless.control(&control).collect().unwrap();
    let status = control.status();
    assert!(status.has_ended && status.summary.records_in > 1000);
    assert_eq!(counted[0].value, status.summary.records_in);
}
