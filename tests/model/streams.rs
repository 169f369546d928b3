//! Pipelines with several inputs, several keyed stages, or a branch.

use std::collections::BTreeSet;

use fuseline::ErrorKind;
use fuseline::prelude::*;

use crate::naive::{OnLate, Stream};
use crate::naive_windows::{Kind, Spec};
use crate::trial::{Line, Outcome, Reading, Trial, check, ms};
use crate::windows::{Exact, exact, line, model_line};

fn spec(kind: Kind, on_late: OnLate) -> Spec {
    Spec {
        kind,
        on_late,
        ..Spec::default()
    }
}

fn tumbling(size: i64, on_late: OnLate) -> Spec {
    spec(Kind::Sliding(size, size, 0), on_late)
}

fn both_inputs(t: &Trial) -> Stream<Reading> {
    Stream::timed(&t.left, t.delay).union(Stream::timed(&t.right, t.period))
}

fn left(t: &Trial) -> impl TimedPipeline<Item = Reading> {
    pipeline!(t.left.clone() | event_time(max_delay {ms(t.delay)}))
}

fn right(t: &Trial) -> impl TimedPipeline<Item = Reading> {
    pipeline!(t.right.clone() | event_time(max_delay {ms(t.period)}))
}

fn serials(records: &[Reading]) -> Vec<u32> {
    records.iter().map(|r| r.serial).collect()
}

/// All under one key, so that the whole order is compared.
fn in_order(reading: Reading) -> Line {
    (0, reading.serial.to_string())
}

#[test]
fn union_reads_the_input_that_is_behind() {
    check(&|t| both_inputs(t).map(in_order), &|t, setting| {
        Outcome::of(setting, pipeline!(left(t) | union(right(t))), in_order)
    });
}

#[test]
fn union_then_window() {
    check(
        &|t| {
            both_inputs(t)
                .window(tumbling(t.size, OnLate::Fail))
                .map(|w| model_line(w, exact))
        },
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | union(right(t)) | key_by(id) | window(tumbling {ms(t.size)})
                | aggregate(Exact { count: Count, sum: Sum, max: Max })
            };
            Outcome::of(setting, pipeline, line)
        },
    );
}

#[test]
fn outer_join_in_sliding_windows() {
    let pairs = |w: Windowed<u32, Vec<Reading>>| {
        let side = |is_right| {
            let records: Vec<_> = w
                .value
                .iter()
                .filter(|r| r.is_right == is_right)
                .map(|&r| Some(r))
                .collect();
            if records.is_empty() {
                vec![None]
            } else {
                records
            }
        };
        let pairs = side(false)
            .into_iter()
            .flat_map(|a| side(true).into_iter().map(move |b| (a, b)));
        pairs
            .map(|pair| model_line(w.clone(), |_| pair))
            .collect::<Vec<_>>()
    };
    let windows = |t: &Trial| spec(Kind::Sliding(2 * t.slide, t.slide, 0), OnLate::Drop);
    check(
        &|t| both_inputs(t).window(windows(t)).flat_map(pairs),
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | key_by(id)
                | outer_join(pipeline!(right(t) | key_by(id)), sliding {ms(2 * t.slide)} every {ms(t.slide)})
                | on_late(drop)
            };
            Outcome::of(setting, pipeline, line)
        },
    );
}

#[test]
fn co_group_in_sessions_of_one_mixed_stream() {
    // Sessions that merge keep their records one session after the other.
    let set = |records: &[Reading]| BTreeSet::from_iter(serials(records));
    let sides = |w: Windowed<u32, Vec<Reading>>| {
        let (right, left): (Vec<_>, Vec<_>) = w.value.iter().partition(|r| r.vc > 0);
        (
            w.key,
            format!("{} {:?} {:?}", w.window, set(&left), set(&right)),
        )
    };
    check(
        &|t| {
            Stream::timed(&t.left, t.delay)
                .window(spec(Kind::Session(t.slide), OnLate::Drop))
                .map(sides)
        },
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | map(|r| if r.vc > 0 { Either::Right(r) } else { Either::Left(r) })
                | key_by(|either| match either { Either::Left(r) | Either::Right(r) => r.id })
                | co_group(session {ms(t.slide)}, |id, window, left, right, out| {
                    out.emit((*id, format!("{window} {:?} {:?}", set(left), set(right))));
                })
                | on_late(drop)
            };
            Outcome::of(setting, pipeline, |line| line)
        },
    );
}

