//! What becomes of the file that a run writes.

use std::path::Path;
use std::sync::mpsc;

use fuseline::prelude::*;

use crate::support::*;

/// Writes each number as a line, and fails at the first text that is none.
fn copy_numbers(texts: &[&str], to: &Path) -> Result<Summary, fuseline::Error> {
    pipeline!(texts | try_map(|text| text.parse::<u8>()) | write_lines(to)).run()
}

#[test]
fn a_run_that_succeeds_replaces_the_file_and_leaves_nothing_else() {
    let folder = Folder::new();
    let path = folder.file("out.txt", "earlier");
    assert_eq!(copy_numbers(&["1", "2"], &path).unwrap().records_out, 2);
    assert_eq!(
        (text_of(&path), folder.names()),
        ("1\n2\n".into(), vec!["out.txt".into()])
    );
    copy_numbers(&[], &path).unwrap();
    assert_eq!(text_of(&path), "");
}

#[test]
fn a_failed_run_keeps_the_earlier_file_and_says_where_its_results_are() {
    let folder = Folder::new();
    let path = folder.file("out.txt", "earlier");
    copy_numbers(&["x"], &path).unwrap_err();
    assert_eq!(folder.names(), ["out.txt"]);
    assert_mentions(
        copy_numbers(&["1", "x", "2"], &path).unwrap_err(),
        &["record 2", "out.txt.partial"],
    );
    assert_eq!(
        [text_of(&path), text_of(&folder.path("out.txt.partial"))],
        ["earlier", "1\n"]
    );
}

#[test]
fn without_an_earlier_file_the_results_before_an_error_are_at_the_path() {
    let folder = Folder::new();
    copy_numbers(&["1", "x"], &folder.path("out.txt")).unwrap_err();
    assert_eq!(text_of(&folder.path("out.txt")), "1\n");
}

#[test]
fn live_rows_show_at_once_and_a_failure_still_brings_the_earlier_file_back() {
    for (last, expected, names) in [("2", "value\n1\n2\n", 1), ("x", "earlier", 2)] {
        let folder = Folder::new();
        let path = folder.file("out.csv", "earlier");
        let (sender, receiver) = mpsc::channel::<&str>();
        let pipeline = pipeline!(receiver | try_map(|text| text.parse::<u8>()) | write_csv(&path));
        std::thread::scope(|scope| {
            scope.spawn(|| pipeline.run());
            sender.send("1").unwrap();
            eventually(|| text_of(&path) == "value\n1\n");
            sender.send(last).unwrap();
            drop(sender);
        });
        assert_eq!((&*text_of(&path), folder.names().len()), (expected, names));
    }
}

#[test]
fn writing_to_an_input_or_to_one_file_twice_is_refused() {
    let folder = Folder::new();
    let path = folder.file("sub/in.txt", "precious");
    let alias = folder.path("sub/../sub/in.txt");
    let error = pipeline!(read_lines(folder.path("sub/*.txt")) | write_lines(&alias))
        .run()
        .unwrap_err();
    assert_mentions(error, &["in.txt", "same file that the pipeline reads"]);
    let error = pipeline!(["a"] | tee(write_lines(&alias)) | write_jsonl(&path))
        .run()
        .unwrap_err();
    assert_mentions(error, &["another sink"]);
    assert_eq!(text_of(&path), "precious");
}

#[test]
fn a_missing_folder_is_an_error_before_anything_is_read() {
    let folder = Folder::new();
    assert_mentions(
        copy_numbers(&["x"], &folder.path("gone/out.txt")).unwrap_err(),
        &["cannot write", "gone/out.txt"],
    );
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let link = folder.path("link");
    symlink("target", &link).unwrap();
    copy_numbers(&["1"], &link).unwrap();
    folder.file("ordinary", "");
    assert_eq!(mode("target"), mode("ordinary"));
    std::fs::set_permissions(&link, PermissionsExt::from_mode(0o600)).unwrap();
    copy_numbers(&["2"], &link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        (&*text_of(&folder.path("target")), mode("target")),
        ("2\n", 0o600)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    assert_mentions(
        copy_numbers(&["1"], "/dev/full".as_ref()).unwrap_err(),
        &["cannot write /dev/full", "No space"],
    );
}

/// Runs itself again as a child, which prints for ever.
#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    const IS_CHILD: &str = "FUSELINE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let outcome = pipeline!(live(0..) | map(|number: u64| Some(number)) | print).run();
        std::process::exit(outcome.is_err().into());
    }
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["a_closed_stdout", "--nocapture"])
        .env(IS_CHILD, "1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .any(|line| line.unwrap() == "Some(7)")
    );
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}
