use std::time::Duration;

use crate::Error;

/// What is known of a stream once its sources are, before any record is read.
#[derive(Clone, Debug)]
pub struct Nature {
    /// How a status names its source.
    pub(crate) name: String,
    pub(crate) is_live: bool,
    pub(crate) timing: Timing,
    /// Set while no record so far can be further ahead of the watermark than this, in nanoseconds.
    pub(crate) lead: Option<i64>,
    /// After how long a silence it holds no other input back.
    pub(crate) idle: Option<Duration>,
    /// Its records come from a source with lanes, through no buffer and no `event_time`.
    pub(crate) has_lanes: bool,
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) order: Order,
}

/// What last decided the order of a stream's records, and so how a cluster has shared them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Chunks,
    Lanes,
    Keys,
}

/// How time moves on a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Records have no time.
    None,
    /// Event time, with the `max_delay` that was written.
    Event(Option<Duration>),
    /// The clock's time.
    Processing,
}

impl Nature {
    /// After a stage that may hold records back, a source can no longer follow each one.
    pub(crate) fn buffered(self) -> Self {
        Self {
            has_lanes: false,
            lead: None,
            ..self
        }
    }

    /// Refuses `what`, which needs time to move, if no `max_delay` moves it. The macro cannot see
    /// that in a pipeline that it is given as a head.
    pub(crate) fn check_time_moves(&self, what: Option<&str>) -> Result<(), Error> {
        match (what, self.timing) {
            (Some(what), Timing::None | Timing::Event(None)) => {
                let error = Error::invalid(format_args!(
                    "`{what}` needs time to move, and the stream has no `max_delay`"
                ));
                Err(error.with_mend("add one to `event_time`; `max_delay 0s` is allowed"))
            }
            _ => Ok(()),
        }
    }

    /// Whether a merge with this nature waits for the input that is behind. Live inputs with no
    /// event time have no order to keep.
    pub(crate) fn merges_by_watermark(&self) -> bool {
        !self.is_live || matches!(self.timing, Timing::Event(_))
    }

    /// The nature of two streams merged.
    pub(crate) fn merge(self, other: Self) -> Self {
        let timing = match (self.timing, other.timing) {
            (Timing::None, _) | (_, Timing::None) => Timing::None,
            (Timing::Event(a), Timing::Event(b)) => Timing::Event(a.max(b)),
            (Timing::Processing, _) | (_, Timing::Processing) => Timing::Processing,
        };
        Self {
            name: format!("{} and {}", self.name, other.name),
            is_live: self.is_live || other.is_live,
            timing,
            lead: None,
            idle: None,
            has_lanes: false,
            order: Order::Chunks,
        }
    }
}
