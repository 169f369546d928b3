//! The values that `pipeline!` makes, and the ways to run them.

#[cfg(feature = "checkpoint")]
mod armed;
mod graph;
mod iter;
mod runnable;
#[cfg(feature = "async")]
mod stream;
mod timed;

use std::cell::Cell;
use std::rc::Rc;

#[cfg(feature = "checkpoint")]
use armed::Arm;
#[cfg(feature = "checkpoint")]
pub use armed::{Durable, DurablePipeline};
pub use graph::{Chain, Inlet, LazyPipeline, Read, Then, Union};
pub use runnable::Runnable;
#[cfg(feature = "async")]
pub use stream::ResultStream;
pub use timed::{Timed, TimedPipeline, Timedness, Untimed};

#[cfg(feature = "checkpoint")]
use crate::exec::durable::Saved;
#[cfg(feature = "cluster")]
use crate::exec::durable::Sent;
use crate::exec::{
    Control, Downstream, Folded, Folding, Job, Nature, Run, Settings, ToSink, Tuning,
};
use crate::plan::{Plan, Step};
use crate::sink::{Collect, ForEach, TryForEach};
use crate::time::Clock;
use crate::{Error, ManualClock, Summary};

/// A pipeline that gives `Item`s. Nothing happens until it is run.
///
/// It can be the head of another, and a function can take or return one as
/// `impl Pipeline<Item = T>`.
///
/// ```
/// # use fuseline::prelude::*;
/// fn evens(end: u32) -> impl Pipeline<Item = u32> {
///     pipeline!(0..end | filter(|n| n % 2 == 0))
/// }
/// assert_eq!(pipeline!(evens(5) | map(|n| n * 10)).collect()?, [0, 20, 40]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[must_use = "a pipeline does nothing until it is run: call `.collect()` or `.for_each(…)`"]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pipeline",
    note = "make one with `pipeline!(…)`"
)]
pub trait Pipeline: Sized {
    /// Its results.
    type Item;

    /// `Timed` or `Untimed`.
    #[doc(hidden)]
    type Time: Timedness;

    #[doc(hidden)]
    fn nature(&self) -> Nature;

    #[doc(hidden)]
    fn settings(&self) -> Settings;

    #[doc(hidden)]
    fn add_to(&self, plan: &mut Plan) -> Step;

    /// Makes it ready to run in front of `down`.
    #[doc(hidden)]
    fn connect<D: Downstream<Self::Item>>(
        self,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Job + use<Self, D>, Error>;

    /// Runs on `threads` threads, the calling one among them. The default is as many as the
    /// current rayon pool has. The output is the same with any number.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// assert_eq!(pipeline!(1..4 | map(|n| n * n)).threads(2).collect()?, [1, 4, 9]);
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn threads(self, threads: usize) -> LazyPipeline<Self> {
        LazyPipeline::new(
            self,
            Settings {
                threads: Some(threads),
                ..Settings::default()
            },
        )
    }

    /// Lets `control` watch and end the run.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let control = Control::new();
    /// pipeline!(0..3).control(&control).for_each(drop)?;
    /// assert_eq!(control.status().summary.records_in, 3);
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn control(self, control: &Control) -> LazyPipeline<Self> {
        LazyPipeline::new(
            self,
            Settings {
                control: Some(control.clone()),
                ..Settings::default()
            },
        )
    }

    /// Takes `processing_time` and `idle` from `clock`, and not from the system.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let clock = ManualClock::new(Timestamp::from_millis(7_000));
    /// let counts = pipeline!(0..3 | processing_time | window_all(tumbling 5s) | aggregate(Count));
    /// assert_eq!(counts.clock(&clock).collect()?[0].window.start.as_millis(), 5_000);
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn clock(self, clock: impl std::borrow::Borrow<ManualClock>) -> LazyPipeline<Self> {
        LazyPipeline::new(
            self,
            Settings {
                clock: Some(Clock::Manual(clock.borrow().clone())),
                ..Settings::default()
            },
        )
    }

    /// Shows a bar on stderr while it runs, with the rate, the watermark and, if the sources know
    /// their size, the time left. Nothing is shown unless stderr is a terminal.
    #[cfg(feature = "progress")]
    fn progress(self) -> LazyPipeline<Self> {
        LazyPipeline::new(
            self,
            Settings {
                shows_progress: true,
                ..Settings::default()
            },
        )
    }

    /// Saves all of its state in the folder `dir`, `every` so often. If that holds a checkpoint, the
    /// run resumes from it. See [`Durable`](crate::Durable) for an example.
    #[cfg(feature = "checkpoint")]
    fn checkpoint(
        self,
        dir: impl AsRef<std::path::Path>,
        every: std::time::Duration,
    ) -> DurablePipeline<Self, Saved>
    where
        Self: Arm<Saved>,
    {
        DurablePipeline::checkpoint(self, dir.as_ref().into(), every)
    }

    /// Runs it together with the other processes of `cluster`, each of which gets a part of the
    /// results. See [`Cluster`](crate::Cluster) for an example.
    #[cfg(feature = "cluster")]
    fn cluster(self, cluster: crate::Cluster) -> DurablePipeline<Self, Sent>
    where
        Self: Arm<Sent>,
    {
        DurablePipeline::cluster(self, cluster)
    }

    #[doc(hidden)]
    fn tuning(self, tuning: Tuning) -> LazyPipeline<Self> {
        LazyPipeline::new(
            self,
            Settings {
                tuning: Some(tuning),
                ..Settings::default()
            },
        )
    }

    /// How it will run, and why.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let plan = pipeline!(0..9 | map(|n| n + 1) | filter(|n| n % 2 == 0)).explain();
    /// assert!(plan.to_string().contains("fused into one loop"));
    /// ```
    fn explain(&self) -> Plan {
        let mut plan = Plan::default();
        self.add_to(&mut plan);
        plan
    }

    /// Runs it, and returns its results.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// assert_eq!(pipeline!(["a", "bc"] | map(str::len)).collect()?, [1, 2]);
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn collect(self) -> Result<Vec<Self::Item>, Error>
    where
        Self::Item: Send,
    {
        let mut results = Vec::new();
        Runnable::new(self, ToSink::in_memory(Collect(&mut results))).run()?;
        Ok(results)
    }

    /// Runs it, and calls `each` with the results, in order, on this thread.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let mut text = String::new();
    /// let summary = pipeline!('a'..='c').for_each(|letter| text.push(letter))?;
    /// assert_eq!((&*text, summary.records_out), ("abc", 3));
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn for_each(self, each: impl FnMut(Self::Item)) -> Result<Summary, Error>
    where
        Self::Item: Send,
    {
        Runnable::new(self, ToSink::new(ForEach(each))).run()
    }

    /// As [`for_each`](Self::for_each), but an `Err` ends the run. It becomes the error's
    /// [`source`](std::error::Error::source).
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// use std::io::Write;
    ///
    /// let mut bytes = Vec::new();
    /// pipeline!(1..3).try_for_each(|n| writeln!(bytes, "{n}"))?;
    /// assert_eq!(bytes, b"1\n2\n");
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn try_for_each<E>(
        self,
        each: impl FnMut(Self::Item) -> Result<(), E>,
    ) -> Result<Summary, Error>
    where
        Self::Item: Send,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        Runnable::new(self, ToSink::new(TryForEach(each))).run()
    }

