//! A connection that never fails.
//!
//! timely answers an I/O error with a panic in each of its threads, and a second panic in a
//! destructor aborts the process. So it is given whole messages only, and a broken connection looks
//! to it like one that was closed properly. The truth is in the [`Pulse`].

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;

use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

/// The header with which timely ends a connection.
const FAREWELL: MessageHeader = MessageHeader {
    channel: 0,
    source: 0,
    target_lower: 0,
    target_upper: 0,
    length: 0,
    seqno: 0,
};
const READ: usize = 1 << 18;

/// How a connection is doing.
pub(super) struct Pulse {
    /// Set by any byte that comes, since a heartbeat may be queued behind a long message.
    pub(super) has_beaten: AtomicBool,
    pub(super) is_lost: AtomicBool,
    /// Woken when it is lost.
    watcher: Thread,
}

pub(super) struct Socket {
    stream: TcpStream,
    pub(super) pulse: Arc<Pulse>,
    /// `buffer[given..whole]` is the rest of a whole message, and what has come ends at `filled`.
    buffer: Vec<u8>,
    given: usize,
    whole: usize,
    filled: usize,
    has_ended: bool,
}

impl Socket {
    /// The calling thread watches it.
    pub(super) fn new(stream: TcpStream) -> Self {
        let pulse = Pulse {
            has_beaten: AtomicBool::new(true),
            is_lost: AtomicBool::new(false),
            watcher: std::thread::current(),
        };
        Self::with_pulse(stream, Arc::new(pulse))
    }

    fn with_pulse(stream: TcpStream, pulse: Arc<Pulse>) -> Self {
        Self {
            stream,
            pulse,
            buffer: Vec::new(),
            given: 0,
            whole: 0,
            filled: 0,
            has_ended: false,
        }
    }

    fn fill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.given..self.filled, 0);
        (self.given, self.whole, self.filled) = (0, 0, self.filled - self.given);
        self.buffer
            .resize(self.buffer.len().max(self.filled + READ), 0);
        match self.stream.read(&mut self.buffer[self.filled..]) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => {
                self.pulse.is_lost.store(true, Ordering::Release);
                self.pulse.watcher.unpark();
                FAREWELL.write_to(&mut &mut self.buffer[..])?;
                self.filled = FAREWELL.required_bytes();
            }
            Ok(read) => {
                self.pulse.has_beaten.store(true, Ordering::Relaxed);
                self.filled += read;
            }
        }
        Ok(())
    }
}

impl Read for Socket {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.given == self.whole && !self.has_ended {
            match MessageHeader::try_read(&self.buffer[self.given..self.filled]) {
                Some(header) => {
                    self.whole += header.required_bytes();
                    self.has_ended = header.length == 0;
                }
                None => self.fill()?,
            }
        }
        let len = (&self.buffer[self.given..self.whole]).read(into)?;
        self.given += len;
        Ok(len)
    }
}

impl Write for Socket {
    /// The reading half hears of a failure, after all that came before it.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        drop(self.stream.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Socket {
    fn try_clone(&self) -> io::Result<Self> {
        let stream = self.stream.try_clone()?;
        Ok(Self::with_pulse(stream, Arc::clone(&self.pulse)))
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        drop(self.stream.shutdown(how));
        Ok(())
    }
}
