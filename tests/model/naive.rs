//! The model: a stream is a list, and a stage walks through it. Times are in milliseconds.

use std::collections::{BTreeMap, BTreeSet};

use fuseline::{ErrorKind, Summary};

use crate::trial::Reading;

pub const END: i64 = i64::MAX;

/// A record at a time or, with no record, a watermark.
#[derive(Clone)]
pub struct Event<T> {
    pub record: Option<T>,
    pub time: i64,
    /// The number of the input record that caused it.
    pub place: u64,
}

pub struct Stream<T> {
    pub events: Vec<Event<T>>,
    pub branch: Vec<u32>,
    pub summary: Summary,
    /// The error that ended it, and its place.
    pub failure: Option<(ErrorKind, u64)>,
    /// Whether a `take` was in its way.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnLate {
    #[default]
    Fail,
    Drop,
    Branch,
}

impl<T> Stream<T> {
    /// Its events, and an empty stream that carries on its accounts.
    pub fn open<U>(self) -> (Vec<Event<T>>, Stream<U>) {
        let Self {
            events,
            branch,
            summary,
            failure,
            is_cut,
        } = self;
        (
            events,
            Stream {
                events: Vec::new(),
                branch,
                summary,
                failure,
                is_cut,
            },
        )
    }

    pub fn emit(&mut self, record: T, time: i64, place: u64) {
        self.events.push(Event {
            record: Some(record),
            time,
            place,
        });
    }

    pub fn mark(&mut self, time: i64, place: u64) {
        self.events.push(Event {
            record: None,
            time,
            place,
        });
    }

    /// Returns whether the stream goes on.
    pub fn late(&mut self, fate: OnLate, reading: Reading, place: u64) -> bool {
        self.summary.late += 1;
        match fate {
            OnLate::Fail => self.failure = Some((ErrorKind::Late, place)),
            OnLate::Drop => {}
            OnLate::Branch => self.branch.push(reading.serial),
        }
        fate != OnLate::Fail
    }

    pub fn flat_map<I: IntoIterator>(self, mut each: impl FnMut(T) -> I) -> Stream<I::Item> {
        let (events, mut out) = self.open();
        for Event {
            record,
            time,
            place,
        } in events
        {
            match record {
                Some(record) => each(record)
                    .into_iter()
                    .for_each(|made| out.emit(made, time, place)),
                None => out.mark(time, place),
            }
        }
        out
    }

    pub fn map<U>(self, mut each: impl FnMut(T) -> U) -> Stream<U> {
        self.flat_map(|record| [each(record)])
    }

    pub fn values(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.events
            .iter()
            .filter_map(|event| event.record.clone())
            .collect()
    }

    pub fn take(mut self, count: usize) -> Self {
        let mut records = self
            .events
            .iter()
            .enumerate()
            .filter(|(_, event)| event.record.is_some());
        if let Some((last, _)) = records.nth(count - 1) {
            self.events.truncate(last + 1);
            self.mark(END, 0);
            self.failure = None;
        }
        Self {
            is_cut: true,
            ..self
        }
    }

    /// Reads from the input with the lower watermark, and from the first on a tie.
    pub fn union(self, other: Self) -> Self {
        let (first, mut out) = self.open();
        out.summary += other.summary;
        let (mut inputs, mut marks) =
            ([first.into_iter(), other.events.into_iter()], [i64::MIN; 2]);
        loop {
            let (side, before) = (usize::from(marks[1] < marks[0]), marks[0].min(marks[1]));
            match inputs[side].next() {
                None => return out,
                Some(Event {
                    record: None,
                    time,
                    place,
                }) => {
                    marks[side] = time;
                    if marks[0].min(marks[1]) > before {
                        out.mark(marks[0].min(marks[1]), place);
                    }
                }
                Some(event) => out.events.push(event),
            }
        }
    }
}

/// What a keyed `process` does with its `ctx`.
pub enum Command {
    Emit(String),
    Set(i64),
    Cancel(i64),
    Clear,
}

#[derive(Default)]
struct Keyed<S> {
    state: S,
    timers: BTreeSet<i64>,
    expires: Option<i64>,
}

impl Stream<Reading> {
    pub fn timed(readings: &[Reading], delay: i64) -> Self {
        let mut out = Self {
            events: Vec::new(),
            branch: Vec::new(),
            summary: Summary::default(),
            failure: None,
            is_cut: false,
        };
        out.summary.records_in = readings.len() as u64;
        let mut newest = i64::MIN;
        for (&reading, place) in readings.iter().zip(1..) {
            out.emit(reading, reading.ts, place);
            if reading.ts > newest {
                newest = reading.ts;
                out.mark(newest - delay - 1, place);
            }
        }
        out.mark(END, 0);
        out
    }

