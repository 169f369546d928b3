//! Cuts one file or connection into chunks of whole records.

use std::fmt;
use std::io::{self, ErrorKind as IoKind};
use std::sync::Arc;

use super::buffer::{Buffer, Text};
use super::format::{Decoder, Format, Framing, excerpt};
use super::transport::Bytes;
use crate::outlined::Outlined;
use crate::source::{Chunk, Next, Rows, SourceContext};
use crate::{Error, ErrorKind, Halt, Place};

const SMALLEST_READ: usize = 1 << 13;
/// Several chunks are in flight, and each should stay in the cache.
const LARGEST_CHUNK: usize = 1 << 20;

/// How far a stream has been handed out.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Position {
    /// Counted after unpacking and transcoding.
    pub(super) bytes: u64,
    pub(super) lines: u64,
    /// The CRC-32 of those bytes, if a checkpoint will need it.
    #[cfg(feature = "checkpoint")]
    pub(super) digest: Option<u32>,
}

/// What a [`Stream`] asks of its format. It knows no types, so that users do not compile it.
pub(super) trait Syntax {
    /// As [`Format::start`], but it keeps the decoder.
    fn start(&mut self, text: &[u8], is_whole: bool, name: &str) -> Result<Option<usize>, Error>;

    /// `None` until the header has been read.
    fn framing(&self) -> Option<&dyn Framing>;
}

impl<F: Format> Syntax for (&F, &mut Option<Arc<F::Decoder>>) {
    fn start(&mut self, text: &[u8], is_whole: bool, name: &str) -> Result<Option<usize>, Error> {
        let started = self.0.start(text, is_whole, name)?;
        Ok(started.map(|(len, decoder)| {
            *self.1 = Some(Arc::new(decoder));
            len
        }))
    }

    fn framing(&self) -> Option<&dyn Framing> {
        Some(self.1.as_deref()?)
    }
}

pub(super) struct Stream {
    name: String,
    bytes: Bytes,
    buffer: Buffer,
    /// Why `bytes` will give no more. An error waits here until the records before it are out.
    ending: Option<io::Result<()>>,
    knows_encoding: bool,
    is_transcoded: bool,
    pub(super) position: Position,
    pub(super) bytes_per_line: usize,
    max_record_size: usize,
}

impl Stream {
    pub(super) fn new(name: String, bytes: Bytes, max_record_size: usize) -> Self {
        Self {
            name,
            bytes,
            buffer: Buffer::default(),
            ending: None,
            knows_encoding: false,
            is_transcoded: false,
            position: Position::default(),
            bytes_per_line: 64,
            max_record_size,
        }
    }

    /// Whole records, and how many lines they take.
    pub(super) fn next_chunk(
        &mut self,
        format: &mut dyn Syntax,
        cx: &mut SourceContext<'_>,
    ) -> Result<Next<(Text, usize)>, Error> {
        let least = (cx
            .wanted()
            .saturating_sub(1)
            .saturating_mul(self.bytes_per_line))
        .clamp(1, LARGEST_CHUNK * if cx.may_outgrow_cache { 8 } else { 1 });
        if self.buffer.unread().len() < least {
            self.fill(least);
        }
        loop {
            self.start(format, cx)?;
            if let Some(block) = self.cut(format, least)? {
                return Ok(Next::Chunk(block));
            }
            if let Some(ending) = self.ending.take() {
                return ending
                    .map(|()| Next::End)
                    .map_err(|cause| self.unreadable(cause));
            }
            // Doubling keeps the search for the end of a long record linear.
            if !self.fill(2 * self.buffer.unread().len()) {
                return Ok(Next::Pending);
            }
        }
    }

    /// Passes over all before `target`, which a file that cannot block is known to hold.
    #[cfg(feature = "checkpoint")]
    pub(super) fn skip_to(
        &mut self,
        target: Position,
        transport: &super::Transport,
        format: &mut dyn Syntax,
        cx: &mut SourceContext<'_>,
    ) -> Result<(), Error> {
        self.start(format, cx)?;
        while format.framing().is_none() && self.fill(2 * self.buffer.unread().len()) {
            self.start(format, cx)?;
        }
        if target.bytes < self.position.bytes {
            return Ok(());
        }
        if !self.is_transcoded
            && transport
                .seek(target.bytes)
                .map_err(|cause| self.unreadable(cause))?
        {
            self.buffer.take(self.buffer.unread().len());
            (self.position, self.ending) = (target, None);
        }
        while self.position.bytes < target.bytes {
            if self.buffer.unread().is_empty() && !self.fill(LARGEST_CHUNK) {
                let cause = self.ending.take().and_then(Result::err);
                return Err(self.unreadable(cause.unwrap_or(IoKind::UnexpectedEof.into())));
            }
            let left = usize::try_from(target.bytes - self.position.bytes).unwrap_or(usize::MAX);
            self.take(left.min(self.buffer.unread().len()), b'\n');
        }
        self.position = target;
        cx.seek(target.lines + 1);
        Ok(())
    }

    /// Reads towards `len` unread bytes, and returns whether there is any news.
    fn fill(&mut self, len: usize) -> bool {
        if self.ending.is_some() {
            return false;
        }
        let before = self.buffer.unread().len();
        let more = len.saturating_sub(before).max(SMALLEST_READ);
        self.ending = match self.buffer.fill(&mut self.bytes, more) {
            Ok(has_ended) => has_ended.then_some(Ok(())),
            Err(cause) if cause.kind() == IoKind::WouldBlock => None,
            Err(cause) => Some(Err(cause)),
        };
        self.ending.is_some() || self.buffer.unread().len() > before
    }

