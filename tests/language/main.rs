//! Every spelling of the language compiles, and gives the right result.

mod aggregates;
mod forks;
mod heads;
mod joins;
mod keyed;
mod spellings;
mod stateless;
mod strict;
mod time;
mod training;
mod windows;

use fuseline::prelude::*;

#[derive(Clone, Debug, PartialEq, Event)]
struct Reading {
    id: String,
    #[event(time in s)]
    ts: i64,
    #[event(value)]
    vc: i32,
}

/// Reads `a@3=10 b@4=2`: the key, the time in seconds and the value.
fn readings(text: &str) -> Vec<Reading> {
    let reading = |word: &str| {
        let parts: Vec<_> = word.split(['@', '=']).collect();
        Reading {
            id: parts[0].into(),
            ts: parts[1].parse().unwrap(),
            vc: parts[2].parse().unwrap(),
        }
    };
    text.split(' ').map(reading).collect()
}

fn sample() -> Vec<Reading> {
    readings("a@1=10 b@2=5 a@3=30 a@6=20")
}

/// Runs it, and shows its results.
fn shown(pipeline: impl Pipeline<Item: std::fmt::Debug + Send>) -> String {
    format!("{:?}", pipeline.collect().unwrap()).replace(['"', '\\'], "")
}

/// Runs it, and shows each result as `key start..end value`, in seconds.
fn windows<K, V>(pipeline: impl Pipeline<Item = Windowed<K, V>>) -> String
where
    K: std::fmt::Debug + Send,
    V: std::fmt::Debug + Send,
{
    let show = |w: Windowed<K, V>| {
        let [start, end] = [w.window.start, w.window.end].map(|time| time.as_millis() / 1000);
        format!("{:?} {start}..{end} {:?}", w.key, w.value)
    };
    shown(pipeline!(pipeline | map(show)))
}

/// Runs it, and shows the windows' values alone.
fn values<K, V: std::fmt::Debug + Send>(pipeline: impl Pipeline<Item = Windowed<K, V>>) -> String {
    shown(pipeline!(pipeline | map(|w| w.value)))
}

/// Runs it, and shows its error.
fn failure(pipeline: impl Pipeline<Item: Send>) -> String {
    pipeline.for_each(drop).unwrap_err().to_string()
}
