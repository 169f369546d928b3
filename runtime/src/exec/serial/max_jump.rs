use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::{InOrder, Serial};
use crate::exec::relay::Relay;
use crate::exec::{Downstream, Marks, Nature, Run, Signal, Stage, Timing};
use crate::flow::{Flow, Meta, Push, Reject};
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::time::Spelled;
use crate::{Error, Timestamp};

/// The `max_jump` of an `event_time`. It follows the body that reads the times, passes that
/// body's bad rows on, and adds its own.
pub struct MaxJump(pub Duration);

impl<T: Send> Stage<Result<T, Reject>> for MaxJump {
    type Out = Result<T, Reject>;

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        let note = "a record that jumps further waits for the next one to confirm it".into();
        plan.add(format!("max_jump {}", Spelled(self.0)), [input], [note])
    }

    fn attach<D: Downstream<Self::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<Result<T, Reject>> + use<T, D>, Error> {
        self.start(input, down, run)
    }
}

type Checked<T> = Result<T, Reject>;

impl MaxJump {
    pub(super) fn start<T: Send, D: Downstream<Checked<T>>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<InOrder<Guard<T>, Checked<T>, D>, Error> {
        if self.0.is_zero() {
            return Err(
                Error::invalid("`max_jump` is zero").with_mend("give it a positive duration")
            );
        }
        let max_delay = if let Timing::Event(max_delay) = input.timing {
            max_delay
        } else {
            None
        };
        let marks = Marks::new(max_delay, input.idle, input);
        let guard = Guard {
            limit: self.0,
            watches: BTreeMap::new(),
            has_lanes: input.has_lanes,
            marks,
        };
        Ok(InOrder::new(guard, down, run))
    }
}

pub(super) struct Guard<T> {
    limit: Duration,
    /// By lane.
    pub(super) watches: BTreeMap<usize, Watch<T>>,
    has_lanes: bool,
    marks: Marks,
}

pub(super) struct Watch<T> {
    pub(super) newest: Timestamp,
    /// The first record has nothing to jump from. It passes, but moves the watermark only once the
    /// second has shown that its clock is not far ahead.
    pub(super) lone_first: Option<Origin>,
    pub(super) suspect: Option<(T, Timestamp, Origin)>,
}

impl<T> Watch<T> {
    #[inline]
    fn accept(
        &mut self,
        record: T,
        meta: Meta<'_>,
        marks: &mut Marks,
        out: &mut impl Push<Result<T, Reject>>,
    ) -> Flow {
        self.newest = self.newest.max(meta.time);
        out.record(Ok(record), meta)?;
        marks.after(meta, out)
    }

    /// The next record confirms a jump if it makes one too, and is not far behind the first.
    #[inline]
    fn judge(
        &mut self,
        next: Option<Timestamp>,
        limit: Duration,
        marks: &mut Marks,
        out: &mut impl Push<Result<T, Reject>>,
    ) -> Flow {
        let Some((record, time, origin)) = self.suspect.take() else {
            return Ok(());
        };
        if next.is_some_and(|next| next > self.newest + limit && next >= time - limit) {
            return self.accept(record, Meta::new(time, origin), marks, out);
        }
        let (ahead, limit) = (Spelled(time.duration_since(self.newest)), Spelled(limit));
        let cause = format_args!(
            "its time {time} is {ahead} ahead of the newest, more than `max_jump {limit}`, and no record confirms the jump"
        );
        out.record(Err(Reject::new(&[], cause)), Meta::new(time, origin))
    }
}

impl<T: Send> Serial<Result<T, Reject>> for Guard<T> {
    type Out = Result<T, Reject>;

    #[inline]
    fn record(
        &mut self,
        record: Self::Out,
        meta: Meta<'_>,
        out: &mut impl Push<Self::Out>,
    ) -> Flow {
        let Ok(record) = record else {
            return out.record(record, meta);
        };
        let lane = if self.has_lanes {
            meta.origin.input()
        } else {
            0
        };
        let Some(watch) = self.watches.get_mut(&lane) else {
            let watch = Watch {
                newest: meta.time,
                lone_first: Some(meta.origin),
                suspect: None,
            };
            self.watches.insert(lane, watch);
            return out.record(Ok(record), meta);
        };
        match watch.lone_first.take() {
            Some(_) if watch.newest > meta.time + self.limit => watch.newest = meta.time,
            Some(origin) => self.marks.after(Meta::new(watch.newest, origin), out)?,
            None => {}
        }
        watch.judge(Some(meta.time), self.limit, &mut self.marks, out)?;
        if meta.time > watch.newest + self.limit {
            watch.suspect = Some((record, meta.time, meta.origin));
            return Ok(());
        }
        watch.accept(record, meta, &mut self.marks, out)
    }

    fn watermark(
        &mut self,
        watermark: Timestamp,
        origin: Origin,
        out: &mut impl Push<Self::Out>,
    ) -> Flow {
        if watermark == Timestamp::MAX {
            self.watches
                .values_mut()
                .try_for_each(|watch| watch.judge(None, self.limit, &mut self.marks, out))?;
        }
        self.marks.forward(watermark, origin, out)
    }

    fn signal<D: Downstream<Self::Out>>(
        &mut self,
        signal: &mut Signal,
        out: &mut Relay<Self::Out, D>,
    ) -> Flow {
        if self.marks.answer(signal) {
            return Ok(());
        }
        out.signal(signal)
    }
}
