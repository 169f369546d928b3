//! Where a record's time comes from, and what the types know of it.

use std::marker::PhantomData;
use std::time::Duration;

use super::Ty;
use crate::exec::{EventTime, Marks, Settings};
use crate::flow::{Meta, Reject};
use crate::pipeline::{LazyPipeline, Timed, Untimed};
use crate::time::nanos;
use crate::time::wiring::{BadTime, Zone};
use crate::{Either, Error, Pipeline, Timestamp};

pub type TimeRead = Result<Timestamp, BadTime>;

/// A witness of a stream's time. `Has` is `Timed` if its records are sure to have one. `Moves` is
/// `Untimed` if it is sure to have no `max_delay`; the rest is checked when the run starts.
pub struct TimeOf<Has, Moves>(PhantomData<(Has, Moves)>);

impl<H, M> Clone for TimeOf<H, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H, M> Copy for TimeOf<H, M> {}

/// [`Timed`] and [`Untimed`] as true and false.
pub trait Truth {
    type And<Other>;
    type Or<Other>;
}

impl Truth for Timed {
    type And<Other> = Other;
    type Or<Other> = Self;
}

impl Truth for Untimed {
    type And<Other> = Self;
    type Or<Other> = Other;
}

impl<H, M> TimeOf<H, M> {
    pub(super) const NEW: Self = Self(PhantomData);

    pub fn merge<I, N>(self, _: TimeOf<I, N>) -> TimeOf<H::And<I>, M::Or<N>>
    where
        H: Truth,
        M: Truth,
    {
        TimeOf::NEW
    }
}

pub trait HasTime {}

impl<M> HasTime for TimeOf<Timed, M> {}

pub trait MayMove {}

impl<H> MayMove for TimeOf<H, Timed> {}

impl TimeOf<Timed, Timed> {
    pub const MOVING: Self = Self::NEW;
}

impl TimeOf<Timed, Untimed> {
    pub const STILL: Self = Self::NEW;
}

impl<M> TimeOf<Timed, M> {
    /// Makes a [`TimedPipeline`](crate::TimedPipeline) of it.
    pub fn mark<P: Pipeline>(self, pipeline: P) -> LazyPipeline<P, Timed> {
        LazyPipeline::new(pipeline, Settings::default())
    }
}

impl<M> TimeOf<Untimed, M> {
    pub fn mark<P: Pipeline>(self, pipeline: P) -> LazyPipeline<P> {
        LazyPipeline::new(pipeline, Settings::default())
    }
}

/// A record with an `#[event(time)]` field.
pub trait Stamped {
    fn time(&self) -> TimeRead;

    /// Refuses a zone that does not exist.
    fn check() -> Result<(), Error> {
        Ok(())
    }
}

impl<T: Stamped> Stamped for &T {
    #[inline]
    fn time(&self) -> TimeRead {
        T::time(self)
    }

    fn check() -> Result<(), Error> {
        T::check()
    }
}

impl<A: Stamped, B: Stamped> Stamped for Either<A, B> {
    #[inline]
    fn time(&self) -> TimeRead {
        match self {
            Self::Left(record) => record.time(),
            Self::Right(record) => record.time(),
        }
    }

    fn check() -> Result<(), Error> {
        A::check().and(B::check())
    }
}

/// Reads the time of a `T`.
pub trait ReadTime<T> {
    fn read(&self, record: &T) -> TimeRead;

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    #[inline]
    fn stamp<'a>(&self, record: &T, meta: Meta<'a>) -> Result<Meta<'a>, Reject> {
        match self.read(record) {
            Ok(time) => Ok(Meta { time, ..meta }),
            Err(cause) => Err(Reject::new(meta.raw, cause)),
        }
    }

    /// For a stage that was not written. Its input may turn out to have time when the run starts.
    #[inline]
    fn stamp_unless_timed<'a>(
        &self,
        record: &T,
        meta: Meta<'a>,
        marks: &Marks,
    ) -> Result<Meta<'a>, Reject> {
        if marks.is_stamping() {
            self.stamp(record, meta)
        } else {
            Ok(meta)
        }
    }
}

/// Reads the `#[event(time)]` field.
pub struct MarkedTime;

impl<T: Stamped> ReadTime<T> for MarkedTime {
    #[inline]
    fn read(&self, record: &T) -> TimeRead {
        record.time()
    }

    fn check(&self) -> Result<(), Error> {
        T::check()
    }
}

/// Stands where time was implied, and there is none to read or no need.
pub struct Unstamped;

impl<T> ReadTime<T> for Unstamped {
    fn read(&self, _: &T) -> TimeRead {
        unreachable!("no `event_time` was written")
    }

    #[inline]
    fn stamp_unless_timed<'a>(&self, _: &T, meta: Meta<'a>, _: &Marks) -> Result<Meta<'a>, Reject> {
        Ok(meta)
    }
}

pub struct Selected<F>(F);

impl<T, F: Fn(&T) -> TimeRead> ReadTime<T> for Selected<F> {
    #[inline]
    fn read(&self, record: &T) -> TimeRead {
        self.0(record)
    }
}

pub struct Zoned<F>(Zone, F);

impl<T, F: Fn(&Zone, &T) -> TimeRead> ReadTime<T> for Zoned<F> {
    #[inline]
    fn read(&self, record: &T) -> TimeRead {
        self.1(&self.0, record)
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }
}

impl<T> Ty<T> {
    pub fn time<F: Fn(&T) -> TimeRead>(self, read: F) -> Selected<F> {
        Selected(read)
    }

    pub fn zoned_time<F: Fn(&Zone, &T) -> TimeRead>(self, zone: Zone, read: F) -> Zoned<F> {
        Zoned(zone, read)
    }
}

impl<T: Stamped, M> Ty<(T, TimeOf<Untimed, M>)> {
    pub fn implied_time(&self) -> (MarkedTime, Option<EventTime>, TimeOf<Timed, M>) {
        let options = EventTime {
            is_implied: true,
            ..EventTime::default()
        };
        (MarkedTime, Some(options), TimeOf::NEW)
    }
}

impl<T, H, M> Ty<(T, TimeOf<H, M>), 1> {
    pub fn implied_time(&self) -> (Unstamped, Option<EventTime>, TimeOf<H, M>) {
        (Unstamped, None, TimeOf::NEW)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a duration",
    label = "expected a `std::time::Duration` or a `jiff::SignedDuration`"
)]
pub trait Signed {
    fn nanos(self) -> i128;
}

impl Signed for Duration {
    fn nanos(self) -> i128 {
        nanos(self).into()
    }
}

impl Signed for jiff::SignedDuration {
    fn nanos(self) -> i128 {
        self.as_nanos()
    }
}

/// It saturates, and can always be negated.
pub fn signed_nanos(duration: impl Signed) -> i64 {
    let most = i128::from(i64::MAX);
    duration.nanos().clamp(-most, most) as i64
}
