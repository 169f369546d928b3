//! Feeds one partition's rows and the watermarks to its operator, in order of position.

use super::piece::{Dictionary, Lane, Row};
use super::trail::Step;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::operator::{Key, Operator, Output};

/// Gives an operator its [`Output`], and is told what causes the results.
pub(super) trait Follower<K, T> {
    type Output: Output<K, T>;

    /// The row at `position` is next.
    fn at_row(&mut self, position: u64) -> &mut Self::Output;

    /// `step` is next.
    fn at_step(&mut self, step: &Step) -> &mut Self::Output;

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
    /// Loads the state ahead, if `rows` rows will touch much of it. Other partitions, or the input
    /// streaming through, have pushed it out of the cache since the last time.
    pub(super) fn prefetch(&self, rows: usize) {
        if rows >= 256.max(self.operator.len(self.state) / 4) {
            self.operator.prefetch(self.state);
        }
    }

    /// Drains a lane whose positions count from `base`.
    pub(super) fn lane(
        &mut self,
        lane: &mut Lane<K, O::In, O::Part>,
        dictionary: &Dictionary<K, O::Part>,
        base: u64,
    ) -> Flow {
        let operator = self.operator;
        self.rows(&mut lane.records, base, |state, row, arrival, out| {
            operator.record(state, row.key.get(dictionary), row.value, arrival, out)
        })?;
        if O::MAY_COMBINE {
            self.rows(&mut lane.parts, base, |state, row, first, out| {
                operator.part(state, row.key.get(dictionary), row.value, first, out)
            })?;
        }
        Ok(())
    }

    #[inline(never)]
    fn rows<V>(
        &mut self,
        rows: &mut Vec<Row<K, V>>,
        base: u64,
        feed: impl Fn(&mut O::State, Row<K, V>, Arrival, &mut F::Output) -> Flow,
    ) -> Flow {
        let mut next_step = self.next_step();
        for row in rows.drain(..) {
            let arrival = Arrival {
                time: row.time,
                position: base + u64::from(row.index),
            };
            if arrival.position > next_step {
                self.steps_before(arrival.position)?;
                next_step = self.next_step();
            }
            feed(self.state, row, arrival, self.out.at_row(arrival.position))?;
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

            self.operator
                .advance(self.state, rest[0].watermark, self.out.at_step(&rest[0]))?;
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
