//! A [`Timestamp`] as text: ISO 8601 in, RFC 3339 out.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::Offset;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, ErrorKind, Timestamp};

/// The name of the newtype that a `Timestamp` is to serde, by which our formats know it.
pub(crate) const SERDE_NAME: &str = "fuseline::Timestamp";

/// The abbreviations that mean one offset the world over, in hours.
const ZONES: [(&str, i32); 8] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
];

const IS_A_NUMBER: &str = "a number is no time without its unit; make the field a number, and give \
                           the unit as in `event_time(ts in ms)`, or if it is a spreadsheet's count of \
                           days, save the column as dates";

thread_local! {
    /// The `.date_format` of the source whose row this thread is decoding. Serde has no way to
    /// pass it down.
    static FORMAT: RefCell<Option<Arc<str>>> = const { RefCell::new(None) };
}

/// Runs `decode`, in which a `Timestamp` may also be spelled as `format` says.
#[cfg(any(feature = "csv", feature = "jsonl"))]
#[inline]
pub(crate) fn with_format<T>(format: Option<&Arc<str>>, decode: impl FnOnce() -> T) -> T {
    struct Restore(Option<Arc<str>>);

    impl Restore {
        fn after_setting(format: &Arc<str>) -> Self {
            Self(FORMAT.replace(Some(Arc::clone(format))))
        }
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            FORMAT.set(self.0.take());
        }
    }

    let _restore = format.map(Restore::after_setting);
    decode()
}

/// Reads ISO 8601: `2024-04-03T12:30:05.25+02:00`, also with a space for `T`, without seconds or
/// zone, or a date alone. A time without a zone is UTC.
///
/// ```
/// use fuseline::Timestamp;
///
/// let time: Timestamp = "1970-01-01 00:01".parse()?;
/// assert_eq!(time.as_millis(), 60_000);
/// assert!("03/04/2024".parse::<Timestamp>().is_err());
/// # Ok::<(), fuseline::Error>(())
/// ```
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text)
            .map_err(|cause| Error::new(ErrorKind::BadRow, format_args!("{text:?}: {cause}")))
    }
}

fn parse(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    let reading = Scanner(text.as_bytes())
        .reading()
        .or_else(|| rarer_spelling(text));
    reading.ok_or_else(|| diagnose(text))?.instant()
}

fn parse_as(text: &str, format: &str) -> Result<Timestamp, String> {
    let read = |parts: jiff::fmt::strtime::BrokenDownTime| match parts.timestamp() {
        Some(instant) => Ok(Reading::of(Offset::UTC.to_datetime(instant), 0)),
        None => Ok(Reading::of(
            parts.to_datetime()?,
            parts.offset().map_or(0, Offset::seconds),
        )),
    };
    match jiff::fmt::strtime::parse(format, text.trim()).and_then(read) {
        Ok(reading) => reading.instant(),
        Err(cause) => {
            parse(text).map_err(|_| format!("it is no time of the form {format:?}: {cause}"))
        }
    }
}

/// A clock's reading, and how many seconds that clock is ahead of UTC.
struct Reading {
    date: Date,
    time: Time,
    offset: i32,
}

impl Reading {
    fn of(clock: jiff::civil::DateTime, offset: i32) -> Self {
        Self {
            date: clock.date(),
            time: clock.time(),
            offset,
        }
    }

    #[inline]
    fn instant(self) -> Result<Timestamp, String> {
        let since_1970 = self
            .date
            .to_datetime(self.time)
            .duration_since(jiff::civil::date(1970, 1, 1).into());
        let nanos = since_1970.as_nanos() - i128::from(self.offset) * 1_000_000_000;
        let out_of_range = |_| "the time is outside the years 1678 to 2261".into();
        nanos
            .try_into()
            .map(Timestamp::from_nanos)
            .map_err(out_of_range)
    }
}

