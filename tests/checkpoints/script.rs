//! A user's source that suspends the run at a chosen record.

use fuseline::prelude::*;
use fuseline::source::{Next, SourceContext};
use fuseline::{Error, Replay, Source};

use crate::crash::Row;

#[derive(Clone)]
pub struct Script<const HAS_LANES: bool = false> {
    lanes: Vec<Vec<Row>>,
    next: Vec<usize>,
    /// No row with this number or a higher one is given.
    stop: u64,
    control: Control,
}

impl Script {
    pub fn new(rows: Vec<Row>, stop: u64, control: &Control) -> Self {
        Self {
            lanes: vec![rows],
            next: vec![0],
            stop,
            control: control.clone(),
        }
    }

    /// The same rows, dealt into three lanes.
    pub fn in_lanes(self) -> Script<true> {
        let lane = |lane| {
            self.lanes[0]
                .iter()
                .skip(lane)
                .step_by(3)
                .cloned()
                .collect()
        };
        Script {
            lanes: (0..3).map(lane).collect(),
            next: vec![0; 3],
            stop: self.stop,
            control: self.control,
        }
    }
}

impl<const HAS_LANES: bool> Source for Script<HAS_LANES> {
    type Item = Row;
    type Chunk = Vec<Row>;
    const HAS_LANES: bool = HAS_LANES;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        Ok(vec!["a lane".into(); self.lanes.len()])
    }

    fn is_live(&self) -> bool {
        false
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Vec<Row>>, Error> {
        let (lane, next) = (&self.lanes[cx.lane()], &mut self.next[cx.lane()]);
        let allowed = lane[*next..]
            .iter()
            .take_while(|row| row.number < self.stop);
        let chunk = Vec::from_iter(allowed.take(cx.wanted()).cloned());
        *next += chunk.len();
        if !chunk.is_empty() {
            return Ok(Next::Chunk(chunk));
        }
        if self.stop == u64::MAX {
            return Ok(Next::End);
        }
        self.control.suspend();
        Ok(Next::Pending)
    }
}

impl<const HAS_LANES: bool> Replay for Script<HAS_LANES> {
    type Cursor = Vec<usize>;

    fn resume(&mut self, cursor: Option<Vec<usize>>) -> Result<(), Error> {
        self.next = cursor.unwrap_or(self.next.clone());
        Ok(())
    }

    fn cursor(&mut self) -> Result<Vec<usize>, Error> {
        Ok(self.next.clone())
    }

    fn rewind(&self, cursor: &mut Vec<usize>, lane: usize, place: u64) -> Result<(), Error> {
        cursor[lane] = place as usize - 1;
        Ok(())
    }
}
