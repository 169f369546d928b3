use super::*;

macro_rules! of_sample {
    ($($aggregates:tt)*) => {
        pipeline!(sample() | window_all(tumbling 1m) | aggregate($($aggregates)*)).collect().unwrap().remove(0).value
    };
}

#[test]
fn names_make_a_struct() {
    let all = of_sample!(
        n: Count, sum: Sum, avg: Avg(|r| r.vc * 4), min: Min(id), max: Max(vc), first: First, last: Last(id),
        ids: CountDistinct(id), pairs: CountDistinct(id, ts), median: Quantile(vc, 0.5), times: Collect(ts),
    );
    assert_eq!(all.clone(), all);
    assert_eq!(all.n, 4);
    assert_eq!(
        all.to_string(),
        r#"n=4 sum=65 avg=65.0 min="a" max=30 first=10 last="a" ids=2 pairs=4 median=15.0 times=[1, 2, 3, 6]"#
    );
}

#[test]
fn names_fill_the_users_struct() {
    struct Extremes {
        low: Reading,
        high: Reading,
        top: Vec<Reading>,
    }
    let two = 2_u32;
    let Extremes { low, high, top } = of_sample!(Extremes {
        low: MinBy(vc),
        high: MaxBy,
        top: TopN(vc, two)
    });
    assert_eq!((low.ts, high.ts, top), (2, 3, readings("a@3=30 a@6=20")));
    let spread = of_sample!(variance: Variance(ts), deviation: StdDev(ts));
    assert!((spread.variance.sqrt() - spread.deviation).abs() < 1e-9);
}

#[test]
fn a_bare_aggregate_reads_a_number_itself() {
    assert_eq!(
        values(pipeline!([1.0, 2.0] | window_all(count 2) | aggregate(Avg))),
        "[1.5]"
    );
    assert_eq!(
        values(pipeline!(1..5 | window_all(count 2) | aggregate(Sum))),
        "[3, 7]"
    );
}

#[test]
fn a_sum_of_unsuffixed_literals_has_a_type() {
    let sums = pipeline!(
        [("a", 1), ("a", -3)] | key_by(0) | aggregate(Sum(1)) | map(|(_, sum)| sum.abs())
    );
    assert_eq!(sums.collect().unwrap(), [1, 2]);
    let sums = pipeline!([Some(1), None, Some(2)] | window_all(count 3) | aggregate(Sum));
    assert_eq!(sums.collect().unwrap()[0].value, Some(3));
}

#[test]
fn the_users_own_wins() {
    struct Avg;
    impl Aggregate<Reading> for Avg {
        type Acc = String;
        type Output = String;

        fn create(&self) -> String {
            String::new()
        }

        fn add(&self, ids: &mut String, reading: &Reading) {
            ids.push_str(&reading.id);
        }

        fn result(&self, ids: &String) -> String {
            ids.clone()
        }
    }
    impl Merge<Reading> for Avg {
        fn merge(&self, ids: &mut String, other: String) {
            ids.push_str(&other);
        }
    }
    assert_eq!(of_sample!(Avg), "abaa");
    assert_eq!(of_sample!({ in_parts(Avg) }), "abaa");
    assert_eq!(
        values(pipeline!(&sample() | window_all(session 2s) | aggregate(Avg))),
        "[aba, a]"
    );
}
