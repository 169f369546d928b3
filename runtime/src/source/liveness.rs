//! `finite(…)` and `live(…)`. Each wrapper is the same kind of head as what it wraps.

use std::path::PathBuf;
use std::sync::mpsc::TryRecvError;

use super::channel::Recall;
use super::handoff::Handoff;
use super::{Next, Receive, Source, SourceContext};
use crate::Error;

/// How many records a live iterator may get ahead.
const ROOM: usize = 1 << 13;

/// Says that a source, channel or iterator will end. Without a `max_delay` its records may then be
/// in any order, and windows close at its end.
///
/// ```
/// # use fuseline::prelude::*;
/// let unsorted = finite(read_lines(stdin()));
/// ```
pub fn finite<S>(head: S) -> Finite<S> {
    Overruled(head)
}

/// Says that more may always come from a source, collection or iterator. Without a `max_delay` its
/// records are then taken to be in order, and windows close as time passes.
///
/// A collection or iterator is pulled on a thread of its own, so it must be `Send + 'static`.
///
/// ```
/// # use fuseline::prelude::*;
/// let replay = live(read_lines("sensors.txt"));
/// ```
pub fn live<S>(head: S) -> Live<S> {
    Overruled(head)
}

/// What [`finite`] gives.
pub type Finite<S> = Overruled<S, false>;

/// What [`live`] gives.
pub type Live<S> = Overruled<S, true>;

/// A head that is finite or live because the pipeline says so.
#[derive(Clone, Debug)]
pub struct Overruled<S, const IS_LIVE: bool>(pub(super) S);

impl<S: Source, const IS_LIVE: bool> Source for Overruled<S, IS_LIVE> {
    type Item = S::Item;
    type Chunk = S::Chunk;

    const HAS_LANES: bool = S::HAS_LANES;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        self.0.open_lanes()
    }

    fn is_live(&self) -> bool {
        IS_LIVE
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<S::Chunk>, Error> {
        self.0.next_chunk(cx)
    }

    fn finish(&mut self) -> bool {
        self.0.finish()
    }

    fn remaining(&self) -> Option<u64> {
        self.0.remaining()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.files()
    }

    fn describe(&self) -> String {
        self.0.describe()
    }
}

impl<R: Receive, const IS_LIVE: bool> Receive for Overruled<R, IS_LIVE> {
    type Item = R::Item;

    const IS_LIVE: bool = IS_LIVE;

    #[inline]
    fn try_recv(&self) -> Result<R::Item, TryRecvError> {
        self.0.try_recv()
    }

    fn wait(&self, recall: &Recall) -> Option<R::Item> {
        self.0.wait(recall)
    }
}

impl<I: IntoIterator> IntoIterator for Finite<I> {
    type Item = I::Item;
    type IntoIter = std::iter::Take<I::IntoIter>;

    /// An upper bound is what makes an iterator finite.
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().take(usize::MAX)
    }
}

/// `live(iterator)`, which is pulled on a thread of its own.
pub struct Pushed<I: Iterator> {
    unstarted: Option<I>,
    handoff: Option<Handoff<I::Item>>,
    is_finishing: bool,
}

impl<I: Iterator> Pushed<I> {
    /// The thread starts with the run.
    pub fn new(records: Live<impl IntoIterator<IntoIter = I>>) -> Self {
        Self {
            unstarted: Some(records.0.into_iter()),
            handoff: None,
            is_finishing: false,
        }
    }
}

impl<I: Iterator<Item: Send> + Send + 'static> Source for Pushed<I> {
    type Item = I::Item;
    type Chunk = Vec<I::Item>;

    fn is_live(&self) -> bool {
        true
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error> {
        if let Some(mut records) = self.unstarted.take() {
            self.handoff = Some(Handoff::spawn(ROOM, cx.waker(), move |feeder| {
                records.all(|record| feeder.give(|items| items.push_back(record)));
                Ok(())
            })?);
            if self.is_finishing {
                self.finish();
            }
        }
        let handoff = self.handoff.as_mut().expect("it has been started");
        Ok(match handoff.poll()? {
            Next::Chunk(items) | Next::Urgent(items) => {
                Next::Chunk(items.drain(..cx.wanted().min(items.len())).collect())
            }
            Next::Pending if !self.is_finishing => Next::Pending,
            Next::Pending | Next::End => Next::End,
        })
    }

    fn finish(&mut self) -> bool {
        self.is_finishing = true;
        if let Some(handoff) = &mut self.handoff {
            handoff.finish(8 * ROOM);
        }
        true
    }

    fn describe(&self) -> String {
        "live iterator".into()
    }
}
