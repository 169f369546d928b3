//! How large a chunk should be, and whether threads pay. Both are measured as the run goes.

use std::time::Duration;

use super::CACHED;

/// A job that is shorter than this never leaves the calling thread.
const WARM_UP: Duration = Duration::from_micros(250);
/// How long the way that seems slower is tried.
const TRIAL: Duration = Duration::from_millis(2);
/// The longest that one way is kept without trying the other.
const LONGEST_LAP: Duration = Duration::from_secs(2);

/// A chunk should take about this long: far longer than handing it to a thread, far shorter than
/// anyone would notice.
const CHUNK_NANOS: f64 = 3_000_000.0;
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
        let fitting = CHUNK_NANOS * records as f64 / time.as_nanos().max(1) as f64;
        self.chunk = (fitting as usize).clamp(1, (self.chunk * 16).min(LARGEST_PIECE));
    }

    /// Notes that the run got through a chunk, `time` after the one before.
    pub(super) fn passed(
        &mut self,
        records: usize,
        time: Duration,
        threads: impl Fn() -> usize,
        pieces_pay: impl Fn() -> bool,
    ) {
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

            [Some(direct), Some(pieces)] if was_trial => {
                self.reign = (self.reign * 4).min(LONGEST_LAP);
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
