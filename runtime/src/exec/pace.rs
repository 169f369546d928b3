//! How large a chunk should be, and whether threads pay. Both are measured as the run goes.

use std::time::Duration;

use super::{CACHED, Pieces, Run};

/// A job that is shorter than this never leaves the calling thread.
const WARM_UP: Duration = Duration::from_micros(250);
/// Nanoseconds a record, below which the warm-up says too little about the direct way.
const LIGHT: f64 = 25.0;
/// How long the way that seems slower is tried.
const TRIAL: Duration = Duration::from_millis(1);
/// The longest that one way is kept without trying the other.
const LONGEST_LAP: Duration = Duration::from_secs(2);

/// A chunk should take far longer than handing it to a thread, and far shorter than anyone would
/// notice. Between these, it is a fair share of what is to come, so that all threads end together.
const SHORTEST_CHUNK: Duration = Duration::from_micros(100);
const LONGEST_CHUNK: Duration = Duration::from_millis(3);
/// A stage that asks for more records than this gains much by them, and its chunks may take longer.
const LARGE: usize = 1 << 18;
const LONGEST_LARGE_CHUNK: Duration = Duration::from_millis(80);

/// Whether pieces could earn their trial back, when so many records are to come.
fn are_worth_a_trial(pieces: Pieces, direct: f64, to_come: f64) -> bool {
    let detour = match pieces {
        Pieces::Cost(nanos) => nanos.into(),
        Pieces::Pay | Pieces::MayPay => 0.0,
    };
    (direct - detour) * to_come > 6.0 * TRIAL.as_nanos() as f64
}

/// Runs in laps, each either direct or in pieces. The faster way gets ever longer laps.
pub(super) struct Pace {
    pub(super) is_of_source: bool,
    /// How many records have been handed out.
    issued: usize,
    /// The records of the last chunk, and the time that one thread took over them.
    last: (usize, Duration),
    in_pieces: bool,
    /// Nanoseconds per record in the last lap of each way, direct first.
    costs: [Option<f64>; 2],
    lap: Lap,
    reign: Duration,
}

#[derive(Default)]
struct Lap {
    length: Duration,
    time: Duration,
    records: usize,
    chunks: usize,
}

impl Pace {
    pub(super) fn new() -> Self {
        let lap = Lap {
            length: WARM_UP,
            ..Lap::default()
        };
        Self {
            is_of_source: false,
            issued: 0,
            last: (0, Duration::ZERO),
            in_pieces: false,
            costs: [None; 2],
            lap,
            reign: TRIAL,
        }
    }

    pub(super) fn in_pieces(&self) -> bool {
        self.in_pieces
    }

    /// How many records the next chunk should have.
    pub(super) fn chunk(&self, largest_piece: &dyn Fn() -> usize, run: &Run) -> usize {
        let (records, time) = self.last;
        let fitting = |span: Duration| {
            let fitting = records as f64 * span.div_duration_f64(time);
            (fitting as usize).min(64 * records).max(1)
        };
        let largest = if self.in_pieces {
            largest_piece()
        } else {
            CACHED
        };
        let to_come = self.to_come(run) / (run.pool.threads() + 1) as f64;
        // Early on, the stages are still finding out how to run. But some can tell only from large pieces.
        let early = (self.issued / 16).max(if largest > CACHED { fitting(TRIAL) } else { 0 });
        let (least, share, most) = match largest > LARGE {
            true => (largest / 4, to_come, fitting(LONGEST_LARGE_CHUNK)),
            false => (
                fitting(SHORTEST_CHUNK),
                to_come.min(early as f64),
                fitting(LONGEST_CHUNK),
            ),
        };
        (share as usize).max(least).min(most).min(largest)
    }

    /// How many more records are likely. Only a source's are known to end with the input.
    fn to_come(&self, run: &Run) -> f64 {
        self.issued as f64
            * run
                .to_come
                .get()
                .max(if self.is_of_source { 0.0 } else { 1.0 })
    }

    /// Notes that a chunk has been handed out.
    pub(super) fn issued(&mut self, records: usize) {
        self.issued += records;
    }

    /// Notes that one thread took `time` over a chunk.
    pub(super) fn worked(&mut self, records: usize, time: Duration) {
        self.last = (records, time);
    }

    /// Notes that the run got through a chunk, `time` after the one before.
    pub(super) fn passed(
        &mut self,
        records: usize,
        time: Duration,
        run: &Run,
        pieces: &dyn Fn() -> Pieces,
    ) {
        self.lap.time += time;
        self.lap.records += records;
        self.lap.chunks += 1;
        if self.lap.time < self.lap.length
            || (self.in_pieces
                && self.lap.chunks < 4 * run.pool.threads()
                && run.pool.threads() > 1)
        {
            return;
        }
        self.costs[usize::from(self.in_pieces)] =
            Some(self.lap.time.as_nanos() as f64 / self.lap.records.max(1) as f64);
        let pieces = pieces();
        let to_come = self.to_come(run);
        let was_trial = self.lap.length <= TRIAL;
        let (in_pieces, length) = match self.costs {
            _ if pieces == Pieces::Pay => (true, 2 * TRIAL),
            _ if run.pool.threads() == 1 => (false, 2 * TRIAL),
            [Some(direct), _] if !self.in_pieces && !are_worth_a_trial(pieces, direct, to_come) => {
                (false, 2 * TRIAL)
            }
            [Some(direct), None] if self.lap.length == WARM_UP && direct < LIGHT => (false, TRIAL),
            [Some(direct), Some(pieces)] if was_trial => {
                let is_clear = direct.max(pieces) > 1.5 * direct.min(pieces);
                self.reign = (self.reign * if is_clear { 24 } else { 6 }).min(LONGEST_LAP);
                (pieces < direct, self.reign)
            }
            _ => (!self.in_pieces, TRIAL),
        };
        self.in_pieces = in_pieces;
        self.lap = Lap {
            length,
            ..Lap::default()
        };
    }
}
