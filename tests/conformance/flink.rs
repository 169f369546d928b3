//! Reads a case's inputs and expected rows, and compares as `CASES.md` says.

use std::fs;
use std::path::{Path, PathBuf};

use fuseline::prelude::*;

use crate::cells::Row;

#[derive(Clone, Debug, Event, serde::Serialize, serde::Deserialize)]
pub struct Reading {
    pub id: String,
    #[event(time in ms)]
    pub ts: i64,
    #[event(value)]
    pub vc: i32,
}

fn folder() -> PathBuf {
    let bundled = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance");
    std::env::var_os("FUSELINE_CONFORMANCE").map_or_else(bundled, PathBuf::from)
}

/// The header, and the rows below it.
pub fn read_table(path: &Path) -> (Row, Vec<Row>) {
    let text =
        fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut rows = text
        .lines()
        .map(|line| line.split(',').map(String::from).collect());
    (rows.next().expect("a header"), rows.collect())
}

/// The cases that have expected output, sorted.
pub fn case_names() -> Vec<String> {
    let files = fs::read_dir(folder().join("expected")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names
        .map(|name| name.split('.').next().unwrap().to_owned())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// A row of `CASES.md`.
pub struct Case {
    pub inputs: Vec<PathBuf>,
    pub has_late_output: bool,
    pub order: &'static str,
}

impl Case {
    pub fn named(name: &str) -> Self {
        let table = include_str!("CASES.md")
            .lines()
            .skip_while(|line| *line != "## Cases");
        let mut table = table.map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        let entry = table
            .find(|cells| cells.get(1) == Some(&name))
            .expect("a row in CASES.md");

        let input = |name| folder().join(format!("inputs/{name}.csv"));
        Self {
            inputs: entry[2].split(", ").map(input).collect(),
            has_late_output: entry[4].contains("late output"),
            order: entry[6],
        }
    }
}

/// The header and the rows that Flink gave.
pub fn expected(file: &str) -> (Row, Vec<Row>) {
    read_table(&folder().join(format!("expected/{file}.csv")))
}

pub fn compare(file: &str, order: &str, mut actual: Vec<Row>) {
    let (header, mut expected) = expected(file);
    for rows in [&mut actual, &mut expected] {
        match order {
            "total" => {}
            "per key" => rows.sort_by(|a, b| a[0].cmp(&b[0])),
            "multiset" => rows.sort(),
            _ => panic!("unknown order {order:?}"),
        }
    }
    let number = |cell: &String| cell.parse::<f64>().unwrap();
    for (index, (ours, flinks)) in actual.iter().zip(&expected).enumerate() {
        let agree = |column: usize| match &*header[column] {
            "avg" => (number(&ours[column]) - number(&flinks[column])).abs() <= 1e-9,
            _ => ours[column] == flinks[column],
        };
        let is_same = ours.len() == flinks.len() && (0..ours.len()).all(agree);
        assert!(
            is_same,
            "{file}, row {index}: {ours:?}, and Flink has {flinks:?}"
        );
    }
    assert_eq!(actual.len(), expected.len(), "{file}: the number of rows");
}
