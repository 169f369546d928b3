//! The job that reads a source.

mod interleave;

mod reader;
#[cfg(feature = "cluster")]
mod rounds;
#[cfg(feature = "checkpoint")]
mod saving;

use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use interleave::Interleave;
use reader::Reader;
#[cfg(feature = "cluster")]
pub(crate) use rounds::Rounds;

use super::dispatch::{Dispatcher, Playable};
use super::{Downstream, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Reject};
use crate::place::Origin;
use crate::source::{Next, Source};
use crate::{Error, Timestamp};

/// How long a step may read. A busy live source's results wait this long at most.
const LIVE_STEP: Duration = Duration::from_millis(5);
const FINITE_STEP: Duration = Duration::from_millis(200);

pub(crate) struct Head<S: Source, D> {
    reader: Reader<S>,
    interleave: Option<Interleave<S::Item>>,
    down: D,
    dispatcher: Dispatcher,
    longest_step: Duration,
}

impl<S: Source, D: Downstream<Result<S::Item, Reject>>> Head<S, D> {
    #[inline(never)]
    pub(crate) fn new(
        mut source: S,
        is_live: bool,
        mut down: D,
        run: &Rc<Run>,
    ) -> Result<Self, Error> {
        let (lanes, interleave) = if S::HAS_LANES {
            let names = source.open_lanes()?;
            (names.len(), Interleave::new(names, &mut down))
        } else {
            (1, None)
        };
        Ok(Self {
            reader: Reader::new(source, lanes, is_live, run),
            interleave,
            down,
            dispatcher: Dispatcher::of_source(run),
            longest_step: if is_live { LIVE_STEP } else { FINITE_STEP },
        })
    }

    fn send_chunks(&mut self, rows_read: &AtomicU64) -> Result<Progress, Halt> {
        let Self {
            reader,
            longest_step,
            ..
        } = self;
        let (mut started, mut places, mut is_urgent) = (None::<Instant>, 0, false);
        let mut outcome = Ok(Progress::Busy);
        self.dispatcher.dispatch(&mut self.down, |wanted, down| {
            let has_enough = |started: Instant| {
                places >= down.appetite().step
                    || started.elapsed() > *longest_step
                    || reader.run.is_suspending()
                    || reader.run.roll(12) == Some(0)
            };
            if is_urgent || started.is_some_and(has_enough) {
                return None;
            }
            outcome = match reader.read(wanted, rows_read) {
                Ok(Next::Chunk(chunk)) => {
                    started.get_or_insert_with(Instant::now);
                    places += chunk.len();
                    return Some(chunk);
                }
                Ok(Next::Urgent(chunk)) => {
                    is_urgent = true;
                    return Some(chunk);
                }
                Ok(Next::Pending) => Ok(Progress::Waiting),
                Ok(Next::End) => Ok(Progress::Done),
                Err(error) => Err(error),
            };
            None
        })?;
        Ok(outcome?)
    }

    fn read(&mut self) -> Result<Progress, Halt> {
        let rows_read = AtomicU64::new(0);
        let progress = if S::HAS_LANES
            && let Some(interleave) = &mut self.interleave
        {
            interleave.step(&mut self.reader, &rows_read, &mut self.down)
        } else {
            self.send_chunks(&rows_read)
        };
        self.reader.run.status().summary.records_in += rows_read.into_inner();
        progress
    }
}

impl<S: Source, D: Downstream<Result<S::Item, Reject>>> Job for Head<S, D> {
    fn step(&mut self) -> Result<Progress, Halt> {
        let progress = self.read()?;
        if progress == Progress::Done {
            self.down.watermark(Timestamp::MAX, Origin::NONE)?;
        }
        self.down.signal(&mut Signal::Flush)?;
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.down.signal(signal)
    }
}
