use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// The time from `start` up to, but not including, `end`.
///
/// ```
/// use fuseline::{Timestamp, Window};
///
/// let window = Window { start: Timestamp::from_millis(0), end: Timestamp::from_millis(5_000) };
/// assert!(window.contains(Timestamp::from_millis(4_999)));
/// assert_eq!(window.to_string(), "[1970-01-01T00:00:00Z, 1970-01-01T00:00:05Z)");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Window {
    /// The first time in the window.
    pub start: Timestamp,
    /// The first time after it.
    pub end: Timestamp,
}

impl Window {
    /// All of time: the window of `global` and `count`.
    pub const GLOBAL: Self = Self {
        start: Timestamp::MIN,
        end: Timestamp::MAX,
    };

    /// Whether `time` lies in the window.
    #[inline]
    pub fn contains(self, time: Timestamp) -> bool {
        (self.start <= time) & (time < self.end)
    }

    /// The watermark that completes the window, and the time of its results.
    #[inline]
    pub(crate) fn last(self) -> Timestamp {
        Timestamp::from_nanos(
            self.end
                .as_nanos()
                .wrapping_sub(i64::from(self.end != Timestamp::MAX)),
        )
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::GLOBAL {
            return f.write_str("[all time)");
        }
        write!(f, "[{}, {})", self.start, self.end)
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
