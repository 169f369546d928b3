//! Seeded inputs: ten records a millisecond, each less than a second behind the newest.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

pub const DELAY: i64 = 1_000;
const KEYS: u32 = 1_000;
const START: i64 = 1_700_000_000_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reading<K = u32, V = i32> {
    pub id: K,
    pub ts: i64,
    pub vc: V,
}

/// 256 bytes.
#[derive(Clone, Copy)]
pub struct Bulky {
    pub id: u32,
    pub ts: i64,
    pub vc: i32,
    pub payload: [u64; 30],
}

fn keyed_by<K>(rows: usize, seed: u64, mut key: impl FnMut(&mut Rng) -> K) -> Vec<Reading<K>> {
    let mut dice = Rng::with_seed(seed);
    let reading = |index| Reading {
        id: key(&mut dice),
        ts: START + index / 10 - dice.i64(0..DELAY),
        vc: dice.i32(0..1_000),
    };
    (0..rows as i64).map(reading).collect()
}

pub fn readings(rows: usize) -> Vec<Reading> {
    keyed_by(rows, 1, |dice| dice.u32(..KEYS))
}

/// Two inputs over the same time, with `rows` between them.
pub fn two_inputs(rows: usize) -> [Vec<Reading>; 2] {
    [1, 2].map(|seed| keyed_by(rows / 2, seed, |dice| dice.u32(..KEYS)))
}

/// As many keys as rows, so that most records find their key out of the cache.
pub fn many_keys(rows: usize) -> Vec<Reading> {
    keyed_by(rows, 1, |dice| dice.u32(..rows as u32))
}

/// Nine records in ten have one key.
pub fn hot_key(rows: usize) -> Vec<Reading> {
    keyed_by(rows, 1, |dice| {
        if dice.u8(..10) > 0 {
            0
        } else {
            dice.u32(..KEYS)
        }
    })
}

pub fn named(rows: usize) -> Vec<Reading<String>> {
    keyed_by(rows, 1, |dice| format!("sensor-{}", dice.u32(..KEYS)))
}

pub fn paired(rows: usize) -> Vec<Reading<(u32, u16)>> {
    keyed_by(rows, 1, |dice| (dice.u32(..KEYS / 10), dice.u16(..10)))
}

pub fn floats(rows: usize) -> Vec<Reading<u32, f64>> {
    let float = |Reading { id, ts, vc }| Reading {
        id,
        ts,
        vc: f64::from(vc) / 8.0,
    };
    readings(rows).into_iter().map(float).collect()
}

pub fn bulky(rows: usize) -> Vec<Bulky> {
    let bulky = |Reading { id, ts, vc }| Bulky {
        id,
        ts,
        vc,
        payload: [id.into(); 30],
    };
    readings(rows).into_iter().map(bulky).collect()
}

pub fn shuffled(rows: usize) -> Vec<Reading> {
    let mut readings = readings(rows);
    Rng::with_seed(3).shuffle(&mut readings);
    readings
}

/// About half a microsecond of a user's own work.
pub fn heavy(value: i32) -> i64 {
    let stir = |x: i64, _| (x ^ (x >> 29)).wrapping_mul(0x2545_f491_4f6c_dd1d);
    (0..300).fold(value.into(), stir)
}
