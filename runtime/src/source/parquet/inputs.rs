//! The files of an input, one after the other.
//!
//! A Parquet file is read from its end. So what cannot seek, such as a pipe or a `.gz`, is first
//! copied to a temporary file.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::task::Waker;

use crate::Error;
use crate::compression::Codec;
use crate::source::text::input::{Input, can_block};
use crate::source::text::transport::{Bytes, Transport};
use crate::source::{Next, paths};

pub(super) struct Inputs {
    /// Last first, with their sizes on disk.
    unopened: Vec<(Input, u64)>,
    pub(super) bytes_unopened: u64,
    copying: Option<(String, Bytes, File)>,
}

impl Inputs {
    pub(super) fn new(input: Input) -> Result<Self, Error> {
        let sized = |path: std::path::PathBuf| {
            let size = path.metadata().map_or(0, |file| file.len());
            (Input::Paths(path), size)
        };
        let unopened = match input {
            Input::Paths(pattern) => paths::expand(&pattern)?
                .into_iter()
                .rev()
                .map(sized)
                .collect(),
            Input::Follow(path) => {
                let cause = format!(
                    "cannot follow {}: Parquet can be read only once it is whole",
                    path.display()
                );
                return Err(Error::invalid(cause).with_mend("give the path without `follow`"));
            }
            stream => vec![(stream, 0)],
        };
        let bytes_unopened = unopened.iter().map(|(_, size)| size).sum();
        Ok(Self {
            unopened,
            bytes_unopened,
            copying: None,
        })
    }

    #[cfg(feature = "checkpoint")]
    pub(super) fn skip(&mut self, files: usize) {
        self.unopened
            .truncate(self.unopened.len().saturating_sub(files));
        self.bytes_unopened = self.unopened.iter().map(|(_, size)| size).sum();
    }

    /// The next file, and its name.
    pub(super) fn next(&mut self, waker: &Waker) -> Result<Next<(String, File)>, Error> {
        let (name, mut bytes, mut copy) = match self.copying.take() {
            Some(copying) => copying,
            None => {
                let Some((input, size)) = self.unopened.pop() else {
                    return Ok(Next::End);
                };
                self.bytes_unopened -= size;
                if let Input::Paths(path) = &input
                    && can_seek(path)?
                {
                    let name = path.display().to_string();
                    let file = File::open(path)
                        .map_err(|cause| Error::io(format_args!("cannot open {name}"), cause))?;
                    return Ok(Next::Chunk((name, file)));
                }
                let (name, bytes) = Transport::new(input)
                    .open(0, waker)?
                    .expect("an input has a first stream");
                let copy = tempfile::tempfile().map_err(|cause| cannot_copy(&name, cause))?;
                (name, bytes, copy)
            }
        };
        match io::copy(&mut bytes, &mut copy) {
            Ok(_) => Ok(Next::Chunk((name, copy))),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                self.copying = Some((name, bytes, copy));
                Ok(Next::Pending)
            }
            Err(cause) => Err(cannot_copy(&name, cause)),
        }
    }
}

fn can_seek(path: &Path) -> Result<bool, Error> {
    Ok(!can_block(path) && matches!(Codec::of(path)?, Codec::Plain))
}

fn cannot_copy(name: &str, cause: io::Error) -> Error {
    Error::io(
        format_args!("cannot copy {name} to a temporary file"),
        cause,
    )
}
