//! A chunk's thread fires the windows that lie within the chunk. Whatever happens among them, the
//! output and the error are those of one thread.

use fuseline::prelude::*;
use fuseline::{Error, ErrorKind};

use crate::settings::Setting;

/// A key, a second and a value.
type Row = (u8, i64, i64);

/// Three rows a second, a little out of order.
fn rows() -> Vec<Row> {
    let row = |number: i64| ((number % 7) as u8, number / 3 - number % 2, number);
    (0..600).map(row).collect()
}

fn outcome(pipeline: impl Pipeline<Item = String>) -> (Vec<String>, Option<(ErrorKind, String)>) {
    let mut results = Vec::new();
    let failure = pipeline.for_each(|result| results.push(result)).err();
    let describe = |error: Error| (error.kind(), error.to_string());
    (results, failure.map(describe))
}

/// Returns how many sums came, and the kind of error, once every setting has given the same.
fn agreed(rows: &[Row], max_delay: u64) -> (usize, Option<ErrorKind>) {
    let max_delay = std::time::Duration::from_secs(max_delay);
    let outcomes = |setting: Setting| {
        let folded = pipeline! {
            rows | event_time(1 in s, max_delay {max_delay}) | key_by(0) | window(tumbling 1s) | aggregate(Sum(2))
            | try_map(|w| u64::try_from(w.value).map(|_| format!("{w:?}")))
        };
        let listed = pipeline! {
            rows | event_time(1 in s, max_delay {max_delay}) | key_by(0) | window(tumbling 1s)
            | process(|key, window, rows, out| out.emit(format!("{key} {window} {rows:?} {}", out.watermark())))
        };
        [
            outcome(setting.apply(folded)),
            outcome(setting.apply(listed)),
        ]
    };
    let mut settings = Setting::all();
    let first = outcomes(settings.next().unwrap());
    settings.for_each(|setting| assert_eq!(outcomes(setting), first, "{setting:?}"));
    let [(sums, failure), _] = first;
    (sums.len(), failure.map(|(kind, _)| kind))
}

#[test]
fn a_late_record_comes_after_the_windows_before_it() {
    for late_by in [5, 40] {
        let mut rows = rows();
        rows[400].1 -= late_by;
        let (sums, failure) = agreed(&rows, 2);
        assert_eq!(failure, Some(ErrorKind::Late));
        assert!((380..400).contains(&sums), "{sums}");
    }
}

#[test]
fn an_error_in_a_result_ends_the_output_there() {
    let mut rows = rows();
    rows[400].2 = -1;
    let (sums, failure) = agreed(&rows, 2);
    assert_eq!(failure, Some(ErrorKind::BadRow));
    assert!((395..405).contains(&sums), "{sums}");
}

#[test]
fn windows_that_crowd_each_other_out_keep_their_order() {
    // Late in a chunk, two windows that are 128 apart want the same place in its table.
    let mut rows = rows();
    rows.iter_mut().for_each(|row| row.1 *= 16);
    let (sums, failure) = agreed(&rows, 150);
    assert_eq!((sums, failure), (600, None));

    let mut rows = self::rows();
    rows.iter_mut().for_each(|row| row.1 *= 17);
    rows[420].1 = rows[418].1 - 128;
    assert_eq!(agreed(&rows, 150).1, None);
}

#[test]
fn the_last_sliding_windows_see_the_last_watermark() {
    for setting in Setting::all() {
        let seen = pipeline! {
            [("a", 0), ("b", 1)] | event_time(1 in s, max_delay 0s) | key_by(0) | window(sliding 10s every 5s)
            | aggregate(Count, |_, _, _, out| out.emit(out.watermark()))
        };
        assert_eq!(
            setting.apply(seen).collect().unwrap(),
            [Timestamp::MAX; 4],
            "{setting:?}"
        );
    }
}
