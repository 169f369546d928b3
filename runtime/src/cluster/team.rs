//! What a run knows of its cluster.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Waker;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::link::{Letter, Link, Topic};
use super::{Cluster, Tickets, failure};
use crate::Error;
use crate::checkpoint::codec::{Block, Misfit};
use crate::place::{Inputs, Origin};

/// What must happen on all processes in the same round, if one of them wants it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Wishes {
    pub(crate) finishes: bool,
    pub(crate) suspends: bool,
    pub(crate) saves: bool,
    /// Forbids a checkpoint, unless the run suspends.
    pub(crate) holds_results: bool,
}

pub(crate) struct Team {
    cluster: Cluster,
    pub(crate) index: usize,
    pub(crate) processes: usize,
    /// `None` before the run has joined the others, and after it has left them.
    link: RefCell<Option<Link>>,
    exchanges: Cell<u64>,
    /// All are reading long stretches of a file, and end them together.
    pub(crate) is_racing: Cell<bool>,
    /// Those of this round.
    pub(crate) wishes: Cell<Wishes>,
    pub(crate) tickets: Arc<Tickets>,
    /// All that must be the same on every process.
    plan: RefCell<Vec<String>>,
    /// The inputs that other processes have named, by name and unit.
    inputs: RefCell<HashMap<(String, String), Origin>>,
    /// What has been attached so far. Stages are attached from the sink back.
    pub(crate) has_crossing: Cell<bool>,
    pub(crate) has_take: Cell<bool>,
    pub(crate) has_branch: Cell<bool>,
    /// A stage after the next source needs all of its lanes on one process.
    pub(crate) needs_all_lanes: Cell<bool>,
}

impl Team {
    pub(crate) fn new(cluster: &Cluster) -> Result<Self, Error> {
        cluster.check()?;
        let (index, processes) = cluster.seat();
        let hashing = format!(
            "keys that hash as {:x}",
            hash(&("key", 1_usize, [2_u32, 3]))
        );
        Ok(Self {
            cluster: cluster.clone(),
            index,
            processes,
            link: RefCell::default(),
            exchanges: Cell::new(0),
            is_racing: Cell::new(false),
            wishes: Cell::default(),
            tickets: Arc::default(),
            plan: RefCell::new(vec![hashing]),
            inputs: RefCell::default(),
            has_crossing: Cell::new(false),
            has_take: Cell::new(false),
            has_branch: Cell::new(false),
            needs_all_lanes: Cell::new(false),
        })
    }

    /// The inputs of its run, in which a ticket has the place of its record.
    pub(crate) fn inputs(&self) -> Inputs {
        let tickets = Arc::clone(&self.tickets);
        Inputs::with_stand_ins(move |origin| tickets.redeem(origin).1)
    }

    /// Which of `processes` keeps the state of `key`. The plan shows that all hash alike.
    #[inline]
    pub(crate) fn owner_of(key: &impl Hash, processes: usize) -> usize {
        hash(key) as usize % processes
    }

    pub(crate) fn name(&self, process: usize) -> String {
        self.cluster.name(process)
    }

    pub(crate) fn stopped_early(&self, process: usize) -> Error {
        let name = self.name(process);
        failure(format_args!(
            "{name} has stopped early: its sink takes no more"
        ))
    }

    /// Adds to what the others must have too.
    pub(crate) fn note(&self, fact: String) {
        self.plan.borrow_mut().push(fact);
    }

    /// Connects to the others, and checks that they have this plan and none of these `outputs`.
    pub(crate) fn join(&self, outputs: &[PathBuf], run: &Waker) -> Result<(), Error> {
        self.link.replace(Some(Link::open(&self.cluster, run)?));
        event!(INFO, processes = self.processes, "cluster joined");
        let outputs = Vec::from_iter(outputs.iter().map(|path| path.display().to_string()));
        let all = self.share(Topic::Plan, &(self.plan.take(), outputs))?;
        // Every process finds the same fault, so none needs to be told.
        let fault = self.find_difference(&all).or_else(|| self.find_clash(&all));
        fault.inspect(|_| self.leave(None)).map_or(Ok(()), Err)
    }

