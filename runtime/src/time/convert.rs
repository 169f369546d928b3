//! How a record's field becomes a [`Timestamp`].

use std::fmt;
use std::ops::Range;
use std::time::SystemTime;

use jiff::civil;

use super::Timestamp;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The years 1678 to 2261, in seconds. The rest of `i64` is room for window edges.
pub(super) const SECONDS: Range<i64> = -9_214_560_000..9_214_646_400;

const NANOS: Range<i64> = SECONDS.start * NANOS_PER_SECOND..SECONDS.end * NANOS_PER_SECOND;

/// What a number counts, from the start of 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// `in s`
    Seconds,
    /// `in ms`
    Millis,
    /// `in us`
    Micros,
    /// `in ns`
    Nanos,
}

impl Unit {
    #[inline]
    const fn nanos(self) -> i64 {
        match self {
            Self::Seconds => NANOS_PER_SECOND,
            Self::Millis => 1_000_000,
            Self::Micros => 1_000,
            Self::Nanos => 1,
        }
    }

    const fn name(self) -> &'static str {
        match self {
            Self::Seconds => "s",
            Self::Millis => "ms",
            Self::Micros => "us",
            Self::Nanos => "ns",
        }
    }

    #[inline]
    const fn range(self) -> Range<i64> {
        NANOS.start / self.nanos()..NANOS.end / self.nanos()
    }

    /// The high bits mostly tell. Their bounds fit an instruction, and so take no registers from the loop.
    #[inline(always)]
    fn holds(self, ticks: i64) -> bool {
        let Range { start, end } = self.range();
        ((start >> 33) + 1..end >> 33).contains(&(ticks >> 33)) || self.holds_near_an_end(ticks)
    }

    #[cold]
    #[inline(never)]
    fn holds_near_an_end(self, ticks: i64) -> bool {
        self.range().contains(&ticks)
    }
}

/// Why a field gives no time.
#[derive(Debug)]
pub struct BadTime(Box<str>);

impl BadTime {
    #[cold]
    fn missing() -> Self {
        Self("the record has no time".into())
    }

    #[cold]
    pub(super) fn out_of_range(time: impl fmt::Display) -> Self {
        Self(format!("the time {time} is not in the years 1678 to 2261").into())
    }

    /// Suggests the longest unit in which `number` would be a time. It is taken by value, since a
    /// reference would keep its record out of registers.
    #[cold]
    fn out_of_range_in(unit: Unit, number: impl fmt::Debug, about: f64) -> Self {
        let error = Self::out_of_range(format_args!("{number:?} {}", unit.name()));
        let fits = |other: &Unit| {
            other.nanos() < unit.nanos()
                && about.is_finite()
                && other.range().contains(&(about as i64))
        };
        match [Unit::Millis, Unit::Micros, Unit::Nanos]
            .into_iter()
            .find(fits)
        {
            Some(other) => Self(
                format!(
                    "{error} (if the field counts {0}, write `in {0}`)",
                    other.name()
                )
                .into(),
            ),
            None => error,
        }
    }
}

impl fmt::Display for BadTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The time `nanos` after the start of 1970, which `original` spells.
#[inline]
pub(super) fn checked(nanos: i128, original: impl fmt::Display) -> Result<Timestamp, BadTime> {
    match i64::try_from(nanos) {
        Ok(nanos) if NANOS.contains(&nanos) => Ok(Timestamp::from_nanos(nanos)),
        _ => Err(BadTime::out_of_range(original)),
    }
}

/// A field that says by itself when it is. One without a zone is in UTC.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a time by itself",
    label = "the time is read from here",
    note = "give a number its unit, as in `event_time(ts in ms)` or `#[event(time in ms)]`: `s`, `ms`, `us` or `ns`",
    note = "to read a date from text, give the field the type `Timestamp`"
)]
pub trait Time {
    /// The time.
    fn to_time(&self) -> Result<Timestamp, BadTime>;
}

/// A field that counts from 1970 in some [`Unit`].
#[diagnostic::on_unimplemented(
    message = "only a number takes a unit, and `{Self}` is not one",
    label = "the time is read from here",
    note = "a `Timestamp`, `SystemTime`, `jiff` or `chrono` field needs no `in …`"
)]
pub trait Ticks {
    /// The time.
    fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime>;
}

/// A field that holds what a wall clock showed. Read as a [`Time`], it gives that reading in UTC.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a wall-clock time, so it cannot be placed in a zone",
    label = "the time is read from here",
    note = "`in \"zone\"` is for a `Timestamp` read without a zone, or a civil or naive date-time"
)]
pub trait WallClock: Time {}

