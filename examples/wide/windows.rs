//! Each kind of window.

mod common;

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

use common::data::{DELAY, Reading, floats, readings, shuffled};
use common::plain::{Tumbling, fold_5s, fold_windows};
use common::{Digest, Suite, bits, digest};
use foldhash::HashMap;
use fuseline::prelude::*;

/// The stages, on records that are timed and keyed by `id`.
macro_rules! keyed {
    ($rows:expr, $($stages:tt)*) => {
        pipeline! { $rows | event_time(ts in ms, max_delay 1s) | key_by(id) | $($stages)* }
    };
}

fn main() {
    let mut suite = Suite::new(1_000_000);
    tumbling(&mut suite);
    sliding(&mut suite);
    others(&mut suite);
    suite.report();
}

fn add(sum: &mut i64, reading: &Reading) {
    *sum += i64::from(reading.vc);
}

fn tumbling(suite: &mut Suite) {
    suite.compare(
        "{expr} size",
        readings,
        |rows| fold_windows(rows, black_box(5_000), |r| (&r.id, r.ts), add, |sum| sum),
        |rows, threads| {
            let size = black_box(Duration::from_secs(5));
            digest(
                keyed!(rows, window(tumbling { size }) | aggregate(Sum(vc))),
                threads,
                |w| w.value,
            )
        },
    );
    suite.compare(
        "tiny windows",
        readings,
        |rows| fold_windows(rows, 10, |r| (&r.id, r.ts), add, |sum| sum),
        |rows, threads| {
            digest(
                keyed!(rows, window(tumbling 10ms) | aggregate(Sum(vc))),
                threads,
                |w| w.value,
            )
        },
    );
    // No record is late.
    suite.compare(
        "allowed_lateness",
        readings,
        |rows| fold_5s(rows, add, |sum| sum),
        |rows, threads| {
            digest(
                keyed!(rows, window(tumbling 5s) | allowed_lateness(1s) | aggregate(Sum(vc))),
                threads,
                |w| w.value,
            )
        },
    );
    // The input lies within Berlin's winter time.
    suite.compare(
        "local days",
        readings,
        |rows| {
            fold_windows(
                rows,
                86_400_000,
                |r| (&r.id, r.ts + 3_600_000),
                add,
                |sum| sum,
            )
        },
        |rows, threads| {
            digest(
                keyed!(rows, window(tumbling 1d, zone "Europe/Berlin") | aggregate(Sum(vc))),
                threads,
                |w| w.value,
            )
        },
    );
    suite.compare(
        "count trigger",
        readings,
        |rows| {
            let (mut windows, mut digest) = (
                Tumbling::<HashMap<u32, (i64, u32)>>::new(5_000),
                Digest::default(),
            );
            for r in rows {
                let (sum, count) = windows
                    .at(r.ts, |_, window| window.clear())
                    .entry(r.id)
                    .or_default();
                add(sum, r);
                *count += 1;
                if *count % 3 == 0 {
                    digest.add(*sum);
                }
            }
            digest
        },
        |rows, threads| {
            digest(
                keyed!(rows, window(tumbling 5s) | trigger(count 3) | aggregate(Sum(vc))),
                threads,
                |w| w.value,
            )
        },
    );
    suite.compare(
        "window_all",
        readings,
        |rows| {
            let (mut windows, mut digest) = (Tumbling::new(5_000), Digest::default());
            let mut fire = |_, sum: &mut Option<i64>| sum.take().into_iter().for_each(|sum| digest.add(sum));
            rows.iter().for_each(|r| add(windows.at(r.ts, &mut fire).get_or_insert(0), r));
            windows.finish(fire);
            digest
        },
        |rows, threads| {
            let sums = pipeline! { rows | event_time(ts in ms, max_delay 1s) | window_all(tumbling 5s) | aggregate(Sum(vc)) };
            digest(sums, threads, |w| w.value)
        },
    );
    suite.compare(
        "random order, no max_delay",
        shuffled,
        |rows| {
            let mut sums = HashMap::default();
            rows.iter().for_each(|r| add(sums.entry((r.ts.div_euclid(5_000), r.id)).or_default(), r));
            let mut sums = Vec::from_iter(sums);
            sums.sort_unstable_by_key(|&((window, _), _)| window);
            Digest::of(sums.into_iter().map(|(_, sum)| sum))
        },
        |rows, threads| {
            let sums = pipeline! { rows | event_time(ts in ms) | key_by(id) | window(tumbling 5s) | aggregate(Sum(vc)) };
            digest(sums, threads, |w| w.value)
        },
    );
    suite.compare("chained windows", readings, |rows| peaks(rows), |rows, threads| {
        let peaks = keyed! {
            rows, window(tumbling 1s) | aggregate(Sum(vc)) | key_by(|w| w.key % 10) | window(tumbling 10s) | aggregate(Max(value))
        };
        digest(peaks, threads, |w| w.value)
    });
}

