//! How many partitions a keyed stage has. That never changes the output.

use std::mem::needs_drop;
use std::time::Duration;

use crate::exec::{CACHED, Run};
use crate::operator::Operator;

/// Above this many pieces of state, a partition is too large for the processor's caches.
const CACHED_STATE: usize = 1 << 19;
/// How many partitions a large state is cut into, so that each fits.
const MANY_PARTITIONS: usize = 128;
/// What several partitions cost over one, in nanoseconds: for each record, and for each result
/// that has to be put back in order.
const RECORD_NANOS: f64 = 2.0;
const RESULT_NANOS: f64 = 20.0;
/// For a result that owns memory, which another thread must then free, or is one of so many that they
/// leave the cache.
const COSTLY_RESULT_NANOS: f64 = 50.0;
/// From this many nanoseconds a record, that is nothing beside an even share for each thread.
const HEAVY_NANOS: f64 = 200.0;
/// From this many, it may be worth several partitions, and pieces are asked for until that is known.
const PROMISING_NANOS: f64 = 9.0;
/// What each byte of a large record adds to a piece's costs.
const BYTE_NANOS: f64 = 0.125;
/// How long the operator is timed before it is judged. That should take in a few firings.
const SAMPLE: Duration = Duration::from_millis(4);
/// What it costs to move a piece of state to another partition.
const MOVE_NANOS: f64 = 150.0;

/// What some pieces have cost.
#[derive(Default)]
pub(super) struct Sample {
    pub(super) records: usize,
    pub(super) results: usize,
    /// To fill them.
    pub(super) parallel: Duration,
    /// For the partitions, and all that follows them.
    pub(super) serial: Duration,
}

impl Sample {
    fn add(&mut self, other: Self) {
        self.records += other.records;
        self.results += other.results;
        self.parallel += other.parallel;
        self.serial += other.serial;
    }

    fn each(&self, time: Duration) -> f64 {
        time.as_nanos() as f64 / self.records.max(1) as f64
    }
}

/// The nanoseconds that a record costs one partition, and should cost several.
#[derive(Clone, Copy)]
struct Forecast {
    alone: f64,
    shared: f64,
    /// For each record.
    results: f64,
    /// How large the state was.
    state: usize,
}

pub(super) struct Partitioning {
    has_keys: bool,
    /// Putting a result for each record back in order would cost more than the cache misses that it saves.
    emits_at_once: bool,
    /// See [`Operator::overlap`].
    overlap: usize,
    result_nanos: f64,
    /// What the size of a record adds.
    bulk_nanos: f64,
    sample: Sample,
    /// Of late, how many records were pushed directly and how long that took, with all that inlines.
    direct: (usize, Duration),
    /// How many it has had in all.
    records: usize,
    is_heavy: bool,
    /// Whether a sample has been completed.
    is_judged: bool,
    /// Whether the last sample found the one partition to be the bottleneck.
    seemed_slow: bool,
    /// Set if that is to be acted on.
    forecast: Option<Forecast>,
    /// Whether pieces combine, given one partition. That shares the work out at less cost.
    pieces_combine: bool,
}

impl Partitioning {
    pub(super) fn new<K, O: Operator<K>>(operator: &O) -> Self {
        Self {
            overlap: operator.overlap(),
            bulk_nanos: size_of::<O::In>().saturating_sub(16) as f64 * BYTE_NANOS,
            records: 0,
            has_keys: size_of::<K>() > 0,
            emits_at_once: O::EMITS_AT_ONCE,
            result_nanos: if needs_drop::<O::Out>() {
                COSTLY_RESULT_NANOS
            } else {
                RESULT_NANOS
            },
            sample: Sample::default(),
            direct: (0, Duration::ZERO),
            is_heavy: false,
            is_judged: false,
            seemed_slow: false,
            forecast: None,

            pieces_combine: false,
        }
    }

    pub(super) fn records(&self) -> usize {
        self.records
    }

    /// Whether it wants pieces, whatever the stopwatch says. Rows in one let an operator look ahead.
    pub(super) fn wants_pieces(
        &self,
        count: usize,
        state: impl FnOnce() -> usize,
        run: &Run,
    ) -> bool {
        let awaits_verdict = !self.is_judged || (self.seemed_slow && self.forecast.is_none());
        let is_promising = self.has_keys
            && run.pool.threads() > 1
            && self.serial_nanos() > PROMISING_NANOS + self.bulk_nanos;
        count > 1
            || (is_promising && awaits_verdict)
            || state() > CACHED_STATE / if self.emits_at_once { 1 } else { 4 }
    }

    /// What a record costs on its way through a piece.
    pub(super) fn detour_nanos(&self) -> u32 {
        (PROMISING_NANOS + RECORD_NANOS + self.bulk_nanos) as u32
    }

    /// The most records that a piece should scatter to `count` partitions.
    pub(super) fn chunk(count: usize) -> usize {
        if count >= MANY_PARTITIONS {
            8 * CACHED
        } else {
            CACHED
        }
    }

