//! What a sink and the engine promise each other.

use std::path::PathBuf;

use crate::Error;
use crate::flow::Halt;

/// The end of a pipeline. It gets the results in order, on the calling thread.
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
