//! A keyed stage at run time: it feeds an [`Operator`].
//!
//! It starts with one partition, which is fed on the calling thread and emits straight into the
//! next stage. When that turns out to be slow, or its state outgrows the caches, the keys are
//! split over several. Pieces then wait until there are enough rows, every partition takes its
//! lane of each, in parallel, and the results are put back in order.

mod collate;
mod collector;
mod combiner;
mod direct;
mod faults;
mod feed;
#[cfg(feature = "cluster")]
mod halves;
mod key_by;
mod outlet;
mod piece;
#[cfg(feature = "checkpoint")]
mod saving;
mod tactics;
mod trail;

use std::marker::PhantomData;
use std::mem::size_of;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use collate::Stretch;
use collector::{Collector, Emitted, Turn};
use direct::Direct;
pub(super) use faults::late_error;
use feed::Feed;
pub use key_by::KeyBy;
use outlet::{Books, Outlet, Replay, Reporter};
use piece::{Lane, Piece, Row, partition_of};
use tactics::{Sample, Tactics};
use trail::Trail;

use super::dispatch::Dispatcher;
use super::{Ahead, Appetite, Downstream, Nature, Run, Signal, Stage, Timing};
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt, Meta, Play, Push};
use crate::operator::{Hasher, Key, Operator};
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::radix::in_order_of;
use crate::{Error, Summary, Timestamp};

/// The fewest rows that are worth a round of the partitions, and the most bytes of rows that may
/// wait for one.
const FEWEST_ROWS: usize = 1 << 16;
const MOST_BYTES: usize = 24 << 20;
const MOST_PIECES: usize = 128;

/// A round that should take less than this stays on the calling thread.
const PARALLEL_NANOS: f64 = 50_000.0;

/// A `key_by` and the stages that it keys, as one stage.
pub struct Keyed<B, K, O> {
    /// Finds the keys.
    pub key_by: B,
    /// Keeps the state.
    pub operator: O,
    /// Prints a key in an error, if it can be printed.
    pub show_key: fn(&K) -> Option<String>,
    /// The stage or option in it that needs time to move, if any.
    pub needs_moving_time: Option<&'static str>,
    /// Its stages as they were written.
    pub label: &'static str,
    /// What the operator reads of each record, in the user's words.
    pub reads: &'static str,
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Stage<T>
    for Keyed<B, K, O>
{
    type Out = O::Out;

    fn nature(&self, input: Nature) -> Nature {
        Nature {
            order: super::Order::Keys,
            ..input.buffered()
        }
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        let crossing = format!(
            "crossing threads: the key, the time and {} ({} bytes)",
            self.reads,
            size_of::<O::In>()
        );
        let feeding = match O::MAY_COMBINE && self.operator.combines() {
            true => {
                "chunks are pre-aggregated while that shrinks them, since no grouping can change the result"
            }
            false => {
                "each key's records are taken one by one, in arrival order, since grouping could change the result"
            }
        };
        let partitions = match size_of::<K>() {
            0 => "one partition, since there is one key",
            _ => "one partition while a record costs less than moving it, then several by key hash",
        };
        plan.add(
            self.label,
            [input],
            [
                self.operator.describe(),
                crossing,
                feeding.into(),
                partitions.into(),
            ],
        )
    }

    fn attach<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, K, B, O, D>, Error> {
        self.start(input, down, run)
    }
}

impl<B, K: Key, O: Operator<K>> Keyed<B, K, O> {
    fn start<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Exchange<B, K, O, D>, Error> {
        self.operator.check()?;
        input.check_time_moves(self.needs_moving_time)?;
        let tactics = Tactics::new(
            O::MAY_COMBINE && self.operator.combines(),
            size_of::<K>() > 0,
            O::EMITS_AT_ONCE,
        );
        let count = tactics.partitions(1, || 0, run);
        let partitions = (0..count)
            .map(|_| Partition::new(self.operator.state(Timestamp::MIN)))
            .collect();
        let reporter = Reporter {
            show_key: self.show_key,
            timing: input.timing,
        };
        let shared = Arc::new(Shared {
            key_by: self.key_by,
            operator: self.operator,
            forwards_watermarks: down.appetite().watermarks,
            key: PhantomData,
        });
        Ok(Exchange {
            open: Piece::new(&shared, count),
            shared,
            partitions,
            key: None,
            position: match input.timing {
                Timing::Event(_) => 0,
                Timing::None | Timing::Processing => Arrival::FIRST_WITHOUT_EVENT_TIME,
            },
            watermark: Timestamp::MIN,
            waiting: Waiting {
                pieces: Vec::new(),
                rows: 0,
                enough_rows: FEWEST_ROWS,
                trail: Trail::default(),
            },
            spare: Vec::new(),
            tactics,
            nanos_per_unit: PARALLEL_NANOS,
            has_halted: false,
            down,
            books: Books {
                summary: Summary::default(),
                reporter,
                watermark: Timestamp::MIN,
            },
            dispatcher: Dispatcher::new(run),
            run: Rc::clone(run),
        })
    }
}

/// What all threads read.
struct Shared<B, K, O> {
    key_by: B,
    operator: O,
    /// Whether a later stage heeds watermarks. If not, only those that the operator can tell apart count.
    forwards_watermarks: bool,
    key: PhantomData<fn(K)>,
}

impl<B, K: Key, O> Shared<B, K, O> {
    fn partition_of(&self, key: &K, count: usize) -> usize {
        partition_of(Hasher::default().hash_one(key), count)
    }
}

#[repr(align(128))]
struct Partition<S, T> {
    state: S,
    results: Vec<Emitted<T>>,
}

impl<S, T> Partition<S, T> {
    fn new(state: S) -> Self {
        Self {
            state,
            results: Vec::new(),
        }
    }
}

/// The pieces that the partitions have not yet taken.
struct Waiting<P> {
    /// With the positions at which they start, and how many records they hold.
    pieces: Vec<(u64, usize, P)>,
    rows: usize,
    enough_rows: usize,
    trail: Trail,
}

struct Exchange<B, K, O: Operator<K>, D> {
    shared: Arc<Shared<B, K, O>>,
    partitions: Vec<Partition<O::State, O::Out>>,
    key: Option<K>,
    /// The next position.
    position: u64,
    /// The last that has come, even if it still waits.
    watermark: Timestamp,
    /// Takes direct pushes while there are several partitions.
    open: Piece<B, K, O>,
    waiting: Waiting<Piece<B, K, O>>,
    spare: Vec<Piece<B, K, O>>,
    tactics: Tactics,
    /// What a row, or a piece of state when something fires, cost in the last round.
    nanos_per_unit: f64,
    /// The state may then be half way through a firing, and must not be moved.
    has_halted: bool,
    down: D,
    books: Books<K>,
    dispatcher: Dispatcher,
    run: Rc<Run>,
}

impl<B: Send + Sync, K: Key, O: Operator<K>, D: Downstream<O::Out>> Exchange<B, K, O, D> {
    fn state_len(&self) -> usize {
        self.partitions
            .iter()
            .map(|partition| self.shared.operator.len(&partition.state))
            .sum()
    }

