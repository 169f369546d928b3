//! Connects a pipeline so that its state can be saved. The serde bounds are here and nowhere else.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::keeper::Keeper;
use super::{Durability, Replay};
use crate::exec::{
    Body, Downstream, End, Fused, Head, Input, Job, Merge, Nature, Run, Settings, Sidetrack, Split,
    Stage,
};
use crate::pipeline::{Chain, Inlet, Read, Runnable, Then, Timedness, Union, WithSettings};
use crate::plan::{Plan, Step};
use crate::{Either, Error, Pipeline};

/// A [`Pipeline`] that can have `.checkpoint` and `.cluster`: its sources can be read again, and its
/// keys, its state and what its keyed stages read of each record are `Serialize + Deserialize`.
///
/// ```
/// use fuseline::prelude::*;
///
/// fn totals() -> impl Pipeline<Item = (bool, u64)> + Durable {
///     pipeline!(1..=4_u32 | key_by(|n| n % 2 == 0) | aggregate(Sum))
/// }
///
/// let folder = tempfile::tempdir()?;
/// let totals = totals().checkpoint(&folder, std::time::Duration::from_secs(1)).collect()?;
/// assert_eq!(totals, [(false, 1), (true, 2), (false, 4), (true, 6)]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub trait Durable: Arm<Saved> + Arm<Sent> {}

impl<P: Arm<Saved> + Arm<Sent>> Durable for P {}

/// What can be put in a checkpoint, or sent to another process.
#[diagnostic::on_unimplemented(
    message = "this pipeline keeps `{Self}`, which cannot be saved",
    label = "needs `Serialize` and `Deserialize`",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to your own type in it, and let it own its data"
)]
pub trait Storable: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Storable for T {}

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

/// A pipeline that can be connected for `M`.
#[diagnostic::on_unimplemented(
    message = "this pipeline is not known to be durable",
    note = "a function's pipeline keeps `.checkpoint` and `.cluster` as `impl Pipeline<Item = T> + Durable`"
)]
pub trait Arm<M>: Pipeline {
    /// As [`Pipeline::connect`].
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<Self, M, D>, Error>;
}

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

/// A pipeline with `.checkpoint` or `.cluster`, or a branch or a stage of one.
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
pub struct Armed<P, M> {
    inner: P,
    durability: Durability,
    mode: PhantomData<M>,
}

impl<P> Armed<P, Saved> {
    pub(crate) fn checkpoint(pipeline: P, folder: PathBuf, every: Duration) -> Self {
        Self::new(
            pipeline,
            Durability {
                checkpoint: Some((folder, every)),
                ..Durability::default()
            },
        )
    }
}

#[cfg(feature = "cluster")]
impl<P> Armed<P, Sent> {
    pub(crate) fn cluster(pipeline: P, cluster: crate::Cluster) -> Self {
        Self::new(
            pipeline,
            Durability {
                cluster: Some(cluster),
                ..Durability::default()
            },
        )
    }
}

impl<P, M> Armed<P, M> {
    pub(super) fn new(inner: P, durability: Durability) -> Self {
        Self {
            inner,
            durability,
            mode: PhantomData,
        }
    }
}

impl<P: Arm<M>, M> Pipeline for Armed<P, M> {
    type Item = P::Item;
    type Time = P::Time;

    fn nature(&self) -> Nature {
        self.inner.nature()
    }

    fn settings(&self) -> Settings {
        let own = Settings {
            durability: self.durability.clone(),
            ..Settings::default()
        };
        own.or(self.inner.settings())
    }

    fn add_to(&self, plan: &mut Plan) -> Step {
        self.inner.add_to(plan)
    }

    fn connect<D: Downstream<P::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, M, D>, Error> {
        let job = Keeper::new(run, || self.inner.connect_armed(down, run))?;
        #[cfg(feature = "cluster")]
        let job = crate::exec::Lockstep::new(job, run)?;
        Ok(job)
    }
}

