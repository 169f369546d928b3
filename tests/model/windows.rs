//! Every kind of window, with aggregates that allow each of the engine's shortcuts.

use std::cmp::Reverse;
use std::fmt::Debug;

use fuseline::prelude::*;

use crate::naive::{OnLate, Stream};
use crate::naive_windows::{Fires, Kind, Spec};
use crate::trial::{GRAIN, Line, Outcome, Reading, Trial, check, ms};

pub fn line<V: Debug>(w: Windowed<u32, V>) -> Line {
    (w.key, format!("{} {:?} {:?}", w.window, w.firing, w.value))
}

/// The model's line for a window, whose value `aggregate` makes of its records.
pub fn model_line<V: Debug>(
    w: Windowed<u32, Vec<Reading>>,
    aggregate: impl Fn(&[Reading]) -> V,
) -> Line {
    line(Windowed {
        key: w.key,
        window: w.window,
        firing: w.firing,
        value: aggregate(&w.value),
    })
}

/// Aggregates that may be folded before they reach their key.
#[derive(Debug)]
#[expect(dead_code, reason = "compared as text")]
pub struct Exact {
    pub count: u64,
    pub sum: i64,
    pub max: i32,
}

pub fn exact(records: &[Reading]) -> Exact {
    let values = || records.iter().map(|r| r.vc);
    Exact {
        count: records.len() as u64,
        sum: values().map(i64::from).sum(),
        max: values().max().unwrap(),
    }
}

/// Aggregates that may be put together from panes.
#[derive(Debug)]
#[expect(dead_code, reason = "compared as text")]
struct Paned {
    mean: Option<f64>,
    variance: Option<f64>,
    first: u32,
    last: u32,
    min_by: Reading,
    top: Vec<Reading>,
}

fn paned(records: &[Reading]) -> Paned {
    let levels: Vec<_> = records.iter().filter_map(|r| r.level).collect();
    let count = levels.len() as f64;
    let mean = levels.iter().sum::<f64>() / count;
    let squares: f64 = levels.iter().map(|level| (level - mean).powi(2)).sum();
    let mut top = records.to_vec();
    top.sort_by_key(|r| Reverse(r.vc));
    top.truncate(3);
    Paned {
        mean: (count > 0.0).then_some(mean),
        variance: (count > 1.0).then(|| squares / (count - 1.0)),
        first: records.iter().min_by_key(|r| r.ts).unwrap().serial,
        last: records.iter().min_by_key(|r| Reverse(r.ts)).unwrap().serial,
        min_by: *records.iter().min_by_key(|r| r.vc).unwrap(),
        top,
    }
}

/// Aggregates that a chunk may fold, but only for a pane that it has all to itself so far.
#[derive(Debug)]
#[expect(dead_code, reason = "compared as text")]
struct Floating {
    mean: Option<f64>,
    variance: Option<f64>,
}

fn floating(records: &[Reading]) -> Floating {
    let Paned { mean, variance, .. } = paned(records);
    Floating { mean, variance }
}

/// Aggregates that see each record of each window.
#[derive(Debug)]
#[expect(dead_code, reason = "compared as text")]
struct Listed {
    serials: Vec<u32>,
    distinct: u64,
    quartile: f64,
}

fn listed(records: &[Reading]) -> Listed {
    let mut values: Vec<_> = records.iter().map(|r| f64::from(r.vc)).collect();
    values.sort_by(f64::total_cmp);
    let rank = (values.len() - 1) as f64 * 0.75;
    let (low, high) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    values.dedup();
    Listed {
        serials: records.iter().map(|r| r.serial).collect(),
        distinct: values.len() as u64,
        quartile: low + (high - low) * rank.fract(),
    }
}

fn summed(records: &[Reading]) -> Reading {
    Reading {
        vc: records.iter().map(|r| r.vc).sum(),
        ..records[0]
    }
}

fn highest(records: &[Reading]) -> Reading {
    records
        .iter()
        .copied()
        .reduce(|a, b| if b.level > a.level { b } else { a })
        .unwrap()
}

fn own_gap(reading: &Reading) -> i64 {
    i64::from(reading.vc + 5) * GRAIN
}

/// The pipeline with a window function that matches the model's function of the same name.
macro_rules! ending_in {
    (exact, $($stages:tt)*) => {
        pipeline!($($stages)* | aggregate(Exact { count: Count, sum: Sum, max: Max }))
    };
    (paned, $($stages:tt)*) => {
        pipeline!($($stages)* | aggregate(Paned {
            mean: Avg(level), variance: Variance(level), first: First(serial), last: Last(serial),
            min_by: MinBy(vc), top: TopN(vc, 3)
        }))
    };
    (floating, $($stages:tt)*) => {
        pipeline!($($stages)* | aggregate(Floating { mean: Avg(level), variance: Variance(level) }))
    };
    (listed, $($stages:tt)*) => {
        pipeline!($($stages)* | aggregate(Listed {
            serials: Collect(serial), distinct: CountDistinct(vc), quartile: Quantile(vc, 0.75)
        }))
    };
    (summed, $($stages:tt)*) => { pipeline!($($stages)* | sum(vc)) };
    (highest, $($stages:tt)*) => { pipeline!($($stages)* | max_by(level)) };
}

/// Makes a test of each: the function, the window's stages, and the same window for the model.
macro_rules! windows {
    (|$t:ident, $late:ident| $($name:ident: $function:ident, [$($stages:tt)*], { $($spec:tt)* };)*) => {$(
        #[test]
        #[allow(unused_mut, reason = "few have a branch")]
        fn $name() {
            check(
                &|$t: &Trial| {
                    let spec = Spec { $($spec)*, ..Spec::default() };
                    Stream::timed(&$t.left, $t.delay).window(spec).map(|w| model_line(w, $function))
                },
                &|$t, setting| {
                    let mut $late = Vec::new();
                    let pipeline = ending_in!($function,
                        $t.left.clone() | event_time(max_delay {ms($t.delay)}) | key_by(id) | $($stages)*
                    );
                    Outcome::of(setting, pipeline, line).with_branch($late)
                },
            );
        }
    )*};
}

