//! The bookkeeping around a trigger, which the default trigger does without.

use serde::{Deserialize, Serialize};

use super::{Action, Trigger, TriggerContext};
use crate::identity::Identity;
use crate::{Error, Timestamp, Window};

/// What a window is asked about.
pub enum Cue<'a, V> {
    Record(&'a V),
    Timer,
    End,
}

/// Decides when a window of values of type `V` fires.
pub trait FiringPolicy<V>: Send + Sync {
    /// What it keeps for each key and window.
    type State: Default + Send;
    /// Whether a window fires only at and after its end, and never purges.
    const AT_END: bool;
    /// Whether only a record fires a window, and never a timer or its end.
    const ON_RECORDS: bool = false;

    /// Adds the settings that give its state its meaning.
    fn identify(&self, _identity: &mut Identity) {}

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Names the trigger, for `.explain()`.
    fn describe(&self) -> String;

    /// What to do now. It never asks to fire a window that is empty.
    fn decide(
        &self,
        state: &mut Self::State,
        cue: Cue<'_, V>,
        window: Window,
        time: Timestamp,
        watermark: Timestamp,
    ) -> Action;

    /// When it wants a `Cue::Timer`.
    #[inline]
    fn timer(&self, _state: &Self::State) -> Option<Timestamp> {
        None
    }

    /// Joins two sessions.
    fn merge(&self, _state: &mut Self::State, _later: Self::State) {}

    /// How many records no firing has included.
    fn unfired(&self, _state: &Self::State) -> u64 {
        0
    }

    /// Whether the window is as it was before its first record.
    fn is_idle(&self, _state: &Self::State) -> bool {
        false
    }
}

/// With no `trigger`.
pub struct AtEnd;

impl<V> FiringPolicy<V> for AtEnd {
    type State = ();
    const AT_END: bool = true;

    fn describe(&self) -> String {
        "at the window's end".into()
    }

    #[inline]
    fn decide(
        &self,
        (): &mut (),
        _: Cue<'_, V>,
        window: Window,
        _: Timestamp,
        watermark: Timestamp,
    ) -> Action {
        Action::fire_if(window.last() <= watermark)
    }
}

/// With a `trigger`.
pub struct Triggered<T> {
    /// The trigger.
    pub trigger: T,
    /// Whether each firing drops the window's records.
    pub purge: bool,
}

/// A trigger's state, and what the engine notes beside it.
#[derive(Default, Serialize, Deserialize)]
pub struct Armed<S> {
    pub(super) state: S,
    pub(super) timer: Option<Timestamp>,
    pub(super) holds_records: bool,
    pub(super) unfired: u64,
}

impl<V, T: Trigger<V>> FiringPolicy<V> for Triggered<T> {
    type State = Armed<T::State>;
    const AT_END: bool = false;

    fn identify(&self, identity: &mut Identity) {
        identity.add("the trigger", self.trigger.describe());
        if self.purge {
            identity.add("the trigger", "purge");
        }
    }

    fn check(&self) -> Result<(), Error> {
        self.trigger.check()
    }

    fn describe(&self) -> String {
        let purge = if self.purge { ", purging" } else { "" };
        format!("by {}{purge}", self.trigger.describe())
    }

    #[inline]
    fn decide(
        &self,
        armed: &mut Self::State,
        cue: Cue<'_, V>,
        window: Window,
        time: Timestamp,
        watermark: Timestamp,
    ) -> Action {
        let mut ctx = TriggerContext {
            window,
            time,
            watermark,
            timer: armed.timer,
        };
        let action = match cue {
            Cue::Record(value) => {
                armed.holds_records = true;
                armed.unfired += 1;
                self.trigger.on_record(&mut armed.state, value, &mut ctx)
            }
            Cue::Timer => {
                ctx.timer = None;
                let action = self.trigger.on_timer(&mut armed.state, &mut ctx);
                // Either of these would ring for ever.
                let has_no_end = watermark == Timestamp::MAX && window.end == Timestamp::MAX;
                ctx.timer = ctx.timer.filter(|&next| next > time && !has_no_end);
                action
            }
            Cue::End => {
                let action = self.trigger.on_end(&mut armed.state, &mut ctx);
                ctx.timer = None;
                action
            }
        };
        armed.timer = ctx.timer;
        let fires = action.fires() && armed.holds_records;
        let purges = action.purges() || (fires && self.purge);
        armed.holds_records &= !purges;
        if fires || purges {
            armed.unfired = 0;
        }
        match (fires, purges) {
            (true, true) => Action::FireAndPurge,
            (false, true) => Action::Purge,
            (fires, false) => Action::fire_if(fires),
        }
    }

    #[inline]
    fn timer(&self, armed: &Self::State) -> Option<Timestamp> {
        armed.timer
    }

    fn merge(&self, armed: &mut Self::State, later: Self::State) {
        self.trigger.merge(&mut armed.state, later.state);
        armed.timer = armed.timer.into_iter().chain(later.timer).min();
        armed.holds_records |= later.holds_records;
        armed.unfired += later.unfired;
    }

    fn unfired(&self, armed: &Self::State) -> u64 {
        armed.unfired
    }

    #[inline]
    fn is_idle(&self, armed: &Self::State) -> bool {
        !armed.holds_records && armed.timer.is_none() && self.trigger.is_idle(&armed.state)
    }
}
