//! JSON Lines.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::format::{Decoder, Format, excerpt, first_newline};
use super::lines::each_line;
use super::{Anything, IntoInput, TextSource};
use crate::source::Rows;
use crate::time::with_format;
use crate::{Error, Halt};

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
        let format = self.date_format.as_ref();
        each_line(text, self.newline, rows, |place, line, rows| {
            if line.trim_ascii_start().is_empty() {
                return Ok(());
            }
            match with_format(format, || serde_json::from_str(line)) {
                Ok(record) => rows.record(place, record, line.as_bytes()),
                Err(error) => rows.bad(
                    place,
                    line.as_bytes(),
                    with_format(format, || explain::<T>(line, &error)),
                ),
            }
        })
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
