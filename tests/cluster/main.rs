//! `.cluster`, over loopback. Threads stand in for processes, unless a test is about processes.

#[path = "../conformance/cases.rs"]
mod cases;
#[path = "../conformance/cells.rs"]
mod cells;
mod corpus;
#[path = "../support/crash.rs"]
mod crash;
mod crew;
#[path = "../conformance/flink.rs"]
mod flink;
#[cfg(feature = "kafka")]
mod kafka;
mod kills;
mod lanes;
mod peers;
mod sharing;
mod stages;

#[test]
fn every_case_in_the_corpus_runs_on_a_cluster() {
    let mut tested = cases::NAMES.to_vec();
    tested.sort_unstable();
    assert_eq!(flink::case_names(), tested);
}
