//! Tumbling windows, with each kind of key, record and window function.

mod common;

use std::hash::Hash;

use common::data::{Bulky, Reading, bulky, floats, hot_key, many_keys, named, paired, readings};
use common::plain::{fold_5s, fold_windows};
use common::{Suite, bits, digest};
use foldhash::HashSet;
use fuseline::prelude::*;

/// The stages, in five-second windows of each `id`.
macro_rules! in_windows {
    ($rows:expr, $($stages:tt)*) => {
        pipeline! { $rows | event_time(ts in ms, max_delay 1s) | key_by(id) | window(tumbling 5s) | $($stages)* }
    };
}

fn main() {
    let mut suite = Suite::new(1_000_000);
    sums(&mut suite, "Sum", readings);
    sums(&mut suite, "Sum, many keys", many_keys);
    sums(&mut suite, "Sum, one hot key", hot_key);
    sums(&mut suite, "Sum, String keys", named);
    sums(&mut suite, "Sum, tuple keys", paired);
    folds(&mut suite);
    buffers(&mut suite);
    suite.report();
}

fn sums<K: Hash + Eq + Clone + Send + Sync>(
    suite: &mut Suite,
    name: &str,
    input: fn(usize) -> Vec<Reading<K>>,
) {
    suite.compare(
        name,
        input,
        |rows| fold_5s(rows, |sum, r| *sum += i64::from(r.vc), |sum| sum),
        |rows, threads| digest(in_windows!(rows, aggregate(Sum(vc))), threads, |w| w.value),
    );
}

/// Depends on the order of its records.
struct Mix;

impl Aggregate<&Reading> for Mix {
    type Acc = i64;
    type Output = i64;

    fn create(&self) -> i64 {
        0
    }

    fn add(&self, acc: &mut i64, reading: &&Reading) {
        *acc = acc.wrapping_mul(31) ^ i64::from(reading.vc);
    }

    fn result(&self, acc: &i64) -> i64 {
        *acc
    }
}

fn folds(suite: &mut Suite) {
    suite.compare(
        "Avg of f64",
        floats,
        |rows| {
            fold_5s(
                rows,
                |(sum, count): &mut (f64, u64), r| (*sum, *count) = (*sum + r.vc, *count + 1),
                |(sum, count)| bits(sum / count as f64),
            )
        },
        |rows, threads| {
            digest(in_windows!(rows, aggregate(Avg(vc))), threads, |w| {
                bits(w.value)
            })
        },
    );
    suite.compare(
        "three named aggregates",
        readings,
        |rows| {
            let add = |(n, sum, max): &mut (i64, i64, i32), r: &Reading| {
                (*n, *sum, *max) = (*n + 1, *sum + i64::from(r.vc), r.vc.max(*max))
            };
            fold_5s(rows, add, |(n, sum, max)| n + sum + i64::from(max))
        },
        |rows, threads| {
            let stats = in_windows!(rows, aggregate(n: Count, sum: Sum(vc), max: Max(vc)));
            digest(stats, threads, |w| {
                w.value.n as i64 + w.value.sum + i64::from(w.value.max)
            })
        },
    );
    suite.compare(
        "a user's aggregate",
        readings,
        |rows| fold_5s(rows, |acc, r| Mix.add(acc, &r), |acc| acc),
        |rows, threads| digest(in_windows!(rows, aggregate(Mix)), threads, |w| w.value),
    );
    let mix = |a: Reading, b: Reading| Reading {
        vc: a.vc.wrapping_mul(31) ^ b.vc,
        ..b
    };
    suite.compare(
        "reduce",
        readings,
        |rows| {
            fold_5s(
                rows,
                |acc: &mut Option<Reading>, &r| *acc = Some(acc.map_or(r, |acc| mix(acc, r))),
                |acc| acc.unwrap().vc.into(),
            )
        },
        |rows, threads| {
            digest(
                in_windows!(pipeline! { rows | map(|r| *r) }, reduce(mix)),
                threads,
                |w| w.value.vc.into(),
            )
        },
    );
    suite.compare_on(
        250_000,
        "Sum, large records",
        bulky,
        |rows| {
            fold_windows(
                rows,
                5_000,
                |r| (&r.id, r.ts),
                |sum, r| *sum += i64::from(r.vc),
                |sum| sum,
            )
        },
        |rows, threads| digest(in_windows!(rows, aggregate(Sum(vc))), threads, |w| w.value),
    );
    let value = |r: Bulky| r.ts + r.payload.iter().sum::<u64>() as i64;
    suite.compare_on(
        250_000,
        "max_by, large records",
        bulky,
        |rows| {
            let keep = |best: &mut Option<Bulky>, r: &Bulky| {
                if best.as_ref().is_none_or(|best| r.vc > best.vc) {
                    *best = Some(*r);
                }
            };
            fold_windows(
                rows,
                5_000,
                |r| (&r.id, r.ts),
                keep,
                |best| value(best.unwrap()),
            )
        },
        |rows, threads| digest(in_windows!(rows, max_by(vc)), threads, |w| value(w.value)),
    );
}

fn buffers(suite: &mut Suite) {
    suite.compare(
        "whole-window process",
        readings,
        |rows| {
            fold_5s(
                rows,
                |all: &mut Vec<_>, r| all.push(*r),
                |all| all[all.len() / 2].ts,
            )
        },
        |rows, threads| {
            digest(
                in_windows!(
                    rows,
                    process(|_, _, all, out| out.emit(all[all.len() / 2].ts))
                ),
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "CountDistinct",
        readings,
        |rows| {
            fold_5s(
                rows,
                |seen: &mut HashSet<_>, r| seen.extend([r.vc]),
                |seen| seen.len() as i64,
            )
        },
        |rows, threads| {
            digest(
                in_windows!(rows, aggregate(CountDistinct(vc))),
                threads,
                |w| w.value as i64,
            )
        },
    );
    suite.compare(
        "Quantile",
        readings,
        |rows| {
            let twice_the_median = |mut all: Vec<i32>| {
                all.sort_unstable();
                (all[all.len() / 2] + all[(all.len() - 1) / 2]).into()
            };
            fold_5s(rows, |all: &mut Vec<_>, r| all.push(r.vc), twice_the_median)
        },
        |rows, threads| {
            digest(
                in_windows!(rows, aggregate(Quantile(vc, 0.5))),
                threads,
                |w| (2.0 * w.value) as i64,
            )
        },
    );
    suite.compare(
        "TopN",
        readings,
        |rows| {
            let keep = |top: &mut Vec<Reading>, r: &Reading| {
                if top.get(2).is_none_or(|third| r.vc > third.vc) {
                    top.truncate(2);
                    top.insert(top.partition_point(|other| other.vc >= r.vc), *r);
                }
            };
            fold_5s(rows, keep, |top| top.iter().map(|r| r.ts).sum())
        },
        |rows, threads| {
            digest(in_windows!(rows, aggregate(TopN(vc, 3))), threads, |w| {
                w.value.iter().map(|r| r.ts).sum()
            })
        },
    );
}
