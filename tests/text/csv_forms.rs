//! Files as people save them give the clean file's records.

use std::collections::BTreeMap;

use fuseline::prelude::*;
use serde::Deserialize;

use crate::support::*;

const CLEAN: &str = "sensor_id,ts,level\né1,1000,7.5\ns2,-2,\n";

fn forms() -> Vec<Vec<u8>> {
    let text = [
        CLEAN,
        &format!("\u{feff}{CLEAN}"),
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', "\r\r\n"),
        CLEAN.trim_end(),
        &CLEAN.replace('\n', "\n\n  \n,,\n\"\",\"\",\"\"\n"),
        &CLEAN.replace(',', ";"),
        &CLEAN.replace(',', "\t"),
        &CLEAN.replace(',', "|"),
        "ts, sensor_id, level\n1000, é1, 7.5\n-2, s2, \n",
        &CLEAN.replace('\n', ",,\n"),
        &format!("Water levels,,\n\"Site 5, north\n\n# by ts and level\n{CLEAN}"),
        &format!("level,high\nunit,cm\n{CLEAN}"),
        &format!("# sensor_id,ts,level\n{CLEAN}"),
        &format!("# {CLEAN}"),
        &format!("sep=;\n{}", CLEAN.replace(',', ";")),
        "level,sensor_id,ts\n7.5,é1,1000\n,s2,-2\n",
        " Sensor ID , TS ,\"Le\nvel\"\né1,1000,7.5\ns2,-2,\n",
        ",sensorId,note,ts,level\n0,é1,\"a;b,\nc\",1000,7.5\n1,s2,5\" pipe,-2,\n",
        "sensor_id,ts,level,\né1,1000,7.5\ns2,-2,\n",
        "\"sensor_id\",\"ts\",\"level\"\n\"é1\",\"1000\",\"7.5\"\n\"s2\",\"-2\",\"\"\n",
        "sensor_id,ts,level\né1, +1000 ,\u{a0}75e-1\ns2,−2.0, \n",
        "sensor_id,ts,level\né1,1000,7.5\ns2,-2,NA\n",
        "sensor_id,ts,level\né1,1000,7.5\ns2,-2, null\n",
    ]
    .map(Vec::from);
    let bytes = [
        utf16(CLEAN, u16::to_le_bytes),
        utf16(&CLEAN.replace('\n', "\r\n"), u16::to_be_bytes),
        [b"Pegelst\xe4nde\n", CLEAN.as_bytes()].concat(),
    ];
    text.into_iter().chain(bytes).collect()
}

#[test]
fn every_form_gives_the_clean_records() {
    let expected = [reading("é1", 1000, 7.5), reading("s2", -2, None)];
    for form in forms() {
        println!("{:?}", String::from_utf8_lossy(&form));
        assert_eq!(csv::<Reading>(&form).clean(), expected);
        assert_eq!(
            run(read_csv::<Reading>(Trickle(form.into_iter())), 100).clean(),
            expected
        );
    }
}

#[test]
fn a_header_and_fifty_rows_are_fifty_records_at_every_chunk_size() {
    let rows: String = (0..50).map(|ts| format!("s,{ts},1\n")).collect();
    let folder = Folder::new();
    let path = folder.file("in.csv", format!("sensor_id,ts,level\n{rows}"));
    let expected: Vec<_> = (0..50).map(|ts| reading("s", ts, 1.0)).collect();
    for chunk in 1..=52 {
        assert_eq!(run(read_csv::<Reading>(&path), chunk).clean(), expected);
    }
}

#[test]
fn a_quoted_line_break_across_a_chunk_edge_is_one_record() {
    let name = "line\r\n".repeat(5_000);
    let outcome = csv::<Reading>(format!("sensor_id,ts,level\n\"{name}\",1,\nb,x,\n"));
    assert_eq!(outcome.records, [reading(&name, 1, None)]);
    assert_eq!(outcome.bad[0].place.number(), 5_003);
}

#[test]
fn text_is_never_altered() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Names {
        plain: String,
        optional: Option<String>,
    }

    let cells = ["NA", "null", " padded ", "007", "1,234", "'=1", "# x"];
    let rows: String = cells
        .map(|cell| format!("\"{cell}\",\"{cell}\"\n"))
        .concat();
    let expected = cells.map(|cell| Names {
        plain: cell.into(),
        optional: Some(cell.into()),
    });
    assert_eq!(
        csv::<Names>(format!("plain,optional\n{rows}")).clean(),
        expected
    );
}

