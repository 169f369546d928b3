//! Runs a case in one process, in every way.

use std::path::Path;

use crate::cells::{Cells, Row};
pub use crate::flink::Reading;
use crate::flink::{Case, compare, read_table};
use crate::settings::Setting;

fn read_input(path: &Path) -> Vec<Reading> {
    let (_, rows) = read_table(path);
    let parse = |row: Row| Reading {
        id: row[0].clone(),
        ts: row[1].parse().unwrap(),
        vc: row[2].parse().unwrap(),
    };
    rows.into_iter().map(parse).collect()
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
    let case = Case::named(name);
    let inputs: Vec<_> = case.inputs.iter().map(|path| read_input(path)).collect();
    let run = |setting| job(setting, inputs[0].clone(), inputs[inputs.len() - 1].clone());

    let mut settings = Setting::all();
    let first = run(settings.next().unwrap());
    compare(name, case.order, first.0.clone());
    if case.has_late_output {
        compare(&format!("{name}.late"), "total", first.1.clone());
    }
    for setting in settings {
        assert!(
            run(setting) == first,
            "{name} gives other output with {setting:?}"
        );
    }
}
