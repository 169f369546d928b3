//! Where results go.

mod closures;
mod contract;
pub(crate) mod file;
#[cfg(feature = "kafka")]
mod kafka;
mod text;

#[doc(hidden)]
pub use closures::ForEach;
pub(crate) use closures::{Collect, TryForEach};
pub use contract::Sink;
#[cfg(feature = "kafka")]
pub use kafka::{WriteKafka, write_kafka};
pub use text::*;
