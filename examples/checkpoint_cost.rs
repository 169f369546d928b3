//! What checkpoints cost: on the `csv` job of the benchmark, and with a million live keys.
//!
//! `cargo run --release --example checkpoint_cost --features checkpoint [NARROW_CSV]`
//!
//! The file is the benchmark's `narrow.csv`. Without it, only the second part is run.

use std::cell::Cell;
use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use compact_str::CompactString;
use fuseline::prelude::*;
use fuseline::source::{Next, SourceContext};
use fuseline::{Replay, Source};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const KEYS: u32 = 1_000_000;
const ROUNDS: usize = 7;

static CONTROL: LazyLock<Control> = LazyLock::new(Control::new);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> Outcome {
    ctrlc::set_handler(|| {
        IS_INTERRUPTED.store(true, Ordering::SeqCst);
        CONTROL.suspend();
    })?;
    if let Some(file) = std::env::args_os().nth(1) {
        csv(file.as_ref())?;
    }
    live_keys()
}

fn timed<T>(run: impl FnOnce() -> Result<T, fuseline::Error>) -> Outcome<Duration> {
    let start = Instant::now();
    black_box(run()?);
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        return Err("interrupted".into());
    }
    Ok(start.elapsed())
}

fn median<T: PartialOrd + Copy>(mut values: Vec<T>) -> T {
    values.sort_by(|a, b| a.partial_cmp(b).expect("times are numbers"));
    values[values.len() / 2]
}

#[derive(serde::Deserialize)]
struct Reading {
    id: CompactString,
    ts: i64,
    vc: i32,
}

/// The runs take turns, so that a machine whose speed drifts slows them alike.
fn csv(file: &Path) -> Outcome {
    const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_millis(50)];
    let job = || {
        pipeline! {
            read_csv::<Reading>(file) | event_time(ts in ms, max_delay 1s) | key_by(id)
            | window(tumbling 5s) | aggregate(Avg(vc)) | for_each(|w| _ = black_box(w.value))
        }
    };
    let (mut plain, mut ratios) = (Vec::new(), [Vec::new(), Vec::new()]);
    for _ in 0..3 * ROUNDS {
        let without = timed(|| job().run())?;
        plain.push(without);
        for (every, ratios) in INTERVALS.into_iter().zip(&mut ratios) {
            let folder = tempfile::tempdir()?;
            ratios.push(
                timed(|| job().control(&CONTROL).checkpoint(&folder, every).run())?
                    .div_duration_f64(without),
            );
        }
    }
    println!("csv without checkpoints: {:.0?}", median(plain));
    for (every, ratios) in INTERVALS.into_iter().zip(ratios) {
        println!(
            "csv with one every {every:?}: {:+.1}%",
            (median(ratios) - 1.0) * 100.0
        );
    }
    Ok(())
}

/// Gives each of `KEYS` keys one record, and then suspends the run.
struct Keys<'a> {
    next: u32,
    moments: &'a Moments,
}

#[derive(Default)]
struct Moments {
    /// When the run had all its state, and wanted more input.
    dry: Cell<Option<Instant>>,
    /// When a checkpoint had last been made safe.
    saved: Cell<Option<Instant>>,
}

impl Source for Keys<'_> {
    type Item = u32;
    type Chunk = Vec<u32>;

    fn is_live(&self) -> bool {
        true
    }

    fn next_chunk(
        &mut self,
        cx: &mut SourceContext<'_>,
    ) -> Result<Next<Vec<u32>>, fuseline::Error> {
        let chunk = Vec::from_iter((self.next..KEYS).take(cx.wanted()));
        self.next += chunk.len() as u32;
        if !chunk.is_empty() {
            return Ok(Next::Chunk(chunk));
        }
        self.moments.dry.set(Some(Instant::now()));
        CONTROL.suspend();
        Ok(Next::Pending)
    }
}

impl Replay for Keys<'_> {
    type Cursor = u32;

    fn resume(&mut self, next: Option<u32>) -> Result<(), fuseline::Error> {
        self.next = next.unwrap_or(0);
        Ok(())
    }

    fn cursor(&mut self) -> Result<u32, fuseline::Error> {
        Ok(self.next)
    }

    fn committed(&mut self, _: u32) -> Result<(), fuseline::Error> {
        self.moments.saved.set(Some(Instant::now()));
        Ok(())
    }
}

/// Runs `job` twice on one folder. The second run only restores the first's state, and saves it again.
fn save_and_restore(
    name: &str,
    job: impl Fn(Keys, &Path) -> Result<Summary, fuseline::Error>,
) -> Outcome {
    let (mut saves, mut restores, mut bytes) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let folder = tempfile::tempdir()?;
        let run = || -> Outcome<_> {
            let (moments, start) = (&Moments::default(), Instant::now());
            timed(|| job(Keys { next: 0, moments }, folder.path()))?;
            let (dry, saved) = moments
                .dry
                .get()
                .zip(moments.saved.get())
                .ok_or("it was not suspended")?;
            Ok((dry - start, saved - dry))
        };
        run()?;
        let (restore, save) = run()?;
        saves.push(save);
        restores.push(restore);
        bytes = folder.path().join("checkpoint").metadata()?.len();
    }
    let (save, restore) = (median(saves), median(restores));
    println!(
        "{name}, {KEYS} keys: {:.1} MB, saved in {save:.0?}, restored in {restore:.0?}",
        bytes as f64 / 1e6
    );
    Ok(())
}

fn live_keys() -> Outcome {
    save_and_restore("rolling Sum by u32", |keys, folder| {
        let sums = pipeline! { keys | key_by(|key| *key) | aggregate(Sum) };
        sums.control(&CONTROL)
            .checkpoint(folder, Duration::MAX)
            .for_each(drop)
    })?;
    save_and_restore("tumbling Avg by String", |keys, folder| {
        let averages = pipeline! {
            keys | event_time(|key| *key in ms, max_delay 0s) | key_by(|key| format!("sensor-{key}"))
            | window(tumbling 1h) | aggregate(Avg)
        };
        averages
            .control(&CONTROL)
            .checkpoint(folder, Duration::MAX)
            .for_each(drop)
    })
}