impl<P: Arm<Saved> + Arm<M>, M> Arm<M> for Armed<P, Saved> {
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, M, D>, Error> {
        Arm::<M>::connect_armed(self.inner, down, run)
    }
}

/// What is armed for a cluster is armed for checkpoints.
impl<P: Arm<Sent>, M> Arm<M> for Armed<P, Sent> {
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, M, D>, Error> {
        self.inner.connect_armed(down, run)
    }
}

impl<S: Replay, M: Mode> Arm<M> for Read<S> {
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<S, M, D>, Error> {
        let is_live = self.is_live();
        run.files.borrow_mut().read(self.source.files())?;
        Head::resume(self.source, is_live, down, run)
    }
}

impl<P: Arm<M>, S: ArmStage<P::Item, M>, M> Arm<M> for Then<P, S> {
    fn connect_armed<D: Downstream<S::Out>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, S, M, D>, Error> {
        let stage = self.1.attach_armed(&self.0.nature(), down, run)?;
        self.0.connect_armed(stage, run)
    }
}

impl<A, B, W, U: Send, M: Mode> Arm<M> for Union<A, B, W>
where
    A: Arm<M, Item: Storable + Send>,
    B: Arm<M, Item: Storable + Send>,
    W: Fn(Either<A::Item, B::Item>) -> U,
{
    fn connect_armed<D: Downstream<U>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<A, B, W, U, M, D>, Error> {
        let (left, right) = (self.left.nature(), self.right.nature());
        let left = Input::connect(left, |inbox| self.left.connect_armed(inbox, run))?;
        let right = Input::connect(right, |inbox| self.right.connect_armed(inbox, run))?;
        Merge::new(left, right, self.wrap, down, run).resume(self.label)
    }
}

impl<P: Arm<M>, T: Timedness, M> Arm<M> for WithSettings<P, T> {
    fn connect_armed<D: Downstream<P::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, T, M, D>, Error> {
        self.pipeline.connect_armed(down, run)
    }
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

impl<T, A: Send, X: Sidetrack<A>, C, E, M> ArmStage<Result<T, A>, M> for Split<Runnable<C, E>, X>
where
    C: ArmChain<X::Out, M>,
    E: End<C::Item>,
{
    fn attach_armed<D: Downstream<T>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<Result<T, A>> + use<T, A, X, C, E, M, D>, Error> {
        let Self {
            branch,
            sidetrack,
            label,
        } = self;
        #[cfg(feature = "cluster")]
        if let Some(team) = &run.team {
            team.has_branch.set(true);
            team.note(format!("`{label}`"));
        }
        let branch = Runnable::new(branch.pipeline.arm(), branch.end);
        Split {
            branch,
            sidetrack,
            label,
        }
        .attach(input, down, run)
    }
}

/// The stages of a branch, if each can be armed.
pub trait ArmChain<T, M>: Chain<T> {
    /// The same stages, armed.
    type Armed: Chain<T, Item = Self::Item>;

    /// Arms them.
    fn arm(self) -> Self::Armed;
}

impl<T, M> ArmChain<T, M> for Inlet {
    type Armed = Self;

    fn arm(self) -> Self {
        self
    }
}

impl<T, M, C: ArmChain<T, M>, S: ArmStage<C::Item, M>> ArmChain<T, M> for Then<C, S> {
    type Armed = Then<C::Armed, Armed<S, M>>;

    fn arm(self) -> Self::Armed {
        Then(self.0.arm(), Armed::new(self.1, Durability::default()))
    }
}

impl<T, S: ArmStage<T, M>, M> Stage<T> for Armed<S, M> {
    type Out = S::Out;

    fn nature(&self, input: Nature) -> Nature {
        self.inner.nature(input)
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        self.inner.explain(plan, input)
    }

    fn attach<D: Downstream<S::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, S, M, D>, Error> {
        self.inner.attach_armed(input, down, run)
    }
}