fn tumbling(t: &Trial) -> Kind {
    Kind::Sliding(t.size, t.size, 0)
}

fn sliding(t: &Trial) -> Kind {
    Kind::Sliding(t.size, t.slide, 0)
}

windows! {
    |t, late|
    tumbling_stops_at_a_late_record: exact,
        [window(tumbling {ms(t.size)}, offset {ms(t.offset)})],
        { kind: Kind::Sliding(t.size, t.size, t.offset) };
    tumbling_drops_late_records: exact,
        [window(tumbling {ms(t.size)}) | on_late(drop)],
        { kind: tumbling(t), on_late: OnLate::Drop };
    tumbling_floats: floating,
        [window(tumbling {ms(t.slide)})],
        { kind: Kind::Sliding(t.slide, t.slide, 0) };
    tumbling_with_lateness: listed,
        [window(tumbling {ms(t.size)}) | allowed_lateness({ms(t.lateness)})
            | on_late(for_each(|r| late.push(r.serial)))],
        { kind: tumbling(t), lateness: t.lateness, on_late: OnLate::Branch };
    tumbling_with_early_firings: paned,
        [window(tumbling {ms(t.size)}) | trigger(every {ms(t.period)})
            | allowed_lateness({ms(t.lateness)})],
        { kind: tumbling(t), fires: Fires::Every(t.period), lateness: t.lateness };
    tumbling_with_a_count_trigger_and_an_evictor: listed,
        [window(tumbling {ms(t.size)}) | trigger(count {t.count}) | evict(older {ms(t.period)})
            | on_late(drop)],
        {
            kind: tumbling(t), fires: Fires::Count(t.count, None), keep_newer: Some(t.period),
            on_late: OnLate::Drop
        };
    sliding_stops_at_a_late_record: exact,
        [window(sliding {ms(t.size)} every {ms(t.slide)}, offset {ms(t.offset)})],
        { kind: Kind::Sliding(t.size, t.slide, t.offset) };
    sliding_drops_late_records: exact,
        [window(sliding {ms(t.size)} every {ms(t.slide)}) | on_late(drop)],
        { kind: sliding(t), on_late: OnLate::Drop };
    sliding_floats: floating,
        [window(sliding {ms(t.size)} every {ms(t.slide)})],
        { kind: sliding(t) };
    sliding_floats_and_ties_in_panes: paned,
        [window(sliding {ms(t.size)} every {ms(t.slide)})
            | on_late(for_each(|r| late.push(r.serial)))],
        { kind: sliding(t), on_late: OnLate::Branch };
    sliding_sum_keeps_the_first_record: summed,
        [window(sliding {ms(t.size)} every {ms(t.slide)}) | on_late(drop)],
        { kind: sliding(t), on_late: OnLate::Drop };
    sliding_max_by_skips_none: highest,
        [window(sliding {ms(t.size)} every {ms(t.slide)}) | on_late(drop)],
        { kind: sliding(t), on_late: OnLate::Drop };
    sliding_with_lateness: listed,
        [window(sliding {ms(t.size)} every {ms(t.slide)}) | allowed_lateness({ms(t.lateness)})],
        { kind: sliding(t), lateness: t.lateness };
    sliding_with_purging_early_firings: exact,
        [window(sliding {ms(t.size)} every {ms(t.slide)}) | trigger(every {ms(t.period)}, purge)
            | allowed_lateness({ms(t.lateness)}) | on_late(drop)],
        {
            kind: sliding(t), fires: Fires::Every(t.period), purges: true, lateness: t.lateness,
            on_late: OnLate::Drop
        };
    session_stops_at_a_late_record: paned,
        [window(session {ms(t.size)})],
        { kind: Kind::Session(t.size) };
    session_from_panes: exact,
        [window(session {ms(t.size)})],
        { kind: Kind::Session(t.size) };
    session_with_own_gaps_and_lateness: listed,
        [window(session |r| ms(own_gap(r))) | allowed_lateness({ms(t.lateness)})
            | on_late(for_each(|r| late.push(r.serial)))],
        { kind: Kind::OwnGap(own_gap), lateness: t.lateness, on_late: OnLate::Branch };
    session_with_purging_early_firings: paned,
        [window(session {ms(t.size)}) | trigger(every {ms(t.period)}, purge)
            | allowed_lateness({ms(t.lateness)}) | on_late(drop)],
        {
            kind: Kind::Session(t.size), fires: Fires::Every(t.period), purges: true,
            lateness: t.lateness, on_late: OnLate::Drop
        };
    session_with_a_count_trigger_and_an_evictor: summed,
        [window(session {ms(t.size)}) | trigger(count {t.step}) | evict(count {t.count})
            | on_late(drop)],
        {
            kind: Kind::Session(t.size), fires: Fires::Count(t.step, None),
            keep_last: Some(t.count), on_late: OnLate::Drop
        };
    count: paned,
        [window(count {t.count})],
        { fires: Fires::Count(t.count, None), purges: true };
    count_sliding: listed,
        [window(count {t.count} every {t.step})],
        { fires: Fires::Count(t.step, None), keep_last: Some(t.count) };
    count_with_a_timeout: listed,
        [window(count {t.count}, timeout {ms(t.period)})],
        { fires: Fires::Count(t.count, Some(t.period)), purges: true };
    global: listed,
        [window(global) | trigger(count {t.count})],
        { fires: Fires::Count(t.count, None) };
}
