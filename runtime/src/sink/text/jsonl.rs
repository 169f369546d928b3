//! One JSON value for each result.

use serde::Serialize;

use super::{Format, IntoOutput, TextSink};
use crate::Error;

/// Writes each result as a line of JSON. See [`IntoOutput`] for `to`.
///
/// ```
/// # use fuseline::prelude::*;
/// let sink = write_jsonl("late.jsonl");
/// ```
pub fn write_jsonl<Kind, To: IntoOutput<Kind>>(to: To) -> WriteJsonl<To::Stream> {
    TextSink::new(to.into_output(), Jsonl)
}

/// What [`write_jsonl`] gives.
pub type WriteJsonl<W> = TextSink<Jsonl, W>;

#[derive(Clone)]
pub struct Jsonl;

impl<T: Serialize> Format<T> for Jsonl {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error> {
        serde_json::to_writer(&mut *text, record)
            .map_err(|cause| Error::io("cannot write a result as JSON", cause))?;
        text.push(b'\n');
        Ok(())
    }

    fn describe(&self, output: &str) -> String {
        format!("write_jsonl({output})")
    }
}
