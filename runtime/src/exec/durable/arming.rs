//! A second way to attach a stage, whose bounds ask that its state can be saved.

use std::rc::Rc;

use crate::Error;
use crate::checkpoint::Storable;
use crate::exec::{Body, Downstream, Fused, Nature, Run, Stage};

/// What a pipeline that runs in one process is armed for.
pub trait Mode {}

/// Checkpoints, in one process.
pub struct Saved;

/// A cluster, with or without checkpoints.
pub struct Sent;

impl Mode for Saved {}

/// With the feature, `exec::spread` has its own sources, merges and serial stages.
#[cfg(not(feature = "cluster"))]
impl Mode for Sent {}

/// A mode that can bring records of type `T` to one process.
pub trait Moves<T> {}

impl<T> Moves<T> for Saved {}

impl<T: Storable> Moves<T> for Sent {}

/// A stage that can be attached for `M`.
pub trait ArmStage<T, M>: Stage<T> {
    /// As [`Stage::attach`].
    fn attach_armed<D: Downstream<Self::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<Self, T, M, D>, Error>;
}

impl<T, B: Body<T>, M> ArmStage<T, M> for Fused<B> {
    fn attach_armed<D: Downstream<B::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, B, M, D>, Error> {
        #[cfg(feature = "cluster")]
        if let Some(team) = &run.team {
            let time = self.event_time.map(|time| (time.max_delay, time.idle));
            let time =
                time.map(|(delay, idle)| format!(" with max_delay {delay:?} and idle {idle:?}"));
            team.note(format!("`{}`{}", self.label, time.unwrap_or_default()));
        }
        self.attach(input, down, run)
    }
}
