//! Where the results of several partitions go, and how they are put back in order.

use std::hint::select_unpredictable;

use super::feed::Follower;
use super::outlet::Reporter;
use super::trail::{Step, Trail};
use crate::exec::dispatch::Playable;
use crate::flow::{Flow, Halt, Meta, Play, Push};
use crate::hints::{fetch, fetch_to_write};
use crate::operator::{Fault, Output};
use crate::place::Origin;
use crate::radix::sort_by_word;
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

    /// `self < other`, without a branch.
    #[inline(always)]
    fn is_before(&self, other: &Self) -> bool {
        let high = |turn: &Self| u128::from(turn.position) << 64 | u128::from(turn.due.as_word());
        high(self) < high(other) + u128::from(self.rank < other.rank)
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
        // Field by field: a wider copy would wait for the narrow stores just before it.
        let Turn {
            position,
            due,
            rank,
        } = self.turn;
        fetch_to_write(self.results.as_ptr_range().end.wrapping_byte_add(512));
        let turn = Turn {
            position,
            due,
            rank,
        };
        self.results.push(Emitted {
            turn,
            time,
            result: Some(result),
        });
        Ok(())
    }

    /// A timer that a callback sets in the past runs at once, within the callback's turn.
    #[inline]
    fn turn(&mut self, due: Timestamp, rank: u64) {
        if (due, rank) > (self.turn.due, self.turn.rank) {
            (self.turn.due, self.turn.rank) = (due, rank);
        }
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
        self.turn.position = position;
        self
    }

    #[inline]
    fn at_step(&mut self, step: &Step) -> &mut Self {
        (self.turn, self.step_origin) = (Turn::at(step.position), Some(step.origin));
        self
    }

    #[inline]
    fn passed(&mut self, _: &[Step]) -> Flow {
        (self.turn, self.step_origin) = (Turn::at(self.turn.position), None);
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
        forwards_watermarks: bool,
    ) -> Self {
        Self {
            runs: runs
                .map(Vec::as_mut_slice)
                .filter(|run| !run.is_empty())
                .collect(),
            steps: if forwards_watermarks {
                &trail.steps
            } else {
                &[]
            },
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

/// Up to this many runs are merged. More are sorted.
const FEW_RUNS: usize = 4;

/// Gives the results of sorted runs, none of them empty, in order.
#[inline(always)]
fn merge<T>(
    mut runs: Vec<&mut [Emitted<T>]>,
    mut each: impl FnMut(&mut Emitted<T>) -> Flow,
) -> Flow {
    while let [first, others @ ..] = &runs[..] {
        let mut least = (0, &first[0].turn);
        for (number, run) in (1..).zip(others) {
            least = select_unpredictable(
                run[0].turn.is_before(least.1),
                (number, &run[0].turn),
                least,
            );
        }
        let least = least.0;
        fetch(runs[least].as_ptr().wrapping_byte_add(1024));
        each(runs[least].split_off_first_mut().expect("no run is empty"))?;
        if runs[least].is_empty() {
            runs.swap_remove(least);
        }
    }
    Ok(())
}

/// The results of many sorted runs, in order: each as its run and its place there.
fn sort<T>(runs: &[&mut [Emitted<T>]]) -> Vec<(u64, u32, u32)> {
    let cause = |emitted: &Emitted<T>| (emitted.turn.position, emitted.turn.due);
    let ends = || runs.iter().flat_map(|run| [&run[0], &run[run.len() - 1]]);
    // Many results mostly come of one window's firing, and then differ only in rank.
    let by_rank = ends().map(cause).min() == ends().map(cause).max();
    let mut order = Vec::with_capacity(runs.iter().map(|run| run.len()).sum());
    for (run, number) in runs.iter().zip(0..) {
        let word = |turn: &Turn| if by_rank { turn.rank } else { turn.position };
        order.extend(
            run.iter()
                .zip(0..)
                .map(|(emitted, place)| (word(&emitted.turn), number, place)),
        );
    }
    sort_by_word(&mut order, &mut Vec::new(), |&(word, ..)| word);
    if !by_rank {
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
            ties.sort_by_key(|&(_, run, place)| runs[run as usize][place as usize].turn);
        }
    }
    order
}

impl<T: Send> Playable<T> for Stretch<'_, T> {
    fn len(&self) -> usize {
        self.results().max(1)
    }
}

impl<T> Play<T> for Stretch<'_, T> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<T>) -> Flow {
        let Self {
            mut runs,
            mut steps,
            trail,
        } = self;
        let first = runs
            .iter()
            .map(|run| run[0].turn.position)
            .min()
            .unwrap_or(0);
        let mut origins = trail.origins_from(first);
        let mut causes = &trail.steps[trail.steps.partition_point(|step| step.position < first)..];
        let mut send = |emitted: &mut Emitted<T>| {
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
            let result = emitted.result.take();
            result.map_or(Ok(()), |result| {
                out.record(result, Meta::new(emitted.time, origin))
            })
        };
        if runs.len() <= FEW_RUNS {
            merge(runs, send)?;
        } else {
            for (_, run, place) in sort(&runs) {
                send(&mut runs[run as usize][place as usize])?;
            }
        }
        steps
            .iter()
            .try_for_each(|step| out.watermark(step.watermark, step.origin))
    }
}
