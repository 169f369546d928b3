//! What the macros' expansions name. None of it is public API.

pub use crate::aggregate::wiring::*;
pub use crate::exec::{
    AsIs, BadRows, Body, End, EventTime, Fused, KeyBy, Keyed, Marks, MaxJump, ProcessingTime,
    Settings, SortByTime, Split, Stage, Strategy, Take, ToSink, Tuning,
};
pub use crate::flow::{Flow, Meta, Push, Reject};
pub use crate::operator::window::*;
pub use crate::operator::*;
pub use crate::pipeline::{Chain, Inlet, MarkTimed, Read, Then, Timed, Timedness, Union, Untimed};
pub use crate::time::wiring::*;
