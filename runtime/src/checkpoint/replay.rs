use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Source};

/// A [`Source`] that can go on from where it once was, as `.checkpoint` needs.
///
/// `docs/checkpoints.md` has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read again after a restart",
    label = "needs a source that can be replayed",
    note = "read from a collection, files or Kafka, or implement `fuseline::Replay` for a source of your own"
)]
pub trait Replay: Source {
    /// Where it stands.
    type Cursor: Serialize + DeserializeOwned;

    /// Called once, before it is read, with the cursor of the checkpoint that the run resumes from.
    /// It should fail if the input is no longer the one that the cursor was taken of.
    fn resume(&mut self, cursor: Option<Self::Cursor>) -> Result<(), Error>;

    /// The place just past the chunks that it has given.
    fn cursor(&mut self) -> Result<Self::Cursor, Error>;

    /// With [lanes](Source::HAS_LANES): moves `cursor` back to the place numbered `place` in `lane`.
    /// The records from there on have been given, but are waiting for their turn.
    fn rewind(&self, _cursor: &mut Self::Cursor, _lane: usize, _place: u64) -> Result<(), Error> {
        Err(Error::invalid(format_args!(
            "{} has lanes, and cannot rewind them",
            self.describe()
        ))
        .with_mend("implement `Replay::rewind` for it"))
    }

    /// Whether the processes of a cluster may each read a part of it. If not, process 0 reads it all.
    ///
    /// Without lanes, every process must get the same chunks if it asks for the same sizes, and never
    /// [`Pending`](crate::source::Next::Pending). Each drops those that others decode. With lanes, each
    /// reads some of them, and [`copy_lane`](Self::copy_lane) must be implemented.
    fn can_be_shared(&self) -> bool {
        false
    }

    /// With shared lanes: makes `cursor` stand in `lane` where `other`, another process's, does.
    fn copy_lane(
        &self,
        _cursor: &mut Self::Cursor,
        _lane: usize,
        _other: &Self::Cursor,
    ) -> Result<(), Error> {
        Err(Error::invalid(format_args!(
            "{} shares its lanes, and cannot copy them",
            self.describe()
        ))
        .with_mend("implement `Replay::copy_lane` for it"))
    }

    /// The checkpoint that holds `cursor` is safe: nothing before that will be asked for again.
    fn committed(&mut self, _cursor: Self::Cursor) -> Result<(), Error> {
        Ok(())
    }
}
