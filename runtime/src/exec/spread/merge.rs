//! Two inputs, merged on process 0. It tells the others which input to step with it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::crossing::Crossing;
use super::gather::Gather;
use crate::checkpoint::Storable;
use crate::cluster::{Topic, Turn, failure};
use crate::exec::union::Inbox;
use crate::exec::{Downstream, Input, Job, Merge, Nature, Progress, Run, Signal};
use crate::flow::{Flow, Halt};

use crate::{Either, Error};

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) enum Cue {
    StepLeft,
    StepRight,
    End(Progress),
}

/// An input's job, as the merge on process 0 has it.
pub(crate) struct Cued<J> {
    job: Rc<RefCell<J>>,
    cue: Cue,
    /// The merge would keep an error until its turn, and the others cannot wait for that.
    error: Rc<Cell<Option<Halt>>>,
    run: Rc<Run>,
}

impl<J: Job> Cued<J> {
    fn step_all(&self) -> Result<Progress, Halt> {
        self.error.take().map_or(Ok(()), Err)?;
        self.run.team().share(Topic::Merge, &Some(self.cue))?;
        self.job.borrow_mut().step()
    }
}

impl<J: Job> Job for Cued<J> {
    fn step(&mut self) -> Result<Progress, Halt> {
        self.step_all().map_err(|halt| {
            if !halt.is_error() {
                return halt;
            }
            self.error.set(Some(halt));
            failure("an input has failed").into()
        })
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            // It has crossed at the end of its own step.
            Signal::Cross(_) => Ok(()),
            _ => self.job.borrow_mut().signal(signal),
        }
    }
}

struct Merging<L, R, M> {
    left: Rc<RefCell<L>>,
    right: Rc<RefCell<R>>,
    merge: M,
    error: Rc<Cell<Option<Halt>>>,
    run: Rc<Run>,
}

impl<L: Job, R: Job, M: Job> Merging<L, R, M> {
    fn lead(&mut self) -> Result<Progress, Halt> {
        let progress = self.merge.step();
        let progress = self.error.take().map_or(progress, Err)?;
        self.run
            .team()
            .share(Topic::Merge, &Some(Cue::End(progress)))?;
        Ok(progress)
    }

    fn follow(&mut self) -> Result<Progress, Halt> {
        loop {
            let stepped = match self.run.team().share(Topic::Merge, &None)?.swap_remove(0) {
                Some(Cue::StepLeft) => self.left.borrow_mut().step(),
                Some(Cue::StepRight) => self.right.borrow_mut().step(),
                Some(Cue::End(progress)) => return Ok(progress),
                None => unreachable!("process 0 leads"),
            };
            // A `take` ends only its own input.
            stepped.err().filter(Halt::is_error).map_or(Ok(()), Err)?;
        }
    }
}

impl<L: Job, R: Job, M: Job> Job for Merging<L, R, M> {
    fn step(&mut self) -> Result<Progress, Halt> {
        let progress = if self.run.team().index == 0 {
            self.lead()
        } else {
            self.follow()
        }?;
        self.merge.signal(&mut Signal::Cross(Turn::LAST))?;
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.merge.signal(signal)
    }
}

/// Puts a merge together.
pub(crate) struct Cues {
    error: Rc<Cell<Option<Halt>>>,
    run: Rc<Run>,
}

/// The way of an input's records to process 0.
type Inbound<T> = Crossing<T, Gather, Inbox<T>>;

/// An input of the merge, and its job again, for the processes that only follow.
type Side<T, J> = (Input<T, Cued<J>>, Rc<RefCell<J>>);

impl Cues {
    pub(crate) fn new(run: &Rc<Run>) -> Self {
        Self {
            error: Rc::default(),
            run: Rc::clone(run),
        }
    }

    pub(crate) fn input<T: Storable + Send, J: Job>(
        &self,
        cue: Cue,
        nature: Nature,
        connect: impl FnOnce(Inbound<T>) -> Result<J, Error>,
    ) -> Result<Side<T, J>, Error> {
        // The merge judges idleness by what process 0 has read.
        self.run.team().needs_all_lanes.set(true);
        let mut job = None;
        let input = Input::connect(nature.clone(), |inbox| {
            let crossing = Crossing::new(Gather::Order, 0, &nature, inbox, &self.run)?;
            Ok(Cued {
                job: Rc::clone(job.insert(Rc::new(RefCell::new(connect(crossing)?)))),
                cue,
                error: Rc::clone(&self.error),
                run: Rc::clone(&self.run),
            })
        })?;
        Ok((input, job.expect("it is connected")))
    }

    pub(crate) fn merge<A, JA: Job, B, JB: Job, U: Send, W, D: Downstream<U>>(
        self,
        (first, left): Side<A, JA>,
        (second, right): Side<B, JB>,
        wrap: W,
        label: &str,
        down: D,
    ) -> Result<impl Job + use<A, JA, B, JB, U, W, D>, Error>
    where
        A: Storable + Send,
        B: Storable + Send,
        W: Fn(Either<A, B>) -> U,
    {
        Ok(Merging {
            left,
            right,
            merge: Merge::new(first, second, wrap, down, &self.run).resume(label)?,
            error: self.error,
            run: self.run,
        })
    }
}
