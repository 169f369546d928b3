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
fn errors_name_the_field_or_the_likely_cause() {
    assert_mentions(
        jsonl("\n{\"v\":\"7\"}").complaint(),
        &["in.jsonl, line 2", "field `v` is \"7\"", "expected i32"],
    );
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
