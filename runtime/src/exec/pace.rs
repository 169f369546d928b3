//! How large a chunk should be, and whether threads pay. Both are measured as the run goes.

use std::time::Duration;

use super::CACHED;

/// A job that is shorter than this never leaves the calling thread.
const WARM_UP: Duration = Duration::from_micros(250);
/// Nanoseconds a record, below which the warm-up says too little about the direct way.
const LIGHT: f64 = 25.0;
/// How long the way that seems slower is tried.
const TRIAL: Duration = Duration::from_millis(1);
/// The longest that one way is kept without trying the other.
const LONGEST_LAP: Duration = Duration::from_secs(2);

/// A chunk should take far longer than handing it to a thread, and far shorter than anyone would
/// notice. Between these, it takes a small part of the time so far, so that all threads end together.
const SHORTEST_CHUNK: Duration = Duration::from_micros(100);
const LONGEST_CHUNK: Duration = Duration::from_millis(3);
/// Enough for pre-aggregation to shrink a chunk well.
const LARGEST_PIECE: usize = 1 << 18;

/// Runs in laps, each either direct or in pieces. The faster way gets ever longer laps.
pub(super) struct Pace {
    chunk: usize,
    in_pieces: bool,
    /// Nanoseconds per record in the last lap of each way, direct first.
    costs: [Option<f64>; 2],
    lap: Lap,
    reign: Duration,
    so_far: Duration,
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
            chunk: 1,
            in_pieces: false,
            costs: [None; 2],
            lap,
            reign: TRIAL,
            so_far: Duration::ZERO,
        }
    }

    pub(super) fn in_pieces(&self) -> bool {
        self.in_pieces
    }

    pub(super) fn chunk(&self, largest_piece: impl FnOnce() -> usize) -> usize {
        self.chunk.min(if self.in_pieces {
            largest_piece()
        } else {
            CACHED
        })
    }

    /// Notes that one thread took `time` over a chunk.
    pub(super) fn worked(&mut self, records: usize, time: Duration) {
        let wanted = (self.so_far / 8).clamp(SHORTEST_CHUNK, LONGEST_CHUNK);
        let fitting = (wanted.as_nanos() * records as u128) / time.as_nanos().max(1);
        self.chunk = (fitting as usize).clamp(1, (self.chunk * 16).min(LARGEST_PIECE));
    }

    /// Notes that the run got through a chunk, `time` after the one before.
    pub(super) fn passed(
        &mut self,
        records: usize,
        time: Duration,
        threads: &dyn Fn() -> usize,
        pieces_pay: &dyn Fn() -> bool,
    ) {
        self.so_far += time;
        self.lap.time += time;
        self.lap.records += records;
        self.lap.chunks += 1;
        if self.lap.time < self.lap.length || (self.in_pieces && self.lap.chunks < 4 * threads()) {
            return;
        }
        self.costs[usize::from(self.in_pieces)] =
            Some(self.lap.time.as_nanos() as f64 / self.lap.records.max(1) as f64);
        let was_trial = self.lap.length <= TRIAL;
        let (in_pieces, length) = match self.costs {
            _ if pieces_pay() => (true, 2 * TRIAL),
            _ if threads() == 1 => (false, 2 * TRIAL),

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
