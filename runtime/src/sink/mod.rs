//! Where results go.

mod closures;
mod contract;

#[doc(hidden)]
pub use closures::ForEach;
pub(crate) use closures::{Collect, TryForEach};
pub use contract::Sink;
