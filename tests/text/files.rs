//! Paths, globs and compressed files as inputs.

use std::fs::File;

use fuseline::Source;
use fuseline::prelude::*;

use crate::support::*;

#[test]
fn lines_keep_all_but_their_ends() {
    let folder = Folder::new();
    let path = folder.file("in.txt", "\u{feff}a \r\n\n\tb\rc\nlast");
    assert_eq!(
        read(|| read_lines(&path)).clean(),
        ["a ", "", "\tb\rc", "last"]
    );
}

#[test]
fn a_glob_reads_its_files_by_name_each_with_its_own_header() {
    let folder = Folder::new();
    folder.file("run [1]/b.csv", "ts;sensor_id\n2;b\nx;c\n");
    folder.file("run [1]/a.csv", "sensor_id,ts,level\na,1,5");
    folder.file("run [1]/.a.csv", "hidden");
    folder.file("run [1]/folder.csv/c.txt", "");
    let outcome = read(|| read_csv::<Reading>(folder.path("run [1]/*.csv")));
    assert_eq!(
        outcome.records,
        [reading("a", 1, 5.0), reading("b", 2, None)]
    );
    assert_mentions(outcome.complaint(), &["b.csv, line 3"]);
}

#[test]
fn a_path_that_exists_is_no_glob() {
    let folder = Folder::new();
    folder.file("a1.txt", "glob");
    assert_eq!(
        run(read_lines(folder.file("a[1].txt", "literal")), 1).clean(),
        ["literal"]
    );
}

#[test]
fn what_is_not_there_is_an_error_when_the_run_starts() {
    let folder = Folder::new();
    let complaint = |name| run(read_lines(folder.path(name)), 1).complaint();
    assert_mentions(complaint("gone.txt"), &["cannot open", "gone.txt"]);
    assert_mentions(complaint("*.txt"), &["no file matches", "*.txt"]);
    assert_mentions(complaint(""), &["is a folder", "glob"]);
    assert_mentions(
        run(follow(folder.path("gone.log")), 1).complaint(),
        &["cannot open", "gone.log"],
    );
    let early = read_lines(folder.path("*.txt"));
    folder.file("late.txt", "here");
    assert_eq!(run(early, 1).clean(), ["here"]);
}

#[test]
fn only_regular_files_are_finite() {
    let folder = Folder::new();
    let path = folder.file("in.txt", "a");
    assert!(!read_lines(&path).is_live() && !read_lines(File::open(&path).unwrap()).is_live());
    assert!(stdin().is_live() && follow(&path).is_live() && read_lines(std::io::empty()).is_live());
    assert!(
        read_csv::<(u8,)>(stdin()).is_live() && read_jsonl::<u8>(socket("127.0.0.1:1")).is_live()
    );
    assert!(live(read_lines(&path)).is_live() && !finite(stdin()).is_live());
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_live() {
    let folder = Folder::new();
    let path = folder.path("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    assert!(read_lines(&path).is_live());
    std::thread::scope(|scope| {
        scope.spawn(|| pipeline!(["a", "b"] | write_lines(&path)).run().unwrap());
        assert_eq!(run(read_lines(&path), 5).clean(), ["a", "b"]);
    });
}

#[cfg(not(any(feature = "gzip", feature = "zstd")))]
#[test]
fn compressed_files_name_their_feature() {
    for (name, feature) in [("a.txt.gz", "`gzip`"), ("a.txt.zst", "`zstd`")] {
        let folder = Folder::new();
        let written = pipeline!(["a"] | write_lines(folder.path(name))).run();
        assert_mentions(written.unwrap_err(), &[feature]);
        let read = run(read_lines(folder.file(name, "")), 1);
        assert_mentions(read.complaint(), &[feature]);
    }
}
