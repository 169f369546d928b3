//! The checkpoint file, and the lock beside it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind as IoKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FileMark;
use super::codec::Block;
use crate::identity::Identity;
use crate::{Error, ErrorKind, Summary};

const MAGIC: &[u8; 8] = b"FUSELINE";
const VERSION: u32 = 1;
const CURRENT: &str = "checkpoint";
const UNFINISHED: &str = "checkpoint.new";

/// All that a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) is_finished: bool,
    /// The name and unit of each input that has been opened.
    pub(crate) inputs: Vec<(String, String)>,
    /// One for each process.
    pub(crate) summaries: Vec<Summary>,
    pub(crate) parts: Vec<Part>,
}

/// One process's state of one source, stage or sink.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Part {
    /// What it is found by.
    pub(crate) name: String,
    /// What a message calls it.
    pub(crate) label: String,
    pub(crate) process: usize,
    pub(crate) identity: Identity,
    pub(crate) file: Option<FileMark>,
    pub(crate) blocks: Vec<Block>,
}

pub(super) struct Folder {
    path: PathBuf,
    /// The system lets go of it when the process dies.
    lock: Option<File>,
}

impl Folder {
    /// Only the process that will write takes the lock.
    pub(super) fn open(path: PathBuf, will_write: bool) -> Result<Self, Error> {
        let mut folder = Self { path, lock: None };
        if !will_write {
            return Ok(folder);
        }
        let lock =
            fs::create_dir_all(&folder.path).and_then(|()| File::create(folder.path.join("lock")));
        let lock = lock.map_err(|cause| folder.cannot("write", cause))?;
        match lock.try_lock() {
            Ok(()) => folder.lock = Some(lock),
            Err(TryLockError::Error(cause)) => return Err(folder.cannot("lock", cause)),
            Err(TryLockError::WouldBlock) => {
                let message = format!(
                    "the checkpoint folder {} is in use: another job has locked it",
                    folder.path.display()
                );
                return Err(Error::new(ErrorKind::Checkpoint, message)
                    .with_mend("stop that job, or give this one a folder of its own"));
            }
        }
        Ok(folder)
    }

    /// The checkpoint and its checksum; `None` only if there has never been one.
    pub(super) fn read(&self) -> Result<Option<(Checkpoint, u32)>, Error> {
        let path = self.path.join(CURRENT);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == IoKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|cause| self.cannot("read", cause))?,
        };
        let corrupt = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Checkpoint,
                format_args!("the checkpoint {} is corrupt: {cause}", path.display()),
            )
            .with_mend("put back a copy of it, or delete its folder to start again")
        };
        let frame = bytes.strip_prefix(MAGIC).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (body, crc) = rest.split_last_chunk()?;
            Some((u32::from_le_bytes(*version), body, u32::from_le_bytes(*crc)))
        });
        let (version, body, crc) = frame.ok_or_else(|| corrupt(&"it has no header"))?;
        if crc32fast::hash(&bytes[..bytes.len() - size_of::<u32>()]) != crc {
            return Err(corrupt(&"its checksum is wrong"));
        }
        if version != VERSION {
            let message = format_args!(
                "the checkpoint {} has format version {version}, and this release reads version {VERSION}",
                path.display()
            );
            return Err(Error::new(ErrorKind::Checkpoint, message)
                .with_mend("run it with the release of Fuseline that wrote it, or a later one"));
        }
        let checkpoint = super::codec::Reader::new(body)
            .get()
            .map_err(|cause| corrupt(&cause))?;
        Ok(Some((checkpoint, crc)))
    }

    /// If this fails, the checkpoint before is as it was.
    pub(super) fn write(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let unfinished = self.path.join(UNFINISHED);
        let write = || {
            let Block(body) = Block::of(checkpoint).map_err(io::Error::other)?;
            let (mut file, mut crc) = (File::create(&unfinished)?, crc32fast::Hasher::new());
            for bytes in [&MAGIC[..], &VERSION.to_le_bytes(), &body] {
                crc.update(bytes);
                file.write_all(bytes)?;
            }
            file.write_all(&crc.finalize().to_le_bytes())?;
            file.sync_all()?;
            fs::rename(&unfinished, self.path.join(CURRENT))?;
            sync_folder(&self.path)
        };
        write().map_err(|cause| {
            drop(fs::remove_file(&unfinished));
            self.cannot("write", cause)
        })
    }

    fn cannot(&self, verb: &str, cause: io::Error) -> Error {
        Error::io(
            format_args!("cannot {verb} the checkpoint in {}", self.path.display()),
            cause,
        )
    }
}

impl Drop for Folder {
    /// Closing the file would not do while a child that is being spawned shares it.
    fn drop(&mut self) {
        drop(self.lock.as_ref().map(File::unlock));
    }
}

/// Makes the names in a folder survive a power cut. Only Unix can, or needs to.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(path)?.sync_all()
    } else {
        Ok(())
    }
}
