//! Points in time, and how a record's field becomes one.

mod clock;
mod timestamp;
mod window;

pub(crate) use clock::Clock;
pub use clock::ManualClock;
pub use timestamp::Timestamp;
pub(crate) use timestamp::{Spelled, nanos};
pub use window::Window;
