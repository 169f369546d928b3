//! What must not be resumed, or run at all.

use std::fs;
use std::path::Path;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::{Error, ErrorKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::crash::rows;
use crate::script::Script;
use crate::{SELDOM, assert_says};

/// Runs the stages over three rows, and suspends.
macro_rules! suspended {
    ($folder:expr, $($stages:tt)*) => {{
        let control = Control::new();
        let rows = Script::new(rows(1, 9, 2), 3, &control);
        pipeline!(rows | event_time(ts in ms, max_delay 5s) | $($stages)*)
            .control(&control)
            .checkpoint($folder, SELDOM)
            .for_each(drop)
    }};
}

#[test]
fn a_changed_stage_is_named() {
    let folder = &tempfile::tempdir().unwrap();
    let top = |size, offset, count: usize| {
        let (size, offset) = (Duration::from_secs(size), Duration::from_secs(offset));
        suspended!(
            folder,
            key_by(id)
                | window(tumbling { size }, offset { offset })
                | aggregate(TopN(vc, { count }))
        )
    };
    top(5, 0, 2).unwrap();
    assert_says(top(6, 0, 2), &["was tumbling 5s and is now tumbling 6s"]);
    assert_says(top(5, 1, 2), &["the offset was 0s and is now 1s"]);
    assert_says(top(5, 0, 3), &["`TopN` was 2 and is now 3"]);
    top(5, 0, 2).unwrap();

    let folder = &tempfile::tempdir().unwrap();
    suspended!(folder, key_by(number) | aggregate(Min(vc))).unwrap();
    assert_says(
        suspended!(folder, key_by(number) | aggregate(Max(vc))),
        &["was aggregate(Min(vc)) and is now aggregate(Max(vc))"],
    );
    assert_says(
        suspended!(folder, key_by(ts) | aggregate(Min(vc))),
        &[
            "was key_by(number) and is now key_by(ts)",
            "was u64 and is now i64",
        ],
    );
    assert_says(
        suspended!(folder, key_by(number) | aggregate(Min(vc)) | take(5)),
        &["`take` is new"],
    );
    assert_says(
        suspended!(folder, map(|r| r.vc)),
        &["aggregate(Min(vc))", "no longer in the pipeline"],
    );
}

#[test]
fn a_changed_join_is_named() {
    macro_rules! joined {
        ($folder:expr, $key:ident, $($how:tt)*) => {
            suspended! {
                $folder,
                key_by(ts) | join(rows(2, 9, 2) | map(|r| Pair { ts: r.ts, other: r.ts + 1 })
                    | event_time(ts in ms, max_delay 5s) | key_by($key), $($how)*)
            }
        };
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Pair {
        ts: i64,
        other: i64,
    }

    let folder = &tempfile::tempdir().unwrap();
    joined! { folder, ts, between -1s..=1s }.unwrap();
    assert_says(joined! { folder, ts, between -1s..=2s }, &["the range was"]);
    assert_says(
        joined! { folder, other, between -1s..=1s },
        &["key_by(other)"],
    );
}

#[derive(Default, Serialize, Deserialize)]
struct Tally<T> {
    count: T,
}

fn keep<S: Default + Send + Serialize + DeserializeOwned>(
    folder: impl AsRef<Path>,
) -> Result<Summary, Error> {
    suspended!(
        folder,
        key_by(id) | process(|_, _: &mut S, r, ctx| ctx.emit(r))
    )
}

#[test]
fn a_changed_state_type_is_named() {
    let folder = &tempfile::tempdir().unwrap();
    keep::<Tally<Vec<u32>>>(folder).unwrap();
    assert_says(
        keep::<Tally<Vec<i32>>>(folder),
        &["count[]` was u32 and is now i32"],
    );
    assert_says(
        keep::<(u8, u8)>(folder),
        &["was Tally and is now a tuple of 2"],
    );
}

#[test]
fn state_that_could_not_be_read_back_is_not_saved() {
    #[derive(Default, Serialize, Deserialize)]
    struct OneWay {
        #[serde(rename(serialize = "total"))]
        count: u32,
    }

    assert_says(
        keep::<OneWay>(tempfile::tempdir().unwrap()),
        &["could not be read back", "count"],
    );
}

#[test]
fn a_torn_or_corrupt_checkpoint_is_no_fresh_start() {
    let folder = &tempfile::tempdir().unwrap();
    keep::<u8>(folder).unwrap();
    let path = folder.path().join("checkpoint");
    let good = fs::read(&path).unwrap();
    for at in 0..good.len() {
        let mut flipped = good.clone();
        flipped[at] ^= 4;
        for bad in [&flipped[..], &good[..at]] {
            fs::write(&path, bad).unwrap();
            assert_says(keep::<u8>(folder), &["is corrupt"]);
        }
    }
    fs::write(&path, good).unwrap();
    fs::write(folder.path().join("checkpoint.new"), "torn by a kill").unwrap();
    assert_eq!(keep::<u8>(folder).unwrap().records_in, 3);
}

#[test]
fn a_later_version_is_refused() {
    let folder = &tempfile::tempdir().unwrap();
    // The header of version 2, an empty body, and their CRC-32.
    fs::write(
        folder.path().join("checkpoint"),
        b"FUSELINE\x02\0\0\0\xbc\x4d\xad\xcb",
    )
    .unwrap();
    assert_says(
        keep::<u8>(folder),
        &["has format version 2", "reads version 1"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_last_checkpoint() {
    let folder = &tempfile::tempdir().unwrap();
    keep::<u8>(folder).unwrap();
    let good = fs::read(folder.path().join("checkpoint")).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path().join("checkpoint.new")).unwrap();
    assert_says(
        keep::<u8>(folder),
        &["cannot write the checkpoint", "No space left"],
    );
    assert_eq!(fs::read(folder.path().join("checkpoint")).unwrap(), good);
    assert_eq!(keep::<u8>(folder).unwrap().records_in, 3);
}

#[test]
fn a_second_job_on_the_folder_is_refused() {
    let folder = &tempfile::tempdir().unwrap();
    let mut first = pipeline!(0..9).checkpoint(folder, SELDOM).iter();
    assert_eq!(first.next().unwrap().unwrap(), 0);
    let error = pipeline!(0..9)
        .checkpoint(folder, SELDOM)
        .collect()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint);
    assert!(error.to_string().contains("in use"));
    drop(first);
    assert_eq!(
        pipeline!(0..9)
            .checkpoint(folder, SELDOM)
            .collect()
            .unwrap()
            .len(),
        9
    );
}

#[test]
fn misuse_is_refused_before_a_record_is_read() {
    let folder = &tempfile::tempdir().unwrap();
    assert_says(
        pipeline!(stdin()).checkpoint(folder, SELDOM).collect(),
        &["read again", "stdin"],
    );
    assert_says(
        pipeline!(std::iter::repeat(1))
            .checkpoint(folder, SELDOM)
            .collect(),
        &["read again"],
    );
    let inner = pipeline!(0..9).checkpoint(folder, SELDOM);
    assert_says(
        pipeline!(inner | take(2)).collect(),
        &["on the whole pipeline"],
    );

    let control = Control::new();
    control.suspend();
    assert_says(
        pipeline!(0..9).control(&control).collect(),
        &["nowhere to keep its state"],
    );
}