    fn is_whole(&self) -> bool {
        matches!(self.ending, Some(Ok(())))
    }

    /// Reads the byte order mark and the header, as far as they have come.
    fn start(&mut self, format: &mut dyn Syntax, cx: &mut SourceContext<'_>) -> Result<(), Error> {
        if !self.knows_encoding {
            match self.buffer.unread() {
                [] | [0xef | 0xfe | 0xff] | [0xef, 0xbb] if !self.is_whole() => return Ok(()),
                [0xef, 0xbb, 0xbf, ..] => drop(self.take(3, b'\n')),
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                    self.transcode()?;
                    self.is_transcoded = true;
                }
                _ => {}
            }
            self.knows_encoding = true;
        }
        if format.framing().is_none() {
            match format.start(self.buffer.unread(), self.is_whole(), &self.name)? {
                Some(len) => {
                    let newline = format.framing().map_or(b'\n', Framing::newline);
                    cx.skip(self.take(len, newline).1 as u64);
                }
                None if self.buffer.unread().len() > self.max_record_size.max(LARGEST_CHUNK) => {
                    return Err(self.too_long(None));
                }
                None => {}
            }
        }
        Ok(())
    }

    #[cfg(feature = "utf16")]
    fn transcode(&mut self) -> Result<(), Error> {
        let read = self.buffer.take(self.buffer.unread().len());
        let rest = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
        let rest = match self.ending.take() {
            None => rest,
            Some(ending) => ending
                .map(|()| Box::new(io::empty()))
                .map_err(|cause| self.unreadable(cause))?,
        };
        self.bytes = from_utf16(&read, rest);
        Ok(())
    }

    #[cfg(not(feature = "utf16"))]
    fn transcode(&mut self) -> Result<(), Error> {
        let error = Error::invalid(format_args!("{} is UTF-16", self.name));
        Err(error.with_mend("save it as UTF-8, or turn on Fuseline's Cargo feature `utf16`"))
    }

    fn cut(&mut self, format: &dyn Syntax, least: usize) -> Result<Option<(Text, usize)>, Error> {
        let unread = self.buffer.unread();
        let Some(decoder) = format.framing().filter(|_| !unread.is_empty()) else {
            return Ok(None);
        };
        // No record that is too long fits in here, wherever the chunk starts.
        let window = &unread[..unread.len().min(self.max_record_size.saturating_add(1))];
        let (len, is_unended) = match decoder.cut(window, least) {
            Some(len) => (len, false),
            None if window.len() > self.max_record_size => {
                return Err(self.too_long(decoder.why_endless(window)));
            }
            // One line can be a bad row, but here the rest of the file would go with it.
            None if self.is_whole() => match decoder.why_endless(window) {
                Some(cause) if window.trim_ascii_end().contains(&decoder.newline()) => {
                    return Err(self
                        .endless(format_args!("runs to the end of the input: {cause}"))
                        .with_mend("close it"));
                }
                _ => (window.len(), true),
            },
            None => return Ok(None),
        };
        let (text, lines) = self.take(len, decoder.newline());
        self.bytes_per_line = len.div_ceil(lines.max(1));
        Ok(Some((text, lines + usize::from(is_unended))))
    }

    /// Hands out `len` bytes, and counts their line ends.
    fn take(&mut self, len: usize, newline: u8) -> (Text, usize) {
        let text = self.buffer.take(len);
        let lines = memchr::memchr_iter(newline, &text).count();
        self.position.bytes += len as u64;
        self.position.lines += lines as u64;
        #[cfg(feature = "checkpoint")]
        if let Some(digest) = &mut self.position.digest {
            *digest = crate::checkpoint::digest(*digest, &text);
        }
        (text, lines)
    }

    fn too_long(&self, cause: Option<&str>) -> Error {
        let (limit, cause) = (
            self.max_record_size,
            cause.unwrap_or("a line end may be missing"),
        );
        self.endless(format_args!("is longer than {limit} bytes: {cause}"))
            .with_mend("mend it, or raise the limit with `.max_record_size(bytes)`")
    }

    fn endless(&self, fault: fmt::Arguments<'_>) -> Error {
        let unread = self.buffer.unread();
        let start = excerpt(&String::from_utf8_lossy(
            &unread[..unread.len().min(self.max_record_size).min(400)],
        ));
        Error::new(
            ErrorKind::BadRow,
            format_args!("the record that starts {start:?} {fault}"),
        )
        .at(Place::new(&self.name, "line", self.position.lines + 1))
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        let doing = format_args!(
            "cannot read {} after line {}",
            self.name, self.position.lines
        );
        cause
            .downcast()
            .unwrap_or_else(|cause| Error::io(doing, cause))
    }
}

/// Text that starts with the byte order mark in `read`, as UTF-8.
#[cfg(feature = "utf16")]
fn from_utf16(read: &[u8], rest: Bytes) -> Bytes {
    let encoding = encoding_rs::Encoding::for_bom(read).map(|(encoding, _)| encoding);
    let whole = io::Read::chain(io::Cursor::new(read.to_vec()), rest);
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Box::new(builder.encoding(encoding).bom_sniffing(false).build(whole))
}

/// Whole records, still as text.
pub struct Block<D> {
    pub(super) text: Outlined<Text>,
    pub(super) places: usize,
    pub(super) decoder: Arc<D>,
}

impl<D: Decoder> Chunk for Block<D> {
    type Item = D::Item;

    fn places(&self) -> usize {
        self.places
    }

    #[inline(always)]
    fn decode(self, rows: &mut impl Rows<D::Item>) -> Result<(), Halt> {
        self.decoder.decode(&self.text, rows)
    }
}
