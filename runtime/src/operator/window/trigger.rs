//! When a window fires.

use std::time::Duration;

use super::grid::{check_positive, spelled};
use super::{Grid, Tumbling};
use crate::{Error, Timestamp, Window};

/// Decides when a window of records of type `T` fires: `trigger({MyTrigger})`.
///
/// ```
/// # use fuseline::prelude::*;
/// use fuseline::{Action, Trigger, TriggerContext};
///
/// /// Ends a batch at each full stop.
/// struct Sentences;
///
/// impl Trigger<char> for Sentences {
///     type State = ();
///
///     fn on_record(&self, _: &mut (), letter: &char, _: &mut TriggerContext) -> Action {
///         if *letter == '.' { Action::FireAndPurge } else { Action::Continue }
///     }
/// }
///
/// let lengths = pipeline! {
///     "Go.Stop.".chars() | window_all(global) | trigger({Sentences})
///     | aggregate(Count) | map(|w| w.value)
/// };
/// assert_eq!(lengths.collect()?, [3, 5]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub trait Trigger<T>: Send + Sync {
    /// What it remembers for each key and window.
    type State: Default + Send;

    /// Called for each record. The record is in the window when the action is carried out.
    fn on_record(&self, state: &mut Self::State, record: &T, ctx: &mut TriggerContext) -> Action;

    /// Called when the watermark reaches the window's timer.
    fn on_timer(&self, _state: &mut Self::State, _ctx: &mut TriggerContext) -> Action {
        Action::Fire
    }

    /// Called when the watermark reaches the window's end. For `global` that is the end of the
    /// input.
    fn on_end(&self, _state: &mut Self::State, _ctx: &mut TriggerContext) -> Action {
        Action::Fire
    }

    /// Called when a record joins two sessions; `later` is the later one's state. The joined
    /// session has the earlier of their timers.
    fn merge(&self, _state: &mut Self::State, _later: Self::State) {}

    /// Whether `state` is as good as new, so that an empty `global` window can be forgotten.
    fn is_idle(&self, _state: &Self::State) -> bool {
        false
    }

    /// Refuses the trigger's settings, before the first record is read.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// How `.explain()` names it. A checkpoint is refused if this has changed.
    fn describe(&self) -> String {
        "the user's trigger".into()
    }
}

/// What a [`Trigger`] wants done with its window. The trait has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Nothing.
    Continue,
    /// Emit the result and keep the records. An empty window emits nothing.
    Fire,
    /// Drop the records.
    Purge,
    /// Emit the result and drop the records.
    FireAndPurge,
}

impl Action {
    #[inline]
    pub(super) fn fire_if(condition: bool) -> Self {
        if condition {
            Self::Fire
        } else {
            Self::Continue
        }
    }

    #[inline]
    pub(super) fn fires(self) -> bool {
        matches!(self, Self::Fire | Self::FireAndPurge)
    }

    #[inline]
    pub(super) fn purges(self) -> bool {
        matches!(self, Self::Purge | Self::FireAndPurge)
    }
}

/// What a [`Trigger`] knows of its window. Each key's window has one timer.
///
/// ```
/// # use fuseline::prelude::*;
/// use fuseline::{Action, Trigger, TriggerContext};
///
/// /// Gives a preview two seconds into each window.
/// struct Preview;
///
/// impl<T> Trigger<T> for Preview {
///     type State = bool;
///
///     fn on_record(&self, is_set: &mut bool, _: &T, ctx: &mut TriggerContext) -> Action {
///         if !std::mem::replace(is_set, true) {
///             ctx.set_timer(ctx.window().start + std::time::Duration::from_secs(2));
///         }
///         Action::Continue
///     }
/// }
///
/// let counts = pipeline! {
///     [1, 3, 4] | event_time(|second| *second in s, max_delay 0s)
///     | window_all(tumbling 5s) | trigger({Preview}) | aggregate(Count) | map(|w| w.value)
/// };
/// assert_eq!(counts.collect()?, [2, 3]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TriggerContext {
    pub(super) window: Window,
    pub(super) time: Timestamp,
    pub(super) watermark: Timestamp,
    pub(super) timer: Option<Timestamp>,
}

