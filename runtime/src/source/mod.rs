//! Where records come from.

mod contract;
#[cfg(feature = "kafka")]
mod kafka;
mod memory;
#[cfg(feature = "async")]
mod stream;

pub(crate) use contract::Decoded;
pub use contract::{Chunk, Next, Rows, Source, SourceContext};
#[doc(hidden)]
pub use memory::{Pulled, Slice};
#[cfg(feature = "async")]
pub use stream::{FromStream, from_stream};
#[cfg(feature = "kafka")]
pub use {
    crate::kafka::KafkaMessage,
    kafka::{Offsets, ReadKafka, read_kafka},
};
