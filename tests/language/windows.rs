use std::time::Duration;

use fuseline::{Action, Trigger, TriggerContext};

use super::*;

macro_rules! sums {
    ($($stages:tt)*) => {
        pipeline!(sample() | event_time(max_delay 0s) | key_by(id) | $($stages)* | aggregate(Sum))
    };
}

#[test]
fn time_windows() {
    let (two, five) = (Duration::from_secs(2), Duration::from_secs(5));
    assert_eq!(
        windows(sums!(window(tumbling 5000ms))),
        "[a 0..5 40, b 0..5 5, a 5..10 20]"
    );
    assert_eq!(
        windows(sums!(window(tumbling 1h30m, offset -8h))),
        "[a -1800..3600 60, b -1800..3600 5]"
    );
    assert_eq!(
        windows(sums!(window(tumbling { five }, offset - { two }))),
        "[a -2..3 10, b -2..3 5, a 3..8 50]"
    );
    assert_eq!(
        values(sums!(window(sliding 10s every 5s))),
        "[40, 5, 60, 5, 20]"
    );
    assert_eq!(
        values(sums!(window(sliding {five * 2} every {five}, offset 1s))),
        "[40, 5, 60, 5, 20]"
    );
    assert_eq!(
        windows(sums!(window(session 2.5s))),
        "[b 2..4 5, a 1..5 40, a 6..8 20]"
    );
    assert_eq!(
        values(sums!(window(session | r | two * r.id.len() as u32))),
        "[5, 40, 20]"
    );
}

#[test]
fn calendar_windows() {
    let (zone, day) = (String::from("Asia/Tokyo"), Duration::from_secs(86_400));
    let first = |shown: String| shown.split(',').next().unwrap().to_owned();
    assert_eq!(
        first(windows(sums!(window(tumbling 1d, zone "Europe/Berlin")))),
        "[a -3600..82800 60"
    );
    assert_eq!(
        first(windows(sums!(window(tumbling {day}, zone {&zone})))),
        "[a -32400..54000 60"
    );
    assert_eq!(
        first(windows(sums!(window(tumbling 1w)))),
        "[a -259200..345600 60"
    );
    assert_eq!(
        first(windows(sums!(window(tumbling 1mo, zone "UTC")))),
        "[a 0..2678400 60"
    );
}

#[test]
fn count_windows() {
    let two = 2_i64;
    assert_eq!(values(sums!(window(count 2))), "[40]");
    assert_eq!(
        values(sums!(window(count {two} every 1))),
        "[10, 5, 40, 50]"
    );
    assert_eq!(values(sums!(window(count 9, timeout 10s))), "[60, 5]");
}

#[test]
fn a_count_windows_result_has_the_time_of_the_record_that_filled_it() {
    let seconds = pipeline!(sums!(window(count 2)) | window_all(tumbling 1s) | aggregate(Count));
    assert_eq!(windows(seconds), "[() 3..4 1]");
}

#[test]
fn triggers_and_evictors() {
    struct Above(i32);
    impl Trigger<Reading> for Above {
        type State = ();

        fn on_record(&self, (): &mut (), reading: &Reading, _: &mut TriggerContext) -> Action {
            if reading.vc > self.0 {
                Action::Fire
            } else {
                Action::Continue
            }
        }
    }
    assert_eq!(
        values(sums!(window(global) | trigger(count 1, purge))),
        "[10, 5, 30, 20]"
    );
    assert_eq!(
        values(sums!(window(global) | trigger(watermark) | evict(count 2))),
        "[50, 5]"
    );
    assert_eq!(
        values(sums!(window(tumbling 1m) | evict(older 4s))),
        "[50, 5]"
    );
    assert_eq!(
        values(sums!(window(tumbling 10s) | trigger(every 5s))),
        "[60, 5, 60, 5]"
    );
    let input = sample();
    let custom =
        pipeline!(&input | window_all(global) | trigger({ Above(25) }, purge) | aggregate(Sum));
    assert_eq!(values(custom), "[45, 20]");
}

#[test]
fn late_records() {
    #[derive(Event)]
    struct NotClone(#[event(time in s)] i64);
    let (input, mut late) = (readings("a@1=1 a@6=1 a@2=1 a@9=1 a@3=1"), Vec::new());
    let counts = pipeline! {
        &input | event_time(max_delay 0s) | key_by(id)
        | window(tumbling 5s) | allowed_lateness(2s) | on_late(for_each(|r| late.push(r.ts))) | aggregate(Count)
    };
    assert_eq!(values(counts), "[1, 2, 2]");
    let counts = pipeline! {
        [1, 20, 2].map(NotClone) | event_time(max_delay 0s)
        | window_all(sliding 2s every 1s) | on_late(for_each(|r| late.push(r.0))) | aggregate(Count)
    };
    assert_eq!(values(counts), "[1, 1, 1, 1]");
    assert_eq!(late, [3, 2]);
    let counts = pipeline!(&input | event_time(max_delay 0s) | window_all(tumbling 5s) | on_late(drop) | aggregate(Count));
    assert_eq!(values(counts), "[1, 2]");
}

#[test]
fn window_functions() {
    let times = pipeline!(sample() | key_by(id) | window(tumbling 5s) | process(|id, window, records, out| {
        out.emit((id.clone(), window.end.as_millis(), records.len()));
    }));
    assert_eq!(shown(times), "[(a, 5000, 2), (b, 5000, 1), (a, 10000, 1)]");
    let hot = pipeline!(sample() | key_by(id) | window(tumbling 5s) | aggregate(Avg, |id, _, avg, out| {
        if avg > 10.0 {
            out.emit(id.clone());
        }
    }));
    assert_eq!(shown(hot), "[a, a]");
    let silent = pipeline!(sample() | window_all(count 2) | process(|_, _, _, _| {}));
    assert_eq!(shown(silent), "[]");
    let best = pipeline! {
        sample() | key_by(id) | window(tumbling 5s) | sum(vc)
        | map(|w| (w.key, w.value.vc)) | window_all(tumbling 5s) | reduce(|a, b| a.min(b))
    };
    assert_eq!(windows(best), "[() 0..5 (a, 40), () 5..10 (a, 20)]");
}

#[test]
fn a_bad_value_at_run_time_is_an_error() {
    let (zero, negative) = (Duration::ZERO, -3);
    assert!(failure(sums!(window(tumbling { zero }))).contains("zero"));
    assert!(failure(sums!(window(sliding {zero} every {zero}))).contains("zero"));
    assert!(failure(sums!(window(count { negative }))).contains("zero or less"));
    assert!(failure(sums!(window(tumbling 1d, zone { "Mars/Olympus" }))).contains("Mars/Olympus"));
    assert!(
        failure(pipeline!(
            sample() | key_by(id) | aggregate(TopN(vc, negative))
        ))
        .contains("TopN")
    );
}
