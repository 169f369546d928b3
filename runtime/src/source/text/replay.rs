//! Where a text source stands, and how it gets back there.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::TextSource;
use super::format::Format;
use super::input::Input;
use super::stream::Position;
use crate::Error;
use crate::checkpoint::{Fingerprint, Stamp};
use crate::compression::Codec;
use crate::source::replay::file_cursor::{FileCursor, Reading};
use crate::source::{Replay, Source, SourceContext};

/// What a text source keeps for its checkpoints.
pub(super) struct Trace {
    pub(super) cursor: FileCursor,
    /// How many files had been read at the last leap.
    #[cfg(feature = "cluster")]
    pub(super) before_leap: usize,
    /// The file being read, whatever becomes of its path.
    open: Option<OpenFile>,
}

pub(super) struct OpenFile {
    file: File,
    /// Whether its bytes are the text's.
    pub(super) is_raw: bool,
    stamp: Option<Stamp>,
}

pub(super) fn open(path: &Path) -> Result<OpenFile, Error> {
    let is_plain = Codec::of(path)? == Codec::Plain;
    let open = |file: File| {
        let mut start = Vec::new();
        (&file).take(2).read_to_end(&mut start)?;
        Ok(OpenFile {
            is_raw: is_plain && !matches!(start[..], [0xff, 0xfe] | [0xfe, 0xff]),
            stamp: Stamp::of(&file.metadata()?),
            file,
        })
    };
    File::open(path)
        .and_then(open)
        .map_err(|cause| Error::io(format_args!("cannot read {}", path.display()), cause))
}

impl OpenFile {
    fn fingerprint(&self, position: Position) -> io::Result<Fingerprint> {
        if !self.is_raw {
            return Fingerprint::of_whole(&self.file);
        }
        let sampled = Fingerprint::of(&self.file, position.bytes)?;
        Ok(sampled.with_digest(position.digest, self.stamp))
    }
}

impl<F: Format> TextSource<F> {
    fn unreadable(&self, cause: io::Error) -> Error {
        Error::io(
            format_args!("cannot read {}", self.transport.input.name()),
            cause,
        )
    }

    /// Called when a stream has been opened. It goes on from the checkpoint, if that was in it.
    pub(super) fn trace_opening(&mut self, cx: &mut SourceContext<'_>) -> Result<(), Error> {
        let (Some(trace), Some(stream)) = (&mut self.trace, &mut self.stream) else {
            return Ok(());
        };
        let path = match (&self.transport.input, &self.transport.files) {
            (Input::Follow(path), _) => path,
            (_, files) => &files.as_deref().unwrap_or_default()[self.streams_read],
        };
        stream.position.digest = trace.open.insert(open(path)?).is_raw.then_some(0);
        let Some(reading) = trace.cursor.reading.take() else {
            return Ok(());
        };
        let position = Position {
            bytes: reading.bytes,
            lines: reading.places,
            digest: reading.content.digest(),
        };
        let format = &mut (&self.format, &mut self.decoder);
        stream.skip_to(position, &self.transport, format, cx)
    }

    /// Called when a stream has ended.
    pub(super) fn trace_ending(&mut self) -> Result<(), Error> {
        let (Some(trace), Some(stream)) = (&mut self.trace, &self.stream) else {
            return Ok(());
        };
        if let (Some(file), Input::Paths(_)) = (trace.open.take(), &self.transport.input) {
            let read = file
                .fingerprint(stream.position)
                .map(|content| trace.cursor.read.push(content));
            read.map_err(|cause| self.unreadable(cause))?;
        }
        Ok(())
    }
}

impl<F: Format> Replay for TextSource<F> {
    type Cursor = FileCursor;

    fn resume(&mut self, cursor: Option<FileCursor>) -> Result<(), Error> {
        let cursor = cursor.unwrap_or_default();
        cursor.check(&self.transport.input, &self.describe())?;
        self.streams_read = cursor.read.len();
        self.trace = Some(Trace {
            #[cfg(feature = "cluster")]
            before_leap: cursor.read.len(),
            cursor,
            open: None,
        });
        Ok(())
    }

    fn can_be_shared(&self) -> bool {
        matches!(self.transport.input, Input::Paths(_)) && !self.is_live()
    }

    #[cfg(feature = "cluster")]
    fn as_leap(&mut self) -> Option<&mut dyn crate::source::replay::leap::Leap> {
        Some(self)
    }

    fn cursor(&mut self) -> Result<FileCursor, Error> {
        let trace = self
            .trace
            .as_ref()
            .expect("it is resumed before it is asked");
        let mut cursor = trace.cursor.clone();
        cursor.has_ended |= self
            .transport
            .files
            .as_ref()
            .is_some_and(|files| files.len() == cursor.read.len());
        if let (Some(file), Some(stream)) = (&trace.open, &self.stream) {
            let Position { bytes, lines, .. } = stream.position;
            let content = file
                .fingerprint(stream.position)
                .map_err(|cause| self.unreadable(cause))?;
            cursor.reading = Some(Reading {
                content,
                bytes,
                places: lines,
            });
        }
        Ok(cursor)
    }
}
