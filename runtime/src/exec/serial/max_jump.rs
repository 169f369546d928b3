use std::rc::Rc;
use std::time::Duration;

use super::{InOrder, Serial};
use crate::exec::{Downstream, Marks, Nature, Run, Stage, Timing};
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
        let guard = Guard {
            limit: self.0,
            newest: None,
            suspect: None,
            marks: Marks::new(max_delay, input.is_live),
        };
        Ok(InOrder::new(guard, down, run))
    }
}

struct Guard<T> {
    limit: Duration,
    newest: Option<Timestamp>,
    suspect: Option<(T, Timestamp, Origin)>,
    marks: Marks,
}

impl<T> Guard<T> {
    #[inline]
    fn jumps(&self, time: Timestamp) -> bool {
        self.newest.is_some_and(|newest| time > newest + self.limit)
    }

    #[inline]
    fn accept(
        &mut self,
        record: T,
        meta: Meta<'_>,
        out: &mut impl Push<Result<T, Reject>>,
    ) -> Flow {
        self.newest = self.newest.max(Some(meta.time));
        out.record(Ok(record), meta)?;
        self.marks.after(meta, out)
    }

    /// The next record confirms a jump if it makes one too, and is not far behind the first.
    #[inline]
    fn judge(&mut self, next: Option<Timestamp>, out: &mut impl Push<Result<T, Reject>>) -> Flow {
        let Some((record, time, origin)) = self.suspect.take() else {
            return Ok(());
        };
        if next.is_some_and(|next| self.jumps(next) && next >= time - self.limit) {
            return self.accept(record, Meta::new(time, origin), out);
        }
        let ahead = Spelled(time.duration_since(self.newest.unwrap_or(time)));
        let limit = Spelled(self.limit);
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
        self.judge(Some(meta.time), out)?;
        if self.jumps(meta.time) {
            self.suspect = Some((record, meta.time, meta.origin));
            return Ok(());
        }
        self.accept(record, meta, out)
    }

    /// Only the end of the input comes through the body before this.
    fn watermark(
        &mut self,
        end: Timestamp,
        origin: Origin,
        out: &mut impl Push<Self::Out>,
    ) -> Flow {
        self.judge(None, out)?;
        out.watermark(end, origin)
    }
}
