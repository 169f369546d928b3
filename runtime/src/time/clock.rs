use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::{Duration, SystemTime};

use super::{Timestamp, nanos};

/// A clock that moves only when it is told to, for testing `processing_time` and `idle` without
/// sleeping. Clones share one time.
///
/// ```
/// use fuseline::{ManualClock, Timestamp};
/// use std::time::Duration;
///
/// let clock = ManualClock::new(Timestamp::from_millis(1_000));
/// clock.clone().advance(Duration::from_secs(4));
/// assert_eq!(clock.now().as_millis(), 5_000);
/// ```
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<Mutex<Dial>>);

#[derive(Debug, Default)]
struct Dial {
    now: Timestamp,
    waiting: Vec<Waker>,
}

impl ManualClock {
    /// A clock that stands at `start`.
    pub fn new(start: Timestamp) -> Self {
        let clock = Self::default();
        clock.dial().now = start;
        clock
    }

    /// The time that it shows.
    pub fn now(&self) -> Timestamp {
        self.dial().now
    }

    /// Moves it on, and wakes the pipelines that use it.
    pub fn advance(&self, by: Duration) {
        let mut dial = self.dial();
        dial.now = dial.now + by;
        dial.waiting.drain(..).for_each(Waker::wake);
    }

    fn dial(&self) -> MutexGuard<'_, Dial> {
        self.0.lock().expect("no panic while the clock is locked")
    }
}

/// The clock of a run.
#[derive(Clone, Debug, Default)]
pub(crate) enum Clock {
    #[default]
    System,
    Manual(ManualClock),
}

impl Clock {
    pub(crate) fn now(&self) -> Timestamp {
        match self {
            Self::Manual(clock) => clock.now(),
            Self::System => Timestamp::from_nanos(match SystemTime::UNIX_EPOCH.elapsed() {
                Ok(since) => nanos(since),
                Err(before) => -nanos(before.duration()),
            }),
        }
    }

    /// How long to sleep until `time`, or `None` if the clock will wake `waker` itself.
    pub(crate) fn sleep_until(&self, time: Timestamp, waker: &Waker) -> Option<Duration> {
        let Self::Manual(clock) = self else {
            return Some(time.duration_since(self.now()));
        };
        let mut dial = clock.dial();
        if dial.now >= time {
            return Some(Duration::ZERO);
        }
        if !dial.waiting.iter().any(|other| other.will_wake(waker)) {
            dial.waiting.push(waker.clone());
        }
        None
    }
}
