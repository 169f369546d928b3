//! Opens an input as a series of streams: the files of a glob, or the lives of a rotated file.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::task::Waker;

use super::input::{Input, can_block};
use super::tail::Tail;
use crate::Error;
use crate::compression::Codec;
use crate::source::handoff::{Feeder, Handoff};
use crate::source::{Next, paths};

/// How many bytes a reader's thread may get ahead.
const ROOM: usize = 1 << 20;
/// More than the buffers of a TCP connection hold.
const BACKLOG: usize = 12 << 20;

/// Bytes to read. It never blocks: `WouldBlock` means that there are none yet.
pub(crate) type Bytes = Box<dyn Read + Send>;

pub(crate) struct Transport {
    pub(super) input: Input,
    /// What a glob matched when the run started.
    pub(super) files: Option<Vec<PathBuf>>,
    /// For each, how many bytes it and those after it have.
    sizes_from: Vec<i64>,
    /// The one being read unless it is packed or a pipe, and its entry in `sizes_from`.
    plain: Option<(Arc<File>, i64)>,
    /// How many of their bytes have not been read.
    unread: Arc<AtomicI64>,
    is_finishing: Arc<AtomicBool>,
}

impl Transport {
    pub(crate) fn new(input: Input) -> Self {
        Self {
            input,
            files: None,
            sizes_from: Vec::new(),
            plain: None,
            unread: Arc::default(),
            is_finishing: Arc::default(),
        }
    }

    /// Asks live streams to give what they have now, and nothing more.
    pub(super) fn finish(&self) {
        self.is_finishing.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_finishing(&self) -> bool {
        self.is_finishing.load(Ordering::Relaxed)
    }

    pub(super) fn remaining(&self) -> Option<u64> {
        self.files.as_ref()?;
        self.unread.load(Ordering::Relaxed).try_into().ok()
    }

    /// Makes the stream that was opened last go on from `offset`, if it is a plain file.
    #[cfg(feature = "checkpoint")]
    pub(super) fn seek(&self, offset: u64) -> io::Result<bool> {
        let Some((file, unread)) = &self.plain else {
            return Ok(false);
        };
        io::Seek::seek(&mut &**file, io::SeekFrom::Start(offset))?;
        self.unread.store(unread - offset as i64, Ordering::Relaxed);
        Ok(true)
    }

    fn open_file(
        &mut self,
        index: usize,
        relay: Relay<'_>,
    ) -> Result<Option<(String, Bytes)>, Error> {
        self.plain = None;
        let Some(path) = self.files.as_ref().and_then(|files| files.get(index)) else {
            return Ok(None);
        };
        self.unread.store(self.sizes_from[index], Ordering::Relaxed);
        let bytes: Bytes = if Codec::of(path)? == Codec::Plain && !can_block(path) {
            let file = Arc::new(File::open(path).map_err(|cause| cannot_open(path, cause))?);
            self.plain = Some((Arc::clone(&file), self.sizes_from[index]));
            let unread = Arc::clone(&self.unread);
            Box::new(Metered { file, unread })
        } else {
            relay.file(path, &self.unread)?
        };
        Ok(Some((path.display().to_string(), bytes)))
    }

    /// Opens the stream with this index, if there is one, and names it.
    pub(crate) fn open(
        &mut self,
        index: usize,
        waker: &Waker,
    ) -> Result<Option<(String, Bytes)>, Error> {
        let name = self.input.name();
        let is_finishing = Arc::clone(&self.is_finishing);
        let relay = Relay {
            name: name.clone(),
            waker,
            is_finishing,
        };
        let bytes = match &mut self.input {
            Input::Paths(pattern) => {
                if self.files.is_none() {
                    self.sizes_from = sizes_from(self.files.insert(paths::expand(pattern)?));
                }
                return self.open_file(index, relay);
            }
            Input::Follow(path) if !can_block(path) => {
                let codec = Codec::of(path)?;
                let tail = Tail::open(path, relay.is_finishing).and_then(|tail| codec.unpack(tail));
                tail.map_err(|cause| cannot_open(path, cause))?
            }
            _ if index > 0 => return Ok(None),
            Input::Follow(pipe) => relay.file(pipe, &self.unread)?,
            Input::Stdin => relay.spawn(|_| Ok(io::stdin()))?,
            Input::Socket(_) => {
                let address = name.clone();
                relay.spawn(move |feeder| connect(&address, feeder))?
            }
            Input::Reader {
                reader,
                is_regular_file,
            } => match reader.take() {
                None => return Ok(None),
                Some(reader) if *is_regular_file => reader,
                Some(reader) => relay.spawn(|_| Ok(reader))?,
            },
        };
        Ok(Some((name, bytes)))
    }
}

fn sizes_from(files: &[PathBuf]) -> Vec<i64> {
    let (mut sizes, mut total) = (vec![0; files.len()], 0);
    for (size, path) in sizes.iter_mut().zip(files).rev() {
        total += path.metadata().map_or(0, |file| file.len() as i64);
        *size = total;
    }
    sizes
}

fn cannot_open(path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("cannot open {}", path.display()), cause)
}

