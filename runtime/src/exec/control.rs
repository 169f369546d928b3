use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::Waker;

use crate::{Summary, Timestamp};

/// Watches and ends a run from another thread, or from one of its own closures.
///
/// Give it to the pipeline with `.control(&control)`. Clones are the same handle.
///
/// ```
/// # use fuseline::prelude::*;
/// let (input, source) = std::sync::mpsc::channel::<(&str, i64)>();
/// let control = Control::new();
/// let counts = pipeline!(source | event_time(1 in s) | window_all(tumbling 1h) | aggregate(Count));
/// let counts = counts.control(&control);
/// let run = std::thread::spawn(|| counts.collect());
///
/// input.send(("a", 1)).unwrap();
/// control.wait_until(|status| status.summary.records_in == 1);
/// control.finish(); // The channel is still open.
/// assert_eq!(run.join().unwrap()?[0].value, 1);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_finishing: AtomicBool,
    is_suspending: AtomicBool,
    board: Mutex<Board>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Board {
    status: Status,
    runs: Vec<Waker>,
}

/// How a run stands. Every result of the records that it counts has reached its sink.
///
/// ```
/// # use fuseline::prelude::*;
/// let control = Control::new();
/// pipeline!(0..3).control(&control).for_each(drop)?;
/// let status = control.status();
/// assert!(status.has_ended && status.held_back_by.is_none());
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The counts so far.
    pub summary: Summary,
    /// The watermark of the last timed stage; `None` until there is one.
    pub watermark: Option<Timestamp>,
    /// With several inputs: the silent one that the others are waiting for, such as
    /// `input 2 (channel)`.
    pub held_back_by: Option<String>,
    /// On a cluster: how many records and partial aggregates have come to this process for the keys
    /// that it keeps, since it started.
    pub keyed_rows: u64,
    /// Whether the run has ended, well or badly.
    pub has_ended: bool,
}

impl Control {
    /// A handle that no run has yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the input, even while the source is blocked. What the source has already taken is
    /// processed, every window and timer fires, and the run returns as usual.
    pub fn finish(&self) {
        self.0.is_finishing.store(true, Ordering::Release);
        self.board().runs.iter().for_each(Waker::wake_by_ref);
    }

    /// Takes a checkpoint and stops, even while the source is blocked. Nothing fires, and no sink is
    /// closed: running the pipeline again goes on from here. The run returns a [`Summary`] that
    /// [`is_suspended`](Summary::is_suspended), or an error if it has no `.checkpoint`.
    #[cfg(feature = "checkpoint")]
    pub fn suspend(&self) {
        self.0.is_suspending.store(true, Ordering::Release);
        self.board().runs.iter().for_each(Waker::wake_by_ref);
    }

    /// How the run stands now.
    pub fn status(&self) -> Status {
        self.board().status.clone()
    }

    /// Blocks until `condition` holds or the run has ended, and returns the status then.
    pub fn wait_until(&self, mut condition: impl FnMut(&Status) -> bool) -> Status {
        let waited = self.0.changed.wait_while(self.board(), |board| {
            !board.status.has_ended && !condition(&board.status)
        });
        waited
            .unwrap_or_else(std::sync::PoisonError::into_inner)
            .status
            .clone()
    }

    pub(super) fn is_finishing(&self) -> bool {
        self.0.is_finishing.load(Ordering::Acquire)
    }

    pub(super) fn is_suspending(&self) -> bool {
        self.0.is_suspending.load(Ordering::Acquire)
    }

    pub(super) fn enlist(&self, run: &Waker) {
        let mut board = self.board();
        board.status = Status::default();
        board.runs.push(run.clone());
    }

    pub(super) fn publish(&self, status: Status, run: &Waker) {
        let mut board = self.board();
        if status.has_ended {
            board.runs.retain(|other| !other.will_wake(run));
            // So that the same handle can watch the run that resumes.
            self.0
                .is_suspending
                .fetch_and(!board.runs.is_empty(), Ordering::AcqRel);
        }
        board.status = status;
        self.0.changed.notify_all();
    }

    /// A `condition` that panics leaves the board as it was.
    fn board(&self) -> MutexGuard<'_, Board> {
        self.0
            .board
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