#[test]
fn interval_join() {
    let line = |(a, b): (Reading, Option<Reading>)| {
        (a.id, format!("{} {:?}", a.serial, b.map(|b| b.serial)))
    };
    check(
        &|t| {
            both_inputs(t)
                .interval_join(-300, 800, OnLate::Branch)
                .map(line)
        },
        &|t, setting| {
            let mut late = Vec::new();
            let pipeline = pipeline! {
                left(t) | key_by(id) | left_join(pipeline!(right(t) | key_by(id)), between -300ms..=800ms)
                | on_late(for_each(|(Either::Left(r) | Either::Right(r))| late.push(r.serial)))
            };
            Outcome::of(setting, pipeline, line).with_branch(late)
        },
    );
    check(
        &|t| {
            both_inputs(t)
                .interval_join(200, 900, OnLate::Fail)
                .map(line)
        },
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | key_by(id) | left_join(pipeline!(right(t) | key_by(id)), between 200ms..=900ms)
            };
            Outcome::of(setting, pipeline, line)
        },
    );
}

#[test]
fn corrections_can_be_late_for_the_next_window() {
    let model = |t: &Trial| {
        let first = Spec {
            lateness: t.lateness,
            ..tumbling(t.slide, OnLate::Drop)
        };
        let sums = Stream::timed(&t.left, t.delay).window(first);
        let sums = sums.map(|w| Reading {
            id: w.key % 2,
            vc: exact(&w.value).sum as i32,
            ..w.value[0]
        });
        sums.window(tumbling(t.size, OnLate::Fail))
            .map(|w| model_line(w, exact))
    };
    check(&model, &|t, setting| {
        let pipeline = pipeline! {
            left(t) | key_by(id) | window(tumbling {ms(t.slide)})
            | allowed_lateness({ms(t.lateness)}) | on_late(drop) | sum(vc)
            | map(|w| Reading { id: w.key % 2, ..w.value })
            | key_by(id) | window(tumbling {ms(t.size)})
            | aggregate(Exact { count: Count, sum: Sum, max: Max })
        };
        Outcome::of(setting, pipeline, line)
    });
}

#[test]
fn filtered_and_multiplied_records_keep_their_places() {
    let copies = |r: Reading| std::iter::repeat_n(r, r.vc.max(0) as usize);
    check(
        &|t| {
            Stream::timed(&t.left, t.delay)
                .flat_map(copies)
                .window(tumbling(t.size, OnLate::Fail))
                .map(|w| model_line(w, exact))
        },
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | flat_map(copies) | key_by(id) | window(tumbling {ms(t.size)})
                | aggregate(Exact { count: Count, sum: Sum, max: Max })
            };
            Outcome::of(setting, pipeline, line)
        },
    );
}

#[test]
fn sort_by_time() {
    check(
        &|t| {
            Stream::timed(&t.left, t.delay)
                .sort_by_time(OnLate::Branch)
                .map(in_order)
        },
        &|t, setting| {
            let mut late = Vec::new();
            let pipeline =
                pipeline!(left(t) | sort_by_time | on_late(for_each(|r| late.push(r.serial))));
            Outcome::of(setting, pipeline, in_order).with_branch(late)
        },
    );
}

#[test]
fn take_ends_the_input_of_a_window() {
    check(
        &|t| {
            Stream::timed(&t.left, t.delay)
                .take(9 * t.count)
                .window(tumbling(t.size, OnLate::Fail))
                .map(|w| model_line(w, serials))
        },
        &|t, setting| {
            let pipeline = pipeline! {
                left(t) | take({9 * t.count}) | key_by(id) | window(tumbling {ms(t.size)})
                | aggregate(Collect(serial))
            };
            Outcome::of(setting, pipeline, line).without_counts()
        },
    );
}

