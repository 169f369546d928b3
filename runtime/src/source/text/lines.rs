//! Plain lines.

use std::ops::Range;

use super::format::{Checked, Decoder, Format};
use super::{Anything, Input, IntoInput, TextSource};
use crate::source::Rows;
use crate::{Error, Halt};

/// Reads each line as a `String` without its line end, blank ones too. See [`IntoInput`] for `from`.
///
/// ```
/// # use fuseline::prelude::*;
/// let log = read_lines("logs/*.log");
/// ```
pub fn read_lines(from: impl Anything<This: IntoInput<impl Sized>>) -> ReadLines {
    ReadLines::of(from.this().into_input())
}

/// What [`read_lines`] gives.
pub type ReadLines = TextSource<Lines>;

impl ReadLines {
    pub(super) fn of(input: Input) -> Self {
        Self::new(input, Lines)
    }
}

pub struct Lines;

impl Format for Lines {
    type Decoder = Self;

    const NAME: &'static str = "read_lines";

    fn start(&self, _: &[u8], _: bool, _: &str) -> Result<Option<(usize, Self)>, Error> {
        Ok(Some((0, Self)))
    }
}

impl Decoder for Lines {
    type Item = String;

    #[inline]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<String>) -> Result<(), Halt> {
        let chunk = Checked::new(text);
        for (place, line) in LineRanges::new(text, b'\n').enumerate() {
            let raw = &chunk.bytes[line.clone()];
            match chunk.get(line) {
                Ok(line) => rows.record(place, line.into(), raw)?,
                Err(cause) => rows.bad(place, raw, cause)?,
            }
        }
        Ok(())
    }
}

/// Where each line of a text is, without its line end.
pub(super) struct LineRanges<'a> {
    text: &'a [u8],
    ends: memchr::Memchr<'a>,
    start: usize,
}

impl<'a> LineRanges<'a> {
    pub(super) fn new(text: &'a [u8], newline: u8) -> Self {
        Self {
            text,
            ends: memchr::memchr_iter(newline, text),
            start: 0,
        }
    }
}

impl Iterator for LineRanges<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let start = Some(self.start).filter(|&start| start < self.text.len())?;
        let end = self.ends.next().unwrap_or(self.text.len());
        self.start = end + 1;
        Some(start..end - usize::from(self.text[start..end].ends_with(b"\r")))
    }
}
