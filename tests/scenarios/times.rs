//! Units, ranges, zones and wrong clocks.

use std::time::{Duration, SystemTime};

use fuseline::ErrorKind;
use fuseline::prelude::*;
use jiff::civil::date;

use crate::rig::{assert_says, brief, failing, readings, second, secs};
use crate::settings::Setting;

/// The event time that `event_time($time)` gives each of `$values`, which it reads as field `0`.
macro_rules! times {
    ($values:expr, $($time:tt)*) => {
        pipeline! {
            $values.map(|value| (value,)) | event_time($($time)*) | key_by(|_| ())
            | process(|_, _: &mut (), _, ctx| ctx.emit(ctx.time().to_string()))
        }
    };
}

#[test]
fn windows_before_1970_start_below_their_records() {
    let counts = pipeline!(readings("a@-7 a@-5 a@-1") | key_by(id) | window(tumbling 5s) | aggregate(Count) | map(brief));
    assert_eq!(counts.collect().unwrap(), [('a', -10, 1), ('a', -5, 2)]);
}

#[test]
fn every_type_of_time_gives_the_same_instant() {
    let expected = ["2023-11-14T22:13:20.1Z"];
    let instant: jiff::Timestamp = expected[0].parse().unwrap();
    assert_eq!(
        times!([1_700_000_000_100_u64], 0 in ms).collect().unwrap(),
        expected
    );
    assert_eq!(
        times!([Some(1_700_000_000.1_f64)], 0 in s)
            .collect()
            .unwrap(),
        expected
    );
    assert_eq!(
        times!(
            [SystemTime::UNIX_EPOCH + Duration::from_millis(1_700_000_000_100)],
            0
        )
        .collect()
        .unwrap(),
        expected
    );
    assert_eq!(times!([instant], 0).collect().unwrap(), expected);
    let wall_clock = date(2023, 11, 14).at(17, 13, 20, 100_000_000);
    assert_eq!(
        times!([wall_clock], 0 in "America/New_York")
            .collect()
            .unwrap(),
        expected
    );
}

#[test]
fn the_wrong_unit_is_a_bad_row_that_suggests_the_right_one() {
    let (before, error) = failing(times!([0, 1_700_000_000_000_000_i64], 0 in ms));
    assert_eq!((before.len(), error.kind()), (1, ErrorKind::BadRow));
    assert_says(error, &["record 2", "1700000000000000 ms", "`in us`"]);
    assert_says(failing(times!([Some(f64::NAN)], 0 in s)).1, &["NaN"]);
    assert_says(failing(times!([None::<f64>], 0 in s)).1, &["no time"]);
}

#[test]
fn times_reach_from_1678_to_2261() {
    let (good, error) = failing(times!(
        [date(1678, 1, 1), date(2261, 12, 31), date(2262, 1, 1)],
        0
    ));
    assert_eq!(good, ["1678-01-01T00:00:00Z", "2261-12-31T00:00:00Z"]);
    assert_says(error, &["record 3", "2262-01-01", "1678 to 2261"]);
}

#[test]
fn an_unknown_zone_is_refused_before_the_first_record() {
    let (_, error) = failing(times!([Timestamp::MIN; 0], 0 in {"Europe/Atlantis"}));
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_says(error, &["Europe/Atlantis"]);
}

/// The start and length in hours of each window, for a record every ten minutes around `$time`.
macro_rules! local {
    ($time:expr, $($window:tt)*) => {{
        let middle = Timestamp::from_millis($time.parse::<jiff::Timestamp>().unwrap().as_millisecond());
        let times = (0..12).map(|step| (middle - secs(3600) + secs(600 * step),));
        let windows = pipeline!(times | event_time(0) | window_all($($window)*) | aggregate(Count));
        let hours = |w: Window| w.end.duration_since(w.start).as_secs() / 3600;
        let windows = windows.collect().unwrap().into_iter();
        windows.map(|w| format!("{} {}h", w.window.start, hours(w.window))).collect::<Vec<_>>()
    }};
}

