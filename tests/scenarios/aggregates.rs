//! The corners of the aggregates: NaN, `None`, ties and wide integers.

use fuseline::prelude::*;

use crate::rig::readings;

/// The last result of a rolling aggregate.
macro_rules! over {
    ($values:expr, $($aggregate:tt)*) => {
        pipeline!($values | key_by(|_| ()) | aggregate($($aggregate)*)).collect().unwrap().pop().unwrap().1
    };
}

#[test]
fn a_nan_leaves_a_sliding_window_with_its_record() {
    let values = [1.0, f64::NAN, 3.0, 5.0];
    let by_count =
        pipeline!(values | window_all(count 2 every 1) | aggregate(Avg) | map(|w| w.value));
    assert_eq!(
        format!("{:?}", by_count.collect().unwrap()),
        "[1.0, NaN, NaN, 4.0]"
    );
    let by_time = pipeline! {
        values.into_iter().enumerate() | event_time(0 in s) | window_all(sliding 2s every 1s)
        | aggregate(Avg(1)) | map(|w| w.value)
    };
    assert_eq!(
        format!("{:?}", by_time.collect().unwrap()),
        "[1.0, NaN, NaN, 4.0, 5.0]"
    );
}

#[test]
fn nan_sorts_above_every_number() {
    let values = [-f64::NAN, f64::INFINITY, -1.0, f64::NAN, 0.0, -0.0];
    let all =
        over!(&values, min: Min, max: Max, median: Quantile(|v| **v, 0.4), distinct: CountDistinct);
    assert!(all.max.is_nan());
    assert_eq!((all.min, all.median, all.distinct), (-1.0, 0.0, 4));
}

#[test]
fn none_is_skipped() {
    let some = over!([(None,), (Some(4),), (Some(2),)], n: Count(0), all: Count, avg: Avg(0), first: First(0), sd: Variance(0));
    assert_eq!(
        (some.n, some.all, some.avg, some.first, some.sd),
        (2, 3, Some(3.0), Some(4), Some(2.0))
    );
    let none = over!([(None::<u8>,)], n: Count(0), sum: Sum(0), max: Max(0), list: Collect(0));
    assert_eq!(
        (none.n, none.sum, none.max, none.list),
        (0, None, None, vec![])
    );
}

#[test]
fn integer_sums_widen() {
    assert_eq!(over!([1, 2], Sum), 3);
    assert_eq!(over!([Some(1), None], Sum), Some(1));
    assert_eq!(over!([i32::MAX, i32::MAX], Sum), 4_294_967_294);
    assert_eq!(over!([u64::MAX, u64::MAX], Avg), u64::MAX as f64);
}

#[test]
fn a_small_spread_survives_a_large_mean() {
    assert_eq!(over!([1e15 + 1.0, 1e15 + 2.0, 1e15 + 3.0], StdDev), 1.0);
}

#[test]
fn text_can_be_ranked_and_counted() {
    let words = ["pear", "fig", "plum", "fig"].map(String::from);
    let all =
        over!(&words, min: Min, last: Last, distinct: CountDistinct, longest: MaxBy(|w| w.len()));
    assert_eq!(
        (&*all.min, &*all.last, all.distinct, &*all.longest),
        ("fig", "fig", 3, "pear")
    );
}

#[test]
fn a_result_prints_readably() {
    let averages = pipeline!(readings("a@1=1 a@2=1 a@3=2") | key_by(id) | window(tumbling 5s) | aggregate(Avg));
    let text = format!("{:.2}", averages.collect().unwrap()[0]);
    assert_eq!(
        text,
        "'a' [1970-01-01T00:00:00Z, 1970-01-01T00:00:05Z): 1.33"
    );
}
