use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What became of a run's records.
///
/// ```
/// # use fuseline::prelude::*;
/// let numbers = pipeline!(["1", "x", "3"] | try_map(str::parse::<u8>) | on_error(skip));
/// let summary = numbers.for_each(drop)?;
/// assert_eq!(summary.to_string(), "3 records in, 2 out, 1 bad");
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// Rows read from all sources, bad ones included.
    pub records_in: u64,
    /// Results given to the main sink.
    pub records_out: u64,
    /// Records that `on_late` dropped or sent on.
    pub late: u64,
    /// Records that missed some of their sliding windows and joined the others.
    pub partly_late: u64,
    /// Rows that `on_error` skipped or sent on.
    pub bad: u64,
    /// Times that `ttl` discarded a key's state.
    pub expired: u64,
    /// Records that no firing included: those left in a count window that never filled, or
    /// behind another trigger.
    pub unfilled: u64,
    /// Timers that were dropped at the end of the input, because they kept re-arming themselves.
    pub abandoned_timers: u64,
    /// Whether `Control::suspend` stopped the run, so that there is more to come.
    #[serde(skip)]
    pub is_suspended: bool,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.records_in += other.records_in;
        self.records_out += other.records_out;
        self.late += other.late;
        self.partly_late += other.partly_late;
        self.bad += other.bad;
        self.expired += other.expired;
        self.unfilled += other.unfilled;
        self.abandoned_timers += other.abandoned_timers;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} records in, {} out",
            self.records_in, self.records_out
        )?;
        let losses = [
            (self.late, "late"),
            (self.partly_late, "partly late"),
            (self.bad, "bad"),
            (self.expired, "keys expired"),
            (self.unfilled, "left in windows that never fired"),
            (self.abandoned_timers, "timers abandoned"),
        ];
        let mut losses = losses.into_iter().filter(|&(count, _)| count > 0);
        losses.try_for_each(|(count, what)| write!(f, ", {count} {what}"))?;
        f.write_str(if self.is_suspended { ", suspended" } else { "" })
    }
}
