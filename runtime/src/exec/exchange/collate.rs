//! Where the results of several partitions go, and how they are put back in order.

use super::feed::Follower;
use super::outlet::Reporter;
use super::trail::{Step, Trail};
use crate::exec::dispatch::Playable;
use crate::flow::{Flow, Halt, Meta, Push};
use crate::operator::{Fault, Output};
use crate::place::Origin;
use crate::{Summary, Timestamp};

/// A result's place in the output. The results of one turn are all one key's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    position: u64,
    due: Timestamp,
    rank: u64,
}

impl Turn {
    const fn at(position: u64) -> Self {
        Self {
            position,
            due: Timestamp::MIN,
            rank: 0,
        }
    }
}

pub(super) struct Emitted<T> {
    turn: Turn,
    time: Timestamp,
    /// `None` once it has gone down.
    result: Option<T>,
}

/// Keeps one partition's results.
pub(super) struct Collector<'a, K, T> {
    results: &'a mut Vec<Emitted<T>>,
    pub(super) summary: Summary,
    pub(super) turn: Turn,
    /// Set while a step is the cause.
    step_origin: Option<Origin>,
    trail: &'a Trail,
    first_watermark: Timestamp,
    reporter: &'a Reporter<K>,
}

impl<'a, K, T> Collector<'a, K, T> {
    pub(super) fn new(
        results: &'a mut Vec<Emitted<T>>,
        trail: &'a Trail,
        first_watermark: Timestamp,
        reporter: &'a Reporter<K>,
    ) -> Self {
        Self {
            results,
            summary: Summary::default(),
            turn: Turn::at(0),
            step_origin: None,
            trail,
            first_watermark,
            reporter,
        }
    }
}

impl<K, T> Output<K, T> for Collector<'_, K, T> {
    #[inline(always)]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.results.push(Emitted {
            turn: self.turn,
            time,
            result: Some(result),
        });
        Ok(())
    }

    /// A timer that a callback sets in the past runs at once, within the callback's turn.
    #[inline]
    fn turn(&mut self, due: Timestamp, rank: u64) {
        self.turn = self.turn.max(Turn {
            due,
            rank,
            ..self.turn
        });
    }

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        &mut self.summary
    }

    #[cold]
    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        let position = self.turn.position;
        let watermark = self
            .trail
            .watermark_at(position)
            .unwrap_or(self.first_watermark);
        let origin = self
            .step_origin
            .unwrap_or_else(|| self.trail.origins_from(position).of(position));
        self.reporter.halt(key, fault, watermark).at(origin)
    }
}

impl<K, T> Follower<K, T> for Collector<'_, K, T> {
    type Output = Self;

    #[inline(always)]
    fn at_row(&mut self, position: u64) -> &mut Self {
        self.turn = Turn::at(position);
        self
    }

    #[inline]
    fn at_step(&mut self, step: &Step) -> &mut Self {
        (self.turn, self.step_origin) = (Turn::at(step.position), Some(step.origin));
        self
    }

    #[inline]
    fn passed(&mut self, _: &[Step]) -> Flow {
        self.step_origin = None;
        Ok(())
    }
}

/// A stretch of the output: a sorted run from each partition, and the watermarks among them.
pub(super) struct Stretch<'a, T> {
    runs: Vec<&'a mut [Emitted<T>]>,
    steps: &'a [Step],
    trail: &'a Trail,
}

impl<'a, T> Stretch<'a, T> {
    pub(super) fn new(
        runs: impl Iterator<Item = &'a mut Vec<Emitted<T>>>,
        trail: &'a Trail,
    ) -> Self {
        Self {
            runs: runs
                .map(Vec::as_mut_slice)
                .filter(|run| !run.is_empty())
                .collect(),
            steps: &trail.steps,
            trail,
        }
    }

    /// Splits off the results up to and including `last`, and the watermarks before it.
    pub(super) fn split_through(&mut self, last: Turn) -> Self {
        let fronts = self.runs.iter_mut().filter_map(|run| {
            let len = run.partition_point(|emitted| emitted.turn <= last);
            run.split_off_mut(..len).filter(|front| !front.is_empty())
        });
        let runs = fronts.collect();
        self.runs.retain(|run| !run.is_empty());
        let steps;
        (steps, self.steps) = self.steps.split_at(
            self.steps
                .partition_point(|step| step.position < last.position),
        );
        Self {
            runs,
            steps,
            trail: self.trail,
        }
    }

    /// Splits off about `wanted` results, or the rest.
    pub(super) fn take_front(&mut self, wanted: usize) -> Option<Self> {
        let len = self.results();
        if len == 0 && self.steps.is_empty() {
            return None;
        }
        let longest = self
            .runs
            .iter()
            .max_by_key(|run| run.len())
            .filter(|_| wanted < len);
        let last = longest.map_or(Turn::at(u64::MAX), |run| run[run.len() * wanted / len].turn);
        Some(self.split_through(last))
    }

    fn results(&self) -> usize {
        self.runs.iter().map(|run| run.len()).sum()
    }
}

/// Sorts stably, and gives the runs of ties.
fn sort_by_word<'a, 'b, T>(
    items: &'a mut [(u64, &'b mut Emitted<T>)],
    word: impl Fn(&Turn) -> u64,
) -> impl Iterator<Item = &'a mut [(u64, &'b mut Emitted<T>)]> {
    items
        .iter_mut()
        .for_each(|(key, emitted)| *key = word(&emitted.turn));
    items.sort_by_key(|&(key, _)| key);
    items
        .chunk_by_mut(|a, b| a.0 == b.0)
        .filter(|ties| ties.len() > 1)
}

impl<T: Send> Playable<T> for Stretch<'_, T> {
    fn len(&self) -> usize {
        self.results().max(1)
    }

    fn play(self, out: &mut impl Push<T>) -> Flow {
        let mut sorted = Vec::with_capacity(self.results());
        for run in self.runs {
            sorted.extend(run.iter_mut().map(|emitted| (0, emitted)));
        }
        // One word of the turn at a time, copied beside the reference, sorts fastest.
        for same_cause in sort_by_word(&mut sorted, |turn| turn.position) {
            for same_time in sort_by_word(same_cause, |turn| turn.due.as_nanos() as u64 ^ 1 << 63) {
                drop(sort_by_word(same_time, |turn| turn.rank));
            }
        }

        let first = sorted
            .first()
            .map_or(0, |(_, emitted)| emitted.turn.position);
        let mut origins = self.trail.origins_from(first);
        let mut steps = self.steps;
        let mut causes = &self.trail.steps[self
            .trail
            .steps
            .partition_point(|step| step.position < first)..];
        for (_, emitted) in sorted {
            let position = emitted.turn.position;
            while let Some(step) = steps.first().filter(|step| step.position < position) {
                out.watermark(step.watermark, step.origin)?;
                steps = &steps[1..];
            }
            while causes.first().is_some_and(|step| step.position < position) {
                causes = &causes[1..];
            }
            let origin = match causes.first() {
                Some(step) if step.position == position => step.origin,
                _ => origins.of(position),
            };
            if let Some(result) = emitted.result.take() {
                out.record(result, Meta::new(emitted.time, origin))?;
            }
        }
        steps
            .iter()
            .try_for_each(|step| out.watermark(step.watermark, step.origin))
    }
}