#[test]
fn take_forgives_a_late_record_after_it() {
    check(
        &|t| {
            Stream::timed(&t.left, t.delay)
                .sort_by_time(OnLate::Fail)
                .take(9 * t.count)
                .map(in_order)
        },
        &|t, setting| {
            let pipeline = pipeline!(left(t) | sort_by_time | take({ 9 * t.count }));
            Outcome::of(setting, pipeline, in_order).without_counts()
        },
    );
}

#[test]
fn a_branch_stops_where_the_main_line_fails() {
    let model = |t: &Trial| {
        let windows = |stream: Stream<Reading>| stream.window(tumbling(t.size, OnLate::Fail));
        let late_at = windows(Stream::timed(&t.left, t.delay))
            .failure
            .map(|(_, place)| place);
        windows(Stream::timed(&t.left, t.delay).tee(late_at)).map(|w| model_line(w, <[_]>::len))
    };
    check(&model, &|t, setting| {
        let mut copies = Vec::new();
        let pipeline = pipeline! {
            left(t) | tee(map(|r| r.serial) | for_each(|serial| copies.push(serial)))
            | key_by(id) | window(tumbling {ms(t.size)}) | aggregate(Count)
        };
        Outcome::of(setting, pipeline, line).with_branch(copies)
    });
}

#[test]
fn a_branch_stops_where_a_union_fails() {
    let model = |t: &Trial| {
        let mut copies = Vec::new();
        let mut sorted = both_inputs(t).sort_by_time(OnLate::Fail);
        let late = both_inputs(t)
            .sort_by_time(OnLate::Branch)
            .branch
            .first()
            .copied();
        for serial in serials(&both_inputs(t).values()) {
            copies.push(serial);
            if Some(serial) == late {
                break;
            }
        }
        sorted.branch = copies;
        sorted.map(in_order)
    };
    check(&model, &|t, setting| {
        let mut copies = Vec::new();
        let pipeline = pipeline!(
            left(t) | union(right(t)) | tee(for_each(|r| copies.push(r.serial))) | sort_by_time
        );
        Outcome::of(setting, pipeline, in_order).with_branch(copies)
    });
}

/// `take` stops the branch too, also where records have left their input's order or share a cause.
#[test]
fn a_branch_stops_with_a_take() {
    let model = |t: &Trial| {
        let windows = Stream::timed(&t.left, t.delay).map(|r| Reading { id: 0, ..r });
        let windows = windows.window(tumbling(t.size, OnLate::Drop));
        let mut taken = windows.flat_map(|w| w.value).take(9 * t.count);
        taken.branch = serials(&taken.values());
        taken.map(in_order)
    };
    check(&model, &|t, setting| {
        let mut copies = Vec::new();
        let pipeline = pipeline! {
            left(t) | window_all(tumbling {ms(t.size)}) | on_late(drop)
            | process(|_, _, records, out| records.iter().for_each(|&r| out.emit(r)))
            | tee(for_each(|r| copies.push(r.serial))) | take({9 * t.count})
        };
        Outcome::of(setting, pipeline, in_order)
            .without_counts()
            .with_branch(copies)
    });
}

#[test]
fn a_branch_of_sorted_records_stops_where_the_main_line_fails() {
    let model = |t: &Trial| {
        let sorted = || Stream::timed(&t.left, t.delay).sort_by_time(OnLate::Drop);
        let stop = sorted()
            .events
            .into_iter()
            .find(|event| event.record.is_some_and(is_fatal));
        let good = sorted()
            .values()
            .into_iter()
            .take_while(|&r| !is_fatal(r))
            .count();
        let mut out = sorted();
        out.branch = serials(&out.values()).into_iter().take(good + 1).collect();
        out.failure = stop.map(|event| (ErrorKind::BadRow, event.place));
        let mut index = 0..;
        out.flat_map(|r| (index.next() < Some(good)).then(|| in_order(r)))
    };
    check(&model, &|t, setting| {
        let mut copies = Vec::new();
        let pipeline = pipeline! {
            left(t) | sort_by_time | on_late(drop) | tee(for_each(|r| copies.push(r.serial)))
            | try_map(|r| if is_fatal(r) { Err("fatal") } else { Ok(r) })
        };
        Outcome::of(setting, pipeline, in_order).with_branch(copies)
    });
}

fn is_fatal(reading: Reading) -> bool {
    reading.serial % 50 == 48
}
