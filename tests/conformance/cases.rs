//! Each job of `CASES.md`, as a user would write it.

use std::time::Duration;

use fuseline::prelude::*;

use crate::cells::Totals;
use crate::corpus::{Reading, check};

fn millis(count: i32) -> Duration {
    Duration::from_millis(count.unsigned_abs().into())
}

fn add(a: Reading, b: Reading) -> Reading {
    Reading {
        ts: a.ts.max(b.ts),
        vc: a.vc + b.vc,
        ..a
    }
}

fn mix(a: Reading, b: Reading) -> Reading {
    Reading {
        ts: b.ts,
        vc: (31 * a.vc + b.vc).rem_euclid(10007),
        ..a
    }
}

fn list(records: &[Reading]) -> Vec<i32> {
    records.iter().map(|r| r.vc).collect()
}

fn podium(window: Window, records: &[Reading]) -> impl Iterator<Item = (Window, u32, String, i32)> {
    let mut ranked = records.to_vec();
    ranked.sort_by(|a, b| b.vc.cmp(&a.vc).then(a.id.cmp(&b.id)));
    (1..=3)
        .zip(ranked)
        .map(move |(rank, r)| (window, rank, r.id, r.vc))
}

fn pair((left, right): (Reading, Reading)) -> (Reading, i64, i32) {
    (left, right.ts, right.vc)
}

/// TOTALS, as an aggregate of the user's own.
struct CountAndSum;

impl Aggregate<Reading> for CountAndSum {
    type Acc = (u64, i64);
    type Output = (u64, i64);

    fn create(&self) -> (u64, i64) {
        (0, 0)
    }

    fn add(&self, acc: &mut (u64, i64), reading: &Reading) {
        self.merge(acc, (1, reading.vc.into()));
    }

    fn result(&self, acc: &(u64, i64)) -> (u64, i64) {
        *acc
    }
}

impl Merge<Reading> for CountAndSum {
    fn merge(&self, acc: &mut (u64, i64), other: (u64, i64)) {
        *acc = (acc.0 + other.0, acc.1 + other.1);
    }
}

/// Makes a test of each job. The three names are those of its inputs and of its late records.
macro_rules! cases {
    (|$rows:ident, $right:ident, $late:ident| $($name:ident: $job:expr;)*) => {
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];

        $(
            #[test]
            #[allow(unused_variables, unused_mut, reason = "few jobs have two inputs or late records")]
            fn $name() {
                check(stringify!($name), |setting, $rows, $right| {
                    let mut $late = Vec::new();
                    let results = setting.apply($job).collect().unwrap();
                    (results, $late)
                });
            }
        )*
    };
}

