//! Where records come from.

mod contract;
mod memory;

pub(crate) use contract::Decoded;
pub use contract::{Chunk, Next, Rows, Source, SourceContext};
#[doc(hidden)]
pub use memory::{Pulled, Slice};
