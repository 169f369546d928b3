//! Where the results of a single partition go: straight down.

use super::faults;
use super::feed::Follower;
use super::trail::{Origins, Step};
use crate::exec::{Downstream, Timing};
use crate::flow::{Flow, Halt, Meta, Push};
use crate::operator::{Fault, Output};
use crate::place::Origin;
use crate::{Summary, Timestamp};

/// Words an operator's faults.
pub(super) struct Reporter<K> {
    pub(super) show_key: fn(&K) -> Option<String>,
    pub(super) timing: Timing,
}

impl<K> Clone for Reporter<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Reporter<K> {}

impl<K> Reporter<K> {
    #[cold]
    pub(super) fn halt(&self, key: &K, fault: Fault, watermark: Timestamp) -> Halt {
        faults::error(fault, (self.show_key)(key), watermark, self.timing).into()
    }
}

/// What a keyed stage notes about its output.
pub(super) struct Books<K> {
    pub(super) summary: Summary,
    pub(super) reporter: Reporter<K>,
    /// The last that the partitions have been fed.
    pub(super) watermark: Timestamp,
}

impl<K> Books<K> {
    pub(super) fn new(reporter: Reporter<K>) -> Self {
        Self {
            summary: Summary::default(),
            reporter,
            watermark: Timestamp::MIN,
        }
    }
}

pub(super) struct Outlet<'a, K, D> {
    pub(super) down: &'a mut D,
    pub(super) books: &'a mut Books<K>,
    /// Of the record that is causing the results.
    pub(super) origin: Origin,
    /// How many have gone down.
    pub(super) results: usize,
}

impl<'a, K, D> Outlet<'a, K, D> {
    #[inline(always)]
    pub(super) fn new(down: &'a mut D, books: &'a mut Books<K>) -> Self {
        Self {
            down,
            books,
            origin: Origin::NONE,
            results: 0,
        }
    }
}

impl<K, T, D: Push<T>> Output<K, T> for Outlet<'_, K, D> {
    #[inline(always)]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.results += 1;
        self.down.record(result, Meta::new(time, self.origin))
    }

    #[inline]
    fn turn(&mut self, _: Timestamp, _: u64) {}

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        &mut self.books.summary
    }

    /// Inline, since a call that took `self` would keep all of it out of registers.
    #[inline(always)]
    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        let Books {
            reporter,
            watermark,
            ..
        } = self.books;
        reporter.halt(key, fault, *watermark).at(self.origin)
    }
}

/// An [`Outlet`] for rows that come from a piece.
pub(super) struct Replay<'a, K, D, P> {
    pub(super) outlet: Outlet<'a, K, D>,
    pub(super) origins: Origins<'a>,
    /// The results that the piece has made itself, and the position of the step that they follow.
    pub(super) fired: Option<(u64, P)>,
}

impl<'a, K, T, D: Downstream<T>> Follower<K, T> for Replay<'a, K, D, D::Piece> {
    type Output = Outlet<'a, K, D>;

    #[inline(always)]
    fn at_row(&mut self, position: u64) -> &mut Self::Output {
        self.outlet.origin = self.origins.of(position);
        &mut self.outlet
    }

    #[inline]
    fn at_step(&mut self, step: &Step) -> &mut Self::Output {
        self.outlet.origin = step.origin;
        &mut self.outlet
    }

    #[inline]
    fn passed(&mut self, steps: &[Step]) -> Flow {
        if let Some(last) = steps.last() {
            self.outlet.books.watermark = last.watermark;
            if let Some((_, results)) = self.fired.take_if(|(after, _)| *after <= last.position) {
                self.outlet.down.absorb(results)?;
            }
        }
        steps
            .iter()
            .try_for_each(|step| self.outlet.down.watermark(step.watermark, step.origin))
    }
}
