use std::rc::Rc;

use super::{InOrder, Serial};
use crate::exec::relay::Relay;
use crate::exec::{Downstream, Nature, Run, Signal, Stage};
use crate::flow::{Flow, Halt, Meta, Push};
use crate::hints::rarely;
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::{Error, Timestamp};

/// `take(n)`. For the stages after it, the input ends with the last record that it takes.
pub struct Take(pub i128);

impl<T: Send> Stage<T> for Take {
    type Out = T;

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        plan.add(
            format!("take({})", self.0),
            [input],
            ["counts on the calling thread, then stops the source".into()],
        )
    }

    fn attach<D: Downstream<T>>(
        self,
        _: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, D>, Error> {
        self.start(down, run)
    }
}

impl Take {
    pub(super) fn start<T: Send, D: Downstream<T>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<InOrder<Taking, T, D>, Error> {
        if self.0 < 0 {
            let error = Error::invalid("the count in `take` is negative");
            return Err(error.with_mend("give it zero or more"));
        }
        Ok(InOrder::new(
            Taking {
                left: self.0.try_into().unwrap_or(usize::MAX),
                has_ended: false,
            },
            down,
            run,
        ))
    }
}

pub(super) struct Taking {
    pub(super) left: usize,
    has_ended: bool,
}

impl Taking {
    #[inline(always)]
    fn end_if_full<T>(&mut self, origin: Origin, out: &mut impl Push<T>) -> Flow {
        if self.left > 0 || std::mem::replace(&mut self.has_ended, true) {
            return Ok(());
        }
        rarely();
        out.watermark(Timestamp::MAX, Origin::NONE)?;
        Err(Halt::done().at(origin))
    }
}

impl<T: Send> Serial<T> for Taking {
    type Out = T;
    const READS_WATERMARKS: bool = false;
    const IS_TAKE: bool = true;

    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>, out: &mut impl Push<T>) -> Flow {
        if let Some(left) = self.left.checked_sub(1) {
            self.left = left;
            // If the last record fails, the input must not seem to end well at the next flush.
            out.record(record, meta)
                .inspect_err(|_| self.has_ended = true)?;
        }
        self.end_if_full(meta.origin, out)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin, out: &mut impl Push<T>) -> Flow {
        out.watermark(watermark, origin)
    }

    fn signal<D: Downstream<T>>(&mut self, signal: &mut Signal, out: &mut Relay<T, D>) -> Flow {
        // `take(0)` must not wait for a record.
        if let Signal::Flush = signal {
            self.end_if_full(Origin::NONE, out)?;
        }
        out.signal(signal)
    }
}