impl TriggerContext {
    /// The window.
    pub fn window(&self) -> Window {
        self.window
    }

    /// The time of the record or the timer, or the window's last instant.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// The current watermark.
    pub fn watermark(&self) -> Timestamp {
        self.watermark
    }

    /// Whether the watermark has reached the window's end.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.window.last() <= self.watermark
    }

    /// The time for which the timer is set, if it is.
    pub fn timer(&self) -> Option<Timestamp> {
        self.timer
    }

    /// Sets the timer. One before the window is set for its start. One in or after the window's
    /// last instant never rings: [`Trigger::on_end`] is called then.
    #[inline]
    pub fn set_timer(&mut self, time: Timestamp) {
        self.timer = Some(time.max(self.window.start)).filter(|&time| time < self.window.last());
    }

    /// Takes the timer back.
    pub fn cancel_timer(&mut self) {
        self.timer = None;
    }
}

/// `trigger(watermark)`: at the window's end, and for each record after that.
pub struct WatermarkTrigger;

impl<T> Trigger<T> for WatermarkTrigger {
    type State = ();

    #[inline]
    fn on_record(&self, (): &mut (), _: &T, ctx: &mut TriggerContext) -> Action {
        Action::fire_if(ctx.has_ended())
    }

    fn describe(&self) -> String {
        "the watermark".into()
    }
}

/// `trigger(every d)`: as the watermark trigger, and at each multiple of `d` in the window.
pub struct EveryTrigger(pub Duration);

impl<T> Trigger<T> for EveryTrigger {
    type State = ();

    #[inline]
    fn on_record(&self, (): &mut (), _: &T, ctx: &mut TriggerContext) -> Action {
        if ctx.timer.is_none() && !ctx.has_ended() {
            ctx.set_timer(Tumbling::new(self.0, 0).window(ctx.time).end);
        }
        Action::fire_if(ctx.has_ended())
    }

    fn on_timer(&self, (): &mut (), ctx: &mut TriggerContext) -> Action {
        ctx.set_timer(ctx.time + self.0);
        Action::Fire
    }

    fn check(&self) -> Result<(), Error> {
        check_positive(self.0, "the trigger's interval")
    }

    fn describe(&self) -> String {
        format!("every {}", spelled(self.0))
    }
}

/// `trigger(count n)`, and what fires a count window.
pub struct CountTrigger {
    /// How many records fire it.
    pub count: usize,
    /// How long after the first of them it fires anyway.
    pub timeout: Option<Duration>,
}

impl<T> Trigger<T> for CountTrigger {
    type State = usize;

    #[inline]
    fn on_record(&self, seen: &mut usize, _: &T, ctx: &mut TriggerContext) -> Action {
        *seen += 1;
        if *seen >= self.count {
            *seen = 0;
            ctx.cancel_timer();
            return Action::Fire;
        }
        if let (1, Some(timeout)) = (*seen, self.timeout) {
            ctx.set_timer(ctx.time + timeout);
        }
        Action::Continue
    }

    fn on_timer(&self, seen: &mut usize, _: &mut TriggerContext) -> Action {
        *seen = 0;
        Action::Fire
    }

    fn on_end(&self, seen: &mut usize, _: &mut TriggerContext) -> Action {
        Action::fire_if(self.timeout.is_some() && *seen > 0)
    }

    fn merge(&self, seen: &mut usize, later: usize) {
        *seen += later;
    }

    fn is_idle(&self, seen: &usize) -> bool {
        *seen == 0
    }

    fn check(&self) -> Result<(), Error> {
        if self.count == 0 {
            return Err(Error::invalid("`count` is zero or less").with_mend("give it at least 1"));
        }
        self.timeout
            .map_or(Ok(()), |timeout| check_positive(timeout, "`timeout`"))
    }

    fn describe(&self) -> String {
        match self.timeout {
            Some(timeout) => format!(
                "every {} records, or after {}",
                self.count,
                spelled(timeout)
            ),
            None => format!("every {} records", self.count),
        }
    }
}