/// The highest one-second sum in each ten seconds, for each of ten groups of keys.
fn peaks(rows: &[Reading]) -> Digest {
    let (mut seconds, mut tens, mut digest) = (
        Tumbling::new(1_000),
        Tumbling::new(10_000),
        Digest::default(),
    );
    let mut fire =
        |_, peaks: &mut HashMap<u32, i64>| peaks.drain().for_each(|(_, peak)| digest.add(peak));
    let mut pass_on = |second: i64, sums: &mut HashMap<u32, i64>| {
        let peaks = tens.at(second * 1_000, &mut fire);
        for (id, sum) in sums.drain() {
            let peak = peaks.entry(id % 10).or_default();
            *peak = sum.max(*peak);
        }
    };
    rows.iter()
        .for_each(|r| add(seconds.at(r.ts, &mut pass_on).entry(r.id).or_default(), r));
    seconds.finish(pass_on);
    tens.finish(fire);
    digest
}

/// Ten-second windows every second: a pane for each second, and ten merged for each result.
fn slide<V, A: Copy + Default>(
    rows: &[Reading<u32, V>],
    lift: impl Fn(&V) -> A,
    merge: impl Fn(A, A) -> A,
    result: impl Fn(A) -> i64,
) -> Digest {
    let (mut seconds, mut digest) = (Tumbling::new(1_000), Digest::default());
    let (mut panes, mut last) = (HashMap::<u32, VecDeque<(i64, A)>>::default(), 0);
    let mut fire = |second: i64, pane: &mut HashMap<u32, A>| {
        pane.drain()
            .for_each(|(id, acc)| panes.entry(id).or_default().push_back((second, acc)));
        panes.retain(|_, panes| {
            if panes[0].0 <= second - 10 {
                panes.pop_front();
            }
            let total = panes.iter().map(|&(_, acc)| acc).reduce(&merge);
            total.map(|total| digest.add(result(total))).is_some()
        });
    };
    for r in rows {
        let acc = seconds.at(r.ts, &mut fire).entry(r.id).or_default();
        *acc = merge(*acc, lift(&r.vc));
    }
    seconds.finish(|second, pane| {
        fire(second, pane);
        last = second;
    });
    (1..10).for_each(|more| fire(last + more, &mut HashMap::default()));
    digest
}

fn sliding(suite: &mut Suite) {
    suite.compare(
        "sliding Max",
        readings,
        |rows| slide(rows, |&vc| vc, i32::max, i64::from),
        |rows, threads| {
            digest(
                keyed!(rows, window(sliding 10s every 1s) | aggregate(Max(vc))),
                threads,
                |w| w.value.into(),
            )
        },
    );
    suite.compare(
        "sliding Avg of f64",
        floats,
        |rows| {
            slide(
                rows,
                |&vc| (vc, 1_u64),
                |a, b| (a.0 + b.0, a.1 + b.1),
                |(sum, count)| bits(sum / count as f64),
            )
        },
        |rows, threads| {
            digest(
                keyed!(rows, window(sliding 10s every 1s) | aggregate(Avg(vc))),
                threads,
                |w| bits(w.value),
            )
        },
    );
}

/// The number of records in each session with this `gap`. It looks for closed ones once a second.
fn sessions(rows: &[Reading], gap: i64) -> Digest {
    let (mut open, mut digest, mut sweep) = (
        HashMap::<u32, Vec<(i64, i64, i64)>>::default(),
        Digest::default(),
        i64::MIN,
    );
    for r in rows {
        let (sessions, mut merged) = (open.entry(r.id).or_default(), (r.ts, r.ts + gap, 1));
        sessions.retain(|&(start, end, count)| {
            let touches = start <= r.ts + gap && r.ts <= end;
            if touches {
                merged = (start.min(merged.0), end.max(merged.1), count + merged.2);
            }
            !touches
        });
        sessions.push(merged);
        if r.ts > sweep {
            open.retain(|_, sessions| {
                sessions
                    .extract_if(.., |(_, end, _)| *end <= r.ts - DELAY)
                    .for_each(|(_, _, count)| digest.add(count));
                !sessions.is_empty()
            });
            sweep = r.ts + 1_000;
        }
    }
    digest.and(Digest::of(
        open.into_values().flatten().map(|(_, _, count)| count),
    ))
}

fn others(suite: &mut Suite) {
    suite.compare(
        "short sessions",
        readings,
        |rows| sessions(rows, 200),
        |rows, threads| {
            digest(
                keyed!(rows, window(session 200ms) | aggregate(Count)),
                threads,
                |w| w.value as i64,
            )
        },
    );
    suite.compare(
        "count",
        readings,
        |rows| {
            let (mut open, mut digest) = (HashMap::<u32, (i64, u32)>::default(), Digest::default());
            for r in rows {
                let window = open.entry(r.id).or_default();
                *window = (window.0 + i64::from(r.vc), window.1 + 1);
                if window.1 == 4 {
                    digest.add(std::mem::take(window).0);
                }
            }
            digest
        },
        |rows, threads| {
            digest(
                pipeline! { rows | key_by(id) | window(count 4) | aggregate(Sum(vc)) },
                threads,
                |w| w.value,
            )
        },
    );
    suite.compare(
        "sliding count",
        readings,
        |rows| {
            let (mut open, mut digest) =
                (HashMap::<u32, VecDeque<i32>>::default(), Digest::default());
            for r in rows {
                let last = open.entry(r.id).or_default();
                if last.len() == 10 {
                    last.pop_front();
                }
                last.push_back(r.vc);
                digest.add(last.iter().copied().map(i64::from).sum());
            }
            digest
        },
        |rows, threads| {
            digest(
                pipeline! { rows | key_by(id) | window(count 10 every 1) | aggregate(Sum(vc)) },
                threads,
                |w| w.value,
            )
        },
    );
}
