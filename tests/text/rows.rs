//! How results become rows.

use std::collections::HashMap;

use fuseline::prelude::*;
use fuseline::sink::WriteCsv;
use serde::Serialize;

use crate::support::*;

const SPAN: &str = "1970-01-01T00:00:00Z,1970-01-01T00:00:05Z";

fn written_with<T: Serialize + Sync>(
    results: &[T],
    options: impl for<'a> Fn(WriteCsv<&'a mut Vec<u8>>) -> WriteCsv<&'a mut Vec<u8>>,
) -> Result<String, fuseline::Error> {
    let mut text = Vec::new();
    pipeline!(results | sink(options(write_csv(&mut text))))
        .tuning(tuning(2))
        .run()?;
    Ok(String::from_utf8(text).unwrap())
}

fn written<T: Serialize + Sync>(results: &[T]) -> String {
    written_with(results, |csv| csv).unwrap()
}

fn windowed<K, V>(key: K, value: V) -> Windowed<K, V> {
    let window = Window {
        start: Timestamp::from_millis(0),
        end: Timestamp::from_millis(5_000),
    };
    Windowed {
        key,
        window,
        value,
        firing: Firing::OnTime,
    }
}

#[test]
fn named_aggregates_are_columns_in_both_formats() {
    let (readings, mut as_csv, mut as_jsonl) = (
        [reading("a", 1, 2.0), reading("a", 2, 3.0)],
        Vec::new(),
        Vec::new(),
    );
    pipeline! {
        readings | event_time(ts in ms) | key_by(sensor_id) | window(tumbling 5s)
        | aggregate(n: Count, mean: Avg(level))
        | tee(write_jsonl(&mut as_jsonl))
        | write_csv(&mut as_csv)
    }
    .run()
    .unwrap();
    assert_eq!(
        String::from_utf8(as_csv).unwrap(),
        format!("key,start,end,n,mean\na,{SPAN},2,2.5\n")
    );
    let json = r#"{"key":"a","start":"1970-01-01T00:00:00Z","end":"1970-01-01T00:00:05Z","n":2,"mean":2.5}"#;
    assert_eq!(String::from_utf8(as_jsonl).unwrap(), format!("{json}\n"));
}

#[test]
fn keys_and_values_are_spread_over_columns() {
    #[derive(Serialize)]
    struct Trip {
        start: u8,
        stops: Vec<u8>,
        last: Reading,
    }

    assert_eq!(
        written(&[windowed((), 1)]),
        format!("start,end,value\n{SPAN},1\n")
    );
    let tuples = written(&[windowed(("a", 1), (2, 3.5))]);
    assert_eq!(
        tuples,
        format!("key_0,key_1,start,end,value_0,value_1\na,1,{SPAN},2,3.5\n")
    );
    let trip = written(&[windowed(
        'k',
        Trip {
            start: 1,
            stops: vec![2, 3],
            last: reading("a", 4, None),
        },
    )]);
    let header = "key,start,end,value_start,stops,last_sensor_id,last_ts,last_level";
    assert_eq!(trip, format!("{header}\nk,{SPAN},1,\"[2,3]\",a,4,\n"));
    let counted = Windowed {
        window: Window::GLOBAL,
        ..windowed((), 1)
    };
    assert_eq!(written(&[counted]), "start,end,value\n,,1\n");
}

#[test]
fn the_csv_crate_takes_a_window_result_as_it_is() {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .serialize(windowed("a", reading("a", 1, 2.0)))
        .unwrap();
    let expected = format!("key,start,end,sensor_id,ts,level\na,{SPAN},a,1,2.0\n");
    assert_eq!(
        String::from_utf8(writer.into_inner().unwrap()).unwrap(),
        expected
    );
}

#[test]
fn an_outer_join_has_its_columns_though_the_first_row_is_unmatched() {
    let pairs = [
        (reading("a", 1, 1.0), None),
        (reading("b", 2, 2.0), Some(reading("c", 3, 3.0))),
    ];
    let header = "f0_sensor_id,f0_ts,f0_level,f1_sensor_id,f1_ts,f1_level";
    assert_eq!(
        written(&pairs),
        format!("{header}\na,1,1.0,,,\nb,2,2.0,c,3,3.0\n")
    );
    assert_eq!(
        written(&[(7, reading("a", 1, None))]),
        "f0,sensor_id,ts,level\n7,a,1,\n"
    );
}

#[test]
fn maps_go_by_key() {
    let mut maps = vec![HashMap::from([("b", 2), ("a", 1)]); 10_001];
    maps[0].remove("a");
    let text = written(&maps);
    assert_eq!(text, format!("a,b\n,2\n{}", "1,2\n".repeat(10_000)));
    maps.push(HashMap::from([("c", 3)]));
    assert_mentions(
        written_with(&maps, |csv| csv).unwrap_err(),
        &["`c`", "write_jsonl"],
    );
}

#[test]
fn formulas_stay_text_and_ordinary_text_is_untouched() {
    let formulas = [
        "=1+1",
        " =A1",
        "\t=A1",
        "@SUM(A1)",
        "+cmd|' /C calc'!A0",
        "-2+3",
        "+A1",
        "-EXEC (1)",
    ];
    let ordinary = [
        "@name",
        "+49 30 1234",
        "+1 (555) 123-4567",
        "-5",
        "-1e+5",
        "- milk",
        "--all",
        "-",
        "a=b",
        "@bob (ops)",
    ];
    assert_eq!(
        written(&formulas),
        format!("value\n'{}\n", formulas.join("\n'"))
    );
    assert_eq!(
        written(&ordinary),
        format!("value\n{}\n", ordinary.join("\n"))
    );
    assert_eq!(
        written(&["=F(\"a\",1)", ""]),
        "value\n\"'=F(\"\"a\"\",1)\"\n\"\"\n"
    );
    assert_eq!(
        written_with(&["=1+1"], |csv| csv.verbatim()).unwrap(),
        "value\n=1+1\n"
    );
}

#[test]
fn the_header_can_be_named_or_left_out() {
    let pairs = [("a;", 1)];
    assert_eq!(
        written_with(&pairs, |csv| csv.header(["id", "n"]).delimiter(b';')).unwrap(),
        "id;n\n\"a;\";1\n"
    );
    assert_eq!(
        written_with(&pairs[..0], |csv| csv.header(["id", "n"])).unwrap(),
        "id,n\n"
    );
    assert_eq!(
        written_with(&pairs, |csv| csv.no_header()).unwrap(),
        "a;,1\n"
    );
    assert_mentions(
        written_with(&pairs, |csv| csv.header(["id"])).unwrap_err(),
        &["f0, f1"],
    );
}
