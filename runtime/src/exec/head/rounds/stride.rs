//! How much of a shared source a process decodes in a round. All aim at the same time, so a faster
//! machine gets more, and none waits long for another.

use std::time::Duration;

use super::portion::Stretch;

/// Far longer than an exchange takes, yet so short that what crosses stays in the cache.
const ROUND: Duration = Duration::from_millis(40);
const MOST_RECORDS: f64 = (1 << 21) as f64;
/// A round of fewer records is cheap however far it overshoots.
const SMALL: f64 = 4_096.0;
/// The growth once a stage has been full, and when a test wants many rounds.
const GENTLE: f64 = 1.25;

pub(super) struct Stride {
    round: Duration,
    records: f64,
    /// The records and the seconds of the rounds so far, each counting less than the next.
    pace: (f64, f64),
    /// How many times as much as the last a round may have.
    growth: f64,
}

impl Stride {
    pub(super) fn new(longest_round: Duration, is_tuned: bool) -> Self {
        Self {
            round: ROUND.min(longest_round),
            records: 1.0,
            pace: (0.0, 0.0),
            growth: if is_tuned { GENTLE } else { 8.0 },
        }
    }

    pub(super) fn next(&self) -> usize {
        self.records as usize
    }

    /// Notes a round, in which it decoded `own` and the stages had `room` for so many records.
    pub(super) fn took(&mut self, time: Duration, own: &Stretch, room: usize) {
        let last = own.records() as f64;
        self.pace = (
            self.pace.0 * 0.7 + last,
            self.pace.1 * 0.7 + time.as_secs_f64(),
        );
        let in_time = self.pace.0 / self.pace.1 * self.round.as_secs_f64();
        let room = room as f64 / own.places.max(1) as f64;
        if room < 1.0 {
            self.growth = GENTLE;
        }
        let growth = if last < SMALL {
            self.growth * self.growth
        } else {
            self.growth
        };
        let most = last * room.clamp(0.75, growth);
        self.records = in_time.min(most).clamp(1.0, MOST_RECORDS).ceil();
    }
}

/// Shrinks the last rounds of a source, or process 0 would have all of the last.
#[derive(Default)]
pub(super) struct Taper {
    /// What was left of the source after the round before, in its own unit.
    remaining: Option<u64>,
}

impl Taper {
    /// By what to multiply the `wanted` records of all processes, when they have just `done` so many.
    pub(super) fn factor(&mut self, done: usize, wanted: usize, remaining: Option<u64>) -> f64 {
        match (std::mem::replace(&mut self.remaining, remaining), remaining) {
            (Some(before), Some(now)) if before > now && now > 0 => {
                let left = done as f64 * now as f64 / (before - now) as f64;
                (1.02 * left / wanted as f64).min(1.0)
            }
            _ => 1.0,
        }
    }
}