/// Reads the spellings that files are full of, some of which jiff does not take.
struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    fn reading(mut self) -> Option<Reading> {
        let year = self.number(4, 4)?;
        let dash = self.eat(b"-/")?;
        let month = self.number(1, 2)?;
        self.eat(&[dash])?;
        let date = Date::new(year as i16, month as i8, self.number(1, 2)? as i8).ok()?;
        if self.0.is_empty() {
            return Some(Reading::of(date.into(), 0));
        }
        self.eat(b"T ")?;
        Some(Reading {
            date,
            time: self.time()?,
            offset: self.offset()?,
        })
    }

    fn time(&mut self) -> Option<Time> {
        let hour = self.number(1, 2)?;
        self.eat(b":")?;
        let (minute, mut second, mut nanos) = (self.number(2, 2)?, 0, 0);
        if self.eat(b":").is_some() {
            second = self.number(2, 2)?;
            if self.eat(b".,").is_some() {
                let before = self.0.len();
                nanos = self.number(1, 9)? * 10_i32.pow((9 + self.0.len() - before) as u32);
                while self.number(1, 1).is_some() {}
            }
        }
        // A leap second counts as the second before it, as in jiff.
        Time::new(
            hour as i8,
            minute as i8,
            (second - i32::from(second == 60)) as i8,
            nanos,
        )
        .ok()
    }

    fn offset(&mut self) -> Option<i32> {
        self.eat(b" ");
        if matches!(self.0, [] | b"Z") {
            return Some(0);
        }
        let Some(sign) = self.eat(b"+-") else {
            return ZONES
                .iter()
                .find(|(name, _)| name.as_bytes() == self.0)
                .map(|(_, hours)| hours * 3600);
        };
        let (hours, mut minutes) = (self.number(2, 2)?, 0);
        if self.eat(b":").is_some() || !self.0.is_empty() {
            minutes = self.number(2, 2)?;
        }
        let seconds = hours * 3600 + minutes * 60;
        (self.0.is_empty() && hours < 24 && minutes < 60).then_some(if sign == b'-' {
            -seconds
        } else {
            seconds
        })
    }

    #[inline]
    fn eat(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&first, rest) = self
            .0
            .split_first()
            .filter(|(first, _)| any_of.iter().any(|byte| byte == *first))?;
        self.0 = rest;
        Some(first)
    }

    #[inline]
    fn number(&mut self, fewest: usize, most: usize) -> Option<i32> {
        let (mut len, mut number) = (0, 0);
        while len < most
            && let Some(digit @ b'0'..=b'9') = self.0.get(len)
        {
            (len, number) = (len + 1, number * 10 + i32::from(digit - b'0'));
        }
        self.0 = &self.0[len..];
        (len >= fewest).then_some(number)
    }
}

/// The basic form `20240403T1230`, lower case, and a zone in brackets.
#[cold]
fn rarer_spelling(text: &str) -> Option<Reading> {
    let pieces = Pieces::parse(text).ok()?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = match (
        pieces
            .offset()
            .as_ref()
            .map(PiecesOffset::to_numeric_offset),
        pieces.time_zone_annotation(),
    ) {
        (Some(offset), _) => offset,
        (None, None) => Offset::UTC,
        (None, Some(_)) => return None,
    };
    Some(Reading::of(clock, offset.seconds()))
}

#[cold]
fn diagnose(text: &str) -> String {
    let date = text.split([' ', 'T']).next().unwrap_or(text);
    let parts: Vec<_> = date.split(['/', '.', '-']).collect();
    let last_word = text.rsplit(' ').next().unwrap_or(text);
    let is_numeric = parts.iter().all(|part| part.parse::<u16>().is_ok());
    match parts[..] {
        _ if text.is_empty() => "there is no time; make the field an `Option` if it may be missing".into(),
        _ if text.parse::<f64>().is_ok_and(f64::is_finite) => IS_A_NUMBER.into(),
        [first, _, year] if is_numeric && first.len() <= 2 => {
            let (dash, year) = (&date[first.len()..][..1], if year.len() > 2 { "%Y" } else { "%y" });
            let clock = ["", " %H:%M", " %H:%M:%S"][text.matches(':').count().min(2)];
            format!(
                "the order of day and month is ambiguous in such dates; give the source \
                 `.date_format(\"%d{dash}%m{dash}{year}{clock}\")` or `.date_format(\"%m{dash}%d{dash}{year}{clock}\")`"
            )
        }
        _ if (3..=5).contains(&last_word.len())
            && last_word.bytes().all(|byte| byte.is_ascii_uppercase())
            && Scanner(text[..text.len() - last_word.len()].trim().as_bytes()).reading().is_some() =>
        {
            format!(
                "the zone {last_word} is ambiguous; give the source `.date_format(\"%F %T%.f {last_word}\")`, \
                 and name the zone as in `event_time(time in \"America/Chicago\")`"
            )
        }
        _ => "it is no valid ISO 8601 time, such as 2024-04-03 12:30:05; for another spelling give the \
              source `.date_format(…)`"
            .into(),
    }
}

/// RFC 3339 text in formats that people read, and nanoseconds in others.
impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Inner(Timestamp);

        impl Serialize for Inner {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(&self.0)
                } else {
                    serializer.serialize_i64(self.0.as_nanos())
                }
            }
        }

        serializer.serialize_newtype_struct(SERDE_NAME, &Inner(*self))
    }
}

/// Text as for `FromStr` in formats that people read, and nanoseconds in others.
impl<'de> Deserialize<'de> for Timestamp {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(SERDE_NAME, Spelling)
    }
}

struct Spelling;

impl<'de> Visitor<'de> for Spelling {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an ISO 8601 time")
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Timestamp, D::Error> {
        if inner.is_human_readable() {
            inner.deserialize_any(self)
        } else {
            i64::deserialize(inner).map(Timestamp::from_nanos)
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
        let parsed = FORMAT.with_borrow(|format| match format {
            None => parse(text),
            Some(format) => parse_as(text, format),
        });
        parsed.map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Timestamp, E> {
        Err(E::custom(IS_A_NUMBER))
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Timestamp, E> {
        Err(E::custom(IS_A_NUMBER))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Timestamp, E> {
        Err(E::custom(IS_A_NUMBER))
    }
}
