//! One run of a pipeline: what its stages share, and the loop that steps it.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use super::files::Files;
use super::pool::Pool;
use super::{Control, Job, Progress, Signal, Status, Strategy, Tuning};
#[cfg(feature = "cluster")]
use crate::cluster::Team;
use crate::flow::Halt;
use crate::place::Inputs;
use crate::time::Clock;
use crate::{Error, Summary, Timestamp};

/// What the methods of a pipeline have set.
#[derive(Clone, Default)]
pub struct Settings {
    pub(crate) threads: Option<usize>,
    pub(crate) control: Option<Control>,
    pub(crate) clock: Option<Clock>,
    pub(crate) tuning: Option<Tuning>,
    pub(crate) shows_progress: bool,
    #[cfg(feature = "checkpoint")]
    pub(crate) durability: super::durable::Durability,
}

impl Settings {
    /// These, and `inner`'s where these are silent.
    pub(crate) fn or(self, inner: Self) -> Self {
        Self {
            threads: self.threads.or(inner.threads),
            control: self.control.or(inner.control),
            clock: self.clock.or(inner.clock),
            tuning: self.tuning.or(inner.tuning),
            shows_progress: self.shows_progress || inner.shows_progress,
            #[cfg(feature = "checkpoint")]
            durability: self.durability.or(inner.durability),
        }
    }

    /// These, as a longer pipeline inherits them.
    pub(crate) fn inherited(self) -> Self {
        Self {
            #[cfg(feature = "checkpoint")]
            durability: self.durability.inherited(),
            ..self
        }
    }
}

/// What the stages of a run share. It stays on the calling thread.
pub struct Run {
    pub(crate) inputs: Inputs,
    pub(crate) files: RefCell<Files>,
    /// What the sinks of a failed run add to its error.
    pub(super) notes: RefCell<Vec<String>>,
    pub(super) pool: Pool,
    pub(super) tuning: Tuning,
    pub(super) clock: Clock,
    pub(super) waker: Waker,
    /// How many times as much of the input is likely to come as has been read.
    pub(super) to_come: Cell<f64>,
    /// When the run must wake, though nothing wakes it.
    pub(super) deadline: Cell<Option<Instant>>,
    #[cfg(feature = "progress")]
    pub(super) bar: Option<super::bar::Bar>,
    #[cfg(feature = "checkpoint")]
    pub(crate) ledger: Option<Rc<crate::checkpoint::Ledger>>,
    #[cfg(feature = "cluster")]
    pub(crate) team: Option<Team>,
    bell: Arc<Bell>,
    pub(super) control: Option<Control>,
    status: RefCell<Status>,
    dice: Cell<u64>,
}

/// Wakes the calling thread. The thread's own park token would not do: a closure that blocks on
/// a channel can use it up.
#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    rings: Condvar,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if !std::mem::replace(&mut *self.has_rung.lock().expect(UNPOISONED), true) {
            self.rings.notify_one();
        }
    }
}

const UNPOISONED: &str = "no panic while the bell is locked";

impl Bell {
    fn wait(&self, deadline: Option<Instant>) {
        let timeout = deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        let has_rung = self.has_rung.lock().expect(UNPOISONED);
        *self
            .rings
            .wait_timeout_while(has_rung, timeout, |has_rung| !*has_rung)
            .expect(UNPOISONED)
            .0 = false;
    }
}

impl Run {
    pub(crate) fn new(settings: Settings) -> Result<Rc<Self>, Error> {
        let bell = Arc::<Bell>::default();
        let waker = Waker::from(Arc::clone(&bell));
        settings
            .control
            .iter()
            .for_each(|control| control.enlist(&waker));
        #[cfg(feature = "cluster")]
        let team = settings
            .durability
            .cluster
            .as_ref()
            .map(Team::new)
            .transpose()?;
        let run = Rc::new(Self {
            #[cfg(feature = "cluster")]
            inputs: team.as_ref().map_or_else(Inputs::default, Team::inputs),
            #[cfg(not(feature = "cluster"))]
            inputs: Inputs::default(),
            files: RefCell::default(),
            notes: RefCell::default(),
            pool: Pool::new(settings.threads),
            tuning: settings.tuning.unwrap_or_default(),
            clock: settings.clock.unwrap_or_default(),
            waker,
            to_come: Cell::new(0.25),
            deadline: Cell::new(None),
            #[cfg(feature = "progress")]
            bar: settings
                .shows_progress
                .then(super::bar::Bar::on_terminal)
                .flatten(),
            bell,
            #[cfg(feature = "cluster")]
            team,
            #[cfg(feature = "checkpoint")]
            ledger: settings.durability.open()?,
            control: settings.control,
            status: RefCell::default(),
            dice: Cell::new(1),
        });
        run.pool.check().map(|()| run)
    }

    pub(super) fn is_finishing(&self) -> bool {
        #[cfg(feature = "cluster")]
        if let Some(team) = &self.team {
            return team.wishes.get().finishes;
        }
        self.control.as_ref().is_some_and(Control::is_finishing)
    }

