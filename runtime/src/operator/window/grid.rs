//! Windows that tile time in the same way for every key.

use std::time::Duration;

use crate::identity::Identity;
use crate::time::{Spelled, nanos};
use crate::{Error, Timestamp, Window};

/// A length of time in nanoseconds: a [`Literal`], or an `i64` known at run time.
pub trait Span: Copy + Send + Sync {
    /// Whether the compiler knows it.
    const IS_LITERAL: bool = false;

    /// The length.
    fn nanos(self) -> i64;
}

/// A length that the compiler knows, so that dividing by it is a multiplication.
#[derive(Clone, Copy)]
pub struct Literal<const NANOS: i64>;

impl<const NANOS: i64> Span for Literal<NANOS> {
    const IS_LITERAL: bool = true;
    #[inline]
    fn nanos(self) -> i64 {
        NANOS
    }
}

impl Span for i64 {
    #[inline]
    fn nanos(self) -> i64 {
        self
    }
}

impl Span for Duration {
    #[inline]
    fn nanos(self) -> i64 {
        nanos(self)
    }
}

pub(super) fn spelled(span: impl Span) -> Spelled {
    Spelled(Duration::from_nanos(span.nanos().unsigned_abs()))
}

pub(super) fn check_positive(span: impl Span, what: &str) -> Result<(), Error> {
    if span.nanos() > 0 {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{what} is zero")).with_mend("give it a positive duration"))
}

/// Windows that cover all of time and do not overlap.
pub trait Grid: Send + Sync {
    /// Adds the settings that give its state its meaning.
    fn identify(&self, identity: &mut Identity);

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error>;

    /// Names the windows, for `.explain()`.
    fn describe(&self) -> String;

    /// The window that holds `time`. Called about once per window.
    fn window(&self, time: Timestamp) -> Window;

    /// A quick number that is mostly the same for times in one window, and mostly different for
    /// neighbouring windows. Called once per record.
    fn number(&self, time: Timestamp) -> u64;

    /// Whether `number` is exact: the same within each window, higher for each later one, and
    /// never `u64::MAX`.
    fn numbers_exactly(&self) -> bool;
}

/// Windows of one size, the first of which starts at 1970 plus `offset`.
#[derive(Clone, Copy)]
pub struct Tumbling<S, O = i64> {
    size: S,
    offset: O,
    bias: u64,
}

/// Added to a time, gives an unsigned number that is a multiple of `size` at a window's start.
#[inline(always)]
fn bias(size: i64, offset: i64) -> u64 {
    let excess = ((1 << 63) + i128::from(offset)).rem_euclid(size.max(1).into());
    ((1 << 63) - excess) as u64
}

/// Records' times lie further than this from the ends of `i64`, so `bias` cannot wrap them.
const MARGIN: i64 = 31 * 86_400 * 1_000_000_000;

impl<S: Span, O: Span> Tumbling<S, O> {
    /// `offset` may be negative.
    pub fn new(size: S, offset: O) -> Self {
        Self {
            size,
            offset,
            bias: bias(size.nanos(), offset.nanos()),
        }
    }

    pub(super) fn identify_offset(&self, identity: &mut Identity) {
        identity.add(
            "the offset",
            spelled(self.offset.nanos().rem_euclid(self.size.nanos())),
        );
    }

    /// The start of the window that holds `time`, which may lie before `Timestamp::MIN`.
    pub(super) fn start(&self, time: Timestamp) -> i128 {
        let (time, size) = (time.as_nanos(), self.size.nanos());
        let past_start =
            (time.rem_euclid(size) - self.offset.nanos().rem_euclid(size)).rem_euclid(size);
        i128::from(time) - i128::from(past_start)
    }
}

/// The window of `size` from `start`, cut to the times that exist.
pub(super) fn window_from(start: i128, size: i64) -> Window {
    let clamp =
        |nanos: i128| Timestamp::from_nanos(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    Window {
        start: clamp(start),
        end: clamp(start + i128::from(size)),
    }
}

impl<S: Span, O: Span> Grid for Tumbling<S, O> {
    fn identify(&self, identity: &mut Identity) {
        identity.add(
            "the window",
            format_args!("tumbling {}", spelled(self.size)),
        );
        self.identify_offset(identity);
    }

    fn check(&self) -> Result<(), Error> {
        check_positive(self.size, "the window's size")
    }

    fn describe(&self) -> String {
        format!("tumbling {}", spelled(self.size))
    }

    fn window(&self, time: Timestamp) -> Window {
        window_from(self.start(time), self.size.nanos())
    }

    #[inline]
    fn number(&self, time: Timestamp) -> u64 {
        let size = self.size.nanos();
        let bias = if S::IS_LITERAL && O::IS_LITERAL {
            bias(size, self.offset.nanos())
        } else {
            self.bias
        };
        (time.as_nanos() as u64).wrapping_add(bias) / size as u64
    }

    fn numbers_exactly(&self) -> bool {
        (2..=MARGIN).contains(&self.size.nanos())
    }
}
