//! `.gz` and `.zst` files.

use std::fs;

use fuseline::prelude::*;

use crate::assert_says;

/// `a\nb\n`, as other programs pack it.
const PACKED: [(&str, &[u8]); 2] = [
    ("a.gz", b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\xe4\x4a\xe2\x02\x00\x97\x2a\x57\x18\x04\x00\x00\x00"),
    ("a.zst", b"\x28\xb5\x2f\xfd\x04\x58\x21\x00\x00\x61\x0a\x62\x0a\x25\x50\xb3\x23"),
];

#[test]
fn a_file_of_several_streams_is_read_to_its_end() {
    let folder = tempfile::tempdir().unwrap();
    for (name, packed) in PACKED {
        let path = folder.path().join(name);
        fs::write(&path, packed.repeat(2)).unwrap();
        let lines = pipeline!(read_lines(&path)).collect().unwrap();
        assert_eq!(lines, ["a", "b", "a", "b"]);
    }
}

#[test]
fn what_is_written_is_read_back_and_a_cut_is_an_error() {
    let rows: Vec<_> = (0..50_000_u32).map(|n| (n, n % 7)).collect();
    let folder = tempfile::tempdir().unwrap();
    for (name, sample) in PACKED {
        let path = folder.path().join(name);
        let read = || {
            let mut read = Vec::new();
            let outcome = pipeline!(read_csv::<(u32, u32)>(&path)).for_each(|row| read.push(row));
            (read, outcome)
        };
        pipeline!(&rows | write_csv(&path)).run().unwrap();
        let packed = fs::read(&path).unwrap();
        assert_eq!(packed[..2], sample[..2]);
        let (whole, outcome) = read();
        assert!(outcome.is_ok() && whole == rows);

        fs::write(&path, &packed[..packed.len() - 30]).unwrap();
        let (start, outcome) = read();
        assert!(!start.is_empty() && rows.starts_with(&start));
        assert_says(&outcome.unwrap_err(), &["cannot read", name]);

        fs::write(&path, "1,2\n".repeat(9)).unwrap();
        assert_says(&read().1.unwrap_err(), &["cannot read", name]);
    }
}
