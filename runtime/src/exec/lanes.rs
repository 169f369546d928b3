//! The rule for merging inputs, whether they are two pipelines or the lanes of one source.
//!
//! The merge always reads from the input with the lowest watermark, the first on a tie, and waits
//! for it unless it is idle. So the order depends on the records alone.

use std::time::Duration;

use super::{Progress, Run};
use crate::Timestamp;

/// How one input stands.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub(super) watermark: Timestamp,
    /// How its last read ended.
    progress: Progress,
    silent_since: Option<Timestamp>,
    has_been_read: bool,
    /// It has been read in this step, and all that it gave has been merged.
    is_dry: bool,
}

impl Lane {
    const NEW: Self = Self {
        watermark: Timestamp::MIN,
        progress: Progress::Busy,
        silent_since: None,
        has_been_read: false,
        is_dry: false,
    };

    #[inline]
    fn has_ended(&self) -> bool {
        self.watermark == Timestamp::MAX
    }

    #[inline]
    fn holds_back(&self) -> bool {
        !(self.has_ended() || self.is_dry && self.progress == Progress::Idle)
    }

    /// Whether to read it, now that all it gave has been merged. A step reads each input once.
    pub(super) fn may_read(&mut self) -> bool {
        self.is_dry = self.has_been_read;
        !std::mem::replace(&mut self.has_been_read, true)
    }

    /// Notes how a read ended.
    pub(super) fn note(
        &mut self,
        progress: Progress,
        gave_rows: bool,
        idle: Option<Duration>,
        run: &Run,
    ) {
        self.progress = progress;
        if gave_rows {
            self.silent_since = None;
        }
        if let (Progress::Waiting, Some(idle)) = (progress, idle) {
            let now = run.clock.now();
            let idle_from = *self.silent_since.get_or_insert(now) + idle;
            if now >= idle_from {
                self.progress = Progress::Idle;
            } else {
                run.wake_at(idle_from);
            }
        }
    }
}

/// How all inputs stand.
pub(super) struct Lanes {
    pub(super) lanes: Vec<Lane>,
    names: Vec<String>,
    /// Whether to wait for the input that is behind.
    waits: bool,
    watermark: Timestamp,
}

impl Lanes {
    pub(super) fn new(names: Vec<String>, waits: bool) -> Self {
        Self {
            lanes: vec![Lane::NEW; names.len()],
            names,
            waits,
            watermark: Timestamp::MIN,
        }
    }

    pub(super) fn begin_step(&mut self, run: &Run) {
        run.status().held_back_by = None;
        for lane in &mut self.lanes {
            (lane.is_dry, lane.has_been_read) = (false, false);
        }
    }

    #[inline]
    fn lowest(&self) -> Option<(usize, &Lane)> {
        let counts = |lane: &Lane| lane.holds_back() && (self.waits || !lane.is_dry);
        self.lanes
            .iter()
            .enumerate()
            .filter(|(_, lane)| counts(lane))
            .min_by_key(|(_, lane)| lane.watermark)
    }

    /// The input to take from next; `None` ends the step.
    #[inline]
    pub(super) fn choose(&self) -> Option<usize> {
        self.lowest()
            .filter(|(_, lane)| !lane.is_dry)
            .map(|(index, _)| index)
    }

    /// The merged watermark, if it has risen.
    #[inline]
    pub(super) fn risen(&mut self) -> Option<Timestamp> {
        let lowest = self
            .lanes
            .iter()
            .filter(|lane| lane.holds_back())
            .map(|lane| lane.watermark)
            .min();
        // When all are idle, time stands where the furthest left it.
        let furthest = || self.open().map(|lane| lane.watermark).max();
        let watermark = lowest.or_else(furthest).unwrap_or(Timestamp::MAX);
        (watermark > self.watermark).then(|| {
            self.watermark = watermark;
            watermark
        })
    }

    fn open(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| !lane.has_ended())
    }

    pub(super) fn end_step(&self, run: &Run) -> Progress {
        match self.lowest() {
            Some((index, lane)) if lane.progress == Progress::Waiting => {
                run.status()
                    .held_back_by
                    .get_or_insert_with(|| self.names[index].clone());
                Progress::Waiting
            }
            Some(_) => Progress::Busy,
            None if self.open().next().is_none() => Progress::Done,
            None if self.open().any(|lane| lane.progress == Progress::Busy) => Progress::Busy,
            None if self.open().all(|lane| lane.progress == Progress::Idle) => Progress::Idle,
            None => Progress::Waiting,
        }
    }
}

#[cfg(feature = "checkpoint")]
impl Lanes {
    /// Each lane's, and then the merged one.
    pub(super) fn watermarks(&self) -> Vec<Timestamp> {
        self.lanes
            .iter()
            .map(|lane| lane.watermark)
            .chain([self.watermark])
            .collect()
    }

    pub(super) fn restore(&mut self, watermarks: &[Timestamp]) {
        if let [own @ .., merged] = watermarks {
            self.lanes
                .iter_mut()
                .zip(own)
                .for_each(|(lane, own)| lane.watermark = *own);
            self.watermark = *merged;
        }
    }
}

#[cfg(feature = "cluster")]
impl Lanes {
    /// The lane that is to give the next record, and its watermark; `None` if all are idle.
    pub(super) fn next_up(&self) -> Option<(usize, Timestamp)> {
        self.lowest().map(|(index, lane)| (index, lane.watermark))
    }
}
