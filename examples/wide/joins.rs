//! Two keyed inputs.

mod common;

use std::collections::BTreeMap;

use common::data::{DELAY, Reading, two_inputs};
use common::plain::interleave;
use common::{Digest, Suite, digest};
use foldhash::HashMap;
use fuseline::prelude::*;

fn timed(rows: &[Reading]) -> impl TimedPipeline<Item = &Reading> {
    pipeline! { rows | event_time(ts in ms, max_delay 1s) }
}

fn main() {
    let mut suite = Suite::new(500_000);
    let product = |a: &Reading, b: &Reading| i64::from(a.vc * b.vc);
    suite.compare(
        "window join",
        two_inputs,
        |inputs| {
            in_windows(inputs, 200, |left, right, digest| {
                left.iter()
                    .for_each(|a| right.iter().for_each(|b| digest.add(product(a, b))));
            })
        },
        |[left, right], threads| {
            digest(
                pipeline! { timed(left) | key_by(id) | join(timed(right) | key_by(id), tumbling 200ms) },
                threads,
                |w| product(w.value.0, w.value.1),
            )
        },
    );
    suite.compare(
        "co_group",
        two_inputs,
        |inputs| in_windows(inputs, 5_000, |left, right, digest| digest.add((left.len() * right.len()) as i64)),
        |[left, right], threads| {
            let sizes = pipeline! {
                timed(left) | key_by(id)
                | co_group(timed(right) | key_by(id), tumbling 5s, |_, _, left, right, out| out.emit(left.len() * right.len()))
            };
            digest(sizes, threads, |size| size as i64)
        },
    );
    suite.compare(
        "interval join",
        two_inputs,
        |inputs| within(inputs, 100, product),
        |[left, right], threads| {
            digest(
                pipeline! { timed(left) | key_by(id) | join(timed(right) | key_by(id), between -100ms..=100ms) },
                threads,
                |(a, b)| product(a, b),
            )
        },
    );
    suite.compare(
        "connect and process",
        two_inputs,
        |inputs| {
            let (mut balances, mut digest) = (HashMap::<u32, i64>::default(), Digest::default());
            interleave(inputs, |side, r, _| {
                let balance = balances.entry(r.id).or_default();
                *balance += i64::from(if side == 0 { r.vc } else { -r.vc });
                digest.add(*balance);
            });
            digest
        },
        |[left, right], threads| {
            let balances = pipeline! {
                timed(left) | key_by(id) | connect(timed(right) | key_by(id))
                | process(|_, balance: &mut i64, either, ctx| {
                    *balance += i64::from(match either { Either::Left(r) => r.vc, Either::Right(r) => -r.vc });
                    ctx.emit(*balance);
                })
            };
            digest(balances, threads, |balance| balance)
        },
    );
    suite.report();
}

type Sides = HashMap<u32, [Vec<Reading>; 2]>;

fn in_windows(
    inputs: &[Vec<Reading>; 2],
    size: i64,
    each: impl Fn(&[Reading], &[Reading], &mut Digest),
) -> Digest {
    let (mut open, mut digest) = (BTreeMap::<i64, Sides>::new(), Digest::default());
    let mut fire = |window: Sides| {
        window
            .values()
            .for_each(|[left, right]| each(left, right, &mut digest))
    };
    interleave(inputs, |side, r, newest| {
        while let Some(first) = open.first_entry()
            && (first.key() + 1) * size <= newest - DELAY
        {
            fire(first.remove());
        }
        open.entry(r.ts.div_euclid(size))
            .or_default()
            .entry(r.id)
            .or_default()[side]
            .push(*r);
    });
    open.into_values().for_each(fire);
    digest
}

/// It forgets old records once a second.
fn within(
    inputs: &[Vec<Reading>; 2],
    reach: i64,
    value: impl Fn(&Reading, &Reading) -> i64,
) -> Digest {
    let (mut kept, mut digest, mut sweep) = (Sides::default(), Digest::default(), i64::MIN);
    interleave(inputs, |side, r, newest| {
        let sides = kept.entry(r.id).or_default();
        let near = sides[1 - side]
            .iter()
            .filter(|other| (other.ts - r.ts).abs() <= reach);
        near.for_each(|other| digest.add(value(r, other)));
        sides[side].push(*r);
        if newest > sweep {
            kept.retain(|_, sides| {
                sides
                    .iter_mut()
                    .for_each(|side| side.retain(|r| r.ts + reach >= newest - DELAY));
                sides.iter().any(|side| !side.is_empty())
            });
            sweep = newest + 1_000;
        }
    });
    digest
}
