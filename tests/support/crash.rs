//! Seeded input, and real processes to kill.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub number: u64,
    pub id: String,
    pub ts: i64,
    pub vc: i32,
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, sides: u64) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) % sides
    }
}

/// Four rows a second, up to three seconds out of order.
pub fn rows(seed: u64, count: u64, keys: u64) -> Vec<Row> {
    let mut dice = Dice(seed);
    let row = |number| Row {
        number,
        id: format!("s{}", dice.below(keys)),
        ts: (number * 250 + dice.below(3_000)) as i64,
        vc: dice.below(100) as i32 - 20,
    };
    (0..count).map(row).collect()
}

pub fn write_rows(path: &Path, rows: &[Row]) {
    let lines = rows
        .iter()
        .map(|r| format!("{},{},{},{}\n", r.number, r.id, r.ts, r.vc));
    std::fs::write(
        path,
        format!("number,id,ts,vc\n{}", String::from_iter(lines)),
    )
    .unwrap();
}

const ORDERS: &str = "FUSELINE_TEST_ORDERS";
const CUE: &str = "the point is reached";

/// What this process is to do, if it is a [`Worker`].
pub fn orders<T: DeserializeOwned>() -> Option<T> {
    Some(serde_json::from_str(&std::env::var(ORDERS).ok()?).unwrap())
}

/// Tells the parent when `row` is the one at `point`. A little further on it waits for its fate.
pub fn pass(row: &Row, point: Option<u64>) {
    if point == Some(row.number) {
        println!("\n{CUE}");
    }
    if point.is_some_and(|point| row.number > point + 300) {
        std::thread::sleep(Duration::from_secs(60));
    }
}

/// The current test, in a process of its own. It is killed when it is dropped.
pub struct Worker(pub Child);

impl Worker {
    pub fn start(orders: &impl Serialize) -> Self {
        let thread = std::thread::current();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", thread.name().unwrap(), "--nocapture"]);
        command.env(ORDERS, serde_json::to_string(orders).unwrap());
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    /// Returns whether it has reached its point, and not ended before.
    pub fn reach_point(&mut self) -> bool {
        let mut lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        lines.any(|line| line.unwrap() == CUE)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // On Unix this is SIGKILL.
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
