//! A pipeline on a channel: how soon it answers, and what it uses while there is nothing to do.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fuseline::prelude::*;

use crate::Outcome;

const RECORDS_PER_WINDOW: u32 = 200;

/// The key is the record's number modulo ten, and every 200th record closes a window.
fn counts(numbers: Receiver<u32>) -> impl Pipeline<Item = Windowed<u32, u64>> {
    pipeline! {
        numbers | event_time(|number| number / RECORDS_PER_WINDOW in ms) | key_by(|number| number % 10)
        | window(tumbling 1ms) | aggregate(Count)
    }
}

/// From just before the record that closes a window is sent, until the sink has that window's last result.
pub fn latency() -> Outcome {
    const RECORDS: u32 = 500_000;
    const PAUSE: Duration = Duration::from_micros(10);
    let (sender, numbers) = channel();
    let feeder = thread::spawn(move || {
        let (start, mut closings) = (Instant::now(), Vec::new());
        for number in 0..=RECORDS {
            thread::sleep((start + PAUSE * number).saturating_duration_since(Instant::now()));
            closings.extend((number > 0 && number % RECORDS_PER_WINDOW == 0).then(Instant::now));
            sender.send(number).expect("the pipeline is running");
        }
        closings
    });
    let mut arrivals = Vec::new();
    counts(numbers).for_each(|w| arrivals.extend((w.key == 9).then(Instant::now)))?;
    let closings = feeder.join().map_err(|_| "the feeder panicked")?;
    let mut waits = Vec::from_iter(
        closings
            .into_iter()
            .zip(arrivals)
            .map(|(sent, seen)| seen - sent),
    );
    waits.sort_unstable();
    let [median, p99, worst] =
        [50, 99, 100].map(|percent| waits[(waits.len() - 1) * percent / 100]);
    println!(
        "latency of {} windows at 100,000 records a second: median {median:.0?}, p99 {p99:.0?}, worst {worst:.0?}",
        waits.len()
    );
    Ok(())
}

/// Of all the threads that are alive.
fn cpu_time() -> Outcome<Duration> {
    let mut total = Duration::ZERO;
    for task in fs::read_dir("/proc/self/task")? {
        let statistics = fs::read_to_string(task?.path().join("schedstat"))?;
        total += Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}

pub fn idle() -> Outcome {
    const SILENCE: Duration = Duration::from_secs(3);
    let ((sender, numbers), control) = (channel(), Control::new());
    (0..100_000).try_for_each(|number| sender.send(number))?;
    let watched = control.clone();
    let run = thread::spawn(move || counts(numbers).control(&watched).for_each(drop));
    control.wait_until(|status| status.summary.records_in == 100_000);
    thread::sleep(Duration::from_millis(100));
    let before = cpu_time()?;
    thread::sleep(SILENCE);
    let used = cpu_time()?.saturating_sub(before);
    drop(sender);
    run.join().map_err(|_| "the pipeline panicked")??;
    println!("CPU time in {SILENCE:?} of silence, with windows open: {used:.1?}");
    Ok(())
}
