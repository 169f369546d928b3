//! A round of a source whose lanes are shared out, and how they are saved as one source's.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::portion::{Portion, Sharing};
use super::{Report, Rounds};
use crate::checkpoint::Slot;
use crate::cluster::{Team, Topic, Turn};
use crate::exec::durable::Persist;
use crate::exec::head::saving::Standing;
use crate::exec::head::{Head, LIVE_STEP};
use crate::exec::{Downstream, HELD, Progress};
use crate::flow::{Halt, Reject};
use crate::source::Replay;
use crate::{Error, Timestamp};

/// Which of `lanes` the process `index` reads. They are in a row, so that processes and lanes have
/// one order.
fn lanes_of(index: usize, lanes: usize, team: &Team) -> Range<usize> {
    (index * lanes).div_ceil(team.processes)..((index + 1) * lanes).div_ceil(team.processes)
}

impl<S: Replay, D> Head<Portion<S>, D> {
    pub(super) fn keep_own_lanes(&mut self, team: &Team) {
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

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Rounds<S, D> {
    pub(super) fn read_lanes(&mut self) -> Result<Progress, Halt> {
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

    pub(super) fn frontier(&self, progress: Progress) -> Turn {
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
    pub(super) fn standing(&self) -> (Turn, usize) {
        let frontier = self.reports.iter().map(|report| report.frontier).min();
        let ended = self
            .reports
            .iter()
            .filter(|report| report.progress == Progress::Done);
        (frontier.unwrap_or(Turn::LAST), ended.count())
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
