//! Starts the members of a cluster.

use std::fmt::Debug;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use fuseline::__private::{Strategy, Tuning};
use fuseline::{Cluster, Error};
use tempfile::TempDir;

use crate::crash::{Row, rows, write_rows};

/// The ports are below those that the system gives to outgoing connections, and none is used twice.
pub fn free_addresses(count: usize) -> Vec<SocketAddr> {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        let number = std::process::id() % 20 * 1_000 + TAKEN.fetch_add(1, Ordering::Relaxed);
        SocketAddr::from(([127, 0, 0, 1], (10_000 + number % 20_000) as u16))
    };
    let is_free = |address: &SocketAddr| TcpListener::bind(address).is_ok();
    std::iter::repeat_with(next)
        .filter(is_free)
        .take(count)
        .collect()
}

/// Runs `member` on `count` threads, each with its cluster and its index.
pub fn together<T: Send>(count: usize, member: impl Fn(Cluster, usize) -> T + Sync) -> Vec<T> {
    let (addresses, member) = (&free_addresses(count), &member);
    thread::scope(|scope| {
        let start = |index| scope.spawn(move || member(Cluster::new(addresses, index), index));
        let members = Vec::from_iter((0..count).map(start));
        Vec::from_iter(members.into_iter().map(|member| member.join().unwrap()))
    })
}

/// Threads and tunings. The members of a cluster need not have the same.
pub fn setting(number: usize) -> (usize, Tuning) {
    let forced = |chunk, partitions, strategy| Tuning {
        chunk: Some(chunk),
        partitions,
        strategy: Some(strategy),
    };
    let all = [
        (1, Tuning::default()),
        (2, forced(9, Some(3), Strategy::Combine)),
        (1, forced(16, None, Strategy::Rotate)),
        (3, forced(2, Some(2), Strategy::Scatter)),
    ];
    all[number % SETTINGS]
}

pub const SETTINGS: usize = 4;

/// Seeded rows, of which one in fifty is nine seconds late.
pub fn late_rows(count: u64) -> Vec<Row> {
    let mut rows = rows(7, count, 40);
    rows.iter_mut().step_by(50).for_each(|row| row.ts -= 9_000);
    rows
}

/// A folder, and the file of `rows` in it.
pub fn input(rows: &[Row]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.csv");
    write_rows(&path, rows);
    (folder, path)
}

/// Asserts that `parts` have all of `whole` between them, each in its order.
#[track_caller]
pub fn assert_shared<T: Debug + PartialEq>(parts: &[Vec<T>], whole: &[T]) {
    assert!(!whole.is_empty());
    for (process, part) in parts.iter().enumerate() {
        let mut rest = whole.iter();
        let stray = part
            .iter()
            .find(|&result| !rest.any(|other| other == result));
        assert_eq!(stray, None, "process {process} has it out of place");
    }
    let sorted = |results: &mut dyn Iterator<Item = &T>| {
        let mut texts = Vec::from_iter(results.map(|result| format!("{result:?}")));
        texts.sort_unstable();
        texts
    };
    let (ours, single) = (
        sorted(&mut parts.iter().flatten()),
        sorted(&mut whole.iter()),
    );
    assert_eq!(ours.iter().zip(&single).find(|(a, b)| a != b), None);
    assert_eq!(ours.len(), single.len());
}

#[track_caller]
pub fn assert_says<T>(outcome: &Result<T, Error>, words: &[&str]) {
    let error = outcome.as_ref().err().expect("an error").to_string();
    for word in words {
        assert!(error.contains(word), "no {word:?} in: {error}");
    }
}
