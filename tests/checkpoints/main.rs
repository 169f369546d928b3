//! `.checkpoint` and `Control::suspend`.

#[path = "../support/crash.rs"]
mod crash;
#[cfg(unix)]
mod ctrl_c;
mod files;
mod fixture;
#[cfg(feature = "kafka")]
mod kafka;
mod kills;
mod refusals;
mod restarts;
mod script;
mod stages;

use std::time::Duration;

/// Only the start, a suspension and the end take a checkpoint.
const SELDOM: Duration = Duration::from_secs(3_600);

#[track_caller]
fn assert_says<T>(outcome: Result<T, fuseline::Error>, words: &[&str]) {
    let error = outcome.err().expect("an error").to_string();
    for word in words {
        assert!(error.contains(word), "no {word:?} in: {error}");
    }
}
