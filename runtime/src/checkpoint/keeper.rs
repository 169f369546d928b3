//! Decides when to take a checkpoint, and takes it.

use std::mem::take;
use std::rc::Rc;
use std::time::Instant;

use super::folder::{Checkpoint, Part};
use super::{Ledger, outputs};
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
pub(super) struct Keeper<J> {
    job: J,
    run: Rc<Run>,
    ledger: Rc<Ledger>,
    phase: Phase,
    /// The outputs of earlier runs that this one does not write.
    retired: Vec<Part>,
    /// When the last checkpoint was done, and the counts then.
    last: (Instant, Summary),
}

impl<J: Job> Keeper<J> {
    pub(super) fn new(
        run: &Rc<Run>,
        connect: impl FnOnce() -> Result<J, Error>,
    ) -> Result<Self, Error> {
        let ledger = Rc::clone(Ledger::of(run));
        run.inputs
            .restore(take(&mut ledger.earlier.borrow_mut().inputs));
        let job = connect()?;
        let retired = outputs::retire(&ledger)?;
        let summaries = take(&mut ledger.earlier.borrow_mut().summaries);
        for summary in summaries
            .into_iter()
            .skip(ledger.process)
            .step_by(ledger.processes)
        {
            run.status().summary += summary;
        }
        Ok(Self {
            job,
            run: Rc::clone(run),
            ledger,
            phase: Phase::Unstarted,
            retired,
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
        outputs::cut_back(&mut self.retired)?;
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
        let Some(folder) = &self.ledger.folder else {
            return Ok(());
        };
        let saved = self.job.signal(&mut Signal::Save);
        let mut parts = self.ledger.parts.borrow_mut();
        let filled = parts.iter_mut().map(|part| {
            let (blocks, file) = (take(&mut part.blocks), part.file.take());
            Part {
                blocks,
                file,
                ..part.clone()
            }
        });
        let checkpoint = Checkpoint {
            is_finished: self.ledger.is_finished.get(),
            inputs: self.run.inputs.names_from(0),
            summaries: vec![self.run.status().summary],
            parts: filled.chain(self.retired.iter().cloned()).collect(),
        };
        drop(parts);
        saved?;
        if !self.ledger.is_doomed.take() {
            #[cfg(feature = "cluster")]
            self.run
                .write_together(checkpoint, |whole| folder.write(whole))?;
            #[cfg(not(feature = "cluster"))]
            folder.write(&checkpoint)?;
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
