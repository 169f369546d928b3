//! Which sources, stages and sinks a run has, and their state on its way from or to a checkpoint.

use std::cell::{Cell, RefCell, RefMut};
use std::mem::take;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{Block, Misfit};
use super::folder::{Checkpoint, Folder, Part};
use super::refusal;
use crate::identity::Identity;
use crate::{Error, ErrorKind, Summary};

/// The kind of the records that wait to cross between processes, when a source has lanes.
pub(crate) const CROSSING: &str = "crossing";

pub(crate) struct Ledger {
    /// `None` in a cluster that takes no checkpoints.
    folder: Option<Folder>,
    pub(crate) every: Duration,
    /// This process's index, and how many there are.
    pub(crate) process: usize,
    pub(crate) processes: usize,
    /// The checksum of the checkpoint that the run resumes from.
    pub(crate) resumes: Option<u32>,
    /// That checkpoint, less the parts that have been claimed.
    pub(super) earlier: RefCell<Checkpoint>,
    /// The run's parts. They hold state only while a checkpoint is being taken.
    parts: RefCell<Vec<Part>>,
    /// The outputs of earlier runs that this one does not write.
    pub(super) retired: RefCell<Vec<Part>>,
    /// The job has ended, so that the stages need save nothing.
    pub(crate) is_finished: Cell<bool>,
    /// The results are in memory until the run returns, and a kill would lose them.
    pub(crate) holds_results: Cell<bool>,
    /// A stage has run past an error that is yet to end the run.
    pub(crate) is_doomed: Cell<bool>,
}

impl Ledger {
    /// `checkpoint` is the folder and the interval, if it is to take any.
    pub(crate) fn open(
        checkpoint: Option<(PathBuf, Duration)>,
        (process, processes): (usize, usize),
    ) -> Result<Rc<Self>, Error> {
        let (path, every) = checkpoint.unzip();
        let folder = path
            .map(|path| Folder::open(path, process == 0))
            .transpose()?;
        let (earlier, resumes) = folder.as_ref().map_or(Ok(None), Folder::read)?.unzip();
        let earlier = earlier.unwrap_or_default();
        Ok(Rc::new(Self {
            folder,
            every: every.unwrap_or(Duration::MAX),
            process,
            processes,
            resumes,
            is_finished: Cell::new(earlier.is_finished),
            earlier: RefCell::new(earlier),
            parts: RefCell::default(),
            holds_results: Cell::new(false),
            is_doomed: Cell::new(false),
            retired: RefCell::default(),
        }))
    }

    /// Hands over the inputs that earlier runs have opened, and this process's share of their counts.
    pub(crate) fn inheritance(&self) -> (Vec<(String, String)>, Summary) {
        let (mut earlier, mut total) = (self.earlier.borrow_mut(), Summary::default());
        let summaries = earlier.summaries.iter().skip(self.process);
        summaries
            .step_by(self.processes)
            .for_each(|&summary| total += summary);
        (take(&mut earlier.inputs), total)
    }

    /// Takes all that has been put in the slots.
    pub(crate) fn collect(&self, inputs: Vec<(String, String)>, summary: Summary) -> Checkpoint {
        let mut parts = self.parts.borrow_mut();
        let filled = parts.iter_mut().map(|part| {
            let (blocks, file) = (take(&mut part.blocks), part.file.take());
            Part {
                blocks,
                file,
                ..part.clone()
            }
        });
        Checkpoint {
            is_finished: self.is_finished.get(),
            inputs,
            summaries: vec![summary],
            parts: filled
                .chain(self.retired.borrow().iter().cloned())
                .collect(),
        }
    }

    pub(crate) fn write(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        self.folder
            .iter()
            .try_for_each(|folder| folder.write(checkpoint))
    }

    pub(crate) fn takes_checkpoints(&self) -> bool {
        self.folder.is_some()
    }

