//! Connects a pipeline a second way, so that its state can be saved. Only this way asks for serde.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::{Chain, Inlet, LazyPipeline, Pipeline, Read, Runnable, Then, Timedness, Union};
use crate::checkpoint::Storable;
use crate::exec::durable::{ArmStage, Durability, Keeper, Mode, Saved, Sent};
use crate::exec::{
    Downstream, End, Head, Input, Job, Merge, Nature, Run, Settings, Sidetrack, Split, Stage,
};
use crate::plan::{Plan, Step};
use crate::source::Replay;
use crate::{Either, Error};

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

/// A pipeline with `.checkpoint` or `.cluster`. [`Durable`] has an example.
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
pub struct DurablePipeline<P, M> {
    inner: P,
    durability: Durability,
    mode: PhantomData<M>,
}

impl<P> DurablePipeline<P, Saved> {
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
impl<P> DurablePipeline<P, Sent> {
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

impl<P, M> DurablePipeline<P, M> {
    fn new(inner: P, durability: Durability) -> Self {
        Self {
            inner,
            durability,
            mode: PhantomData,
        }
    }
}

impl<P: Arm<M>, M> Pipeline for DurablePipeline<P, M> {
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

impl<P: Arm<Saved> + Arm<M>, M> Arm<M> for DurablePipeline<P, Saved> {
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, M, D>, Error> {
        Arm::<M>::connect_armed(self.inner, down, run)
    }
}

/// What is armed for a cluster is armed for checkpoints.
impl<P: Arm<Sent>, M> Arm<M> for DurablePipeline<P, Sent> {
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

#[cfg(feature = "cluster")]
impl<S: Replay> Arm<Sent> for Read<S> {
    fn connect_armed<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<S, D>, Error> {
        let is_live = self.is_live();
        run.files.borrow_mut().read(self.source.files())?;
        crate::exec::Rounds::resume(self.source, is_live, down, run)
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

#[cfg(feature = "cluster")]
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
        use crate::exec::{Cue, Cues};

        let (left, right) = (self.left.nature(), self.right.nature());
        let cues = Cues::new(run);
        let left = cues.input(Cue::StepLeft, left, |inbox| {
            self.left.connect_armed(inbox, run)
        })?;
        let right = cues.input(Cue::StepRight, right, |inbox| {
            self.right.connect_armed(inbox, run)
        })?;
        cues.merge(left, right, self.wrap, self.label, down)
    }
}

impl<P: Arm<M>, T: Timedness, M> Arm<M> for LazyPipeline<P, T> {
    fn connect_armed<D: Downstream<P::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, T, M, D>, Error> {
        self.pipeline.connect_armed(down, run)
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
    type Armed = Then<C::Armed, ArmedStage<S, M>>;

    fn arm(self) -> Self::Armed {
        Then(self.0.arm(), ArmedStage(self.1, PhantomData))
    }
}

/// A stage of a branch of a durable pipeline.
pub struct ArmedStage<S, M>(S, PhantomData<M>);

impl<T, S: ArmStage<T, M>, M> Stage<T> for ArmedStage<S, M> {
    type Out = S::Out;

    fn nature(&self, input: Nature) -> Nature {
        self.0.nature(input)
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        self.0.explain(plan, input)
    }

    fn attach<D: Downstream<S::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, S, M, D>, Error> {
        self.0.attach_armed(input, down, run)
    }
}
