//! JSON Lines.

mod pattern;

use std::iter::Enumerate;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::batch::{BATCH, Batch, Stop, in_batches};
use super::format::{Checked, Decoder, Format, excerpt, first_newline};
use super::lines::LineRanges;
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

impl<T: DeserializeOwned> Decoder for Jsonl<T> {
    type Item = T;

    fn newline(&self) -> u8 {
        self.newline
    }

    #[inline]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<T>) -> Result<(), Halt> {
        let mut reader = Reader {
            chunk: &Checked::new(text),
            lines: LineRanges::new(text, self.newline).enumerate(),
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
    lines: Enumerate<LineRanges<'a>>,
    pattern: Option<Pattern<'a>>,
    misfits: usize,
    plain_lines: usize,
    patience: usize,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    fn fill<T: DeserializeOwned>(&mut self, batch: &mut Batch<'a, T>) -> Result<(), Stop<'a>> {
        let chunk = self.chunk;
        for _ in 0..BATCH {
            let (place, range) = self.lines.next().ok_or(Stop::End)?;
            let bad = |cause| {
                let raw = &chunk.bytes[range.clone()];
                Stop::Bad { place, raw, cause }
            };
            let line = chunk.get(range.clone()).map_err(bad)?;
            if line.trim_ascii_start().is_empty() {
                continue;
            }
            match self.pattern.as_ref().map(|pattern| pattern.read(line)) {
                Some(Ok(record)) => batch.push((place, record, line.as_bytes())),
                _ => self.read_plainly(place, line, batch).map_err(bad)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn read_plainly<T: DeserializeOwned>(
        &mut self,
        place: usize,
        line: &'a str,
        batch: &mut Batch<'a, T>,
    ) -> Result<(), String> {
        let record = serde_json::from_str(line).map_err(|error| explain::<T>(line, &error))?;
        batch.push((place, record, line.as_bytes()));
        self.plain_lines += 1;
        if self.plain_lines == self.patience {
            (self.pattern, self.misfits) = (Pattern::of(line), 0);
            self.patience *= 4;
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
        None => format!("invalid JSON at byte {}: {cause}", error.column()),
    }
}
