use crate::checkpoint::Slot;
use crate::exec::{Appetite, Downstream, Job, Progress, Signal};
use crate::flow::{Flow, Halt, Meta, Play, Push};
use crate::place::Origin;
use crate::{Error, Timestamp};

/// A running stage or job whose state can be saved.
pub(crate) trait Persist {
    /// Called between steps, unless the job has ended.
    fn save(&mut self, slot: &Slot) -> Result<(), Error>;

    /// Called in its place once the job has ended.
    fn save_last(&mut self, _slot: &Slot) -> Result<(), Error> {
        Ok(())
    }

    /// What it saved last is now safe.
    fn committed(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// Has `inner` answer the signals of a checkpoint, and is otherwise `inner`.
pub(crate) struct Kept<X> {
    pub(crate) inner: X,
    pub(crate) slot: Slot,
}

impl<X: Persist> Kept<X> {
    fn hear(&mut self, signal: &Signal) -> Result<(), Error> {
        match signal {
            Signal::Save if self.slot.is_finished() => self.inner.save_last(&self.slot),
            Signal::Save => self.inner.save(&self.slot),
            Signal::Committed => self.inner.committed(),
            _ => Ok(()),
        }
    }
}

impl<T, X: Push<T>> Push<T> for Kept<X> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.inner.record(record, meta)
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.inner.watermark(watermark, origin)
    }

    fn host(&mut self, records: impl Play<T>) -> Flow {
        self.inner.host(records)
    }
}

impl<T, X: Downstream<T> + Persist> Downstream<T> for Kept<X> {
    type Piece = X::Piece;

    fn piece(&mut self) -> X::Piece {
        self.inner.piece()
    }

    fn absorb(&mut self, piece: X::Piece) -> Flow {
        self.inner.absorb(piece)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.hear(signal)?;
        self.inner.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        self.inner.appetite()
    }
}

impl<X: Job + Persist> Job for Kept<X> {
    fn step(&mut self) -> Result<Progress, Halt> {
        self.inner.step()
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.hear(signal)?;
        self.inner.signal(signal)
    }
}