    /// Copies to the branch the records up to the place `last`.
    pub fn tee(mut self, last: Option<u64>) -> Self {
        let events = self
            .events
            .iter()
            .filter(|event| last.is_none_or(|last| event.place <= last));
        self.branch = events
            .filter_map(|event| Some(event.record?.serial))
            .collect();
        self
    }

    pub fn sort_by_time(self, fate: OnLate) -> Self {
        let (events, mut out) = self.open();
        let (mut waiting, mut watermark) = (Vec::new(), i64::MIN);
        for event in events {
            match event.record {
                Some(_) if event.time > watermark => waiting.push(event),
                Some(reading) if out.late(fate, reading, event.place) => {}
                Some(_) => break,
                None => {
                    watermark = event.time;
                    waiting.sort_by_key(|event| event.time);
                    out.events
                        .extend(waiting.extract_if(.., |event| event.time <= watermark));
                    out.events.push(event);
                }
            }
        }
        out
    }

    /// `step` gets the key's state, the record or none for a timer, the time and the watermark.
    pub fn process<S: Default>(
        self,
        ttl: Option<i64>,
        step: impl Fn(&mut S, Option<Reading>, i64, i64) -> Vec<Command>,
    ) -> Stream<(u32, String)> {
        let (events, mut out) = self.open();
        let (mut keys, mut watermark) = (BTreeMap::<u32, Keyed<S>>::new(), i64::MIN);
        let call =
            |out: &mut Stream<_>, id, key: &mut Keyed<S>, event: Event<Reading>, watermark| {
                for command in step(&mut key.state, event.record, event.time, watermark) {
                    match command {
                        Command::Emit(text) => out.emit((id, text), event.time, event.place),
                        Command::Set(time) => drop(key.timers.insert(time)),
                        Command::Cancel(time) => drop(key.timers.remove(&time)),
                        Command::Clear => *key = Keyed::default(),
                    }
                }
            };
        for event in events {
            if let Some(Reading { id, .. }) = event.record {
                let key = keys.entry(id).or_default();
                key.expires = key.expires.max(ttl.map(|ttl| event.time + ttl));
                call(&mut out, id, key, event, watermark);
                continue;
            }
            watermark = event.time;
            for (&id, key) in &mut keys {
                let due = |key: &Keyed<S>| {
                    key.timers
                        .first()
                        .copied()
                        .into_iter()
                        .chain(key.expires)
                        .min()
                };
                while let Some(time) = due(key).filter(|&time| time <= watermark) {
                    if key.timers.remove(&time) {
                        call(&mut out, id, key, Event { time, ..event }, watermark);
                    } else if key.expires.take().is_some() && watermark != END {
                        key.state = S::default();
                        out.summary.expired += 1;
                    }
                }
                // State that a timer makes after its key has expired lasts as long as the timers.
                if ttl.is_some() && due(key).is_none() {
                    *key = Keyed::default();
                }
            }
            out.mark(watermark, event.place);
        }
        out
    }

    /// `left_join(between lower..=upper)` of the two sides of one stream.
    pub fn interval_join(
        self,
        lower: i64,
        upper: i64,
        fate: OnLate,
    ) -> Stream<(Reading, Option<Reading>)> {
        let (events, mut out) = self.open();
        let (mut waiting, mut paired, mut watermark) =
            (Vec::<Reading>::new(), BTreeSet::new(), i64::MIN);
        let expiry = |r: &Reading| r.ts + if r.is_right { -lower } else { upper }.max(0);
        for Event {
            record,
            time,
            place,
        } in events
        {
            waiting.sort_by_key(|r| r.ts);
            match record {
                Some(new) if time > watermark => {
                    for &old in waiting
                        .iter()
                        .filter(|old| old.id == new.id && old.is_right != new.is_right)
                    {
                        let (left, right) = if new.is_right { (old, new) } else { (new, old) };
                        if (lower..=upper).contains(&(right.ts - left.ts)) {
                            paired.insert(left.serial);
                            out.emit((left, Some(right)), left.ts.max(right.ts), place);
                        }
                    }
                    waiting.push(new);
                }
                Some(new) if out.late(fate, new, place) => {}
                Some(_) => break,
                None => {
                    watermark = time;
                    for gone in waiting.extract_if(.., |r| expiry(r) <= time) {
                        if !gone.is_right && !paired.contains(&gone.serial) {
                            out.emit((gone, None), expiry(&gone), place);
                        }
                    }
                    out.mark(time, place);
                }
            }
        }
        out
    }
}
