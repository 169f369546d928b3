//! Where the results of several partitions go.

use super::feed::Follower;
use super::outlet::Reporter;
use super::trail::{Step, Trail};
use crate::flow::{Flow, Halt};
use crate::hints::fetch_to_write;
use crate::operator::{Fault, Output};
use crate::place::Origin;
use crate::{Summary, Timestamp};

/// A result's place in the output. The results of one turn are all one key's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub(super) position: u64,
    pub(super) due: Timestamp,
    pub(super) rank: u64,
}

impl Turn {
    pub(super) const fn at(position: u64) -> Self {
        Self {
            position,
            due: Timestamp::MIN,
            rank: 0,
        }
    }

    /// `self < other`, without a branch.
    #[inline(always)]
    pub(super) fn is_before(&self, other: &Self) -> bool {
        let high = |turn: &Self| u128::from(turn.position) << 64 | u128::from(turn.due.as_word());
        high(self) < high(other) + u128::from(self.rank < other.rank)
    }
}

pub(super) struct Emitted<T> {
    pub(super) turn: Turn,
    pub(super) time: Timestamp,
    /// `None` once it has gone down.
    pub(super) result: Option<T>,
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
