//! The job that reads a source on a cluster, one round in each step.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::portion::{Portion, Share, Sharing};
use super::saving::{Replaying, Standing};
use super::stride::Stride;
use super::{Head, LIVE_STEP};
use crate::checkpoint::Slot;
use crate::cluster::{Team, Topic, Turn, failure};
use crate::exec::dispatch::Playable;
use crate::exec::durable::{Kept, Persist};
use crate::exec::{CACHED, Downstream, HELD, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Push, Reject};

use crate::place::Origin;
use crate::source::{Next, Replay, Source};
use crate::{Error, Timestamp};

/// So few records that their text is still in the cache when it is decoded.
const SMALL_CHUNK: usize = CACHED;
const FIRST_SHARE: Share = Share {
    chunks: 1,
    wanted: 1,
};

/// What a process tells the others when it has read its share.
#[derive(Serialize, Deserialize)]
struct Report {
    progress: Progress,
    layout: u64,
    next: Share,
    /// No record that it has yet to read has an earlier turn.
    frontier: Turn,
}

pub(crate) struct Rounds<S: Replay, D> {
    source: Replaying<Portion<S>, D>,
    /// Every process's, from the round before.
    reports: Vec<Report>,
    stride: Stride,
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
        let portion = Portion::new(source, team.index, team.needs_all_lanes.take());
        let (kind, sharing) = (std::any::type_name::<S>(), portion.sharing);
        let Kept {
            inner: mut source,
            slot,
        } = Head::resume(portion, is_live, down, run)?;
        let lanes = source.head.reader.lanes.len();
        team.note(match sharing {
            Sharing::None => format!("the source `{kind}`"),
            Sharing::Chunks => format!("the shared source `{kind}`"),
            Sharing::Lanes => format!("the source `{kind}` with {lanes} partitions"),
        });
        if sharing == Sharing::Lanes {
            source.head.keep_own_lanes(team);
        }
        let report = |_| Report {
            progress: Progress::Busy,
            layout: 0,
            next: FIRST_SHARE,
            frontier: Turn::FIRST,
        };
        let inner = Rounds {
            stride: Stride::new(source.head.longest_step, run.tuning.chunk.is_some()),
            source,
            reports: (0..team.processes).map(report).collect(),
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
    fn fill_piece(&mut self, size: usize) -> Result<Progress, Halt> {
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
        self.down.absorb(piece).map(|()| progress)
    }
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Rounds<S, D> {
    fn read_chunks(&mut self) -> Result<Progress, Halt> {
        let shares = self.reports.iter().map(|report| report.next).enumerate();
        let (portion, started) = (&mut self.source.head.reader.source, Instant::now());
        (portion.shares, portion.places) = (shares.collect(), 0);
        let mut progress = Progress::Busy;
        while progress == Progress::Busy {
            progress = match self.combining_size() {
                Some(size) if self.run.pool.threads() == 1 => {
                    self.source.head.fill_piece(size.saturating_mul(8))?
                }
                _ => self.source.head.read()?,
            };
        }
        let (portion, room) = (
            &self.source.head.reader.source,
            self.source.head.down.appetite().step,
        );
        self.stride
            .took(started.elapsed(), portion.places, room, portion.remaining());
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

    fn next_share(&self) -> Share {
        let (threads, records) = (self.run.pool.threads(), self.stride.next());
        let size = match self.combining_size() {
            Some(_) if threads == 1 => SMALL_CHUNK,
            size => size.unwrap_or(self.source.head.reader.source.wanted),
        };
        // A lone chunk would be pushed directly, and not be pre-aggregated.
        let chunks = records.div_ceil(size).next_multiple_of(threads).max(2);
        Share {
            chunks,
            wanted: records.div_ceil(chunks),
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

    /// Exchanges reports, and returns how the round has ended for all.
    fn compare(&mut self, progress: Progress) -> Result<Progress, Error> {
        let (team, portion) = (self.run.team(), &self.source.head.reader.source);
        let report = Report {
            progress,
            layout: portion.layout.finish(),
            next: self.next_share(),
            frontier: self.frontier(progress),
        };
        let before = self.standing();
        self.reports = team.share(Topic::Source, &report)?;
        let first = &self.reports[0];
        let differs =
            |report: &Report| (report.layout, report.progress) != (first.layout, first.progress);
        let any = |progress| {
            self.reports
                .iter()
                .any(|report| report.progress == progress)
        };
        match (portion.sharing, self.reports.iter().position(differs)) {
            (Sharing::Chunks, Some(other)) => {
                let message = format!("{} reads another input than process 0", team.name(other));
                Err(failure(message).with_mend("give every process the same files"))
            }
            (Sharing::None | Sharing::Chunks, _) => Ok(first.progress),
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
        let sharing = portion.sharing;
        let progress = match sharing {
            _ if portion.is_empty() => Progress::Waiting,
            Sharing::None => self.source.head.read()?,
            Sharing::Chunks => self.read_chunks()?,
            Sharing::Lanes => self.read_lanes()?,
        };
        let progress = self.compare(progress)?;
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
