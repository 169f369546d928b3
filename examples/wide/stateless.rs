//! Stages with no key, heads, and the ways to run a pipeline.

mod common;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use common::data::{DELAY, Reading, heavy, readings, two_inputs};
use common::plain::interleave;
use common::{Digest, Suite, digest};
use fuseline::prelude::*;

fn main() {
    let mut suite = Suite::new(1_000_000);
    stages(&mut suite);
    heads(&mut suite);
    ends(&mut suite);
    suite.report();
}

fn is_kept(reading: &Reading) -> bool {
    reading.vc % 4 != 0
}

fn scaled(reading: Reading) -> i64 {
    i64::from(reading.vc) * 3 + reading.ts
}

fn plain(rows: impl IntoIterator<Item = Reading>) -> impl Iterator<Item = i64> {
    rows.into_iter().filter(is_kept).map(scaled)
}

fn chain(rows: &[Reading], threads: usize) -> impl Pipeline<Item = i64> {
    pipeline! { rows | filter(|r| is_kept(r)) | map(|r| scaled(*r)) }.threads(threads)
}

fn stages(suite: &mut Suite) {
    suite.compare(
        "flat_map to an iterator",
        readings,
        |rows| Digest::of(rows.iter().flat_map(|r| r.ts..r.ts + i64::from(r.vc % 4))),
        |rows, threads| {
            digest(
                pipeline! { rows | flat_map(|r| r.ts..r.ts + i64::from(r.vc % 4)) },
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "flat_map with emit",
        readings,
        |rows| Digest::of(rows.iter().flat_map(|r| [r.ts, r.vc.into()])),
        |rows, threads| {
            let both =
                pipeline! { rows | flat_map(|r, out| { out.emit(r.ts); out.emit(r.vc.into()) }) };
            digest(both, threads, |x| x)
        },
    );
    suite.compare(
        "try_map",
        readings,
        |rows| {
            let add =
                |digest: Digest, r: &Reading| u16::try_from(r.vc).map(|x| digest.with(x.into()));
            rows.iter().try_fold(Digest::default(), add).unwrap()
        },
        |rows, threads| {
            digest(
                pipeline! { rows | try_map(|r| u16::try_from(r.vc)) },
                threads,
                i64::from,
            )
        },
    );
    suite.compare(
        "take",
        readings,
        |rows| Digest::of(plain(rows.iter().copied()).take(rows.len() / 2)),
        |rows, threads| {
            digest(
                pipeline! { chain(rows, threads) | take({ rows.len() / 2 }) },
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "tee and divert",
        readings,
        |rows| {
            let [mut all, mut high, mut rest] = [Digest::default(); 3];
            for r in rows {
                all.add(r.ts);
                if r.vc > 989 { high.add(r.vc.into()) } else { rest.add(r.id.into()) }
            }
            all.and(high).and(rest)
        },
        |rows, threads| {
            let [mut all, mut high] = [Digest::default(); 2];
            let rest = pipeline! {
                rows | tee(for_each(|r| all.add(r.ts))) | divert(|r| r.vc > 989, for_each(|r| high.add(r.vc.into())))
            };
            digest(rest, threads, |r| r.id.into()).and(all).and(high)
        },
    );
    suite.compare(
        "timed union",
        two_inputs,
        |inputs| {
            let mut digest = Digest::default();
            interleave(inputs, |_, r, _| digest.add(r.ts));
            digest
        },
        |[left, right], threads| {
            let right = pipeline! { right | event_time(ts in ms, max_delay 1s) };
            digest(
                pipeline! { left | event_time(ts in ms, max_delay 1s) | union(right) },
                threads,
                |r| r.ts,
            )
        },
    );
    suite.compare(
        "sort_by_time",
        readings,
        |rows| {
            let (mut waiting, mut digest) = (BinaryHeap::new(), Digest::default());
            for (index, r) in rows.iter().enumerate() {
                waiting.push(Reverse((r.ts, index)));
                while let Some(&Reverse((ts, index))) = waiting.peek()
                    && ts < r.ts - DELAY
                {
                    digest.add(rows[index].ts);
                    waiting.pop();
                }
            }
            digest.and(Digest::of(std::iter::from_fn(|| Some(waiting.pop()?.0.0))))
        },
        |rows, threads| {
            digest(
                pipeline! { rows | event_time(ts in ms, max_delay 1s) | sort_by_time },
                threads,
                |r| r.ts,
            )
        },
    );
    suite.compare_on(
        50_000,
        "heavy map",
        readings,
        |rows| Digest::of(rows.iter().map(|r| heavy(r.vc))),
        |rows, threads| digest(pipeline! { rows | map(|r| heavy(r.vc)) }, threads, |x| x),
    );
}

/// Gives `consume` a channel that another thread fills.
fn sent(rows: &[Reading], consume: impl FnOnce(Receiver<Reading>) -> Digest) -> Digest {
    let (sender, receiver) = sync_channel(4_096);
    thread::scope(|scope| {
        scope.spawn(move || rows.iter().try_for_each(|&row| sender.send(row)));
        consume(receiver)
    })
}

fn heads(suite: &mut Suite) {
    suite.compare(
        "Vec head",
        readings,
        |rows| Digest::of(plain(rows.clone())),
        |rows, threads| {
            digest(
                pipeline! { rows.clone() | filter(is_kept) | map(scaled) },
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "iterator head",
        readings,
        |rows| Digest::of(plain(rows.iter().rev().copied())),
        |rows, threads| {
            digest(
                pipeline! { rows.iter().rev().copied() | filter(is_kept) | map(scaled) },
                threads,
                |x| x,
            )
        },
    );
    suite.compare(
        "channel head",
        readings,
        |rows| sent(rows, |rows| Digest::of(plain(rows))),
        |rows, threads| {
            sent(rows, |rows| {
                digest(
                    pipeline! { rows | filter(is_kept) | map(scaled) },
                    threads,
                    |x| x,
                )
            })
        },
    );
}

fn ends(suite: &mut Suite) {
    let summed = |rows: &Vec<Reading>| Digest::of(plain(rows.iter().copied()));
    suite.compare("for_each", readings, summed, |rows, threads| {
        digest(chain(rows, threads), threads, |x| x)
    });
    suite.compare("fold", readings, summed, |rows, threads| {
        chain(rows, threads)
            .fold(Digest::default, Digest::with, Digest::and)
            .unwrap()
    });
    suite.compare("iter", readings, summed, |rows, threads| {
        Digest::of(chain(rows, threads).iter().map(Result::unwrap))
    });
    suite.compare(
        "collect",
        readings,
        |rows| Digest::of(Vec::from_iter(plain(rows.iter().copied()))),
        |rows, threads| Digest::of(chain(rows, threads).collect().unwrap()),
    );
}
