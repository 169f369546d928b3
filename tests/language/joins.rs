use std::time::Duration;

use super::*;

fn left() -> impl TimedPipeline<Item = (char, i32)> {
    pipeline!([('a', 1), ('b', 2)] | event_time(1 in s, max_delay 0s))
}

fn right() -> impl TimedPipeline<Item = (i64, char)> {
    pipeline!([(3, 'a'), (4, 'c')] | event_time(0 in s, max_delay 0s))
}

#[test]
fn union_and_connect() {
    assert_eq!(
        shown(pipeline!(left() | connect(pipeline!(right() | take(1))))),
        "[Left(('a', 1)), Right((3, 'a')), Left(('b', 2))]"
    );
    let three = pipeline! {
        sample() | key_by(id)
        | union(readings("x@1=1") | key_by(|_| String::from("a")))
        | union(pipeline!(readings("b@1=2") | key_by(id)))
        | window(tumbling 1m) | aggregate(Sum)
    };
    assert_eq!(values(three), "[61, 7]");
    let sides = pipeline!(left() | key_by(0) | connect(right() | key_by(1)) | aggregate(Count));
    assert_eq!(shown(sides), "[('a', 1), ('a', 2), ('b', 1), ('c', 1)]");
}

#[test]
fn each_input_keeps_its_own_time() {
    let counts = pipeline! {
        readings("a@1=7") | event_time(vc in s) | union(readings("a@2=7")) | map(|r| r.id)
        | window_all(tumbling 5s) | aggregate(Count)
    };
    assert_eq!(windows(counts), "[() 0..5 1, () 5..10 1]");
}

#[test]
fn window_joins() {
    let session = right();
    assert_eq!(
        values(pipeline!(left() | key_by(0) | join(session | key_by(1), tumbling 5s, offset 1s))),
        "[(('a', 1), (3, 'a'))]"
    );
    assert_eq!(
        values(
            pipeline!(left() | key_by(0) | left_join(right() | key_by(1), session 5s) | on_late(drop))
        ),
        "[(('b', 2), None), (('a', 1), Some((3, 'a')))]"
    );
    assert_eq!(
        pipeline!(left() | key_by(0) | outer_join(right() | key_by(1), sliding 5s every 5s))
            .collect()
            .unwrap()
            .len(),
        3
    );
    let sizes = pipeline!(left() | key_by(0) | co_group(right() | key_by(1), tumbling 5s, |key, _, left, right, out| {
        out.emit(format!("{key}{}{}", left.len(), right.len()));
    }));
    assert_eq!(shown(sizes), "[a11, b10, c01]");
}

#[test]
fn interval_joins() {
    let second = Duration::from_secs(1);
    assert_eq!(
        shown(pipeline!(
            left() | key_by(0) | join(right() | key_by(1), between - 1m..=2s)
        )),
        "[(('a', 1), (3, 'a'))]"
    );
    assert_eq!(
        shown(pipeline!(
            left()
                | key_by(0)
                | left_join(right() | key_by(1), between - { second }..{ second * 2 })
                | on_late(print)
        )),
        "[(('a', 1), None), (('b', 2), None)]"
    );
}

#[test]
fn one_stream_joins_itself() {
    let pairs = pipeline! {
        sample()
        | map(|r| if r.ts == 1 { Either::Left(r) } else { Either::Right(r) })
        | key_by(|r| match r { Either::Left(r) | Either::Right(r) => &r.id })
        | join(between 0s..=3s)
        | map(|(a, b)| (a.ts, b.ts))
    };
    assert_eq!(shown(pairs), "[(1, 3)]");
}
