//! The part of a source that one process of a cluster decodes.
//!
//! In a round, a source without lanes is cut into one stretch for each process, in their order. To
//! know where its own starts, and at which line, a process must cut up those before it. If the source
//! can [`Leap`], it then leaves the rest unread, and goes to where the last process has stopped. So
//! nobody needs to know that in advance, and the last process goes on until the others are done.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::Error;
use crate::exec::Run;
use crate::source::replay::leap::Leap;
use crate::source::{Chunk, Next, Replay, Source, SourceContext};

/// How many chunks a process decodes in a round, and how many records it asks for in each.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) chunks: usize,
    pub(super) wanted: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Process 0 reads it all.
    None,
    /// Every process cuts it into the same chunks, and decodes some.
    Chunks,
    /// Each process reads some of its lanes.
    Lanes,
}

pub(super) struct Portion<S> {
    pub(super) source: S,
    pub(super) sharing: Sharing,
    pub(super) leaps: bool,
    /// The stretches of this round that it reads, and the one that it is in.
    stretches: Vec<Stretch>,
    current: usize,
    /// The size of chunk that the engine has last asked for.
    pub(super) wanted: usize,
    run: Rc<Run>,
}

/// One process's share of a round, and how much of it has been cut so far.
pub(super) struct Stretch {
    share: Share,
    chunks: usize,
    pub(super) places: usize,
    /// Of the sizes of its chunks, which differ if the processes have different inputs.
    layout: DefaultHasher,
}

impl Stretch {
    /// How many records have been asked for.
    pub(super) fn records(&self) -> usize {
        self.chunks * self.share.wanted
    }
}

impl<S: Replay> Portion<S> {
    pub(super) fn new(mut source: S, run: &Rc<Run>) -> Self {
        let (team, needs_all_lanes) = (run.team(), run.team().needs_all_lanes.take());
        let sharing = match (source.can_be_shared(), S::HAS_LANES) {
            (true, false) => Sharing::Chunks,
            (true, true) if !needs_all_lanes => Sharing::Lanes,
            _ => Sharing::None,
        };
        Self {
            leaps: sharing == Sharing::Chunks
                && team.processes > 1
                && source.as_leap().is_some_and(|source| source.is_seekable()),
            source,
            sharing,
            stretches: Vec::new(),
            current: 0,
            wanted: 1,
            run: Rc::clone(run),
        }
    }

    pub(super) fn leaper(&mut self) -> Option<&mut dyn Leap> {
        self.source.as_leap().filter(|_| self.leaps)
    }
}

impl<S> Portion<S> {
    /// The source may then not even exist on this machine.
    pub(super) fn is_empty(&self) -> bool {
        self.sharing == Sharing::None && self.run.team().index > 0
    }

    /// Begins a round in which the processes have these `shares`.
    pub(super) fn deal(&mut self, shares: impl Iterator<Item = Share>) {
        let team = self.run.team();
        let count = if self.leaps {
            team.index + 1
        } else {
            team.processes
        };
        let stretches = shares.take(count).map(|share| Stretch {
            share,
            chunks: 0,
            places: 0,
            layout: DefaultHasher::new(),
        });
        (self.stretches, self.current) = (stretches.collect(), 0);
    }

    pub(super) fn own(&self) -> &Stretch {
        &self.stretches[self.run.team().index]
    }

    pub(super) fn layouts(&self) -> Vec<u64> {
        self.stretches
            .iter()
            .map(|stretch| stretch.layout.finish())
            .collect()
    }

    fn is_over(&self, &Stretch { share, chunks, .. }: &Stretch) -> bool {
        let team = self.run.team();
        if !self.leaps || self.current + 1 < team.processes {
            return chunks == share.chunks;
        }
        chunks >= share.chunks * 3 / 2 || chunks > share.chunks / 2 && team.is_awaited()
    }
}

impl<S: Source> Source for Portion<S> {
    type Item = S::Item;
    type Chunk = S::Chunk;

    const HAS_LANES: bool = S::HAS_LANES;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        if self.is_empty() {
            Ok(Vec::new())
        } else {
            self.source.open_lanes()
        }
    }

    fn is_live(&self) -> bool {
        self.source.is_live()
    }

    /// A round's end is `Pending`.
    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<S::Chunk>, Error> {
        if self.sharing != Sharing::Chunks {
            return self.source.next_chunk(cx);
        }
        (self.wanted, cx.may_outgrow_cache) = (cx.wanted, true);
        while let Some(stretch) = self.stretches.get(self.current) {
            if self.is_over(stretch) {
                self.current += 1;
                continue;
            }
            let stretch = &mut self.stretches[self.current];
            cx.wanted = stretch.share.wanted;
            let chunk = match self.source.next_chunk(cx)? {
                Next::Chunk(chunk) | Next::Urgent(chunk) => chunk,
                Next::End => return Ok(Next::End),
                Next::Pending => {
                    let name = self.describe();
                    return Err(Error::invalid(format_args!(
                        "{name} says that it can be shared, and is pending"
                    )));
                }
            };
            stretch.chunks += 1;
            stretch.places += chunk.places();
            // Not all read the later stretches, so the size of what is left stands for them.
            let rest = self.source.remaining().filter(|_| self.leaps);
            (chunk.places() as u64, rest.unwrap_or(0)).hash(&mut stretch.layout);
            if self.current == self.run.team().index {
                return Ok(Next::Chunk(chunk));
            }
            cx.skip(chunk.places() as u64);
        }
        Ok(Next::Pending)
    }

    fn finish(&mut self) -> bool {
        self.source.finish()
    }

    fn remaining(&self) -> Option<u64> {
        self.source.remaining()
    }

    fn describe(&self) -> String {
        self.source.describe()
    }
}

impl<S: Replay> Replay for Portion<S> {
    type Cursor = S::Cursor;

    fn resume(&mut self, cursor: Option<S::Cursor>) -> Result<(), Error> {
        if self.is_empty() {
            Ok(())
        } else {
            self.source.resume(cursor)
        }
    }

    fn cursor(&mut self) -> Result<S::Cursor, Error> {
        self.source.cursor()
    }

    fn rewind(&self, cursor: &mut S::Cursor, lane: usize, place: u64) -> Result<(), Error> {
        self.source.rewind(cursor, lane, place)
    }

    fn committed(&mut self, cursor: S::Cursor) -> Result<(), Error> {
        self.source.committed(cursor)
    }
}
