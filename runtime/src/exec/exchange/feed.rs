//! Feeds one partition's rows and the watermarks to its operator, in order of position.

use std::vec::Drain;

use super::contents::{Dictionary, Lane, Row};

use super::trail::Step;
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt};
use crate::hints::{fetch, rarely};
use crate::operator::{Key, Operator, Output, Soon};
use crate::radix::in_order_of;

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
        let len = self.operator.len(self.state);
        if len <= Soon::FROM && rows >= 256.max(len / 4) {
            self.operator.prefetch(self.state);
        }
    }

    /// Drains a lane whose positions count from `base`.
    pub(super) fn lane(
        &mut self,
        lane: &mut Lane<K, O>,
        dictionary: &Dictionary<K>,
        base: u64,
    ) -> Flow {
        lane.fed_rows = lane.rows.len();
        lane.fed += lane.fed_rows;

        let mut rows = lane.rows.drain(..);
        if O::MAY_COMBINE && O::PASSES_PARTS_ON {
            let mut parts = Vec::new();
            for pane in &mut lane.panes {
                pane.drain(base, |key, part, first, _| {
                    parts.push((first, key.clone(), part));
                    Ok(())
                })?;
            }

            lane.fed += parts.len();
            for (first, key, part) in in_order_of(parts, |(first, ..)| first.position) {
                rows = self.up_to(first.position, rows, dictionary, base)?;
                let out = self.out.at_row(first.position);
                self.operator.part(self.state, &key, part, first, out)?;
            }
        } else if O::MAY_COMBINE {
            for pane in &mut lane.panes {
                rows = self.up_to(base + u64::from(pane.index), rows, dictionary, base)?;

                lane.fed += pane.hand_over(self.operator, self.state, base);
                pane.feed(
                    self.operator,
                    self.state,
                    base,
                    self.out.at_row(base + u64::from(pane.index)),
                )?;
            }
        }
        self.rows(rows, usize::MAX, dictionary, base).map(drop)
    }

    /// Feeds the rows and steps before `position`, and gives back the other rows.
    fn up_to<'r>(
        &mut self,
        position: u64,
        rows: Drain<'r, Row<K, O::In>>,
        dictionary: &Dictionary<K>,
        base: u64,
    ) -> Result<Drain<'r, Row<K, O::In>>, Halt> {
        let count = gallop(rows.as_slice(), |row| {
            base + u64::from(row.index) < position
        });
        let rest = self.rows(rows, count, dictionary, base)?;
        self.steps_before(position).map(|()| rest)
    }

    /// Feeds up to `count` rows, and gives back the rest.
    #[inline(never)]
    fn rows<'r>(
        &mut self,
        rows: Drain<'r, Row<K, O::In>>,
        count: usize,
        dictionary: &Dictionary<K>,
        base: u64,
    ) -> Result<Drain<'r, Row<K, O::In>>, Halt> {
        let (mut rows, mut next_step) = (rows, self.next_step());
        let is_large = self.operator.len(self.state) > Soon::FROM;
        for _ in 0..count {
            fetch(rows.as_slice().as_ptr().wrapping_byte_add(1024));
            let Some(row) = rows.next() else { break };
            if is_large {
                Soon::among(
                    rows.as_slice(),
                    #[inline(always)]
                    |row, when| {
                        self.operator
                            .foresee(self.state, row.key.get(dictionary), row.time, when)
                    },
                );
            }
            let arrival = Arrival {
                time: row.time,
                position: base + u64::from(row.index),
            };
            if arrival.position > next_step {
                rarely();
                self.steps_before(arrival.position)?;
                next_step = self.next_step();
            }
            let out = self.out.at_row(arrival.position);
            self.operator
                .record(self.state, row.key.get(dictionary), row.value, arrival, out)?;
        }
        Ok(rows)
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
