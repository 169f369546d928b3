//! A *round*: the partitions take all the pieces that wait, and their results go down.

use std::time::Instant;

use super::collate::Stretch;
use super::collector::{Collector, Turn};
use super::contents::{Lane, Row};
use super::feed::Feed;
use super::outlet::{Outlet, Replay};
use super::partitioning::Sample;
use super::piece::Piece;
use super::trail::Trail;
use super::{Exchange, Partition};
use crate::Timestamp;
use crate::exec::{CACHED, Downstream};
use crate::flow::{Flow, Halt};
use crate::operator::{Key, Operator};
use crate::place::Origin;

/// The fewest rows that are worth a round of the partitions, and the most bytes of rows that may
/// wait for one.
const FEWEST_ROWS: usize = 1 << 16;
const MOST_BYTES: usize = 24 << 20;
const MOST_PIECES: usize = 128;

/// Fewer will do if they take this long. Their memory is then used again while it is in the cache.
const LONG_ROUND_NANOS: f64 = 1_500_000.0;

/// A round that should take less than this stays on the calling thread.
const PARALLEL_NANOS: f64 = 50_000.0;

/// The pieces that the partitions have not yet taken.
pub(super) struct Waiting<P> {
    /// With the positions at which they start, and how many records they hold.
    pieces: Vec<(u64, usize, P)>,
    rows: usize,
    enough_rows: usize,
    trail: Trail,
    /// What a row, or a piece of state when something fires, cost in the last round.
    nanos_per_unit: f64,
}

impl<P> Waiting<P> {
    pub(super) fn new() -> Self {
        Self {
            pieces: Vec::new(),
            rows: 0,
            enough_rows: CACHED,
            trail: Trail::default(),
            nanos_per_unit: PARALLEL_NANOS,
        }
    }
}

impl<B: Send + Sync, K: Key, O: Operator<K>, D: Downstream<O::Out>> Exchange<B, K, O, D> {
    /// Puts a sealed piece after all that came before it.
    #[inline(never)]
    pub(super) fn enqueue(&mut self, piece: Piece<B, K, O, D::Piece>) {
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
        pieces.push((base, piece.records.max(len as usize), piece));
    }

    #[inline(never)]
    pub(super) fn enqueue_open(&mut self) {
        self.open.contents.seal();
        if self.open.contents.len > 0 {
            let fresh = self.fresh_piece();
            let open = std::mem::replace(&mut self.open, fresh);
            self.enqueue(open);
        }
    }

