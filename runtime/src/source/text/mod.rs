//! Sources that read text. Any [`Format`] goes with any [`Input`].
//!
//! The calling thread only reads bytes and cuts them where a record ends. The chunks are decoded
//! on any thread.

#[cfg(any(feature = "csv", feature = "jsonl"))]
mod batch;
mod buffer;
#[cfg(feature = "csv")]
mod csv;
mod format;
pub(super) mod input;
#[cfg(feature = "jsonl")]
mod jsonl;
#[cfg(feature = "cluster")]
mod leap;
mod lines;
#[cfg(feature = "checkpoint")]
mod replay;
mod stream;
mod tail;
pub(super) mod transport;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[cfg(feature = "csv")]
pub(crate) use csv::check_delimiter;
#[cfg(feature = "csv")]
pub use csv::{ReadCsv, read_csv};
use format::Format;
use input::Input;
pub use input::{Anything, IntoInput, follow, socket, stdin};
#[cfg(feature = "jsonl")]
pub use jsonl::{ReadJsonl, read_jsonl};
pub use lines::{ReadLines, read_lines};
#[cfg(feature = "cluster")]
pub(super) use stream::Position;
use stream::{Block, Stream};
use transport::Transport;

use super::{Next, Source, SourceContext};
use crate::Error;
use crate::outlined::Outlined;

/// A followed file is looked at more often the more recently it grew.
const SHORTEST_NAP: Duration = Duration::from_micros(500);
const LONGEST_NAP: Duration = Duration::from_millis(50);

/// A source of lines, CSV rows or JSON Lines. It opens nothing until it is run.
#[must_use = "a source does nothing until it is the head of a pipeline"]
pub struct TextSource<F, D = <F as Format>::Decoder> {
    format: F,
    max_record_size: usize,
    transport: Outlined<Transport>,
    /// How many streams have been read to their end.
    streams_read: usize,
    stream: Option<Outlined<Stream>>,
    /// The stream's, once its header has been read.
    decoder: Option<Arc<D>>,
    silent_since: Option<Instant>,
    #[cfg(feature = "checkpoint")]
    trace: Option<replay::Trace>,
}

// With no bounds here, a record that is not `Deserialize` is one error, at the pipeline's head.
impl<F, D> TextSource<F, D> {
    fn new(input: Input, format: F) -> Self {
        Self {
            format,
            max_record_size: 16 << 20,
            transport: Outlined::new(Transport::new(input)),
            streams_read: 0,
            stream: None,
            decoder: None,
            silent_since: None,
            #[cfg(feature = "checkpoint")]
            trace: None,
        }
    }

    /// Sets how many bytes a record may have; the default is 16 MiB. A longer one ends the run, so
    /// that a missing line end or closing quote cannot fill the memory.
    pub fn max_record_size(mut self, bytes: usize) -> Self {
        self.max_record_size = bytes;
        self
    }

    fn wait(&mut self, cx: &mut SourceContext<'_>) {
        if let Input::Follow(_) = self.transport.input {
            let now = Instant::now();
            let silence = now - *self.silent_since.get_or_insert(now);
            cx.wake_at(now + (silence / 8).clamp(SHORTEST_NAP, LONGEST_NAP));
        }
    }
}

impl<F: Format> TextSource<F> {
    /// Returns whether there was another.
    fn open_stream(&mut self, cx: &mut SourceContext<'_>) -> Result<bool, Error> {
        let Some((name, bytes)) = self.transport.open(self.streams_read, cx.waker())? else {
            return Ok(false);
        };
        cx.begin(&name, "line");
        let stream = Stream::new(name, bytes, self.max_record_size);
        (self.stream, self.decoder) = (Some(Outlined::new(stream)), None);
        #[cfg(feature = "checkpoint")]
        self.trace_opening(cx)?;
        Ok(true)
    }
}

impl<F: Format> Source for TextSource<F> {
    type Item = <F::Decoder as format::Decoder>::Item;
    type Chunk = Block<F::Decoder>;

    fn is_live(&self) -> bool {
        self.transport.input.is_live()
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error> {
        loop {
            let Some(stream) = &mut self.stream else {
                if self.open_stream(cx)? {
                    continue;
                }
                return Ok(Next::End);
            };
            match stream.next_chunk(&mut (&self.format, &mut self.decoder), cx)? {
                Next::End => {
                    #[cfg(feature = "checkpoint")]
                    self.trace_ending()?;
                    (self.stream, self.streams_read) = (None, self.streams_read + 1);
                }
                // A line that has not ended yet is not a record.
                Next::Pending if self.transport.is_finishing() => return Ok(Next::End),
                Next::Pending => {
                    self.wait(cx);
                    return Ok(Next::Pending);
                }
                Next::Chunk((text, places)) | Next::Urgent((text, places)) => {
                    self.silent_since = None;
                    let decoder = self.decoder.clone().expect("the header comes first");
                    return Ok(Next::Chunk(Block {
                        text: Outlined::new(text),
                        places,
                        decoder,
                    }));
                }
            }
        }
    }

    /// A file keeps what has not been read, so only live input is read on.
    fn finish(&mut self) -> bool {
        self.transport.finish();
        self.is_live()
    }

    fn remaining(&self) -> Option<u64> {
        self.transport.remaining()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.transport.input.files()
    }

    fn describe(&self) -> String {
        format!("{}({})", F::NAME, self.transport.input.name())
    }
}
