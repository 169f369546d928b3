//! Where a text source stands, and how it gets back there.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::TextSource;
use super::format::Format;
use super::input::Input;
use super::stream::Position;
use crate::Error;
use crate::checkpoint::Fingerprint;
use crate::compression::Codec;
use crate::source::replay::file_cursor::{FileCursor, Reading};
use crate::source::{Replay, Source, SourceContext};

/// What a text source keeps for its checkpoints.
pub(super) struct Trace {
    cursor: FileCursor,
    /// The file being read, whatever becomes of its path, and whether its bytes are the text's.
    open: Option<(File, bool)>,
}

fn open(path: &Path, codec: Codec) -> io::Result<(File, bool)> {
    let (file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(2).read_to_end(&mut start)?;
    Ok((
        file,
        codec == Codec::Plain && !matches!(start[..], [0xff, 0xfe] | [0xfe, 0xff]),
    ))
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
        let (path, is_followed) = match (&self.transport.input, &self.transport.files) {
            (Input::Follow(path), _) => (path, true),
            (_, files) => (
                &files.as_deref().unwrap_or_default()[self.streams_read],
                false,
            ),
        };
        let unreadable = |cause| Error::io(format_args!("cannot read {}", path.display()), cause);
        let &mut (_, is_raw) = trace
            .open
            .insert(open(path, Codec::of(path)?).map_err(unreadable)?);
        let Some(Reading {
            bytes,
            places: lines,
            ..
        }) = trace.cursor.reading.take()
        else {
            return Ok(());
        };
        let shortcut =
            (is_raw && !is_followed).then(|| self.transport.open_at(self.streams_read, bytes));
        stream.skip_to(
            Position { bytes, lines },
            shortcut.transpose().map_err(unreadable)?,
            &self.format,
            cx,
        )
    }

    /// Called when a stream has ended.
    pub(super) fn trace_ending(&mut self) -> Result<(), Error> {
        let (Some(trace), Some(stream)) = (&mut self.trace, &self.stream) else {
            return Ok(());
        };
        if let (Some((file, is_raw)), Input::Paths(_)) = (trace.open.take(), &self.transport.input)
        {
            let read = fingerprint(&file, is_raw, stream.position)
                .map(|content| trace.cursor.read.push(content));
            read.map_err(|cause| self.unreadable(cause))?;
        }
        Ok(())
    }
}

fn fingerprint(file: &File, is_raw: bool, position: Position) -> io::Result<Fingerprint> {
    if is_raw {
        Fingerprint::of(file, position.bytes)
    } else {
        Fingerprint::of_whole(file)
    }
}

impl<F: Format> Replay for TextSource<F> {
    type Cursor = FileCursor;

    fn resume(&mut self, cursor: Option<FileCursor>) -> Result<(), Error> {
        let cursor = cursor.unwrap_or_default();
        cursor.check(&self.transport.input, &self.describe())?;
        self.streams_read = cursor.read.len();
        self.trace = Some(Trace { cursor, open: None });
        Ok(())
    }

    fn can_be_shared(&self) -> bool {
        matches!(self.transport.input, Input::Paths(_)) && !self.is_live()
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
        if let (Some((file, is_raw)), Some(stream)) = (&trace.open, &self.stream) {
            let Position { bytes, lines } = stream.position;
            let content = fingerprint(file, *is_raw, stream.position)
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