    #[inline]
    pub(super) fn round_if_enough(&mut self) -> Flow {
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
    pub(super) fn round(&mut self) -> Flow {
        // Parts are passed on to an operator, which needs even the coarse steps.
        self.take_round(self.shared.forwards_watermarks || O::PASSES_PARTS_ON)
            .map(drop)
    }

    /// Before the last watermark: fires what is left a little at a time, if the operator
    /// [wants that](Operator::ends_gradually). No later stage sees these watermarks.
    #[inline(never)]
    pub(super) fn fire_gradually(&mut self, origin: Origin) -> Flow {
        self.round()?;
        let operator = &self.shared.operator;
        if !self
            .partitions
            .iter_mut()
            .all(|partition| operator.ends_gradually(&mut partition.state))
        {
            return Ok(());
        }
        let mut stride: i64 = 0;
        loop {
            let watermark = self.due().max(self.watermark.plus(1)).plus(stride);
            if watermark == Timestamp::MAX {
                return Ok(());
            }
            self.open.contents.watermark = watermark;
            self.open.contents.step(&self.shared, origin);
            stride = match self.take_round(false)? < FEWEST_ROWS {
                true => stride.saturating_mul(2).max(1),
                false => stride / 2,
            };
        }
    }

    /// Returns how many results there were.
    #[inline(never)]
    fn take_round(&mut self, forwards_watermarks: bool) -> Result<usize, Halt> {
        self.enqueue_open();
        if self.waiting.pieces.is_empty() {
            return Ok(0);
        }
        let records = self
            .waiting
            .pieces
            .iter()
            .map(|(_, records, _)| records)
            .sum();
        if O::MAY_COMBINE && self.combining.may_fire() {
            self.note_pace(records);
        }
        self.partitioning
            .note(records, self.combining.chunk(true).is_some());
        let start = Instant::now();
        let results = match self.partitions.len() {
            1 => self.feed_one(),
            _ => self.feed_all(forwards_watermarks),
        };
        if let Ok(results) = results {
            let parallel = self
                .waiting
                .pieces
                .iter()
                .map(|(.., piece)| piece.time)
                .sum();
            let sample = Sample {
                records,
                results,
                parallel,
                serial: start.elapsed(),
            };
            self.partitioning
                .fed(sample, self.partitions.len(), self.state_len(), &self.run);
        }
        for (.., mut piece) in self.waiting.pieces.drain(..).filter(|_| results.is_ok()) {
            let (was_combining, load) = (piece.is_combining, piece.reset());
            if O::MAY_COMBINE && was_combining {
                self.combining.combined(load);
            }
            self.spare.push(piece);
        }
        self.waiting.trail.clear();
        self.waiting.rows = 0;
        results.inspect_err(|_| self.has_halted = true)
    }

    fn note_pace(&mut self, records: usize) {
        let (before, operator) = (self.books.watermark, &self.shared.operator);
        if before > Timestamp::MIN
            && let Some(lead) = self.shared.lead
        {
            let firing = operator.grain(before);
            let pane = operator.grain(firing).duration_since(firing).as_nanos() as f64;
            let moved = self.watermark.duration_since(before).as_nanos() as f64;

            self.combining.moved(
                records,
                moved / (pane + lead as f64),
                self.partitioning.records(),
                &self.run,
            );
        }
    }

    #[inline(never)]
    fn feed_one(&mut self) -> Result<usize, Halt> {
        let Waiting { pieces, trail, .. } = &mut self.waiting;
        let out = Replay {
            outlet: Outlet::new(&mut self.down, &mut self.books),
            origins: trail.origins_from(0),
            fired: None,
        };
        let mut feed = Feed {
            operator: &self.shared.operator,
            state: &mut *self.partitions[0].state,
            steps: &trail.steps,
            out,
        };

        for (base, _, piece) in pieces {
            let Piece {
                contents, fired, ..
            } = piece;
            if let Some(fired) = fired.take() {
                let after = fired
                    .after
                    .map_or(u64::MAX, |after| *base + u64::from(after));
                feed.out.fired = Some((after, fired.results));
                feed.out.outlet.books.summary += fired.books.summary;
            }
            let contents = &mut **contents;
            let lane = &mut contents.lanes[0];
            feed.prefetch(lane.len());
            feed.lane(lane, &contents.dictionary, *base)?;
        }
        feed.finish()?;
        if let Some((_, unused)) = feed.out.fired {
            feed.out.outlet.down.absorb(unused)?;
        }
        Ok(feed.out.outlet.results)
    }

    #[inline(never)]
    fn feed_all(&mut self, forwards_watermarks: bool) -> Result<usize, Halt> {
        let failure = self.run_partitions()?;
        self.books.watermark = self.watermark;
        let results = self
            .partitions
            .iter()
            .map(|partition| partition.results.len())
            .sum();
        let mut output = Stretch::new(
            self.partitions
                .iter_mut()
                .map(|partition| &mut partition.results),
            &self.waiting.trail,
            forwards_watermarks,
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
            .max(FEWEST_ROWS.min((LONG_ROUND_NANOS / self.waiting.nanos_per_unit) as usize))
            .min(MOST_BYTES / size_of::<Row<K, O::In>>());
        flow.and(failure.map_or(Ok(results), |(_, halt)| Err(halt)))
    }

    /// Returns the first failure, in the order of the output.
    #[inline(never)]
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
                let contents = &mut **contents;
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
                state: &mut *partition.state,
                steps: &steps,
                out,
            };
            feed.prefetch(
                lanes
                    .iter()
                    .map(|(lane, ..): &(&mut Lane<_, _>, _, _)| lane.len())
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
            if let Some((turn, halt)) = failure
                && first_failure
                    .as_ref()
                    .is_none_or(|(first, _)| turn < *first)
            {
                first_failure = Some((turn, halt));
            }
        };

        let start = Instant::now();
        if units * self.waiting.nanos_per_unit < PARALLEL_NANOS
            && self.run.tuning.strategy.is_none()
        {
            tasks.map(work).for_each(note);
        } else {
            self.run.pool.each(tasks, work, |outcome| {
                note(outcome);
                Ok(())
            })?;
        }
        self.waiting.nanos_per_unit = start.elapsed().as_nanos() as f64 / units;
        Ok(first_failure)
    }
}
