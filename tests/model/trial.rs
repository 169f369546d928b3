//! One random input with its sizes, and the comparison of what the engine and the model make of it.

use std::time::Duration;

use fuseline::prelude::*;

use crate::naive::Stream;
use crate::settings::Setting;

/// All times and sizes are multiples of this many milliseconds, so records often sit on edges.
pub const GRAIN: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Reading {
    pub id: u32,
    #[event(time in ms)]
    pub ts: i64,
    #[event(value)]
    pub vc: i32,
    pub level: Option<f64>,
    /// Unique over both inputs.
    pub serial: u32,
    pub is_right: bool,
}

pub struct Trial {
    pub left: Vec<Reading>,
    pub right: Vec<Reading>,
    pub delay: i64,
    pub size: i64,
    pub slide: i64,
    pub offset: i64,
    pub lateness: i64,
    pub period: i64,
    pub count: usize,
    pub step: usize,
}

pub fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap())
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        // The engine tidies its tables and plans its timers only when there are hundreds of keys.
        let is_crowded = seed % 16 == 15;
        let (keys, records, ticks) = match is_crowded {
            true => (900, 1_500..2_000, 24),
            false => (dice.u32(1..8), 0..120, 2),
        };
        let disorder = [0, 4, 12][dice.usize(..3)];
        let mut input = |is_right| {
            let mut now = dice.i64(-60..20);
            let readings = (0..dice.u32(records.clone())).map(|index| {
                now += if dice.u32(..20 * ticks) == 0 {
                    dice.i64(0..300)
                } else {
                    i64::from(dice.u32(..ticks) == 0)
                };
                let behind = if dice.u8(..30) == 0 {
                    4 * disorder
                } else {
                    disorder
                };
                Reading {
                    id: dice.u32(..keys),
                    ts: (now - dice.i64(0..=behind)) * GRAIN,
                    vc: dice.i32(-4..5),
                    level: (dice.u8(..5) > 0).then(|| dice.f64() * 100.0),
                    serial: 2 * index + u32::from(is_right),
                    is_right,
                }
            });
            readings.collect()
        };
        let (left, right) = (input(false), input(true));
        let trial = Self {
            left,
            right,
            delay: dice.i64(0..14) * GRAIN,
            size: dice.i64(1..16) * GRAIN,
            slide: dice.i64(1..7) * GRAIN,
            offset: dice.i64(0..9) * GRAIN,
            lateness: dice.i64(1..12) * GRAIN,
            period: dice.i64(1..9) * GRAIN,
            count: dice.usize(1..6),
            step: dice.usize(1..5),
        };
        if !is_crowded {
            return trial;
        }
        Self {
            // Every other time no record is late, so that the run gets to the end.
            delay: if seed % 32 == 15 {
                4 * disorder * GRAIN
            } else {
                trial.delay
            },
            slide: trial.slide.max(trial.size / GRAIN / 3 * GRAIN),
            ..trial
        }
    }
}

/// A result's key, and its other parts as words.
pub type Line = (u32, String);

/// All that can be seen of a run.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    lines: Vec<Line>,
    /// The serials of the records that went to the branch.
    branch: Vec<u32>,
    /// The summary, or the error's kind, place and text.
    end: Result<Summary, (fuseline::ErrorKind, Option<u64>, String)>,
}

impl Outcome {
    /// Runs a pipeline. `line` words each result.
    pub fn of<T: Send>(
        setting: Setting,
        pipeline: impl Pipeline<Item = T>,
        line: impl Fn(T) -> Line,
    ) -> Self {
        let mut lines = Vec::new();
        let end = setting
            .apply(pipeline)
            .for_each(|result| lines.push(line(result)));
        let end = end.map_err(|error| {
            (
                error.kind(),
                error.place().map(|place| place.number()),
                error.to_string(),
            )
        });
        Self {
            lines,
            branch: Vec::new(),
            end,
        }
    }

    pub fn with_branch(self, branch: Vec<u32>) -> Self {
        Self { branch, ..self }
    }

    /// After `take`, the counts depend on how far the source had run ahead.
    pub fn without_counts(self) -> Self {
        Self {
            end: self.end.map(|_| Summary::default()),
            ..self
        }
    }

    fn check_against(&self, model: &Stream<Line>, seed: u64) {
        let (mut ours, mut expected) = (self.lines.clone(), model.values());
        ours.sort_by_key(|line| line.0);
        expected.sort_by_key(|line| line.0);
        for (ours, expected) in ours.iter().zip(&expected) {
            assert!(
                ours.0 == expected.0 && agree(&ours.1, &expected.1),
                "seed {seed}: {ours:?}, and the model has {expected:?}"
            );
        }
        assert_eq!(
            ours.len(),
            expected.len(),
            "seed {seed}: the number of results"
        );
        assert_eq!(self.branch, model.branch, "seed {seed}: the branch");
        let mut summary = model.summary;
        summary.records_out = expected.len() as u64;
        let expected = match model.failure {
            Some((kind, place)) => Err((kind, Some(place))),
            None if model.is_cut => Ok(Summary::default()),
            None => Ok(summary),
        };
        assert_eq!(
            self.end.clone().map_err(|(kind, place, _)| (kind, place)),
            expected,
            "seed {seed}"
        );
    }
}

/// Whether two lines are the same but for the last digits of their floats.
fn agree(a: &str, b: &str) -> bool {
    let words = |line| str::split(line, [' ', '(', ')', ',']);
    let are_close = |a: &str, b: &str| matches!((a.parse::<f64>(), b.parse::<f64>()), (Ok(a), Ok(b)) if (a - b).abs() < 1e-8);
    words(a).count() == words(b).count()
        && words(a)
            .zip(words(b))
            .all(|(a, b)| a == b || are_close(a, b))
}

/// Each seed tries a different share of the settings, so that few runs cover them all.
pub fn check(model: &dyn Fn(&Trial) -> Stream<Line>, engine: &dyn Fn(&Trial, Setting) -> Outcome) {
    const SHARES: usize = 8;
    let seeds = std::env::var("FUSELINE_SEEDS").map_or(32, |seeds| seeds.parse().unwrap());
    let mut results = 0;
    for seed in 0..seeds {
        let trial = Trial::new(seed);
        let mut settings = Setting::all();
        let first = engine(&trial, settings.next().unwrap());
        first.check_against(&model(&trial), seed);
        results += first.lines.len();
        for setting in settings.skip(seed as usize % SHARES).step_by(SHARES) {
            assert_eq!(
                engine(&trial, setting),
                first,
                "seed {seed} with {setting:?}"
            );
        }
    }
    assert!(results > 0, "no seed gave a result");
}
