use std::time::{Duration, SystemTime};

use super::*;

/// The times of its records, in milliseconds.
fn times<T: Send>(input: impl TimedPipeline<Item = T>) -> String {
    shown(pipeline!(
        input | key_by(|_| ()) | process(|_, _, _, ctx| ctx.emit(ctx.time().as_millis()))
    ))
}

#[test]
fn units_and_types() {
    fn stamp(reading: &Reading) -> Timestamp {
        Timestamp::from_millis(reading.ts)
    }
    assert_eq!(
        times(pipeline!([(2_000_000,)] | event_time(0 in us))),
        "[2000]"
    );
    assert_eq!(
        times(pipeline!([(2_000_000,)] | event_time(0 in ns))),
        "[2]"
    );
    assert_eq!(
        times(pipeline!([(-2,)] | event_time(|r| &r.0 in ms))),
        "[-2]"
    );
    assert_eq!(
        times(pipeline!(&sample()[..1] | event_time({ stamp }))),
        "[1]"
    );
    assert_eq!(
        times(pipeline!([(SystemTime::UNIX_EPOCH,)] | event_time(0))),
        "[0]"
    );
}

#[test]
fn zones() {
    #[derive(Event)]
    struct Trip<T> {
        #[event(time in "America/New_York")]
        pickup: Timestamp,
        #[event(value)]
        fare: T,
    }
    let trips = || {
        [Trip {
            pickup: Timestamp::from_millis(0),
            fare: 1.5,
        }]
    };
    assert_eq!(
        windows(pipeline!(trips() | window_all(tumbling 1s) | aggregate(Avg))),
        "[() 18000..18001 1.5]"
    );
    assert_eq!(
        times(pipeline!(trips() | event_time(pickup in "Asia/Tokyo"))),
        "[-32400000]"
    );
    let zone = "Mars/Olympus";
    assert!(failure(pipeline!(trips() | event_time(pickup in { zone }))).contains(zone));
}

#[test]
fn a_filtered_record_moves_the_watermark() {
    let counts = pipeline!(live(readings("a@1=1 a@9=0 a@2=1")) | filter(|r| r.vc > 0) | key_by(id) | window(tumbling 5s) | aggregate(Count));
    assert!(failure(counts).contains("late"));
}

#[test]
fn max_jump() {
    let input = readings("a@1=0 a@7200=0 a@2=0");
    assert_eq!(
        times(pipeline!(&input | event_time(max_jump 1m) | on_error(skip))),
        "[1000, 2000]"
    );
    assert!(
        failure(pipeline!(&input | event_time(max_delay 1s, max_jump 1m))).contains("max_jump 1m")
    );
}

#[test]
fn sort_by_time() {
    let (input, delay) = (readings("a@3=0 a@2=0 a@9=0 a@1=0"), Duration::from_secs(2));
    assert_eq!(
        times(pipeline!(&input | sort_by_time)),
        "[1000, 2000, 3000, 9000]"
    );
    assert_eq!(
        times(pipeline!(
            &input | event_time(max_delay { delay }) | sort_by_time | on_late(drop)
        )),
        "[2000, 3000, 9000]"
    );
}

#[test]
fn processing_time() {
    let clock = ManualClock::new(Timestamp::default());
    assert_eq!(
        times(pipeline!([()] | processing_time).clock(&clock)),
        "[0]"
    );
}
