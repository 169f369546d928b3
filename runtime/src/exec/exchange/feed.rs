//! Feeds one partition's rows and the watermarks to its operator, in order of position.

use super::piece::{Dictionary, Lane};
use super::trail::Step;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::operator::{Key, Operator, Output};

/// An [`Output`] that is told what causes the results.
pub(super) trait Follower<K, T>: Output<K, T> {
    /// The row at `position` is next.
    fn at_row(&mut self, position: u64);

    /// `step` is next.
    fn at_step(&mut self, step: &Step);

    /// These steps, and all that they fire, are over.
    fn passed(&mut self, steps: &[Step]) -> Flow;
}

pub(super) struct Feed<'a, K, O: Operator<K>, F> {
    pub(super) operator: &'a O,
    pub(super) state: &'a mut O::State,
    /// Those not yet fed.
    pub(super) steps: &'a [Step],
    pub(super) out: F,
}

impl<K: Key, O: Operator<K>, F: Follower<K, O::Out>> Feed<'_, K, O, F> {
    /// Drains a lane whose positions count from `base`.
    pub(super) fn lane(
        &mut self,
        lane: &mut Lane<K, O::In, O::Part>,
        dictionary: &Dictionary<K>,
        base: u64,
    ) -> Flow {
        let mut next_step = self.next_step();
        for row in lane.records.drain(..) {
            let arrival = self.reach(base + u64::from(row.index), row.time, &mut next_step)?;
            self.operator.record(
                self.state,
                row.key.get(dictionary),
                row.value,
                arrival,
                &mut self.out,
            )?;
        }
        if self.operator.combines() {
            for row in lane.parts.drain(..) {
                let first = self.reach(base + u64::from(row.index), row.time, &mut next_step)?;
                self.operator.part(
                    self.state,
                    row.key.get(dictionary),
                    row.value.1,
                    first,
                    &mut self.out,
                )?;
            }
        }
        Ok(())
    }

    /// Feeds the steps after the last row.
    pub(super) fn finish(&mut self) -> Flow {
        self.steps_before(u64::MAX)
    }

    #[inline]
    fn next_step(&self) -> u64 {
        self.steps.first().map_or(u64::MAX, |step| step.position)
    }

    #[inline]
    fn reach(
        &mut self,
        position: u64,
        time: crate::Timestamp,
        next_step: &mut u64,
    ) -> Result<Arrival, crate::Halt> {
        if position > *next_step {
            self.steps_before(position)?;
            *next_step = self.next_step();
        }
        self.out.at_row(position);
        Ok(Arrival { time, position })
    }

    /// Of many steps between two rows, only those that fire something and the last are fed. So a
    /// partition's work does not grow with the steps that other partitions' rows cause.
    #[inline(never)]
    fn steps_before(&mut self, position: u64) -> Flow {
        let mut between;
        (between, self.steps) = self
            .steps
            .split_at(gallop(self.steps, |step| step.position < position));
        while let [skippable @ .., _] = between {
            let due = self.operator.due(self.state);
            let (skipped, rest) = between.split_at(gallop(skippable, |step| step.watermark < due));
            self.out.passed(skipped)?;
            self.out.at_step(&rest[0]);
            self.operator
                .advance(self.state, rest[0].watermark, &mut self.out)?;
            self.out.passed(&rest[..1])?;
            between = &rest[1..];
        }
        Ok(())
    }
}

/// `partition_point`, in time that grows with the answer and not with the slice.
#[inline]
fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut end = 1;
    while end <= items.len() && is_before(&items[end - 1]) {
        end *= 2;
    }
    let start = end / 2;
    start + items[start..items.len().min(end - 1)].partition_point(is_before)
}
