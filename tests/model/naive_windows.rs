//! The model's windows. Each keeps all its records, and is found by looking at every window.

use fuseline::prelude::*;

use crate::naive::{END, Event, OnLate, Stream};
use crate::trial::Reading;

#[derive(Clone, Copy, Default)]
pub enum Kind {
    /// Size, slide and offset. Tumbling windows slide by their size.
    Sliding(i64, i64, i64),
    Session(i64),
    OwnGap(fn(&Reading) -> i64),
    #[default]
    Global,
}

#[derive(Clone, Copy, Default)]
pub enum Fires {
    #[default]
    AtEnd,
    Every(i64),
    /// With its timeout.
    Count(usize, Option<i64>),
}

#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub kind: Kind,
    pub fires: Fires,
    pub purges: bool,
    pub keep_last: Option<usize>,
    pub keep_newer: Option<i64>,
    pub lateness: i64,
    pub on_late: OnLate,
}

#[derive(Default)]
struct Open {
    key: u32,
    start: i64,
    end: i64,
    /// With their order of arrival and their times.
    records: Vec<(usize, i64, Reading)>,
    /// When its first record arrived. That decides between timers for the same time.
    opened: usize,
    has_ended: bool,
    timer: Option<i64>,
    counted: usize,
    unfired: u64,
}

pub type Fired = Windowed<u32, Vec<Reading>>;

struct Windows {
    spec: Spec,
    open: Vec<Open>,
    watermark: i64,
    place: u64,
    out: Stream<Fired>,
}

impl Stream<Reading> {
    pub fn window(self, spec: Spec) -> Stream<Fired> {
        let (events, out) = self.open();
        let mut windows = Windows {
            spec,
            open: Vec::new(),
            watermark: i64::MIN,
            place: 0,
            out,
        };
        for (
            arrival,
            Event {
                record,
                time,
                place,
            },
        ) in events.into_iter().enumerate()
        {
            windows.place = place;
            match record {
                Some(reading) if windows.record((arrival, time, reading)) => {}
                Some(_) => break,
                None => windows.advance(time),
            }
        }
        windows.out
    }
}

impl Windows {
    fn has_closed(&self, end: i64) -> bool {
        end != END && end - 1 + self.spec.lateness <= self.watermark
    }

    /// Returns whether the stream goes on.
    fn record(&mut self, entry @ (opened, time, reading): (usize, i64, Reading)) -> bool {
        let (key, fate) = (reading.id, self.spec.on_late);
        let (bounds, merges) = match self.spec.kind {
            Kind::Sliding(size, slide, offset) => {
                let starts =
                    (0..).map(|back| time - (time - offset).rem_euclid(slide) - back * slide);
                let windows = starts.map(|start| (start, start + size));
                (windows.take_while(|&(_, end)| end > time).collect(), false)
            }
            Kind::Session(gap) => (vec![(time, time + gap)], true),
            Kind::OwnGap(gap) => (vec![(time, time + gap(&reading))], true),
            Kind::Global => (vec![(i64::MIN, END)], false),
        };
        let is_behind = time + self.spec.lateness <= self.watermark;
        let misses_any = bounds.iter().any(|&(_, end)| self.has_closed(end));
        if fate == OnLate::Fail && if merges { is_behind } else { misses_any } {
            return self.out.late(fate, reading, self.place);
        }
        let mut joined_any = false;
        for (start, end) in bounds {
            let mut window = Open {
                key,
                start,
                end,
                opened,
                ..Open::default()
            };
            let belongs = |old: &mut Open| {
                old.key == key
                    && if merges {
                        old.start <= end && start <= old.end
                    } else {
                        old.start == start
                    }
            };
            for old in self.open.extract_if(.., belongs) {
                window.absorb(old);
            }
            if !self.has_closed(window.end) {
                joined_any = true;
                self.admit(&mut window, entry);
                self.open.push(window);
            }
        }
        self.out.summary.partly_late += u64::from(joined_any && misses_any && !merges);
        joined_any || !is_behind || fate == OnLate::Fail || self.out.late(fate, reading, self.place)
    }

