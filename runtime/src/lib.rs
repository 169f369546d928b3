//! Flink's DataStream operators as a compile-time DSL.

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
mod compression;
mod either;
mod error;
mod exec;
mod flow;
mod identity;
#[cfg(feature = "kafka")]
mod kafka;
mod operator;
mod pipeline;
mod place;
mod plan;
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
pub use checkpoint::{Bookmark, Durable, Replay};
pub use either::Either;
pub use error::{BadRow, Error, ErrorKind};
pub use exec::{Control, Status};
pub use flow::Halt;
pub use operator::window::{Action, Firing, Trigger, TriggerContext, Windowed};
pub use operator::{Context, Emitter, NoTimers, WindowEmitter};
#[cfg(feature = "async")]
pub use pipeline::ResultStream;
pub use pipeline::{Pipeline, Runnable, TimedPipeline};
pub use place::Place;
pub use plan::Plan;
pub use sink::Sink;
pub use source::Source;
pub use summary::Summary;
pub use time::{ManualClock, Timestamp, Window};

/// What a file that writes pipelines needs: `use fuseline::prelude::*;`.
pub mod prelude {
    pub use fuseline_macros::{Event, pipeline};

    #[cfg(feature = "checkpoint")]
    pub use crate::Durable;
    pub use crate::aggregate::{
        Aggregate, Avg, Collect, Count, CountDistinct, First, Last, Max, MaxBy, Merge, Min, MinBy,
        Quantile, StdDev, Sum, TopN, Variance, in_parts,
    };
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

#[cfg(all(
    doctest,
    feature = "async",
    feature = "kafka",
    feature = "parquet",
    feature = "progress"
))]
#[doc = include_str!("../../docs/connectors.md")]
struct ConnectorsGuide;
