//! Local days, weeks and months.

use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::Grid;
use crate::identity::Identity;
use crate::time::{Spelled, find_zone};
use crate::{Error, Timestamp, Window};

const DAY: Duration = Duration::from_secs(86_400);

/// A thousand years: longer than all the time that exists, and short of the calendar's end.
const MAX_DAYS: i64 = 366_000;

/// The length of a calendar window. Several are counted from the start of 1970.
#[derive(Clone, Copy, Debug)]
pub enum Period {
    /// From local midnight.
    Days(i64),
    /// From local midnight on a Monday.
    Weeks(i64),
    /// From local midnight on the first of a month.
    Months(i64),
}

impl Period {
    fn count(self) -> i64 {
        let (Self::Days(count) | Self::Weeks(count) | Self::Months(count)) = self;
        count
    }

    /// Its length in days, or about that for months.
    fn days(self) -> i64 {
        match self {
            Self::Days(days) => days,
            Self::Weeks(weeks) => weeks.saturating_mul(7),
            Self::Months(months) => months.saturating_mul(30),
        }
    }

    /// The first day of the period that holds `day`, or of the one `shift` periods later.
    fn first_day(self, day: Date, shift: i64) -> Date {
        let floor = |number: i64, size: i64| (number.div_euclid(size) + shift) * size;
        let origin = match self {
            Self::Days(_) => date(1970, 1, 1),
            Self::Weeks(_) => date(1969, 12, 29),
            Self::Months(months) => {
                let month = i64::from(day.year() - 1970) * 12 + i64::from(day.month() - 1);
                return date(1970, 1, 1) + floor(month, months).months();
            }
        };
        origin + floor((day - origin).get_days().into(), self.days()).days()
    }
}

/// Windows that start at local midnight in a time zone, and so vary in length.
pub struct Calendar {
    /// The duration, if one was given that is not whole days.
    period: Result<Period, Duration>,
    zone_name: String,
    zone: TimeZone,
}

impl Calendar {
    /// Windows of `period` in the zone with this IANA name.
    pub fn new(period: Period, zone: impl AsRef<str>) -> Self {
        Self::build(Ok(period), zone.as_ref())
    }

    /// Windows of a length known only at run time, which has to be whole days.
    pub fn of(length: Duration, zone: impl AsRef<str>) -> Self {
        let days = Period::Days((length.as_secs() / DAY.as_secs()) as i64);
        let is_whole = length.as_nanos().is_multiple_of(DAY.as_nanos());
        Self::build(if is_whole { Ok(days) } else { Err(length) }, zone.as_ref())
    }

    fn build(period: Result<Period, Duration>, zone_name: &str) -> Self {
        let zone = find_zone(zone_name).unwrap_or(TimeZone::UTC);
        Self {
            period,
            zone_name: zone_name.into(),
            zone,
        }
    }

    /// The first instant of `day`. Where midnight is skipped, that is when the clocks jump.
    fn start_of(&self, day: Date) -> Timestamp {
        let midnight = self.zone.to_ambiguous_timestamp(day.at(0, 0, 0, 0));
        let mut start = midnight
            .compatible()
            .expect("the day is within jiff's range");
        if let AmbiguousOffset::Gap { .. } = midnight.offset() {
            let jump = self.zone.preceding(start + 1.nanosecond()).next();
            start = jump.map_or(start, |jump| jump.timestamp());
        }
        Timestamp::from_nanos(
            start
                .as_nanosecond()
                .clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        )
    }
}

impl Grid for Calendar {
    fn identify(&self, identity: &mut Identity) {
        let (count, unit) = match self.period {
            Ok(Period::Months(months)) => (months, "mo"),
            Ok(Period::Weeks(weeks)) => (weeks, "w"),
            period => (period.map_or(0, Period::days), "d"),
        };
        identity.add("the window", format_args!("tumbling {count}{unit}"));
        identity.add("the zone", &self.zone_name);
    }

    fn check(&self) -> Result<(), Error> {
        find_zone(&self.zone_name)?;
        match self.period {
            Ok(period) if period.count() <= 0 => {
                Err(Error::invalid("the window's size is zero").with_mend("give it at least a day"))
            }
            Ok(period) if period.days() > MAX_DAYS => {
                Err(Error::invalid("the window is longer than a thousand years"))
            }
            Ok(_) => Ok(()),
            Err(length) => {
                let message = format!(
                    "a window in a zone is whole days, and {} is not",
                    Spelled(length)
                );
                Err(Error::invalid(message).with_mend("use `offset` instead of `zone`"))
            }
        }
    }

    fn describe(&self) -> String {
        let size = match self.period {
            Ok(Period::Days(days)) => format!("{days}d"),
            Ok(Period::Weeks(weeks)) => format!("{weeks}w"),
            Ok(Period::Months(months)) => format!("{months}mo"),
            Err(length) => Spelled(length).to_string(),
        };
        format!("tumbling {size} in {}", self.zone_name)
    }

    fn window(&self, time: Timestamp) -> Window {
        let period = self.period.expect("`check` has passed");
        let day = self.zone.to_datetime(time.into()).date();
        let edge = |shift| self.start_of(period.first_day(day, shift));
        let end = edge(1);
        // Where clocks go back across midnight, the old date returns after the new one has begun.
        if end <= time && end != Timestamp::MAX {
            return Window {
                start: end,
                end: edge(2),
            };
        }
        Window {
            start: edge(0),
            end,
        }
    }

    /// Counts steps of about five hours, few of which hold a midnight.
    #[inline]
    fn number(&self, time: Timestamp) -> u64 {
        (time.as_nanos() >> 44) as u64
    }

    fn numbers_exactly(&self) -> bool {
        false
    }
}
