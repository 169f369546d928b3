use std::borrow::Borrow;
use std::rc::Rc;

#[cfg(feature = "checkpoint")]
use super::{Arm, DurablePipeline};
use super::{Chain, LazyPipeline, Pipeline};
#[cfg(feature = "checkpoint")]
use crate::exec::durable::Saved;
#[cfg(feature = "cluster")]
use crate::exec::durable::Sent;
use crate::exec::{Branch, Control, Downstream, Driver, End, Job, Nature, Run, Tuning};
use crate::plan::{Plan, Step};
use crate::{Error, ManualClock, Summary};

/// A pipeline that ends in a sink. Nothing happens until it is [`run`](Self::run).
///
/// ```
/// # use fuseline::prelude::*;
/// let mut total = 0;
/// let summary = pipeline!(1..=3 | for_each(|n| total += n)).threads(1).run()?;
/// assert_eq!((total, summary.records_out), (6, 3));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[must_use = "a pipeline does nothing until it is run: call `.run()`"]
pub struct Runnable<P, E> {
    pub(crate) pipeline: P,
    pub(crate) end: E,
}

impl<P, E> Runnable<P, E> {
    #[doc(hidden)]
    pub fn new(pipeline: P, end: E) -> Self {
        Self { pipeline, end }
    }
}

impl<P: Pipeline, E: End<P::Item>> Runnable<P, E> {
    /// Runs it until the input ends.
    pub fn run(self) -> Result<Summary, Error> {
        self.start()?.run()
    }

    pub(super) fn start(self) -> Result<Driver<impl Job + use<P, E>>, Error> {
        self.connect().inspect_err(crate::exec::failed)
    }

    fn connect(self) -> Result<Driver<impl Job + use<P, E>>, Error> {
        let run = Run::new(self.pipeline.settings())?;
        let end = self.end.attach(&self.pipeline.nature(), true, &run)?;
        Ok(Driver::new(self.pipeline.connect(end, &run)?, run))
    }

    /// See [`Pipeline::threads`].
    pub fn threads(self, threads: usize) -> Runnable<LazyPipeline<P>, E> {
        Runnable::new(self.pipeline.threads(threads), self.end)
    }

    /// See [`Pipeline::control`].
    pub fn control(self, control: &Control) -> Runnable<LazyPipeline<P>, E> {
        Runnable::new(self.pipeline.control(control), self.end)
    }

    /// See [`Pipeline::clock`].
    pub fn clock(self, clock: impl Borrow<ManualClock>) -> Runnable<LazyPipeline<P>, E> {
        Runnable::new(self.pipeline.clock(clock), self.end)
    }

    /// See [`Pipeline::progress`].
    #[cfg(feature = "progress")]
    pub fn progress(self) -> Runnable<LazyPipeline<P>, E> {
        Runnable::new(self.pipeline.progress(), self.end)
    }

    /// See [`Pipeline::checkpoint`].
    #[cfg(feature = "checkpoint")]
    pub fn checkpoint(
        self,
        dir: impl AsRef<std::path::Path>,
        every: std::time::Duration,
    ) -> Runnable<DurablePipeline<P, Saved>, E>
    where
        P: Arm<Saved>,
    {
        Runnable::new(self.pipeline.checkpoint(dir, every), self.end)
    }

    /// See [`Pipeline::cluster`].
    #[cfg(feature = "cluster")]
    pub fn cluster(self, cluster: crate::Cluster) -> Runnable<DurablePipeline<P, Sent>, E>
    where
        P: Arm<Sent>,
    {
        Runnable::new(self.pipeline.cluster(cluster), self.end)
    }

    #[doc(hidden)]
    pub fn tuning(self, tuning: Tuning) -> Runnable<LazyPipeline<P>, E> {
        Runnable::new(self.pipeline.tuning(tuning), self.end)
    }

    /// How it will run, and why.
    pub fn explain(&self) -> Plan {
        let mut plan = Plan::default();
        let last = self.pipeline.add_to(&mut plan);
        plan.add(self.end.describe(), [last], []);
        plan
    }
}

impl<T, C: Chain<T>, E: End<C::Item>> Branch<T> for Runnable<C, E> {
    fn explain(&self, plan: &mut Plan, input: Step) {
        let last = self.pipeline.add_to(plan, input);
        plan.add(self.end.describe(), [last], []);
    }

    fn attach(
        self,
        input: &Nature,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, C, E>, Error> {
        let end = self
            .end
            .attach(&self.pipeline.nature(input.clone()), false, run)?;
        self.pipeline.attach(input, end, run)
    }
}
