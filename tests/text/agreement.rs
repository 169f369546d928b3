//! On random tables, the readers and writers agree with the `csv` and `serde_json` crates.

use fastrand::Rng;
use fuseline::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Folder, run, tuning};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Row {
    name: String,
    small: i16,
    large: i64,
    unsigned: Option<u64>,
    ratio: f64,
    note: String,
    flag: bool,
}

fn text(random: &mut Rng) -> String {
    const SIGNS: [char; 12] = [
        'a', 'b', '1', ' ', ',', ';', '"', '"', '\n', '\r', 'é', '😀',
    ];
    let len = if random.u8(..10) == 0 {
        random.usize(..200)
    } else {
        random.usize(..6)
    };
    (0..len)
        .map(|_| SIGNS[random.usize(..SIGNS.len())])
        .collect()
}

fn table(random: &mut Rng) -> Vec<Row> {
    let len = random.usize(1..40);
    let row = |_| Row {
        name: text(random),
        small: random.i16(..),
        large: random.i64(..) >> random.u32(..64),
        unsigned: random.bool().then(|| random.u64(..) >> random.u32(..64)),
        ratio: (random.f64() - 0.5) * 10_f64.powi(random.i32(-30..30)),
        note: text(random),
        flag: random.bool(),
    };
    (0..len).map(row).collect()
}

#[test]
fn what_the_csv_crate_writes_is_read_back() {
    let folder = Folder::new();
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        // A large chunk is scanned in several stretches.
        let (tables, chunk) = if seed % 10 == 0 {
            (20, 1_000)
        } else {
            (1, random.usize(1..20))
        };
        let rows: Vec<_> = (0..tables).flat_map(|_| table(&mut random)).collect();
        let mut writer = csv::WriterBuilder::new()
            .delimiter(b",;\t|"[random.usize(..4)])
            .terminator([csv::Terminator::CRLF, csv::Terminator::Any(b'\n')][random.usize(..2)])
            .quote_style([csv::QuoteStyle::Always, csv::QuoteStyle::Necessary][random.usize(..2)])
            .from_writer(Vec::new());
        rows.iter().for_each(|row| writer.serialize(row).unwrap());
        let path = folder.file("in.csv", writer.into_inner().unwrap());
        assert_eq!(
            run(read_csv::<Row>(&path), chunk).clean(),
            rows,
            "seed {seed}"
        );
    }
}

#[test]
fn quotes_inside_unquoted_cells_are_read_as_the_csv_crate_reads_them() {
    let folder = Folder::new();
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut cell = || match random.bool() {
            true => format!("\"x{}\"", text(&mut random).replace('"', "\"\"")),
            false => format!("x{}", text(&mut random).replace([',', '\n', '\r'], "\"")),
        };
        let rows: String = (0..20)
            .map(|_| format!("{},{}\n", cell(), cell()))
            .collect();
        let content = format!("a,b\n{rows}");
        let expected: Vec<(String, String)> = csv::Reader::from_reader(content.as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect();
        let path = folder.file("in.csv", content);
        assert_eq!(
            run(read_csv::<(String, String)>(&path), random.usize(1..20)).clean(),
            expected,
            "seed {seed}"
        );
    }
}

#[test]
fn what_serde_json_writes_is_read_back() {
    let folder = Folder::new();
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let rows = table(&mut random);
        let lines: String = rows
            .iter()
            .map(|row| serde_json::to_string(row).unwrap() + "\n")
            .collect();
        let path = folder.file("in.jsonl", lines);
        assert_eq!(
            run(read_jsonl::<Row>(&path), random.usize(1..20)).clean(),
            rows,
            "seed {seed}"
        );
    }
}

/// Most lines have the keys of the one before, which the reader counts on. Some are damaged.
#[test]
fn any_line_is_read_or_refused_as_serde_json_does() {
    let folder = Folder::new();
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let spacing = [",\"", ", \""][random.usize(..2)];
        let (rarity, mut lines) = (random.u8(10..), Vec::new());
        for row in (0..8).flat_map(|_| table(&mut random)).collect::<Vec<_>>() {
            let json = serde_json::to_string(&row).unwrap();
            let mut line: Vec<_> = json.replace(",\"", spacing).chars().collect();
            let (at, sign) = (
                random.usize(..line.len()),
                random.choice(b"{}[]\":, 0x\n").map(|&sign| sign.into()),
            );
            match random.u8(..rarity) {
                0 => line.insert(at, sign.unwrap()),
                1 => line[at] = sign.unwrap(),
                2 => drop(line.remove(at)),
                3 => line.push(sign.unwrap()),
                _ => {}
            }
            lines.push(String::from_iter(line));
        }
        let (mut records, mut bad) = (Vec::new(), Vec::new());
        let content = lines.join("\n");
        for (number, line) in (1..).zip(content.lines()) {
            match serde_json::from_str::<Row>(line) {
                Ok(record) => records.push(record),
                Err(_) => bad.extend((!line.is_empty()).then_some(number)),
            }
        }
        let path = folder.file("in.jsonl", content);
        let outcome = run(read_jsonl::<Row>(&path), 1_000);
        assert_eq!(outcome.records, records, "seed {seed}");
        assert!(outcome.bad.iter().map(|row| row.place.number()).eq(bad));
    }
}

#[test]
fn the_writers_give_the_bytes_that_the_crates_give() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let (rows, mut as_csv, mut as_jsonl) = (table(&mut random), Vec::new(), Vec::new());
        pipeline!(&rows | tee(write_jsonl(&mut as_jsonl)) | write_csv(&mut as_csv))
            .threads(2)
            .tuning(tuning(random.usize(1..9)))
            .run()
            .unwrap();
        let mut writer = csv::Writer::from_writer(Vec::new());
        rows.iter().for_each(|row| writer.serialize(row).unwrap());
        // The libraries that print floats differ on the sign of an exponent.
        let unsigned = |bytes| String::from_utf8(bytes).unwrap().replace("e+", "e");
        assert_eq!(
            unsigned(as_csv),
            unsigned(writer.into_inner().unwrap()),
            "seed {seed}"
        );
        let lines: String = rows
            .iter()
            .map(|row| serde_json::to_string(row).unwrap() + "\n")
            .collect();
        assert_eq!(String::from_utf8(as_jsonl).unwrap(), lines, "seed {seed}");
    }
}
