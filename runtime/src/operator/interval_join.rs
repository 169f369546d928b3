//! `join(…, between a..=b)`.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::per_key::Visit;
use super::waitlist::Waitlist;
use super::window::JoinKind;
use super::{Logic, OnLate, Output};
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt};
use crate::identity::Identity;
use crate::{Either, Error, Timestamp};

/// Pairs each `A` with each `B` whose time is from `lower` to `upper` nanoseconds after it.
pub struct IntervalJoin<A, B, J, L> {
    lower: i64,
    upper: i64,
    types: PhantomData<fn(A, B, J, L)>,
}

/// One key's records that may still find a partner.
#[derive(Serialize, Deserialize)]
pub struct Waiting<A, B, P> {
    /// With whether it has been paired.
    left: Waitlist<(A, P)>,
    right: Waitlist<B>,
}

impl<A, B, J, L> IntervalJoin<A, B, J, L> {
    /// Both bounds are inclusive, in nanoseconds. `J` is `Inner` or `Left`.
    pub fn new(lower: i64, upper: i64, _kind: J, _late: L) -> Self {
        Self {
            lower,
            upper,
            types: PhantomData,
        }
    }

    fn left_expires(&self, time: Timestamp) -> Timestamp {
        time.plus(self.upper.max(0))
    }

    fn right_expires(&self, time: Timestamp) -> Timestamp {
        time.minus(self.lower.min(0))
    }
}

impl<A, B, J: JoinKind<A, B>, L: OnLate<Either<A, B>, J::Pair>> IntervalJoin<A, B, J, L> {
    /// Where no late record is let in, one that has expired can find no partner. So it need not be
    /// dropped on time, unless that gives a result: its key's next record can drop it.
    const IS_PROMPT: [bool; 2] = [!L::FAILS || J::HAS_LEFT_ONLY, !L::FAILS];

    /// Whether a record at `time` would bring forward the moment at which `side` is due.
    #[inline]
    fn is_next<V>(side: &Waitlist<V>, is_prompt: bool, time: Timestamp) -> bool {
        side.is_empty() || (is_prompt && side.span().is_some_and(|span| time < *span.start()))
    }

    /// Drops the records that expire by `time`.
    #[inline]
    fn drop_expired<K>(
        &self,
        waiting: &mut Waiting<A, B, J::Paired>,
        time: Timestamp,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow {
        let has_expired = |own| self.right_expires(own) <= time;
        waiting.right.drain_front(has_expired, |_| Ok(()))?;
        let has_expired = |own| self.left_expires(own) <= time;
        waiting.left.drain_front(has_expired, |(left, is_paired)| {
            match (!is_paired.into()).then(|| J::left_only(|| left)).flatten() {
                Some(alone) => out.emit(L::result(alone), time),
                None => Ok(()),
            }
        })
    }
}

/// The record whose expiry is the next that must be seen to.
#[inline]
fn next_to_expire<V>(side: &Waitlist<V>, is_prompt: bool) -> Option<Timestamp> {
    side.span()
        .map(|span| *if is_prompt { span.start() } else { span.end() })
}

impl<K, A: Clone + Send, B: Clone + Send, J, L> Logic<K> for IntervalJoin<A, B, J, L>
where
    J: JoinKind<A, B>,
    L: OnLate<Either<A, B>, J::Pair>,
{
    type Record = Either<A, B>;
    type In = Either<A, B>;
    type Out = L::Out;
    type State = Waiting<A, B, J::Paired>;
    type Scratch = ();
    const EXPIRES_AT_END: bool = !J::HAS_LEFT_ONLY;

    fn identify(&self, identity: &mut Identity) {
        identity.add(
            "the range",
            format_args!("{}ns..={}ns", self.lower, self.upper),
        );
    }

    fn check(&self) -> Result<(), Error> {
        if self.lower > self.upper {
            return Err(Error::invalid("the range of `between` is empty")
                .with_mend("put the lower bound first"));
        }
        Ok(())
    }

    fn describe(&self) -> String {
        "each key's records wait, in time order, until the watermark passes their range".into()
    }

    #[inline]
    fn carry(&self, record: Either<A, B>) -> Either<A, B> {
        record
    }

    fn create(&self) -> Waiting<A, B, J::Paired> {
        Waiting {
            left: Waitlist::default(),
            right: Waitlist::default(),
        }
    }

    #[inline(always)]
    fn record(
        &self,
        Visit {
            key,
            state: waiting,
            watermark,
            ..
        }: Visit<'_, K, Self::State, ()>,
        record: Either<A, B>,
        arrival: Arrival,
        out: &mut impl Output<K, L::Out>,
    ) -> Result<Option<Timestamp>, Halt> {
        let time = arrival.time;
        // Flink admits a record in the watermark's own millisecond, though its partners may be gone.
        let is_late = if L::FAILS {
            time <= watermark
        } else {
            time.as_millis() < watermark.as_millis()
        };
        if is_late {
            return L::late(key, Some(record), 1, time, out).map(|()| None);
        }
        waiting.left.prefetch();
        waiting.right.prefetch();
        // No record that is on time can pair with one that has expired, so those may stay for a while.
        if L::FAILS && (waiting.left.is_full() || waiting.right.is_full()) {
            self.drop_expired(waiting, watermark, out)?;
        }
        match record {
            Either::Left(left) => {
                let mut is_paired = false;
                let partners = [time.plus(self.lower), time.plus(self.upper)];
                waiting.right.each_between(partners, |other, right| {
                    is_paired = true;
                    out.emit(
                        L::result(J::both(left.clone(), right.clone())),
                        time.max(other),
                    )
                })?;
                let is_next = Self::is_next(&waiting.left, Self::IS_PROMPT[0], time);
                waiting.left.insert(arrival, (left, is_paired.into()));
                Ok(is_next.then(|| self.left_expires(time)))
            }
            Either::Right(right) => {
                let partners = [time.minus(self.upper), time.minus(self.lower)];
                waiting
                    .left
                    .each_between(partners, |other, (left, is_paired)| {
                        *is_paired = true.into();
                        out.emit(
                            L::result(J::both(left.clone(), right.clone())),
                            time.max(other),
                        )
                    })?;
                let is_next = Self::is_next(&waiting.right, Self::IS_PROMPT[1], time);
                waiting.right.insert(arrival, right);
                Ok(is_next.then(|| self.right_expires(time)))
            }
        }
    }

    fn due(&self, waiting: &Waiting<A, B, J::Paired>) -> Option<Timestamp> {
        let left =
            next_to_expire(&waiting.left, Self::IS_PROMPT[0]).map(|time| self.left_expires(time));
        let right =
            next_to_expire(&waiting.right, Self::IS_PROMPT[1]).map(|time| self.right_expires(time));
        left.into_iter().chain(right).min()
    }

    fn wake(
        &self,
        Visit { state: waiting, .. }: Visit<'_, K, Self::State, ()>,
        time: Timestamp,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow {
        self.drop_expired(waiting, time, out)
    }

    #[inline]
    fn is_vacant(&self, waiting: &Waiting<A, B, J::Paired>) -> bool {
        waiting.left.is_empty() && waiting.right.is_empty()
    }
}
