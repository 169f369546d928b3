use std::time::Duration;

use super::*;

macro_rules! last {
    ($source:expr, $($stages:tt)*) => {
        format!("{:?}", pipeline!($source | $($stages)*).collect().unwrap().pop().unwrap()).replace('"', "")
    };
}

#[test]
fn selectors() {
    fn name(reading: &Reading) -> &str {
        &reading.id
    }
    fn is_early(reading: &Reading) -> bool {
        reading.ts < 5
    }
    assert_eq!(
        last!(sample(), key_by(id, ts) | aggregate(Count)),
        "((a, 6), 1)"
    );
    assert_eq!(
        last!(sample(), key_by(|r| &r.id[..1]) | aggregate(Count)),
        "(a, 3)"
    );
    assert_eq!(
        last!(sample(), key_by(|r| r.id) | aggregate(Max(|r| r.id))),
        "(a, a)"
    );
    assert_eq!(
        last!(sample(), key_by(|r| r.id.as_str()) | aggregate(Count)),
        "(a, 3)"
    );
    assert_eq!(
        last!(sample(), key_by(|r| [r.vc % 10]) | aggregate(Count)),
        "([0], 3)"
    );
    assert_eq!(
        last!(sample(), key_by({ name }) | aggregate(Count)),
        "(a, 3)"
    );
    assert_eq!(
        last!(&sample(), key_by({ is_early }) | aggregate(Count)),
        "(false, 1)"
    );
    assert_eq!(
        last!([((0, 1), 2)], key_by(0.1) | aggregate(Count)),
        "(1, 1)"
    );
    assert_eq!(
        last!(["a", "a"], key_by(|word| word) | aggregate(Count)),
        "(a, 2)"
    );
}

#[test]
fn a_field_may_have_an_options_name() {
    struct Packet {
        ttl: u8,
        idle: i64,
    }
    let packets = [Packet { ttl: 1, idle: 2 }];
    assert_eq!(
        last!(packets, event_time(idle in s, max_delay 0s, idle 1s) | key_by(ttl, ttl 1s) | aggregate(Count)),
        "(1, 1)"
    );
}

#[test]
fn rolling_reductions() {
    let rows = [("a", 1, 20), ("a", 2, 30), ("a", 3, 10)];
    assert_eq!(
        last!(rows, key_by(0) | reduce(|a, b| (a.0, b.1, a.2 - b.2))),
        "(a, 3, -20)"
    );
    assert_eq!(
        last!(&rows, key_by(0) | reduce(|a, b| (a.0, b.1, a.2 - b.2))),
        "(a, 3, -20)"
    );
    assert_eq!(last!(rows, key_by(0) | sum(2)), "(a, 1, 60)");
    assert_eq!(last!(&rows, key_by(0) | min(2)), "(a, 1, 10)");
    assert_eq!(last!(rows, key_by(0) | max(2)), "(a, 1, 30)");
    assert_eq!(last!(&rows, key_by(0) | min_by(2)), "(a, 3, 10)");
    assert_eq!(
        last!(rows, key_by(0) | max_by(|row| row.2 / 10)),
        "(a, 2, 30)"
    );
}

#[test]
fn process_has_state_and_the_marked_time() {
    let totals = pipeline! {
        sample()
        | key_by(id)
        | process(|id, total: &mut i32, r, ctx| {
            *total += r.vc;
            ctx.emit(format!("{id}@{}={total}", ctx.time().as_millis()));
        })
    };
    assert_eq!(shown(totals), "[a@1000=10, b@2000=5, a@3000=40, a@6000=60]");
    assert_eq!(
        last!([1], key_by(|n| *n) | process(|_, _, n, ctx| ctx.emit(n))),
        "1"
    );
}

#[test]
fn timers_and_ttl() {
    let silent = pipeline! {
        readings("a@1=0 b@5=0 b@12=0")
        | event_time(max_delay 0s)
        | key_by(id)
        | process(
            |_, due: &mut Timestamp, _, ctx| {
                ctx.cancel_timer(*due);
                *due = ctx.time() + Duration::from_secs(10);
                ctx.set_timer(*due);
            },
            on_timer |id, _, time, ctx| if !ctx.is_ending() { ctx.emit((id.clone(), time.as_millis())) },
        )
    };
    assert_eq!(shown(silent), "[(a, 11000)]");
    assert_eq!(
        last!(readings("a@1=0 b@9=0 a@9=0"), event_time(max_delay 0s) | key_by(id, ttl 5s) | aggregate(Count)),
        "(a, 1)"
    );
}
