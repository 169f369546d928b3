//! What a sink promises if its records can be turned into bytes on any thread.

use super::Sink;
use crate::Error;
use crate::flow::Flow;

/// Appends a record's bytes. After an error there are none of them.
pub(crate) trait Encode<T>: Send {
    fn encode(&mut self, record: &T, bytes: &mut Vec<u8>) -> Result<(), Error>;
}

/// A sink that other threads can encode records for.
pub(crate) trait ByteSink<T>: Sink<T> {
    type Encoder: Encode<T>;

    /// Told before it is opened.
    fn set_live(&mut self, is_live: bool);

    /// `None` while the sink must see the records itself, to learn their columns.
    fn encoder(&self) -> Option<Self::Encoder>;

    /// Takes whole records from an encoder.
    fn write_bytes(&mut self, bytes: &[u8]) -> Flow;

    /// Called after every step, which on a finite source is a tenth of a second at most.
    fn pause(&mut self) -> Flow;

    /// Ends a run that failed. Returns a note on where the results are, if that needs saying.
    fn abort(&mut self) -> Option<String>;
}
