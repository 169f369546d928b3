use std::rc::Rc;

use super::{InOrder, Serial};
use crate::exec::relay::Relay;
use crate::exec::{Downstream, Nature, Run, Signal, Stage, Timing};
use crate::flow::{Flow, Meta, Push};
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::{Error, Timestamp};

/// How many records of one step share a reading of the clock.
const RECORDS_PER_READING: u32 = 64;

/// `processing_time`.
pub struct ProcessingTime;

impl<T: Send> Stage<T> for ProcessingTime {
    type Out = T;

    fn nature(&self, input: Nature) -> Nature {
        Nature {
            timing: Timing::Processing,
            idle: None,
            ..input.buffered()
        }
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        plan.add(
            "processing_time",
            [input],
            ["reads the clock on the calling thread, and wakes when a window is due".into()],
        )
    }

    fn attach<D: Downstream<T>>(
        self,
        _: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, D>, Error> {
        Ok(self.start(down, run))
    }
}

impl ProcessingTime {
    pub(super) fn start<T: Send, D: Downstream<T>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> InOrder<Stamping, T, D> {
        InOrder::new(
            Stamping {
                run: Rc::clone(run),
                now: Timestamp::MIN,
                uses_left: 0,
                is_stopped: false,
            },
            down,
            run,
        )
    }
}

pub(super) struct Stamping {
    run: Rc<Run>,
    /// It never goes back, though the clock may.
    pub(super) now: Timestamp,
    uses_left: u32,
    /// The input has ended, or a later stage has halted.
    is_stopped: bool,
}

impl Stamping {
    fn tick<T>(&mut self, out: &mut impl Push<T>) -> Flow {
        self.now = self.now.max(self.run.clock.now());
        out.watermark(self.now.minus(1), Origin::NONE)
    }

    fn flush<T: Send, D: Downstream<T>>(&mut self, out: &mut Relay<T, D>) -> Flow {
        self.uses_left = 0;
        self.tick(out)?;
        out.signal(&mut Signal::Flush)?;
        let due = out.due()?;
        if due != Timestamp::MAX {
            // What was due in the past waits for the watermark to rise.
            self.run.wake_at(due.max(self.now).plus(1));
        }
        Ok(())
    }
}

impl<T: Send> Serial<T> for Stamping {
    type Out = T;

    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>, out: &mut impl Push<T>) -> Flow {
        if self.uses_left == 0 {
            self.uses_left = RECORDS_PER_READING;
            self.tick(out).inspect_err(|_| self.is_stopped = true)?;
        }
        self.uses_left -= 1;
        out.record(
            record,
            Meta {
                time: self.now,
                ..meta
            },
        )
        .inspect_err(|_| self.is_stopped = true)
    }

    fn watermark(&mut self, watermark: Timestamp, origin: Origin, out: &mut impl Push<T>) -> Flow {
        if watermark != Timestamp::MAX {
            return Ok(());
        }
        self.is_stopped = true;
        out.watermark(watermark, origin)
    }

    fn signal<D: Downstream<T>>(&mut self, signal: &mut Signal, out: &mut Relay<T, D>) -> Flow {
        match signal {
            Signal::Flush if !self.is_stopped => {
                self.flush(out).inspect_err(|_| self.is_stopped = true)
            }
            _ => out.signal(signal),
        }
    }
}
