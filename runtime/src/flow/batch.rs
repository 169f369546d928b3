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

    /// Splits off up to `len` events, if there are any.
    pub(crate) fn take_front(&mut self, len: usize) -> Option<Self> {
        let events: VecDeque<_> = self.events.drain(..len.min(self.events.len())).collect();
        (!events.is_empty()).then_some(Self { events, ..*self })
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
    #[inline]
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