#[test]
fn local_days_follow_daylight_saving() {
    let days = |time: &str, zone: &str| local!(time, tumbling 1d, zone {zone});
    assert_eq!(
        days("2018-10-28T12:00Z", "Europe/Copenhagen"),
        ["2018-10-27T22:00:00Z 25h"]
    );
    assert_eq!(
        days("2018-03-25T12:00Z", "Europe/Copenhagen"),
        ["2018-03-24T23:00:00Z 23h"]
    );
    // Midnight is skipped, and midnight comes twice.
    assert_eq!(
        days("2017-10-15T03:00Z", "America/Sao_Paulo"),
        ["2017-10-14T03:00:00Z 24h", "2017-10-15T03:00:00Z 23h"]
    );
    assert_eq!(
        days("2006-10-29T02:30Z", "America/St_Johns"),
        ["2006-10-28T02:30:00Z 24h", "2006-10-29T02:30:00Z 25h"]
    );
    // Samoa had no 30 December 2011.
    assert_eq!(
        days("2011-12-30T10:00Z", "Pacific/Apia"),
        ["2011-12-29T10:00:00Z 24h", "2011-12-30T10:00:00Z 24h"]
    );
}

#[test]
fn local_weeks_start_on_monday_and_months_on_the_first() {
    assert_eq!(
        local!("2018-10-28T12:00Z", tumbling 1w, zone "Europe/Berlin"),
        ["2018-10-21T22:00:00Z 169h"]
    );
    assert_eq!(
        local!("1968-02-29T12:00Z", tumbling 1mo, zone "UTC"),
        ["1968-02-01T00:00:00Z 696h"]
    );
    assert_eq!(
        local!("2024-02-10T12:00Z", tumbling 3mo, zone "Europe/Berlin"),
        ["2023-12-31T23:00:00Z 2183h"]
    );
}

fn guarded(text: &str) -> (Vec<(char, i64, u64)>, Vec<u64>) {
    let mut bad = Vec::new();
    let counts = pipeline! {
        live(readings(text)) | event_time(max_jump 60s)
        | on_error(for_each(|row| bad.push(row.place.number())))
        | key_by(id) | window(tumbling 5s) | aggregate(Count) | map(brief)
    };
    (counts.collect().unwrap(), bad)
}

#[test]
fn one_wrong_clock_does_not_make_the_rest_late() {
    assert_eq!(guarded("a@1 a@7200 a@2"), (vec![('a', 0, 2)], vec![2]));
    assert_eq!(
        guarded("a@7200 a@1 a@2"),
        (vec![('a', 0, 2), ('a', 7200, 1)], vec![])
    );
}

#[test]
fn a_real_gap_passes() {
    assert_eq!(
        guarded("a@1 a@7200 a@7201"),
        (vec![('a', 0, 1), ('a', 7200, 2)], vec![])
    );
}

#[test]
fn a_month_of_silence_in_tiny_windows_costs_nothing() {
    let counts = pipeline! {
        readings("a@0 a@2592000") | event_time(max_delay 0s) | key_by(id)
        | window(sliding 2ms every 1ms) | aggregate(Count)
    };
    assert_eq!(counts.collect().unwrap().len(), 4);
}

#[test]
fn a_left_join_gives_the_pair_and_no_unmatched_row() {
    let right = pipeline!(live(readings("a@19 b@40")) | event_time(max_delay 0s));
    let pairs = pipeline! {
        live(readings("a@17 b@30")) | event_time(max_delay 0s) | key_by(id)
        | left_join(pipeline!(right | key_by(id)), between -3s..=3s)
        | map(|(a, b)| (a.ts, b.map(|b| b.ts)))
    };
    assert_eq!(pairs.collect().unwrap(), [(17, Some(19)), (30, None)]);
}

#[test]
fn a_timer_that_rearms_for_ever_does_not_hang_the_end() {
    let mut first = None;
    let summary = pipeline! {
        readings("a@1") | event_time(max_delay 0s) | key_by(id)
        | process(
            |_, _: &mut (), _, ctx| ctx.set_timer(ctx.time() + secs(1)),
            on_timer |_, _, time, ctx| {
                ctx.emit(second(time));
                ctx.set_timer(time + Duration::from_secs(1));
            }
        )
        | for_each(|time| _ = first.get_or_insert(time))
    }
    .run();
    assert_eq!((first, summary.unwrap().abandoned_timers), (Some(2), 1));
}

#[test]
fn keys_that_come_late_to_a_sliding_window_keep_their_order() {
    // In one of these, a chunk starts with the late rows.
    for before in 1..8 {
        let rows = readings(&format!("{} a@17 k@16 j@17 k@17", "z@20 ".repeat(before)));
        for setting in Setting::all() {
            let counts = pipeline! {
                rows.clone() | event_time(max_delay 0s) | key_by(id) | window(sliding 10s every 1s) | on_late(drop)
                | aggregate(Count)
            };
            let results = setting.apply(counts).collect().unwrap();
            let keys = String::from_iter(results.iter().take(4).map(|w| w.key));
            assert_eq!(keys, "zakj", "{setting:?}");
        }
    }
}
