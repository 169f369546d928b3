//! Wall-clock times in a named zone.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::Timestamp;
use super::convert::{BadTime, SECONDS, WallClock, checked};
use crate::Error;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// Time is cut into 1,024 eras of about 208 days, each with a change of offset or two.
const ERA_BITS: u32 = 54;

/// The zone with this IANA name, from the bundled database and never from the host.
pub(crate) fn find_zone(name: &str) -> Result<TimeZone, Error> {
    let zone = TimeZoneDatabase::bundled().get(name).ok();
    zone.filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        Error::invalid(format_args!("there is no time zone called {name:?}"))
            .with_mend("use an IANA name, such as \"Europe/Berlin\" or \"UTC\"")
    })
}

/// `event_time(field in "zone")`: all of a zone's offsets, worked out once.
///
/// A reading that occurs twice means the first of the two, and one that the clocks skip keeps the
/// offset from before the jump. That is what Java, and so Flink, does.
pub struct Zone {
    name: String,
    stretches: Vec<Stretch>,
    /// The first stretch that reaches into each era.
    eras: Vec<u16>,
}

/// The readings below `until` that no earlier stretch has. Both fields are in nanoseconds.
struct Stretch {
    until: i64,
    offset: i64,
}

impl Zone {
    /// The zone with this IANA name. If there is none, [`check`](Self::check) says so.
    pub fn new(name: impl AsRef<str>) -> Self {
        let zone = find_zone(name.as_ref()).unwrap_or(TimeZone::UTC);
        let start = jiff::Timestamp::from(Timestamp::MIN);
        let nanos = |offset: jiff::tz::Offset| i64::from(offset.seconds()) * NANOS_PER_SECOND;
        let mut offset = nanos(zone.to_offset(start));
        let mut stretches = Vec::new();
        for change in zone.following(start) {
            let (at, next) = (change.timestamp().as_second(), nanos(change.offset()));
            if at >= SECONDS.end {
                break;
            }
            stretches.push(Stretch {
                until: at * NANOS_PER_SECOND + offset.max(next),
                offset,
            });
            offset = next;
        }
        stretches.push(Stretch {
            until: i64::MAX,
            offset,
        });
        let eras = (i64::MIN >> ERA_BITS..=i64::MAX >> ERA_BITS)
            .map(|era| stretches.partition_point(|stretch| stretch.until <= era << ERA_BITS) as u16)
            .collect();
        Self {
            name: name.as_ref().into(),
            stretches,
            eras,
        }
    }

    /// Refuses an unknown name.
    pub fn check(&self) -> Result<(), Error> {
        find_zone(&self.name).map(drop)
    }

    /// The time at which the zone's clocks showed `field`.
    #[inline]
    pub fn time_of<T: WallClock + ?Sized>(&self, field: &T) -> Result<Timestamp, BadTime> {
        let reading = field.to_time()?;
        let nanos = reading.as_nanos();
        let mut index = usize::from(self.eras[(nanos.abs_diff(i64::MIN) >> ERA_BITS) as usize]);
        while self.stretches[index].until <= nanos {
            index += 1;
        }
        checked((nanos - self.stretches[index].offset).into(), reading)
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;

    #[test]
    fn agrees_with_jiff_around_every_change_of_offset() {
        for name in [
            "America/New_York",
            "Australia/Lord_Howe",
            "Pacific/Apia",
            "Africa/Casablanca",
        ] {
            let (ours, theirs) = (Zone::new(name), find_zone(name).unwrap());
            for change in theirs.following(Timestamp::MIN.into()).take(400) {
                for minutes in [-1500, -61, -60, -31, -1, 0, 1, 29, 30, 59, 60, 1500] {
                    let reading = theirs.to_datetime(change.timestamp()) + minutes.minutes();
                    let time = jiff::Timestamp::from(ours.time_of(&reading).unwrap());
                    assert_eq!(
                        time,
                        theirs.to_timestamp(reading).unwrap(),
                        "{reading} in {name}"
                    );
                }
            }
        }
    }
}
