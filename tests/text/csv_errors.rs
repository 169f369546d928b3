//! What cannot be read is refused with its place, its text, the cause and the mend.

use std::io::{Cursor, Read};

use fuseline::ErrorKind;
use fuseline::prelude::*;

use crate::support::*;

const HEADER: &str = "sensor_id,ts,level\n";

#[test]
fn a_bad_row_ends_the_run_after_the_rows_before_it() {
    let folder = Folder::new();
    let path = folder.file("in.csv", format!("Title\n{HEADER}a,1,2\n\nb,2x,3\nc,3,4\n"));
    let mut records = Vec::new();
    let error = pipeline!(read_csv::<Reading>(&path))
        .for_each(|record| records.push(record))
        .unwrap_err();
    assert_eq!(
        (records, error.kind()),
        (vec![reading("a", 1, 2.0)], ErrorKind::BadRow)
    );
    assert_mentions(
        error,
        &[
            "in.csv, line 5: column `ts` is \"2x\": it is not a number",
            "on_error(skip)",
        ],
    );
}

#[test]
fn each_bad_row_names_its_cause_and_spares_its_neighbours() {
    let cases: [(&[u8], &[&str]); 12] = [
        (
            b"a,\"1,234\",2",
            &["`ts`", "\"1,234\"", "ambiguous", ".thousands(',')"],
        ),
        (b"a,1,\"2,5\"", &["`level`", ".decimal_comma()"]),
        (b"a,1.000,2", &["whole number", ".thousands('.')"]),
        (b"a,1 000,2", &[".thousands(' ')"]),
        (b"a,NA,2", &["`ts`", "`Option`"]),
        (b"a,9223372036854775808,2", &["does not fit", "i64"]),
        (b"a,1,1e999", &["does not fit", "f64"]),
        (b"a,1,#VALUE!", &["\"#VALUE!\"", "not a number"]),
        (b"a,1", &["2 cells", "table 3"]),
        (b"a,1,234,", &["4 cells", "quotes"]),
        (b"\"a\"b,1,2", &["`sensor_id`", "closing quote"]),
        (b"caf\xe9,1,2", &["not UTF-8", "0xe9"]),
    ];
    for (row, parts) in cases {
        let outcome = csv::<Reading>([HEADER.as_bytes(), b"x,0,\r\n", row, b"\r\ny,9,\n"].concat());
        assert_eq!(
            outcome.records,
            [reading("x", 0, None), reading("y", 9, None)]
        );
        let [bad] = &outcome.bad[..] else {
            panic!("{outcome:?}")
        };
        assert_eq!(
            (bad.place.number(), &*bad.raw),
            (3, &*String::from_utf8_lossy(row))
        );
        assert_mentions(&bad.cause, parts);
    }
}

#[test]
fn a_header_that_does_not_fit_ends_the_run_in_spite_of_on_error() {
    let cases: [(&str, &[&str]); 4] = [
        (
            "sensor_id,time,level\na,1,2\n",
            &["line 1", "no column `ts`", "rename"],
        ),
        ("\nsensor_id,b,c\na,1,2\n", &["line 2", "no column `ts`"]),
        (
            "a,1,2\nb,2,3\n",
            &["sensor_id, ts, level", "\"a,1,2\"", ".no_header()"],
        ),
        (
            "sensor_id,Ts,TS,level\na,1,2,3\n",
            &["`ts` could be column 2", "or 3"],
        ),
    ];
    for (content, parts) in cases {
        assert_mentions(csv::<Reading>(content).error.unwrap(), parts);
    }
}

#[test]
fn a_file_that_is_no_single_table_of_text_says_so() {
    let clean = "sensor_id,ts,level\na,1,2\n";
    let unmarked = &utf16(clean, u16::to_le_bytes)[2..];
    assert_mentions(
        csv::<Vec<String>>(unmarked).complaint(),
        &["line 1", "UTF-16"],
    );
    assert_mentions(
        csv::<Reading>(b"PK\x03\x04\x14\0").complaint(),
        &["workbook"],
    );
    assert_mentions(
        csv::<Reading>(clean.repeat(2)).complaint(),
        &["line 3", "repeats the header"],
    );
}

#[test]
fn marks_in_the_wrong_place_are_not_guessed_at() {
    let content = "sensor_id;ts;level\na;1;1,5\n";
    assert_mentions(
        csv_with::<Reading>(content, |csv| csv.thousands(',')).complaint(),
        &["between its thousands"],
    );
    let content = "sensor_id;ts;level\na;1;1.234\n";
    assert_mentions(
        csv_with::<Reading>(content, |csv| csv.decimal_comma()).complaint(),
        &[".thousands('.')"],
    );
    assert_mentions(
        csv_with::<Reading>(content, |csv| csv.delimiter(b'"')).complaint(),
        &["cannot be the delimiter"],
    );
}

#[test]
fn a_stray_quote_swallows_no_row_in_silence() {
    let unclosed = csv::<Reading>(format!("{HEADER}a,1,2\n\"b,2,3\nc,3,4\n"));
    assert_eq!(unclosed.records, [reading("a", 1, 2.0)]);
    assert_mentions(
        unclosed.error.unwrap(),
        &["line 3", "quote is never closed"],
    );
    let in_an_unread_column =
        csv::<Reading>("sensor_id,ts,level,note\na,1,2,\"oops\nb,2,3,\"fine\"\n");
    assert_mentions(
        in_an_unread_column.complaint(),
        &["line 2", "`note`", "closing quote"],
    );
}

#[test]
fn an_endless_record_is_refused() {
    let endless = |start: &str, byte| {
        Cursor::new(format!("{HEADER}a,1,2\n{start}")).chain(std::io::repeat(byte))
    };
    let quoted = run(
        read_csv::<Reading>(endless("\"", b'\n')).max_record_size(100_000),
        100,
    );
    assert_eq!(quoted.records.len(), 1);
    assert_mentions(
        quoted.error.unwrap(),
        &["line 3", "quote is never closed", ".max_record_size("],
    );
    assert_mentions(
        run(read_lines(endless("", b'x')), 100).complaint(),
        &["line 3", "longer than 16777216 bytes"],
    );
}

#[test]
fn the_size_limit_is_exact_at_every_chunk_size() {
    let content = format!("{HEADER}{0},1,2\n{0},10,2\nb,1,2\n", "a".repeat(26));
    let outcome = csv_with::<Reading>(content, |csv| csv.max_record_size(30));
    assert_eq!(outcome.records.len(), 1);
    assert_mentions(outcome.error.unwrap(), &["line 3", "longer than 30 bytes"]);
}
