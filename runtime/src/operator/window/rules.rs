//! What happens to one key's window, whatever its kind.

use std::marker::PhantomData;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::firing::Cue;
use super::function::{Closed, Occasion};
use super::{Action, Firing, FiringPolicy, WindowFunction};
use crate::aggregate::{Arrival, Batching, Overflow, Regroup};
use crate::flow::{Flow, Halt};
use crate::identity::Identity;
use crate::operator::{Key, OnLate, Output, Reducer, WindowEmitter};
use crate::time::nanos;
use crate::{Error, Timestamp, Window};

/// All of a window stage but the kind of window.
pub struct Rules<K, R, P, F, L> {
    reducer: R,
    policy: P,
    function: F,
    lateness: i64,
    types: PhantomData<fn(K, L)>,
}

impl<K, R, P, F, L> Rules<K, R, P, F, L> {
    /// `lateness` is how long a window stays open after its end.
    pub fn new(reducer: R, policy: P, function: F, _late: L, lateness: Duration) -> Self {
        Self {
            reducer,
            policy,
            function,
            lateness: nanos(lateness),
            types: PhantomData,
        }
    }
}

/// One key's window.
#[derive(Serialize, Deserialize)]
pub struct Cell<A, S> {
    pub(super) acc: A,
    pub(super) trigger: S,
}

impl<A, S: Default> Cell<A, S> {
    #[inline]
    pub(super) fn new(acc: A) -> Self {
        Self {
            acc,
            trigger: S::default(),
        }
    }
}

/// A partition's buffers for firing.
pub struct Scratch<W: WindowRules> {
    emitter: WindowEmitter<W::Result>,
    spare: Vec<Acc<W>>,
}

impl<W: WindowRules> Default for Scratch<W> {
    fn default() -> Self {
        Self {
            emitter: WindowEmitter::default(),
            spare: Vec::new(),
        }
    }
}

/// Which key's window it is, and the watermark now.
pub struct Spot<'a, K> {
    pub(super) key: &'a K,
    pub(super) window: Window,
    pub(super) watermark: Timestamp,
}

impl<K> Clone for Spot<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Spot<'_, K> {}

impl<K: Key> Spot<'_, K> {
    #[inline(always)]
    pub(super) fn overflow<T>(self, overflow: Overflow, out: &mut impl Output<K, T>) -> Halt {
        out.overflow(self.key, overflow, Some(self.window))
    }

    /// The event time of its results. A window with no end lends them that of their cause.
    #[inline]
    fn result_time(self, cause: Timestamp) -> Timestamp {
        if self.window == Window::GLOBAL {
            cause
        } else {
            self.window.last()
        }
    }
}

pub(super) type Record<W> = <<W as WindowRules>::Reducer as Reducer>::Record;
pub(super) type In<W> = <<W as WindowRules>::Reducer as Reducer>::In;
pub(super) type Acc<W> = <<W as WindowRules>::Reducer as Reducer>::Acc;
pub(super) type TriggerState<W> = <<W as WindowRules>::Policy as FiringPolicy<In<W>>>::State;
pub(super) type CellOf<W> = Cell<Acc<W>, TriggerState<W>>;
pub(super) type Out<W> =
    <<W as WindowRules>::Late as OnLate<In<W>, <W as WindowRules>::Result>>::Out;

/// [`Rules`] under one name, so that the layouts need one type parameter and not five.
pub trait WindowRules: Send + Sync + Sized {
    /// The key.
    type Key: Key;
    /// What a window keeps.
    type Reducer: Reducer;
    /// When it fires.
    type Policy: FiringPolicy<In<Self>>;
    /// What a firing emits.
    type Function: WindowFunction<Self::Key, Self::Reducer, Out = Self::Result>;
    /// The function's results.
    type Result: Send;
    /// What becomes of late records.
    type Late: OnLate<In<Self>, Self::Result>;

