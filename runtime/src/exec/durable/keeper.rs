//! Decides when to take a checkpoint, and takes it.

use std::rc::Rc;
use std::time::Instant;

use crate::checkpoint::Ledger;
use crate::exec::{Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt};
use crate::{Error, Summary};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unstarted,
    Running,
    /// The input has ended. `.iter()` hands out the last results before the next step.
    Drained,
    /// Suspended, or finished by an earlier run: nothing is to fire, close or change.
    Stopped,
}

/// The outermost job of an armed pipeline. It saves before a step and not after, for the sake of
/// results that are handed out between steps.
pub(crate) struct Keeper<J> {
    job: J,
    run: Rc<Run>,
    ledger: Rc<Ledger>,
    phase: Phase,

    /// When the last checkpoint was done, and the counts then.
    last: (Instant, Summary),
}

impl<J: Job> Keeper<J> {
    pub(crate) fn new(
        run: &Rc<Run>,
        connect: impl FnOnce() -> Result<J, Error>,
    ) -> Result<Self, Error> {
        let ledger = Rc::clone(run.ledger());
        let (inputs, summary) = ledger.inheritance();
        run.inputs.restore(inputs);
        let job = connect()?;
        ledger.retire()?;
        run.status().summary += summary;
        Ok(Self {
            job,
            run: Rc::clone(run),
            ledger,
            phase: Phase::Unstarted,
            last: (Instant::now(), run.status().summary),
        })
    }

    /// Nothing outside has been touched before this. The first checkpoint pins where the job starts.
    fn start(&mut self) -> Flow {
        if self.ledger.is_finished.get() {
            self.phase = Phase::Stopped;
            return Ok(());
        }
        event!(
            INFO,
            resumes = self.ledger.resumes.is_some(),
            "checkpoints are on"
        );
        self.phase = Phase::Running;
        self.ledger.cut_back()?;
        self.job.signal(&mut Signal::Open)?;
        if self.ledger.resumes.is_none() {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// When the next checkpoint should be taken, if a record has come or gone since the last. The
    /// watermark is no news, as processing time moves with each waking.
    fn due(&self) -> Option<Instant> {
        let (time, summary) = self.last;
        let has_news = self.run.status().summary != summary;
        time.checked_add(self.ledger.every)
            .filter(|_| has_news && !self.ledger.holds_results.get())
    }

    fn checkpoint(&mut self) -> Flow {
        if !self.ledger.takes_checkpoints() {
            return Ok(());
        }
        let saved = self.job.signal(&mut Signal::Save);
        let checkpoint = self
            .ledger
            .collect(self.run.inputs.names(), self.run.status().summary);
        saved?;
        if !self.ledger.is_doomed.take() {
            #[cfg(feature = "cluster")]
            self.run.write_together(checkpoint)?;
            #[cfg(not(feature = "cluster"))]
            self.ledger.write(&checkpoint)?;
            event!(
                DEBUG,
                records = self.run.status().summary.records_in,
                "checkpoint taken"
            );
            self.job.signal(&mut Signal::Committed)?;
        }
        self.last = (Instant::now(), self.run.status().summary);
        Ok(())
    }
}

impl<J: Job> Job for Keeper<J> {
    fn step(&mut self) -> Result<Progress, Halt> {
        if self.phase == Phase::Unstarted {
            self.start()?;
        }
        if self.phase != Phase::Running {
            return Ok(Progress::Done);
        }
        let is_due = self.due().is_some_and(|due| due <= Instant::now());
        #[cfg(feature = "cluster")]
        let is_due = self.run.agree(is_due)?;
        if self.run.is_suspending() {
            if !self.ledger.takes_checkpoints() {
                return Err(super::nowhere_to_suspend().into());
            }
            self.checkpoint()?;
            self.phase = Phase::Stopped;
            let mut status = self.run.status();
            status.summary = Summary {
                is_suspended: true,
                ..status.summary
            };
            return Ok(Progress::Done);
        }
        if is_due {
            self.checkpoint()?;
        }
        let progress = self.job.step()?;
        if progress == Progress::Done {
            self.phase = Phase::Drained;
            return Ok(Progress::Busy);
        }
        self.run.wake_by(self.due());
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            Signal::Close if self.phase == Phase::Stopped => self.job.signal(&mut Signal::Suspend),
            Signal::Close => {
                self.job.signal(signal)?;
                self.ledger.is_finished.set(true);
                self.checkpoint()
            }
            _ => self.job.signal(signal),
        }
    }
}
