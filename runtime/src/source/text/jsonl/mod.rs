//! JSON Lines.

mod pattern;

use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::batch::{BATCH, Batch, Stop, in_batches};
use super::format::{Checked, Decoder, Format, Framing, HAS_ZEROS, excerpt, first_newline};
use super::lines::line_at;
use super::{Anything, IntoInput, TextSource};
use crate::source::Rows;
use crate::{Error, Halt};
use pattern::Pattern;

/// How many lines must be read the plain way before a pattern is first taken from one. It grows
/// with each pattern, so that lines of many kinds are not slowed by the attempts.
const PATIENCE: usize = 4;

/// Reads each line as the JSON of a `T`, and passes over blank lines. See [`IntoInput`] for `from`.
///
/// ```
/// # use fuseline::prelude::*;
/// #[derive(serde::Deserialize)]
/// struct Click { user: String, at: Timestamp }
///
/// let clicks = read_jsonl::<Click>("clicks/*.jsonl");
/// ```
pub fn read_jsonl<T>(from: impl Anything<This: IntoInput<impl Sized>>) -> ReadJsonl<T> {
    TextSource::new(
        from.this().into_input(),
        Jsonl {
            date_format: None,
            newline: b'\n',
            record: PhantomData,
        },
    )
}

/// What [`read_jsonl`] gives.
pub type ReadJsonl<T> = TextSource<Jsonl<T>, Jsonl<T>>;

impl<T> ReadJsonl<T> {
    /// Also reads a `Timestamp` that is spelled as the `strftime` pattern `format` says, such as
    /// `"%d/%m/%Y %H:%M"`.
    pub fn date_format(mut self, format: &str) -> Self {
        self.format.date_format = Some(format.into());
        self
    }
}

pub struct Jsonl<T> {
    date_format: Option<Arc<str>>,
    newline: u8,
    record: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Format for Jsonl<T> {
    type Decoder = Self;

    const NAME: &'static str = "read_jsonl";

    fn start(&self, text: &[u8], is_whole: bool, _: &str) -> Result<Option<(usize, Self)>, Error> {
        let date_format = self.date_format.clone();
        Ok(first_newline(text, is_whole).map(|newline| {
            (
                0,
                Self {
                    date_format,
                    newline,
                    record: PhantomData,
                },
            )
        }))
    }
}

impl<T> Framing for Jsonl<T> {
    fn newline(&self) -> u8 {
        self.newline
    }
}

impl<T: DeserializeOwned> Decoder for Jsonl<T> {
    type Item = T;

    #[inline(always)]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<T>) -> Result<(), Halt> {
        let mut reader = Reader {
            chunk: &Checked::new(text),
            newline: self.newline,
            next: 0,
            place: 0,
            pattern: None,
            misfits: 0,
            plain_lines: 0,
            patience: PATIENCE,
        };
        in_batches(|batch| reader.fill(batch), self.date_format.as_ref(), rows)
    }
}