    /// Adds a source or a stage, and returns the blocks that all processes saved for it. Only those
    /// of one `kind` are counted, so others can come and go.
    pub(crate) fn enlist(
        self: &Rc<Self>,
        kind: &str,
        label: &str,
        identity: Identity,
    ) -> Result<(Slot, Vec<Block>), Error> {
        let name = self.next_name(kind);
        let earlier = Vec::from_iter(
            self.earlier
                .borrow_mut()
                .parts
                .extract_if(.., |part| part.name == name),
        );
        match earlier.first() {
            None if self.resumes.is_some() && kind == CROSSING => {
                return Err(refusal(
                    "the job reads partitions, and has gained `.cluster` or a stage with state",
                ));
            }
            None if self.resumes.is_some() => {
                return Err(refusal(format_args!(
                    "`{label}` is new, and has no state in it"
                )));
            }
            Some(part) => {
                if let Some(changes) = identity.changes_since(&part.identity) {
                    return Err(refusal(format_args!("`{label}` has changed: {changes}")));
                }
            }
            None => {}
        }
        let blocks = earlier.into_iter().flat_map(|part| part.blocks).collect();
        Ok((self.add(name, label, identity), blocks))
    }

    /// What the processes of a cluster must agree on: the checkpoint, and the stages with state.
    #[cfg(feature = "cluster")]
    pub(crate) fn facts(&self) -> Vec<String> {
        let start = match self.resumes {
            Some(checksum) => format!("the checkpoint {checksum:08x}"),
            None if self.takes_checkpoints() => "an empty checkpoint folder".into(),
            None => "no `.checkpoint`".into(),
        };
        let parts = self.parts.borrow();
        let stages = parts.iter().flat_map(|part| {
            part.identity
                .facts()
                .map(|(name, value)| format!("`{value}` for {name} of {}", part.name))
        });
        stages.chain([start]).collect()
    }

    pub(super) fn next_name(&self, kind: &str) -> String {
        let is_of_kind = |part: &&Part| {
            part.name
                .rsplit_once(' ')
                .is_some_and(|(other, _)| other == kind)
        };
        format!(
            "{kind} {}",
            self.parts.borrow().iter().filter(is_of_kind).count() + 1
        )
    }

    pub(super) fn add(self: &Rc<Self>, name: String, label: &str, identity: Identity) -> Slot {
        let mut parts = self.parts.borrow_mut();
        parts.push(Part {
            name,
            label: label.into(),
            process: self.process,
            identity,
            ..Part::default()
        });
        Slot {
            ledger: Rc::clone(self),
            index: parts.len() - 1,
            is_proven: Cell::new(false),
        }
    }
}

/// Where one source, stage or sink puts its state.
pub(crate) struct Slot {
    pub(crate) ledger: Rc<Ledger>,
    index: usize,
    is_proven: Cell<bool>,
}

impl Slot {
    pub(super) fn part(&self) -> RefMut<'_, Part> {
        RefMut::map(self.ledger.parts.borrow_mut(), |parts| {
            &mut parts[self.index]
        })
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.ledger.is_finished.get()
    }

    pub(crate) fn put(&self, value: &impl Serialize) -> Result<(), Error> {
        let block = Block::of(value).map_err(|cause| self.cannot_save(cause))?;
        self.part().blocks.push(block);
        Ok(())
    }

    /// Adds a block of `T`s. The first of a run is read back, so that a `Deserialize` that does not
    /// undo its `Serialize` is found now, and not after a crash.
    pub(crate) fn put_values<T: DeserializeOwned>(
        &self,
        block: Result<Block, Misfit>,
    ) -> Result<(), Error> {
        let block = block.map_err(|cause| self.cannot_save(cause))?;
        if !block.0.is_empty() && !self.is_proven.replace(true) {
            let unreadable = block.values::<T>().take(100).find_map(Result::err);
            if let Some(cause) = unreadable {
                return Err(self
                    .cannot_save(format_args!("it could not be read back: {cause}"))
                    .with_mend("make its `Deserialize` accept what its `Serialize` gives"));
            }
        }
        self.part().blocks.push(block);
        Ok(())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, block: &Block) -> Result<T, Error> {
        block.get().map_err(|cause| self.cannot_load(cause))
    }

    pub(crate) fn cannot_load(&self, cause: Misfit) -> Error {
        refusal(format_args!(
            "the state of `{}` has another type: {cause}",
            self.part().label
        ))
    }

    fn cannot_save(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(
            ErrorKind::Checkpoint,
            format_args!("cannot save the state of `{}`: {cause}", self.part().label),
        )
    }
}
