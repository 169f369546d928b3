//! Sends chunks down a pipeline, directly or as pieces.

use std::rc::Rc;
use std::time::Instant;

use super::pace::Pace;
use super::{Ahead, CACHED, Downstream, Run, Strategy};
use crate::flow::{Batch, Event, Flow, Play, Push};

/// How many chunks per thread may be on their way.
const AHEAD: usize = 4;

/// A stretch of a stream that any thread can push.
pub(super) trait Playable<T>: Play<T> + Send {
    /// About how many records it holds.
    fn len(&self) -> usize;
}

impl<T: Send> Playable<T> for &mut [Event<T>] {
    fn len(&self) -> usize {
        <[_]>::len(self)
    }
}

pub(super) struct Dispatcher {
    run: Rc<Run>,
    pace: Pace,
}

impl Dispatcher {
    pub(super) fn new(run: &Rc<Run>) -> Self {
        Self {
            run: Rc::clone(run),
            pace: Pace::new(),
        }
    }

    fn wanted<T>(&self, down: &impl Downstream<T>) -> usize {
        self.run
            .tuning
            .chunk
            .unwrap_or_else(|| self.pace.chunk(&|| down.appetite().chunk, &self.run))
    }

    fn in_pieces(&self) -> bool {
        match self.run.tuning.strategy {
            None => self.pace.in_pieces(),
            Some(strategy) => strategy != Strategy::Direct && self.run.roll(3) != Some(0),
        }
    }

    fn passed<T>(&mut self, records: usize, since: &mut Instant, down: &impl Downstream<T>) {
        let time = std::mem::replace(since, Instant::now());
        self.pace.passed(records, *since - time, &self.run, &|| {
            down.appetite().pieces
        });
    }

    /// Sends down every chunk that `next` gives. It is told how many records are wanted, and is
    /// not called again once it has given `None`.
    pub(super) fn dispatch<T, D: Downstream<T>, C: Playable<T>>(
        &mut self,
        down: &mut D,
        mut next: impl FnMut(usize, &D) -> Option<C>,
    ) -> Flow {
        let mut next = |this: &mut Self, down: &D| {
            next(this.wanted(down), down).inspect(|chunk| this.pace.issued(chunk.len()))
        };
        let mut since = Instant::now();
        let mut has_more = true;
        while has_more && let Some(chunk) = next(self, down) {
            if self.in_pieces() && down.appetite().ahead != Ahead::ForkThenTake {
                let second = next(self, down);
                has_more = second.is_some();
                // A lone chunk, as a live source gives, is not worth waking a thread for.
                if has_more || self.run.tuning.strategy.is_some() {
                    let mut ready = [chunk].into_iter().chain(second);
                    self.as_pieces(down, &mut since, |this, down| {
                        ready.next().or_else(|| {
                            let chunk = (has_more && this.in_pieces()).then(|| next(this, down))?;
                            has_more = chunk.is_some();
                            chunk
                        })
                    })?;
                    continue;
                }
            }
            let (records, start) = (chunk.len(), since);
            down.host(chunk)?;
            self.passed(records, &mut since, down);
            self.pace.worked(records, since - start);
        }
        Ok(())
    }

    fn as_pieces<T, D: Downstream<T>, C: Playable<T>>(
        &mut self,
        down: &mut D,
        since: &mut Instant,
        mut next: impl FnMut(&mut Self, &D) -> Option<C>,
    ) -> Flow {
        // Each piece that is out has memory of its own, and large ones have much.
        let ahead = match self.run.pool.threads() {
            1 => 1,
            _ if down.appetite().chunk > CACHED => AHEAD / 2,
            _ => AHEAD,
        };
        Rc::clone(&self.run).pool.in_order(
            &mut (self, down),
            ahead,
            |(this, down)| Some((next(this, down)?, down.piece())),
            |(chunk, mut piece)| {
                let (records, start) = (chunk.len(), Instant::now());
                piece.start();
                let flow = piece.host(chunk);
                piece.seal(records);
                (piece, flow, records, start.elapsed())
            },
            |(this, down), (piece, flow, records, time)| {
                let start = Instant::now();
                down.absorb(piece)?;
                this.pace.worked(records, time + start.elapsed());
                this.passed(records, since, *down);
                flow
            },
        )
    }

    /// Sends down all of `batch`. After a halt the rest of it is dropped.
    pub(super) fn dispatch_batch<T: Send>(
        &mut self,
        batch: &mut Batch<T>,
        down: &mut impl Downstream<T>,
    ) -> Flow {
        if batch.events.is_empty() {
            return Ok(());
        }
        let mut rest = batch.events.make_contiguous();
        let flow = self.dispatch(down, |wanted, _| {
            rest.split_off_mut(..wanted.min(rest.len()))
                .filter(|chunk| !chunk.is_empty())
        });
        batch.events.clear();
        flow
    }
}
