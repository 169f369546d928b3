//! Runs a conformance case on three real processes, which read its inputs as CSV.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use fuseline::prelude::*;
use fuseline::source::ReadCsv;
use serde::{Deserialize, Serialize};

use crate::cells::{Cells, Row};
use crate::crash::{Worker, orders};
use crate::crew::{SETTINGS, assert_shared, free_addresses, setting};
pub use crate::flink::Reading;
use crate::flink::{Case, compare, expected};

const PROCESSES: usize = 3;
const STATELESS: [&str; 4] = ["map", "filter", "flat_map", "project"];

pub struct Setting {
    number: usize,
    cluster: Cluster,
    control: Control,
}

impl Setting {
    pub fn apply<P: Durable>(self, pipeline: P) -> impl Pipeline<Item = P::Item> {
        let (threads, tuning) = setting(self.number);
        pipeline
            .threads(threads)
            .tuning(tuning)
            .control(&self.control)
            .cluster(self.cluster)
    }
}

/// What one process made of one run.
#[derive(Serialize, Deserialize)]
struct Outcome {
    results: Vec<Row>,
    late: Vec<Row>,
    decoded: u64,
    keyed_rows: u64,
}

type Input = ReadCsv<Reading>;

/// `job` gets the case's first input and its last, and returns its results and its late records.
pub fn check<T: Cells>(name: &str, job: impl Fn(Setting, Input, Input) -> (Vec<T>, Vec<Reading>)) {
    check_rows(name, &|setting, first, last| {
        let (results, late) = job(setting, first, last);
        (
            results.iter().map(Cells::row).collect(),
            late.iter().map(Cells::row).collect(),
        )
    });
}

type Job<'a> = dyn Fn(Setting, Input, Input) -> (Vec<Row>, Vec<Row>) + 'a;

fn work(case: &Case, job: &Job, addresses: &[SocketAddr], index: usize, report: &Path) {
    let run = |number| {
        let (control, cluster) = (Control::new(), Cluster::new(addresses, index));
        let setting = Setting {
            number,
            cluster,
            control: control.clone(),
        };
        let [first, last] = [0, case.inputs.len() - 1].map(|input| read_csv(&case.inputs[input]));
        let ((results, late), status) = (job(setting, first, last), control.status());
        Outcome {
            results,
            late,
            decoded: status.summary.records_in,
            keyed_rows: status.keyed_rows,
        }
    };
    let outcomes = Vec::from_iter((0..SETTINGS).map(run));
    fs::write(report, serde_json::to_vec(&outcomes).unwrap()).unwrap();
}

fn check_rows(name: &str, job: &Job) {
    let case = Case::named(name);
    if let Some((addresses, index, report)) = orders::<(Vec<SocketAddr>, usize, PathBuf)>() {
        return work(&case, job, &addresses, index, &report);
    }
    let (folder, addresses) = (tempfile::tempdir().unwrap(), free_addresses(PROCESSES));
    let report = |index: usize| folder.path().join(index.to_string());
    let workers: [_; PROCESSES] =
        std::array::from_fn(|index| Worker::start(&(&addresses, index, report(index))));
    let reports = Vec::from_iter(workers.into_iter().enumerate().map(|(index, mut worker)| {
        assert!(worker.0.wait().unwrap().success());
        serde_json::from_slice::<Vec<Outcome>>(&fs::read(report(index)).unwrap()).unwrap()
    }));

    let owners = match name {
        _ if STATELESS.contains(&name) => 0,
        _ if name.starts_with("all_") => 1,
        _ => PROCESSES,
    };
    for number in 0..SETTINGS {
        let outcomes = || reports.iter().map(|outcomes| &outcomes[number]);
        assert!(
            outcomes().all(|outcome| outcome.decoded > 0),
            "a process decoded no rows"
        );
        let owning = outcomes().filter(|outcome| outcome.keyed_rows > 0);
        assert_eq!(owning.count(), owners, "processes that owned keys");
        compare_parts(
            name,
            case.order,
            outcomes().map(|outcome| outcome.results.clone()).collect(),
        );
        if case.has_late_output {
            compare_parts(
                &format!("{name}.late"),
                "total",
                outcomes().map(|outcome| outcome.late.clone()).collect(),
            );
        }
    }
}

fn compare_parts(file: &str, order: &str, parts: Vec<Vec<Row>>) {
    if order == "total" && parts.iter().filter(|part| !part.is_empty()).count() > 1 {
        assert_shared(&parts, &expected(file).1);
    } else {
        compare(file, order, parts.concat());
    }
}
