//! The job that reads a source on a cluster, one round in each step.

use std::collections::VecDeque;

use std::mem::replace;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::portion::{Portion, Share, Sharing};
use super::reader::{Reader, in_context};
use super::saving::{Replaying, Standing};
use super::stride::{Stride, Taper};
use super::{Head, LIVE_STEP};
use crate::checkpoint::Slot;
use crate::cluster::{Team, Topic, Turn, failure};
use crate::exec::dispatch::Playable;
use crate::exec::durable::{Kept, Persist};
use crate::exec::{CACHED, Downstream, HELD, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Push, Reject};

use crate::place::Origin;
use crate::source::replay::leap::Foothold;
use crate::source::{Next, Replay, Source};
use crate::{Error, Timestamp};

/// So few records that their text is still in the cache when it is decoded.
const SMALL_CHUNK: usize = CACHED;

/// How many records a process wants in the next round, in chunks of about which size.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bid {
    records: usize,
    size: usize,
    threads: usize,
}

impl Bid {
    const FIRST: Self = Self {
        records: 1,
        size: 1,
        threads: 1,
    };

    fn share(self, factor: f64) -> Share {
        let records = (self.records as f64 * factor) as usize;
        // A lone chunk would be pushed directly, and not be pre-aggregated.
        let chunks = records
            .div_ceil(self.size)
            .next_multiple_of(self.threads)
            .max(2);
        Share {
            chunks,
            wanted: records.div_ceil(chunks).max(1),
        }
    }
}

/// What a process tells the others when it has read its share.
#[derive(Serialize, Deserialize)]
struct Report {
    progress: Progress,
    layouts: Vec<u64>,
    /// From the last process, if the source leaps.
    foothold: Option<Foothold>,
    /// How many records it has asked for, and how much of the source was left after them.
    done: usize,
    remaining: Option<u64>,
    next: Bid,
    /// No record that it has yet to read has an earlier turn.
    frontier: Turn,
}

