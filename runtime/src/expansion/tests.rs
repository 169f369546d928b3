//! What the chain that the macro emits for an aggregate makes of each kind of value.

use std::convert::identity;
use std::marker::PhantomData;

use crate::Timestamp;
use crate::aggregate::prelude::*;
use crate::aggregate::wiring::{Draft, MaxAt, Valued};
use crate::aggregate::{Arrival, Regroup};
use crate::operator::{Aggregation, IntoField, Pick, Reducer, Yield};

#[derive(Clone, Debug, PartialEq)]
struct Row {
    name: String,
    vc: i32,
    level: Option<f32>,
}

impl Valued for Row {
    type Value = i32;

    fn value(&self) -> &i32 {
        &self.vc
    }
}

struct Letters;

impl Aggregate<Row> for Letters {
    type Acc = usize;
    type Output = usize;

    fn create(&self) -> usize {
        0
    }

    fn add(&self, acc: &mut usize, row: &Row) {
        *acc += row.name.len();
    }

    fn result(&self, acc: &usize) -> usize {
        *acc
    }
}

impl Merge<Row> for Letters {
    fn merge(&self, acc: &mut usize, other: usize) {
        *acc += other;
    }
}

macro_rules! column {
        ($record:ty, $aggregate:expr, $($selector:tt)*) => {
            Draft::new(PhantomData::<$record>, $aggregate).$($selector)*.carry().adapt().specialize().column()
        };
    }

macro_rules! reducer {
        ($($column:tt)*) => {
            Aggregation::new(PhantomData, column!($($column)*), identity)
        };
    }

/// The result, the bytes that cross threads for each record, and the shortcuts allowed.
fn run<R: Yield>(
    reducer: R,
    records: impl IntoIterator<Item = R::Record>,
) -> (R::Out, usize, Regroup) {
    let mut acc = reducer.create();
    for (record, position) in records.into_iter().zip(Arrival::FIRST_WITHOUT_EVENT_TIME..) {
        let arrival = Arrival {
            time: Timestamp::MIN,
            position,
        };
        reducer
            .add(&mut acc, reducer.carry(record), arrival)
            .unwrap();
    }
    (
        reducer.finish(acc).unwrap(),
        size_of::<<R as Reducer>::In>(),
        R::REGROUP,
    )
}

#[test]
fn only_what_is_read_crosses_threads() {
    use Regroup::{Exact, Never, Panes};
    let row = |name: &str, vc, level| Row {
        name: name.into(),
        vc,
        level,
    };
    let rows = [
        row("a", 1, None),
        row("bb", 4, Some(0.5)),
        row("c", 4, None),
    ];
    let (whole, pointer) = (size_of::<Row>(), size_of::<&Row>());
    assert_eq!(
        run(reducer!(Row, Count, bare()), rows.clone()),
        (3, 0, Exact)
    );
    assert_eq!(run(reducer!(&Row, Avg, bare()), &rows), (3.0, 4, Exact));
    assert_eq!(
        run(reducer!(Row, Max, field(|r| &r.vc)), rows.clone()),
        (4, 4, Exact)
    );
    assert_eq!(run(reducer!(&i32, Min, bare()), &[2, 1]), (1, 4, Exact));
    assert_eq!(
        run(reducer!(&Option<u8>, Min, bare()), &[None, Some(1_u8)]),
        (Some(1), 2, Exact)
    );
    assert_eq!(
        run(reducer!(&Row, Sum, field(|r| &r.level)), &rows),
        (Some(0.5), 8, Panes)
    );
    assert_eq!(
        run(reducer!(&Row, CountDistinct, field(|r| &r.level)), &rows),
        (1, 8, Never)
    );
    assert_eq!(
        run(
            reducer!(&Row, Quantile.with(0.25), computed(|r| r.vc as u8)),
            &rows
        ),
        (2.5, 1, Never)
    );
    assert_eq!(
        run(reducer!(Row, Last, field(|r| &r.name)), rows.clone()),
        ("c".into(), whole, Panes)
    );
    assert_eq!(run(reducer!(&Row, MaxBy, bare()), &rows).0, rows[1]);
    assert_eq!(
        run(reducer!(Row, TopN.with(2), bare()), rows.clone()).0,
        rows[1..]
    );
    assert_eq!(
        run(reducer!(Row, Letters, bare()), rows.clone()),
        (4, whole, Never)
    );
    assert_eq!(
        run(reducer!(&Row, Letters, bare()), &rows),
        (4, pointer, Never)
    );
    assert_eq!(
        run(reducer!(&Row, in_parts(Letters), bare()), &rows),
        (4, pointer, Exact)
    );
    let pair = (column!(&Row, Count, bare()), column!(&Row, Avg, bare()));
    assert_eq!(
        run(Aggregation::new(PhantomData, pair, identity), &rows),
        ((3, 3.0), 4, Exact)
    );
    let sum = IntoField::new(Row::clone, column!(&Row, Sum, field(|r| &r.vc)), |r| {
        &mut r.vc
    });
    assert_eq!(run(sum, &rows), (row("a", 9, None), pointer, Panes));
    let max_by = Pick::new(Row::clone, column!(&Row, MaxAt, field(|r| &r.level)));
    assert_eq!(run(max_by, &rows).0, rows[1]);
}
