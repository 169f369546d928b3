//! What a text format tells the source that reads it.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;
use std::str::Utf8Chunk;

use crate::source::Rows;
use crate::{Error, Halt};

/// A text format, with its options.
pub trait Format {
    /// Reads the records of one file.
    type Decoder: Decoder;

    /// The function that makes a source of it.
    const NAME: &'static str;

    /// Reads what stands before the records of a file that starts with `text`. Returns its length
    /// and the file's decoder, or `None` to see more; `text` is all there is if `is_whole`.
    fn start(
        &self,
        text: &[u8],
        is_whole: bool,
        name: &str,
    ) -> Result<Option<(usize, Self::Decoder)>, Error>;
}

/// Finds where records end. Every `text` starts where a record does.
pub trait Framing {
    /// The byte by which lines are counted.
    fn newline(&self) -> u8 {
        b'\n'
    }

    /// The length of the fewest whole records that have `least` bytes, else of all whole records.
    fn cut(&self, text: &[u8], least: usize) -> Option<usize> {
        let (before, after) = text.split_at(least.clamp(1, text.len()) - 1);
        let end = memchr::memchr(self.newline(), after).map(|end| before.len() + end);
        Some(end.or_else(|| memchr::memrchr(self.newline(), before))? + 1)
    }

    /// Why the record that starts `text` does not end, if there is a likely cause.
    fn why_endless(&self, _text: &[u8]) -> Option<&'static str> {
        None
    }
}

/// Finds and reads records.
pub trait Decoder: Framing + Send + Sync {
    /// The records.
    type Item;

    /// Gives the records of `text` to `rows`. The last may lack its line end.
    fn decode(&self, text: &[u8], rows: &mut impl Rows<Self::Item>) -> Result<(), Halt>;
}

/// A chunk that is checked for UTF-8 all at once, and row by row only if that fails.
pub(super) struct Checked<'a> {
    pub(super) bytes: &'a [u8],
    /// The same, but with `?` for each byte that is not UTF-8.
    pub(super) text: Cow<'a, str>,
}

impl<'a> Checked<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let mend = |part: Utf8Chunk<'a>| {
            iter::once(part.valid()).chain(iter::repeat_n("?", part.invalid().len()))
        };
        let text = simdutf8::basic::from_utf8(bytes).map_or_else(
            |_| bytes.utf8_chunks().flat_map(mend).collect(),
            Cow::Borrowed,
        );
        Self { bytes, text }
    }

    /// Whether all of it is UTF-8.
    #[inline]
    pub(super) fn is_sound(&self) -> bool {
        matches!(self.text, Cow::Borrowed(_))
    }

    /// One row of it.
    #[inline]
    pub(super) fn get(&self, row: Range<usize>) -> Result<&str, String> {
        if self.is_sound() {
            return Ok(&self.text[row]);
        }
        as_utf8(&self.bytes[row])
    }
}

#[cold]
fn as_utf8(row: &[u8]) -> Result<&str, String> {
    str::from_utf8(row).map_err(|error| {
        let (at, byte) = (error.valid_up_to() + 1, row[error.valid_up_to()]);
        format!("the text is not UTF-8 at byte {at} ({byte:#04x}); save the file as UTF-8")
    })
}

/// The byte that ends the first line of `text`, once that is clear: `\r` only if it stands alone.
#[cfg(any(feature = "csv", feature = "jsonl"))]
pub(super) fn first_newline(text: &[u8], is_whole: bool) -> Option<u8> {
    let end = &text[memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())..];
    // Python's `csv` module leaves `\r\r\n` on Windows.
    match end.iter().find(|&&byte| byte != b'\r') {
        Some(b'\n') => Some(b'\n'),
        Some(_) => Some(b'\r'),
        None => is_whole.then_some(b'\n'),
    }
}

/// Why a line of CSV or JSON has a zero byte in it.
#[cfg(any(feature = "csv", feature = "jsonl"))]
pub(super) const HAS_ZEROS: &str = "it has zero bytes, as UTF-16 without a byte order mark does, or a \
                                    workbook or another binary file; save it as UTF-8 text, or if it is \
                                    packed, end its name in `.gz` or `.zst`";

/// As much of `text` as a message should show.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
