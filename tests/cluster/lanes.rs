//! A source with lanes, shared out as the partitions of a topic are.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use fuseline::prelude::*;
use fuseline::source::{Next, SourceContext};
use fuseline::{Error, Replay, Source};

use crate::crash::{Dice, Row};
use crate::crew::{SETTINGS, assert_shared, late_rows, setting, together};

const LANES: usize = 5;

/// Rows dealt unevenly into lanes. None is given until its number is below `limit`.
struct Dealt<'a> {
    lanes: [Vec<Row>; LANES],
    next: [usize; LANES],
    limit: &'a AtomicU64,
}

impl<'a> Dealt<'a> {
    fn new(count: u64, limit: &'a AtomicU64) -> Self {
        let (mut lanes, mut dice) = (<[Vec<Row>; LANES]>::default(), Dice(5));
        for mut row in late_rows(count) {
            // Whole seconds, so that lanes often tie.
            row.ts -= row.ts % 1_000;
            lanes[dice.below(8) as usize % LANES].push(row);
        }
        Self {
            lanes,
            next: [0; LANES],
            limit,
        }
    }
}

impl Source for Dealt<'_> {
    type Item = Row;
    type Chunk = Vec<Row>;
    const HAS_LANES: bool = true;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        Ok(vec!["a lane".into(); LANES])
    }

    fn is_live(&self) -> bool {
        false
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Vec<Row>>, Error> {
        let (lane, next) = (&self.lanes[cx.lane()], &mut self.next[cx.lane()]);
        let limit = self.limit.load(Ordering::Relaxed);
        let allowed = lane[*next..].iter().take_while(|row| row.number < limit);
        let chunk = Vec::from_iter(allowed.take(cx.wanted()).cloned());
        *next += chunk.len();
        if !chunk.is_empty() {
            return Ok(Next::Chunk(chunk));
        }
        cx.wake_at(Instant::now() + Duration::from_millis(5));
        Ok(if limit == u64::MAX {
            Next::End
        } else {
            Next::Pending
        })
    }
}

impl Replay for Dealt<'_> {
    type Cursor = [usize; LANES];

    fn resume(&mut self, cursor: Option<Self::Cursor>) -> Result<(), Error> {
        self.next = cursor.unwrap_or_default();
        Ok(())
    }

    fn cursor(&mut self) -> Result<Self::Cursor, Error> {
        Ok(self.next)
    }

    fn rewind(&self, cursor: &mut Self::Cursor, lane: usize, place: u64) -> Result<(), Error> {
        cursor[lane] = place as usize - 1;
        Ok(())
    }

    fn can_be_shared(&self) -> bool {
        true
    }

    fn copy_lane(
        &self,
        cursor: &mut Self::Cursor,
        lane: usize,
        other: &Self::Cursor,
    ) -> Result<(), Error> {
        cursor[lane] = other[lane];
        Ok(())
    }
}

static UNLIMITED: AtomicU64 = AtomicU64::new(u64::MAX);

/// Each record and the watermark that it meets, in the order in which they come.
fn arrivals(source: Dealt<'_>) -> impl Durable<Item = (u64, Timestamp)> {
    pipeline! {
        source | event_time(ts in ms, max_delay 1s) | key_by(|_| ())
        | process(|_, _: &mut (), row, ctx| ctx.emit((row.number, ctx.watermark())))
    }
}

#[test]
fn lanes_on_several_processes_merge_as_on_one() {
    let whole = arrivals(Dealt::new(3_000, &UNLIMITED)).collect().unwrap();
    for (first, processes) in (0..SETTINGS).zip([2, 3, 5, 6]) {
        let outcomes = together(processes, |cluster, index| {
            let (control, (threads, tuning)) = (Control::new(), setting(first + index));
            let job = arrivals(Dealt::new(3_000, &UNLIMITED))
                .threads(threads)
                .tuning(tuning);
            let results = job.control(&control).cluster(cluster).collect().unwrap();
            (results, control.status().summary.records_in)
        });
        let (parts, read): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        assert!(parts.concat() == whole, "{processes} processes");
        assert_eq!(
            read.iter().filter(|&&read| read > 0).count(),
            processes.min(LANES)
        );
    }
}

#[test]
fn lanes_without_watermarks_are_read_one_after_the_other() {
    let job = || pipeline!(Dealt::new(1_000, &UNLIMITED) | key_by(id) | window(count 3) | aggregate(Collect(number)));
    let parts = together(3, |cluster, _| job().cluster(cluster).collect().unwrap());
    assert_shared(&parts, &job().collect().unwrap());
}

#[test]
fn max_jump_keeps_the_lanes_on_process_0() {
    let job = || {
        pipeline! {
            Dealt::new(1_000, &UNLIMITED) | event_time(ts in ms, max_delay 1s, max_jump 5s) | on_error(skip)
            | key_by(id) | window(tumbling 9s) | on_late(drop) | aggregate(Collect(number))
        }
    };
    let parts = together(3, |cluster, _| job().cluster(cluster).collect().unwrap());
    assert_shared(&parts, &job().collect().unwrap());
}

#[test]
fn the_silent_lanes_of_another_process_hold_time_back_until_they_are_idle() {
    let (clock, limit) = (
        ManualClock::new(Timestamp::from_millis(0)),
        AtomicU64::new(1_000),
    );
    let controls = [(); 2].map(|()| Control::new());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let status = controls[0].wait_until(|status| status.summary.records_in > 0);
            assert_eq!(status.watermark, None);
            while !controls[0].status().has_ended {
                if controls[0].status().watermark.is_some() {
                    return controls[0].finish();
                }
                clock.advance(Duration::from_secs(60));
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        together(2, |cluster, index| {
            let mut source = Dealt::new(1_000, &limit);
            source.lanes[3..].fill(Vec::new());
            pipeline! {
                live(source) | event_time(ts in ms, max_delay 1s, idle 1m)
                | key_by(id) | window(tumbling 9s) | on_late(drop) | aggregate(Count)
            }
            .clock(&clock)
            .control(&controls[index])
            .cluster(cluster)
            .for_each(drop)
            .unwrap()
        });
    });
}

/// At each suspension some lanes are dry, and the records of others wait for them.
#[test]
fn lanes_are_dealt_again_after_a_restart_with_other_processes() {
    let (folder, results) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
    for (limit, processes) in [(400, 3), (900, 5), (1_300, 2), (1_700, 4), (u64::MAX, 3)] {
        let (limit, controls) = (AtomicU64::new(limit), [(); 5].map(|()| Control::new()));
        together(processes, |cluster, index| {
            let control = &controls[index];
            let limit_now = limit.load(Ordering::Relaxed);
            arrivals(Dealt::new(2_000, &limit))
                .control(control)
                .checkpoint(&folder, Duration::from_millis(1))
                .cluster(cluster)
                .for_each(|(number, watermark)| {
                    results.lock().unwrap().push((number, watermark));
                    if number > limit_now - 150 {
                        control.suspend();
                    }
                })
                .unwrap()
        });
    }
    assert!(
        results.into_inner().unwrap() == arrivals(Dealt::new(2_000, &UNLIMITED)).collect().unwrap()
    );
}