/// `event_time(field)`.
#[inline]
pub fn time_of<T: Time + ?Sized>(field: &T) -> Result<Timestamp, BadTime> {
    field.to_time()
}

/// `event_time(field in unit)`.
#[inline]
pub fn time_in<T: Ticks + ?Sized>(field: &T, unit: Unit) -> Result<Timestamp, BadTime> {
    field.to_time_in(unit)
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Ticks for $integer {
            #[inline]
            fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime> {
                match i64::try_from(*self) {
                    Ok(ticks) if unit.holds(ticks) => Ok(Timestamp::from_nanos(ticks * unit.nanos())),
                    _ => Err(BadTime::out_of_range_in(unit, *self, *self as f64)),
                }
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[diagnostic::do_not_recommend]
impl Ticks for f64 {
    #[inline]
    fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime> {
        let whole = self.floor();
        if self.is_nan() || !unit.range().contains(&(whole as i64)) {
            return Err(BadTime::out_of_range_in(unit, *self, *self));
        }
        // Around today's dates an `f64` holds a quarter of a microsecond. Finer digits are noise
        // that would put 1700000000.1 s a little before its millisecond.
        let grain = if self.abs() * unit.nanos() as f64 > 1e15 {
            unit.nanos().min(1_000)
        } else {
            1
        };
        let fraction = ((self - whole) * (unit.nanos() / grain) as f64).round() as i64 * grain;
        Ok(Timestamp::from_nanos(
            whole as i64 * unit.nanos() + fraction,
        ))
    }
}

#[diagnostic::do_not_recommend]
impl Ticks for f32 {
    #[inline]
    fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime> {
        f64::from(*self).to_time_in(unit)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Ticks + ?Sized> Ticks for &T {
    #[inline]
    fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime> {
        (**self).to_time_in(unit)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Ticks> Ticks for Option<T> {
    #[inline]
    fn to_time_in(&self, unit: Unit) -> Result<Timestamp, BadTime> {
        self.as_ref().ok_or_else(BadTime::missing)?.to_time_in(unit)
    }
}

macro_rules! times {
    ($($(#[$cfg:meta])* [$($generics:tt)*] $time:ty: |$field:ident| $convert:expr;)*) => {$(
        $(#[$cfg])*
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Time for $time {
            #[inline]
            fn to_time(&self) -> Result<Timestamp, BadTime> {
                let $field = self;
                $convert
            }
        }
    )*};
}

times! {
    [T: Time + ?Sized] &T: |time| (**time).to_time();
    [T: Time] Option<T>: |time| time.as_ref().ok_or_else(BadTime::missing)?.to_time();
    [] Timestamp: |time| checked(time.as_nanos().into(), *time);
    [] SystemTime: |time| match jiff::Timestamp::try_from(*time) {
        Ok(time) => time.to_time(),
        Err(_) => Err(BadTime::out_of_range(format_args!("{time:?}"))),
    };
    [] jiff::Timestamp: |time| checked(time.as_nanosecond(), time);
    [] jiff::ZonedDateTime: |time| time.timestamp().to_time();
    [] civil::DateTime: |time| {
        checked(time.duration_since(civil::date(1970, 1, 1).at(0, 0, 0, 0)).as_nanos(), time)
    };
    [] civil::Date: |day| day.at(0, 0, 0, 0).to_time();
    #[cfg(feature = "chrono")]
    [Z: chrono::TimeZone] chrono::DateTime<Z>: |time| time.naive_utc().to_time();
    #[cfg(feature = "chrono")]
    [] chrono::NaiveDateTime: |time| {
        checked(time.and_utc().timestamp_nanos_opt().map_or(i128::MAX, i128::from), time)
    };
    #[cfg(feature = "chrono")]
    [] chrono::NaiveDate: |day| day.and_time(chrono::NaiveTime::MIN).to_time();
}

impl WallClock for Timestamp {}
impl WallClock for civil::DateTime {}
impl WallClock for civil::Date {}
#[cfg(feature = "chrono")]
impl WallClock for chrono::NaiveDateTime {}
#[cfg(feature = "chrono")]
impl WallClock for chrono::NaiveDate {}
#[diagnostic::do_not_recommend]
impl<T: WallClock + ?Sized> WallClock for &T {}
#[diagnostic::do_not_recommend]
impl<T: WallClock> WallClock for Option<T> {}
