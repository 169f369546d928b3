//! Two inputs, merged.
//!
//! Each input is a job of its own that ends in an [`Inbox`]. The merge always reads from the one
//! with the lower watermark, the first on a tie, so the order depends on the records alone.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::dispatch::Relay;
use super::run::drain;
use super::{Appetite, Downstream, HELD, Job, Nature, Progress, Run, Signal};
use crate::flow::{Batch, Flow, Halt, Meta, Push};
use crate::place::Origin;
use crate::{Either, Timestamp};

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
            Signal::Flush => self
                .tray
                .batch
                .borrow_mut()
                .events
                .append(&mut self.incoming.events),
            Signal::Due(due) => *due = self.tray.due.get().min(*due),
            _ => {}
        }
        Ok(())
    }

    fn appetite(&self) -> Appetite {
        Appetite {
            pieces: false,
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
    lane: Lane,
}

/// How an input stands, whatever its type.
#[derive(Clone, Copy)]
struct Lane {
    watermark: Timestamp,
    progress: Progress,
    silent_since: Option<Timestamp>,
    /// It has been asked in this step, and had no more.
    is_dry: bool,
    has_stepped: bool,
}

impl Lane {
    fn has_ended(self) -> bool {
        self.watermark == Timestamp::MAX
    }

    fn holds_back(self) -> bool {
        !(self.has_ended() || self.is_dry && self.progress == Progress::Idle)
    }
}

impl<T, J: Job> Input<T, J> {
    pub(crate) fn connect<E>(
        nature: Nature,
        connect: impl FnOnce(Inbox<T>) -> Result<J, E>,
    ) -> Result<Self, E> {
        let tray = Rc::new(Tray {
            batch: RefCell::new(Batch::new(true)),
            due: Cell::new(Timestamp::MAX),
        });
        let job = connect(Inbox {
            incoming: Batch::new(true),
            tray: Rc::clone(&tray),
        })?;
        let lane = Lane {
            watermark: Timestamp::MIN,
            progress: Progress::Busy,
            silent_since: None,
            is_dry: false,
            has_stepped: false,
        };
        Ok(Self {
            job,
            tray,
            nature,
            halt: None,
            lane,
        })
    }

    /// Pushes on its records up to its next watermark.
    fn read<U>(
        &mut self,
        wrap: impl Fn(T) -> U,
        out: &mut impl Push<U>,
        run: &Run,
    ) -> Result<Origin, Halt> {
        let mut batch = self.tray.batch.borrow_mut();
        while let Some(event) = batch.events.pop_front() {
            match event.record {
                Some(record) => out.record(wrap(record), Meta::new(event.time, event.origin))?,
                None if event.time > self.lane.watermark => {
                    self.lane.watermark = event.time;
                    return Ok(event.origin);
                }
                None => {}
            }
        }
        drop(batch);
        match self.halt.take() {
            Some(halt) if halt.is_error() => return Err(halt),
            Some(_) => self.lane.watermark = Timestamp::MAX,
            None if self.lane.has_stepped => self.lane.is_dry = true,
            None => self.step(run),
        }
        Ok(Origin::NONE)
    }

    fn step(&mut self, run: &Run) {
        let rows_before = run.status().summary.records_in;
        let lane = &mut self.lane;
        lane.has_stepped = true;
        lane.progress = self.job.step().unwrap_or_else(|halt| {
            self.halt = Some(drain(&mut self.job, halt));
            Progress::Done
        });
        if run.status().summary.records_in != rows_before {
            lane.silent_since = None;
        }
        if let (Progress::Waiting, Some(idle)) = (lane.progress, self.nature.idle) {
            let now = run.clock.now();
            let idle_from = *lane.silent_since.get_or_insert(now) + idle;
            if now >= idle_from {
                lane.progress = Progress::Idle;
            } else {
                run.wake_at(idle_from);
            }
        }
    }
}

/// The job that merges two inputs into records of type `U`.
pub(crate) struct Merge<A, JA, B, JB, U, W, D> {
    left: Input<A, JA>,
    right: Input<B, JB>,
    wrap: W,
    out: Relay<U, D>,
    watermark: Timestamp,
    /// Whether to wait for the input that is behind.
    waits: bool,
    run: Rc<Run>,
}

impl<A, JA: Job, B, JB: Job, U: Send, W: Fn(Either<A, B>) -> U, D: Downstream<U>>
    Merge<A, JA, B, JB, U, W, D>
{
    pub(crate) fn new(
        left: Input<A, JA>,
        right: Input<B, JB>,
        wrap: W,
        down: D,
        run: &Rc<Run>,
    ) -> Self {
        let waits = left
            .nature
            .clone()
            .merge(right.nature.clone())
            .merges_by_watermark();
        Self {
            left,
            right,
            wrap,
            out: Relay::new(down, run),
            watermark: Timestamp::MIN,
            waits,
            run: Rc::clone(run),
        }
    }

    fn lanes(&self) -> [Lane; 2] {
        [self.left.lane, self.right.lane]
    }

    /// The input to read next, or `Err` with the dry one that must be waited for, if any.
    fn choose(&self) -> Result<usize, Option<usize>> {
        let lanes = self.lanes();
        let lower = usize::from(lanes[1].watermark < lanes[0].watermark);
        for index in [lower, 1 - lower] {
            match lanes[index] {
                lane if !lane.is_dry && !lane.has_ended() => return Ok(index),
                lane if self.waits && lane.holds_back() => return Err(Some(index)),
                _ => {}
            }
        }
        Err(None)
    }

    fn merged_watermark(&self) -> Timestamp {
        let lanes = self.lanes().into_iter();
        let holding = lanes
            .clone()
            .filter(|lane| lane.holds_back())
            .map(|lane| lane.watermark)
            .min();
        // When all are idle, time stands where the furthest left it.
        let idle = || {
            lanes
                .filter(|lane| !lane.has_ended())
                .map(|lane| lane.watermark)
                .max()
        };
        holding.or_else(idle).unwrap_or(Timestamp::MAX)
    }
}

impl<A, JA: Job, B, JB: Job, U: Send, W: Fn(Either<A, B>) -> U, D: Downstream<U>> Job
    for Merge<A, JA, B, JB, U, W, D>
{
    fn step(&mut self) -> Result<Progress, Halt> {
        for lane in [&mut self.left.lane, &mut self.right.lane] {
            (lane.is_dry, lane.has_stepped) = (false, false);
        }
        self.run.status().held_back_by = None;
        let awaited = loop {
            let origin = match self.choose() {
                Ok(0) => self.left.read(
                    |record| (self.wrap)(Either::Left(record)),
                    &mut self.out,
                    &self.run,
                )?,
                Ok(_) => self.right.read(
                    |record| (self.wrap)(Either::Right(record)),
                    &mut self.out,
                    &self.run,
                )?,
                Err(awaited) => break awaited,
            };
            let watermark = self.merged_watermark();
            if watermark > self.watermark {
                self.watermark = watermark;
                self.out.watermark(watermark, origin)?;
            }
        };
        self.out.signal(&mut Signal::Flush)?;

        let lanes = self.lanes();
        let open = || lanes.iter().filter(|lane| !lane.has_ended());
        let progress = match awaited {
            Some(index) => lanes[index].progress,
            None if open().next().is_none() => Progress::Done,
            None if open().any(|lane| lane.progress == Progress::Busy) => Progress::Busy,
            None if open().all(|lane| lane.progress == Progress::Idle) => Progress::Idle,
            None => Progress::Waiting,
        };
        if let (Some(index), Progress::Waiting) = (awaited, progress) {
            let name = [&self.left.nature.name, &self.right.nature.name][index];
            self.run
                .status()
                .held_back_by
                .get_or_insert_with(|| format!("input {} ({name})", index + 1));
        }

        // Inputs in processing time set their alarms by this, so they must hear of a change.
        let mut due = Signal::Due(Timestamp::MAX);
        self.out.signal(&mut due)?;
        let has_changed = matches!(due, Signal::Due(due) if self.left.tray.due.replace(due).max(self.right.tray.due.replace(due)) > due);
        Ok(if has_changed && progress != Progress::Done {
            Progress::Busy
        } else {
            progress
        })
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            // The inputs are at rest between steps.
            Signal::Flush | Signal::Due(_) => self.out.signal(signal),
            Signal::Abort => self
                .left
                .job
                .signal(signal)
                .and(self.right.job.signal(signal))
                .and(self.out.signal(signal)),
            Signal::Close => {
                self.left.job.signal(signal)?;
                self.right.job.signal(signal)?;
                self.out.signal(signal)
            }
        }
    }
}
