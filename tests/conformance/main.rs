//! Apache Flink's own output for each job in `CASES.md`, against the same job as a `pipeline!`.
//!
//! `FUSELINE_CONFORMANCE` may name another folder with `inputs/` and `expected/`, as
//! `oracle/run.sh` makes them.

mod cases;
mod cells;
mod corpus;
mod flink;
#[path = "../support/settings.rs"]
mod settings;

#[test]
fn every_case_in_the_corpus_has_a_test() {
    let mut tested = cases::NAMES.to_vec();
    tested.sort_unstable();
    assert_eq!(flink::case_names(), tested);
}
