use fuseline::prelude::*;
use serde::Deserialize;

use crate::support::*;

#[test]
fn iso_spellings_are_read() {
    let cases = [
        ("2024-04-03T12:30:05Z", "2024-04-03T12:30:05Z"),
        (" 2024-04-03 12:30:05 ", "2024-04-03T12:30:05Z"),
        ("2024-04-03 12:30", "2024-04-03T12:30:00Z"),
        ("2024-04-03", "2024-04-03T00:00:00Z"),
        ("2024/4/3 9:05", "2024-04-03T09:05:00Z"),
        ("2024-04-03T12:30:05,25+02:00", "2024-04-03T10:30:05.25Z"),
        (
            "2024-04-03 12:30:05.1234567891 -0330",
            "2024-04-03T16:00:05.123456789Z",
        ),
        ("2024-04-03 12:30+02", "2024-04-03T10:30:00Z"),
        ("2024-06-27 00:00:07.369 CEST", "2024-06-26T22:00:07.369Z"),
        ("20240403t1230z", "2024-04-03T12:30:00Z"),
        (
            "2024-04-03T12:30+02:00[Europe/Berlin]",
            "2024-04-03T10:30:00Z",
        ),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
        ("1938-08-14 12:00:00.5", "1938-08-14T12:00:00.5Z"),
    ];
    for (spelling, meaning) in cases {
        assert_eq!(spelling.parse::<Timestamp>().unwrap().to_string(), meaning);
    }
}

#[test]
fn what_is_ambiguous_or_wrong_says_why() {
    let cases = [
        ("03/04/2024", ".date_format(\"%d/%m/%Y\")"),
        ("3.4.24 12:30", ".date_format(\"%d.%m.%y %H:%M\")"),
        ("1700000000", "ts in ms"),
        ("2024-04-03 12:30 CST", "zone CST is ambiguous"),
        ("2024-04-03 12:30 PM", "ISO 8601"),
        ("2023-02-29", "no valid"),
        ("9999-12-31", "1678 to 2261"),
        ("", "`Option`"),
    ];
    for (spelling, cause) in cases {
        assert_mentions(spelling.parse::<Timestamp>().unwrap_err(), &[cause]);
    }
}

#[test]
fn any_time_survives_json() {
    let mut random = fastrand::Rng::with_seed(1);
    let times = (0..2_000).map(|_| Timestamp::from_nanos(random.i64(..)));
    for time in times.chain([Timestamp::MIN, Timestamp::MAX]) {
        let json = serde_json::to_string(&time).unwrap();
        assert_eq!(json, format!("\"{time}\""));
        assert_eq!(serde_json::from_str::<Timestamp>(&json).unwrap(), time);
    }
    assert_mentions(
        serde_json::from_str::<Timestamp>("17").unwrap_err(),
        &["unit"],
    );
}

#[test]
fn a_date_format_holds_for_its_own_source_only() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Dated {
        day: Timestamp,
    }

    let expected = [Dated {
        day: "2024-04-03".parse().unwrap(),
    }];
    let content = "day\n03/04/2024\n";
    assert_eq!(
        csv_with::<Dated>(content, |csv| csv.date_format("%d/%m/%Y")).clean(),
        expected
    );
    let json = read_jsonl::<Dated>(&b"{\"day\":\"04/03/2024\"}"[..]).date_format("%m/%d/%Y");
    assert_eq!(run(json, 1).clean(), expected);
    assert_mentions(
        csv::<Dated>(content).complaint(),
        &["column `day` is \"03/04/2024\"", "ambiguous"],
    );
}
