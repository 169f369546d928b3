//! What a checkpoint holds, and how it is stored. `docs/checkpoints.md` has the promises and the
//! file format, and `exec::durable` decides when to take one.
//!
//! Each source, sink and stage with state enlists in the run's [`Ledger`], which compares what it is
//! with what it was and hands it its state.

pub(crate) mod codec;
mod fingerprint;
mod folder;
mod ledger;
mod outputs;
pub(crate) mod shape;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use fingerprint::{Fingerprint, Stamp, digest};
#[cfg(feature = "cluster")]
pub(crate) use folder::Checkpoint;
pub(crate) use folder::sync_folder;
#[cfg(feature = "cluster")]
pub(crate) use ledger::CROSSING;
pub(crate) use ledger::{Ledger, Slot};
pub use outputs::Bookmark;
pub(crate) use outputs::FileMark;

use crate::{Error, ErrorKind};

/// What can be put in a checkpoint, or sent to another process.
#[diagnostic::on_unimplemented(
    message = "this pipeline keeps `{Self}`, which cannot be saved",
    label = "needs `Serialize` and `Deserialize`",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to your own type in it, and let it own its data"
)]
pub trait Storable: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Storable for T {}

/// The checkpoint does not fit the job.
pub(crate) fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Checkpoint,
        format_args!("cannot resume from the checkpoint: {cause}"),
    )
    .with_mend("undo that, or delete the checkpoint's folder to start again")
}
