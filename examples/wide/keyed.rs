//! Keyed stages with no window: rolling results, `process`, timers and `ttl`.

mod common;

use std::collections::BTreeSet;
use std::hash::Hash;
use std::hint::black_box;
use std::time::Duration;

use common::data::{
    Bulky, DELAY, Reading, bulky, floats, heavy, hot_key, many_keys, named, paired, readings,
};
use common::plain::update;
use common::{Digest, Suite, bits, digest};
use foldhash::HashMap;
use fuseline::prelude::*;

fn main() {
    let mut suite = Suite::new(1_000_000);
    rolling(&mut suite);
    process(&mut suite);
    suite.report();
}

/// One result for each record, from its key's state.
fn scan<T, K: Hash + Eq + Clone, S: Default>(
    rows: &[T],
    key: impl Fn(&T) -> &K,
    step: impl Fn(&mut S, &T) -> i64,
) -> Digest {
    let (mut states, mut digest) = (HashMap::default(), Digest::default());
    for row in rows {
        update(&mut states, key(row), |state| digest.add(step(state, row)));
    }
    digest
}

fn add(sum: &mut i64, value: i32) -> i64 {
    *sum += i64::from(value);
    *sum
}

fn sums<K: Hash + Eq + Clone + Send + Sync>(
    suite: &mut Suite,
    name: &str,
    input: fn(usize) -> Vec<Reading<K>>,
) {
    suite.compare(
        name,
        input,
        // Each result has its key.
        |rows| {
            scan(
                rows,
                |r| &r.id,
                |sum, r| black_box((r.id.clone(), add(sum, r.vc))).1,
            )
        },
        |rows, threads| {
            let sums = pipeline! { rows | key_by(id) | aggregate(Sum(vc)) };
            digest(sums, threads, |result| black_box(result).1)
        },
    );
}

fn rolling(suite: &mut Suite) {
    sums(suite, "rolling sum", readings);
    sums(suite, "rolling sum, many keys", many_keys);
    sums(suite, "rolling sum, one hot key", hot_key);
    sums(suite, "rolling sum, String keys", named);
    sums(suite, "rolling sum, tuple keys", paired);
    suite.compare(
        "rolling Avg of f64",
        floats,
        |rows| {
            scan(
                rows,
                |r| &r.id,
                |(sum, count): &mut (f64, u64), r| {
                    (*sum, *count) = (*sum + r.vc, *count + 1);
                    bits(*sum / *count as f64)
                },
            )
        },
        |rows, threads| {
            digest(
                pipeline! { rows | key_by(id) | aggregate(Avg(vc)) },
                threads,
                |(_, mean)| bits(mean),
            )
        },
    );
    let mix = |a: Reading, b: Reading| Reading {
        vc: a.vc.wrapping_mul(31) ^ b.vc,
        ..b
    };
    suite.compare(
        "rolling reduce",
        readings,
        |rows| {
            scan(
                rows,
                |r| &r.id,
                |last: &mut Option<Reading>, &r| {
                    last.insert(last.map_or(r, |last| mix(last, r))).vc.into()
                },
            )
        },
        |rows, threads| {
            digest(
                pipeline! { rows | map(|r| *r) | key_by(id) | reduce(mix) },
                threads,
                |r| r.vc.into(),
            )
        },
    );
    suite.compare_on(
        250_000,
        "rolling max_by, large records",
        bulky,
        |rows| {
            scan(
                rows,
                |r| &r.id,
                |best: &mut Option<Bulky>, r| {
                    best.take_if(|best| r.vc > best.vc);
                    black_box(*best.get_or_insert(*r)).ts
                },
            )
        },
        |rows, threads| {
            let best = pipeline! { rows | key_by(id) | max_by(vc) };
            digest(best, threads, |r| black_box(r).ts)
        },
    );
}

const SILENCE: i64 = 300;

fn process(suite: &mut Suite) {
    suite.compare(
        "process",
        readings,
        |rows| scan(rows, |r| &r.id, |last: &mut i32, r| (r.vc - std::mem::replace(last, r.vc)).into()),
        |rows, threads| {
            let changes = pipeline! {
                rows | key_by(id) | process(|_, last: &mut i32, r, ctx| ctx.emit(r.vc - std::mem::replace(last, r.vc)))
            };
            digest(changes, threads, i64::from)
        },
    );
    suite.compare_on(50_000,
        "heavy process",
readings,
        |rows| scan(rows, |r| &r.id, |sum, r| heavy(add(sum, r.vc) as i32)),
        |rows, threads| {
            let results = pipeline! {
                rows | key_by(id) | process(|_, sum: &mut i64, r, ctx| ctx.emit(heavy(add(sum, r.vc) as i32)))
            };
            digest(results, threads, |x| x)
        },
    );
    suite.compare(
        "timers",
        readings,
        |rows| silences(rows),
        |rows, threads| {
            let silences = pipeline! {
                rows | event_time(ts in ms, max_delay 1s) | key_by(id)
                | process(
                    |_, due: &mut Option<Timestamp>, _, ctx| {
                        let next = ctx.time() + Duration::from_millis(SILENCE as u64);
                        if let Some(earlier) = due.replace(next) {
                            ctx.cancel_timer(earlier);
                        }
                        ctx.set_timer(next);
                    },
                    on_timer |_, _, time, ctx| ctx.emit(time)
                )
            };
            digest(silences, threads, Timestamp::as_millis)
        },
    );
    suite.compare(
        "ttl",
        readings,
        // No key is silent for long enough to expire, and the loop has only to be sure of that.
        |rows| {
            let (mut sums, mut digest, mut sweep) = (HashMap::default(), Digest::default(), i64::MIN);
            for r in rows {
                let (sum, seen) = sums.entry(r.id).or_insert((0, r.ts));
                *seen = r.ts.max(*seen);
                digest.add(add(sum, r.vc));
                if r.ts > sweep {
                    sums.retain(|_, (_, seen)| *seen + 10_000 >= r.ts - DELAY);
                    sweep = r.ts + 1_000;
                }
            }
            digest
        },
        |rows, threads| {
            let sums = pipeline! { rows | event_time(ts in ms, max_delay 1s) | key_by(id, ttl 10s) | aggregate(Sum(vc)) };
            digest(sums, threads, |(_, sum)| sum)
        },
    );
}

/// Each record moves its key's timer.
fn silences(rows: &[Reading]) -> Digest {
    let (mut dues, mut timers, mut digest) =
        (HashMap::default(), BTreeSet::new(), Digest::default());
    for r in rows {
        if let Some(earlier) = dues.insert(r.id, r.ts + SILENCE) {
            timers.remove(&(earlier, r.id));
        }
        timers.insert((r.ts + SILENCE, r.id));
        while let Some(&(time, _)) = timers.first()
            && time < r.ts - DELAY
        {
            digest.add(time);
            timers.pop_first();
        }
    }
    digest.and(Digest::of(timers.into_iter().map(|(time, _)| time)))
}
