//! Apache Flink's DataStream operators as a macro. [`pipeline!`] compiles keyed windows, timers and
//! joins into fused loops that run in your process, on all cores.
//!
//! ```
//! use fuseline::prelude::*;
//!
//! #[derive(serde::Deserialize)]
//! struct Trip {
//!     pickup: Timestamp,
//!     zone: String,
//!     fare: f64,
//! }
//!
//! let trips = "pickup,zone,fare
//! 2026-03-01T08:10:00Z,Harlem,12.5
//! 2026-03-01T08:40:00Z,Harlem,7.5
//! 2026-03-01T09:05:00Z,Astoria,30";
//! let mut csv = Vec::new();
//!
//! pipeline! {
//!     read_csv::<Trip>(trips.as_bytes()) // or a path, a glob, `stdin()`, `socket(…)`
//!     | event_time(pickup, max_delay 10m)
//!     | key_by(zone)
//!     | window(tumbling 1h)
//!     | aggregate(trips: Count, fare: Avg(fare))
//!     | write_csv(&mut csv)
//! }
//! .run()?;
//!
//! assert_eq!(String::from_utf8_lossy(&csv), "key,start,end,trips,fare
//! Harlem,2026-03-01T08:00:00Z,2026-03-01T09:00:00Z,2,10.0
//! Astoria,2026-03-01T09:00:00Z,2026-03-01T10:00:00Z,1,30.0
//! ");
//! # Ok::<(), fuseline::Error>(())
//! ```
//!
//! # What it promises
//!
//! - **Same input, same output.** The results, their order and their float bits are the same on any
//!   number of threads, and at any pace of arrival. Only what reads the wall clock is exempt.
//! - **Nothing is lost silently.** A late record, a bad row or an overflow ends the run with an
//!   [`Error`], unless a stage says what to do with it. The [`Summary`] then counts it.
//! - **Misuse does not compile.** A mistake gives one error, under your own token.
//! - **The engine adds no `dyn` call, channel send or allocation for each record.**
//!
//! # Where to look
//!
//! | for | see |
//! | --- | --- |
//! | every stage, window and aggregate | [`pipeline!`] |
//! | running a pipeline, or passing one to a function | [`Pipeline`], [`Runnable`] |
//! | reading and writing | [`source`], [`sink`] |
//! | a window's result | [`Windowed`] |
//! | keyed state and timers | [`Context`] |
//! | ending or watching a live run, and testing one | [`Control`], [`ManualClock`] |
//! | parts of your own | [`Aggregate`], [`Trigger`], [`Source`], [`Sink`] |
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `csv`, `jsonl`, `utf16` (default) | `read_csv`, `write_csv`, `read_jsonl`, `write_jsonl`; text that starts with a UTF-16 mark |
//! | `gzip`, `zstd` | `.gz` and `.zst` files |
//! | `parquet`, `kafka` | `read_parquet`, `write_parquet`, `read_kafka`, `write_kafka` |
//! | `async` | a `futures::Stream` as the source, and `.stream()` |
//! | `checkpoint`, `cluster` | `.checkpoint(dir, every)`, `.cluster(…)` |
//! | `chrono` | `chrono`'s types as event time |
//! | `progress`, `tracing` | `.progress()`; events through `tracing` |

#[macro_use]
mod events;

// So that expansions can name it here too.
extern crate self as fuseline;

pub mod aggregate;
pub mod sink;
pub mod source;
pub mod time;

#[cfg(feature = "checkpoint")]
mod checkpoint;
#[cfg(feature = "cluster")]
mod cluster;
mod compression;
mod either;
mod error;
mod exec;
mod flow;
mod hints;
mod identity;
#[cfg(feature = "kafka")]
mod kafka;
mod operator;
mod outlined;
mod pipeline;
mod place;
mod plan;
mod radix;
mod row;
mod summary;

#[doc(hidden)]
#[path = "expansion/mod.rs"]
pub mod __private;

#[doc = include_str!("language.md")]
pub use fuseline_macros::pipeline;

/// Marks the fields of a record that stages read when they name none.
///
/// | mark | is read by |
/// | --- | --- |
/// | `#[event(time)]` | windows, joins and `event_time(max_delay …)`. A number needs its unit, `time in ms`, and a wall-clock time may have a zone, `time in "Europe/Berlin"` |
/// | `#[event(value)]` | an aggregate that is written bare, such as `Avg` |
///
/// ```
/// use fuseline::prelude::*;
///
/// #[derive(Event)]
/// struct Level {
///     #[event(time in s)]
///     at: i64,
///     #[event(value)]
///     metres: f64,
/// }
///
/// let levels = [Level { at: 1, metres: 2.0 }, Level { at: 2, metres: 3.0 }];
/// let means = pipeline!(levels | window_all(tumbling 1m) | aggregate(Avg)).collect()?;
/// assert_eq!(means[0].value, 2.5);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub use fuseline_macros::Event;

pub use aggregate::{Aggregate, Merge, in_parts};
#[cfg(feature = "checkpoint")]
pub use checkpoint::Bookmark;
#[cfg(feature = "cluster")]
pub use cluster::Cluster;
pub use either::Either;
pub use error::{BadRow, Error, ErrorKind};
pub use exec::{Control, Status};
pub use flow::Halt;
pub use operator::window::{Action, Firing, Trigger, TriggerContext, Windowed};
pub use operator::{Context, Emitter, NoTimers, WindowEmitter};
#[cfg(feature = "async")]
pub use pipeline::ResultStream;
#[cfg(feature = "checkpoint")]
pub use pipeline::{Durable, DurablePipeline};
pub use pipeline::{LazyPipeline, Pipeline, Runnable, TimedPipeline};
pub use place::Place;
pub use plan::Plan;
pub use sink::Sink;
#[cfg(feature = "checkpoint")]
pub use source::Replay;
pub use source::Source;
pub use summary::Summary;
pub use time::{ManualClock, Timestamp, Window};

/// What a file that writes pipelines needs: `use fuseline::prelude::*;`.
pub mod prelude {
    pub use fuseline_macros::{Event, pipeline};

    #[cfg(feature = "cluster")]
    pub use crate::Cluster;
    #[cfg(feature = "checkpoint")]
    pub use crate::Durable;
    pub use crate::aggregate::prelude::*;
    pub use crate::sink::write_lines;
    pub use crate::source::{finite, follow, live, read_lines, socket, stdin};
    pub use crate::{
        Control, Either, Firing, ManualClock, Pipeline, Summary, TimedPipeline, Timestamp, Window,
        Windowed,
    };
    #[cfg(feature = "csv")]
    pub use crate::{sink::write_csv, source::read_csv};
    #[cfg(feature = "jsonl")]
    pub use crate::{sink::write_jsonl, source::read_jsonl};
    #[cfg(feature = "kafka")]
    pub use crate::{
        sink::write_kafka,
        source::{Offsets, read_kafka},
    };
    #[cfg(feature = "parquet")]
    pub use crate::{sink::write_parquet, source::read_parquet};
    pub use std::io::stdout;
}
