//! Sources that can go on from a checkpoint.

pub(super) mod file_cursor;
#[cfg(feature = "cluster")]
pub(crate) mod leap;
mod memory;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Source};

/// A [`Source`] that can go on from where it once was, as `.checkpoint` needs.
///
/// ```
/// use fuseline::prelude::*;
/// use fuseline::source::{Next, SourceContext};
/// use fuseline::{Error, Replay, Source};
///
/// struct Countdown(u32);
///
/// impl Source for Countdown {
///     type Item = u32;
///     type Chunk = Vec<u32>;
///
///     fn is_live(&self) -> bool {
///         false
///     }
///
///     fn next_chunk(&mut self, _: &mut SourceContext<'_>) -> Result<Next<Vec<u32>>, Error> {
///         let Some(next) = self.0.checked_sub(1) else { return Ok(Next::End) };
///         self.0 = next;
///         Ok(Next::Chunk(vec![next]))
///     }
/// }
///
/// impl Replay for Countdown {
///     type Cursor = u32;
///
///     fn resume(&mut self, cursor: Option<u32>) -> Result<(), Error> {
///         self.0 = cursor.unwrap_or(self.0);
///         Ok(())
///     }
///
///     fn cursor(&mut self) -> Result<u32, Error> {
///         Ok(self.0)
///     }
/// }
///
/// let folder = tempfile::tempdir()?;
/// let numbers = pipeline!(Countdown(3)).checkpoint(&folder, std::time::Duration::from_secs(1));
/// assert_eq!(numbers.collect()?, [2, 1, 0]);
/// # Ok::<(), Error>(())
/// ```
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

    #[cfg(feature = "cluster")]
    #[doc(hidden)]
    fn as_leap(&mut self) -> Option<&mut dyn leap::Leap> {
        None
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

/// `source` cannot give its records a second time.
fn cannot_replay(source: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!(
        "`.checkpoint` needs a source that can be read again, and {source} cannot"
    ))
    .with_mend(
        "read from files, `follow(path)` or Kafka, or implement `Replay` for a source of your own",
    )
}
