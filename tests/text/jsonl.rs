use fuseline::prelude::*;
use serde::Deserialize;

use crate::support::*;

#[derive(Debug, PartialEq, Deserialize)]
struct Value {
    v: i32,
}

fn jsonl(content: impl AsRef<[u8]>) -> Outcome<Value> {
    let folder = Folder::new();
    let path = folder.file("in.jsonl", content);
    read(|| read_jsonl::<Value>(&path))
}

#[test]
fn a_bad_line_goes_to_the_branch_with_its_text_and_cause() {
    let outcome = jsonl("{\"v\":1}\n{\"v\":2x\n{\"v\":3}\n");
    assert_eq!(outcome.records, [Value { v: 1 }, Value { v: 3 }]);
    let [bad] = &outcome.bad[..] else {
        panic!("{outcome:?}")
    };
    assert_eq!((bad.place.number(), &*bad.raw), (2, "{\"v\":2x"));
    assert_eq!(bad.cause, "invalid JSON at byte 7: expected `,` or `}`");
}

#[test]
fn every_form_gives_the_clean_records() {
    let clean = "{\"v\":1}\n{\"extra\":[null], \"v\":2}\n";
    let text = [
        clean,
        clean.trim_end(),
        &format!("\u{feff}{clean}"),
        &clean.replace('\n', "\r\n"),
        &clean.replace('\n', "\r"),
        &clean.replace('\n', " \n\n \t\n"),
    ];
    for form in text
        .map(Vec::from)
        .into_iter()
        .chain([utf16(clean, u16::to_le_bytes)])
    {
        assert_eq!(jsonl(&form).clean(), [Value { v: 1 }, Value { v: 2 }]);
        assert_eq!(
            run(read_jsonl::<Value>(Trickle(form.into_iter())), 9)
                .clean()
                .len(),
            2
        );
    }
}

#[test]
fn the_deepest_nesting_does_not_depend_on_the_lines_before() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Any {
        v: serde_json::Value,
    }

    let line = |depth| format!("{{\"v\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
    let folder = Folder::new();
    let path = folder.file("in.jsonl", line(1).repeat(50) + &line(126) + &line(127));
    let outcome = read(|| read_jsonl::<Any>(&path));
    assert_eq!(outcome.records.len(), 51);
    assert_mentions(outcome.complaint(), &["line 52", "recursion limit"]);
}

#[test]
fn a_record_on_two_lines_is_two_bad_rows_wherever_it_stands() {
    let usual = "{\"v\":1}\r\n".repeat(30);
    let outcome = jsonl(format!("{usual}{{\"v\":\n2}}\r\n{usual}"));
    let places: Vec<_> = outcome.bad.iter().map(|row| row.place.number()).collect();
    assert_eq!((outcome.records.len(), places), (60, vec![31, 32]));
}

#[test]
fn a_later_stage_finds_the_text_of_each_line() {
    let lines: Vec<_> = (0..99).map(|v| format!("{{\"v\": {v}}} ")).collect();
    let folder = Folder::new();
    let (path, mut texts) = (folder.file("in.jsonl", lines.join("\r\n")), Vec::new());
    let refused = pipeline! {
        read_jsonl::<Value>(path)
        | try_map(|_| Err::<(), _>("no"))
        | on_error(for_each(|row| texts.push(row.raw)))
    };
    refused.tuning(tuning(1_000)).collect().unwrap();
    assert_eq!(texts, lines);
}

#[test]
fn errors_name_the_field_or_the_likely_cause() {
    assert_mentions(
        jsonl("\n{\"v\":\"7\"}").complaint(),
        &["in.jsonl, line 2", "field `v` is \"7\"", "expected i32"],
    );
    assert_mentions(jsonl("{\"v\":NaN}").complaint(), &["no NaN"]);
    assert_mentions(jsonl("{\0}\0").complaint(), &["UTF-16"]);
    assert_mentions(jsonl("\n\u{feff}{}").complaint(), &["byte order mark"]);
    assert_mentions(jsonl("{}").complaint(), &["missing field `v`"]);
    assert_mentions(
        jsonl("[\n{\"v\":1},\n{\"v\":2}\n]").complaint(),
        &["one JSON document"],
    );
    assert_mentions(
        jsonl("{\"v\":1}{\"v\":2}").complaint(),
        &["trailing characters"],
    );
}
