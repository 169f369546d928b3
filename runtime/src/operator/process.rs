//! Keyed `process`: the user's own state and timers.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::per_key::Visit;
use super::sorted::Timeline;
use super::{Logic, Output};
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt};
use crate::{Summary, Timestamp};

/// How many timers one key may set once the input has ended. Flink has no limit, and hangs.
const TIMERS_AT_END: u32 = 1_000;

/// The `ctx` of a keyed `process` and its `on_timer`.
///
/// `W` says whether the stage has an `on_timer`; without one, timers cannot be set.
///
/// ```
/// # use fuseline::prelude::*;
/// use std::time::Duration;
///
/// // How many records each key has had, ten seconds after its first.
/// let counts = pipeline! {
///     [('a', 1), ('a', 5), ('b', 20), ('a', 21)] | event_time(1 in s, max_delay 0s) | key_by(0)
///     | process(
///         |_, count: &mut u32, _, ctx| {
///             if *count == 0 {
///                 ctx.set_timer(ctx.time() + Duration::from_secs(10));
///             }
///             *count += 1;
///         },
///         on_timer |key, count, _, ctx| {
///             ctx.emit((*key, *count));
///             ctx.clear();
///         }
///     )
/// };
/// assert_eq!(counts.collect()?, [('a', 2), ('b', 1), ('a', 1)]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub struct Context<'a, T, W = WithTimers> {
    /// The last result is kept apart, so that a lone one need not pass through memory.
    latest: Option<T>,
    earlier: &'a mut Vec<T>,
    has_earlier: bool,
    timers: &'a mut Timeline<()>,
    time: Timestamp,
    watermark: Timestamp,
    is_cleared: bool,
    timers_set: u32,
    timers_allowed: PhantomData<W>,
}

/// Marks the [`Context`] of a stage that has an `on_timer`.
pub struct WithTimers;

/// Stands in for a missing `on_timer`, and marks the [`Context`] of such a stage.
///
/// ```
/// # use fuseline::prelude::*;
/// use fuseline::{Context, NoTimers};
///
/// fn first_only(_: &u8, is_seen: &mut bool, n: u8, ctx: &mut Context<u8, NoTimers>) {
///     if !std::mem::replace(is_seen, true) {
///         ctx.emit(n);
///     }
/// }
/// assert_eq!(pipeline!([1, 2, 1] | key_by(|n| *n) | process(first_only)).collect()?, [1, 2]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub struct NoTimers;

/// What [`Context::set_timer`] asks of its stage.
#[diagnostic::on_unimplemented(
    message = "this timer would never fire: the stage has no `on_timer`",
    label = "needs `on_timer`",
    note = "write `process(|key, state, record, ctx| …, on_timer |key, state, time, ctx| …)`"
)]
pub trait HasOnTimer {}

#[diagnostic::do_not_recommend]
impl HasOnTimer for WithTimers {}

impl<T, W> Context<'_, T, W> {
    /// Sends a result on, with the event time [`time`](Self::time).
    #[inline]
    pub fn emit(&mut self, result: T) {
        if let Some(earlier) = self.latest.replace(result) {
            self.earlier.push(earlier);
            self.has_earlier = true;
        }
    }

    /// The time of the record, or of the timer. On a stream with no time it is `Timestamp::MIN`.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// The current watermark. A record meets the one that the records before it left.
    pub fn watermark(&self) -> Timestamp {
        self.watermark
    }

    /// Whether the input has ended, so that every timer fires at once.
    pub fn is_ending(&self) -> bool {
        self.watermark == Timestamp::MAX
    }

    /// Calls `on_timer` for this key when the watermark reaches `time`. A key has at most one
    /// timer for each time.
    ///
    /// Once the input has ended, a key may set 1,000 more. Then its timers are dropped, and
    /// counted in [`Summary::abandoned_timers`].
    #[inline]
    pub fn set_timer(&mut self, time: Timestamp)
    where
        W: HasOnTimer,
    {
        self.timers.insert(time, ());
        self.timers_set = self.timers_set.saturating_add(1);
    }

    /// Takes back this key's timer for `time`, if it has one.
    #[inline]
    pub fn cancel_timer(&mut self, time: Timestamp)
    where
        W: HasOnTimer,
    {
        self.timers.remove(time);
    }

    /// Forgets the key: the timers that it has now, and its state when the closure returns.
    pub fn clear(&mut self) {
        *self.timers = Timeline::default();
        self.is_cleared = true;
    }
}

/// The `on_timer` of a [`Process`], or its absence.
pub trait OnTimer<K, S, T>: Send + Sync {
    /// The marker of the stage's [`Context`].
    type Marker;
    /// Whether there is one.
    const EXISTS: bool;

    /// Calls it.
    fn call(&self, key: &K, state: &mut S, time: Timestamp, ctx: &mut Context<'_, T, Self::Marker>);
}

impl<K, S, T> OnTimer<K, S, T> for NoTimers {
    type Marker = Self;
    const EXISTS: bool = false;

