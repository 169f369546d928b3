//! Stages that must see every record in order, on one thread.

mod max_jump;
mod processing_time;
#[cfg(feature = "checkpoint")]
mod saving;
mod sort_by_time;
mod take;

use std::rc::Rc;

pub use max_jump::MaxJump;
pub use processing_time::ProcessingTime;
pub use sort_by_time::SortByTime;
pub use take::Take;

use super::relay::Relay;
use super::{Ahead, Appetite, Downstream, Run, Signal};
use crate::Timestamp;
use crate::flow::{Batch, Flow, Meta, Push};
use crate::place::Origin;

/// The state and logic of such a stage.
trait Serial<T> {
    type Out: Send;
    /// Whether watermarks make a difference to it, whatever follows it.
    const READS_WATERMARKS: bool = true;
    const IS_TAKE: bool = false;

    fn record(&mut self, record: T, meta: Meta<'_>, out: &mut impl Push<Self::Out>) -> Flow;

    fn watermark(
        &mut self,
        watermark: Timestamp,
        origin: Origin,
        out: &mut impl Push<Self::Out>,
    ) -> Flow;

    fn signal<D: Downstream<Self::Out>>(
        &mut self,
        signal: &mut Signal,
        out: &mut Relay<Self::Out, D>,
    ) -> Flow {
        out.signal(signal)
    }
}

/// A [`Serial`] in front of the stages that follow it.
struct InOrder<S, U, D> {
    serial: S,
    out: Relay<U, D>,
}

impl<S, U: Send, D: Downstream<U>> InOrder<S, U, D> {
    fn new(serial: S, down: D, run: &Rc<Run>) -> Self {
        Self {
            serial,
            out: Relay::new(down, run),
        }
    }
}

impl<T, S: Serial<T>, D: Downstream<S::Out>> Push<T> for InOrder<S, S::Out, D> {
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.serial.record(record, meta, &mut self.out)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.serial.watermark(watermark, origin, &mut self.out)
    }
}

impl<T: Send, S: Serial<T>, D: Downstream<S::Out>> Downstream<T> for InOrder<S, S::Out, D> {
    type Piece = Batch<T>;

    fn piece(&mut self) -> Batch<T> {
        Batch::new(self.appetite().watermarks)
    }

    fn absorb(&mut self, piece: Batch<T>) -> Flow {
        self.host(piece)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.serial.signal(signal, &mut self.out)
    }

    fn appetite(&self) -> Appetite {
        let after = self.out.down.appetite();
        Appetite {
            pieces: false,
            chunk: super::CACHED,
            watermarks: S::READS_WATERMARKS || after.watermarks,
            ahead: if S::IS_TAKE {
                Ahead::Take
            } else {
                Ahead::Other
            },
            ..after
        }
    }
}
