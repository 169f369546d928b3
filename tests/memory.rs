//! What runs allocate, as a counting allocator sees it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fuseline::__private::{Strategy, Tuning};
use fuseline::prelude::*;

struct Counting;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call is passed on to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `alloc` had the pointer from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The counters are the process's, so the tests take turns.
fn alone() -> impl Sized {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock()
}

struct Usage {
    calls: usize,
    peak_bytes: usize,
    results: usize,
}

fn measure(pipeline: impl Pipeline<Item: Send>, partitions: usize, strategy: Strategy) -> Usage {
    let tuning = Tuning {
        chunk: Some(4096),
        partitions: Some(partitions),
        strategy: Some(strategy),
    };
    let (calls, live) = (CALLS.load(Relaxed), LIVE.load(Relaxed));
    PEAK.store(live, Relaxed);
    let summary = pipeline.threads(2).tuning(tuning).for_each(drop).unwrap();
    Usage {
        calls: CALLS.load(Relaxed) - calls,
        peak_bytes: PEAK.load(Relaxed) - live,
        results: summary.records_out as usize,
    }
}

#[derive(Clone, Event)]
struct Reading {
    number: u32,
    name: String,
    #[event(time in ms)]
    ts: i64,
    #[event(value)]
    vc: i32,
}

#[test]
fn nothing_is_allocated_per_record() {
    const RECORDS: usize = 60_000;
    let _turn = alone();
    let reading = |index: u32| Reading {
        number: index % 7,
        name: format!("sensor {}", index % 5),
        ts: index.into(),
        vc: (index * 7919 % 1009) as i32,
    };
    let rows: Vec<_> = (0..RECORDS as u32).map(reading).collect();
    macro_rules! check {
        ($head:expr, $($stages:tt)*) => {
            for (partitions, strategy) in [(1, Strategy::Direct), (4, Strategy::Scatter), (4, Strategy::Combine)] {
                let head = $head;
                let Usage { calls, results, .. } = measure(pipeline!(head | $($stages)*), partitions, strategy);
                assert!(results > 0 && calls < RECORDS / 15, "{calls} allocations with {strategy:?} for {}", stringify!($($stages)*));
            }
        };
    }
    check!(
        &rows,
        filter(|r| r.vc > 3) | flat_map(|r, out| (0..2).for_each(|n| out.emit(r.vc + n)))
    );
    check!(&rows, key_by(number) | aggregate(Sum));
    check!(&rows, event_time(max_delay 0s) | key_by(number) | window(tumbling 20s) | aggregate(Avg));
    check!(&rows, event_time(max_delay 0s) | key_by(name) | window(sliding 40s every 20s) | aggregate(Avg));
    check!(&rows, key_by(name, number) | window(tumbling 20s) | aggregate(Count));
    check!(&rows, key_by(|r| &r.name) | window(session 1s) | sum(vc));
    check!(&rows, key_by(number) | window(tumbling 20s) | aggregate(last: Last(name), top: TopN(vc, 3)));
    check!(rows.clone(), key_by(name) | window(tumbling 20s) | max_by(ts));
    check!(rows.clone(), key_by(name, number) | window(tumbling 20s) | reduce(|a, _| a));
    check!(
        rows.clone(),
        key_by(name)
            | process(|_, seen: &mut u32, r, ctx| {
                *seen += 1;
                ctx.emit(r)
            })
    );
}

/// One record for each key, a millisecond apart.
fn passers_by(count: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..count).map(|index| (index, index))
}

#[test]
fn a_million_keys_in_a_million_windows_take_memory_by_the_record() {
    const RECORDS: usize = 1_000_000;
    let _turn = alone();
    let sparse = pipeline! {
        passers_by(RECORDS as u32) | event_time(1 in ms) | key_by(0) | window(tumbling 1ms) | aggregate(Count)
    };
    let Usage {
        peak_bytes,
        results,
        ..
    } = measure(sparse, 1, Strategy::Direct);
    assert_eq!(results, RECORDS);
    assert!(
        peak_bytes < 600 * RECORDS,
        "{} bytes per record",
        peak_bytes / RECORDS
    );
}

#[test]
fn keys_that_never_come_back_leave_nothing() {
    const KEYS: u32 = 200_000;
    let _turn = alone();
    macro_rules! check {
        ($($stages:tt)*) => {{
            let pipeline = pipeline!(passers_by(KEYS) | event_time(1 in ms, max_delay 0s) | $($stages)*);
            let Usage { peak_bytes, results, .. } = measure(pipeline, 1, Strategy::Direct);
            // Less than the keys alone would take.
            assert!(results >= KEYS as usize && peak_bytes < 4 * KEYS as usize, "{peak_bytes} bytes for {}", stringify!($($stages)*));
        }};
    }
    check!(key_by(0) | window(tumbling 100ms) | allowed_lateness(100ms) | aggregate(Count));
    check!(key_by(0) | window(sliding 200ms every 100ms) | aggregate(Count));
    check!(key_by(0) | window(session 100ms) | aggregate(Count));
    check!(key_by(0) | window(count 2, timeout 100ms) | aggregate(Count));
    check!(key_by(0, ttl 100ms) | aggregate(Count));
    check!(
        key_by(0)
            | process(
                |_, _: &mut u8, _, ctx| ctx.set_timer(ctx.time() + Duration::from_millis(100)),
                on_timer | _,
                _,
                _,
                ctx | {
                    ctx.emit(());
                    ctx.clear()
                }
            )
    );
}

#[test]
fn the_last_sliding_windows_do_not_hold_all_their_results_at_once() {
    const KEYS: usize = 2_000;
    const WINDOWS: usize = 600;
    let _turn = alone();
    let counts = pipeline! {
        (0..KEYS).map(|key| (key, 0)) | event_time(1 in s) | key_by(0)
        | window(sliding 10m every 1s) | aggregate(Count)
    };
    let Usage {
        peak_bytes,
        results,
        ..
    } = measure(counts, 4, Strategy::Scatter);
    assert_eq!(results, KEYS * WINDOWS);
    assert!(
        peak_bytes < results * size_of::<Windowed<usize, u64>>(),
        "{peak_bytes} bytes"
    );
}