cases! {
    |rows, right, late|
    map: pipeline!(rows | map(|r| Reading { vc: 2 * r.vc + 1, ..r }));
    filter: pipeline!(rows | filter(|r| r.vc > 0 && r.id != "s2"));
    flat_map: pipeline! {
        rows
        | flat_map(|r| (0..r.vc.rem_euclid(3)).map(move |i| Reading { vc: r.vc + i, ..r.clone() }))
    };
    project: pipeline!(rows | project(vc, id));
    rolling_reduce: pipeline!(rows | key_by(id) | reduce(add));
    rolling_reduce_mix: pipeline!(rows | key_by(id) | reduce(mix));
    rolling_sum: pipeline!(rows | key_by(id) | sum(vc));
    rolling_min: pipeline!(rows | key_by(id) | min(vc));
    rolling_max: pipeline!(rows | key_by(id) | max(vc));
    rolling_min_by: pipeline!(rows | key_by(id) | min_by(vc));
    rolling_max_by: pipeline!(rows | key_by(id) | max_by(vc));
    composite_key: pipeline! {
        rows | map(|r| (r.vc.rem_euclid(2), r)) | key_by(1.id, 0)
        | reduce(|a, b| (a.0, add(a.1, b.1)))
        | map(|(parity, r)| (format!("{}/{parity}", r.id), r.ts, r.vc))
    };
    tumbling_reduce: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | reduce(add)
    };
    tumbling_reduce_mix: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | reduce(mix)
    };
    tumbling_sum: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | sum(vc)
    };
    tumbling_min: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | min(vc)
    };
    tumbling_max: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | max(vc)
    };
    tumbling_min_by: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | min_by(vc)
    };
    tumbling_max_by: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | max_by(vc)
    };
    tumbling_avg: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id) | window(tumbling 5s) | aggregate(Avg)
    };
    tumbling_aggregate_process: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s)
        | aggregate(CountAndSum, |id, window, totals, out| out.emit((id.clone(), window, totals)))
    };
    tumbling_process: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s)
        | process(|id, window, records, out| out.emit((id.clone(), window, list(records))))
    };
    tumbling_negative: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_idle: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | aggregate(Avg)
    };
    tumbling_edges: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id) | window(tumbling 2s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_offset_positive: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s, offset 1500ms)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_offset_negative: pipeline! {
        rows | event_time(max_delay 4s) | key_by(id) | window(tumbling 5s, offset -2s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_firing_watermark: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 3s) | on_late(drop)
        | aggregate({in_parts(CountAndSum)}, |id, window, totals, out| {
            let watermark = out.watermark();
            out.emit((id.clone(), window, totals, watermark));
        })
    };
    sliding_avg: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 10s every 2s) | aggregate(Avg)
    };
    sliding_uneven: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 7s every 3s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_with_holes: pipeline! {
        rows | event_time(max_delay 4s) | key_by(id) | window(sliding 2s every 5s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_offset: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 6s every 2s, offset -700ms)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_idle: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(sliding 6s every 2s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_process: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 6s every 2s)
        | process(|id, window, records, out| out.emit((id.clone(), window, list(records))))
    };
    sliding_reduce_ends: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 6s every 2s)
        | reduce(|a, b| Reading { vc: b.vc, ..a })
    };
    sliding_reduce_mix: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 6s every 2s) | reduce(mix)
    };
    sliding_max_by: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(sliding 6s every 2s) | max_by(vc)
    };
    session_gap: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id) | window(session 2s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    session_negative: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(session 1s) | aggregate(Avg)
    };
    session_idle: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(session 10s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    session_touching: pipeline! {
        rows | event_time(max_delay 4s) | key_by(id) | window(session 2s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    session_edges: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id) | window(session 2s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    session_bridge: pipeline! {
        rows | event_time(max_delay 8s) | key_by(id) | window(session 3s) | aggregate(CountAndSum)
    };
    session_bridge_process: pipeline! {
        rows | event_time(max_delay 8s) | key_by(id) | window(session 3s)
        | process(|id, window, records, out| {
            let mut values = list(records);
            values.sort_unstable();
            out.emit((id.clone(), window, values));
        })
    };
    session_dynamic: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id)
        | window(session |r| millis(500 * (1 + r.vc.rem_euclid(6))))
        | aggregate(Totals { count: Count, sum: Sum })
    };
    all_tumbling: pipeline! {
        rows | event_time(max_delay 2s) | window_all(tumbling 5s) | aggregate(Collect)
    };
    all_sliding: pipeline! {
        rows | event_time(max_delay 2s) | window_all(sliding 10s every 2500ms) | aggregate(Avg)
    };
    all_session: pipeline! {
        rows | event_time(max_delay 1s) | window_all(session 4s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    all_count: pipeline!(rows | window_all(count 7) | aggregate(Collect));
    count_tumbling: pipeline!(rows | key_by(id) | window(count 5) | sum(vc));
    count_sliding: pipeline!(rows | key_by(id) | window(count 5 every 2) | aggregate(Collect));
    count_sliding_with_holes: pipeline! {
        rows | key_by(id) | window(count 2 every 5)
        | process(|id, window, records, out| out.emit((id.clone(), window, list(records))))
    };
    global_count_trigger: pipeline! {
        rows | key_by(id) | window(global) | trigger(count 4)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    global_purging_trigger: pipeline! {
        rows | key_by(id) | window(global) | trigger(count 4, purge)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_count_trigger: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 10s) | trigger(count 3)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_continuous_trigger: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 10s) | trigger(every 3s)
        | aggregate(Totals { count: Count, sum: Sum })
    };
    count_evictor: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | evict(count 3)
        | process(|id, window, records, out| out.emit((id.clone(), window, list(records))))
    };
    time_evictor: pipeline! {
        rows | event_time(max_delay 4s) | key_by(id) | window(tumbling 5s) | evict(older 2s)
        | aggregate(Collect)
    };
    tumbling_late_dropped: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | on_late(drop)
        | aggregate(Avg)
    };
    tumbling_late: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_lateness: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | allowed_lateness(3s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_lateness_edges: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 1s) | allowed_lateness(1s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_late: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(sliding 6s every 2s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_uneven_late: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(sliding 5s every 2s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_with_holes_late: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(sliding 2s every 5s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    sliding_lateness: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(sliding 6s every 2s)
        | allowed_lateness(3s) | on_late(for_each(|r| late.push(r)))
        | aggregate(Totals { count: Count, sum: Sum })
    };
    session_late: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(session 2s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    session_lateness: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(session 2s) | allowed_lateness(4s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Totals { count: Count, sum: Sum })
    };
    tumbling_lateness_purging: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s)
        | trigger(watermark, purge) | allowed_lateness(3s) | on_late(drop) | aggregate(Collect)
    };
    filter_before_timestamps: pipeline! {
        rows | filter(|r| r.vc % 3 == 0) | event_time(max_delay 1s) | key_by(id)
        | window(tumbling 2s) | on_late(for_each(|r| late.push(r)))
        | aggregate(Totals { count: Count, sum: Sum })
    };
    filter_after_timestamps: pipeline! {
        rows | event_time(max_delay 1s) | filter(|r| r.vc % 3 == 0) | key_by(id)
        | window(tumbling 2s) | on_late(for_each(|r| late.push(r)))
        | aggregate(Totals { count: Count, sum: Sum })
    };
    window_then_window: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(tumbling 5s) | sum(vc)
        | map(|w| w.value) | key_by(id) | window(tumbling 20s) | max(vc)
    };
    window_lateness_then_window: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | allowed_lateness(3s)
        | on_late(drop) | sum(vc) | map(|w| w.value) | key_by(id) | window(tumbling 10s)
        | on_late(for_each(|r| late.push(r))) | aggregate(Collect)
    };
    session_then_window: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id) | window(session 1s) | reduce(add)
        | map(|w| w.value) | key_by(id) | window(tumbling 10s) | aggregate(Collect)
    };
    top_three: pipeline! {
        rows | event_time(max_delay 2s) | map(|r| Reading { vc: 1, ..r }) | key_by(id)
        | window(tumbling 5s) | sum(vc) | map(|w| w.value) | window_all(tumbling 5s)
        | process(|_, window, records, out| podium(window, records).for_each(|row| out.emit(row)))
    };
    rekey_top_three: pipeline! {
        rows | event_time(max_delay 2s) | map(|r| Reading { vc: 1, ..r }) | key_by(id)
        | window(tumbling 2s) | sum(vc)
        | map(|w| Reading { id: format!("n{}", w.value.vc), vc: 1, ..w.value }) | key_by(id)
        | window(tumbling 10s) | sum(vc) | map(|w| w.value) | window_all(tumbling 10s)
        | process(|_, window, records, out| podium(window, records).for_each(|row| out.emit(row)))
    };
    process_dedup: pipeline! {
        rows | key_by(id)
        | process(|_, previous: &mut Option<i32>, r, ctx| {
            if previous.replace(r.vc) != Some(r.vc) {
                ctx.emit(r);
            }
        })
    };
    process_delta: pipeline! {
        rows | key_by(id)
        | process(|_, previous: &mut Option<i32>, r, ctx| {
            if let Some(previous) = previous.replace(r.vc) {
                ctx.emit((r.id, r.ts, r.vc - previous));
            }
        })
    };
    process_watermark: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id)
        | process(|_, _: &mut (), r, ctx| ctx.emit((r.id, r.ts, ctx.watermark())))
    };
    timer_silence: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id)
        | process(
            |_, pending: &mut Option<Timestamp>, _, ctx| {
                if let Some(time) = pending.take() {
                    ctx.cancel_timer(time);
                }
                ctx.set_timer(*pending.insert(ctx.time() + millis(3000)));
            },
            on_timer |id, _, time, ctx| ctx.emit((id.clone(), time))
        )
    };
    timer_silence_edges: pipeline! {
        rows | event_time(max_delay 0s) | key_by(id)
        | process(
            |_, pending: &mut Option<Timestamp>, _, ctx| {
                if let Some(time) = pending.take() {
                    ctx.cancel_timer(time);
                }
                ctx.set_timer(*pending.insert(ctx.time() + millis(3000)));
            },
            on_timer |id, _, time, ctx| ctx.emit((id.clone(), time))
        )
    };
    timer_dedup: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id)
        | process(
            |_, count: &mut u32, r, ctx| {
                *count += 1;
                ctx.set_timer(Timestamp::from_millis(r.ts - r.ts.rem_euclid(2000) + 2000));
            },
            on_timer |id, count, time, ctx| ctx.emit((id.clone(), time, *count, ctx.watermark()))
        )
    };
    timer_chain: pipeline! {
        rows | event_time(max_delay 1s) | key_by(id)
        | process(
            |_, left: &mut u32, _, ctx| {
                if *left == 0 {
                    *left = 3;
                    ctx.set_timer(ctx.time() + millis(1000));
                }
            },
            on_timer |id, left, time, ctx| {
                *left -= 1;
                ctx.emit((id.clone(), time, *left));
                if *left > 0 {
                    ctx.set_timer(time + millis(1000));
                }
            }
        )
    };
    union_window: pipeline! {
        rows | event_time(max_delay 2s) | union(pipeline!(right | event_time(max_delay 2s)))
        | key_by(id) | window(tumbling 5s) | aggregate(Totals { count: Count, sum: Sum })
    };
    window_join: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id)
        | join(pipeline!(right | event_time(max_delay 2s) | key_by(id)), tumbling 2s)
        | map(|w| pair(w.value)) | key_by(|_| ())
        | process(|_, _: &mut (), pair, ctx| ctx.emit((pair, ctx.time())))
    };
    co_group: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id)
        | co_group(pipeline!(right | event_time(max_delay 2s) | key_by(id)), tumbling 2s, |id, _, left, right, out| {
            out.emit((id.clone(), list(left), list(right)));
        })
        | key_by(|_| ()) | process(|_, _: &mut (), pair, ctx| ctx.emit((pair, ctx.time())))
    };
    interval_join: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id)
        | join(pipeline!(right | event_time(max_delay 2s) | key_by(id)), between -1s..=500ms)
        | map(pair) | key_by(|_| ())
        | process(|_, _: &mut (), pair, ctx| ctx.emit((pair, ctx.time())))
    };
    interval_join_exclusive: pipeline! {
        rows | event_time(max_delay 2s) | key_by(id)
        | join(pipeline!(right | event_time(max_delay 2s) | key_by(id)), between -999ms..=499ms)
        | map(pair)
    };
}
