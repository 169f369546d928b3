//! A source whose lanes each have a watermark.
//!
//! Only the `event_time` stage knows a record's time, and the choice of the next lane depends on
//! it. So the records go down one at a time, and the stage is asked after each.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::reader::Reader;
use crate::Timestamp;
#[cfg(feature = "cluster")]
use crate::cluster::{Tickets, Turn, ticket};
use crate::exec::lanes::Lanes;
use crate::exec::{Downstream, LaneTime, Progress, Signal};
use crate::flow::Play;
use crate::flow::{Batch, Halt, Reject};
use crate::place::Origin;
use crate::source::{Next, Source};

/// How many records of each lane are read ahead.
const CHUNK: usize = 1 << 10;

pub(super) struct Interleave<T> {
    pub(super) lanes: Lanes,
    pub(super) batches: Vec<Batch<Result<T, Reject>>>,
    idle: Option<Duration>,
    /// Set if other processes read some of the lanes.
    #[cfg(feature = "cluster")]
    pub(super) tickets: Option<std::sync::Arc<Tickets>>,
}

fn ask<T>(down: &mut impl Downstream<T>) -> Result<Option<LaneTime>, Halt> {
    let mut signal = Signal::Newest(None);
    down.signal(&mut signal)?;
    Ok(if let Signal::Newest(answer) = signal {
        answer
    } else {
        None
    })
}

impl<T> Interleave<T> {
    /// `None` if no stage makes watermarks from the source's records.
    pub(super) fn new(
        names: Vec<String>,
        down: &mut impl Downstream<Result<T, Reject>>,
    ) -> Option<Self> {
        let idle = ask(down).ok()??.idle;
        let batches = names.iter().map(|_| Batch::new(false)).collect();
        Some(Self {
            lanes: Lanes::new(names, true),
            batches,
            idle,
            #[cfg(feature = "cluster")]
            tickets: None,
        })
    }

    pub(super) fn step<S: Source<Item = T>>(
        &mut self,
        reader: &mut Reader<S>,
        rows_read: &AtomicU64,
        down: &mut impl Downstream<Result<T, Reject>>,
    ) -> Result<Progress, Halt> {
        self.lanes.begin_step(&reader.run);
        while let Some(index) = self.lanes.choose() {
            let (lane, batch) = (&mut self.lanes.lanes[index], &mut self.batches[index]);
            let mut origin = Origin::NONE;
            if let Some(event) = batch.events.pop_front() {
                origin = event.origin;
                rows_read.fetch_add(1, Ordering::Relaxed);
                #[cfg(feature = "cluster")]
                let event = crate::flow::Event {
                    origin: ticket(
                        self.tickets.as_deref(),
                        Turn::after(lane.watermark, index as u64),
                        origin,
                    ),
                    ..event
                };
                event.play(down)?;
                lane.watermark =
                    ask(down)?.map_or(lane.watermark, |time| time.newest.max(lane.watermark));
            } else if lane.may_read() {
                // A record counts when its turn comes: until then a restart reads it again.
                let read_ahead = AtomicU64::new(0);
                match reader.read_lane(
                    index,
                    reader.run.tuning.chunk.unwrap_or(CHUNK),
                    &read_ahead,
                )? {
                    Next::Chunk(chunk) | Next::Urgent(chunk) => {
                        chunk.play(batch)?;
                        lane.note(Progress::Busy, true, self.idle, &reader.run);
                    }
                    Next::Pending => lane.note(Progress::Waiting, false, self.idle, &reader.run),
                    Next::End => lane.watermark = Timestamp::MAX,
                }
            }
            if let Some(newest) = self.lanes.risen() {
                #[cfg(feature = "cluster")]
                let origin = ticket(self.tickets.as_deref(), Turn::of(newest), origin);
                down.watermark(newest, origin)?;
            }
        }
        Ok(self.lanes.end_step(&reader.run))
    }
}