pub(crate) struct Rounds<S: Replay, D> {
    source: Replaying<Portion<S>, D>,
    /// Every process's, from the round before.
    reports: Vec<Report>,
    stride: Stride,
    taper: Taper,
    /// For how many records the stages had room, if the last round found that out too late for its bid.
    room: usize,
    /// With lanes: how many records it read in each round, up to which turn, that may be waiting for
    /// another process's lanes to catch up.
    ahead: VecDeque<(u64, Turn)>,
    run: Rc<Run>,
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Rounds<S, D> {
    pub(crate) fn resume(
        source: S,
        is_live: bool,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Kept<Self>, Error> {
        let team = run.team();
        let portion = Portion::new(source, run);
        let (kind, sharing, leaps) = (std::any::type_name::<S>(), portion.sharing, portion.leaps);
        let Kept {
            inner: mut source,
            slot,
        } = Head::resume(portion, is_live, down, run)?;
        let lanes = source.head.reader.lanes.len();
        team.note(match sharing {
            Sharing::None => format!("the source `{kind}`"),
            Sharing::Chunks if leaps => format!("the shared source `{kind}` of plain files"),
            Sharing::Chunks => format!("the shared source `{kind}`"),
            Sharing::Lanes => format!("the source `{kind}` with {lanes} partitions"),
        });
        if sharing == Sharing::Lanes {
            source.head.keep_own_lanes(team);
        }
        let report = |_| Report {
            progress: Progress::Busy,
            layouts: Vec::new(),
            foothold: None,
            done: 0,
            remaining: None,
            next: Bid::FIRST,
            frontier: Turn::FIRST,
        };
        let inner = Rounds {
            stride: Stride::new(source.head.longest_step, run.tuning.chunk.is_some()),
            source,
            reports: (0..team.processes).map(report).collect(),
            taper: Taper::default(),
            room: usize::MAX,
            ahead: VecDeque::new(),
            run: Rc::clone(run),
        };
        Ok(Kept { inner, slot })
    }
}

/// Which of `lanes` the process `index` reads. They are in a row, so that processes and lanes have
/// one order.
fn lanes_of(index: usize, lanes: usize, team: &Team) -> Range<usize> {
    (index * lanes).div_ceil(team.processes)..((index + 1) * lanes).div_ceil(team.processes)
}

impl<S: Replay, D> Head<Portion<S>, D> {
    fn keep_own_lanes(&mut self, team: &Team) {
        let count = self.reader.lanes.len();
        for lane in (0..count).filter(|lane| !lanes_of(team.index, count, team).contains(lane)) {
            self.reader.lanes[lane] = None;
            if let Some(interleave) = &mut self.interleave {
                interleave.lanes.lanes[lane].watermark = Timestamp::MAX;
            }
        }
        if let Some(interleave) = self.interleave.as_mut().filter(|_| team.has_crossing.get()) {
            interleave.tickets = Some(Arc::clone(&team.tickets));
        }
    }
}

impl<S: Source, D: Downstream<Result<S::Item, Reject>>> Head<S, D> {
    /// With one thread, many small chunks can fill one piece of about `size` records.
    fn fill_piece(&mut self, size: usize) -> Result<(Progress, D::Piece), Halt> {
        let (mut piece, rows_read, mut places) = (self.down.piece(), AtomicU64::new(0), 0);
        piece.start();
        let mut progress = Progress::Busy;
        while progress == Progress::Busy && places < size {
            match self.reader.read(SMALL_CHUNK, &rows_read)? {
                Next::Chunk(chunk) | Next::Urgent(chunk) => {
                    places += chunk.len();
                    piece.host(chunk)?;
                }
                Next::Pending => progress = Progress::Waiting,
                Next::End => progress = Progress::Done,
            }
        }
        piece.seal();
        self.reader.run.status().summary.records_in += rows_read.into_inner();
        Ok((progress, piece))
    }
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Rounds<S, D> {
    /// It may leave its last piece to be absorbed after the reports. The last process stops reading
    /// when it has the others', and they would else wait while it absorbed its own.
    fn read_chunks(&mut self, last_piece: &mut Option<D::Piece>) -> Result<Progress, Halt> {
        let (portion, started) = (&mut self.source.head.reader.source, Instant::now());
        let total = |of: fn(&Report) -> usize| self.reports.iter().map(of).sum();
        let remaining = self.reports.last().and_then(|last| last.remaining);
        let factor = self.taper.factor(
            total(|report| report.done),
            total(|report| report.next.records),
            remaining,
        );
        portion.deal(self.reports.iter().map(|report| report.next.share(factor)));
        let mut progress = Progress::Busy;
        while progress == Progress::Busy {
            last_piece
                .take()
                .map_or(Ok(()), |piece| self.source.head.down.absorb(piece))?;
            progress = match self.combining_size() {
                Some(size) if self.run.pool.threads() == 1 => {
                    let (progress, piece) = self.source.head.fill_piece(size.saturating_mul(8))?;
                    *last_piece = Some(piece);
                    progress
                }
                _ => self.source.head.read()?,
            };
        }
        let head = &self.source.head;
        let room = head
            .down
            .appetite()
            .step
            .min(replace(&mut self.room, usize::MAX));
        self.stride
            .took(started.elapsed(), head.reader.source.own(), room);
        Ok(if progress == Progress::Done {
            progress
        } else {
            Progress::Busy
        })
    }

    /// If pieces are being pre-aggregated for a crossing, how many records each should have at least.
    /// The larger they are, the less has to cross.
    fn combining_size(&self) -> Option<usize> {
        let (appetite, run) = (self.source.head.down.appetite(), &self.run);
        (appetite.pieces && run.team().has_crossing.get() && run.tuning.chunk.is_none())
            .then_some(appetite.chunk)
    }

    fn bid(&self) -> Bid {
        let (threads, records) = (self.run.pool.threads(), self.stride.next());
        let size = match self.combining_size() {
            Some(_) if threads == 1 => SMALL_CHUNK,
            size => size.unwrap_or(self.source.head.reader.source.wanted),
        };
        Bid {
            records,
            size,
            threads,
        }
    }

    fn read_lanes(&mut self) -> Result<Progress, Halt> {
        let (index, started) = (self.run.team().index, Instant::now());
        let is_done = |report: &Report| report.progress == Progress::Done;
        let is_in_a_row = self.source.head.interleave.is_none() && !self.source.head.reader.is_live;
        if is_done(&self.reports[index]) {
            return Ok(Progress::Done);
        }
        if (is_in_a_row
            && self.run.team().has_crossing.get()
            && !self.reports[..index].iter().all(is_done))
            || self.ahead.iter().map(|(records, _)| records).sum::<u64>() >= HELD as u64
        {
            return Ok(Progress::Waiting);
        }
        let (head, before) = (&mut self.source.head, self.run.status().summary.records_in);
        let mut progress = head.read()?;
        while progress == Progress::Busy && started.elapsed() < LIVE_STEP.min(head.longest_step) {
            progress = head.read()?;
        }
        let records = self.run.status().summary.records_in - before;
        if records > 0 {
            self.ahead.push_back((records, self.frontier(progress)));
        }
        Ok(progress)
    }

    fn frontier(&self, progress: Progress) -> Turn {
        match &self.source.head.interleave {
            Some(interleave) if interleave.tickets.is_some() && progress != Progress::Done => {
                interleave
                    .lanes
                    .next_up()
                    .map_or(Turn::UNENDED, |(lane, watermark)| {
                        Turn::after(watermark, lane as u64)
                    })
            }
            _ => Turn::LAST,
        }
    }

    /// How far all lanes have come, and how many processes have ended theirs.
    fn standing(&self) -> (Turn, usize) {
        let frontier = self.reports.iter().map(|report| report.frontier).min();
        let ended = self
            .reports
            .iter()
            .filter(|report| report.progress == Progress::Done);
        (frontier.unwrap_or(Turn::LAST), ended.count())
    }

    /// Goes to where the last process has stopped, if that has said where.
    fn leap(&mut self) -> Result<(), Error> {
        let Reader { source, lanes, .. } = &mut self.source.head.reader;
        let foothold = self
            .reports
            .last_mut()
            .and_then(|last| last.foothold.take());
        let Some((foothold, source)) = foothold.zip(source.leaper()) else {
            return Ok(());
        };
        let mut ended = Origin::NONE;
        let next = lanes[0].as_mut().unwrap_or(&mut ended);
        in_context(&self.run, 0, 1, next, |cx| source.leap(foothold, cx))
    }

    /// Exchanges reports, and returns how the round has ended for all.
    fn compare(&mut self, progress: Progress) -> Result<Progress, Error> {
        let (team, portion) = (self.run.team(), &mut self.source.head.reader.source);
        let (sharing, last) = (portion.sharing, team.processes - 1);
        let report = Report {
            progress,
            layouts: portion.layouts(),
            foothold: portion
                .leaper()
                .filter(|_| team.index == last)
                .map(|source| source.foothold()),
            done: (sharing == Sharing::Chunks)
                .then(|| portion.own().records())
                .unwrap_or(0),
            remaining: portion.remaining().filter(|_| sharing == Sharing::Chunks),
            next: self.bid(),
            frontier: self.frontier(progress),
        };
        let before = self.standing();
        self.reports = team.share(Topic::Source, &report)?;
        let differs = |report: &Report| !self.reports[last].layouts.starts_with(&report.layouts);
        let any = |progress| {
            self.reports
                .iter()
                .any(|report| report.progress == progress)
        };
        match (sharing, self.reports.iter().position(differs)) {
            (_, Some(other)) => {
                let message = format!(
                    "{} reads another input than process {other}",
                    team.name(last)
                );
                Err(failure(message).with_mend("give every process the same files"))
            }
            (Sharing::None, _) => Ok(self.reports[0].progress),
            (Sharing::Chunks, _) => Ok(self.reports[last].progress),
            _ if self.standing().1 == team.processes => Ok(Progress::Done),
            // A process that had to wait for the others may now go on.
            _ if any(Progress::Busy) || self.standing() != before => Ok(Progress::Busy),
            _ => Ok(Progress::Waiting),
        }
    }
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Job for Rounds<S, D> {
    fn step(&mut self) -> Result<Progress, Halt> {
        let portion = &self.source.head.reader.source;
        let (sharing, mut last_piece) = (portion.sharing, None);
        let progress = match sharing {
            _ if portion.is_empty() => Progress::Waiting,
            Sharing::None => self.source.head.read()?,
            Sharing::Chunks => self.read_chunks(&mut last_piece)?,
            Sharing::Lanes => self.read_lanes()?,
        };
        let progress = self.compare(progress)?;
        if let Some(piece) = last_piece {
            self.source.head.down.absorb(piece)?;
            self.room = self.source.head.down.appetite().step;
        }
        self.leap()?;
        let (team, (frontier, _)) = (self.run.team(), self.standing());
        self.ahead.retain(|(_, turn)| *turn > frontier);

        // It must come after the records of every process.
        let last = if sharing == Sharing::None {
            0
        } else {
            team.processes - 1
        };
        let down = &mut self.source.head.down;
        if progress == Progress::Done && team.index == last {
            down.watermark(Timestamp::MAX, Origin::NONE)?;
        }
        down.signal(&mut Signal::Flush)?;
        down.signal(&mut Signal::Cross(frontier))?;
        Ok(progress)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.source.head.signal(signal)
    }
}

impl<S: Replay, D> Persist for Rounds<S, D> {
    /// Process 0 saves every lane as its reader has it, just as a single process would.
    fn save(&mut self, slot: &Slot) -> Result<(), Error> {
        if self.source.head.reader.source.sharing != Sharing::Lanes {
            return self.source.save(slot);
        }
        let (team, inputs) = (self.run.team(), &self.run.inputs);
        let (standing, cursor) = self.source.stand()?;
        let names = standing
            .next
            .iter()
            .map(|next| next.and_then(|next| inputs.name(next)));
        let names = Vec::from_iter(names);
        let mut all = team
            .share(Topic::Checkpoint, &(standing, cursor, names))?
            .into_iter();
        let Some((mut standing, mut cursor, _)) = all.next().filter(|_| team.index == 0) else {
            return Ok(());
        };
        let (source, count) = (&self.source.head.reader.source.source, standing.next.len());
        for ((Standing { next, watermarks }, theirs, mut names), process) in all.zip(1..) {
            for lane in lanes_of(process, count, team) {
                source.copy_lane(&mut cursor, lane, &theirs)?;
                let place = next[lane].zip(names[lane].take());
                standing.next[lane] =
                    place.map(|(next, name)| team.adopt(name, inputs).offset(next.number()));
                if let Some(watermark) = watermarks.get(lane) {
                    standing.watermarks[lane] = *watermark;
                }
            }
            if let Some((merged, theirs)) = standing.watermarks.last_mut().zip(watermarks.last()) {
                *merged = (*merged).min(*theirs);
            }
        }
        self.source.put(&standing, cursor, slot)
    }

    fn save_last(&mut self, slot: &Slot) -> Result<(), Error> {
        self.save(slot)
    }

    fn committed(&mut self) -> Result<(), Error> {
        self.source.committed()
    }
}
