//! Reads a file that is still being written.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use same_file::Handle;

/// How many bytes are kept, to notice a file that was truncated and has grown again.
const REMEMBERED: usize = 64;

/// One life of a followed file. It would block at the end of the file, and ends when the path has
/// been given to another file or the file has been written anew.
pub(super) struct Tail {
    path: PathBuf,
    file: Handle,
    offset: u64,
    /// The bytes before `offset`.
    last_read: Vec<u8>,
    is_finishing: Arc<AtomicBool>,
    /// The length of the file when the run was told to finish.
    stop: Option<u64>,
}

impl Tail {
    pub(super) fn open(path: &Path, is_finishing: Arc<AtomicBool>) -> io::Result<Self> {
        let (path, file) = (path.to_owned(), Handle::from_path(path)?);
        Ok(Self {
            path,
            file,
            offset: 0,
            last_read: Vec::new(),
            is_finishing,
            stop: None,
        })
    }

    /// A writer may go on with the renamed file until it reopens the path, so an empty successor
    /// does not count.
    fn has_successor(&self) -> bool {
        let has_text = self
            .path
            .metadata()
            .is_ok_and(|now| now.is_file() && now.len() > 0);
        has_text && Handle::from_path(&self.path).is_ok_and(|now| now != self.file)
    }

    fn is_rewritten(&self) -> io::Result<bool> {
        let mut file: &File = self.file.as_file();
        let mut now = Vec::new();
        file.seek(SeekFrom::Start(self.offset - self.last_read.len() as u64))?;
        file.take(self.last_read.len() as u64)
            .read_to_end(&mut now)?;
        Ok(now != self.last_read)
    }
}

impl Read for Tail {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_none() && self.is_finishing.load(Ordering::Relaxed) {
            self.stop = Some(self.file.as_file().metadata()?.len());
        }
        // Asked before the read, which then sees all that was written before the rotation.
        let has_successor = self.has_successor();
        if self.is_rewritten()? {
            return Ok(0);
        }
        let left = self
            .stop
            .map_or(u64::MAX, |stop| stop.saturating_sub(self.offset));
        let len = self.file.as_file().take(left).read(into)?;
        if len == 0 && !has_successor {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.offset += len as u64;
        self.last_read
            .extend(&into[len.saturating_sub(REMEMBERED)..len]);
        self.last_read
            .drain(..self.last_read.len().saturating_sub(REMEMBERED));
        Ok(len)
    }
}
