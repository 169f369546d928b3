//! The job that reads a source on a cluster, one round in each step.

mod chunks;
mod lanes;
mod portion;
mod stride;

use std::collections::VecDeque;
use std::rc::Rc;

use chunks::Bid;
use portion::{Portion, Sharing};
use serde::{Deserialize, Serialize};
use stride::{Stride, Taper};

use super::Head;
use super::saving::Replaying;
use crate::cluster::{Topic, Turn, failure};
use crate::exec::durable::Kept;
use crate::exec::{CACHED, Downstream, Job, Progress, Run, Signal};
use crate::flow::{Flow, Halt, Reject};
use crate::place::Origin;
use crate::source::replay::leap::Foothold;
use crate::source::{Replay, Source};
use crate::{Error, Timestamp};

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
            done: if sharing == Sharing::Chunks {
                portion.own().records()
            } else {
                0
            },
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
        let is_long = self.reports.iter().all(|report| report.done >= CACHED);
        team.is_racing.set(is_long && progress == Progress::Busy);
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
