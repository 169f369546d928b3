//! A text source goes to where another process has read to.

use super::TextSource;
use super::format::Format;
use super::replay::open;
use crate::Error;
use crate::source::replay::leap::{Foothold, Leap};
use crate::source::{Source, SourceContext};

impl<F: Format> Leap for TextSource<F> {
    fn is_seekable(&self) -> bool {
        let mut files = self.files().into_iter();
        files.all(|path| open(&path).is_ok_and(|file| file.is_raw))
    }

    fn foothold(&self) -> Foothold {
        let stream = self.stream.as_ref();
        Foothold {
            file: self.streams_read,
            passed: self.trace.as_ref().map_or(Vec::new(), |trace| {
                trace.cursor.read[trace.before_leap..].into()
            }),
            position: stream.map(|stream| stream.position),
            bytes_per_line: stream.map_or(0, |stream| stream.bytes_per_line),
        }
    }

    fn leap(&mut self, to: Foothold, cx: &mut SourceContext<'_>) -> Result<(), Error> {
        if let Some(trace) = &mut self.trace {
            trace.cursor.read.truncate(trace.before_leap);
            trace.cursor.read.extend(to.passed);
            trace.before_leap = trace.cursor.read.len();
        }
        if to.file != self.streams_read {
            (self.stream, self.streams_read) = (None, to.file);
            self.open_stream(cx)?;
        }
        let Some((stream, position)) = self.stream.as_mut().zip(to.position) else {
            return Ok(());
        };
        stream.bytes_per_line = to.bytes_per_line;
        let format = &mut (&self.format, &mut self.decoder);
        stream.skip_to(position, &self.transport, format, cx)
    }
}