    fn find_difference(&self, all: &[(Vec<String>, Vec<String>)]) -> Option<Error> {
        let first = &all[0].0;
        let (process, (other, _)) = all
            .iter()
            .enumerate()
            .find(|(_, (plan, _))| plan != first)?;
        let at = (0..).find(|&at| first.get(at) != other.get(at))?;
        let [first, other] =
            [first, other].map(|plan| plan.get(at).map_or("nothing", String::as_str));
        let name = self.name(process);
        Some(failure(format_args!(
            "{name} runs another pipeline than process 0: it has {other} in place of {first}"
        )))
    }

    fn find_clash(&self, all: &[(Vec<String>, Vec<String>)]) -> Option<Error> {
        let mut writers = HashMap::new();
        for (process, (_, outputs)) in all.iter().enumerate() {
            for path in outputs {
                if let Some(other) = writers.insert(path, process) {
                    let message = format_args!("processes {other} and {process} both write {path}");
                    return Some(failure(message).with_mend("put each one's index in its path"));
                }
            }
        }
        None
    }

    /// Gives each process its blocks, this one included, and returns what each has given this one.
    pub(crate) fn exchange(
        &self,
        topic: Topic,
        mut blocks: Vec<Vec<Block>>,
    ) -> Result<Vec<Vec<Block>>, Error> {
        let (from, number) = (self.index, self.exchanges.replace(self.exchanges.get() + 1));
        let letters = (0..self.processes)
            .filter(|&to| to != from)
            .map(|to| Letter {
                from,
                to,
                number,
                topic,
                blocks: std::mem::take(&mut blocks[to]),
            });
        let link = self.link.borrow();
        let link = link
            .as_ref()
            .ok_or_else(|| failure("the run has left its cluster"))?;
        let letters = link.exchange(letters.collect(), self.is_racing.get())?;
        if letters.len() + 1 != self.processes {
            return Err(failure("a process has left the cluster"));
        }
        for letter in letters {
            if letter.topic != topic {
                let early = if topic == Topic::Close {
                    from
                } else {
                    letter.from
                };
                return Err(self.stopped_early(early));
            }
            blocks[letter.from] = letter.blocks;
        }
        Ok(blocks)
    }

    /// Returns every process's `value`.
    pub(crate) fn share<T: Serialize + DeserializeOwned>(
        &self,
        topic: Topic,
        value: &T,
    ) -> Result<Vec<T>, Error> {
        let all = self.exchange(topic, vec![vec![encode(value)?]; self.processes])?;
        all.iter().flatten().map(decode).collect()
    }

    /// Returns when every process has come this far.
    pub(crate) fn meet(&self, topic: Topic) -> Result<(), Error> {
        self.exchange(topic, vec![Vec::new(); self.processes])
            .map(drop)
    }

    /// Whether all others are waiting for this one to begin the next exchange.
    pub(crate) fn is_awaited(&self) -> bool {
        let link = self.link.borrow();
        link.as_ref()
            .is_none_or(|link| link.waiting(self.exchanges.get()) + 1 == self.processes)
    }

    /// Has the run woken when another process begins the next round.
    pub(crate) fn rest(&self) {
        if let Some(link) = &*self.link.borrow() {
            link.rest(self.exchanges.get());
        }
    }

    /// With a `reason`, the others fail with it.
    pub(crate) fn leave(&self, reason: Option<String>) {
        if let Some(link) = self.link.take() {
            link.leave(reason);
        }
    }

    /// The origin of number 0 in an input that another process has named.
    pub(crate) fn adopt(&self, name: (String, String), inputs: &Inputs) -> Origin {
        let mut known = self.inputs.borrow_mut();
        *known
            .entry(name)
            .or_insert_with_key(|(name, unit)| inputs.register(name, unit))
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        let cause = if std::thread::panicking() {
            "has panicked"
        } else {
            "has stopped early"
        };
        self.leave(Some(format!("{} {cause}", self.name(self.index))));
    }
}

/// Unlike the hash of a table, it is the same in every process.
#[inline]
fn hash(key: &impl Hash) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    key.hash(&mut hasher);
    hasher.finalize()
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Block, Error> {
    Block::of(value).map_err(unsendable)
}

pub(crate) fn decode<T: DeserializeOwned>(block: &Block) -> Result<T, Error> {
    block.get().map_err(unreadable)
}

pub(crate) fn unsendable(cause: Misfit) -> Error {
    failure(format_args!(
        "cannot send a value to another process: {cause}"
    ))
}

pub(crate) fn unreadable(cause: Misfit) -> Error {
    failure(format_args!(
        "cannot read a value from another process: {cause}"
    ))
    .with_mend("make its `Deserialize` accept what its `Serialize` gives")
}
