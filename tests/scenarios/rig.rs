//! Small records, and a way to watch a pipeline while its source is still open.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{Error, Status};

#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Reading {
    pub id: char,
    #[event(time in s)]
    pub ts: i64,
    #[event(value)]
    pub vc: i32,
}

/// Reads `a@3=10 b@4`: the key `a` at second 3 with the value 10, then `b` at 4 with the value 1.
pub fn readings(text: &str) -> Vec<Reading> {
    let parse = |word: &str| {
        let (id, rest) = word.split_once('@').unwrap();
        let (ts, vc) = rest.split_once('=').unwrap_or((rest, "1"));
        Reading {
            id: id.parse().unwrap(),
            ts: ts.parse().unwrap(),
            vc: vc.parse().unwrap(),
        }
    };
    text.split_whitespace().map(parse).collect()
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn second(time: Timestamp) -> i64 {
    time.as_millis().div_euclid(1000)
}

/// The key, the second at which the window starts, and the value.
pub fn brief<K, V>(w: Windowed<K, V>) -> (K, i64, V) {
    (w.key, second(w.window.start), w.value)
}

/// A live source that has been sent `text`, and stays open as long as its sender lives.
pub fn feed(text: &str) -> (Sender<Reading>, Receiver<Reading>) {
    let (sender, receiver) = mpsc::channel();
    send(&sender, text);
    (sender, receiver)
}

pub fn send(sender: &Sender<Reading>, text: &str) {
    readings(text)
        .into_iter()
        .for_each(|reading| sender.send(reading).unwrap());
}

/// A pipeline that is running on another thread.
pub struct Running<T> {
    pub control: Control,
    pub clock: ManualClock,
    results: Receiver<T>,
}

impl<T> Running<T> {
    /// The results since the last call, once the status meets `condition`.
    pub fn when(&self, condition: impl FnMut(&Status) -> bool) -> Vec<T> {
        self.control.wait_until(condition);
        self.results.try_iter().collect()
    }

    /// The results since the last call, once `count` records have been read in all.
    pub fn after(&self, count: u64) -> Vec<T> {
        self.when(|status| status.summary.records_in >= count)
    }

    pub fn next(&self) -> T {
        self.results.recv_timeout(secs(60)).expect("a result")
    }
}

/// Ends the run even if the script panics.
impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.control.finish();
    }
}

/// Runs `script` beside the pipeline, then finishes it. Returns the results that were still to come.
pub fn watch<T: Send>(
    pipeline: impl Pipeline<Item = T> + Send,
    script: impl FnOnce(&Running<T>),
) -> (Vec<T>, Result<Summary, Error>) {
    let (sender, results) = mpsc::channel();
    let (control, clock) = (Control::new(), ManualClock::default());
    let pipeline = pipeline.control(&control).clock(clock.clone());
    thread::scope(|scope| {
        let running = Running {
            control,
            clock,
            results,
        };
        let run = scope.spawn(move || pipeline.for_each(|result| drop(sender.send(result))));
        script(&running);
        running.control.finish();
        let outcome = run.join().unwrap();
        (running.results.try_iter().collect(), outcome)
    })
}

/// The results before the error that the run must end in, and that error.
pub fn failing<T: Send>(pipeline: impl Pipeline<Item = T>) -> (Vec<T>, Error) {
    let mut results = Vec::new();
    let error = pipeline
        .for_each(|result| results.push(result))
        .expect_err("the run must fail");
    (results, error)
}

#[track_caller]
pub fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{message:?} lacks one of {parts:?}"
    );
}
