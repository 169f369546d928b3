//! How sinks take part.

use std::fs::File;
use std::mem::take;
use std::path::Path;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::codec::Block;
use super::folder::Part;
use super::ledger::CROSSING;
use super::{Fingerprint, Ledger, Slot, refusal};

use crate::identity::Identity;
use crate::{Error, ErrorKind};

const OUTPUT: &str = "output";
/// The name of an output that has been cut back, and that no sink is writing.
const RETIRED: &str = "output, retired";

/// How far a [`Sink`](crate::Sink) had got at a checkpoint: any value that is `Serialize`.
///
/// ```
/// let bookmark = fuseline::Bookmark::new(&("batch", 7))?;
/// assert_eq!(bookmark.get::<(String, u32)>()?, ("batch".into(), 7));
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bookmark {
    value: Block,
    pub(crate) file: Option<FileMark>,
}

impl Bookmark {
    /// A bookmark that holds `value`.
    pub fn new(value: &impl Serialize) -> Result<Self, Error> {
        let unsaved = |cause| {
            Error::new(
                ErrorKind::Checkpoint,
                format_args!("cannot save a sink's bookmark: {cause}"),
            )
        };
        Ok(Self {
            value: Block::of(value).map_err(unsaved)?,
            file: None,
        })
    }

    /// Its value, or an error if that is no `T`.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.value
            .get()
            .map_err(|cause| refusal(format_args!("a sink's bookmark has another type: {cause}")))
    }
}

/// What of a file a checkpoint covers. Cut back to that, it is whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileMark {
    pub(crate) path: String,
    pub(crate) content: Fingerprint,
}

impl Slot {
    pub(crate) fn put_bookmark(&self, Bookmark { value, file }: Bookmark) {
        let mut part = self.part();
        (part.blocks, part.file) = (vec![value], file);
    }
}

impl Ledger {
    /// Adds a sink, which writes the file at `path` if any, and returns its bookmark.
    pub(crate) fn enlist_output(
        self: &Rc<Self>,
        label: &str,
        path: Option<&Path>,
        is_main: bool,
    ) -> Result<(Slot, Option<Bookmark>), Error> {
        let name = match path.and_then(Path::file_name) {
            _ if is_main => OUTPUT.into(),
            Some(file) => self.next_name(&format!("{OUTPUT} to {}", file.display())),
            None => self.next_name(&format!("{OUTPUT} to {label}")),
        };
        let bookmark = self.claim(&name, label, path)?;
        Ok((self.add(name, label, Identity::default()), bookmark))
    }

    fn claim(
        &self,
        name: &str,
        label: &str,
        path: Option<&Path>,
    ) -> Result<Option<Bookmark>, Error> {
        let mut earlier = self.earlier.borrow_mut();
        let is_rescaled = earlier.summaries.len() != self.processes;
        let is_at_path = |part: &Part| {
            part.file
                .as_ref()
                .zip(path)
                .is_some_and(|(file, path)| file.path == path.to_string_lossy())
        };
        // With another number of processes, each may write a new file.
        let has_moved = |part: &Part| part.name == name && !(is_rescaled && part.file.is_some());
        let parts = &mut earlier.parts;
        let find = |is_it: &dyn Fn(&Part) -> bool| {
            parts
                .iter()
                .position(|part| part.process == self.process && is_it(part))
        };
        let Some(mut part) = find(&is_at_path)
            .or_else(|| find(&has_moved))
            .map(|index| parts.remove(index))
        else {
            return Ok(None);
        };
        match (&part.file, path) {
            (Some(file), None) => Err(refusal(format_args!(
                "the results so far went to {}, and the sink is now no file",
                file.path
            ))),
            (None, Some(path)) if part.blocks.is_empty() && part.label != label => {
                Err(refusal(format_args!(
                    "the results so far went to `{}`, and not to {}",
                    part.label,
                    path.display()
                )))
            }
            _ => Ok(part.blocks.pop().map(|value| Bookmark {
                value,
                file: part.file,
            })),
        }
    }

    /// Refuses a checkpoint that has state which no stage has claimed, and retires the outputs that no
    /// sink has. They are this process's to look after.
    pub(crate) fn retire(&self) -> Result<(), Error> {
        let mut earlier = self.earlier.borrow_mut();
        let is_rescaled = earlier.summaries.len() != self.processes;
        let mut retired = self.retired.borrow_mut();
        for part in take(&mut earlier.parts) {
            if part.name.starts_with(CROSSING) {
                return Err(refusal(
                    "the job reads partitions, and has lost `.cluster` or a stage with state",
                ));
            }
            if !part.name.starts_with(OUTPUT) {
                return Err(refusal(format_args!(
                    "it has the state of `{}`, which is no longer in the pipeline",
                    part.label
                )));
            }
            let is_ours = part.process == self.process
                || (self.process == 0 && part.process >= self.processes);
            let check = |file: &FileMark| file.content.check(file.path.as_ref());
            match part.file.as_ref().filter(|_| is_ours).map(check) {
                _ if !is_ours || part.blocks.is_empty() || earlier.is_finished => {}
                _ if part.name == RETIRED => retired.push(part),
                Some(Ok(_)) => retired.push(part),
                // A branch that was taken out.
                _ if !is_rescaled => {}
                Some(Err(cause)) => {
                    return Err(refusal(format_args!(
                        "the output of process {} has to be cut back to it, and {cause}",
                        part.process
                    )));
                }
                None => {
                    return Err(refusal(format_args!(
                        "process {} is gone, and only it can finish `{}`",
                        part.process, part.label
                    )));
                }
            }
        }
        Ok(())
    }

    /// Drops what was written to retired files after the checkpoint. This run gives those results again.
    pub(crate) fn cut_back(&self) -> Result<(), Error> {
        let mut retired = self.retired.borrow_mut();
        for part in retired.iter_mut().filter(|part| part.name != RETIRED) {
            let Some(FileMark { path, content }) = &part.file else {
                continue;
            };
            let cut = File::options()
                .write(true)
                .open(path)
                .and_then(|file| file.set_len(content.length).and_then(|()| file.sync_all()));
            cut.map_err(|cause| Error::io(format_args!("cannot write {path}"), cause))?;
            part.name = RETIRED.into();
        }
        Ok(())
    }
}
