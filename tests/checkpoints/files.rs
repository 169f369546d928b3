//! Files that are read and written across restarts.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use fuseline::__private::Tuning;
use fuseline::Error;
use fuseline::prelude::*;

use crate::crash::{Row, rows, write_rows};
use crate::{SELDOM, assert_says, fixture};

const NEVER: u64 = u64::MAX;

const SMALL_CHUNKS: Tuning = Tuning {
    chunk: Some(40),
    partitions: None,
    strategy: None,
};

/// Small chunks, and a checkpoint after each.
macro_rules! run {
    ($folder:expr, $($pipeline:tt)*) => {
        pipeline!($($pipeline)*)
            .tuning(SMALL_CHUNKS)
            .checkpoint($folder.join("state"), Duration::ZERO)
            .run()
    };
}

fn fail_at(bad: u64) -> impl Fn(Row) -> Result<Row, &'static str> + Sync {
    move |row| {
        if row.number == bad {
            Err("a crash")
        } else {
            Ok(row)
        }
    }
}

/// Its second column is learnt late, so that rows are held back across checkpoints.
fn copy(folder: &Path, from: &str, to: &str, bad: u64) -> Result<Summary, Error> {
    run!(
        folder,
        read_csv::<Row>(folder.join(from))
            | try_map(fail_at(bad))
            | map(|r| (r.number, (r.number > 250).then_some((r.id, r.vc))))
            | write_csv(folder.join(to))
    )
}

fn two_files() -> tempfile::TempDir {
    let (folder, rows) = (tempfile::tempdir().unwrap(), rows(1, 600, 5));
    write_rows(&folder.path().join("in1.csv"), &rows[..300]);
    write_rows(&folder.path().join("in2.csv"), &rows[300..]);
    folder
}

#[test]
fn failed_runs_and_a_good_one_write_what_one_run_writes() {
    let (unbroken, broken) = (two_files(), two_files());
    let (unbroken, folder) = (unbroken.path(), broken.path());
    copy(unbroken, "in*.csv", "out.csv", NEVER).unwrap();
    fs::write(folder.join("out.csv"), "yesterday's").unwrap();
    assert_says(
        copy(folder, "in*.csv", "out.csv", 200),
        &["in1.csv, line 202"],
    );
    assert_says(
        copy(folder, "in*.csv", "out.csv", 290),
        &["in1.csv, line 292"],
    );
    assert_says(
        copy(folder, "in*.csv", "out.csv", 500),
        &["in2.csv, line 202"],
    );
    assert_eq!(
        fs::read(folder.join("out.csv.previous")).unwrap(),
        b"yesterday's"
    );

    let summary = copy(folder, "in*.csv", "out.csv", NEVER).unwrap();
    assert_eq!((summary.records_in, summary.records_out), (600, 600));
    assert_eq!(
        fs::read(folder.join("out.csv")).unwrap(),
        fs::read(unbroken.join("out.csv")).unwrap()
    );
    assert!(!folder.join("out.csv.previous").exists());

    let stamps = || {
        ["out.csv", "state/checkpoint"]
            .map(|name| folder.join(name).metadata().unwrap().modified().unwrap())
    };
    let before = stamps();
    assert_eq!(copy(folder, "in*.csv", "out.csv", 0).unwrap(), summary);
    assert_eq!(stamps(), before);
}

#[test]
fn a_replaced_input_or_output_is_refused_and_nothing_is_touched() {
    let folder = two_files();
    let folder = folder.path();
    copy(folder, "in*.csv", "out.csv", 500).unwrap_err();
    for name in ["in1.csv", "in2.csv", "out.csv"] {
        let good = fs::read_to_string(folder.join(name)).unwrap();
        for bad in [good.replacen('7', "8", 1), good[..20].into()] {
            fs::write(folder.join(name), bad).unwrap();
            let output = fs::read(folder.join("out.csv")).unwrap();
            assert_says(
                copy(folder, "in*.csv", "out.csv", NEVER),
                &[name, "was replaced"],
            );
            assert_eq!(fs::read(folder.join("out.csv")).unwrap(), output);
        }
        fs::write(folder.join(name), good).unwrap();
    }
    assert_says(
        copy(folder, "in*.csv", "other.csv", NEVER),
        &["went to", "out.csv"],
    );

    copy(folder, "in*.csv", "out.csv", NEVER).unwrap();
    write_rows(&folder.join("in3.csv"), &[]);
    assert_says(
        copy(folder, "in*.csv", "out.csv", NEVER),
        &["it is 3 files, and 2 were read"],
    );
}

#[test]
fn an_edit_anywhere_in_what_was_read_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (input, good) = (
        folder.path().join("in.txt"),
        format!("{:999}\n", "").repeat(4_000),
    );
    let count = || {
        pipeline!(read_lines(&input))
            .checkpoint(folder.path().join("state"), SELDOM)
            .for_each(drop)
    };
    fs::write(&input, &good).unwrap();
    // The time of a file's last change is trusted only once it is past.
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(count().unwrap().records_in, 4_000);
    assert_eq!(count().unwrap().records_in, 4_000);
    // These are between the samples.
    for at in [30_000, 3_960_000] {
        let modified = input.metadata().unwrap().modified().unwrap();
        fs::write(&input, format!("{}x{}", &good[..at], &good[at + 1..])).unwrap();
        let file = fs::File::options().write(true).open(&input).unwrap();
        file.set_modified(modified).unwrap();
        assert_says(count(), &["in.txt was replaced or changed"]);
    }
    fs::write(&input, &good).unwrap();
    assert_eq!(count().unwrap().records_in, 4_000);
}

