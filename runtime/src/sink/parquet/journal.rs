//! Parquet under `.checkpoint`. A file with no footer cannot be taken up again, so all groups wait
//! in a spool beside it, `NAME.journal`, and the file is made of them at the end.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use parquet::errors::ParquetError;

use super::WriteParquet;
use super::builder::Builder;
use super::groups::{Encoder, Group, Spool, Spooled};
use crate::checkpoint::{Fingerprint, refusal, sync_folder};
use crate::row::Layout;
use crate::sink::file::{cannot_write, cut_to, mark};
use crate::{Bookmark, Error, Halt};

/// `None` once the file is whole.
type Progress<L, G> = Option<(Fingerprint, L, G)>;

pub(super) struct Journal {
    path: PathBuf,
    length: u64,
    is_spent: bool,
}

impl Journal {
    pub(super) fn open(&self, spool: &mut Spool) -> Result<(), Error> {
        spool.file =
            Some(cut_to(&self.path, self.length).map_err(|cause| cannot_write(&self.path, cause))?);
        Ok(())
    }

    pub(super) fn remove_if_spent(&self) -> Result<(), Error> {
        match self.is_spent.then(|| fs::remove_file(&self.path)) {
            Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => {
                Err(cannot_write(&self.path, cause))
            }
            _ => Ok(()),
        }
    }
}

impl<W: Write> WriteParquet<W> {
    pub(super) fn resume_journal(&mut self, bookmark: Option<Bookmark>) -> Result<(), Error> {
        let Some(mut path) = self.output.target.file() else {
            return Err(
                Error::invalid("with `.checkpoint`, `write_parquet` needs a file")
                    .with_mend("give it a path"),
            );
        };
        path.as_mut_os_string().push(".journal");
        let mut journal = Journal {
            path,
            length: 0,
            is_spent: false,
        };
        match bookmark
            .map(|bookmark| bookmark.get::<Progress<Layout, Vec<Spooled>>>())
            .transpose()?
        {
            None => {}
            Some(None) => {
                // The job may have been killed between its last checkpoint and this.
                journal.is_spent = true;
                journal.remove_if_spent()?;
            }
            Some(Some((content, layout, groups))) => {
                content.check(&journal.path).map_err(refusal)?;
                journal.length = content.length;
                if !groups.is_empty() {
                    self.builders
                        .resize_with(layout.size().0 + 1, Builder::default);
                    (self.ids, self.layout, self.spool.groups) = (layout.ids(), layout, groups);
                }
            }
        }
        self.journal = Some(journal);
        Ok(())
    }

    pub(super) fn mark_journal(&mut self, is_last: bool) -> Result<Bookmark, Halt> {
        if !is_last {
            self.end_group(false)?;
        }
        let journal = self
            .journal
            .as_mut()
            .expect("it is resumed before it is asked");
        journal.is_spent = is_last;
        let content = match &self.spool.file {
            Some(file) => mark(file).map(Some),
            None => File::open(journal.path.with_extension(""))
                .and_then(|file| file.sync_all())
                .and_then(|()| journal.path.parent().map_or(Ok(()), sync_folder))
                .map(|()| None),
        };
        let content = content.map_err(|cause| cannot_write(&journal.path, cause))?;
        let progress: Progress<_, _> =
            content.map(|content| (content, &self.layout, &self.spool.groups));
        Ok(Bookmark::new(&progress)?)
    }

    pub(super) fn journal_group(&mut self, is_last: bool) -> Result<(), Halt> {
        let (group, failed) = (self.take_rows(), &self.failure());
        if group.rows > 0 {
            self.spool.push(group).map_err(failed)?;
        }
        if !is_last {
            return Ok(());
        }
        let mut encoder = self
            .types()
            .and_then(|types| Encoder::new(self.layout.names(), self.layout.ids(), &types))
            .map_err(failed)?;
        for group in std::mem::take(&mut self.spool).replay().map_err(failed)? {
            self.output.write(
                &group
                    .and_then(|group| encoder.encode(&group))
                    .map_err(failed)?,
            )?;
        }
        self.output.write(&encoder.finish().map_err(failed)?)?;
        self.output.close()
    }

    /// A group that has each column which any run has given a value.
    fn types(&self) -> Result<Group, ParquetError> {
        let file = self.spool.file.as_ref().map(File::try_clone).transpose()?;
        let mut groups = Spool {
            file,
            groups: self.spool.groups.clone(),
        }
        .replay()?;
        let mut types = Group {
            rows: 0,
            columns: vec![None; self.builders.len()],
        };
        while !types.has_types_for(&self.ids)
            && let Some(group) = groups.next().transpose()?
        {
            for (id, column) in types.columns.iter_mut().enumerate() {
                *column = column.take().or_else(|| group.column(id).cloned());
            }
        }
        Ok(types)
    }
}
