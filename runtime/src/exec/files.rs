//! Refuses a run that would write over its own input, or write one file twice.

use std::path::{Path, PathBuf};

use crate::Error;

/// The files that a run reads, and those that it will replace.
#[derive(Default)]
pub(crate) struct Files {
    read: Vec<PathBuf>,
    pub(super) written: Vec<PathBuf>,
}

impl Files {
    pub(crate) fn read(&mut self, paths: Vec<PathBuf>) -> Result<(), Error> {
        self.written
            .iter()
            .try_for_each(|path| check(path, &paths, "reads"))?;
        self.read.extend(paths);
        Ok(())
    }

    pub(crate) fn write(&mut self, path: Option<PathBuf>) -> Result<(), Error> {
        let Some(path) = path else { return Ok(()) };
        check(&path, &self.read, "reads")?;
        check(&path, &self.written, "also writes through another sink")?;
        self.written.push(path);
        Ok(())
    }
}

fn check(written: &Path, others: &[PathBuf], verb: &str) -> Result<(), Error> {
    // Comparing opens both files, which would block on a pipe.
    let is_same = |other: &PathBuf| {
        other == written
            || (written.is_file()
                && other.is_file()
                && same_file::is_same_file(written, other).unwrap_or(false))
    };
    if !others.iter().any(is_same) {
        return Ok(());
    }
    let message = format_args!(
        "cannot write {}: it is the same file that the pipeline {verb}",
        written.display()
    );
    Err(Error::invalid(message).with_mend("write to another path"))
}
