//! The connectors that are Cargo features. One program tests them all, since linking them is slow.

mod chrono;
mod compression;
mod events;
mod kafka;
mod parquet;
mod progress;
mod streams;

#[track_caller]
fn assert_says(error: &fuseline::Error, parts: &[&str]) {
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}
