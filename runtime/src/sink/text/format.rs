//! What a text format tells the sink that writes it.

use crate::Error;
use crate::outlined::Outlined;
use crate::sink::Encode;

/// How records of one type become text. Each thread encodes with a clone.
pub trait Format<T>: Clone + Send {
    /// Checks its options. If the source is live, it must hold no record back.
    fn open(&mut self, _is_live: bool) -> Result<(), Error> {
        Ok(())
    }

    /// Appends a record with its line end.
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error>;

    /// False while it is still learning from the records, and so must see them in order.
    fn is_settled(&self) -> bool {
        true
    }

    /// Appends what it has held back to learn from. No more records will come if `is_last`.
    fn settle(&mut self, _is_last: bool, _text: &mut Vec<u8>) -> Result<(), Error> {
        Ok(())
    }

    /// What it has learnt and held back, for a checkpoint.
    #[cfg(feature = "checkpoint")]
    fn bookmark(&self) -> Result<crate::Bookmark, Error> {
        crate::Bookmark::new(&())
    }

    /// Takes that back.
    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, bookmark: &crate::Bookmark) -> Result<(), Error> {
        bookmark.get()
    }

    /// How `.explain()` names the sink.
    fn describe(&self, output: &str) -> String;
}

/// A format that leaves no half record behind.
#[derive(Clone)]
pub(crate) struct Encoder<F>(pub(super) Outlined<F>);

impl<T, F: Format<T>> Encode<T> for Encoder<F> {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error> {
        let whole = text.len();
        self.0
            .encode(record, text)
            .inspect_err(|_| text.truncate(whole))
    }
}
