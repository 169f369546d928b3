//! Feeds any bytes to the parsers that are Fuseline's own: CSV, its numbers, and times.

#![no_main]

use std::io::Cursor;

use fuseline::__private::Tuning;
use fuseline::prelude::*;
use fuseline::source::ReadCsv;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "records are compared by how they print")]
struct Typed {
    a: String,
    b: Option<i64>,
    c: Option<f32>,
    t: Option<Timestamp>,
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (choice, bytes) = input;
    match choice % 4 {
        0 => agrees_with_the_csv_crate(bytes, usize::from(choice / 4 + 1)),
        1 => is_the_same_at_any_chunk_size(bytes, choice),
        2 => reads_integers_as_std_does(bytes),
        _ => reads_times_as_jiff_does(bytes),
    }
});

/// The records, and the bad rows with the error.
fn read<T: DeserializeOwned + Send>(source: ReadCsv<T>, chunk: usize) -> (Vec<T>, Vec<String>) {
    let (mut records, mut faults, mut tuning) = (Vec::new(), Vec::new(), Tuning::default());
    tuning.chunk = Some(chunk);
    let outcome = pipeline!(source | on_error(for_each(|row| faults.push(row.to_string()))))
        .threads(1)
        .tuning(tuning)
        .for_each(|record| records.push(record));
    faults.extend(outcome.err().map(|error| error.to_string()));
    (records, faults)
}

fn agrees_with_the_csv_crate(bytes: &[u8], chunk: usize) {
    let content = [b"a,b\n", bytes].concat();
    let (ours, faults) = read::<Vec<String>>(read_csv(Cursor::new(content.clone())), chunk);
    if !faults.is_empty() {
        return;
    }
    // We pass over blank rows, and drop spaces after a closing quote.
    let squeeze = |rows: Vec<Vec<String>>| -> Vec<Vec<String>> {
        let trim = |row: Vec<String>| {
            row.iter()
                .map(|cell| cell.trim_ascii_end().into())
                .collect()
        };
        let is_filled = |row: &Vec<String>| {
            row.iter()
                .any(|cell| !matches!(cell.trim_ascii(), "" | "\"\""))
        };
        rows.into_iter().map(trim).filter(is_filled).collect()
    };
    let mut theirs = csv::ReaderBuilder::new()
        .flexible(true)
        .from_reader(&content[..]);
    assert_eq!(
        squeeze(ours),
        squeeze(theirs.deserialize().map(Result::unwrap).collect())
    );
}

fn is_the_same_at_any_chunk_size(bytes: &[u8], choice: u8) {
    let outcome = |chunk| {
        let source = read_csv::<Typed>(Cursor::new(bytes.to_vec()));
        let source = if choice < 128 {
            source
        } else {
            source.decimal_comma().thousands('.')
        };
        format!("{:?}", read(source, chunk))
    };
    assert_eq!(outcome(1), outcome(1_000));
}

fn reads_integers_as_std_does(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    if text.contains([',', '"', '\r', '\n', '.', '−']) {
        return;
    }
    let (ours, _) = read::<(String, i64)>(read_csv(Cursor::new(format!("a,b\nx,{text}"))), 1);
    assert_eq!(ours.first().map(|row| row.1), text.trim().parse().ok());
}

fn reads_times_as_jiff_does(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    let ours = text.parse::<Timestamp>().ok().map(Timestamp::as_nanos);
    if let Ok(theirs) = text.parse::<jiff::Timestamp>() {
        assert_eq!(ours, theirs.as_nanosecond().try_into().ok());
    }
}
