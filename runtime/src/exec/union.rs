//! Two inputs, merged.
//!
//! Each input is a job of its own that ends in an [`Inbox`], and [`Lanes`] says which to take from.

#[cfg(feature = "checkpoint")]
mod saving;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::lanes::{Lane, Lanes};
use super::relay::Relay;
use super::run::drain;
use super::{
    Ahead, Appetite, CACHED, Downstream, HELD, Job, Nature, Pieces, Progress, Run, Signal,
};
use crate::flow::{Batch, Event, Flow, Halt, Meta, Play, Push};
use crate::place::Origin;
use crate::{Either, Error, Timestamp};

/// Where a record takes less than this, steps are kept so short that the trays stay in the cache.
/// Where it takes more, they are long enough to share out.
const LIGHT: Duration = Duration::from_nanos(25);
const SHORT_STEP: usize = CACHED / 2;

/// The end of one input.
pub(crate) struct Inbox<T> {
    incoming: Batch<T>,
    tray: Rc<Tray<T>>,
}

struct Tray<T> {
    batch: RefCell<Batch<T>>,
    /// What the stages after the merge answer to [`Signal::Due`].
    due: Cell<Timestamp>,
    step: Cell<usize>,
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

    fn host(&mut self, records: impl Play<T>) -> Flow {
        let mut batch = self.tray.batch.borrow_mut();
        batch.append(&mut self.incoming);
        batch.host(records)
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
            pieces: Pieces::MayPay,
            chunk: CACHED,
            watermarks: true,
            step: self.tray.step.get(),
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
            step: Cell::new(SHORT_STEP),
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

    /// Gets more, now that all it gave has been merged.
    fn refill(&mut self, lane: &mut Lane, run: &Run) -> Flow {
        match self.halt.take() {
            Some(halt) if halt.is_error() => return Err(halt),
            Some(_) => lane.watermark = Timestamp::MAX,
            None if lane.may_read() => self.step(lane, run),
            None => {}
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.tray.batch.borrow().events.is_empty()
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

/// Merges what is in the trays, until the input that is next has no more.
struct Turns<'a, A, B, W> {
    left: &'a mut VecDeque<Event<A>>,
    right: &'a mut VecDeque<Event<B>>,
    lanes: &'a mut Lanes,
    wrap: &'a W,
    only_one: bool,
}

impl<A, B, U, W: Fn(Either<A, B>) -> U> Play<U> for Turns<'_, A, B, W> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<U>) -> Flow {
        while let Some(index) = self.lanes.choose() {
            let (lane, wrap) = (&mut self.lanes.lanes[index], self.wrap);
            let origin = match index {
                0 => turn(self.left, lane, |record| wrap(Either::Left(record)), out)?,
                _ => turn(self.right, lane, |record| wrap(Either::Right(record)), out)?,
            };
            let Some(origin) = origin else { break };
            if let Some(watermark) = self.lanes.risen() {
                out.watermark(watermark, origin)?;
            }
            if self.only_one {
                break;
            }
        }
        Ok(())
    }
}

/// Pushes on an input's records up to its next watermark, whose origin it returns.
#[inline(always)]
fn turn<T, U>(
    events: &mut VecDeque<Event<T>>,
    lane: &mut Lane,
    wrap: impl Fn(T) -> U,
    out: &mut impl Push<U>,
) -> Result<Option<Origin>, Halt> {
    // Through a slice, whose ends stay in registers.
    let mut rest = events.make_contiguous().iter_mut();
    let outcome = loop {
        let Some(event) = rest.next() else {
            break Ok(None);
        };
        match event.record.take() {
            Some(record) => {
                if let Err(halt) = out.record(wrap(record), Meta::new(event.time, event.origin)) {
                    break Err(halt);
                }
            }
            None if event.time > lane.watermark => {
                lane.watermark = event.time;
                break Ok(Some(event.origin));
            }
            None => {}
        }
    };
    let left = rest.len();
    events.drain(..events.len() - left);
    outcome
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
        let (started, rows_before) = (Instant::now(), run.status().summary.records_in);
        lanes.begin_step(run);
        while let Some(index) = lanes.choose() {
            let lane = &mut lanes.lanes[index];
            match index {
                0 if left.is_empty() => left.refill(lane, run)?,
                1 if right.is_empty() => right.refill(lane, run)?,
                _ => out.host(Turns {
                    left: &mut left.tray.batch.borrow_mut().events,
                    right: &mut right.tray.batch.borrow_mut().events,
                    lanes,
                    wrap,
                    // So that the relay can change its mind.
                    only_one: !out.is_direct(),
                })?,
            }
            if let Some(watermark) = lanes.risen() {
                out.watermark(watermark, Origin::NONE)?;
            }
        }
        out.signal(&mut Signal::Flush)?;
        let rows = run.status().summary.records_in - rows_before;
        let is_light = started.elapsed().as_nanos() < LIGHT.as_nanos() * u128::from(rows);
        for step in [&left.tray.step, &right.tray.step] {
            step.set(if is_light {
                SHORT_STEP
            } else {
                (2 * step.get()).min(HELD)
            });
        }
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
