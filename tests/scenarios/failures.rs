//! Panics, overflows and sizes that turn out to be zero.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fuseline::ErrorKind;
use fuseline::prelude::*;

use crate::rig::{Reading, assert_says, brief, failing, feed, readings};
use crate::settings::Setting;

#[test]
fn a_panic_in_any_closure_reaches_the_caller() {
    let rows: Vec<_> = (0..60)
        .map(|ts| Reading {
            id: ['a', 'b', 'c'][ts as usize % 3],
            ts,
            vc: 1,
        })
        .collect();
    for culprit in ["map", "key", "reduce", "record", "timer", "branch", "sink"] {
        let visit = |name: &'static str, ts: i64| {
            if name == culprit && ts > 30 {
                // Unlike `panic!`, this prints nothing.
                std::panic::resume_unwind(Box::new(name));
            }
        };
        for setting in Setting::all() {
            let control = Control::new();
            let pipeline = pipeline! {
                rows.clone() | event_time(max_delay 0s) | inspect(|r| visit("map", r.ts))
                | tee(for_each(|r| visit("branch", r.ts)))
                | key_by(|r| { visit("key", r.ts); r.id }) | window(tumbling 5s)
                | reduce(|a, b| { visit("reduce", a.ts); b })
                | key_by(key)
                | process(
                    |_, ts: &mut i64, w, ctx| {
                        visit("record", w.value.ts);
                        *ts = w.value.ts;
                        ctx.set_timer(ctx.time());
                    },
                    on_timer |_, ts, _, ctx| { visit("timer", *ts); ctx.emit(*ts) }
                )
            };
            let run = || {
                setting
                    .apply(pipeline)
                    .control(&control)
                    .for_each(|ts| visit("sink", ts))
            };
            let panic = catch_unwind(AssertUnwindSafe(run)).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&culprit), "{setting:?}");
            assert!(control.status().has_ended);
        }
    }
}

#[test]
fn a_panic_does_not_wait_for_a_blocked_source() {
    let (_open, source) = feed("a@1");
    let run = || pipeline!(source).for_each(|_| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(run)).is_err());
}

#[test]
fn an_overflow_stops_the_run_at_its_record() {
    for setting in Setting::all() {
        let sums = pipeline!(readings("a@1=2147483647 b@2=5 a@3=1 b@4=5") | key_by(id) | sum(vc));
        let (before, error) = failing(setting.apply(sums));
        assert_eq!(
            (before, error.kind()),
            (readings("a@1=2147483647 b@2=5"), ErrorKind::Overflow)
        );
        assert_says(error, &["record 3", "'a'", "`i32`"]);
    }
}

#[test]
fn a_window_overflows_only_if_its_total_does() {
    let rows = [
        ('a', 1, i64::MAX),
        ('a', 2, 1),
        ('a', 3, -2),
        ('b', 6, 1),
        ('a', 6, i64::MAX),
        ('a', 7, 1),
        ('c', 8, 1),
        ('a', 10, 0),
    ];
    for setting in Setting::all() {
        let sums = pipeline! {
            rows | event_time(1 in s, max_delay 0s) | key_by(0) | window(tumbling 5s)
            | aggregate(Sum(2)) | map(brief)
        };
        let (before, error) = failing(setting.apply(sums));
        assert_eq!(before, [('a', 0, i64::MAX - 1), ('b', 5, 1)], "{setting:?}");
        assert_says(error, &["record 8", "'a'", "00:00:05Z", "`i64`"]);
    }
}

#[test]
fn a_bad_row_stops_the_run_after_the_results_before_it() {
    for setting in Setting::all() {
        let counts = pipeline! {
            ["1", "2", "7", "x", "12", "y"] | try_map(|text| text.parse().map(|ts: i64| (ts,)))
            | event_time(0 in s, max_delay 0s) | window_all(tumbling 5s) | aggregate(Count) | map(brief)
        };
        let (before, error) = failing(setting.apply(counts));
        assert_eq!(before, [((), 0, 2)], "{setting:?}");
        assert_says(error, &["record 4", "invalid digit", "on_error"]);
    }
}

#[test]
fn a_failure_at_the_last_record_taken_fires_no_open_window() {
    for setting in Setting::all() {
        let counts = pipeline! {
            readings("a@1 a@6 a@2") | event_time(max_delay 0s) | take(3)
            | window_all(tumbling 5s) | aggregate(Count) | map(brief)
        };
        assert_eq!(
            failing(setting.apply(counts)).0,
            [((), 0, 1)],
            "{setting:?}"
        );
    }
}

#[test]
fn a_size_of_zero_is_refused_before_the_first_record() {
    let (zero, none) = (Duration::ZERO, 0);
    let unread = || std::iter::from_fn(|| -> Option<Reading> { panic!("a record was read") });
    macro_rules! refused {
        ($($stages:tt)*) => {{
            let error = pipeline!(unread() | event_time(max_delay 0s) | $($stages)*).for_each(drop).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
        }};
    }
    refused!(window_all(tumbling { zero }) | aggregate(Count));
    refused!(window_all(tumbling {zero}, zone "UTC") | aggregate(Count));
    refused!(window_all(sliding 5s every {zero}) | aggregate(Count));
    refused!(window_all(sliding {zero} every 5s) | aggregate(Count));
    refused!(window_all(session { zero }) | aggregate(Count));
    refused!(window_all(count { none }) | aggregate(Count));
    refused!(window_all(global) | trigger(every { zero }) | aggregate(Count));
    refused!(key_by(id, ttl { zero }) | aggregate(Count));
    refused!(key_by(id) | aggregate(TopN(vc, { none })));
    refused!(key_by(id) | aggregate(Quantile(vc, { none as f64 + 95.0 })));
    assert_eq!(
        pipeline!(unread())
            .threads(none)
            .collect()
            .unwrap_err()
            .kind(),
        ErrorKind::Invalid
    );
}

#[test]
fn pipelines_run_inside_a_rayon_pool_and_inside_each_other() {
    use rayon::prelude::*;
    let total = |end: u64| {
        pipeline!(0..end | map(|n| n * 2))
            .fold(|| 0, |a, n| a + n, |a, b| a + b)
            .unwrap()
    };
    for threads in [1, 2, 5] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let nested = |_| pipeline!([40_000_u64; 12] | map(total)).collect().unwrap();
        let totals: Vec<_> = pool.install(|| (0..4).into_par_iter().flat_map(nested).collect());
        assert_eq!(totals, [40_000 * 39_999; 48]);
    }
}

#[test]
fn an_error_is_the_last_item_of_an_iterator() {
    let mut numbers = pipeline!(["1", "x", "3"] | try_map(|text| text.parse::<u8>())).iter();
    assert_eq!(numbers.next().unwrap().unwrap(), 1);
    assert_eq!(
        numbers.next().unwrap().unwrap_err().kind(),
        ErrorKind::BadRow
    );
    assert!(numbers.next().is_none());
}
