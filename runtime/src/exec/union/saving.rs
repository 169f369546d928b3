//! A merge in a checkpoint: its watermarks, and what each input has given and is waiting its turn.

use super::{Input, Merge};
use crate::checkpoint::codec::{Block, Writer};
use crate::checkpoint::{Slot, Storable, shape};
use crate::exec::Run;
use crate::exec::durable::{Kept, Persist};
use crate::flow::{Event, Halt};
use crate::identity::Identity;
use crate::place::Origin;
use crate::{Error, Timestamp};

type Waiting<T> = (Option<T>, Timestamp, Origin);

impl<A: Storable, JA, B: Storable, JB, U, W, D> Merge<A, JA, B, JB, U, W, D> {
    pub(crate) fn resume(mut self, label: &str) -> Result<Kept<Self>, Error> {
        let mut identity = Identity::default();
        shape::describe::<A>("left", &mut identity);
        shape::describe::<B>("right", &mut identity);
        let (slot, blocks) = self.run.ledger().enlist("merge", label, identity)?;
        if let ([heading, left, right], 0) = (&blocks[..], slot.ledger.process) {
            let (watermarks, is_stopped): (Vec<Timestamp>, [bool; 2]) = slot.get(heading)?;
            self.lanes.restore(&watermarks);
            self.left.load(left, is_stopped[0], &slot)?;
            self.right.load(right, is_stopped[1], &slot)?;
        }
        Ok(Kept { inner: self, slot })
    }
}

impl<T: Storable, J> Input<T, J> {
    fn load(&mut self, block: &Block, is_stopped: bool, slot: &Slot) -> Result<(), Error> {
        self.halt = is_stopped.then(Halt::done);
        for event in block.values::<Waiting<T>>() {
            let (record, time, origin) = event.map_err(|cause| slot.cannot_load(cause))?;
            self.tray.batch.borrow_mut().events.push_back(Event {
                record,
                time,
                origin,
            });
        }
        Ok(())
    }

    /// An input that has failed has read past its error, so there can be no checkpoint. The error
    /// waits for its turn, unless the run is to stop now.
    fn save(&mut self, slot: &Slot, run: &Run) -> Result<(), Error> {
        if let Some(halt) = self
            .halt
            .take_if(|halt| halt.is_error() && run.is_suspending())
        {
            return halt.into_error(&run.inputs).map_or(Ok(()), Err);
        }
        if self.halt.as_ref().is_some_and(Halt::is_error) {
            slot.ledger.is_doomed.set(true);
        }
        let (batch, mut writer) = (self.tray.batch.borrow(), Writer::default());
        let written = batch
            .events
            .iter()
            .try_for_each(|event| writer.put(&(&event.record, event.time, event.origin)));
        slot.put_values::<Waiting<T>>(written.map(|()| writer.finish()))
    }
}

impl<A: Storable, JA, B: Storable, JB, U, W, D> Persist for Merge<A, JA, B, JB, U, W, D> {
    fn save(&mut self, slot: &Slot) -> Result<(), Error> {
        if slot.ledger.process > 0 {
            return Ok(());
        }
        slot.put(&(
            self.lanes.watermarks(),
            [self.left.halt.is_some(), self.right.halt.is_some()],
        ))?;
        self.left.save(slot, &self.run)?;
        self.right.save(slot, &self.run)
    }
}
