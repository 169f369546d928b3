//! Two inputs, merged on process 0. It tells the others which input to step with it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::crossing::Crossing;
use super::gather::Gather;
use crate::checkpoint::{Arm, Sent, Storable};
use crate::cluster::{Topic, Turn, failure};
use crate::exec::{Downstream, Input, Job, Merge, Progress, Run, Signal};
use crate::flow::{Flow, Halt};
use crate::pipeline::Union;
use crate::{Either, Error};

#[derive(serde::Serialize, serde::Deserialize)]
enum Cue {
    StepLeft,
    StepRight,
    End(Progress),
}

/// An input's job, as the merge on process 0 has it.
struct Cued<J> {
    job: Rc<RefCell<J>>,
    is_left: bool,
    /// The merge would keep an error until its turn, and the others cannot wait for that.
    error: Rc<Cell<Option<Halt>>>,
    run: Rc<Run>,
}

impl<J: Job> Cued<J> {
    fn step_all(&self) -> Result<Progress, Halt> {
        self.error.take().map_or(Ok(()), Err)?;
        let cue = if self.is_left {
            Cue::StepLeft
        } else {
            Cue::StepRight
        };
        self.run.team().share(Topic::Merge, &Some(cue))?;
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

fn connect<P: Arm<Sent, Item: Storable + Send>, D: Downstream<P::Item>>(
    input: P,
    inbox: D,
    run: &Rc<Run>,
) -> Result<Rc<RefCell<impl Job + use<P, D>>>, Error> {
    // The merge judges idleness by what process 0 has read.
    run.team().needs_all_lanes.set(true);
    let crossing = Crossing::new(Gather::Order, 0, &input.nature(), inbox, run)?;
    Ok(Rc::new(RefCell::new(input.connect_armed(crossing, run)?)))
}

impl<A, B, W, U: Send> Arm<Sent> for Union<A, B, W>
where
    A: Arm<Sent, Item: Storable + Send>,
    B: Arm<Sent, Item: Storable + Send>,
    W: Fn(Either<A::Item, B::Item>) -> U,
{
    fn connect_armed<D: Downstream<U>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<A, B, W, U, D>, Error> {
        let (error, mut left, mut right) = (Rc::default(), None, None);
        let first = Input::connect(self.left.nature(), |inbox| {
            let job = Rc::clone(left.insert(connect(self.left, inbox, run)?));
            Ok(Cued {
                job,
                is_left: true,
                error: Rc::clone(&error),
                run: Rc::clone(run),
            })
        })?;
        let second = Input::connect(self.right.nature(), |inbox| {
            let job = Rc::clone(right.insert(connect(self.right, inbox, run)?));
            Ok(Cued {
                job,
                is_left: false,
                error: Rc::clone(&error),
                run: Rc::clone(run),
            })
        })?;
        let (left, right) = left.zip(right).expect("both are connected");
        Ok(Merging {
            left,
            right,
            merge: Merge::new(first, second, self.wrap, down, run).resume(self.label)?,
            error,
            run: Rc::clone(run),
        })
    }
}