    fn call(&self, _: &K, _: &mut S, _: Timestamp, _: &mut Context<'_, T, Self>) {}
}

/// The user's `on_timer` closure.
pub struct TimerFn<F>(pub F);

impl<K, S, T, F> OnTimer<K, S, T> for TimerFn<F>
where
    F: Fn(&K, &mut S, Timestamp, &mut Context<'_, T>) + Send + Sync,
{
    type Marker = WithTimers;
    const EXISTS: bool = true;

    fn call(&self, key: &K, state: &mut S, time: Timestamp, ctx: &mut Context<'_, T>) {
        self.0(key, state, time, ctx);
    }
}

/// Calls the user's closures with records of type `V` and states of type `S`; they emit `T`s.
pub struct Process<V, S, T, F, G> {
    on_record: F,
    on_timer: G,
    types: PhantomData<fn(V, S) -> T>,
}

/// One key of a [`Process`].
#[derive(Serialize, Deserialize)]
pub struct Tracked<S> {
    /// `None` once cleared.
    state: Option<S>,
    timers: Timeline<()>,
    #[serde(skip)]
    timers_set_at_end: u32,
}

impl<V, S: Default, T, F, G> Process<V, S, T, F, G> {
    /// `on_timer` is a [`TimerFn`] or [`NoTimers`].
    pub fn new(on_record: F, on_timer: G) -> Self {
        Self {
            on_record,
            on_timer,
            types: PhantomData,
        }
    }

    /// Runs one closure, and returns how many timers it set.
    #[inline(always)]
    fn run<K, W>(
        Visit {
            state: tracked,
            scratch: earlier,
            watermark,
            ..
        }: Visit<'_, K, Tracked<S>, Vec<T>>,
        time: Timestamp,
        out: &mut impl Output<K, T>,
        closure: impl FnOnce(&mut S, &mut Context<'_, T, W>),
    ) -> Result<u32, Halt> {
        let timers = &mut tracked.timers;
        let mut ctx = Context {
            latest: None,
            earlier,
            has_earlier: false,
            timers,
            time,
            watermark,
            is_cleared: false,
            timers_set: 0,
            timers_allowed: PhantomData,
        };
        closure(tracked.state.get_or_insert_default(), &mut ctx);
        let Context {
            latest,
            has_earlier,
            is_cleared,
            timers_set,
            ..
        } = ctx;
        if is_cleared {
            tracked.state = None;
        }
        if has_earlier {
            earlier
                .drain(..)
                .try_for_each(|result| out.emit(result, time))?;
        }
        if let Some(result) = latest {
            out.emit(result, time)?;
        }
        Ok(timers_set)
    }
}

impl<K, V: Send, S: Default + Send, T: Send, F, G> Logic<K> for Process<V, S, T, F, G>
where
    F: Fn(&K, &mut S, V, &mut Context<'_, T, G::Marker>) + Send + Sync,
    G: OnTimer<K, S, T>,
{
    type Record = V;
    type In = V;
    type Out = T;
    type State = Tracked<S>;
    type Scratch = Vec<T>;
    const EMITS_AT_ONCE: bool = true;
    const WAKES: bool = G::EXISTS;

    fn describe(&self) -> String {
        "the closure's own state and timers, per key".into()
    }

    #[inline]
    fn carry(&self, record: V) -> V {
        record
    }

    fn create(&self) -> Tracked<S> {
        Tracked {
            state: None,
            timers: Timeline::default(),
            timers_set_at_end: 0,
        }
    }

    #[inline(always)]
    fn record(
        &self,
        Visit {
            key,
            state,
            scratch,
            watermark,
        }: Visit<'_, K, Tracked<S>, Vec<T>>,
        record: V,
        arrival: Arrival,
        out: &mut impl Output<K, T>,
    ) -> Result<Option<Timestamp>, Halt> {
        let visit = Visit {
            key,
            state: &mut *state,
            scratch,
            watermark,
        };
        let timers_set = Self::run(visit, arrival.time, out, |state, ctx| {
            (self.on_record)(key, state, record, ctx)
        })?;
        Ok(if timers_set > 0 {
            self.due(state)
        } else {
            None
        })
    }

    #[inline]
    fn due(&self, tracked: &Tracked<S>) -> Option<Timestamp> {
        tracked.timers.first().map(|(time, ())| time)
    }

    fn wake(
        &self,
        Visit {
            key,
            state: tracked,
            scratch,
            watermark,
        }: Visit<'_, K, Tracked<S>, Vec<T>>,
        time: Timestamp,
        out: &mut impl Output<K, T>,
    ) -> Flow {
        tracked.timers.remove(time);
        let visit = Visit {
            key,
            state: &mut *tracked,
            scratch,
            watermark,
        };
        let is_ending = watermark == Timestamp::MAX;
        let timers_set = Self::run(visit, time, out, |state, ctx| {
            self.on_timer.call(key, state, time, ctx)
        })?;
        if is_ending {
            tracked.timers_set_at_end = tracked.timers_set_at_end.saturating_add(timers_set);
        }
        if tracked.timers_set_at_end > TIMERS_AT_END {
            out.summary().abandoned_timers +=
                std::mem::take(&mut tracked.timers).iter().count() as u64;
        }
        Ok(())
    }

    #[inline]
    fn is_vacant(&self, tracked: &Tracked<S>) -> bool {
        tracked.state.is_none() && tracked.timers.is_empty()
    }

    /// As in Flink, timers outlive the state.
    fn expire(&self, tracked: &mut Tracked<S>, _: &mut Summary) {
        tracked.state = None;
    }
}
