//! The four exercises of the Flink training course.

use std::time::Duration;

use fuseline::prelude::*;

#[derive(Event)]
struct Ride {
    id: u64,
    is_start: bool,
    #[event(time)]
    at: Timestamp,
    longitude: f32,
}

#[derive(Event)]
struct Fare {
    ride: u64,
    driver: char,
    #[event(time)]
    at: Timestamp,
    tip: f32,
}

fn minute(minute: i64) -> Timestamp {
    Timestamp::from_millis(minute * 60_000)
}

/// Ride 2 starts at sea and is long. Ride 3 is long and its end comes first. Ride 4 never ends.
fn rides() -> [Ride; 7] {
    [
        (1, true, 0),
        (2, true, 1),
        (1, false, 5),
        (3, false, 160),
        (3, true, 10),
        (4, true, 20),
        (2, false, 200),
    ]
    .map(|(id, is_start, at)| Ride {
        id,
        is_start,
        at: minute(at),
        longitude: if at == 1 { -60.0 } else { -74.0 },
    })
}

fn fares() -> [Fare; 5] {
    [
        (2, 'a', 0, 1.0),
        (1, 'a', 15, 5.0),
        (3, 'b', 20, 4.0),
        (4, 'b', 90, 20.0),
        (5, 'a', 95, 10.0),
    ]
    .map(|(ride, driver, at, tip)| Fare {
        ride,
        driver,
        at: minute(at),
        tip,
    })
}

#[test]
fn ride_cleansing() {
    let in_town = |ride: &Ride| (-74.05..-73.7).contains(&ride.longitude);
    let kept = pipeline!(rides() | filter(in_town) | map(|ride| ride.id));
    assert_eq!(kept.collect().unwrap(), [1, 1, 3, 3, 4, 2]);
}

#[test]
fn rides_and_fares() {
    let pairs = pipeline! {
        rides() | filter(|ride| ride.is_start) | key_by(id)
        | connect(fares() | key_by(ride))
        | process(|_, (ride, fare): &mut (Option<Ride>, Option<Fare>), record, ctx| {
            match record {
                Either::Left(start) => *ride = Some(start),
                Either::Right(paid) => *fare = Some(paid),
            }
            if let (Some(ride), Some(fare)) = (ride, fare) {
                ctx.emit((ride.id, fare.driver));
                ctx.clear();
            }
        })
    };
    assert_eq!(
        pairs.collect().unwrap(),
        [(2, 'a'), (1, 'a'), (3, 'b'), (4, 'b')]
    );
}

#[test]
fn hourly_tips() {
    let best = pipeline! {
        fares() | key_by(driver) | window(tumbling 1h) | aggregate(Sum(tip))
        | window_all(tumbling 1h) | max_by(value)
        | map(|w| (w.window.end, w.value.key, w.value.value))
    };
    assert_eq!(
        best.collect().unwrap(),
        [(minute(60), 'a', 6.0), (minute(120), 'b', 20.0)]
    );
}

#[test]
fn long_ride_alerts() {
    const LIMIT: Duration = Duration::from_secs(2 * 3_600);
    let alerts = pipeline! {
        rides() | event_time(max_delay 3h) | key_by(id)
        | process(
            |id, first: &mut Option<Timestamp>, ride, ctx| match first.replace(ride.at) {
                None if ride.is_start => ctx.set_timer(ride.at + LIMIT),
                None => {}
                Some(other) => {
                    if ride.at.max(other) - ride.at.min(other) > LIMIT {
                        ctx.emit(*id);
                    }
                    ctx.clear();
                }
            },
            on_timer |id, _, _, ctx| ctx.emit(*id),
        )
    };
    assert_eq!(alerts.collect().unwrap(), [3, 2, 4]);
}
