//! Checkpoints. `docs/checkpoints.md` has the promises and the file format.
//!
//! `.checkpoint` connects a pipeline a second way, through [`Arm`], whose bounds ask for serde. Each
//! source, sink and stage with state then enlists in the run's [`Ledger`], which compares what it is
//! with what it was and hands it its state. Between two steps no record is on its way, so a
//! checkpoint is one [`Signal::Save`](crate::exec::Signal) sent down the pipeline, with no barriers.

mod arm;
pub(crate) mod codec;
mod fingerprint;
mod folder;
mod keeper;
mod kept;
mod ledger;
mod outputs;
mod replay;
pub(crate) mod shape;

use std::path::PathBuf;
use std::time::Duration;

pub use arm::{Arm, ArmStage, Armed, Durable, Mode, Moves, Saved, Sent, Storable};
pub(crate) use fingerprint::Fingerprint;
#[cfg(feature = "cluster")]
pub(crate) use folder::Checkpoint;
pub(crate) use folder::sync_folder;
pub(crate) use kept::{Kept, Persist};
pub(crate) use ledger::{Ledger, Slot};
pub use outputs::Bookmark;
pub(crate) use outputs::{FileMark, Outpost};
pub use replay::Replay;

use crate::{Error, ErrorKind};

/// What `.checkpoint` and `.cluster` have set.
#[derive(Clone, Default)]
pub(crate) struct Durability {
    checkpoint: Option<(PathBuf, Duration)>,
    #[cfg(feature = "cluster")]
    pub(crate) cluster: Option<crate::Cluster>,
    /// Stages were added afterwards, and nothing has armed them.
    is_extended: bool,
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

/// The checkpoint does not fit the job.
pub(crate) fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Checkpoint,
        format_args!("cannot resume from the checkpoint: {cause}"),
    )
    .with_mend("undo that, or delete the checkpoint's folder to start again")
}

/// `source` cannot give its records a second time.
pub(crate) fn cannot_replay(source: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!(
        "`.checkpoint` needs a source that can be read again, and {source} cannot"
    ))
    .with_mend(
        "read from files, `follow(path)` or Kafka, or implement `Replay` for a source of your own",
    )
}

pub(crate) fn nowhere_to_suspend() -> Error {
    Error::invalid("the run was suspended, and has nowhere to keep its state")
        .with_mend("give it `.checkpoint(dir, every)`, or end it with `finish()`")
}
