//! When to combine, and how many partitions to have. Neither changes the output.

use std::mem::needs_drop;
use std::time::Duration;

use crate::exec::{CACHED, Nature, Run, Strategy};
use crate::operator::Operator;

/// Combining is given up after this many records in a row of which it left the partitions over two
/// thirds to take one by one.
const POOR_RECORDS: usize = 8 * CACHED;
const FIRST_CHUNK: usize = 4 * CACHED;
/// Combining only whole panes pays if no more records than this fall in the time that an earlier
/// chunk may have touched.
const MOST_AT_EDGE: f64 = 150_000.0;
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
/// For a result that owns memory, which another thread must then free.
const OWNING_RESULT_NANOS: f64 = 50.0;
/// From this many nanoseconds a record, that is nothing beside an even share for each thread.
const HEAVY_NANOS: f64 = 200.0;
/// From this many, it may be worth several partitions, and pieces are asked for until that is known.
const PROMISING_NANOS: f64 = 9.0;
/// How long the operator is timed before it is judged. That should take in a few firings.
const SAMPLE: Duration = Duration::from_millis(4);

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
    /// Records, and how often they have moved the watermark by the length of a chunk's edge.
    pace: (usize, f64),
    /// How many records fall in a chunk's edge.
    at_edge: f64,
    /// The records that a piece should have if it combines.
    chunk: usize,
    sample: Sample,
    /// Of late, how many records were pushed directly and how long that took, with all that inlines.
    direct: (usize, Duration),
    is_heavy: bool,
    /// Whether the last sample found the one partition to be the bottleneck.
    is_slow: bool,
    result_nanos: f64,
}

impl Tactics {
    pub(super) fn new<K, O: Operator<K>>(operator: &O, input: &Nature, run: &Run) -> Self {
        let gains_by_whole_panes =
            || input.lead.is_some() && (run.tuning.strategy.is_some() || run.pool.threads() > 1);

        Self {
            may_combine: O::MAY_COMBINE
                && operator.combines()
                && (!O::WHOLE_PANES || gains_by_whole_panes()),
            may_partition: size_of::<K>() > 0,
            emits_at_once: O::EMITS_AT_ONCE,
            pause: if O::WHOLE_PANES { usize::MAX } else { 0 },
            next_pause: 256,
            poor_records: 0,
            pace: (0, 0.0),
            at_edge: f64::INFINITY,
            chunk: if O::WHOLE_PANES {
                usize::MAX
            } else {
                FIRST_CHUNK
            },
            sample: Sample::default(),
            direct: (0, Duration::ZERO),
            is_heavy: false,
            is_slow: false,
            result_nanos: if needs_drop::<O::Out>() {
                OWNING_RESULT_NANOS
            } else {
                RESULT_NANOS
            },
        }
    }

    fn is_combining(&self) -> bool {
        self.may_combine && self.pause == 0
    }

    /// Whether it wants pieces, whatever the stopwatch says. Rows in one let an operator look ahead.
    pub(super) fn wants_pieces(&self, partitions: usize, state: impl FnOnce() -> usize) -> bool {
        partitions > 1
            || self.is_combining()
            || (self.may_partition && self.serial_nanos() > PROMISING_NANOS)
            || (self.emits_at_once && state() > CACHED_STATE / 2)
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

    /// In place of `combined`, for whole panes: notes that `records` have moved the watermark by
    /// `edges` times the span that a piece must scatter.
    pub(super) fn moved(&mut self, records: usize, edges: f64) {
        self.pace = (self.pace.0 + records, self.pace.1 + edges);
        if self.pace.0 >= 4 * CACHED {
            let (records, edges) = std::mem::take(&mut self.pace);
            self.at_edge = records as f64 / edges;
        }
    }

    /// For whole panes: notes how far the run has come. Their large pieces need fresh memory, which
    /// a short run would not earn back.
    pub(super) fn reached(&mut self, position: u64) {
        let pays = self.at_edge <= MOST_AT_EDGE.min(position as f64 / 24.0);
        self.pause = if pays { 0 } else { usize::MAX };
    }

    /// Notes a round of the one partition.
    pub(super) fn fed_one(&mut self, round: Sample, run: &Run) {
        let sample = &mut self.sample;
        sample.records += round.records;
        sample.results += round.results;
        sample.parallel += round.parallel;
        sample.serial += round.serial;
        let serial = self.serial_nanos();
        self.is_heavy = serial > HEAVY_NANOS;
        if self.sample.serial >= if self.is_heavy { SAMPLE / 8 } else { SAMPLE } {
            let Sample {
                records,
                results,
                parallel,
                ..
            } = std::mem::take(&mut self.sample);
            let apart =
                (parallel.as_nanos() as f64 + results as f64 * self.result_nanos) / records as f64;
            self.is_slow =
                (apart + serial + RECORD_NANOS) / (run.pool.threads() as f64) < 0.95 * serial;
        }
    }

    /// Notes that the one partition has had `records` pushed directly.
    pub(super) fn pushed(&mut self, records: usize, time: Duration) {
        if self.direct.1 > SAMPLE {
            self.direct = (self.direct.0 / 2, self.direct.1 / 2);
        }
        self.direct = (self.direct.0 + records, self.direct.1 + time);
    }

    /// What a record costs the one partition. Rows from another core may cost it more than the
    /// direct way does in all.
    fn serial_nanos(&self) -> f64 {
        let each = |records: usize, time: Duration| time.as_nanos() as f64 / records.max(1) as f64;
        let from_pieces = each(self.sample.records, self.sample.serial);
        match self.direct {
            (0, _) => from_pieces,
            (records, time) => from_pieces.min(each(records, time)),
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
            None if count == 1 && self.is_slow && run.pool.threads() > 1 => {
                run.pool.threads() * if self.is_heavy { 8 } else { 1 }
            }
            None => count,
        }
    }
}
