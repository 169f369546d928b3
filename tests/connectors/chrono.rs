//! `chrono`'s types as event time.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime};
use fuseline::prelude::*;

use crate::assert_says;

#[derive(serde::Deserialize)]
struct Times {
    zoned: DateTime<FixedOffset>,
    clock: NaiveDateTime,
    day: NaiveDate,
}

#[test]
fn each_type_falls_in_the_window_of_its_instant() {
    let text = "zoned,clock,day\n1969-07-20T22:17:40.5+02:00,2024-07-01T12:00:00.25,2024-02-29\n";
    let rows = pipeline!(read_csv::<Times>(text.as_bytes())).collect();
    let rows = &rows.unwrap();
    macro_rules! start {
        ($($time:tt)*) => {{
            let counts = pipeline!(rows | event_time($($time)*) | window_all(tumbling 1ms) | aggregate(Count));
            counts.collect().unwrap()[0].window.start.to_string()
        }};
    }
    assert_eq!(start!(zoned), "1969-07-20T20:17:40.5Z");
    assert_eq!(start!(clock in "Europe/Berlin"), "2024-07-01T10:00:00.25Z");
    assert_eq!(start!(day), "2024-02-29T00:00:00Z");
}

#[test]
fn a_time_out_of_range_is_a_bad_row() {
    let days = [(NaiveDate::from_ymd_opt(9999, 12, 31).unwrap(),)];
    let error = pipeline!(days | event_time(0)).collect().unwrap_err();
    assert_says(&error, &["9999-12-31", "1678 to 2261"]);
}
