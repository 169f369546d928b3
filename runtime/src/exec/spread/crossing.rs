//! Where a stream's records move between processes.

use std::rc::Rc;

use super::ferry::{Ferry, stow, unstow};
use crate::checkpoint::{Slot, Storable};
use crate::cluster::{Turn, unsendable};
use crate::exec::relay::Relay;
use crate::exec::{Ahead, Appetite, CACHED, Downstream, HELD, Nature, Order, Run, Signal};
use crate::flow::{Batch, Event, Flow, Halt, Meta, Push};
use crate::identity::Identity;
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
    out: Relay<T, D>,
    run: Rc<Run>,
}

/// The near side of a crossing.
struct Quay<T> {
    held: Batch<T>,
    backlog: Option<Backlog<T>>,
    ferry: Ferry<T>,
}

/// The events of lanes that are ahead of another process's. They wait here for their turn.
struct Backlog<T> {
    events: Vec<(Turn, Event<T>)>,
    slot: Slot,
}

impl<T: Storable> Backlog<T> {
    /// Whoever saved them, process 0 takes them: it wins a tie with later records of their lane.
    fn resume(run: &Run) -> Result<Self, Error> {
        let label = "the partitions on their way between processes";
        let (slot, blocks) = run
            .ledger()
            .enlist("crossing", label, Identity::default())?;
        let mut events = Vec::new();
        for block in blocks.iter().filter(|_| run.team().index == 0) {
            events.extend(unstow(block, run).map_err(|cause| slot.cannot_load(cause))?);
        }
        Ok(Self { events, slot })
    }

    fn save(&self, run: &Run) -> Result<(), Error> {
        self.slot.put(&stow(&self.events, run).map_err(unsendable)?)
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
        let backlog = (input.order == Order::Lanes).then(|| Backlog::resume(run));
        Ok(Self {
            quay: Quay {
                held: Batch::new(down.appetite().watermarks),
                backlog: backlog.transpose()?,
                ferry: Ferry::new(run),
            },
            route,
            position,
            out: Relay::new(down, run),
            run: Rc::clone(run),
        })
    }

    fn cross(&mut self, until: Turn) -> Flow {
        let (run, team) = (&*self.run, self.run.team());
        let grain = |watermark| self.route.grain(watermark);
        self.quay
            .load(until, R::owner, R::GATHERS.then_some(0), &grain, run)?;
        let letters = self.quay.ferry.cross(run)?;

        let (mut watermark, mut records) = (Timestamp::MIN, 0);
        let mut flow =
            self.quay
                .ferry
                .unload(&letters, &mut self.position, run, |position, mut event| {
                    match &mut event.record {
                        Some(record) => {
                            R::place(record, position, watermark);
                            records += 1;
                        }
                        None => watermark = watermark.max(event.time),
                    }
                    event.play(&mut self.out)
                });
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

impl<T: Storable> Quay<T> {
    /// Loads the events whose turn is `until` or earlier. Watermarks go to `everywhere`, or else to all.
    ///
    /// One that the stages behind cannot tell from the one before is sent only before a record that may
    /// be late, whose error quotes it, and at the end of the round.
    fn load(
        &mut self,
        until: Turn,
        owner: fn(&T, usize) -> usize,
        everywhere: Option<usize>,
        grain: &dyn Fn(Timestamp) -> Timestamp,
        run: &Run,
    ) -> Result<(), Error> {
        let Self {
            held,
            backlog,
            ferry,
        } = self;
        let (mut next, mut faint, mut last_turn) = (Timestamp::MIN, None::<Event<T>>, Turn::FIRST);
        let processes = run.team().processes;
        let mut load = |(turn, event): (Turn, Event<T>)| {
            last_turn = turn;
            match &event.record {
                Some(record) => {
                    let to = owner(record, processes);
                    if let Some(faint) = faint.take_if(|faint| event.time <= faint.time) {
                        ferry.load(turn, faint, everywhere, run)?;
                    }
                    ferry.load(turn, event, Some(to), run)
                }
                None if event.time >= next => {
                    (next, faint) = (grain(event.time), None);
                    ferry.load(turn, event, everywhere, run)
                }
                None => {
                    faint = Some(event);
                    Ok(())
                }
            }
        };
        let book = run.team().tickets.book();
        let mut events = held.events.drain(..).map(|event| {
            let (turn, origin) = book.redeem(event.origin);
            (turn, Event { origin, ..event })
        });
        match backlog {
            None => events.try_for_each(load)?,
            Some(Backlog {
                events: waiting, ..
            }) => {
                waiting.extend(events);
                // A lane that was idle comes back with early turns.
                waiting.sort_by_key(|(turn, _)| *turn);
                let ready = waiting.partition_point(|(turn, _)| *turn <= until);
                waiting.drain(..ready).try_for_each(&mut load)?;
            }
        }
        faint.map_or(Ok(()), |faint| {
            ferry.load(last_turn, faint, everywhere, run)
        })
    }
}

impl<T: Storable + Send, R: Route<T, D>, D: Downstream<T>> Push<T> for Crossing<T, R, D> {
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        match self.route.is_bypassed() {
            true => self.out.down.record(record, meta),
            false => self.quay.held.record(record, meta),
        }
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        match self.route.is_bypassed() {
            true => self.out.down.watermark(watermark, origin),
            false => self.quay.held.watermark(watermark, origin),
        }
    }
}

impl<T: Storable + Send, R: Route<T, D>, D: Downstream<T>> Downstream<T> for Crossing<T, R, D> {
    type Piece = Batch<T>;

    fn piece(&mut self) -> Batch<T> {
        Batch::new(self.out.down.appetite().watermarks)
    }

    fn absorb(&mut self, mut piece: Batch<T>) -> Flow {
        if self.route.is_bypassed() {
            return self.host(piece);
        }
        self.quay.held.events.append(&mut piece.events);
        Ok(())
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match (&*signal, &self.quay.backlog) {
            _ if self.route.is_bypassed() => {}
            (&Signal::Cross(until), _) => return self.cross(until),
            // The stages behind are at rest between crossings.
            (Signal::Flush, _) => return Ok(()),
            (Signal::Save, Some(backlog)) => backlog.save(&self.run)?,
            _ => {}
        }
        self.out.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        let behind = self.out.down.appetite();
        Appetite {
            ahead: Ahead::Other,
            pieces: false,
            chunk: CACHED,
            step: if self.quay.held.events.len() < ENOUGH {
                behind.step
            } else {
                0
            },
            watermarks: behind.watermarks && !self.route.is_coarse(),
        }
    }
}
