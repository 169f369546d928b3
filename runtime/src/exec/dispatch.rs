//! Sends chunks down a pipeline, directly or as pieces.
//!
//! What depends on types is behind [`Line`], so that users do not compile the rest for each stage.

use std::marker::PhantomData;
use std::rc::Rc;

use std::time::{Duration, Instant};

use super::board::Work;
use super::pace::Pace;
use super::pool::{Series, Slots};
use super::{Ahead, Appetite, CACHED, Downstream, Run, Strategy};
use crate::flow::{Batch, Event, Flow, Halt, Play, Push};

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

    /// For the chunks of a source.
    pub(super) fn of_source(run: &Rc<Run>) -> Self {
        let mut dispatcher = Self::new(run);
        dispatcher.pace.is_of_source = true;
        dispatcher
    }

    /// Sends down every chunk that `next` gives. It is told how many records are wanted, and is
    /// not called again once it has given `None`.
    pub(super) fn dispatch<T, D: Downstream<T>, C: Playable<T>>(
        &mut self,
        down: &mut D,
        next: impl FnMut(usize, &D) -> Option<C>,
    ) -> Flow {
        let slots = Slots::new();
        let mut line = Typed {
            down,
            next,
            ready: [None, None],
            slots: &slots,
            record: PhantomData,
        };
        self.send(&mut line, &|slot| slots.perform(slot, fill))
    }

    fn send(&mut self, line: &mut dyn Line, work: &Work<'_>) -> Flow {
        let mut sending = Sending {
            run: &self.run,
            pace: &mut self.pace,
            line,
            since: Instant::now(),
            ready: 0,
            has_more: true,
        };
        while sending.fetch() {
            // A lone chunk, as a live source gives, is not worth waking a thread for.
            if sending.in_pieces()
                && sending.line.appetite().ahead != Ahead::ForkThenTake
                && (sending.fetch() || self.run.tuning.strategy.is_some())
            {
                // Each piece that is out has memory of its own, and large ones have much.
                let ahead = match self.run.pool.threads() {
                    1 => 1,
                    _ if sending.line.appetite().chunk > CACHED => AHEAD / 2,
                    _ => AHEAD,
                };
                self.run.pool.in_order(&mut sending, ahead, work)?;
            } else {
                sending.directly()?;
            }
        }
        Ok(())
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

/// One call of [`Dispatcher::dispatch`].
struct Sending<'a> {
    run: &'a Run,
    pace: &'a mut Pace,
    line: &'a mut dyn Line,
    since: Instant,
    /// How many chunks have been fetched and not yet sent: two at most.
    ready: usize,
    has_more: bool,
}

impl Sending<'_> {
    fn fetch(&mut self) -> bool {
        if self.has_more {
            let largest = || self.line.appetite().chunk;
            let wanted = self
                .run
                .tuning
                .chunk
                .unwrap_or_else(|| self.pace.chunk(&largest, self.run));
            match self.line.fetch(wanted) {
                Some(records) => {
                    self.pace.issued(records);
                    self.ready += 1;
                }
                None => self.has_more = false,
            }
        }
        self.has_more
    }

    fn in_pieces(&self) -> bool {
        match self.run.tuning.strategy {
            None => self.pace.in_pieces(),
            Some(strategy) => strategy != Strategy::Direct && self.run.roll(3) != Some(0),
        }
    }

    fn passed(&mut self, records: usize) {
        let before = std::mem::replace(&mut self.since, Instant::now());
        self.pace
            .passed(records, self.since - before, self.run, &|| {
                self.line.appetite().pieces
            });
    }

    fn directly(&mut self) -> Flow {
        self.ready -= 1;
        let (start, records) = (self.since, self.line.push()?);
        self.passed(records);
        self.pace.worked(records, self.since - start);
        Ok(())
    }
}

impl Series for Sending<'_> {
    fn produce(&mut self, slot: usize) -> bool {
        let has_chunk = self.ready > 0 || (self.has_more && self.in_pieces() && self.fetch());
        if has_chunk {
            self.ready -= 1;
            self.line.detach(slot);
        }
        has_chunk
    }

    fn consume(&mut self, slot: usize) -> Flow {
        let start = Instant::now();
        let Filling {
            records,
            time,
            flow,
        } = self.line.absorb(slot)?;
        self.pace.worked(records, time + start.elapsed());
        self.passed(records);
        flow
    }
}

/// The chunks, and the stages that they go down.
trait Line {
    fn appetite(&self) -> Appetite;

    /// Makes another chunk ready, and says how many records it holds.
    fn fetch(&mut self, wanted: usize) -> Option<usize>;

    /// Pushes the first that is ready directly, and says the same.
    fn push(&mut self) -> Result<usize, Halt>;

    /// Makes a task of the first that is ready.
    fn detach(&mut self, slot: usize);

    /// Absorbs the piece that a task has filled.
    fn absorb(&mut self, slot: usize) -> Result<Filling, Halt>;
}

/// How a piece was filled.
struct Filling {
    records: usize,
    time: Duration,
    flow: Flow,
}

fn fill<T, P: Push<T>>((chunk, mut piece): (impl Playable<T>, P)) -> (P, Filling) {
    let (records, start) = (chunk.len(), Instant::now());
    piece.start();
    let flow = piece.host(chunk);
    piece.seal(records);
    let time = start.elapsed();
    (
        piece,
        Filling {
            records,
            time,
            flow,
        },
    )
}

struct Typed<'a, T, D, C, N, P> {
    down: &'a mut D,
    next: N,
    ready: [Option<C>; 2],
    slots: &'a Slots<(C, P), (P, Filling)>,
    record: PhantomData<fn(T)>,
}

impl<T, D, C, N, P> Typed<'_, T, D, C, N, P> {
    fn first(&mut self) -> C {
        let [first, second] = &mut self.ready;
        std::mem::replace(first, second.take()).expect("a chunk is ready")
    }
}

impl<T, D: Downstream<T>, C: Playable<T>, N: FnMut(usize, &D) -> Option<C>> Line
    for Typed<'_, T, D, C, N, D::Piece>
{
    fn appetite(&self) -> Appetite {
        self.down.appetite()
    }

    fn fetch(&mut self, wanted: usize) -> Option<usize> {
        let chunk = (self.next)(wanted, self.down)?;
        Some(
            self.ready[usize::from(self.ready[0].is_some())]
                .insert(chunk)
                .len(),
        )
    }

    fn push(&mut self) -> Result<usize, Halt> {
        let chunk = self.first();
        let records = chunk.len();
        self.down.host(chunk).map(|()| records)
    }

    fn detach(&mut self, slot: usize) {
        self.slots.put(slot, (self.first(), self.down.piece()));
    }

    fn absorb(&mut self, slot: usize) -> Result<Filling, Halt> {
        let (piece, filling) = self.slots.take(slot);
        self.down.absorb(piece).map(|()| filling)
    }
}
