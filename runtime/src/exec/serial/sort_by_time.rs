use std::marker::PhantomData;
use std::rc::Rc;

use super::radix_heap::RadixHeap;
use super::{InOrder, Serial};
use crate::exec::exchange::late_error;
use crate::exec::relay::Relay;
use crate::exec::{Downstream, Nature, Run, Signal, Stage, Timing};
use crate::flow::{Flow, Halt, Meta, Push};
use crate::operator::OnLate;
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::{Error, Timestamp};

/// `sort_by_time`, with the fate `L` for late records.
pub struct SortByTime<L>(pub L);

impl<T: Send, L: OnLate<T, T>> Stage<T> for SortByTime<L> {
    type Out = L::Out;

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        plan.add(
            "sort_by_time",
            [input],
            ["holds each record until the watermark passes it".into()],
        )
    }

    fn attach<D: Downstream<L::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, L, D>, Error> {
        self.start(input, down, run)
    }
}

impl<L> SortByTime<L> {
    pub(super) fn start<T, D: Downstream<L::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Started<T, L, D>, Error>
    where
        L: OnLate<T, T>,
    {
        input.check_time_moves((!L::FAILS).then_some("on_late"))?;
        let sorting = Sorting::<T, L> {
            waiting: RadixHeap::new(),
            watermark: Timestamp::MIN,
            timing: input.timing,
            run: Rc::clone(run),
            late: PhantomData,
        };
        Ok(InOrder::new(sorting, down, run))
    }
}

type Started<T, L, D> = InOrder<Sorting<T, L>, <L as OnLate<T, T>>::Out, D>;

pub(super) struct Sorting<T, L> {
    pub(super) waiting: RadixHeap<(T, Origin)>,
    pub(super) watermark: Timestamp,
    timing: Timing,
    run: Rc<Run>,
    late: PhantomData<L>,
}

impl<T: Send, L: OnLate<T, T>> Serial<T> for Sorting<T, L> {
    type Out = L::Out;

    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>, out: &mut impl Push<L::Out>) -> Flow {
        if meta.time > self.watermark {
            self.waiting.push(meta.time, (record, meta.origin));
            return Ok(());
        }
        if L::FAILS {
            return Err(
                Halt::from(late_error(None, meta.time, self.watermark, self.timing))
                    .at(meta.origin),
            );
        }
        self.run.status().summary.late += 1;
        L::keep(record).map_or(Ok(()), |late| out.record(late, meta))
    }

    fn watermark(
        &mut self,
        watermark: Timestamp,
        cause: Origin,
        out: &mut impl Push<L::Out>,
    ) -> Flow {
        self.watermark = self.watermark.max(watermark);
        while let Some((time, (record, origin))) = self.waiting.pop(watermark) {
            out.record(L::result(record), Meta::new(time, origin))?;
        }
        out.watermark(watermark, cause)
    }

    fn signal<D: Downstream<L::Out>>(
        &mut self,
        signal: &mut Signal,
        out: &mut Relay<L::Out, D>,
    ) -> Flow {
        if let (Signal::Due(due), Some(first)) = (&mut *signal, self.waiting.earliest()) {
            *due = first.min(*due);
        }
        out.signal(signal)
    }
}