    fn fresh_piece(&mut self) -> Piece<B, K, O> {
        self.spare
            .pop()
            .unwrap_or_else(|| Piece::new(&self.shared, self.partitions.len()))
    }

    /// Puts a sealed piece after all that came before it.
    fn enqueue(&mut self, piece: Piece<B, K, O>) {
        let Waiting {
            trail,
            rows,
            pieces,
            ..
        } = &mut self.waiting;
        let (base, len) = (self.position, piece.contents.len);
        trail.append(&piece.contents.trail, base, self.watermark);
        self.watermark = trail
            .steps
            .last()
            .map_or(self.watermark, |step| step.watermark);
        *rows += len as usize;
        self.position += u64::from(len);
        pieces.push((base, piece.records(), piece));
    }

    fn enqueue_open(&mut self) {
        self.open.contents.seal();
        if self.open.contents.len > 0 {
            let fresh = self.fresh_piece();
            let open = std::mem::replace(&mut self.open, fresh);
            self.enqueue(open);
        }
    }

    /// Takes a direct push: through the one partition, or else into the open piece.
    #[inline(always)]
    fn push<V>(
        &mut self,
        input: V,
        through: impl FnOnce(&mut Direct<'_, '_, B, K, O, D>, V) -> Flow,
        hold: impl FnOnce(&mut Piece<B, K, O>, V) -> Flow,
    ) -> Flow {
        let [partition] = &mut self.partitions[..] else {
            hold(&mut self.open, input)?;
            return self.round_if_enough();
        };
        let mut direct = Direct {
            shared: &*self.shared,
            state: &mut partition.state,
            key: &mut self.key,
            position: &mut self.position,
            out: &mut Outlet::new(&mut self.down, &mut self.books),
        };
        let flow = through(&mut direct, input);
        self.watermark = self.books.watermark;
        flow.inspect_err(|_| self.has_halted = true)
    }