    fn admit(&mut self, window: &mut Open, entry @ (_, time, _): (usize, i64, Reading)) {
        window.records.push(entry);
        window.unfired += 1;
        window.counted += 1;
        window.has_ended = window.end != END && window.end - 1 <= self.watermark;
        let fires = match self.spec.fires {
            Fires::Count(count, _) if window.counted >= count => {
                (window.counted, window.timer) = (0, None);
                true
            }
            Fires::Count(_, timeout) => {
                window.timer = window.timer.or(timeout.map(|timeout| time + timeout));
                false
            }
            Fires::Every(period) if !window.has_ended => {
                let tick = time - time.rem_euclid(period) + period;
                window.timer = window.timer.or((tick < window.end).then_some(tick));
                false
            }
            Fires::AtEnd | Fires::Every(_) => window.has_ended,
        };
        if fires {
            self.fire(
                window,
                if window.has_ended {
                    Firing::Correction
                } else {
                    Firing::Early
                },
                time,
            );
        }
    }

    fn advance(&mut self, watermark: i64) {
        self.watermark = watermark;
        let lateness = self.spec.lateness;
        let due = move |window: &Open| match window.timer {
            Some(timer) => timer,
            None if window.end == END => END,
            None => window.end - 1 + if window.has_ended { lateness } else { 0 },
        };
        let first_due = |open: &[Open]| {
            (0..open.len())
                .min_by_key(|&index| (due(&open[index]), open[index].opened, open[index].start))
        };
        while let Some(index) =
            first_due(&self.open).filter(|&index| due(&self.open[index]) <= watermark)
        {
            let mut window = self.open.remove(index);
            if let Some(time) = window.timer.take() {
                window.counted = 0;
                if let Fires::Every(period) = self.spec.fires {
                    window.timer = Some(time + period).filter(|&tick| tick < window.end);
                }
                self.fire(&mut window, Firing::Early, time);
            } else if window.has_ended {
                self.out.summary.unfilled += window.unfired;
                continue;
            } else {
                window.has_ended = true;
                if !matches!(self.spec.fires, Fires::Count(..)) {
                    self.fire(&mut window, Firing::OnTime, watermark);
                }
            }
            self.open.push(window);
        }
        self.out.mark(watermark, self.place);
    }

    fn fire(&mut self, open: &mut Open, firing: Firing, cause: i64) {
        let Some(newest) = open.records.iter().map(|&(_, time, _)| time).max() else {
            return;
        };
        let Spec {
            keep_last,
            keep_newer,
            purges,
            ..
        } = self.spec;
        open.records
            .drain(..keep_last.map_or(0, |count| open.records.len().saturating_sub(count)));
        open.records
            .retain(|&(_, time, _)| keep_newer.is_none_or(|age| time > newest - age));
        let value = open
            .records
            .iter()
            .map(|&(_, _, reading)| reading)
            .collect();
        let window = Window {
            start: Timestamp::from_millis(open.start),
            end: Timestamp::from_millis(open.end),
        };
        let (firing, time) = if open.end == END {
            (Firing::OnTime, cause)
        } else {
            (firing, open.end - 1)
        };
        self.out.emit(
            Windowed {
                key: open.key,
                window,
                value,
                firing,
            },
            time,
            self.place,
        );
        open.unfired = 0;
        if purges {
            open.records.clear();
        }
    }
}

impl Open {
    fn absorb(&mut self, other: Self) {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        self.records.extend(other.records);
        self.records.sort_by_key(|&(arrival, _, _)| arrival);
        self.timer = self.timer.into_iter().chain(other.timer).min();
        self.opened = self.opened.min(other.opened);
        self.counted += other.counted;
        self.unfired += other.unfired;
    }
}
