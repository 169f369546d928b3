//! What the executor does for `.checkpoint`.
//!
//! Between two steps no record is on its way, so a checkpoint is one
//! [`Signal::Save`](super::Signal) sent down the pipeline, with no barriers. The [`Keeper`] sends
//! it. A stage with state hears it through a [`Kept`], and a sink through an [`Outpost`].

mod arming;
mod keeper;
mod kept;
mod outpost;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

pub use arming::{ArmStage, Mode, Moves, Saved, Sent};
pub(crate) use keeper::Keeper;
pub(super) use kept::{Kept, Persist};
pub(super) use outpost::Outpost;

use super::Run;
use crate::Error;
use crate::checkpoint::Ledger;

/// What `.checkpoint` and `.cluster` have set.
#[derive(Clone, Default)]
pub(crate) struct Durability {
    pub(crate) checkpoint: Option<(PathBuf, Duration)>,
    #[cfg(feature = "cluster")]
    pub(crate) cluster: Option<crate::Cluster>,
    /// Stages were added afterwards, and nothing has armed them.
    pub(crate) is_extended: bool,
}

impl Durability {
    /// These, and `inner`'s where these are silent.
    pub(crate) fn or(self, inner: Self) -> Self {
        Self {
            is_extended: if self.is_set() {
                self.is_extended
            } else {
                inner.is_extended
            },
            checkpoint: self.checkpoint.or(inner.checkpoint),
            #[cfg(feature = "cluster")]
            cluster: self.cluster.or(inner.cluster),
        }
    }

    pub(crate) fn inherited(self) -> Self {
        Self {
            is_extended: true,
            ..self
        }
    }

    /// The ledger of a run that has these; `None` if it is not durable.
    pub(super) fn open(&self) -> Result<Option<Rc<Ledger>>, Error> {
        if !self.is_set() {
            return Ok(None);
        }
        if self.is_extended {
            return Err(Error::invalid(
                "a pipeline with `.checkpoint` or `.cluster` is part of a longer one",
            )
            .with_mend("call them on the whole pipeline"));
        }
        Ledger::open(self.checkpoint.clone(), self.seat().unwrap_or((0, 1))).map(Some)
    }

    fn is_set(&self) -> bool {
        self.checkpoint.is_some() || self.seat().is_some()
    }

    /// On a cluster: this process's index, and how many there are.
    fn seat(&self) -> Option<(usize, usize)> {
        #[cfg(feature = "cluster")]
        return self.cluster.as_ref().map(crate::Cluster::seat);
        #[cfg(not(feature = "cluster"))]
        None
    }
}

impl Run {
    pub(super) fn ledger(&self) -> &Rc<Ledger> {
        self.ledger
            .as_ref()
            .expect("an armed pipeline's settings open a ledger")
    }
}

pub(super) fn nowhere_to_suspend() -> Error {
    Error::invalid("the run was suspended, and has nowhere to keep its state")
        .with_mend("give it `.checkpoint(dir, every)`, or end it with `finish()`")
}
