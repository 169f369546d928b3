use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

const NANOS_PER_MILLI: i64 = 1_000_000;

/// A point in time: nanoseconds since 1970 in UTC, which covers the years 1678 to 2261.
///
/// Arithmetic saturates at [`MIN`](Self::MIN) and [`MAX`](Self::MAX).
///
/// ```
/// use fuseline::Timestamp;
/// use std::time::Duration;
///
/// let time = Timestamp::from_millis(1_500) + Duration::from_secs(60);
/// assert_eq!(time.as_millis(), 61_500);
/// assert_eq!(time.to_string(), "1970-01-01T00:01:01.5Z");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// Before every record: the watermark until the first record has passed.
    pub const MIN: Self = Self(i64::MIN);
    /// After every record: the watermark at the end of the input.
    pub const MAX: Self = Self(i64::MAX);

    /// The time `nanos` nanoseconds after the start of 1970.
    #[inline]
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// The time `millis` milliseconds after the start of 1970, saturating.
    #[inline]
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(NANOS_PER_MILLI))
    }

    /// Nanoseconds since the start of 1970.
    #[inline]
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// Milliseconds since the start of 1970, rounded down.
    ///
    /// As in Flink, [`MIN`](Self::MIN) gives `i64::MIN` and [`MAX`](Self::MAX) gives `i64::MAX`.
    #[inline]
    pub const fn as_millis(self) -> i64 {
        match self.0 {
            i64::MIN | i64::MAX => self.0,
            nanos => nanos.div_euclid(NANOS_PER_MILLI),
        }
    }

    /// How long after `earlier` this is; zero if it is not after it.
    #[inline]
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.abs_diff(earlier.0.min(self.0)))
    }

    /// A number that sorts as the time does.
    #[inline]
    pub(crate) const fn as_word(self) -> u64 {
        self.0 as u64 ^ 1 << 63
    }

    #[inline]
    pub(crate) const fn plus(self, nanos: i64) -> Self {
        match self.0.checked_add(nanos) {
            Some(sum) => Self(sum),
            None => Self::limit(nanos > 0),
        }
    }

    #[inline]
    pub(crate) const fn minus(self, nanos: i64) -> Self {
        match self.0.checked_sub(nanos) {
            Some(difference) => Self(difference),
            None => Self::limit(nanos < 0),
        }
    }

    /// Saturating by a branch that is never taken costs a hot loop less than `saturating_add`.
    #[cold]
    #[inline(never)]
    const fn limit(is_high: bool) -> Self {
        if is_high { Self::MAX } else { Self::MIN }
    }
}

/// A duration as the engine counts it, saturating at 292 years.
#[inline]
pub(crate) fn nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        self.plus(nanos(duration))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        self.minus(nanos(duration))
    }
}

/// As [`duration_since`](Timestamp::duration_since), and as for `Instant`: it is never negative.
impl Sub for Timestamp {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(time: Timestamp) -> Self {
        Self::from_nanosecond(time.0.into()).expect("jiff's range contains ours")
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from(*self).fmt(f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Writes a duration as a pipeline would: `1h30m`, `500ms`.
pub(crate) struct Spelled(pub(crate) Duration);

impl fmt::Display for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SECOND: u128 = 1_000_000_000;
        const UNITS: [(&str, u128); 7] = [
            ("d", 86_400 * SECOND),
            ("h", 3_600 * SECOND),
            ("m", 60 * SECOND),
            ("s", SECOND),
            ("ms", 1_000_000),
            ("us", 1_000),
            ("ns", 1),
        ];
        let mut left = self.0.as_nanos();
        if left == 0 {
            return f.write_str("0s");
        }
        for (unit, size) in UNITS {
            if left >= size {
                write!(f, "{}{unit}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}
