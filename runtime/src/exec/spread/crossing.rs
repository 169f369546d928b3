//! Where a stream's records move between processes.

use std::rc::Rc;

use super::ferry::Landing;
use super::quay::Quay;
use crate::checkpoint::Storable;
use crate::cluster::Turn;
use crate::exec::relay::Relay;
use crate::exec::{Ahead, Appetite, CACHED, Downstream, HELD, Nature, Pieces, Run, Signal};
use crate::flow::{Batch, Flow, Halt, Meta, Push};
use crate::place::Origin;
use crate::{Error, Timestamp};

/// A round should leave no more events than this at a crossing.
const ENOUGH: usize = HELD;

/// Where a crossing sends records of type `T`, and what it does for the stage `D` behind it.
pub(crate) trait Route<T, D> {
    /// Whether all go to process 0. On the others, the stage behind then does nothing.
    const GATHERS: bool;

    fn owner(record: &T, processes: usize) -> usize;

    /// The lowest watermark that the stages behind can tell from `watermark`.
    fn grain(&self, watermark: Timestamp) -> Timestamp {
        watermark
    }

    /// Whether the stage in front may leave out the watermarks that are within a grain.
    fn is_coarse(&self) -> bool {
        false
    }

    /// Tells a record its position in the whole stream, and the highest watermark of the round so far.
    fn place(_record: &mut T, _position: u64, _watermark: Timestamp) {}

    /// Whether records need not cross, since they are all on process 0 already.
    fn is_bypassed(&self) -> bool {
        false
    }

    /// Called when the round's records have gone down, as `flow` says, and the next has `position`.
    /// Returns whether the pipeline has had enough.
    fn settle(&mut self, flow: Flow, position: u64, down: &mut D, run: &Run) -> Result<bool, Halt>;
}

pub(crate) struct Crossing<T, R, D> {
    quay: Quay<T>,
    route: R,
    position: u64,
    sends_watermarks: bool,
    out: Relay<T, D>,
    run: Rc<Run>,
}

/// The far side of a crossing, in one round.
struct Shore<'a, T, D, P> {
    out: &'a mut Relay<T, D>,
    place: P,
    watermark: Timestamp,
    records: u64,
}

impl<T: Send, D: Downstream<T>, P: Fn(&mut T, u64, Timestamp)> Landing<T> for Shore<'_, T, D, P> {
    #[inline(always)]
    fn record(&mut self, mut record: T, position: u64, meta: Meta<'_>) -> Flow {
        (self.place)(&mut record, position, self.watermark);
        self.records += 1;
        self.out.record(record, meta)
    }

    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.watermark = self.watermark.max(watermark);
        self.out.watermark(watermark, origin)
    }
}

impl<T: Storable + Send, R: Route<T, D>, D: Downstream<T>> Crossing<T, R, D> {
    pub(crate) fn new(
        route: R,
        position: u64,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Self, Error> {
        run.team().has_crossing.set(true);
        Ok(Self {
            quay: Quay::new(input, run)?,
            route,
            position,
            sends_watermarks: down.appetite().watermarks,
            out: Relay::new(down, run),
            run: Rc::clone(run),
        })
    }

    fn cross(&mut self, until: Turn) -> Flow {
        let (run, team) = (&*self.run, self.run.team());
        self.quay.finish(until, &self.route)?;
        let letters = self.quay.ferry.cross()?;

        let mut shore = Shore {
            out: &mut self.out,
            place: R::place,
            watermark: Timestamp::MIN,
            records: 0,
        };
        let mut flow = self
            .quay
            .ferry
            .unload(&letters, &mut self.position, &mut shore);
        let records = shore.records;
        if !R::GATHERS || team.index == 0 {
            // A halt on the way comes from a later stage, so it is at an earlier record.
            while let Err(earlier) = self.out.signal(&mut Signal::Flush) {
                flow = Err(earlier);
            }
        }
        if !R::GATHERS {
            run.status().keyed_rows += records;
        }
        let has_enough = self
            .route
            .settle(flow, self.position, &mut self.out.down, run);
        // The others cannot follow a quiet stop that they have not agreed on.
        let has_enough = has_enough.map_err(|halt| {
            if halt.is_error() {
                halt
            } else {
                team.stopped_early(team.index).into()
            }
        })?;
        self.out.signal(&mut Signal::Cross(Turn::LAST))?;
        if has_enough {
            Err(Halt::done())
        } else {
            Ok(())
        }
    }
}

impl<T: Storable + Send, R: Route<T, D>, D: Downstream<T>> Push<T> for Crossing<T, R, D> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        match self.route.is_bypassed() {
            true => self.out.down.record(record, meta),
            false => self
                .quay
                .take(Some(record), meta.time, meta.origin, &self.route),
        }
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        match self.route.is_bypassed() {
            true => self.out.down.watermark(watermark, origin),
            false if self.sends_watermarks => self.quay.take(None, watermark, origin, &self.route),
            false => Ok(()),
        }
    }
}

impl<T: Storable + Send, R: Route<T, D>, D: Downstream<T>> Downstream<T> for Crossing<T, R, D> {
    type Piece = Batch<T>;

    fn piece(&mut self) -> Batch<T> {
        Batch::new(self.out.down.appetite().watermarks)
    }

    fn absorb(&mut self, piece: Batch<T>) -> Flow {
        self.host(piece)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match *signal {
            _ if self.route.is_bypassed() => {}
            Signal::Cross(until) => return self.cross(until),
            // The stages behind are at rest between crossings.
            Signal::Flush => return Ok(()),
            Signal::Save => self.quay.save()?,
            _ => {}
        }
        self.out.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        let behind = self.out.down.appetite();
        Appetite {
            ahead: Ahead::Other,
            pieces: Pieces::MayPay,
            chunk: CACHED,
            step: if self.quay.len() < ENOUGH {
                behind.step
            } else {
                0
            },
            watermarks: behind.watermarks && !self.route.is_coarse(),
        }
    }
}
