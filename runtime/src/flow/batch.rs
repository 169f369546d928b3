use std::collections::VecDeque;

use super::{Flow, Meta, Play, Push};
use crate::Timestamp;
use crate::place::Origin;

/// A stretch of a stream, held to be pushed on later.
pub struct Batch<T> {
    pub(crate) events: VecDeque<Event<T>>,
    keeps_watermarks: bool,
}

/// A record with its time or, with no record, a watermark.
pub(crate) struct Event<T> {
    pub(crate) record: Option<T>,
    pub(crate) time: Timestamp,
    pub(crate) origin: Origin,
}

impl<T> Event<T> {
    #[inline(always)]
    pub(crate) fn play(self, out: &mut impl Push<T>) -> Flow {
        match self.record {
            Some(record) => out.record(record, Meta::new(self.time, self.origin)),
            None => out.watermark(self.time, self.origin),
        }
    }
}

impl<T> Batch<T> {
    pub(crate) fn new(keeps_watermarks: bool) -> Self {
        Self {
            events: VecDeque::new(),
            keeps_watermarks,
        }
    }

    /// Moves the events of `later` to its end.
    pub(crate) fn append(&mut self, later: &mut Self) {
        if self.events.is_empty() && !later.events.is_empty() {
            std::mem::swap(&mut self.events, &mut later.events);
        } else {
            self.events.append(&mut later.events);
        }
    }
}

/// Leaves the records taken.
impl<T> Play<T> for &mut [Event<T>] {
    #[inline(always)]
    fn play(self, out: &mut impl Push<T>) -> Flow {
        for Event {
            record,
            time,
            origin,
        } in self
        {
            Event {
                record: record.take(),
                time: *time,
                origin: *origin,
            }
            .play(out)?;
        }
        Ok(())
    }
}

impl<T> Play<T> for Batch<T> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<T>) -> Flow {
        for event in self.events {
            event.play(out)?;
        }
        Ok(())
    }
}

impl<T> Push<T> for Batch<T> {
    #[inline(always)]
    fn record(&mut self, record: T, Meta { time, origin, .. }: Meta<'_>) -> Flow {
        self.events.push_back(Event {
            record: Some(record),
            time,
            origin,
        });
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, time: Timestamp, origin: Origin) -> Flow {
        if self.keeps_watermarks {
            self.events.push_back(Event {
                record: None,
                time,
                origin,
            });
        }
        Ok(())
    }
}
