//! Processes that are missing, that fail, or that are not what they should be.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::catch_unwind;
use std::thread;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{Error, ErrorKind};

use crate::crash::{Row, rows};
use crate::crew::{assert_says, free_addresses, input, together};

const BRIEF: Duration = Duration::from_secs(1);

fn counts(size: u64) -> impl Pipeline<Item = u64> + Durable {
    pipeline! {
        0..1_000_i64 | event_time(|n| *n in s) | key_by(|n| n % 9)
        | window(tumbling {Duration::from_secs(size)}) | aggregate(Count) | map(|w| w.value)
    }
}

fn total(cluster: Cluster) -> Result<u64, Error> {
    Ok(counts(50).cluster(cluster).collect()?.iter().sum())
}

fn connect_when_up(address: SocketAddr) -> TcpStream {
    loop {
        match TcpStream::connect(address) {
            Ok(stream) => return stream,
            Err(_) => thread::sleep(Duration::from_millis(5)),
        }
    }
}

#[test]
fn a_missing_process_is_named_by_those_before_and_after_it() {
    let outcomes = together(3, |cluster, index| {
        (index != 1).then(|| total(cluster.timeout(2 * BRIEF)))
    });
    for outcome in outcomes.iter().flatten() {
        assert_says(
            outcome,
            &["process 1 (127.0.0.1:", "has not joined within 2s"],
        );
        assert_eq!(outcome.as_ref().unwrap_err().kind(), ErrorKind::Cluster);
    }
}

#[test]
fn another_window_or_stage_is_named() {
    for outcome in together(3, |cluster, index| {
        counts(if index == 2 { 60 } else { 50 })
            .cluster(cluster)
            .collect()
    }) {
        assert_says(&outcome, &["process 2", "another pipeline", "1m", "50s"]);
    }
    let outcomes = together(2, |cluster, index| match index {
        0 => pipeline!(0..9 | map(|n| n + 1)).cluster(cluster).collect(),
        _ => pipeline!(0..9 | filter(|n| *n > 1))
            .cluster(cluster)
            .collect(),
    });
    outcomes
        .iter()
        .for_each(|outcome| assert_says(outcome, &["another pipeline", "filter", "map"]));
}

#[test]
fn another_list_of_addresses_is_refused() {
    let addresses = free_addresses(3);
    for outcome in together(2, |_, index| {
        total(Cluster::new(&addresses[..2 + index], index))
    }) {
        assert_says(&outcome, &["was given", "addresses"]);
    }
}

#[test]
fn another_input_is_refused() {
    let inputs = [1, 2].map(|seed| input(&rows(seed, 5_000, 40)));
    for outcome in together(2, |cluster, index| {
        pipeline!(read_csv::<Row>(&inputs[index].1))
            .cluster(cluster)
            .collect()
    }) {
        assert_says(&outcome, &["process 1", "another input"]);
    }
}

#[test]
fn one_output_for_two_processes_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.txt");
    std::fs::write(&path, "earlier").unwrap();
    for outcome in together(2, |cluster, _| {
        pipeline!(0..9 | write_lines(&path)).cluster(cluster).run()
    }) {
        assert_says(&outcome, &["processes 0 and 1 both write", "out.txt"]);
    }
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "earlier");
}

#[test]
fn a_checkpoint_folder_that_is_not_shared_is_refused_at_the_restart() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let run = || {
        together(2, |cluster, index| {
            counts(50)
                .checkpoint(&folders[index], BRIEF)
                .cluster(cluster)
                .for_each(drop)
        })
    };
    assert!(run().iter().all(Result::is_ok));
    run()
        .iter()
        .for_each(|outcome| assert_says(outcome, &["an empty checkpoint folder"]));
}

#[test]
fn a_failure_a_panic_or_a_dropped_iterator_fails_the_others() {
    let beside = |second: fn(Cluster)| {
        together(2, |cluster, index| match index {
            0 => total(cluster),
            _ => Ok(catch_unwind(|| second(cluster)).map_or(0, |()| 1)),
        })
        .remove(0)
    };
    let fails =
        beside(|cluster| drop(counts(50).cluster(cluster).try_for_each(|_| Err("no room"))));
    assert_says(&fails, &["process 1", "has failed: no room"]);
    let panics = beside(|cluster| {
        drop(
            counts(50)
                .cluster(cluster)
                .for_each(|_| panic!("on purpose")),
        )
    });
    assert_says(&panics, &["process 1", "has panicked"]);
    let stops = beside(|cluster| drop(counts(50).cluster(cluster).iter().next()));
    assert_says(&stops, &["process 1", "has stopped early"]);
}

#[test]
fn a_slow_stage_is_not_taken_for_a_frozen_process() {
    let outcomes = together(2, |cluster, index| {
        let mut pause = Some(3 * BRIEF * index as u32);
        counts(50)
            .cluster(cluster.timeout(2 * BRIEF))
            .for_each(|_| thread::sleep(pause.take().unwrap_or_default()))
    });
    assert!(
        outcomes
            .into_iter()
            .all(|outcome| outcome.unwrap().records_out > 0)
    );
}

#[test]
fn only_a_process_with_the_secret_joins() {
    let addresses = free_addresses(2);
    let member = |index, secret| total(Cluster::new(&addresses, index).secret(secret));
    thread::scope(|scope| {
        let first = scope.spawn(|| member(0, "open sesame"));
        let _silent = connect_when_up(addresses[0]);
        let mut browser = connect_when_up(addresses[0]);
        browser.write_all(&b"GET / HTTP/1.1\r\n".repeat(7)).unwrap();
        let mut heard = Vec::new();
        browser.read_to_end(&mut heard).unwrap();
        assert!(!heard.windows(6).any(|word| word == b"sesame"));
        assert_says(
            &member(1, "open barley"),
            &["process 0", "has another secret"],
        );
        assert_says(&member(1, ""), &["has another secret"]);
        assert_eq!(
            member(1, "open sesame").unwrap() + first.join().unwrap().unwrap(),
            1_000
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn it_listens_on_its_own_address_alone() {
    let addresses = free_addresses(2);
    thread::scope(|scope| {
        scope.spawn(|| total(Cluster::new(&addresses, 0)).unwrap());
        connect_when_up(addresses[0]);
        // Linux would refuse this if the port were taken on every interface.
        let beside = TcpListener::bind(("127.0.0.2", addresses[0].port()));
        total(Cluster::new(&addresses, 1)).unwrap();
        beside.unwrap();
    });
}

#[test]
fn a_cluster_that_cannot_work_is_refused_at_once() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let ours = taken.local_addr().unwrap().to_string();
    // Process 0 dials nobody, and could not even listen.
    let with = |other: &str| Cluster::new([&ours, other], 0);
    assert_says(
        &total(with("0.0.0.0:1")),
        &["no secret", "0.0.0.0:1 is not loopback"],
    );
    assert_says(&total(with("localhost")), &["not `host:port`"]);
    assert_says(&total(with(&ours)), &["twice"]);
    assert_says(&total(Cluster::new([&ours], 1)), &["has no process 1"]);
    assert_says(
        &total(Cluster::new([&ours], 0).timeout(Duration::ZERO)),
        &["under a second"],
    );
    assert_says(
        &total(Cluster::new([&ours], 0)),
        &["cannot listen on", &ours],
    );
}
