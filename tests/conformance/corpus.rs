//! Reads a case's inputs and expected rows, and compares as `CASES.md` says.

use std::fs;
use std::path::{Path, PathBuf};

use fuseline::prelude::*;

use crate::cells::{Cells, Row};
use crate::settings::Setting;

#[derive(Clone, Debug, Event)]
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
fn read_table(path: &Path) -> (Row, Vec<Row>) {
    let text =
        fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut rows = text
        .lines()
        .map(|line| line.split(',').map(String::from).collect());
    (rows.next().expect("a header"), rows.collect())
}

fn read_input(name: &str) -> Vec<Reading> {
    let (_, rows) = read_table(&folder().join(format!("inputs/{name}.csv")));
    let parse = |row: Row| Reading {
        id: row[0].clone(),
        ts: row[1].parse().unwrap(),
        vc: row[2].parse().unwrap(),
    };
    rows.into_iter().map(parse).collect()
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

/// Runs `job` under every setting. It gets the case's first input and its last, and returns its
/// results and its late records.
pub fn check<T: Cells>(
    name: &str,
    job: impl Fn(Setting, Vec<Reading>, Vec<Reading>) -> (Vec<T>, Vec<Reading>),
) {
    check_rows(name, &|setting, first, last| {
        let (results, late) = job(setting, first, last);
        (
            results.iter().map(Cells::row).collect(),
            late.iter().map(Cells::row).collect(),
        )
    });
}

type Job<'a> = dyn Fn(Setting, Vec<Reading>, Vec<Reading>) -> (Vec<Row>, Vec<Row>) + 'a;

fn check_rows(name: &str, job: &Job) {
    let table = include_str!("CASES.md")
        .lines()
        .skip_while(|line| *line != "## Cases");
    let mut table = table.map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let entry = table
        .find(|cells| cells.get(1) == Some(&name))
        .expect("a row in CASES.md");
    let inputs: Vec<_> = entry[2].split(", ").map(read_input).collect();
    let run = |setting| job(setting, inputs[0].clone(), inputs[inputs.len() - 1].clone());

    let mut settings = Setting::all();
    let first = run(settings.next().unwrap());
    compare(name, entry[6], first.0.clone());
    if entry[4].contains("late output") {
        compare(&format!("{name}.late"), "total", first.1.clone());
    }
    for setting in settings {
        assert!(
            run(setting) == first,
            "{name} gives other output with {setting:?}"
        );
    }
}

fn compare(file: &str, order: &str, mut actual: Vec<Row>) {
    let (header, mut expected) = read_table(&folder().join(format!("expected/{file}.csv")));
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
