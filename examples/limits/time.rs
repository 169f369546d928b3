//! What it costs for time to pass, and for a run to start.

use std::hint::black_box;
use std::time::{Duration, Instant};

use fuseline::prelude::*;

use crate::{Outcome, best_of};

const STEPS: u32 = 2_000_000;

/// First `idle` keys that have nothing due for a day, and then one key that moves the watermark with
/// each of its records. Only the second part is timed.
pub fn watermark_steps() -> Outcome {
    macro_rules! measure {
        ($name:literal, $($stages:tt)*) => {
            print!("watermark step that fires one {}:", $name);
            for idle in [1_000, 1_000_000] {
                let rows = Vec::from_iter((1..=idle).map(|key| (key, 0)).chain((1..=STEPS).map(|step| (0, 2 * step))));
                let (mut results, mut times) = (0, Vec::new());
                pipeline! { &rows | event_time(1 in ms, max_delay 0s) | key_by(0) | $($stages)* }.threads(1).for_each(|_| {
                    results += 1;
                    if results == STEPS / 10 || results == STEPS - STEPS / 10 {
                        times.push(Instant::now());
                    }
                })?;
                print!(" {:?} beside {idle} live keys;", (times[1] - times[0]) / (STEPS - STEPS / 5));
            }
            println!();
        };
    }
    let wait = |key: u32| Duration::from_millis(if key == 0 { 1 } else { 86_400_000 });
    measure!(
        "session",
        window(session | r | wait(r.0)) | aggregate(Count)
    );
    measure! {
        "timer",
        process(|&key, _: &mut (), _, ctx| ctx.set_timer(ctx.time() + wait(key)), on_timer |_, _, _, ctx| ctx.emit(()))
    }
    Ok(())
}

pub fn a_month_of_silence() -> Outcome {
    for (name, gap) in [("no gap", 0), ("a month's gap", 31 * 86_400_000_i64)] {
        let times = Vec::from_iter((0..500).chain(gap + 500..gap + 1_000));
        let timed =
            || pipeline! { &times | event_time(|time| **time in ms, max_delay 0s) }.threads(1);
        let tumbling = best_of(200, || {
            pipeline! { timed() | window_all(tumbling 1ms) | aggregate(Count) }.collect()
        })?;
        let sliding = best_of(200, || {
            pipeline! { timed() | window_all(sliding 3ms every 1ms) | aggregate(Count) }.collect()
        })?;
        println!(
            "1,000 records in 1 ms windows, {name}: {tumbling:.1?} tumbling, {sliding:.1?} sliding"
        );
    }
    Ok(())
}

pub fn ten_records() -> Outcome {
    const RUNS: u32 = 10_000;
    let rows = Vec::from_iter((0..10).map(|index| (index % 3, index, index)));
    let run = || {
        pipeline! {
            black_box(&rows) | event_time(1 in s, max_delay 1s) | key_by(0) | window(tumbling 5s) | aggregate(Avg(2))
        }
        .collect()
    };
    let all = best_of(3, || {
        (0..RUNS).try_for_each(|_| run().map(|results| drop(black_box(results))))
    })?;
    println!("a windowed pipeline of ten records: {:.1?}", all / RUNS);
    Ok(())
}
