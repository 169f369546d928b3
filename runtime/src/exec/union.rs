//! Two inputs, merged.
//!
//! Each input is a job of its own that ends in an [`Inbox`], and [`Lanes`] says which to take from.

#[cfg(feature = "checkpoint")]
mod saving;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::lanes::{Lane, Lanes};
use super::relay::Relay;
use super::run::drain;
use super::{Ahead, Appetite, Downstream, HELD, Job, Nature, Progress, Run, Signal};
use crate::flow::{Batch, Flow, Halt, Meta, Push};
use crate::place::Origin;
use crate::{Either, Error, Timestamp};

/// The end of one input.
pub(crate) struct Inbox<T> {
    incoming: Batch<T>,
    tray: Rc<Tray<T>>,
}

struct Tray<T> {
    batch: RefCell<Batch<T>>,
    /// What the stages after the merge answer to [`Signal::Due`].
    due: Cell<Timestamp>,
}

impl<T> Push<T> for Inbox<T> {
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.incoming.record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.incoming.watermark(watermark, origin)
    }
}

impl<T: Send> Downstream<T> for Inbox<T> {
    type Piece = Batch<T>;

    fn piece(&mut self) -> Batch<T> {
        Batch::new(true)
    }

    fn absorb(&mut self, mut piece: Batch<T>) -> Flow {
        self.incoming.events.append(&mut piece.events);
        Ok(())
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            Signal::Flush => self.tray.batch.borrow_mut().append(&mut self.incoming),
            Signal::Due(due) => *due = self.tray.due.get().min(*due),
            _ => {}
        }
        Ok(())
    }

    fn appetite(&self) -> Appetite {
        Appetite {
            ahead: Ahead::Other,
            pieces: false,
            chunk: super::CACHED,
            watermarks: true,
            step: HELD,
        }
    }
}

/// One input of a [`Merge`].
pub(crate) struct Input<T, J> {
    job: J,
    tray: Rc<Tray<T>>,
    nature: Nature,
    /// What ended its job. It counts once all before it has been merged.
    halt: Option<Halt>,
}

impl<T, J: Job> Input<T, J> {
    pub(crate) fn connect(
        nature: Nature,
        connect: impl FnOnce(Inbox<T>) -> Result<J, Error>,
    ) -> Result<Self, Error> {
        let tray = Rc::new(Tray {
            batch: RefCell::new(Batch::new(true)),
            due: Cell::new(Timestamp::MAX),
        });
        let job = connect(Inbox {
            incoming: Batch::new(true),
            tray: Rc::clone(&tray),
        })?;
        Ok(Self {
            job,
            tray,
            nature,
            halt: None,
        })
    }

    /// Pushes on its records up to its next watermark, whose origin it returns.
    fn take<U>(
        &mut self,
        lane: &mut Lane,
        wrap: impl Fn(T) -> U,
        out: &mut impl Push<U>,
        run: &Run,
    ) -> Result<Origin, Halt> {
        let mut batch = self.tray.batch.borrow_mut();
        while let Some(event) = batch.events.pop_front() {
            match event.record {
                Some(record) => out.record(wrap(record), Meta::new(event.time, event.origin))?,
                None if event.time > lane.watermark => {
                    lane.watermark = event.time;
                    return Ok(event.origin);
                }
                None => {}
            }
        }
        drop(batch);
        match self.halt.take() {
            Some(halt) if halt.is_error() => return Err(halt),
            Some(_) => lane.watermark = Timestamp::MAX,
            None if lane.may_read() => self.step(lane, run),
            None => {}
        }
        Ok(Origin::NONE)
    }

    fn step(&mut self, lane: &mut Lane, run: &Run) {
        let rows_before = run.status().summary.records_in;
        let progress = self.job.step().unwrap_or_else(|halt| {
            self.halt = Some(drain(&mut self.job, halt));
            Progress::Done
        });
        let gave_rows = run.status().summary.records_in != rows_before;
        lane.note(progress, gave_rows, self.nature.idle, run);
    }
}

/// The job that merges two inputs into records of type `U`.
pub(crate) struct Merge<A, JA, B, JB, U, W, D> {
    left: Input<A, JA>,
    right: Input<B, JB>,
    lanes: Lanes,
    wrap: W,
    out: Relay<U, D>,
    run: Rc<Run>,
}

impl<A, JA, B, JB, U: Send, W, D: Downstream<U>> Merge<A, JA, B, JB, U, W, D> {
    pub(crate) fn new(
        left: Input<A, JA>,
        right: Input<B, JB>,
        wrap: W,
        down: D,
        run: &Rc<Run>,
    ) -> Self {
        let names = vec![
            format!("input 1 ({})", left.nature.name),
            format!("input 2 ({})", right.nature.name),
        ];
        let lanes = Lanes::new(
            names,
            left.nature
                .clone()
                .merge(right.nature.clone())
                .merges_by_watermark(),
        );
        Self {
            left,
            right,
            lanes,
            wrap,
            out: Relay::new(down, run),
            run: Rc::clone(run),
        }
    }

    /// Inputs in processing time set their alarms by what is due after the merge. Returns whether
    /// that is sooner than they knew.
    fn pass_due_back(&mut self) -> Result<bool, Halt> {
        let due = self.out.due()?;
        self.left.tray.due.set(due);
        Ok(due < self.right.tray.due.replace(due))
    }
}

impl<A, JA: Job, B, JB: Job, U: Send, W: Fn(Either<A, B>) -> U, D: Downstream<U>> Job
    for Merge<A, JA, B, JB, U, W, D>
{
    fn step(&mut self) -> Result<Progress, Halt> {
        let Self {
            left,
            right,
            lanes,
            wrap,
            out,
            run,
        } = self;
        lanes.begin_step(run);
        while let Some(index) = lanes.choose() {
            let lane = &mut lanes.lanes[index];
            let origin = match index {
                0 => left.take(lane, |record| wrap(Either::Left(record)), out, run)?,
                _ => right.take(lane, |record| wrap(Either::Right(record)), out, run)?,
            };
            lanes
                .risen()
                .map_or(Ok(()), |watermark| out.watermark(watermark, origin))?;
        }
        out.signal(&mut Signal::Flush)?;
        let progress = lanes.end_step(run);
        Ok(if self.pass_due_back()? && progress != Progress::Done {
            Progress::Busy
        } else {
            progress
        })
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            // The inputs are at rest between steps.
            Signal::Flush => self.out.signal(signal),
            Signal::Abort => {
                let inputs = self
                    .left
                    .job
                    .signal(signal)
                    .and(self.right.job.signal(signal));
                inputs.and(self.out.signal(signal))
            }
            _ => {
                self.left.job.signal(signal)?;
                self.right.job.signal(signal)?;
                self.out.signal(signal)
            }
        }
    }
}
