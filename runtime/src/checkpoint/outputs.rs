//! How sinks take part.

use std::fs::File;
use std::mem::take;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::codec::Block;
use super::folder::Part;
use super::{Fingerprint, Ledger, Slot, refusal};
use crate::exec::{Run, Signal};
use crate::flow::Flow;
use crate::identity::Identity;
use crate::{Error, ErrorKind, Sink};

const OUTPUT: &str = "output";
/// The name of an output that has been cut back, and that no sink is writing.
const RETIRED: &str = "output, retired";

/// How far a [`Sink`] had got at a checkpoint: any value that is `Serialize`.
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

/// Stands between a running sink and the signals of a checkpoint.
pub(crate) struct Outpost {
    /// `None` unless the run is durable.
    slot: Option<Slot>,
    is_main: bool,
    is_open: bool,
}

impl Outpost {
    /// Opens `sink` now, unless the run is durable: it then must not touch anything before all of
    /// the pipeline has been found to fit the checkpoint.
    pub(crate) fn open<T>(
        sink: &mut impl Sink<T>,
        is_main: bool,
        run: &Run,
    ) -> Result<Self, Error> {
        let Some(ledger) = run.ledger.as_ref() else {
            return sink.open().map(|()| Self {
                slot: None,
                is_main,
                is_open: true,
            });
        };
        let (label, path) = (sink.describe(), sink.file());
        let name = match path.as_deref().and_then(Path::file_name) {
            _ if is_main => OUTPUT.into(),
            Some(file) => ledger.next_name(&format!("{OUTPUT} to {}", file.display())),
            None => ledger.next_name(&format!("{OUTPUT} to {label}")),
        };
        if ledger.takes_checkpoints() {
            let bookmark = claim(ledger, &name, &label, path.as_deref())?;
            sink.resume(bookmark)?;
        }
        Ok(Self {
            slot: Some(ledger.add(name, &label, Identity::default())),
            is_main,
            is_open: false,
        })
    }

    /// Returns the outcome of a signal that the sink is not to hear.
    pub(crate) fn intercept<T>(
        &mut self,
        sink: &mut impl Sink<T>,
        signal: &Signal,
    ) -> Option<Flow> {
        let slot = self.slot.as_ref()?;
        let outcome = match signal {
            Signal::Open => sink.open().map(|()| self.is_open = true),
            _ if !self.is_open => Ok(()),
            Signal::Save => {
                return Some(match Self::save(slot, sink) {
                    // A branch that has had enough does not stop the main line.
                    Err(halt) if !self.is_main && !halt.is_error() => Ok(()),
                    flow => flow,
                });
            }
            Signal::Committed => sink.committed(),
            _ => return None,
        };
        Some(outcome.map_err(Into::into))
    }

    fn save<T>(slot: &Slot, sink: &mut impl Sink<T>) -> Flow {
        if let Some(Bookmark { value, file }) = sink.bookmark(slot.is_finished())? {
            let mut part = slot.part();
            (part.blocks, part.file) = (vec![value], file);
        }
        Ok(())
    }
}

/// Finds the bookmark of the sink `name`, which writes the file at `path` if any.
fn claim(
    ledger: &Ledger,
    name: &str,
    label: &str,
    path: Option<&Path>,
) -> Result<Option<Bookmark>, Error> {
    let mut earlier = ledger.earlier.borrow_mut();
    let is_rescaled = earlier.summaries.len() != ledger.processes;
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
            .position(|part| part.process == ledger.process && is_it(part))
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

/// Refuses a checkpoint that has state which no stage has claimed, and returns the outputs that no
/// sink has. They are this process's to look after.
pub(super) fn retire(ledger: &Ledger) -> Result<Vec<Part>, Error> {
    let mut earlier = ledger.earlier.borrow_mut();
    let is_rescaled = earlier.summaries.len() != ledger.processes;
    let mut retired = Vec::new();
    for part in take(&mut earlier.parts) {
        if !part.name.starts_with(OUTPUT) {
            return Err(refusal(format_args!(
                "it has the state of `{}`, which is no longer in the pipeline",
                part.label
            )));
        }
        let is_ours = part.process == ledger.process
            || (ledger.process == 0 && part.process >= ledger.processes);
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
    Ok(retired)
}

/// Drops what was written to retired files after the checkpoint. This run gives those results again.
pub(super) fn cut_back(retired: &mut [Part]) -> Result<(), Error> {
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
