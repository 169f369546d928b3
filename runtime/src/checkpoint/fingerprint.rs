use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

const SAMPLES: u64 = 64;
const SAMPLE: u64 = 16 << 10;

/// Recognizes the first `length` bytes of a file by their content, so that it may be moved or copied.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(crate) length: u64,
    /// Of every byte up to 1 MiB, and beyond that of 64 evenly spread samples, the two ends among
    /// them: a checkpoint's cost must not grow with the file.
    crc: u32,
    /// Of every byte, from a source that had them all in hand as it read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<u32>,
    /// While the file has it, the digest need not be checked, which takes reading it all again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stamp: Option<Stamp>,
}

/// A file's inode and the time of its last change. No write leaves both as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp(u64, i64, i64);

impl Stamp {
    /// `None` if it has changed so lately that a coarse clock might give another change the same time.
    #[cfg(unix)]
    pub(crate) fn of(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;

        let now = std::time::UNIX_EPOCH
            .elapsed()
            .ok()?
            .as_secs()
            .cast_signed();
        (file.ctime() + 1 < now).then(|| Self(file.ino(), file.ctime(), file.ctime_nsec()))
    }

    /// Elsewhere, programs can set all of a file's times.
    #[cfg(not(unix))]
    pub(crate) fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

/// The CRC-32 of some bytes and then `more`, given theirs. That of none is 0.
pub(crate) fn digest(so_far: u32, more: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
    hasher.update(more);
    hasher.finalize()
}

impl Fingerprint {
    /// It moves the file's offset. Bytes that are missing do not count.
    pub(crate) fn of(mut file: &File, length: u64) -> io::Result<Self> {
        let (samples, size) = if length <= SAMPLES * SAMPLE {
            (1, length)
        } else {
            (SAMPLES, SAMPLE)
        };
        let mut bytes = Vec::with_capacity((samples * size) as usize);
        for sample in 0..samples {
            file.seek(SeekFrom::Start((length - size) * sample / (SAMPLES - 1)))?;
            file.take(size).read_to_end(&mut bytes)?;
        }
        Ok(Self {
            length,
            crc: digest(0, &bytes),
            digest: None,
            stamp: None,
        })
    }

    pub(crate) fn of_whole(file: &File) -> io::Result<Self> {
        Self::of(file, file.metadata()?.len())
    }

    /// `stamp` is the file's from before any of it was read.
    pub(crate) fn with_digest(self, digest: Option<u32>, stamp: Option<Stamp>) -> Self {
        Self {
            digest,
            stamp,
            ..self
        }
    }

    pub(crate) fn digest(self) -> Option<u32> {
        self.digest
    }

    fn fits(self, mut file: &File) -> io::Result<bool> {
        if Self::of(file, self.length)?.crc != self.crc {
            return Ok(false);
        }
        if self.digest.is_none()
            || self.stamp.is_some() && self.stamp == Stamp::of(&file.metadata()?)
        {
            return Ok(true);
        }
        file.rewind()?;
        let (mut rest, mut now) = (BufReader::with_capacity(1 << 18, file.take(self.length)), 0);
        while let bytes @ [_, ..] = rest.fill_buf()? {
            now = digest(now, bytes);
            rest.consume(rest.buffer().len());
        }
        Ok(self.digest == Some(now))
    }

    /// The length of the file at `path` if it starts as it did, or else what has become of it.
    pub(crate) fn check(self, path: &Path) -> Result<u64, String> {
        let (name, was) = (path.display(), self.length);
        let look = |file: File| Ok((file.metadata()?.len(), self.fits(&file)?));
        match File::open(path).and_then(look) {
            Err(cause) => Err(format!("{name} cannot be read: {cause}")),
            Ok((length, _)) if length < was => Err(format!(
                "{name} was replaced or cut short: it has {length} bytes, and had at least {was}"
            )),
            Ok((_, false)) => Err(format!(
                "{name} was replaced or changed: its first {was} bytes are not what they were"
            )),
            Ok((length, _)) => Ok(length),
        }
    }

    /// Checks that the file at `path` is as it was, and no longer.
    pub(crate) fn check_whole(self, path: &Path) -> Result<(), String> {
        if self.check(path)? > self.length {
            return Err(format!(
                "{} has changed: it has grown since it was read to its end",
                path.display()
            ));
        }
        Ok(())
    }
}
