use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

const SAMPLES: u64 = 64;
const SAMPLE: u64 = 16 << 10;

/// Recognizes the start of a file by its content, so that the file may be moved or copied.
///
/// It covers every byte of the first `length` up to 1 MiB, and beyond that 64 evenly spread samples,
/// the two ends among them: a checkpoint's cost must not grow with the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(crate) length: u64,
    crc: u32,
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
            crc: crc32fast::hash(&bytes),
        })
    }

    pub(crate) fn of_whole(file: &File) -> io::Result<Self> {
        Self::of(file, file.metadata()?.len())
    }

    /// The length of the file at `path` if it starts as it did, or else what has become of it.
    pub(crate) fn check(self, path: &Path) -> Result<u64, String> {
        let (name, was) = (path.display(), self.length);
        let look = |file: File| Ok((file.metadata()?.len(), Self::of(&file, was)?));
        match File::open(path).and_then(look) {
            Err(cause) => Err(format!("{name} cannot be read: {cause}")),
            Ok((length, _)) if length < was => Err(format!(
                "{name} was replaced or cut short: it has {length} bytes, and had at least {was}"
            )),
            Ok((_, now)) if now != self => Err(format!(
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
