//! Windows.
//!
//! Four things vary independently, and [`Rules`] holds them together: what a window keeps (a
//! [`Reducer`](super::Reducer)), when it fires (a [`Trigger`]), what a firing emits (a
//! [`WindowFunction`]) and what becomes of late records. The kind of window decides only where
//! the state lies:
//!
//! | windows | layout |
//! | --- | --- |
//! | the same for all keys: tumbling, local days | [`Aligned`]: a table of keys for each window |
//! | sliding | [`Sliding`]: as aligned, or shared panes where the aggregate allows |
//! | sessions of a fixed gap | [`Sessions`]: as below, or panes where the aggregate allows |
//! | other sessions | [`Merging`]: a list of windows for each key |
//! | count, global | [`GlobalWindows`]: one window for each key |

mod aligned;
mod calendar;
mod counted;
mod evictor;
mod firing;
mod frames;
mod function;
mod global;
mod grid;
mod join;
mod merging;
mod rules;
mod sessions;
mod sliding;
mod trigger;
mod windowed;

pub use aligned::Aligned;
pub use calendar::{Calendar, Period};
pub use counted::Counted;
pub use evictor::{Evict, Evicted, Evicting};
pub use firing::{AtEnd, FiringPolicy, Triggered};
pub use function::{Finish, Plain, Whole, WindowFunction};
pub use global::GlobalWindows;
pub use grid::{Grid, Literal, Span, Tumbling};
pub use join::{CoGroup, Inner, Join, JoinKind, Left, Outer};
pub use merging::{Gap, GapOf, Merging};
pub use rules::Rules;
pub use sessions::Sessions;
pub use sliding::{Sliding, pane_length};
pub use trigger::{Action, CountTrigger, EveryTrigger, Trigger, TriggerContext, WatermarkTrigger};
pub use windowed::{Firing, Windowed};
