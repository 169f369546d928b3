//! Plain lines.

use std::ops::Range;

use super::format::{Checked, Decoder, Format, Framing};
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

impl Framing for Lines {}

impl Decoder for Lines {
    type Item = String;

    #[inline(always)]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<String>) -> Result<(), Halt> {
        let chunk = Checked::new(text);
        let (mut start, mut place) = (0, 0);
        while let Some((line, next)) = line_at(text, start, b'\n') {
            let raw = &text[line.clone()];
            match chunk.get(line) {
                Ok(line) => rows.record(place, line.into(), raw)?,
                Err(cause) => rows.bad(place, raw, cause)?,
            }
            (start, place) = (next, place + 1);
        }
        Ok(())
    }
}

/// The line that starts at `start`, without its line end, and where the next one starts.
#[inline]
pub(super) fn line_at(text: &[u8], start: usize, newline: u8) -> Option<(Range<usize>, usize)> {
    let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
    let len = memchr::memchr(newline, rest).unwrap_or(rest.len());
    let end = start + len - usize::from(rest[..len].ends_with(b"\r"));
    Some((start..end, text.len().min(start + len + 1)))
}
