//! A source in a checkpoint.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Head;
use crate::checkpoint::Slot;
use crate::exec::durable::{Kept, Persist};
use crate::exec::{Downstream, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Reject};
use crate::identity::Identity;
use crate::place::Origin;
use crate::source::Replay;
use crate::{Error, Timestamp};

/// The first block. The second is the source's own cursor.
#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    /// For each lane, the origin of its next record; `None` once it has ended.
    pub(super) next: Vec<Option<Origin>>,
    /// Each lane's watermark and then the merged one, if watermarks order the lanes.
    pub(super) watermarks: Vec<Timestamp>,
}

/// A [`Head`] whose source can be replayed.
pub(crate) struct Replaying<S: Replay, D> {
    pub(super) head: Head<S, D>,
    /// That of the checkpoint being taken.
    cursor: Option<S::Cursor>,
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Head<S, D> {
    pub(crate) fn resume(
        mut source: S,
        is_live: bool,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Kept<Replaying<S, D>>, Error> {
        let ledger = run.ledger();
        let (slot, blocks) = ledger.enlist("source", &source.describe(), Identity::default())?;
        if ledger.takes_checkpoints() {
            source.resume(blocks.get(1).map(|cursor| slot.get(cursor)).transpose()?)?;
        }
        let mut head = Self::new(source, is_live, down, run)?;
        head.longest_step = head.longest_step.min(ledger.every);
        if let Some(standing) = blocks.first() {
            let Standing { next, watermarks } = slot.get(standing)?;
            head.reader
                .lanes
                .iter_mut()
                .zip(next)
                .for_each(|(lane, next)| *lane = next);
            if let Some(interleave) = &mut head.interleave {
                interleave.lanes.restore(&watermarks);
            }
        }
        Ok(Kept {
            inner: Replaying { head, cursor: None },
            slot,
        })
    }
}

impl<S: Replay, D> Replaying<S, D> {
    pub(super) fn stand(&mut self) -> Result<(Standing, S::Cursor), Error> {
        let Head {
            reader, interleave, ..
        } = &mut self.head;
        let mut cursor = reader.source.cursor()?;
        let mut standing = Standing {
            next: reader.lanes.clone(),
            watermarks: Vec::new(),
        };
        if let Some(interleave) = interleave {
            standing.watermarks = interleave.lanes.watermarks();
            for (lane, batch) in interleave.batches.iter().enumerate() {
                if let Some(waiting) = batch.events.front() {
                    reader
                        .source
                        .rewind(&mut cursor, lane, waiting.origin.number())?;
                    standing.next[lane] = Some(waiting.origin);
                }
            }
        }
        Ok((standing, cursor))
    }

    pub(super) fn put(
        &mut self,
        standing: &Standing,
        cursor: S::Cursor,
        slot: &Slot,
    ) -> Result<(), Error> {
        slot.put(standing)?;
        slot.put(self.cursor.insert(cursor))
    }
}

impl<S: Replay, D> Persist for Replaying<S, D> {
    fn save(&mut self, slot: &Slot) -> Result<(), Error> {
        if slot.ledger.process > 0 {
            return Ok(());
        }
        let (standing, cursor) = self.stand()?;
        self.put(&standing, cursor, slot)
    }

    /// So that an input that changes after the end is noticed too.
    fn save_last(&mut self, slot: &Slot) -> Result<(), Error> {
        self.save(slot)
    }

    fn committed(&mut self) -> Result<(), Error> {
        self.cursor
            .take()
            .map_or(Ok(()), |cursor| self.head.reader.source.committed(cursor))
    }
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Job for Replaying<S, D> {
    fn step(&mut self) -> Result<Progress, Halt> {
        self.head.step()
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.head.signal(signal)
    }
}
