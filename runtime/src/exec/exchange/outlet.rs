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

pub(super) struct Outlet<'a, K, D> {
    pub(super) down: &'a mut D,
    pub(super) summary: &'a mut Summary,
    pub(super) reporter: &'a Reporter<K>,
    /// Of the record that is causing the results.
    pub(super) origin: Origin,
    pub(super) watermark: Timestamp,
}

impl<K, T, D: Push<T>> Output<K, T> for Outlet<'_, K, D> {
    #[inline]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.down.record(result, Meta::new(time, self.origin))
    }

    #[inline]
    fn turn(&mut self, _: Timestamp, _: u64) {}

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        self.summary
    }

    #[inline]
    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        self.reporter
            .halt(key, fault, self.watermark)
            .at(self.origin)
    }
}

/// An [`Outlet`] for rows that come from a piece.
pub(super) struct Replay<'a, K, D> {
    pub(super) outlet: Outlet<'a, K, D>,
    pub(super) origins: Origins<'a>,
}

impl<K, T, D: Push<T>> Output<K, T> for Replay<'_, K, D> {
    #[inline]
    fn emit(&mut self, result: T, time: Timestamp) -> Flow {
        self.outlet.emit(result, time)
    }

    #[inline]
    fn turn(&mut self, _: Timestamp, _: u64) {}

    #[inline]
    fn summary(&mut self) -> &mut Summary {
        self.outlet.summary
    }

    #[inline]
    fn fail(&mut self, key: &K, fault: Fault) -> Halt {
        Output::<K, T>::fail(&mut self.outlet, key, fault)
    }
}

impl<K, T, D: Push<T>> Follower<K, T> for Replay<'_, K, D> {
    #[inline]
    fn at_row(&mut self, position: u64) {
        self.outlet.origin = self.origins.of(position);
    }

    #[inline]
    fn at_step(&mut self, step: &Step) {
        self.outlet.origin = step.origin;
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
