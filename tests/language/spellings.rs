//! The forms that are easy to forget: bare stages, `{expr}` in every place, rare units.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fuseline::{Context, NoTimers};

use super::*;

#[test]
fn files_in_and_files_out() {
    #[derive(serde::Deserialize, serde::Serialize)]
    struct Trip {
        pickup: Timestamp,
        zone: u8,
        fare: f64,
        miles: f64,
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let rows = "pickup,zone,fare,miles
2026-01-01T00:01:00Z,7,4,1
2026-01-01T00:02:00Z,7,8,3
2026-01-01T09:00:00Z,7,0,0
2026-01-01T00:03:00Z,7,5,5
";
    fs::write(path("trips-1.csv"), rows).unwrap();
    let summary = pipeline! {
        read_csv::<Trip>(path("trips-*.csv"))
        | event_time(pickup, max_delay 10m)
        | filter(|t| t.fare > 0.0)
        | key_by(zone)
        | window(sliding 1h every 5m)
        | on_late(write_jsonl(path("late.jsonl")))
        | aggregate(trips: Count, fare: Avg(fare), longest: Max(miles))
        | write_csv(path("zones.csv"))
    }
    .run()
    .unwrap();
    assert_eq!((summary.records_out, summary.late), (12, 1));
    let read = |name| fs::read_to_string(path(name)).unwrap();
    assert!(read("zones.csv").starts_with(
        "key,start,end,trips,fare,longest\n7,2025-12-31T23:05:00Z,2026-01-01T00:05:00Z,2,6.0,3.0\n"
    ));
    assert!(read("late.jsonl").contains("00:03:00Z"));
}

#[test]
fn every_stage_of_one_function_may_be_bare() {
    fn process(_: &bool, count: &mut u32, n: u32, ctx: &mut Context<u32, NoTimers>) {
        *count += 1;
        ctx.emit(*count * 100 + n);
    }
    let (seen, mut results) = (AtomicUsize::new(0), Vec::new());
    let (flat_map, try_map) = (str::split_whitespace, str::parse::<u32>);
    let (filter_map, reduce) = (|n: u32| n.checked_sub(1), u32::max);
    let inspect = |_: &u32| _ = seen.fetch_add(1, Ordering::Relaxed);
    let for_each = |n| results.push(n);
    pipeline![
        ["4 0", "2"]
            | flat_map
            | try_map
            | filter_map
            | inspect
            | key_by(|n| n % 2 == 0)
            | reduce
            | key_by(|n| n % 2 == 0)
            | process
            | for_each
    ]
    .run()
    .unwrap();
    assert_eq!((results, seen.into_inner()), (vec![103, 203], 2));
}

#[test]
fn nested_fields_and_small_units() {
    struct User {
        name: char,
    }
    struct Click {
        user: User,
        at: i64,
    }
    let clicks = [1_499, 1_500].map(|at| Click {
        user: User { name: 'a' },
        at,
    });
    let ends = pipeline! {
        clicks | event_time(at in ns) | key_by(user.name) | window(tumbling 1us500ns)
        | aggregate(Count) | map(|w| (w.key, w.window.end.as_nanos()))
    };
    assert_eq!(shown(ends), "[('a', 1500), ('a', 3000)]");
}

#[test]
fn options_known_at_run_time() {
    let (second, hour, half) = (Duration::from_secs(1), Duration::from_secs(3_600), 0.5);
    let medians = pipeline! {
        readings("a@1=1 a@2=3 a@99999=0 a@6=5")
        | event_time(max_delay {Duration::ZERO}, max_jump {hour}, idle {hour}) | on_error(skip)
        | key_by(id) | window(tumbling 10s) | trigger(every {second * 5}, purge)
        | aggregate(Quantile(vc, {half}))
    };
    assert_eq!(values(medians), "[3.0]");
}

#[test]
fn every_join_works_on_one_stream() {
    fn sides() -> impl TimedPipeline<Item = Either<i32, i32>> {
        let side = |r: Reading| {
            if r.id == "a" {
                Either::Left(r.vc)
            } else {
                Either::Right(r.vc)
            }
        };
        pipeline!(readings("a@1=1 b@2=2 a@7=3 b@12=4 b@1=5") | event_time(max_delay 0s) | map(side))
    }
    assert_eq!(
        values(pipeline!(sides() | key_by(|_| ()) | outer_join(tumbling 5s) | on_late(drop))),
        "[(Some(1), Some(2)), (Some(3), None), (None, Some(4))]"
    );
    assert_eq!(
        shown(pipeline!(sides() | key_by(|_| ()) | left_join(between 0s..=1s) | on_late(drop))),
        "[(1, Some(2)), (3, None)]"
    );
    let mut late = Vec::new();
    let sizes = pipeline! {
        sides() | key_by(|_| ())
        | co_group(tumbling 10s, |_, _, left, right, out| out.emit((left.len(), right.len())))
        | on_late(for_each(|record| late.push(record)))
    };
    assert_eq!(shown(sizes), "[(2, 1), (0, 1)]");
    assert_eq!(late, [Either::Right(5)]);
}

#[test]
fn a_selector_runs_once_for_each_record() {
    let calls: [AtomicUsize; 4] = Default::default();
    let call = |selector: usize, n: i64| {
        calls[selector].fetch_add(1, Ordering::Relaxed);
        n
    };
    pipeline! {
        0..1_000 | event_time(|n| call(0, *n) in s) | key_by(|n| call(1, n % 7))
        | window(sliding 10s every 5s)
        | aggregate(sum: Sum(|n| call(2, *n)), best: MaxBy(|n| call(3, *n)))
    }
    .for_each(drop)
    .unwrap();
    assert_eq!(calls.map(AtomicUsize::into_inner), [1_000; 4]);
}

#[test]
fn selectors_and_policies_in_their_rarer_places() {
    fn level(reading: &Reading) -> i32 {
        reading.vc
    }
    let levels = pipeline!(
        sample() | key_by(id) | max_by({ level }) | map(|r| (r.id, r.ts, r.vc)) | project(2, 0)
    );
    assert_eq!(shown(levels), "[(10, a), (5, b), (30, a), (30, a)]");

    let mut csv = Vec::new();
    pipeline! {
        sample() | event_time(max_delay 0s) | window_all(tumbling 10s) | trigger(every 2s, purge)
        | aggregate(n: Count) | write_csv(&mut csv)
    }
    .run()
    .unwrap();
    let csv = String::from_utf8(csv).unwrap();
    assert!(csv.starts_with("start,end,"), "{csv}");
    assert_eq!(
        Vec::from_iter(csv.lines().flat_map(|line| line.rsplit(',').next())),
        ["n", "3", "1"]
    );
}

#[test]
fn inner_and_left_joins_in_windows_on_one_stream() {
    let sides = [
        (1, Either::Left(1)),
        (2, Either::Right(2)),
        (7, Either::Left(3)),
    ];
    let sides = || pipeline!(sides | event_time(0 in s) | map(|(_, side)| side));
    assert_eq!(
        values(pipeline!(sides() | key_by(|_| ()) | left_join(tumbling 5s))),
        "[(1, Some(2)), (3, None)]"
    );
    assert_eq!(
        values(pipeline!(sides() | key_by(|_| ()) | join(sliding 8s every 4s))),
        "[(1, 2), (1, 2), (3, 2)]"
    );
}

/// Each of these is told apart from a mistake by types alone.
#[test]
fn what_only_looks_like_a_slip() {
    use fuseline::aggregate::{Avg as Mean, Max as Median};

    let limit = String::from("b");
    let below = || |r: &Reading| r.id < limit;
    assert_eq!(
        shown(pipeline!(
            sample() | filter(below()) | filter(below()) | map(|r| r.vc)
        )),
        "[10, 30, 20]"
    );

    let sample = sample();
    let renamed = pipeline! {
        &sample | key_by(|r| (&r.id, r.id.trim())) | window(tumbling 1m) | aggregate(high: Median(vc), mean: Mean)
        | map(|w| (w.key.0, w.value.high, w.value.mean))
    };
    assert_eq!(shown(renamed), "[(a, 30, 20.0), (b, 5, 5.0)]");
    assert_eq!(
        shown(pipeline!(
            [(" a", 1)] | key_by(|r| (r.0.trim(), r.1)) | aggregate(Count)
        )),
        "[((a, 1), 1)]"
    );
}
