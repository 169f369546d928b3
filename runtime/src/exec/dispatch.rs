//! Sends chunks down a pipeline, directly or as pieces.

use std::rc::Rc;
use std::time::Instant;

use super::pace::Pace;
use super::{Ahead, Downstream, HELD, Run, Signal, Strategy};
use crate::Timestamp;
use crate::flow::{Batch, Flow, Halt, Meta, Play, Push};
use crate::place::Origin;

/// How many chunks per thread may be on their way.
const AHEAD: usize = 3;

/// A stretch of a stream that any thread can push.
pub(super) trait Playable<T>: Play<T> + Send {
    /// About how many records it holds.
    fn len(&self) -> usize;
}

impl<T: Send> Playable<T> for Batch<T> {
    fn len(&self) -> usize {
        self.events.len()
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
            .unwrap_or_else(|| self.pace.chunk(|| down.appetite().chunk))
    }

    fn in_pieces(&self) -> bool {
        match self.run.tuning.strategy {
            None => self.pace.in_pieces(),
            Some(strategy) => strategy != Strategy::Direct && self.run.roll(3) != Some(0),
        }
    }

    fn passed<T>(&mut self, records: usize, since: &mut Instant, down: &impl Downstream<T>) {
        let time = std::mem::replace(since, Instant::now());
        self.pace.passed(
            records,
            *since - time,
            || self.run.pool.threads(),
            || down.appetite().pieces,
        );
    }

    /// Sends down every chunk that `next` gives. It is told how many records are wanted, and is
    /// not called again once it has given `None`.
    pub(super) fn dispatch<T, D: Downstream<T>, C: Playable<T>>(
        &mut self,
        down: &mut D,
        mut next: impl FnMut(usize, &D) -> Option<C>,
    ) -> Flow {
        let mut since = Instant::now();
        let mut has_more = true;
        while has_more && let Some(chunk) = next(self.wanted(down), down) {
            if self.in_pieces() && down.appetite().ahead != Ahead::ForkThenTake {
                let second = next(self.wanted(down), down);
                has_more = second.is_some();
                // A lone chunk, as a live source gives, is not worth waking a thread for.
                if has_more || self.run.tuning.strategy.is_some() {
                    let mut ready = [chunk].into_iter().chain(second);
                    self.as_pieces(down, &mut since, |this, down| {
                        ready.next().or_else(|| {
                            let chunk = (has_more && this.in_pieces())
                                .then(|| next(this.wanted(down), down))?;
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
        mut next: impl FnMut(&Self, &D) -> Option<C>,
    ) -> Flow {
        let ahead = if self.run.pool.threads() == 1 {
            1
        } else {
            AHEAD
        };
        Rc::clone(&self.run).pool.in_order(
            &mut (self, down),
            ahead,
            |(this, down)| Some((next(this, down)?, down.piece())),
            |(chunk, mut piece)| {
                let (records, start) = (chunk.len(), Instant::now());
                piece.start();
                let flow = piece.host(chunk);
                piece.seal();
                (piece, flow, records, start.elapsed())
            },
            |(this, down), (piece, flow, records, time)| {
                down.absorb(piece)?;
                this.pace.worked(records, time);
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
        self.dispatch(down, |wanted, _| batch.take_front(wanted))
            .inspect_err(|_| batch.events.clear())
    }
}

/// Follows a stage that runs on the calling thread, so that the stages after it need not.
pub struct Relay<T, D> {
    pub(super) down: D,
    batch: Batch<T>,
    dispatcher: Dispatcher,
    /// With one thread there is nothing to gain by buffering.
    is_direct: bool,
}

impl<T: Send, D: Downstream<T>> Relay<T, D> {
    pub(super) fn new(down: D, run: &Rc<Run>) -> Self {
        let is_direct = run.tuning.strategy.is_none() && run.pool.threads() == 1;
        Self {
            batch: Batch::new(down.appetite().watermarks),
            down,
            dispatcher: Dispatcher::new(run),
            is_direct,
        }
    }

    pub(super) fn signal(&mut self, signal: &mut Signal) -> Flow {
        if let Signal::Flush = signal {
            self.dispatcher
                .dispatch_batch(&mut self.batch, &mut self.down)?;
        }
        self.down.signal(signal)
    }

    /// The first watermark that would fire anything after this.
    pub(super) fn due(&mut self) -> Result<Timestamp, Halt> {
        let mut signal = Signal::Due(Timestamp::MAX);
        self.down.signal(&mut signal)?;
        Ok(if let Signal::Due(due) = signal {
            due
        } else {
            Timestamp::MAX
        })
    }

    #[inline]
    fn send_if_full(&mut self) -> Flow {
        if self.batch.events.len() < HELD {
            return Ok(());
        }
        self.dispatcher
            .dispatch_batch(&mut self.batch, &mut self.down)
    }
}

impl<T: Send, D: Downstream<T>> Push<T> for Relay<T, D> {
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        if self.is_direct {
            // Without the raw text, as it would come out of the buffer.
            return self.down.record(record, Meta::new(meta.time, meta.origin));
        }
        self.batch.record(record, meta)?;
        self.send_if_full()
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        if self.is_direct {
            return self.down.watermark(watermark, origin);
        }
        self.batch.watermark(watermark, origin)?;
        self.send_if_full()
    }
}
