//! What the macros' expansions name. None of it is public API. Each is listed, so that no dead code hides
//! behind a `*`; `Strategy` and `Tuning` are for the tests.
//!
//! The macro sees tokens, never types. All that depends on a type is decided here, through a
//! witness [`Ty`]: which kind of head it is, whether a key can be printed, whether records have time.
//!
//! A mistake should give one error. So all that may fail is asked as a [`need`].

#![allow(missing_docs, clippy::type_complexity)]

pub mod body;
mod decoys;

mod head;
mod keying;
mod merge;
pub mod need;
mod operators;
mod select;
mod sinks;
mod slips;
mod stateless;
#[cfg(test)]
mod tests;
mod timing;
mod witness;

pub use std::time::Duration;

pub use keying::{Parts, no_key};
pub use operators::{count, take};
pub use select::{Gives, Lends};
pub use stateless::Attempted;
pub use timing::{MarkedTime, Stamped, TimeOf, TimeRead, signed_nanos};
pub use witness::Ty;

pub use crate::aggregate::wiring::{Draft, MaxAt, MinAt, Valued};
pub use crate::aggregate::{FieldSum as Sum, Max, Min};
pub use crate::exec::{
    AsIs, BadRows, EventTime, Fused, Keyed, MaxJump, ProcessingTime, SortByTime, Split, Strategy,
    ToSink, Tuning,
};
pub use crate::operator::window::{
    Aligned, AtEnd, Calendar, CountTrigger, Counted, EveryTrigger, Evict, Evicted, Evicting, Gap,
    GlobalWindows, Inner, Join, Left, Literal, Merging, Outer, Period, Plain, Sessions, Sliding,
    Span, Triggered, Tumbling, WatermarkTrigger, pane_length,
};
pub use crate::operator::{
    Aggregation, Context, DivertLate, DropLate, Expiring, FailOnLate, PerKey, Pick, Unprojected,
    WindowEmitter,
};
pub use crate::pipeline::{Inlet, Runnable, Then};
pub use crate::time::wiring::{Unit, Zone, time_in, time_of};
