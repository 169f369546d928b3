//! Where the results of a single partition go: straight down.

use super::faults;
use super::feed::Follower;
use super::trail::{Origins, Step};
use crate::exec::Timing;
use crate::flow::{Flow, Halt, Meta, Push};
use crate::operator::{Fault, Output};
use crate::place::Origin;
use crate::{Summary, Timestamp};

/// Words an operator's faults.
pub(super) struct Reporter<K> {
    pub(super) show_key: fn(&K) -> Option<String>,
    pub(super) timing: Timing,
}

impl<K> Reporter<K> {
    #[cold]
    pub(super) fn halt(&self, key: &K, fault: Fault, watermark: Timestamp) -> Halt {
        faults::error(fault, (self.show_key)(key), watermark, self.timing).into()
    }
}

pub(super) struct Outlet<K, D> {
    pub(super) down: D,
    pub(super) summary: Summary,
    pub(super) reporter: Reporter<K>,
    /// Of the record that is causing the results.
    pub(super) origin: Origin,
    /// The last that the partitions have been fed.
    pub(super) watermark: Timestamp,
}

impl<K, T, D: Push<T>> Output<K, T> for Outlet<K, D> {
    #[inline(always)]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.down.record(result, Meta::new(time, self.origin))
    }

    #[inline]
    fn turn(&mut self, _: Timestamp, _: u64) {}

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        &mut self.summary
    }

    #[cold]
    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        self.reporter
            .halt(key, fault, self.watermark)
            .at(self.origin)
    }
}

/// An [`Outlet`] for rows that come from a piece.
pub(super) struct Replay<'a, K, D> {
    pub(super) outlet: &'a mut Outlet<K, D>,
    pub(super) origins: Origins<'a>,
}

impl<K, T, D: Push<T>> Follower<K, T> for Replay<'_, K, D> {
    type Output = Outlet<K, D>;

    #[inline(always)]
    fn at_row(&mut self, position: u64) -> &mut Outlet<K, D> {
        self.outlet.origin = self.origins.of(position);
        self.outlet
    }

    #[inline]
    fn at_step(&mut self, step: &Step) -> &mut Outlet<K, D> {
        self.outlet.origin = step.origin;
        self.outlet
    }

    #[inline]
    fn passed(&mut self, steps: &[Step]) -> Flow {
        if let Some(last) = steps.last() {
            self.outlet.watermark = last.watermark;
        }
        steps
            .iter()
            .try_for_each(|step| self.outlet.down.watermark(step.watermark, step.origin))
    }
}
