//! The part of a source that one process of a cluster decodes.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::source::{Chunk, Next, Replay, Source, SourceContext};

/// How many chunks a process decodes in a round, and how many records it asks for in each.
#[derive(Clone, Copy, Serialize, Deserialize)]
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
    process: usize,
    /// What is left of this round, with whose it is.
    pub(super) shares: VecDeque<(usize, Share)>,
    /// The size of chunk that the engine has last asked for.
    pub(super) wanted: usize,
    /// How many places this process has decoded in this round.
    pub(super) places: usize,
    /// Of the sizes of all chunks, which differ if the processes have different inputs.
    pub(super) layout: DefaultHasher,
}

impl<S: Replay> Portion<S> {
    pub(super) fn new(source: S, process: usize, needs_all_lanes: bool) -> Self {
        let sharing = match (source.can_be_shared(), S::HAS_LANES) {
            (true, false) => Sharing::Chunks,
            (true, true) if !needs_all_lanes => Sharing::Lanes,
            _ => Sharing::None,
        };
        Self {
            source,
            sharing,
            process,
            shares: VecDeque::new(),
            wanted: 1,
            places: 0,
            layout: DefaultHasher::new(),
        }
    }
}

impl<S> Portion<S> {
    /// The source may then not even exist on this machine.
    pub(super) fn is_empty(&self) -> bool {
        self.sharing == Sharing::None && self.process > 0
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
        while let Some((owner, share)) = self.shares.front_mut() {
            (cx.wanted, share.chunks) = (share.wanted, share.chunks - 1);
            let is_ours = *owner == self.process;
            if share.chunks == 0 {
                self.shares.pop_front();
            }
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
            self.layout.write_u64(chunk.places() as u64);
            if is_ours {
                self.places += chunk.places();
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
