//! Timestamps and dates, which a record may want as a `Timestamp`, a number or text.

use arrow_schema::TimeUnit;
use jiff::tz::Offset;
use serde::de::{Deserializer, Visitor};

use super::fault::Fault;
use crate::Timestamp;

pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const MILLI: i64 = 1_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;

/// The length of a `unit` in nanoseconds.
pub(super) fn tick(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => MILLI,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// What a column says of its times.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Utc,
    /// No zone is given, and so they are taken as UTC.
    Local,
    Date,
    OfDay,
}

#[derive(Clone, Copy)]
pub(super) struct Time {
    /// In the column's unit.
    pub(super) ticks: i128,
    pub(super) tick: i64,
    pub(super) kind: Kind,
}

impl Time {
    #[inline]
    fn nanos(self) -> i128 {
        self.ticks * i128::from(self.tick)
    }

    #[inline]
    pub(super) fn timestamp(self) -> Result<Timestamp, Fault> {
        i64::try_from(self.nanos())
            .map(Timestamp::from_nanos)
            .map_err(|_| self.out_of_range())
    }

    #[cold]
    fn out_of_range(self) -> Fault {
        match self.text_for("") {
            Ok(text) => Fault::new(format_args!("{text} is not within the years 1678 to 2261")),
            Err(fault) => fault,
        }
    }

    /// Whole seconds since 1970, and the nanoseconds after them.
    pub(super) fn seconds(self) -> Result<[i64; 2], Fault> {
        let seconds = i64::try_from(self.nanos().div_euclid(SECOND.into())).map_err(Fault::new)?;
        Ok([seconds, self.nanos().rem_euclid(SECOND.into()) as i64])
    }

    /// The ISO 8601 text that the type named `target` reads.
    ///
    /// jiff's and chrono's types all ask serde for a string, but some demand a zone and some refuse
    /// one. Only the type's name tells which it is; a wrong guess is an error, never a wrong time.
    pub(super) fn text_for(self, target: &str) -> Result<String, Fault> {
        let [seconds, nanos] = self.seconds()?;
        let epoch = Offset::UTC.to_datetime(jiff::Timestamp::UNIX_EPOCH);
        let civil = epoch
            .checked_add(jiff::SignedDuration::new(seconds, nanos as i32))
            .map_err(|_| Fault::new(format_args!("the time {} is out of range", self.ticks)))?;
        Ok(match self.kind {
            Kind::OfDay => civil.time().to_string(),
            _ if target.ends_with("::ZonedDateTime") => format!("{civil}Z[UTC]"),
            _ if target.ends_with("::Timestamp") || target.contains("::DateTime<") => {
                format!("{civil}Z")
            }
            _ if target.ends_with("DateTime") || target.contains("::civil::") => civil.to_string(),
            Kind::Utc => format!("{civil}Z"),
            Kind::Local => civil.to_string(),
            Kind::Date => civil.date().to_string(),
        })
    }
}

/// A [`Timestamp`] in its binary form, so that it is not made into text and read back.
pub(super) struct Nanos(pub(super) i64);

impl<'de> Deserializer<'de> for Nanos {
    type Error = Fault;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_i64(self.0)
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