    /// Notes a round of `records`. When pieces start to combine, one partition gets a new trial.
    pub(super) fn note(&mut self, records: usize, pieces_combine: bool) {
        self.records += records;
        if pieces_combine && !self.pieces_combine && !self.is_heavy {
            (self.sample, self.forecast) = (Sample::default(), None);
        }
        self.pieces_combine = pieces_combine;
    }

    /// Notes a round of `count` partitions, which have `state` pieces of state.
    pub(super) fn fed(&mut self, round: Sample, count: usize, state: usize, run: &Run) {
        if self.overlap > 1 && round.results > CACHED_STATE / 4 {
            self.result_nanos = self.result_nanos.max(COSTLY_RESULT_NANOS);
        }
        self.sample.add(round);
        match count {
            1 => self.judge_one(state, run),
            _ => self.judge_several(state, run),
        }
    }

    fn judge_one(&mut self, state: usize, run: &Run) {
        let serial = self.serial_nanos();
        self.is_heavy = serial > HEAVY_NANOS;
        let enough = match (self.is_heavy, self.pieces_combine) {
            (true, _) => SAMPLE / 8,
            // The first pieces are too small to shrink much.
            (_, true) => SAMPLE * 4,
            _ => SAMPLE,
        };
        if self.sample.serial >= enough {
            let sample = std::mem::take(&mut self.sample);
            self.is_judged = true;
            let work = sample.each(sample.parallel) + serial + RECORD_NANOS + self.bulk_nanos;
            let results = sample.results as f64 / sample.records as f64;
            // The results may have to be put in order by one thread.
            let shared = work / run.pool.threads() as f64 + results * self.result_nanos;
            let seems_slow = shared < 0.95 * serial;
            // Giving up on pieces that combine may be for good, so one stall must not bring it about.
            let is_sure = std::mem::replace(&mut self.seemed_slow, seems_slow)
                || !self.pieces_combine
                || self.is_heavy;
            self.forecast = (seems_slow && is_sure).then_some(Forecast {
                alone: serial,
                shared,
                results,
                state,
            });
        }
    }

    /// If they are slower than the one was, it gets the state back.
    fn judge_several(&mut self, state: usize, run: &Run) {
        if self.sample.serial < SAMPLE * 3 {
            return;
        }
        let sample = std::mem::take(&mut self.sample);
        let shared = sample.each(sample.serial + sample.parallel / run.pool.threads() as u32);
        // Samples of a stage that fires in bursts, or whose state grows, cannot be compared.
        let is_refuted = |forecast: &mut Forecast| {
            forecast.results > 0.25
                && state <= CACHED.max(forecast.state / 2 * 3)
                && shared > forecast.alone
        };
        if let Some(forecast) = self.forecast.take_if(is_refuted) {
            self.result_nanos += (shared - forecast.shared) / forecast.results;
        }
    }

    /// Notes that the one partition has had `records` pushed directly.
    pub(super) fn pushed(&mut self, records: usize, time: Duration) {
        if self.direct.1 > SAMPLE {
            self.direct = (self.direct.0 / 2, self.direct.1 / 2);
        }
        self.direct = (self.direct.0 + records, self.direct.1 + time);
        self.records += records;
    }

    /// What a record costs the one partition. Rows from another core may cost it more than the
    /// direct way does in all.
    fn serial_nanos(&self) -> f64 {
        let from_pieces = self.sample.each(self.sample.serial);
        match self.direct {
            (0, _) => from_pieces,
            (records, time) => from_pieces.min(time.as_nanos() as f64 / records as f64),
        }
    }

    /// While nearly every record is a new key, it soon will, and it is cheaper to move now.
    fn outgrows_cache(&self, state: usize) -> bool {
        state > CACHED_STATE || (state > CACHED_STATE / 4 && state > self.records / 5 * 4)
    }

    /// Whether the rest of the input would make up for moving the state to several partitions.
    fn earns_move(&self, run: &Run) -> bool {
        let to_come = self.records as f64 * run.to_come.get();
        self.forecast.is_some_and(|forecast| {
            (forecast.alone - forecast.shared) * to_come > forecast.state as f64 * MOVE_NANOS
        })
    }

    /// How many partitions there should be, when there are `count` with `state` pieces of state.
    pub(super) fn wanted(&self, count: usize, state: impl FnOnce() -> usize, run: &Run) -> usize {
        let threads = run.pool.threads();
        match run.tuning.partitions {
            Some(forced) => forced.max(1),
            None if !self.has_keys || count >= MANY_PARTITIONS => count,
            None if !self.emits_at_once && self.outgrows_cache(state() / self.overlap) => {
                MANY_PARTITIONS.max(2 * threads)
            }
            None if count == 1 && threads > 1 && self.earns_move(run) => {
                threads * if self.is_heavy { 8 } else { 1 }
            }
            None if self.forecast.is_none() => 1,
            None => count,
        }
    }
}
