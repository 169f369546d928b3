//! Where results go.

mod bytes;
mod closures;
mod contract;
pub(crate) mod file;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "parquet")]
mod parquet;
mod text;

pub(crate) use bytes::{ByteSink, Encode};
#[doc(hidden)]
pub use closures::ForEach;
pub(crate) use closures::{Collect, TryForEach};
pub use contract::Sink;
#[cfg(feature = "kafka")]
pub use kafka::{WriteKafka, write_kafka};
#[cfg(feature = "parquet")]
pub use parquet::{WriteParquet, write_parquet};
pub use text::*;
