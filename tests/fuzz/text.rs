//! Feeds any bytes to the parsers that are Fuseline's own: CSV, its numbers, times, and the
//! patterns of JSON Lines.

#![no_main]

use std::fs::File;
use std::io::{Seek, Write};

use fuseline::__private::Tuning;
use fuseline::Source;
use fuseline::prelude::*;
use serde::Deserialize;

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
    match choice % 5 {
        0 => agrees_with_the_csv_crate(bytes, usize::from(choice / 5 + 1)),
        1 => is_the_same_at_any_chunk_size(bytes, choice),
        2 => reads_integers_as_std_does(bytes),
        3 => agrees_with_serde_json(bytes, choice),
        _ => reads_times_as_jiff_does(bytes),
    }
});

/// Any other reader would get a thread, and come in pieces of any size.
fn file(content: &[u8]) -> File {
    thread_local!(static FILE: File = tempfile::tempfile().unwrap());
    let mut file = FILE.with(File::try_clone).unwrap();
    file.rewind().unwrap();
    file.write_all(content).unwrap();
    file.set_len(content.len() as u64).unwrap();
    file.rewind().unwrap();
    file
}

/// The records, and the bad rows with the error.
fn read<T: Send>(source: impl Source<Item = T>, chunk: usize) -> (Vec<T>, Vec<String>) {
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
    let (ours, faults) = read::<Vec<String>>(read_csv(file(&content)), chunk);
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
        let source = read_csv::<Typed>(file(bytes));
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
    // Digits are read together with the sixteen bytes before them.
    let content = format!("a,b\n1234567890123456,{text}");
    let (ours, _) = read::<(String, i64)>(read_csv(file(content.as_bytes())), 1);
    assert_eq!(ours.first().map(|row| row.1), text.trim().parse().ok());
}

/// The first line comes several times, so that a pattern is taken from it.
fn agrees_with_serde_json(bytes: &[u8], choice: u8) {
    const USUAL: &str = r#"{"a":"x", "other":[{}],"b":1,"c":0.5}"#;
    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    let first = match choice < 128 {
        true => USUAL,
        false => text.lines().next().unwrap_or(USUAL),
    };
    let content = format!("\n{}{text}", format!("{first}\n").repeat(5));
    let (ours, faults) = read(read_jsonl::<Typed>(file(content.as_bytes())), 1_000);
    let lines = content.lines().filter(|line| !line.trim_ascii().is_empty());
    let theirs: Vec<Typed> = lines.clone().flat_map(serde_json::from_str).collect();
    assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
    assert_eq!(ours.len() + faults.len(), lines.count());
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
