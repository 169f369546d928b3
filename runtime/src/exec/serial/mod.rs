//! Stages that must see every record in order, on one thread.

mod max_jump;
mod processing_time;
mod radix_heap;
#[cfg(feature = "checkpoint")]
mod saving;
mod sort_by_time;
mod take;

use std::marker::PhantomData;
use std::rc::Rc;

pub use max_jump::MaxJump;
pub use processing_time::ProcessingTime;
pub use sort_by_time::SortByTime;
pub use take::Take;

use super::relay::Relay;
use super::{Ahead, Appetite, Downstream, Pieces, Run, Signal};
use crate::Timestamp;
use crate::flow::{Batch, Flow, Meta, Play, Push};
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
        Before(&mut self.serial, &mut self.out).record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.serial.watermark(watermark, origin, &mut self.out)
    }

    fn host(&mut self, records: impl Play<T>) -> Flow {
        self.out.host(After(records, &mut self.serial, PhantomData))
    }
}

/// A loop with a [`Serial`] after it, as a loop.
struct After<'a, T, L, S>(L, &'a mut S, PhantomData<fn(T)>);

impl<T, L: Play<T>, S: Serial<T>> Play<S::Out> for After<'_, T, L, S> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<S::Out>) -> Flow {
        self.0.play(&mut Before(self.1, out))
    }
}

/// A stage with a [`Serial`] before it, as a stage.
struct Before<'a, S, P>(&'a mut S, &'a mut P);

impl<T, S: Serial<T>, P: Push<S::Out>> Push<T> for Before<'_, S, P> {
    /// Without the raw text, which no buffer keeps.
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.0
            .record(record, Meta::new(meta.time, meta.origin), self.1)
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.0.watermark(watermark, origin, self.1)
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
            pieces: Pieces::MayPay,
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