#[test]
fn a_space_after_the_delimiter_is_text_unless_header_and_row_have_it_throughout() {
    let rows = |text: &str| csv::<(u8, String, String)>(text).clean();
    let row = |a: &str, b: &str| (1, a.to_owned(), b.to_owned());
    assert_eq!(
        rows("n, a, b\n1, x,  y\n1, \"x, \ny\",\"z\"\n1,x, y\n"),
        [row("x", " y"), row("x, \ny", "z"), row("x", " y")]
    );
    assert_eq!(rows("n,a, b\n1, x, y\n"), [row(" x", " y")]);
    assert_eq!(rows("1, x, y\n"), [row(" x", " y")]);
    let exact = csv_with::<(u8, String, String)>("n, a, b\n1, x, y\n", |csv| csv.delimiter(b','));
    assert_eq!(exact.clean(), [row(" x", " y")]);
}

#[test]
fn a_null_in_one_row_does_not_hide_a_value_in_the_next() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Region {
        NA,
    }

    let rows = csv::<(u8, Option<Region>)>("1,na\n2,NA\n3,na\n").clean();
    assert_eq!(rows, [(1, None), (2, Some(Region::NA)), (3, None)]);
}

#[test]
fn empty_files_have_no_records() {
    for content in [
        "",
        "\n\n",
        "\u{feff}",
        "sensor_id,ts,level",
        "sensor_id,ts\n",
    ] {
        assert_eq!(csv::<Reading>(content).clean(), []);
    }
}

#[test]
fn serde_attributes_work() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Kind {
        Well,
        NA,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Site {
        #[serde(rename = "Water Level (m)")]
        level: f32,
        #[serde(alias = "id")]
        number: u8,
        #[serde(default)]
        visits: u32,
        #[serde(skip)]
        seen: bool,
        kind: Option<Kind>,
        dry: bool,
        since: Option<Timestamp>,
    }

    let sites = csv::<Site>(
        "id,water level m,kind,dry,since\n1,0.5,null,TRUE,NA\n2,1,NA,0,1970-01-01\n3,2,Well,no,\n",
    );
    let site = |number, level, kind, dry, since| Site {
        level,
        number,
        visits: 0,
        seen: false,
        kind,
        dry,
        since,
    };
    let expected = [
        site(1, 0.5, None, true, None),
        site(
            2,
            1.0,
            Some(Kind::NA),
            false,
            Some(Timestamp::from_millis(0)),
        ),
        site(3, 2.0, Some(Kind::Well), false, None),
    ];
    assert_eq!(sites.clean(), expected);
}

#[test]
fn maps_and_flattened_structs_go_by_the_first_row() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Tagged {
        tag: u8,
        #[serde(flatten)]
        reading: Reading,
    }

    let tagged = csv::<Tagged>("ts;tag;sensor_id;level\n5;1;007;2.5\n").clean();
    assert_eq!(
        tagged,
        [Tagged {
            tag: 1,
            reading: reading("007", 5, 2.5)
        }]
    );
    let map = BTreeMap::from([
        ("a".to_owned(), "1".to_owned()),
        ("b c".into(), " x".into()),
    ]);
    assert_eq!(
        csv::<BTreeMap<String, String>>("# note\na,b c\n1, x\n").clean(),
        [map]
    );
}

#[test]
fn a_tuple_loses_no_first_row_that_is_data() {
    for content in ["id,ts\na,1\nb,2\n", "a,1\nb,2\n"] {
        assert_eq!(
            csv::<(String, u8)>(content).clean(),
            [("a".into(), 1), ("b".into(), 2)]
        );
    }
}

#[test]
fn options_settle_what_is_ambiguous() {
    let expected = [reading("a", 1234, 1234.5)];
    let german = "sensor_id;ts;level\na;1.234;1.234,5\n";
    assert_eq!(
        csv_with::<Reading>(german, |csv| csv.decimal_comma().thousands('.')).clean(),
        expected
    );
    let english = "sensor_id,ts,level\na,\"1,234\",\"1,234.5\"\n";
    assert_eq!(
        csv_with::<Reading>(english, |csv| csv.thousands(',')).clean(),
        expected
    );
    let bare = "a:1234:1234.5\n";
    assert_eq!(
        csv_with::<Reading>(bare, |csv| csv.no_header().delimiter(b':')).clean(),
        expected
    );
}
