//! Sinks that write text. Any [`Format`] goes with any [`Output`].

#[cfg(feature = "csv")]
mod csv;
mod format;
#[cfg(feature = "jsonl")]
mod jsonl;
mod lines;
pub(super) mod output;

use std::io::Write;
use std::path::PathBuf;

#[cfg(feature = "csv")]
pub use csv::{WriteCsv, write_csv};
use format::{Encoder, Format};
#[cfg(feature = "jsonl")]
pub use jsonl::{WriteJsonl, write_jsonl};
#[doc(hidden)]
pub use lines::print;
pub use lines::{WriteLines, write_lines};
pub use output::IntoOutput;
use output::Output;

use super::{ByteSink, Encode, Sink};
use crate::outlined::Outlined;
use crate::{Error, Halt};

/// How much text is gathered for one write.
const BLOCK: usize = 1 << 17;

/// A sink of lines, CSV rows or JSON Lines. It opens nothing until it is run.
#[must_use = "a sink does nothing until it is the end of a pipeline"]
pub struct TextSink<F, W> {
    encoder: Encoder<F>,
    /// Whole records that have not been written yet.
    text: Vec<u8>,
    output: Output<W>,
    #[cfg(feature = "checkpoint")]
    kept: Option<output::Kept>,
    is_live: bool,
}

impl<F, W: Write> TextSink<F, W> {
    fn new(output: Output<W>, format: F) -> Self {
        Self {
            encoder: Encoder(Outlined::new(format)),
            text: Vec::new(),
            #[cfg(feature = "checkpoint")]
            kept: None,
            output,
            is_live: false,
        }
    }

    fn write_out(&mut self) -> Result<(), Halt> {
        let written = self.output.write(&self.text);
        self.text.clear();
        written
    }
}

impl<T, F: Format<T>, W: Write> Sink<T> for TextSink<F, W> {
    fn open(&mut self) -> Result<(), Error> {
        self.encoder.0.open(self.is_live)?;
        #[cfg(feature = "checkpoint")]
        if let Some(kept) = &self.kept {
            return self.output.target.open_kept(kept);
        }
        self.output.target.open()
    }

    #[inline]
    fn write(&mut self, record: T) -> Result<(), Halt> {
        self.encoder.encode(&record, &mut self.text)?;
        if self.text.len() < BLOCK {
            Ok(())
        } else {
            self.write_out()
        }
    }

    fn flush(&mut self) -> Result<(), Halt> {
        self.encoder.0.settle(false, &mut self.text)?;
        self.write_out()?;
        self.output.show()
    }

    fn close(&mut self) -> Result<(), Error> {
        self.encoder.0.settle(true, &mut self.text)?;
        let closed = self.write_out().and_then(|()| self.output.close());
        closed.or_else(Halt::into_outcome)
    }

    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, bookmark: Option<crate::Bookmark>) -> Result<(), Error> {
        self.kept = self.output.target.keep(bookmark.as_ref())?;
        bookmark.map_or(Ok(()), |bookmark| self.encoder.0.resume(&bookmark))
    }

    #[cfg(feature = "checkpoint")]
    fn bookmark(&mut self, is_last: bool) -> Result<Option<crate::Bookmark>, Halt> {
        if self.kept.is_none() {
            return if is_last {
                Ok(None)
            } else {
                Sink::<T>::flush(self).map(|()| None)
            };
        }
        self.write_out()?;
        let mut bookmark = self.encoder.0.bookmark()?;
        bookmark.file = Some(self.output.target.mark(is_last)?);
        Ok(Some(bookmark))
    }

    fn file(&self) -> Option<PathBuf> {
        self.output.target.file()
    }

    fn describe(&self) -> String {
        self.encoder.0.describe(&self.output.target.name())
    }
}

impl<T, F: Format<T>, W: Write> ByteSink<T> for TextSink<F, W> {
    type Encoder = Encoder<F>;

    fn set_live(&mut self, is_live: bool) {
        self.is_live = is_live;
    }

    fn encoder(&self) -> Option<Encoder<F>> {
        self.encoder.0.is_settled().then(|| self.encoder.clone())
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        if bytes.len() < BLOCK / 8 {
            self.text.extend_from_slice(bytes);
            return if self.text.len() < BLOCK {
                Ok(())
            } else {
                self.write_out()
            };
        }
        self.write_out()?;
        self.output.write(bytes)
    }

    fn pause(&mut self) -> Result<(), Halt> {
        match self.is_live {
            true => Sink::<T>::flush(self),
            false if self.output.target.is_stdout() => self.write_out(),
            false => Ok(()),
        }
    }

    fn abort(&mut self) -> Option<String> {
        drop(self.encoder.0.settle(false, &mut self.text));
        drop(self.write_out());
        self.output.salvage()
    }
}