    /// Runs it, and reduces its results to one value on all threads.
    ///
    /// Stretches of the results are folded from `identity()` with `fold`, and put together in
    /// order with `combine`. Where the stretches end differs from run to run, so the value is
    /// always the same only if the functions are associative; a float sum is not, quite.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let squares = pipeline!(1..=100_u64 | map(|n| n * n));
    /// assert_eq!(squares.fold(|| 0, |sum, n| sum + n, |a, b| a + b)?, 338_350);
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn fold<A: Send>(
        self,
        identity: impl Fn() -> A + Sync,
        fold: impl Fn(A, Self::Item) -> A + Sync,
        combine: impl Fn(A, A) -> A + Sync,
    ) -> Result<A, Error> {
        let (folding, total) = (
            Folding {
                identity,
                fold,
                combine,
            },
            Cell::new(None),
        );
        Runnable::new(
            self,
            Folded {
                folding: &folding,
                total: &total,
            },
        )
        .run()?;
        Ok(total.take().expect("a run that succeeds is closed"))
    }

    /// Runs it as its results are asked for. An error is the last item. No thread works between
    /// calls of `next`, and dropping the iterator ends the run.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// let mut squares = pipeline!(1_u128.. | map(|n| n * n)).iter();
    /// assert_eq!(squares.nth(2).transpose()?, Some(9));
    /// # Ok::<(), fuseline::Error>(())
    /// ```
    fn iter(self) -> impl Iterator<Item = Result<Self::Item, Error>>
    where
        Self::Item: Send,
    {
        iter::start(self)
    }

    /// Its results as a `futures::Stream`. An error is the last item, and a panic is resumed in
    /// the consumer.
    ///
    /// The first poll starts the run on a thread of its own, which keeps a few thousand results
    /// ahead at most. Dropping the stream ends the run.
    #[cfg(feature = "async")]
    fn stream(self) -> ResultStream<Self::Item>
    where
        Self: Send + 'static,
        Self::Item: Send + 'static,
    {
        ResultStream::new(self)
    }

    /// Only a pipeline that ends in a sink can be `run`. This is here to say so.
    #[doc(hidden)]
    fn run(self) -> Result<Summary, Error>
    where
        Self::Item: EndsInSink,
    {
        unreachable!("nothing implements `EndsInSink`")
    }
}

#[diagnostic::on_unimplemented(
    message = "this pipeline has no sink, so `.run()` would lose its results",
    label = "needs a sink",
    note = "end it in `print` or `write_csv(…)`, or call `.collect()` or `.for_each(…)`"
)]
pub trait EndsInSink {}
