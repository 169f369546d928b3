//! Puts the results of several partitions back in order.

use std::hint::select_unpredictable;

use super::collector::{Emitted, Turn};
use super::trail::{Origins, Step, Trail};
use crate::exec::dispatch::Playable;
use crate::flow::{Flow, Meta, Play, Push};
use crate::hints::fetch;
use crate::place::Origin;
use crate::radix::sort_pairs;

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
        let mut runs = Vec::with_capacity(self.runs.len());
        for run in &mut self.runs {
            let len = run.partition_point(|emitted| emitted.turn <= last);
            if let Some(front @ [_, ..]) = run.split_off_mut(..len) {
                runs.push(front);
            }
        }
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
        let (mut last, mut longest) = (Turn::at(u64::MAX), 0);
        for run in &self.runs {
            if wanted < len && run.len() > longest {
                (last, longest) = (run[run.len() * wanted / len].turn, run.len());
            }
        }
        Some(self.split_through(last))
    }

    fn results(&self) -> usize {
        self.runs.iter().map(|run| run.len()).sum()
    }
}

/// Up to this many runs are merged. More are sorted.
const FEW_RUNS: usize = 4;

/// The run whose first result comes first. None is empty.
#[inline(always)]
fn first_run<T>(runs: &[&mut [Emitted<T>]]) -> usize {
    let mut least = (0, &runs[0][0].turn);
    for (number, run) in runs.iter().enumerate().skip(1) {
        let turn = &run[0].turn;
        least = select_unpredictable(turn.is_before(least.1), (number, turn), least);
    }
    least.0
}

/// For each result in order, a word and the run that it is the next of.
fn sort<T>(runs: &[&mut [Emitted<T>]]) -> Vec<(u64, usize)> {
    let cause = |emitted: &Emitted<T>| (emitted.turn.position, emitted.turn.due);
    // Many results mostly come of one window's firing, and then differ only in rank.
    let first = cause(&runs[0][0]);
    let by_rank = runs
        .iter()
        .all(|run| cause(&run[0]) == first && cause(&run[run.len() - 1]) == first);
    let mut order = Vec::with_capacity(runs.iter().map(|run| run.len()).sum());
    for (number, run) in runs.iter().enumerate() {
        let word = |turn: &Turn| if by_rank { turn.rank } else { turn.position };
        order.extend(run.iter().map(|emitted| (word(&emitted.turn), number)));
    }
    sort_pairs(&mut order);
    if !by_rank {
        sort_ties(&mut order, runs.len(), &|run, place| runs[run][place].turn);
    }
    order
}

/// Sorts the results that one watermark has caused in several runs.
fn sort_ties(order: &mut [(u64, usize)], runs: usize, turn_of: &dyn Fn(usize, usize) -> Turn) {
    let (mut places, mut turns) = (vec![0; runs], Vec::new());
    for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
        if ties[0].1 == ties[ties.len() - 1].1 {
            places[ties[0].1] += ties.len();
            continue;
        }
        turns.extend(ties.iter().map(|&(_, run)| {
            places[run] += 1;
            (turn_of(run, places[run] - 1), run)
        }));
        turns.sort();
        ties.iter_mut()
            .zip(turns.drain(..))
            .for_each(|(tie, (_, run))| tie.1 = run);
    }
}

/// Finds the origins of results, in order of position.
struct Causes<'a> {
    steps: &'a [Step],
    rows: Origins<'a>,
}

impl Causes<'_> {
    #[inline(always)]
    fn of(&mut self, position: u64) -> Origin {
        while let [step, rest @ ..] = self.steps
            && step.position < position
        {
            self.steps = rest;
        }
        match self.steps.first() {
            Some(step) if step.position == position => step.origin,
            _ => self.rows.of(position),
        }
    }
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
        let mut causes = Causes {
            steps: &trail.steps[trail.steps.partition_point(|step| step.position < first)..],
            rows: trail.origins_from(first),
        };
        let mut order = (runs.len() > FEW_RUNS).then(|| sort(&runs).into_iter());
        loop {
            let run = match &mut order {
                Some(order) => order.next().map(|(_, run)| run),
                None => (!runs.is_empty()).then(|| first_run(&runs)),
            };
            let Some(run) = run else { break };
            let emitted = runs[run].split_off_first_mut().expect("it was counted");
            fetch(runs[run].as_ptr().wrapping_byte_add(512));
            if order.is_none() && runs[run].is_empty() {
                runs.swap_remove(run);
            }
            let position = emitted.turn.position;
            while let [step, rest @ ..] = steps
                && step.position < position
            {
                out.watermark(step.watermark, step.origin)?;
                steps = rest;
            }
            let origin = causes.of(position);
            if let Some(result) = emitted.result.take() {
                out.record(result, Meta::new(emitted.time, origin))?;
            }
        }
        steps
            .iter()
            .try_for_each(|step| out.watermark(step.watermark, step.origin))
    }
}