    /// Says that a kill would lose the results so far, so no checkpoint may leave them behind.
    pub(super) fn hold_results(&self) {
        #[cfg(feature = "checkpoint")]
        self.ledger
            .iter()
            .for_each(|ledger| ledger.holds_results.set(true));
    }

    pub(crate) fn is_suspending(&self) -> bool {
        #[cfg(feature = "cluster")]
        if let Some(team) = &self.team {
            return team.wishes.get().suspends;
        }
        self.control.as_ref().is_some_and(Control::is_suspending)
    }

    pub(crate) fn status(&self) -> RefMut<'_, Status> {
        self.status.borrow_mut()
    }

    pub(super) fn report_watermark(&self, watermark: Timestamp) {
        self.status().watermark = Some(watermark).filter(|&watermark| watermark != Timestamp::MIN);
    }

    /// Wakes the run when its clock reaches `time`.
    pub(super) fn wake_at(&self, time: Timestamp) {
        let sleep = self.clock.sleep_until(time, &self.waker);
        self.wake_by(sleep.and_then(|sleep| Instant::now().checked_add(sleep)));
    }

    /// Under [`Strategy::Rotate`], a number below `sides`; the same ones in every run.
    pub(super) fn roll(&self, sides: usize) -> Option<usize> {
        (self.tuning.strategy == Some(Strategy::Rotate)).then(|| {
            self.dice.set(
                self.dice
                    .get()
                    .wrapping_mul(0x5851_f42d_4c95_7f2d)
                    .wrapping_add(1),
            );
            (self.dice.get() >> 33) as usize % sides
        })
    }

    pub(crate) fn wake_by(&self, deadline: Option<Instant>) {
        self.deadline
            .set(deadline.into_iter().chain(self.deadline.get()).min());
    }

    fn publish(&self) {
        if let Some(control) = &self.control {
            control.publish(self.status().clone(), &self.waker);
        }
    }
}

impl Drop for Run {
    /// Also after a panic, so that nobody waits on the status for ever.
    fn drop(&mut self) {
        self.status().has_ended = true;
        self.publish();
    }
}

/// Steps a job to its end. The work is done on a `dyn Job`, so that users do not compile it.
pub(crate) struct Driver<J: ?Sized> {
    run: Rc<Run>,
    progress: Progress,
    job: J,
}

impl<J: Job> Driver<J> {
    pub(crate) fn new(job: J, run: Rc<Run>) -> Self {
        event!(INFO, threads = run.pool.threads(), "run started");
        Self {
            job,
            run,
            progress: Progress::Busy,
        }
    }

    /// Waits for input if the last step found none, and takes a step. Returns the outcome once
    /// there is one.
    pub(crate) fn step(&mut self) -> Option<Result<Summary, Error>> {
        <Driver<dyn Job + '_>>::advance(self)
    }

    /// Wakes a step that is waiting for input.
    #[cfg(feature = "async")]
    pub(crate) fn waker(&self) -> &Waker {
        &self.run.waker
    }

    pub(crate) fn run(mut self) -> Result<Summary, Error> {
        loop {
            if let Some(outcome) = self.step() {
                return outcome;
            }
        }
    }
}

impl Driver<dyn Job + '_> {
    fn advance(&mut self) -> Option<Result<Summary, Error>> {
        let deadline = self.run.deadline.take();
        if self.progress != Progress::Busy {
            self.run.bell.wait(deadline);
        }
        #[cfg(feature = "checkpoint")]
        if self.run.ledger.is_none() && self.run.is_suspending() {
            let halt = super::durable::nowhere_to_suspend().into();
            return Some(self.wind_down(halt).inspect_err(failed));
        }
        match self.job.step() {
            Ok(Progress::Done) => return Some(self.close().inspect(ended).inspect_err(failed)),
            Ok(progress) => self.progress = progress,
            Err(halt) => return Some(self.wind_down(halt).inspect(ended).inspect_err(failed)),
        }
        self.run.publish();
        #[cfg(feature = "progress")]
        if let Some(bar) = &self.run.bar {
            self.run.wake_by(Some(bar.update(&self.run.status())));
        }
        None
    }

    fn close(&mut self) -> Result<Summary, Error> {
        match self
            .job
            .signal(&mut Signal::Close)
            .err()
            .and_then(|halt| halt.into_error(&self.run.inputs))
        {
            Some(error) => Err(error),
            None => Ok(self.run.status().summary),
        }
    }

    fn wind_down(&mut self, halt: Halt) -> Result<Summary, Error> {
        let Some(error) = drain(&mut self.job, halt).into_error(&self.run.inputs) else {
            return self.close();
        };
        // The first error is the one to report.
        drop(self.job.signal(&mut Signal::Abort));
        Err(error.with_notes(self.run.notes.take()))
    }
}

fn ended(summary: &Summary) {
    event!(INFO, summary = summary, "run ended");
}

pub(crate) fn failed(error: &Error) {
    event!(ERROR, error = error, "run failed");
}

/// Delivers what was complete when `job` halted. A halt on the way comes from a later stage, so
/// it is at an earlier record, and wins.
pub(super) fn drain(job: &mut dyn Job, mut halt: Halt) -> Halt {
    while let Err(earlier) = job.signal(&mut Signal::Flush) {
        halt = earlier;
    }
    halt
}
