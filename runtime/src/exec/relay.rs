//! Follows a stage that runs on the calling thread, so that the stages after it need not.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::dispatch::Dispatcher;
use super::{Downstream, HELD, Run, Signal, Strategy};
use crate::Timestamp;
use crate::flow::{Batch, Flow, Halt, Meta, Play, Push};
use crate::place::Origin;

/// How many events are timed to see whether the stages after it are worth sharing out.
const SAMPLE: usize = 256;
/// They are if an event takes them this long: buffering it and moving it to another core are not free.
const WORTH_SHARING: Duration = Duration::from_nanos(25);
const LONGEST_LAP: usize = 1 << 22;
/// How many events a direct loop counts for.
const LOOP: usize = SAMPLE * 4;

/// Runs in ever longer laps, each either direct or buffered, with a sample before each. Only a loop
/// that it [hosts](Push::host) can be direct.
pub struct Relay<T, D> {
    pub(super) down: D,
    batch: Batch<T>,
    dispatcher: Dispatcher,
    /// How many more loops go straight down.
    direct: usize,
    /// How many more events are buffered. When both are zero, a sample is being gathered.
    buffered: usize,
    lap: usize,
}

impl<T: Send, D: Downstream<T>> Relay<T, D> {
    pub(super) fn new(down: D, run: &Rc<Run>) -> Self {
        let (direct, buffered) = match run.tuning.strategy {
            Some(Strategy::Direct) => (usize::MAX, 0),
            Some(_) => (0, usize::MAX),
            None if run.pool.threads() == 1 => (usize::MAX, 0),
            None => (0, 0),
        };
        Self {
            batch: Batch::new(down.appetite().watermarks),
            down,
            dispatcher: Dispatcher::new(run),
            direct,
            buffered,
            lap: SAMPLE,
        }
    }

    pub(super) fn is_direct(&self) -> bool {
        self.direct > 0
    }

    pub(super) fn signal(&mut self, signal: &mut Signal) -> Flow {
        if let Signal::Flush = signal {
            self.send()?;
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

    fn send(&mut self) -> Flow {
        self.buffered = self.buffered.saturating_sub(self.batch.events.len());
        self.dispatcher
            .dispatch_batch(&mut self.batch, &mut self.down)
    }

    #[inline]
    fn send_if_full(&mut self) -> Flow {
        if self.batch.events.len() < self.buffered.clamp(SAMPLE, HELD) {
            return Ok(());
        }
        self.send_full()
    }

    #[inline(never)]
    fn send_full(&mut self) -> Flow {
        if self.buffered > 0 {
            return self.send();
        }
        let is_sample = self.direct == 0;
        let start = Instant::now();
        let flow = self.down.host(self.batch.events.make_contiguous());
        self.batch.events.clear();
        if is_sample {
            self.lap = (self.lap * 8).min(LONGEST_LAP);
            if start.elapsed() < WORTH_SHARING * SAMPLE as u32 {
                self.direct = self.lap.div_ceil(LOOP);
            } else {
                self.buffered = self.lap;
            }
        } else {
            self.direct -= 1;
        }
        flow
    }
}

impl<T: Send, D: Downstream<T>> Push<T> for Relay<T, D> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.batch.record(record, meta)?;
        self.send_if_full()
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.batch.watermark(watermark, origin)?;
        self.send_if_full()
    }

    #[inline(never)]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        if self.direct == 0 {
            return records.play(self);
        }
        self.direct -= 1;
        self.send()?;
        self.down.host(records)
    }
}
