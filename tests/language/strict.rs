//! Expansions under the strictest lints, and with no names in scope.

#![no_implicit_prelude]
#![forbid(unsafe_code)]
#![deny(
    unused,
    clippy::pedantic,
    clippy::nursery,
    rust_2018_idioms,
    unused_qualifications,
    unused_results
)]

use ::fuseline::Pipeline as _;
use ::fuseline::aggregate::{Count, Max};

#[derive(::fuseline::Event, ::core::clone::Clone)]
struct Row {
    #[event(time in ms)]
    ts: i64,
    #[event(value)]
    vc: u8,
}

const fn is_odd(row: &Row) -> bool {
    row.vc % 2 == 1
}

#[test]
fn every_kind_of_stage() {
    let (size, rows) = (::core::time::Duration::from_secs(1), [Row { ts: 1, vc: 1 }]);
    let results = ::fuseline::pipeline! {
        &rows
        | filter(is_odd)
        | try_map(|row: &Row| <u8 as ::core::convert::TryFrom<i64>>::try_from(row.ts).map(|vc| Row { vc, ..*row }))
        | on_error(skip)
        | flat_map(|row, out| out.emit(row))
        | event_time(max_delay { size }, max_jump 1h)
        | tee(project(ts, vc) | take(0) | print)
        | key_by(vc, ts)
        | union(&rows | map(::core::clone::Clone::clone) | key_by(vc, ts))
        | window(sliding { size } every 1s)
        | on_late(drop)
        | aggregate(n: Count, high: Max)
        | key_by(|w| w.key)
        | sum(value.n)
    };
    ::core::assert_eq!(results.collect().unwrap()[0].value.n, 2);
}
