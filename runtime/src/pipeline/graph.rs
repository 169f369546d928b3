//! The types that a pipeline is built of. Each holds the ones before it.

use std::marker::PhantomData;
use std::rc::Rc;

use super::{Pipeline, Timedness, Untimed};
use crate::exec::{
    Downstream, Head, Input, Job, Merge, Nature, Order, Run, Settings, Stage, Timing,
};
use crate::flow::Reject;
use crate::plan::{Plan, Step};
use crate::source::Source;
use crate::{Either, Error};

/// A source's rows, good and bad.
pub struct Read<S> {
    pub(crate) source: S,
    /// Asked once, since the answer may come from the file system.
    is_live: std::sync::OnceLock<bool>,
}

impl<S> Read<S> {
    /// Reads `source`.
    pub fn new(source: S) -> Self {
        Self {
            source,
            is_live: std::sync::OnceLock::new(),
        }
    }
}

impl<S: Source> Read<S> {
    pub(crate) fn is_live(&self) -> bool {
        *self.is_live.get_or_init(|| self.source.is_live())
    }
}

impl<S: Source> Pipeline for Read<S> {
    type Item = Result<S::Item, Reject>;
    type Time = Untimed;

    fn nature(&self) -> Nature {
        Nature {
            name: self.source.describe(),
            is_live: self.is_live(),
            timing: Timing::None,
            lead: None,
            idle: None,
            has_lanes: S::HAS_LANES,
            order: if S::HAS_LANES {
                Order::Lanes
            } else {
                Order::Chunks
            },
        }
    }

    fn settings(&self) -> Settings {
        Settings::default()
    }

    fn add_to(&self, plan: &mut Plan) -> Step {
        let note = if self.is_live() {
            "live: no record waits for a chunk to fill"
        } else {
            "finite"
        };
        plan.add(self.source.describe(), [], [note.into()])
    }

    fn connect<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<S, D>, Error> {
        let is_live = self.is_live();
        run.files.borrow_mut().read(self.source.files())?;
        Head::new(self.source, is_live, down, run)
    }
}

/// A pipeline or a `Chain`, and one more stage.
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
pub struct Then<P, S>(pub P, pub S);

impl<P: Pipeline, S: Stage<P::Item>> Pipeline for Then<P, S> {
    type Item = S::Out;
    type Time = P::Time;

    fn nature(&self) -> Nature {
        self.1.nature(self.0.nature())
    }

    fn settings(&self) -> Settings {
        self.0.settings().inherited()
    }

    fn add_to(&self, plan: &mut Plan) -> Step {
        let input = self.0.add_to(plan);
        self.1.explain(plan, input)
    }

    fn connect<D: Downstream<S::Out>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, S, D>, Error> {
        let stage = self.1.attach(&self.0.nature(), down, run)?;
        self.0.connect(stage, run)
    }
}

/// Two pipelines merged. `wrap` makes a record of either into one of the result.
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
pub struct Union<A, B, W> {
    /// The first input.
    pub left: A,
    /// The second input.
    pub right: B,
    /// `Either::into_inner` for `union`, and the identity for `connect` and joins.
    pub wrap: W,
    /// The stage's name.
    pub label: &'static str,
}

impl<A, B, W, U: Send> Pipeline for Union<A, B, W>
where
    A: Pipeline<Item: Send>,
    B: Pipeline<Item: Send>,
    W: Fn(Either<A::Item, B::Item>) -> U,
{
    type Item = U;
    type Time = <A::Time as Timedness>::And<B::Time>;

    fn nature(&self) -> Nature {
        self.left.nature().merge(self.right.nature())
    }

    fn settings(&self) -> Settings {
        self.left.settings().or(self.right.settings()).inherited()
    }

    fn add_to(&self, plan: &mut Plan) -> Step {
        let inputs = [self.left.add_to(plan), self.right.add_to(plan)];
        let note = match self.nature().merges_by_watermark() {
            true => "reads the input with the lower watermark, the first on a tie",
            false => "reads whichever input has records",
        };
        plan.add(self.label, inputs, [note.into()])
    }

    fn connect<D: Downstream<U>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<A, B, W, U, D>, Error> {
        let left = Input::connect(self.left.nature(), |inbox| self.left.connect(inbox, run))?;
        let right = Input::connect(self.right.nature(), |inbox| self.right.connect(inbox, run))?;
        Ok(Merge::new(left, right, self.wrap, down, run))
    }
}

/// What `pipeline!` makes of stages with no sink. In a signature, write [`impl Pipeline`](Pipeline).
///
/// ```
/// # use fuseline::prelude::*;
/// let doubled: fuseline::LazyPipeline<_> = pipeline!(1..3 | map(|n| n * 2));
/// assert_eq!(doubled.collect()?, [2, 4]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
pub struct LazyPipeline<P: Pipeline, T = <P as Pipeline>::Time> {
    pub(crate) pipeline: P,
    settings: Settings,
    /// Whether it has time.
    time: PhantomData<T>,
}

impl<P: Pipeline, T> LazyPipeline<P, T> {
    pub(crate) fn new(pipeline: P, settings: Settings) -> Self {
        Self {
            pipeline,
            settings,
            time: PhantomData,
        }
    }
}

impl<P: Pipeline, T: Timedness> Pipeline for LazyPipeline<P, T> {
    type Item = P::Item;
    type Time = T;

    fn nature(&self) -> Nature {
        self.pipeline.nature()
    }

    fn settings(&self) -> Settings {
        self.settings.clone().or(self.pipeline.settings())
    }

    fn add_to(&self, plan: &mut Plan) -> Step {
        self.pipeline.add_to(plan)
    }

    fn connect<D: Downstream<P::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<P, T, D>, Error> {
        self.pipeline.connect(down, run)
    }
}

/// The stages of a branch, which takes `T`s. Unlike a pipeline, it has no source.
pub trait Chain<T> {
    /// The records that it gives.
    type Item;

    /// What its output is like, given its input.
    fn nature(&self, input: Nature) -> Nature;

    /// Adds it to the plan, after the step `input`.
    fn add_to(&self, plan: &mut Plan, input: Step) -> Step;

    /// Makes it ready to run in front of `down`.
    fn attach<D: Downstream<Self::Item>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<Self, T, D>, Error>;
}

/// The start of a `Chain`.
pub struct Inlet;

impl<T> Chain<T> for Inlet {
    type Item = T;

    fn nature(&self, input: Nature) -> Nature {
        input
    }

    fn add_to(&self, _: &mut Plan, input: Step) -> Step {
        input
    }

    fn attach<D: Downstream<T>>(
        self,
        _: &Nature,
        down: D,
        _: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, D>, Error> {
        Ok(down)
    }
}

impl<T, C: Chain<T>, S: Stage<C::Item>> Chain<T> for Then<C, S> {
    type Item = S::Out;

    fn nature(&self, input: Nature) -> Nature {
        self.1.nature(self.0.nature(input))
    }

    fn add_to(&self, plan: &mut Plan, input: Step) -> Step {
        let input = self.0.add_to(plan, input);
        self.1.explain(plan, input)
    }

    fn attach<D: Downstream<S::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, C, S, D>, Error> {
        let stage = self.1.attach(&self.0.nature(input.clone()), down, run)?;
        self.0.attach(input, stage, run)
    }
}
