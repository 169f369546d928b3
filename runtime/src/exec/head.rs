//! The job that reads a source.

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::dispatch::{Dispatcher, Playable};
use super::{Downstream, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Push, Reject};
use crate::place::Origin;
use crate::source::{Chunk, Decoded, Next, Source, SourceContext};
use crate::{Error, Timestamp};

/// How long a step may read. A busy live source's results wait this long at most.
const LIVE_STEP: Duration = Duration::from_millis(5);
const FINITE_STEP: Duration = Duration::from_millis(100);

pub(crate) struct Head<S, D> {
    reader: Reader<S>,
    down: D,
    dispatcher: Dispatcher,
    longest_step: Duration,
}

struct Reader<S> {
    source: S,
    run: Rc<Run>,
    next: Origin,
    is_finishing: bool,
}

/// A source's chunk, and where it stands.
struct Placed<'a, C> {
    chunk: C,
    first: Origin,
    rows_read: &'a AtomicU64,
}

impl<C: Chunk> Playable<Result<C::Item, Reject>> for Placed<'_, C> {
    fn len(&self) -> usize {
        self.chunk.places()
    }

    #[inline(never)]
    fn play(self, out: &mut impl Push<Result<C::Item, Reject>>) -> Flow {
        let mut rows = Decoded {
            first: self.first,
            places: self.chunk.places(),
            count: 0,
            out,
        };
        let flow = self.chunk.decode(&mut rows);
        self.rows_read.fetch_add(rows.count, Ordering::Relaxed);
        flow
    }
}

impl<S: Source> Reader<S> {
    fn read(&mut self, wanted: usize) -> Result<Next<S::Chunk>, Error> {
        if !self.is_finishing && self.run.is_finishing() {
            self.is_finishing = true;
            if !self.source.finish() {
                return Ok(Next::End);
            }
        }
        let mut deadline = self.run.deadline.get();
        let (waker, inputs) = (&self.run.waker, &self.run.inputs);
        let next = self.source.next_chunk(&mut SourceContext {
            wanted,
            waker,
            deadline: &mut deadline,
            inputs,
            next: &mut self.next,
        });
        self.run.deadline.set(deadline);
        next
    }
}

impl<S: Source, D> Head<S, D> {
    pub(crate) fn new(source: S, is_live: bool, down: D, run: &Rc<Run>) -> Self {
        let next = run.inputs.register("", "record").offset(1);
        Self {
            reader: Reader {
                source,
                run: Rc::clone(run),
                next,
                is_finishing: false,
            },
            down,
            dispatcher: Dispatcher::new(run),
            longest_step: if is_live { LIVE_STEP } else { FINITE_STEP },
        }
    }
}

impl<S: Source, D: Downstream<Result<S::Item, Reject>>> Job for Head<S, D> {
    fn step(&mut self) -> Result<Progress, Halt> {
        let Self {
            reader,
            down,
            dispatcher,
            longest_step,
        } = self;
        let rows_read = AtomicU64::new(0);
        let (mut started, mut places, mut is_urgent) = (None, 0, false);
        let mut outcome = Ok(Progress::Busy);
        let flow = dispatcher.dispatch(down, |wanted, down| {
            let is_over = is_urgent
                || started.is_some_and(|started: Instant| {
                    places >= down.appetite().step
                        || started.elapsed() > *longest_step
                        || reader.run.roll(12) == Some(0)
                });
            if is_over {
                return None;
            }
            let chunk = match reader.read(wanted) {
                Ok(Next::Chunk(chunk)) => {
                    started.get_or_insert_with(Instant::now);
                    Ok(chunk)
                }
                Ok(Next::Urgent(chunk)) => {
                    is_urgent = true;
                    Ok(chunk)
                }
                Ok(Next::Pending) => Err(Ok(Progress::Waiting)),
                Ok(Next::End) => Err(Ok(Progress::Done)),
                Err(error) => Err(Err(error)),
            };
            let chunk = chunk.map_err(|ending| outcome = ending).ok()?;
            let first = reader.next;
            reader.next = first.offset(chunk.places() as u64);
            places += chunk.places();
            Some(Placed {
                chunk,
                first,
                rows_read: &rows_read,
            })
        });
        reader.run.status().summary.records_in += rows_read.into_inner();
        flow?;
        let progress = outcome?;
        if progress == Progress::Done {
            down.watermark(Timestamp::MAX, Origin::NONE)?;
        }
        down.signal(&mut Signal::Flush)?;
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.down.signal(signal)
    }
}
