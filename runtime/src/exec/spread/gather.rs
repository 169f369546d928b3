//! The stages that must see every record. They run on process 0.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::crossing::{Crossing, Route};
use crate::Error;
use crate::checkpoint::Storable;
use crate::cluster::Topic;
use crate::exec::durable::{ArmStage, Saved, Sent};
use crate::exec::{Downstream, MaxJump, Nature, ProcessingTime, Run, SortByTime, Take};
use crate::flow::{Flow, Halt, Reject};
use crate::operator::OnLate;

/// How often processing time moves. Process 0 has the clock, and cannot see what is due elsewhere.
const TICK: Duration = Duration::from_millis(10);

/// What the records are gathered for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gather {
    Order,
    Take,
    Clock,
    /// A stage that talks to its source about each record. Process 0 reads all of that source.
    Lanes,
}

impl<T, D> Route<T, D> for Gather {
    const GATHERS: bool = true;

    fn owner(_: &T, _: usize) -> usize {
        0
    }

    fn is_bypassed(&self) -> bool {
        *self == Self::Lanes
    }

    fn settle(&mut self, flow: Flow, _: u64, _: &mut D, run: &Run) -> Result<bool, Halt> {
        if *self == Self::Clock && run.team().index == 0 {
            run.wake_by(Some(Instant::now() + TICK));
        }
        match flow {
            Err(halt) if halt.is_error() || *self != Self::Take => Err(halt),
            _ if *self == Self::Take => Ok(run.team().share(Topic::Take, &flow.is_err())?[0]),
            _ => Ok(false),
        }
    }
}

impl Gather {
    fn before<T: Storable + Send, S: ArmStage<T, Saved>, D: Downstream<S::Out>>(
        self,
        stage: S,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, S, D>, Error> {
        Crossing::new(self, 0, input, stage.attach_armed(input, down, run)?, run)
    }
}

impl<T: Storable + Send> ArmStage<T, Sent> for Take {
    fn attach_armed<D: Downstream<T>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, D>, Error> {
        run.team().has_take.set(true);
        Gather::Take.before(self, input, down, run)
    }
}

impl<T: Storable + Send> ArmStage<T, Sent> for ProcessingTime {
    fn attach_armed<D: Downstream<T>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, D>, Error> {
        Gather::Clock.before(self, input, down, run)
    }
}

impl<T: Storable + Send, L: OnLate<T, T>> ArmStage<T, Sent> for SortByTime<L> {
    fn attach_armed<D: Downstream<L::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, L, D>, Error> {
        Gather::Order.before(self, input, down, run)
    }
}

impl<T: Storable + Send> ArmStage<Result<T, Reject>, Sent> for MaxJump {
    fn attach_armed<D: Downstream<Self::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<Result<T, Reject>> + use<T, D>, Error> {
        let team = run.team();
        team.note(format!("`max_jump {:?}`", self.0));
        team.needs_all_lanes
            .set(team.needs_all_lanes.get() || input.has_lanes);
        let gather = if input.has_lanes {
            Gather::Lanes
        } else {
            Gather::Order
        };
        gather.before(self, input, down, run)
    }
}
