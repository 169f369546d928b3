//! Starts, saves and ends the run on all processes together.

use std::rc::Rc;

use crate::checkpoint::Checkpoint;
use crate::cluster::{Team, Topic, Wishes, decode, encode};
use crate::exec::{Control, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt};
use crate::sink::file::replaceable;
use crate::{Error, ErrorKind};

/// The outermost job. Without a cluster it only passes things on.
pub(crate) struct Lockstep<J> {
    job: J,
    run: Rc<Run>,
}

impl<J> Lockstep<J> {
    pub(crate) fn new(job: J, run: &Rc<Run>) -> Result<Self, Error> {
        run.team.iter().try_for_each(|team| join(team, run))?;
        Ok(Self {
            job,
            run: Rc::clone(run),
        })
    }
}

fn join(team: &Team, run: &Run) -> Result<(), Error> {
    if team.has_take.get() && team.has_branch.get() {
        return Err(Error::invalid(
            "a cluster cannot run `take` in a pipeline that has a branch: other processes would send it records from past the last one taken",
        )
        .with_mend("remove `take`, or the `tee`, `divert`, `on_error` or `on_late` with a branch"));
    }
    run.ledger()
        .facts()
        .into_iter()
        .for_each(|fact| team.note(fact));
    let outputs = Vec::from_iter(
        run.files
            .borrow()
            .written
            .iter()
            .filter_map(|path| replaceable(path)),
    );
    team.join(&outputs, &run.waker)
}

/// Tells the others, if it is a failure.
fn announce(halt: Halt, team: &Team, run: &Run) -> Halt {
    let Some(error) = halt.into_error(&run.inputs) else {
        return Halt::done();
    };
    team.leave(Some(match error.kind() {
        ErrorKind::Cluster => error.to_string(),
        _ => format!("{} has failed: {error}", team.name(team.index)),
    }));
    error.into()
}

impl<J: Job> Job for Lockstep<J> {
    fn step(&mut self) -> Result<Progress, Halt> {
        let Some(team) = &self.run.team else {
            return self.job.step();
        };
        team.tickets.clear();
        let progress = self
            .job
            .step()
            .map_err(|halt| announce(halt, team, &self.run))?;
        if progress != Progress::Busy {
            team.rest();
        }
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        let (Some(team), Signal::Close) = (&self.run.team, &*signal) else {
            return self.job.signal(signal);
        };
        // No sink is closed unless all have their results, and no run succeeds unless all are closed.
        let mut close = || {
            team.meet(Topic::Close)?;
            self.job.signal(signal)?;
            Ok(team.meet(Topic::Close)?)
        };
        close().map_err(|halt| announce(halt, team, &self.run))?;
        team.leave(None);
        Ok(())
    }
}

impl Run {
    /// Begins a round. Returns whether to take a checkpoint, given whether this process wants one.
    pub(crate) fn agree(&self, saves: bool) -> Result<bool, Error> {
        let (Some(team), control) = (&self.team, self.control.as_ref()) else {
            return Ok(saves);
        };
        let own = Wishes {
            finishes: control.is_some_and(Control::is_finishing),
            suspends: control.is_some_and(Control::is_suspending),
            saves,
            holds_results: self.ledger().holds_results.get(),
        };
        let all = team.share(Topic::Round, &own)?;
        let any = |wish: fn(&Wishes) -> bool| all.iter().any(wish);
        team.wishes.set(Wishes {
            finishes: any(|wishes| wishes.finishes),
            suspends: any(|wishes| wishes.suspends),
            ..own
        });
        Ok(any(|wishes| wishes.saves) && !any(|wishes| wishes.holds_results))
    }

    /// Has process 0 write every process's part of a checkpoint as one, and waits until it has.
    pub(crate) fn write_together(&self, mut checkpoint: Checkpoint) -> Result<(), Error> {
        let Some(team) = &self.team else {
            return self.ledger().write(&checkpoint);
        };
        let mut letters = vec![Vec::new(); team.processes];
        if team.index > 0 {
            letters[0].push(encode(&checkpoint)?);
        }
        let letters = team.exchange(Topic::Checkpoint, letters)?;
        if team.index == 0 {
            for block in letters.into_iter().flatten() {
                let other: Checkpoint = decode(&block)?;
                checkpoint.summaries.extend(other.summaries);
                checkpoint.parts.extend(other.parts);
            }
            self.ledger().write(&checkpoint)?;
        }
        team.meet(Topic::Checkpoint)
    }
}
