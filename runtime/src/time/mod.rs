//! Points in time, and how a record's field becomes one.

mod clock;
mod convert;
mod text;
mod timestamp;
mod window;
mod zone;

pub(crate) use clock::Clock;
pub use clock::ManualClock;
pub(crate) use text::SERDE_NAME;
#[cfg(any(feature = "csv", feature = "jsonl"))]
pub(crate) use text::with_format;
pub use timestamp::Timestamp;
pub(crate) use timestamp::{Spelled, nanos};
pub use window::Window;
pub(crate) use zone::find_zone;

/// The parts that expansions name.
pub(crate) mod wiring {
    pub use super::convert::{BadTime, Unit, time_in, time_of};
    pub use super::zone::Zone;
}
