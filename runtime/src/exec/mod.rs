//! The executor. It knows nothing of file formats or of any one operator.
//!
//! A running pipeline is a chain of [`Downstream`]s, each of which owns the next, behind a [`Job`]
//! that reads the source. All of them live on the calling thread. A chunk of input goes down the
//! chain in one of two ways:
//!
//! - **directly**: its records are pushed through every stage, which inlines into one loop;
//! - **as a piece**: on any thread, its records are pushed through the stateless stages into a
//!   detached [`Downstream::Piece`] of the first stage that has state. The calling thread then
//!   absorbs the pieces in input order.
//!
//! Both give the same output, so the [`Dispatcher`](dispatch::Dispatcher) takes whichever is
//! faster as it goes. Every step of a job ends with a [`Signal::Flush`], after which no record
//! is on its way.

#[cfg(feature = "progress")]
mod bar;
mod board;
mod control;
mod dispatch;
#[cfg(feature = "checkpoint")]
pub(crate) mod durable;
mod encoded;
mod ends;
mod exchange;
mod files;
mod fused;
mod head;
mod lanes;
mod nature;
mod pace;
mod pool;
mod relay;
mod run;
mod serial;
mod split;
#[cfg(feature = "cluster")]
mod spread;
mod tuning;
mod union;

use std::rc::Rc;
use std::time::Duration;

pub use control::{Control, Status};
#[cfg(feature = "checkpoint")]
use durable::Outpost;
pub(crate) use encoded::Encoding;
pub use ends::{End, ToSink};
pub(crate) use ends::{Folded, Folding};
pub use exchange::{KeyBy, Keyed};
pub use fused::{Body, EventTime, Fused, Marks};
pub(crate) use head::Head;
#[cfg(feature = "cluster")]
pub(crate) use head::Rounds;
pub(crate) use nature::Order;
pub use nature::{Nature, Timing};
pub(crate) use run::{Driver, failed};
pub use run::{Run, Settings};
pub use serial::{MaxJump, ProcessingTime, SortByTime, Take};
#[cfg(feature = "checkpoint")]
pub(crate) use split::Sidetrack;
pub use split::{AsIs, BadRows, Branch, Split};
#[cfg(feature = "cluster")]
pub(crate) use spread::{Cue, Cues, Lockstep};
pub use tuning::{Strategy, Tuning};
pub(crate) use union::{Input, Merge};

use crate::flow::{Flow, Halt, Push};
use crate::plan::{Plan, Step};
use crate::{Error, Timestamp};

/// A stage that is ready to run, and all the stages after it.
pub trait Downstream<T>: Push<T> {
    /// What another thread can push a chunk into.
    type Piece: Push<T> + Send;

    /// Once a loop that it hosts is over, none of its records is on its way, as after a flush.
    const IS_PROMPT: bool = false;

    /// An empty piece.
    fn piece(&mut self) -> Self::Piece;

    /// Takes what was pushed into a piece, as if it had been pushed here.
    fn absorb(&mut self, piece: Self::Piece) -> Flow;

    /// Acts on a signal, and passes it on.
    fn signal(&mut self, signal: &mut Signal) -> Flow;

    /// How it likes to be fed just now.
    fn appetite(&self) -> Appetite;
}

/// What goes down a pipeline between chunks. No piece is out at such a time.
pub enum Signal {
    /// Push on all that is buffered. After a halt it is sent again, so that what was complete
    /// reaches the sinks; the stage that halted has dropped the rest.
    Flush,
    /// Lower this to the first watermark that would fire anything.
    Due(Timestamp),
    /// From a source with lanes, to its `event_time`: answer with the newest time since the last
    /// asking. The source then sends the lowest of its lanes' newest times as a watermark.
    Newest(Option<LaneTime>),
    /// The run has succeeded.
    Close,
    /// The run has failed.
    Abort,
    /// To the sinks of a durable run: all of the pipeline fits the checkpoint, so they may open.
    Open,
    /// Put all state in the checkpoint that is being taken.
    Save,
    /// That checkpoint is safe.
    Committed,
    /// In place of `Close`: the run stops, and the job is not over or was over before.
    Suspend,
    /// On a cluster: exchange the records up to this turn with the other processes.
    #[cfg(feature = "cluster")]
    Cross(crate::cluster::Turn),
}

/// The answer to [`Signal::Newest`].
#[derive(Clone, Copy)]
pub struct LaneTime {
    newest: Timestamp,
    idle: Option<Duration>,
}

/// How a [`Downstream`] likes to be fed.
#[derive(Clone, Copy)]
pub struct Appetite {
    pub(crate) ahead: Ahead,
    pub(crate) pieces: Pieces,
    /// Watermarks make a difference to it.
    pub(crate) watermarks: bool,
    /// The most records that it wants in a piece.
    pub(crate) chunk: usize,
    /// The most records that it wants between flushes.
    pub(crate) step: usize,
}

/// What a stage knows of pieces against direct pushes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pieces {
    /// They leave the calling thread so little to do that they need not be timed.
    Pay,
    MayPay,
    /// They add about so many nanoseconds to a record, and pay only if there is more to share.
    Cost(u32),
}

/// The [`Appetite::chunk`] of a piece that keeps its records: so few that they are still in the
/// cache when they are absorbed.
pub(crate) const CACHED: usize = 1 << 13;
/// What lies between here and the next keyed stage or sink.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ahead {
    Other,
    Take,
    /// The branch must stop at the very record where the `take` does, and the results of one
    /// firing cannot be told apart afterwards. So records are pushed directly.
    ForkThenTake,
}

/// The [`Appetite::step`] of a stage that holds all that it gets until the next flush.
const HELD: usize = 1 << 16;

/// A pipeline that is ready to run.
pub trait Job {
    /// Reads a bounded part of the input and pushes it all the way down.
    fn step(&mut self) -> Result<Progress, Halt>;

    /// Sends a signal down from every source.
    fn signal(&mut self, signal: &mut Signal) -> Flow;
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub enum Progress {
    /// There may be more at once.
    Busy,
    /// There is nothing until the run is woken.
    Waiting,
    /// As `Waiting`, and every input has been silent for its `idle` time.
    Idle,
    /// The input has ended, and the last watermark has gone down.
    Done,
}

/// A stage of a pipeline of `T`s that is not yet running.
pub trait Stage<T> {
    /// The records that it gives.
    type Out;

    /// What its output is like, given its input.
    fn nature(&self, input: Nature) -> Nature {
        input.buffered()
    }

    /// Adds it to the plan, after the step `input`.
    fn explain(&self, plan: &mut Plan, input: Step) -> Step;

    /// Makes it ready to run in front of `down`.
    fn attach<D: Downstream<Self::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<Self, T, D>, Error>;
}

/// Without checkpoints, nothing stands between a sink and its signals.
#[cfg(not(feature = "checkpoint"))]
struct Outpost;

#[cfg(not(feature = "checkpoint"))]
impl Outpost {
    fn open<T>(sink: &mut impl crate::Sink<T>, _is_main: bool, _: &Run) -> Result<Self, Error> {
        sink.open().map(|()| Self)
    }

    fn intercept<T>(&self, _: &mut impl crate::Sink<T>, _: &Signal) -> Option<Flow> {
        None
    }
}
