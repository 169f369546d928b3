//! What a sink and the engine promise each other.

use std::path::PathBuf;

use crate::Error;
use crate::flow::Halt;

/// The end of a pipeline. It gets the results in order, on the calling thread.
///
/// ```
/// use fuseline::prelude::*;
/// use fuseline::{Halt, Sink};
///
/// struct Total<'a>(&'a mut u32);
///
/// impl Sink<u32> for Total<'_> {
///     fn write(&mut self, record: u32) -> Result<(), Halt> {
///         *self.0 += record;
///         Ok(())
///     }
/// }
///
/// let mut total = 0;
/// pipeline!(1..=4_u32 | sink(Total(&mut total))).run()?;
/// assert_eq!(total, 10);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub trait Sink<T> {
    /// Called once, before the first record is read.
    fn open(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Takes the next result. Return `Err(error.into())` to fail the run, or
    /// [`Halt::done`] to end it quietly.
    fn write(&mut self, record: T) -> Result<(), Halt>;

    /// Called on a live source whenever the results so far should become visible, and before a
    /// failed run ends.
    fn flush(&mut self) -> Result<(), Halt> {
        Ok(())
    }

    /// Called once, after the last result of a run that succeeded. The sink of a failed run is
    /// dropped without it.
    fn close(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// With `.checkpoint`: called once, before [`open`](Self::open), with the bookmark of the
    /// checkpoint that the run resumes from. The results after it are about to come again, so a sink
    /// that drops those when it opens takes each result exactly once.
    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, _bookmark: Option<crate::Bookmark>) -> Result<(), Error> {
        Ok(())
    }

    /// Called for each checkpoint, and for the `is_last` after [`close`](Self::close). It must make
    /// the results so far safe. By default it flushes, which makes the sink at least once.
    #[cfg(feature = "checkpoint")]
    fn bookmark(&mut self, is_last: bool) -> Result<Option<crate::Bookmark>, Halt> {
        if is_last {
            Ok(None)
        } else {
            self.flush().map(|()| None)
        }
    }

    /// The checkpoint that holds the last bookmark is safe.
    #[cfg(feature = "checkpoint")]
    fn committed(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// The file that it will replace. A run that also reads that file, or writes it twice, is
    /// refused. Asked before [`open`](Self::open).
    fn file(&self) -> Option<PathBuf> {
        None
    }

    /// How `.explain()` names it.
    fn describe(&self) -> String {
        "sink".into()
    }
}