    #[inline]
    fn round_if_enough(&mut self) -> Flow {
        let Waiting {
            rows,
            enough_rows,
            pieces,
            ..
        } = &self.waiting;
        if rows + (self.open.contents.len as usize) < *enough_rows && pieces.len() < MOST_PIECES {
            return Ok(());
        }
        self.round()
    }

    /// Feeds the partitions all that waits. After a halt the rest of it is dropped.
    #[inline(never)]
    fn round(&mut self) -> Flow {
        self.enqueue_open();
        if self.waiting.pieces.is_empty() {
            return Ok(());
        }
        let flow = if self.partitions.len() == 1 {
            self.feed_one()
        } else {
            self.feed_all()
        };
        for (_, records, mut piece) in self.waiting.pieces.drain(..).filter(|_| flow.is_ok()) {
            let (was_combining, fed) = (piece.is_combining, piece.reset());
            if was_combining {
                self.tactics.combined(records, fed);
            }
            self.spare.push(piece);
        }
        self.waiting.trail.clear();
        self.waiting.rows = 0;
        flow.inspect_err(|_| self.has_halted = true)
    }

    fn feed_one(&mut self) -> Flow {
        let Waiting { pieces, trail, .. } = &mut self.waiting;
        let out = Replay {
            outlet: Outlet::new(&mut self.down, &mut self.books),
            origins: trail.origins_from(0),
        };
        let mut feed = Feed {
            operator: &self.shared.operator,
            state: &mut self.partitions[0].state,
            steps: &trail.steps,
            out,
        };
        let (start, mut sample) = (Instant::now(), Sample::default());
        for (base, records, Piece { contents, time, .. }) in pieces {
            let lane = &mut contents.lanes[0];
            feed.prefetch(lane.len());
            feed.lane(lane, &contents.dictionary, *base)?;
            sample.records += *records;
            sample.parallel += *time;
        }
        feed.finish()?;
        (sample.serial, sample.results) = (start.elapsed(), feed.out.outlet.results);
        self.tactics.fed_one(sample, &self.run);
        Ok(())
    }

    fn feed_all(&mut self) -> Flow {
        let failure = self.run_partitions()?;
        self.books.watermark = self.watermark;
        let mut output = Stretch::new(
            self.partitions
                .iter_mut()
                .map(|partition| &mut partition.results),
            &self.waiting.trail,
            self.shared.forwards_watermarks,
        );
        if let Some((turn, _)) = failure {
            output = output.split_through(turn);
        }
        let flow = self
            .dispatcher
            .dispatch(&mut self.down, |wanted, _| output.take_front(wanted));
        self.partitions
            .iter_mut()
            .for_each(|partition| partition.results.clear());
        // A partition that is read from memory should get several rows for each piece of state.
        self.waiting.enough_rows = (2 * self.state_len())
            .max(FEWEST_ROWS)
            .min(MOST_BYTES / size_of::<Row<K, O::In>>());
        flow.and(failure.map_or(Ok(()), |(_, halt)| Err(halt)))
    }

    /// Returns the first failure, in the order of the output.
    fn run_partitions(&mut self) -> Result<Option<(Turn, Halt)>, Halt> {
        let (operator, reporter) = (&self.shared.operator, &self.books.reporter);

        let fires = self
            .partitions
            .iter()
            .any(|partition| operator.due(&partition.state) <= self.watermark);
        let units = (self.waiting.rows + if fires { self.state_len() } else { 0 }) as f64;

        let (pieces, trail, first_watermark) = (
            &mut self.waiting.pieces,
            &self.waiting.trail,
            self.books.watermark,
        );
        let steps = trail.coarse_steps(first_watermark, |watermark| operator.grain(watermark));
        let mut pieces: Vec<_> = pieces
            .iter_mut()
            .map(|(base, _, Piece { contents, .. })| {
                (contents.lanes.iter_mut(), &contents.dictionary, *base)
            })
            .collect();
        let tasks = self.partitions.iter_mut().map(|partition| {
            let lanes = pieces.iter_mut().filter_map(|(lanes, dictionary, base)| {
                Some((
                    lanes.next().filter(|lane| lane.len() > 0)?,
                    *dictionary,
                    *base,
                ))
            });
            (partition, lanes.collect::<Vec<_>>())
        });
        let work = |(partition, lanes): (&mut Partition<O::State, O::Out>, Vec<_>)| {
            let out = Collector::new(&mut partition.results, trail, first_watermark, reporter);
            let mut feed = Feed {
                operator,
                state: &mut partition.state,
                steps: &steps,
                out,
            };
            feed.prefetch(
                lanes
                    .iter()
                    .map(|(lane, ..): &(&mut Lane<_, _, _>, _, _)| lane.len())
                    .sum(),
            );
            let flow = lanes
                .into_iter()
                .try_for_each(|(lane, dictionary, base)| feed.lane(lane, dictionary, base))
                .and_then(|()| feed.finish());
            (
                feed.out.summary,
                flow.err().map(|halt| (feed.out.turn, halt)),
            )
        };
        let mut first_failure: Option<(Turn, Halt)> = None;
        let mut note = |(summary, failure)| {
            self.books.summary += summary;
            first_failure = first_failure
                .take()
                .into_iter()
                .chain(failure)
                .min_by_key(|(turn, _)| *turn);
        };

        let start = Instant::now();
        if units * self.nanos_per_unit < PARALLEL_NANOS && self.run.tuning.strategy.is_none() {
            tasks.map(work).for_each(note);
        } else {
            self.run.pool.each(tasks, work, |outcome| {
                note(outcome);
                Ok(())
            })?;
        }
        self.nanos_per_unit = start.elapsed().as_nanos() as f64 / units;
        Ok(first_failure)
    }

