//! When to combine, and how many partitions to have. Neither changes the output.

use std::time::Duration;

use crate::exec::{CACHED, Run, Strategy};

/// Combining is given up after this many records in a row of which it left the partitions over two
/// thirds to take one by one.
const POOR_RECORDS: usize = 8 * CACHED;
const FIRST_CHUNK: usize = 4 * CACHED;
/// A piece that combines should have this many records for each that it leaves them.
const WANTED_SHRINK: usize = 64;
/// Above this many pieces of state, one partition no longer fits the processor's caches.
const CACHED_STATE: usize = 1 << 17;
/// How many partitions a large state is cut into, so that each fits.
const MANY_PARTITIONS: usize = 128;
/// What several partitions cost over one, in nanoseconds: for each record, and for each result
/// that has to be put back in order.
const RECORD_NANOS: f64 = 2.0;
const RESULT_NANOS: f64 = 10.0;
/// From this many nanoseconds a record, that is nothing beside an even share for each thread.
const HEAVY_NANOS: f64 = 200.0;
/// How long the operator is timed before it is judged.
const SAMPLE: Duration = Duration::from_micros(600);

/// What some pieces cost with one partition.
#[derive(Default)]
pub(super) struct Sample {
    pub(super) records: usize,
    pub(super) results: usize,
    /// To fill them.
    pub(super) parallel: Duration,
    /// For the partition, and all that follows it.
    pub(super) serial: Duration,
}

pub(super) struct Tactics {
    may_combine: bool,
    may_partition: bool,
    /// Putting a result for each record back in order would cost more than the cache misses that it saves.
    emits_at_once: bool,
    /// How many pieces to scatter before combining is tried again, and how many the next time.
    pause: usize,
    next_pause: usize,
    poor_records: usize,
    /// The records that a piece should have if it combines.
    chunk: usize,
    sample: Sample,
    is_heavy: bool,
    /// How many samples in a row have found the one partition to be the bottleneck.
    slow_samples: u32,
}

impl Tactics {
    pub(super) fn new(may_combine: bool, may_partition: bool, emits_at_once: bool) -> Self {
        Self {
            may_combine,
            may_partition,
            emits_at_once,
            pause: 0,
            next_pause: 256,
            poor_records: 0,
            chunk: FIRST_CHUNK,
            sample: Sample::default(),
            is_heavy: false,
            slow_samples: 0,
        }
    }

    fn is_combining(&self) -> bool {
        self.may_combine && self.pause == 0
    }

    /// Whether pieces pay even on one thread. Rows in a piece let an operator look ahead.
    pub(super) fn wants_pieces(&self, partitions: usize, state: impl FnOnce() -> usize) -> bool {
        partitions > 1 || self.is_combining() || (self.emits_at_once && state() > CACHED_STATE / 2)
    }

    /// The most records that a piece should have, when there are `partitions`.
    pub(super) fn chunk(&self, partitions: usize) -> usize {
        if self.is_combining() {
            self.chunk
        } else if partitions >= MANY_PARTITIONS {
            8 * CACHED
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

    /// Notes that a piece of `records` left the partitions `rows` to take one by one.
    pub(super) fn combined(&mut self, records: usize, rows: usize) {
        if rows * 3 <= records * 2 {
            self.poor_records = 0;
            self.chunk = (rows * WANTED_SHRINK).max(self.chunk / 4 * 3).max(CACHED);
        } else if self.pause == 0 {
            self.poor_records += records;
        }
        if self.poor_records >= POOR_RECORDS {
            (self.poor_records, self.chunk) = (0, FIRST_CHUNK);
            self.pause = self.next_pause;
            self.next_pause = (self.next_pause * 4).min(1 << 12);
        }
    }

    /// Notes a round of the one partition.
    pub(super) fn fed_one(&mut self, round: Sample, run: &Run) {
        let sample = &mut self.sample;
        sample.records += round.records;
        sample.results += round.results;
        sample.parallel += round.parallel;
        sample.serial += round.serial;
        if sample.serial >= SAMPLE {
            let Sample {
                records,
                results,
                parallel,
                serial,
            } = std::mem::take(sample);
            let (records, serial) = (records as f64, serial.as_nanos() as f64);
            let crossing = records * RECORD_NANOS + results as f64 * RESULT_NANOS;
            let shared_out =
                (parallel.as_nanos() as f64 + serial + crossing) / run.pool.threads() as f64;
            self.is_heavy = serial > records * HEAVY_NANOS;
            self.slow_samples = match shared_out < 0.9 * serial {
                true => self.slow_samples + 1 + u32::from(self.is_heavy),
                false => 0,
            };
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
            None if !self.emits_at_once && state() > CACHED_STATE => {
                MANY_PARTITIONS.max(2 * run.pool.threads())
            }
            None if count == 1 && self.slow_samples >= 3 && run.pool.threads() > 1 => {
                run.pool.threads() * if self.is_heavy { 8 } else { 1 }
            }
            None => count,
        }
    }
}
