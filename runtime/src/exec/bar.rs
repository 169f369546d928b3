//! The bar behind `.progress()`.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Status;
use crate::Timestamp;
use crate::time::Spelled;

const REDRAW: Duration = Duration::from_millis(100);
/// The rate is that of the last stretch of about this length.
const RATE_OVER: Duration = Duration::from_secs(2);
const STEPS: u64 = 1_000;

const BOUNDED: &str = "{bar:16} {percent:>3}% {wide_msg}";
const UNBOUNDED: &str = "{spinner} {wide_msg}";

pub(super) struct Bar {
    bar: ProgressBar,
    started: Instant,
    next_draw: Cell<Instant>,
    /// When two earlier counts of records were taken, and what they were.
    samples: Cell<[(Instant, u64); 2]>,
    /// For each source, the most that it has said is left, and the latest.
    sources: RefCell<Vec<(u64, Option<u64>)>>,
}

impl Bar {
    /// `None` unless stderr is a terminal.
    pub(super) fn on_terminal() -> Option<Self> {
        let (target, started) = (ProgressDrawTarget::stderr(), Instant::now());
        (!target.is_hidden()).then(|| Self {
            bar: ProgressBar::with_draw_target(Some(STEPS), target),
            started,
            next_draw: Cell::new(started + REDRAW),
            samples: Cell::new([(started, 0); 2]),
            sources: RefCell::default(),
        })
    }

    /// Returns the number by which the new source is known.
    pub(super) fn add_source(&self) -> usize {
        self.sources.borrow_mut().push((0, None));
        self.sources.borrow().len() - 1
    }

    pub(super) fn note(&self, source: usize, remaining: Option<u64>) {
        let (total, latest) = &mut self.sources.borrow_mut()[source];
        (*total, *latest) = (remaining.unwrap_or(0).max(*total), remaining);
    }

    /// How far the source that is least far along is. Their units cannot be added up.
    fn fraction(&self) -> Option<f64> {
        self.sources
            .borrow()
            .iter()
            .try_fold(1.0, |least: f64, &(total, left)| {
                Some(least.min(1.0 - left? as f64 / total.max(1) as f64))
            })
    }

    /// Draws it if that is due, and returns when it next is.
    pub(super) fn update(&self, status: &Status) -> Instant {
        let now = Instant::now();
        if now < self.next_draw.get() {
            return self.next_draw.get();
        }
        self.next_draw.set(now + REDRAW);

        let records = status.summary.records_in;
        let [(since, before), newer] = self.samples.get();
        if now - newer.0 > RATE_OVER / 2 {
            self.samples.set([newer, (now, records)]);
        }
        let rate = records.saturating_sub(before) as f64 / (now - since).as_secs_f64();
        let mut parts = vec![format!("{} records/s", HumanCount(rate as u64))];

        let fraction = self.fraction();
        if let Some(done) = fraction.filter(|&done| done > 0.0) {
            let left = (now - self.started).as_secs_f64() * (1.0 - done) / done;
            parts.push(format!(
                "{} left",
                Spelled(Duration::from_secs(left.ceil() as u64))
            ));
        }
        if let Some(watermark) = status.watermark.filter(|&time| time != Timestamp::MAX) {
            parts.push(format!("watermark {watermark:.0}"));
        }
        parts.push(format!("{} read", HumanCount(records)));
        parts.extend(
            status
                .held_back_by
                .iter()
                .map(|input| format!("waiting for {input}")),
        );

        let template = if fraction.is_some() {
            BOUNDED
        } else {
            UNBOUNDED
        };
        self.bar
            .set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.bar.set_message(parts.join(", "));
        self.bar
            .update(|bar| bar.set_pos((fraction.unwrap_or(0.0) * STEPS as f64) as u64));
        self.next_draw.get()
    }
}