    /// Moves every key's state to one of `count` new partitions.
    #[cold]
    #[inline(never)]
    fn repartition(&mut self, count: usize) {
        event!(
            DEBUG,
            from = self.partitions.len(),
            to = count,
            "keyed state repartitioned"
        );

        let operator = &self.shared.operator;
        let mut entries = Vec::with_capacity(self.state_len());
        self.partitions
            .drain(..)
            .for_each(|partition| operator.export(partition.state, &mut entries));

        self.partitions
            .resize_with(count, || Partition::new(operator.state(self.watermark)));
        for entry in in_order_of(entries, |entry| entry.rank) {
            operator.import(
                &mut self.partitions[self.shared.partition_of(&entry.key, count)].state,
                entry,
            );
        }
        self.spare.clear();
        self.open = Piece::new(&self.shared, count);
    }

    fn flush(&mut self) -> Flow {
        let flow = self.round();
        self.run.status().summary += std::mem::take(&mut self.books.summary);
        self.run.report_watermark(self.watermark);
        flow
    }

    fn wanted_partitions(&self) -> usize {
        self.tactics
            .partitions(self.partitions.len(), || self.state_len(), &self.run)
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, D: Downstream<O::Out>>
    Push<T> for Exchange<B, K, O, D>
{
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.push(
            record,
            |direct, record| direct.record(record, meta),
            |open, record| open.record(record, meta),
        )
    }

    #[inline(never)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.push(
            (),
            |direct, ()| Push::<T>::watermark(direct, watermark, origin),
            |open, ()| Push::<T>::watermark(open, watermark, origin),
        )
    }

    fn host(&mut self, records: impl Play<T>) -> Flow {
        self.push(
            records,
            |direct, records| direct.host(records),
            |open, records| open.host(records),
        )
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, D: Downstream<O::Out>>
    Downstream<T> for Exchange<B, K, O, D>
{
    type Piece = Piece<B, K, O>;

    fn piece(&mut self) -> Self::Piece {
        let mut piece = self.fresh_piece();
        piece.is_combining = self.tactics.next_combines(&self.run);
        piece
    }

    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        self.enqueue_open();
        self.enqueue(piece);
        match self.partitions.len() {
            1 => self.round(),
            _ => self.round_if_enough(),
        }
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            Signal::Flush => {
                self.flush()?;
                let rolled = self.run.roll(8).filter(|&count| {
                    count > 0 && count < 5 && self.run.tuning.partitions.is_none()
                });
                let count = rolled.unwrap_or_else(|| self.wanted_partitions());
                if count != self.partitions.len()
                    && self.watermark != Timestamp::MAX
                    && !self.has_halted
                {
                    self.repartition(count);
                }
            }
            Signal::Due(due) => {
                *due = self
                    .partitions
                    .iter()
                    .map(|partition| self.shared.operator.due(&partition.state))
                    .fold(*due, Ord::min);
            }
            _ => {}
        }
        self.down.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        let wants_other_partitions = self.wanted_partitions() != self.partitions.len();
        Appetite {
            ahead: Ahead::Other,
            pieces: self
                .tactics
                .wants_pieces(self.partitions.len(), || self.state_len()),
            watermarks: true,
            chunk: self.tactics.chunk(self.partitions.len()),
            step: if wants_other_partitions {
                0
            } else {
                self.down.appetite().step
            },
        }
    }
}