#[test]
fn utf16_is_resumed() {
    let folder = two_files();
    let folder = folder.path();
    let text = fs::read_to_string(folder.join("in1.csv")).unwrap();
    let units = [0xfeff].into_iter().chain(text.encode_utf16());
    fs::write(
        folder.join("wide.csv"),
        Vec::from_iter(units.flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    let copy = |bad| {
        run!(
            folder,
            read_csv::<Row>(folder.join("wide.csv"))
                | try_map(fail_at(bad))
                | write_csv(folder.join("out.csv"))
        )
    };
    copy(200).unwrap_err();
    copy(NEVER).unwrap();
    assert_eq!(fs::read_to_string(folder.join("out.csv")).unwrap(), text);
}

#[test]
fn a_followed_file_is_resumed() {
    let (folder, control) = (tempfile::tempdir().unwrap(), Control::new());
    let (log, out) = (folder.path().join("log"), folder.path().join("out"));
    let mut writer = fs::File::create(&log).unwrap();
    for (text, expected) in [("a\nb\nc", "a\nb\n"), ("d\n", "a\nb\ncd\n")] {
        writer.write_all(text.as_bytes()).unwrap();
        let job = pipeline! {
            follow(&log) | inspect(|line| if line.contains(['b', 'd']) { control.suspend() }) | write_lines(&out)
        };
        assert!(
            job.control(&control)
                .checkpoint(folder.path().join("state"), SELDOM)
                .run()
                .unwrap()
                .is_suspended
        );
        assert_eq!(fs::read_to_string(&out).unwrap(), expected);
    }
}

#[test]
fn a_branch_that_has_had_enough_stays_so() {
    let copy = |folder: &Path, bad| {
        let job = pipeline! {
            read_csv::<Row>(folder.join("in*.csv")) | try_map(fail_at(bad)) | event_time(ts in ms, max_delay 3s)
            | tee(take(130) | key_by(id) | window(tumbling 1m) | aggregate(Count) | write_csv(folder.join("out.csv")))
        };
        job.checkpoint(folder.join("state"), Duration::ZERO)
            .tuning(SMALL_CHUNKS)
            .for_each(drop)
    };
    let (unbroken, broken) = (two_files(), two_files());
    assert!(
        [100, 200, 500]
            .into_iter()
            .all(|bad| copy(broken.path(), bad).is_err())
    );
    let [unbroken, resumed] = [unbroken, broken].map(|folder| {
        copy(folder.path(), NEVER).unwrap();
        fs::read_to_string(folder.path().join("out.csv")).unwrap()
    });
    assert_eq!((resumed.lines().count(), resumed), (6, unbroken));
}

/// `v1/files` was taken of `two_files()` by a run that failed at row 500.
#[test]
fn the_first_releases_checkpoint_of_files_opens() {
    let (unbroken, broken) = (two_files(), two_files());
    let (unbroken, folder) = (unbroken.path(), broken.path());
    copy(unbroken, "in*.csv", "out.csv", NEVER).unwrap();
    copy(folder, "in*.csv", "out.csv", 500).unwrap_err();
    fixture::keep_if_new("files", &folder.join("state"));
    copy(folder, "in*.csv", "out.csv", 550).unwrap_err();
    fixture::put_back("files", &folder.join("state"));
    // It does not read row 400 again.
    copy(folder, "in*.csv", "out.csv", 400).unwrap();
    assert_eq!(
        fs::read(folder.join("out.csv")).unwrap(),
        fs::read(unbroken.join("out.csv")).unwrap()
    );
}

#[cfg(feature = "gzip")]
#[test]
fn packed_files_are_resumed() {
    let folder = two_files();
    let (folder, rows) = (folder.path(), rows(1, 600, 5));
    pipeline!(&rows | write_csv(folder.join("in.gz")))
        .run()
        .unwrap();
    let copy = |bad| {
        run!(
            folder,
            read_csv::<Row>(folder.join("in.gz"))
                | try_map(fail_at(bad))
                | write_jsonl(folder.join("out.gz"))
        )
    };
    assert!(copy(200).is_err() && copy(450).is_err() && copy(NEVER).is_ok());
    assert_eq!(
        pipeline!(read_jsonl::<Row>(folder.join("out.gz")))
            .collect()
            .unwrap(),
        rows
    );
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_resumed() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, rows) = (folder.path(), rows(1, 600, 5));
    for (index, part) in rows.chunks(100).enumerate() {
        pipeline!(part | write_parquet(folder.join(format!("in{index}"))))
            .run()
            .unwrap();
    }
    // The second column has values, and so a type, only in the first run.
    let pair = |r: Row| (r.number, (r.number < 50).then_some(r.vc));
    let copy = |bad| {
        run!(
            folder,
            read_parquet::<Row>(folder.join("in*"))
                | try_map(fail_at(bad))
                | map(pair)
                | write_parquet(folder.join("out"))
        )
    };
    assert!(copy(250).is_err() && copy(450).is_err() && copy(NEVER).is_ok() && copy(0).is_ok());
    let written = pipeline!(read_parquet::<(u64, Option<i32>)>(folder.join("out"))).collect();
    assert_eq!(written.unwrap(), Vec::from_iter(rows.into_iter().map(pair)));
    assert!(!folder.join("out.journal").exists());
}
