//! Where records come from.

mod channel;
mod contract;

pub(crate) mod handoff;
#[cfg(feature = "kafka")]
mod kafka;
mod liveness;
mod memory;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod paths;
#[cfg(feature = "checkpoint")]
pub(crate) mod replay;
#[cfg(any(feature = "csv", feature = "parquet"))]
mod shape;
#[cfg(feature = "async")]
mod stream;
mod text;

#[doc(hidden)]
pub use channel::{Channel, Receive};
pub(crate) use contract::Decoded;
pub use contract::{Chunk, Next, Rows, Source, SourceContext};
#[doc(hidden)]
pub use liveness::Pushed;
pub use liveness::{Finite, Live, finite, live};
#[doc(hidden)]
pub use memory::{Pulled, Slice};
#[cfg(feature = "parquet")]
pub use parquet::{ReadParquet, read_parquet};
#[cfg(feature = "checkpoint")]
pub use replay::Replay;
#[cfg(feature = "async")]
pub use stream::{FromStream, from_stream};
pub use text::*;
#[cfg(feature = "kafka")]
pub use {
    crate::kafka::KafkaMessage,
    kafka::{Offsets, ReadKafka, read_kafka},
};