    /// Whether records may be gathered into panes on their way, if each window fires once.
    const MAY_COMBINE: bool = Self::Policy::AT_END
        && !matches!(Self::Reducer::BATCHING, Batching::Never)
        && !Self::Late::KEEPS;
    /// Whether a part needs its records' positions.
    const LISTS_POSITIONS: bool = !matches!(Self::Reducer::BATCHING, Batching::Freely);
    /// See [`Operator::MERGES_PARTS`](crate::operator::Operator::MERGES_PARTS).
    const MERGES_PARTS: bool = matches!(Self::Reducer::REGROUP, Regroup::Exact);

    /// The reducer.
    fn reducer(&self) -> &Self::Reducer;
    /// The firing policy.
    fn policy(&self) -> &Self::Policy;
    /// The window function.
    fn function(&self) -> &Self::Function;
    /// The allowed lateness, in nanoseconds.
    fn lateness(&self) -> i64;

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        self.reducer().check().and(self.policy().check())
    }

    /// Adds the settings that give its state its meaning.
    fn identify(&self, identity: &mut Identity) {
        identity.add(
            "the allowed lateness",
            super::grid::spelled(self.lateness()),
        );
        self.policy().identify(identity);
        self.reducer().identify(identity);
    }

    /// Whether each window fires just once, at its end.
    #[inline]
    fn fires_once(&self) -> bool {
        Self::Policy::AT_END && self.lateness() == 0
    }

    /// The watermark from which `window` refuses records.
    #[inline]
    fn closes(&self, window: Window) -> Timestamp {
        window.last().plus(self.lateness())
    }

    /// Adds a record to a part.
    #[inline(always)]
    fn combine(&self, part: &mut Acc<Self>, value: In<Self>, position: u64) {
        let arrival = Arrival {
            time: Timestamp::MIN,
            position,
        };
        let added = self.reducer().add(part, value, arrival);
        added.expect("a fold that takes batches cannot fail");
    }

    /// An empty window.
    #[inline]
    fn open(&self, scratch: &mut Scratch<Self>) -> CellOf<Self> {
        let spare = if std::mem::needs_drop::<Acc<Self>>() {
            scratch.spare.pop()
        } else {
            None
        };
        Cell::new(spare.unwrap_or_else(|| self.reducer().create()))
    }

    /// Puts a record in a window, and fires it if the trigger says so.
    #[inline(always)]
    fn admit<V: std::borrow::Borrow<In<Self>>>(
        &self,
        spot: Spot<'_, Self::Key>,
        cell: &mut CellOf<Self>,
        (value, arrival): (V, Arrival),
        add: impl FnOnce(&Self::Reducer, &mut Acc<Self>, V, Arrival) -> Result<(), Overflow>,
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        let cue = Cue::Record(value.borrow());
        let action = self.policy().decide(
            &mut cell.trigger,
            cue,
            spot.window,
            arrival.time,
            spot.watermark,
        );
        add(self.reducer(), &mut cell.acc, value, arrival)
            .map_err(|overflow| spot.overflow(overflow, out))?;
        if action == Action::Continue {
            return Ok(());
        }
        let firing = if spot.window.last() <= spot.watermark {
            Firing::Correction
        } else {
            Firing::Early
        };
        self.act(
            spot,
            &mut cell.acc,
            (action, firing, arrival.time),
            scratch,
            out,
        )
    }

    /// The window's timer rings.
    #[inline(never)]
    fn ring(
        &self,
        spot: Spot<'_, Self::Key>,
        cell: &mut CellOf<Self>,
        time: Timestamp,
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        let action = self.policy().decide(
            &mut cell.trigger,
            Cue::Timer,
            spot.window,
            time,
            spot.watermark,
        );
        self.act(
            spot,
            &mut cell.acc,
            (action, Firing::Early, time),
            scratch,
            out,
        )
    }

    /// The watermark reaches the end of a window that stays open.
    #[inline(never)]
    fn end(
        &self,
        spot: Spot<'_, Self::Key>,
        cell: &mut CellOf<Self>,
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        let time = spot.window.last();
        let action = self.policy().decide(
            &mut cell.trigger,
            Cue::End,
            spot.window,
            time,
            spot.watermark,
        );
        self.act(
            spot,
            &mut cell.acc,
            (action, Firing::OnTime, time),
            scratch,
            out,
        )
    }

    /// The watermark reaches the end of a window that closes with that.
    #[inline(always)]
    fn end_and_close(
        &self,
        spot: Spot<'_, Self::Key>,
        Cell { acc, mut trigger }: CellOf<Self>,
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        let time = spot.window.last();
        if Self::Policy::AT_END
            || self
                .policy()
                .decide(&mut trigger, Cue::End, spot.window, time, spot.watermark)
                .fires()
        {
            return self.fire_last(spot, acc, (Firing::OnTime, time), scratch, out);
        }
        out.summary().unfilled += self.policy().unfired(&trigger);
        Ok(())
    }

    /// Carries out what the trigger asked for at `time`.
    #[inline(always)]
    fn act(
        &self,
        spot: Spot<'_, Self::Key>,
        acc: &mut Acc<Self>,
        (action, firing, time): (Action, Firing, Timestamp),
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        // A window with no end has no better moment to wait for.
        let firing = if spot.window == Window::GLOBAL {
            Firing::OnTime
        } else {
            firing
        };
        if action.purges() {
            let acc = std::mem::replace(acc, self.open(scratch).acc);
            if action.fires() {
                return self.fire_last(spot, acc, (firing, time), scratch, out);
            }
        } else if action.fires() {
            scratch.emitter.watermark = spot.watermark;
            let occasion = Occasion {
                window: spot.window,
                firing,
            };
            let fired = self.function().fire(
                self.reducer(),
                spot.key,
                occasion,
                acc,
                &mut scratch.emitter,
            );
            let time = spot.result_time(time);
            return match fired.map_err(|overflow| spot.overflow(overflow, out))? {
                Some(result) => out.emit(Self::Late::result(result), time),
                None => scratch.send(time, out),
            };
        }
        Ok(())
    }

    /// Fires what `acc` holds, and uses it up.
    #[inline(always)]
    fn fire_last(
        &self,
        spot: Spot<'_, Self::Key>,
        acc: Acc<Self>,
        (firing, time): (Firing, Timestamp),
        scratch: &mut Scratch<Self>,
        out: &mut impl Output<Self::Key, Out<Self>>,
    ) -> Flow {
        scratch.emitter.watermark = spot.watermark;
        let occasion = Occasion {
            window: spot.window,
            firing,
        };
        let time = spot.result_time(time);
        match self.function().close(
            self.reducer(),
            spot.key,
            occasion,
            acc,
            &mut scratch.emitter,
        ) {
            Err(overflow) => return Err(spot.overflow(overflow, out)),
            Ok(Closed::Result(result)) => return out.emit(Self::Late::result(result), time),
            Ok(Closed::Spare(acc)) => scratch.spare.push(acc),
            Ok(Closed::Emitted) => {}
        }
        scratch.send(time, out)
    }
}

impl<W: WindowRules> Scratch<W> {
    #[inline]
    fn send(&mut self, time: Timestamp, out: &mut impl Output<W::Key, Out<W>>) -> Flow {
        self.emitter
            .results
            .drain(..)
            .try_for_each(|result| out.emit(W::Late::result(result), time))
    }
}

impl<K: Key, R: Reducer, P, F, L> WindowRules for Rules<K, R, P, F, L>
where
    P: FiringPolicy<R::In>,
    F: WindowFunction<K, R>,
    L: OnLate<R::In, F::Out>,
{
    type Key = K;
    type Reducer = R;
    type Policy = P;
    type Function = F;
    type Result = F::Out;
    type Late = L;

    #[inline]
    fn reducer(&self) -> &R {
        &self.reducer
    }

    #[inline]
    fn policy(&self) -> &P {
        &self.policy
    }

    #[inline]
    fn function(&self) -> &F {
        &self.function
    }

    #[inline]
    fn lateness(&self) -> i64 {
        self.lateness
    }
}
