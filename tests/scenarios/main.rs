//! Faults that users of stream processors meet, each cut down to its smallest form. No test sleeps.

mod aggregates;
mod extensions;
mod failures;
mod live;
mod rig;
mod sessions;
#[path = "../support/settings.rs"]
mod settings;
mod times;
mod whole_windows;