struct Reader<'a> {
    chunk: &'a Checked<'a>,
    newline: u8,
    /// Where the next line starts.
    next: usize,
    place: usize,
    /// With the length of its line end.
    pattern: Option<(Pattern<'a>, usize)>,
    misfits: usize,
    plain_lines: usize,
    patience: usize,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    fn fill<T: DeserializeOwned>(&mut self, batch: &mut Batch<'a, T>) -> Result<(), Stop<'a>> {
        loop {
            self.read_by_pattern(batch);
            if batch.len() == BATCH {
                return Ok(());
            }
            self.read_plainly(batch)?;
        }
    }

    /// Reads the lines that fit. The pattern finds their ends, so nothing need search for them.
    #[inline(always)]
    fn read_by_pattern<T: DeserializeOwned>(&mut self, batch: &mut Batch<'a, T>) {
        let Some((pattern, line_end)) = &self.pattern else {
            return;
        };
        let (earlier, text) = (batch.len(), &self.chunk.text[self.next..]);
        let (mut rest, mut place) = (text, self.place);
        while batch.len() < BATCH {
            let mut len = None;
            let (Ok(record), Some(len)) = (pattern.read(rest, &mut len), len) else {
                break;
            };
            batch.push((place, record, &rest.as_bytes()[..len - line_end]));
            (rest, place) = (&rest[len..], place + 1);
        }
        let read = &text.as_bytes()[..text.len() - rest.len()];
        if memchr::memchr_iter(self.newline, read).count() == place - self.place {
            (self.next, self.place) = (self.next + read.len(), place);
        } else {
            // A value ran on into the next line.
            batch.truncate(earlier);
            self.pattern = None;
        }
    }

    #[inline(never)]
    fn read_plainly<T: DeserializeOwned>(
        &mut self,
        batch: &mut Batch<'a, T>,
    ) -> Result<(), Stop<'a>> {
        let (chunk, place) = (self.chunk, self.place);
        let (range, next) = line_at(chunk.bytes, self.next, self.newline).ok_or(Stop::End)?;
        (self.next, self.place) = (next, place + 1);
        let raw = &chunk.bytes[range.clone()];
        let bad = |cause| Stop::Bad { place, raw, cause };
        let line = chunk.get(range.clone()).map_err(bad)?;
        if line.trim_ascii_start().is_empty() {
            return Ok(());
        }
        let record = serde_json::from_str(line).map_err(|error| {
            // The pattern may have read far past such a line, and must not do that for each.
            self.pattern = None;
            bad(explain::<T>(line, &error))
        })?;
        batch.push((place, record, raw));

        self.plain_lines += 1;
        if self.plain_lines == self.patience && chunk.is_sound() && next < chunk.bytes.len() {
            let pattern = Pattern::of(&chunk.text[range.start..next]);
            self.pattern = pattern.map(|pattern| (pattern, next - range.end));
            (self.misfits, self.patience) = (0, 4 * self.patience);
        } else if self.pattern.is_some() {
            self.misfits += 1;
            // A line that does not fit is read twice.
            if self.misfits > place / 8 {
                self.pattern = None;
            }
        }
        Ok(())
    }
}

/// Reads a bad line again, more slowly, to name the field at fault.
#[cold]
fn explain<T: DeserializeOwned>(line: &str, error: &serde_json::Error) -> String {
    let traced =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(line));
    let path = traced.err().map(|error| error.path().to_string());
    describe(
        line,
        error,
        path.filter(|path| error.is_data() && !path.starts_with(['.', '?'])),
    )
}

fn describe(line: &str, error: &serde_json::Error, path: Option<String>) -> String {
    let message = error.to_string();
    // serde_json counts lines within the one that it was given.
    let cause = message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause);
    if line.contains('\0') {
        return HAS_ZEROS.into();
    }
    if line.starts_with('\u{feff}') {
        return "a byte order mark stands inside the input; read the files with a glob, and do not join them".into();
    }
    let trimmed = line.trim();
    if matches!(trimmed, "[" | "{") || trimmed.starts_with("[{") || trimmed.ends_with("},") {
        return format!(
            "{cause}; JSON Lines has one whole object on each line, and this looks like one JSON document, \
             which `jq -c '.[]'` or `jq -c .` converts"
        );
    }
    match path {
        Some(path) => {
            let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
            let document = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
            let value = document
                .pointer(&pointer)
                .map(|value| format!(" is {}", excerpt(&value.to_string())));
            format!("field `{path}`{}: {cause}", value.unwrap_or_default())
        }
        None if error.is_data() => cause.into(),
        None => match line.get(error.column().saturating_sub(1)..) {
            Some(rest) if rest.starts_with("NaN") || rest.starts_with("Infinity") => format!(
                "invalid JSON at byte {}: JSON has no NaN or Infinity; write null",
                error.column()
            ),
            _ => format!("invalid JSON at byte {}: {cause}", error.column()),
        },
    }
}
