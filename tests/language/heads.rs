use std::collections::BTreeSet;
use std::sync::mpsc;

use super::*;

#[test]
fn collections_and_iterators() {
    let numbers = vec![1, 2];
    assert_eq!(shown(pipeline!(&numbers | map(|n| *n))), "[1, 2]");
    assert_eq!(shown(pipeline!(&numbers[1..])), "[2]");
    assert_eq!(shown(pipeline!(numbers.iter().map(|n| n * 2))), "[2, 4]");
    assert_eq!(shown(pipeline!(numbers)), "[1, 2]");
    assert_eq!(
        shown(pipeline!([1, 2] | union(&[3] | map(|n| *n)))),
        "[1, 2, 3]"
    );
    assert_eq!(shown(pipeline!(0..2)), "[0, 1]");
    assert_eq!(
        shown(pipeline!(BTreeSet::<(u8, u8)>::from([(1, 2)]))),
        "[(1, 2)]"
    );
    assert_eq!(
        shown(pipeline!(live(0..2) | union(finite(5..) | take(1)))).len(),
        9
    );
}

#[test]
fn a_temporary_lives_until_the_end_of_the_statement() {
    let count = pipeline!(
        String::from("a b").split(' ') | union(&sample() | map(|r| r.id.as_str()))
    )
    .fold(|| 0, |count, _| count + 1, |a, b| a + b);
    assert_eq!(count.unwrap(), 6);
}

#[test]
fn a_channel() {
    let (sender, receiver) = mpsc::channel();
    let doubled = pipeline!(receiver | map(|n: u8| n * 2));
    sender.send(4).unwrap();
    drop(sender);
    assert_eq!(shown(doubled), "[8]");
}

#[test]
fn the_headline_in_angle_brackets() {
    let source = ["a@1=10", "a@2=20"].map(String::from);
    let map = |line: String| readings(&line).remove(0);
    let averages = pipeline!(< source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg) >);
    assert_eq!(windows(averages), "[a 0..5 15.0]");
}

fn above(least: i32) -> impl Pipeline<Item = Reading> + Send {
    pipeline!(sample() | filter(move |r| r.vc > least))
}

fn by_value(input: impl Pipeline<Item = Reading>) -> impl TimedPipeline<Item = i32> {
    pipeline!(input | event_time(vc in s) | map(|r| r.vc))
}

fn counts<T: Send, K>(
    input: impl TimedPipeline<Item = T>,
    key: impl Fn(&T) -> K + Send + Sync,
) -> impl TimedPipeline<Item = u64>
where
    K: std::hash::Hash + Eq + Clone + Send + Sync,
{
    pipeline!(input | key_by({ key }) | window(tumbling 25s) | aggregate(Count) | map(|w| w.value))
}

#[test]
fn functions_take_and_return_pipelines() {
    assert_eq!(shown(counts(by_value(above(5)), |_| ())), "[2, 1]");
    let counts = pipeline!(above(5) | window_all(tumbling 5s) | aggregate(Count));
    assert_eq!(
        std::thread::spawn(|| values(counts)).join().unwrap(),
        "[2, 1]"
    );
}

#[test]
fn time_that_a_signature_hides_still_wins_over_the_marked_field() {
    fn hidden() -> impl Pipeline<Item = Reading> {
        pipeline!(sample() | event_time(vc in s))
    }
    assert_eq!(
        values(pipeline!(hidden() | window_all(tumbling 15s) | aggregate(Count))),
        "[2, 1, 1]"
    );
}

#[test]
fn inside_macro_rules() {
    macro_rules! totals {
        ($source:expr, $keep:expr, $key:ident, $size:literal, $aggregate:path, $($rest:tt)*) => {
            pipeline!($source | filter($keep) | key_by($key) | window(tumbling $size) | aggregate($aggregate) $($rest)*)
        };
    }
    assert_eq!(
        values(totals!(sample(), |r| r.vc > 5, id, 5s, Sum, | take(1))),
        "[40]"
    );
}

#[test]
fn the_expansion_hides_no_name_of_the_users() {
    struct Stages(i32);
    let (ty, record, pipeline, time, stage) = (1, 2, 3, 4, 5);
    let sum = pipeline!([0] | map(|n| Stages(n + ty + record + pipeline + time + stage).0));
    assert_eq!(shown(sum), "[15]");
}
