//! Collections and iterators in a checkpoint. They are taken to give the same records in every run.

use super::{Replay, cannot_replay};
use crate::Error;
use crate::checkpoint::refusal;
use crate::source::liveness::Overruled;
use crate::source::memory::Counted;
use crate::source::{Pulled, Slice};

impl Counted {
    /// `found` is how many of the records that were taken are still there.
    fn check(&self, found: usize, has_more: impl FnOnce() -> bool) -> Result<(), Error> {
        match self.taken {
            taken if found < taken => Err(refusal(format_args!(
                "the input has changed: it has {found} records, and {taken} were read"
            ))),
            taken if self.has_ended && has_more() => Err(refusal(format_args!(
                "the input has changed: it had ended after {taken} records, and now has more"
            ))),
            _ => Ok(()),
        }
    }
}

impl<T: Sync> Replay for Slice<'_, T> {
    type Cursor = Counted;

    fn resume(&mut self, cursor: Option<Counted>) -> Result<(), Error> {
        let cursor = cursor.unwrap_or_default();
        cursor.check(self.rest.len(), || self.rest.len() > cursor.taken)?;
        (self.rest, self.count) = (&self.rest[cursor.taken..], cursor);
        Ok(())
    }

    fn cursor(&mut self) -> Result<Counted, Error> {
        Ok(self.count)
    }
}

impl<I: Iterator<Item: Send>> Replay for Pulled<I> {
    type Cursor = Counted;

    fn resume(&mut self, cursor: Option<Counted>) -> Result<(), Error> {
        if self.is_live {
            return Err(cannot_replay("an iterator with no known end"));
        }
        self.count = cursor.unwrap_or_default();
        let found = self.records.by_ref().take(self.count.taken).count();
        self.count.check(found, || self.records.next().is_some())
    }

    fn cursor(&mut self) -> Result<Counted, Error> {
        Ok(self.count)
    }
}

impl<S: Replay, const IS_LIVE: bool> Replay for Overruled<S, IS_LIVE> {
    type Cursor = S::Cursor;

    fn resume(&mut self, cursor: Option<S::Cursor>) -> Result<(), Error> {
        self.0.resume(cursor)
    }

    fn cursor(&mut self) -> Result<S::Cursor, Error> {
        self.0.cursor()
    }

    fn rewind(&self, cursor: &mut S::Cursor, lane: usize, place: u64) -> Result<(), Error> {
        self.0.rewind(cursor, lane, place)
    }

    fn can_be_shared(&self) -> bool {
        self.0.can_be_shared()
    }

    #[cfg(feature = "cluster")]
    fn as_leap(&mut self) -> Option<&mut dyn super::leap::Leap> {
        self.0.as_leap()
    }

    fn copy_lane(
        &self,
        cursor: &mut S::Cursor,
        lane: usize,
        other: &S::Cursor,
    ) -> Result<(), Error> {
        self.0.copy_lane(cursor, lane, other)
    }

    fn committed(&mut self, cursor: S::Cursor) -> Result<(), Error> {
        self.0.committed(cursor)
    }
}