fn connect(address: &str, feeder: &Feeder<u8>) -> Result<TcpStream, Error> {
    let connected =
        TcpStream::connect(address).and_then(|stream| Ok((stream.try_clone()?, stream)));
    let (handle, stream) = connected.map_err(|cause| {
        let mend = match cause.kind() {
            ErrorKind::ConnectionRefused => {
                "start the server first, for example with `nc -lk PORT`"
            }
            _ => "check the address, which is `host:port`",
        };
        Error::io(format_args!("cannot connect to {address}"), cause).with_mend(mend)
    })?;
    feeder.on_close(move || drop(handle.shutdown(Shutdown::Both)));
    Ok(stream)
}

/// Moves what can block to a thread.
struct Relay<'a> {
    name: String,
    waker: &'a Waker,
    is_finishing: Arc<AtomicBool>,
}

impl Relay<'_> {
    fn file(self, path: &Path, unread: &Arc<AtomicI64>) -> Result<Bytes, Error> {
        let (codec, needs_thread, path) = (Codec::of(path)?, can_block(path), path.to_owned());
        let unread = Arc::clone(unread);
        let open = move || {
            let opened = File::open(&path)
                .map(Arc::new)
                .and_then(|file| codec.unpack(Metered { file, unread }));
            opened.map_err(|cause| cannot_open(&path, cause))
        };
        if needs_thread {
            self.spawn(|_| open())
        } else {
            open()
        }
    }

    fn spawn<R: Read>(
        self,
        open: impl FnOnce(&Feeder<u8>) -> Result<R, Error> + Send + 'static,
    ) -> Result<Bytes, Error> {
        let name = self.name;
        let handoff = Handoff::spawn(ROOM, self.waker, move |feeder| {
            let (mut reader, mut block) = (open(feeder)?, vec![0; 1 << 16]);
            loop {
                match reader.read(&mut block) {
                    Ok(0) => return Ok(()),
                    Ok(len) if feeder.give(|bytes| bytes.extend(&block[..len])) => {}
                    Ok(_) => return Ok(()),
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    Err(cause) => return Err(Error::io(format_args!("cannot read {name}"), cause)),
                }
            }
        })?;
        Ok(Box::new(Relayed {
            handoff,
            is_finishing: self.is_finishing,
            has_finished: false,
        }))
    }
}

struct Metered {
    file: Arc<File>,
    unread: Arc<AtomicI64>,
}

impl Read for Metered {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(into)?;
        self.unread.fetch_sub(len as i64, Ordering::Relaxed);
        Ok(len)
    }
}

struct Relayed {
    handoff: Handoff<u8>,
    is_finishing: Arc<AtomicBool>,
    has_finished: bool,
}

impl Read for Relayed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if !self.has_finished && self.is_finishing.load(Ordering::Relaxed) {
            self.has_finished = true;
            self.handoff.finish(BACKLOG);
        }
        match self.handoff.poll().map_err(io::Error::other)? {
            Next::Chunk(bytes) | Next::Urgent(bytes) => bytes.read(into),
            Next::Pending => Err(ErrorKind::WouldBlock.into()),
            Next::End => Ok(0),
        }
    }
}
