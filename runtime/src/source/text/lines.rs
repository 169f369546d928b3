//! Plain lines.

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
        each_line(text, b'\n', rows, |place, line, rows| {
            rows.record(place, line.into(), line.as_bytes())
        })
    }
}

/// Calls `read` with each line and its place. A line that is not UTF-8 is a bad row.
#[inline]
pub(super) fn each_line<T, R: Rows<T>>(
    text: &[u8],
    newline: u8,
    rows: &mut R,
    mut read: impl FnMut(usize, &str, &mut R) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let checked = Checked::new(text);
    let (mut ends, mut start, mut place) = (memchr::memchr_iter(newline, text), 0, 0);
    while start < text.len() {
        let end = ends.next().unwrap_or(text.len());
        let line = start..end - usize::from(text[start..end].ends_with(b"\r"));
        match checked.get(line.clone()) {
            Ok(line) => read(place, line, rows)?,
            Err(cause) => rows.bad(place, &text[line], cause)?,
        }
        (start, place) = (end + 1, place + 1);
    }
    Ok(())
}
