//! When to combine, and how many partitions to have. Neither changes the output.

use std::time::Duration;

use crate::exec::{CACHED, Run, Strategy};

/// Combining pays if it leaves at most one row for this many records.
const SHRINK: usize = 4;
const POOR_PIECES: u32 = 4;
/// Above this many pieces of state, one partition no longer fits the processor's caches.
const CACHED_STATE: usize = 1 << 17;
/// How many partitions a large state is cut into, so that each fits.
const MANY_PARTITIONS: usize = 128;
/// Moving a record to another thread and its result back costs about this many nanoseconds.
const CROSSING_NANOS: f64 = 12.0;
/// How long the operator is timed before it is judged.
const SAMPLE: Duration = Duration::from_millis(1);

pub(super) struct Tactics {
    may_combine: bool,
    may_partition: bool,
    /// How many pieces to scatter before combining is tried again, and how many the next time.
    pause: usize,
    next_pause: usize,
    /// How many in a row combining has shrunk too little.
    poor_pieces: u32,
    sample: (Duration, usize),
    /// How many samples in a row have found the one partition to be the bottleneck.
    slow_samples: u32,
}

impl Tactics {
    pub(super) fn new(may_combine: bool, may_partition: bool) -> Self {
        Self {
            may_combine,
            may_partition,
            pause: 0,
            next_pause: 64,
            poor_pieces: 0,
            sample: (Duration::ZERO, 0),
            slow_samples: 0,
        }
    }

    pub(super) fn is_combining(&self) -> bool {
        self.may_combine && self.pause == 0
    }

    /// The most records that a piece should have, when there are `partitions`.
    pub(super) fn chunk(&self, partitions: usize) -> usize {
        if self.is_combining() || partitions >= MANY_PARTITIONS {
            usize::MAX
        } else {
            CACHED
        }
    }

    /// Whether the next piece should combine.
    pub(super) fn next_combines(&mut self, run: &Run) -> bool {
        let combines = match run.tuning.strategy {
            None => self.is_combining(),
            Some(strategy) => {
                self.may_combine && (strategy == Strategy::Combine || run.roll(2) == Some(0))
            }
        };
        self.pause = self.pause.saturating_sub(1);
        combines
    }

    /// Notes that a piece has combined `records` into `rows`.
    pub(super) fn combined(&mut self, records: usize, rows: usize) {
        // The first chunks of a run are small, and shrink less than later ones will.
        self.poor_pieces = if rows * SHRINK > records {
            self.poor_pieces + 1
        } else {
            0
        };
        if self.poor_pieces >= POOR_PIECES && self.pause == 0 {
            self.poor_pieces = 0;
            self.pause = self.next_pause;
            self.next_pause = (self.next_pause * 4).min(1 << 12);
        }
    }

    /// Notes that a single partition, and what follows it, took `time` over `records`.
    pub(super) fn absorbed(&mut self, records: usize, time: Duration, run: &Run) {
        self.sample = (self.sample.0 + time, self.sample.1 + records);
        if self.sample.0 >= SAMPLE {
            let (time, records) = std::mem::take(&mut self.sample);
            let is_slow = time.as_nanos() as f64 / records as f64
                > CROSSING_NANOS / run.pool.threads() as f64;
            self.slow_samples = if is_slow { self.slow_samples + 1 } else { 0 };
        }
    }

    /// How many partitions there should be, when there are `count` with `state` pieces of state.
    /// Unless that is forced, it only ever grows.
    pub(super) fn partitions(
        &self,
        count: usize,
        state: impl FnOnce() -> usize,
        run: &Run,
    ) -> usize {
        match run.tuning.partitions {
            Some(forced) => forced.max(1),
            None if !self.may_partition || count >= MANY_PARTITIONS => count,
            None if state() > CACHED_STATE => MANY_PARTITIONS.max(2 * run.pool.threads()),
            None if count == 1 && self.slow_samples >= 3 && run.pool.threads() > 1 => {
                2 * run.pool.threads()
            }
            None => count,
        }
    }
}
