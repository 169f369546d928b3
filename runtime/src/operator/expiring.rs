use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::per_key::Visit;
use super::{Logic, Output};
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt};
use crate::identity::Identity;
use crate::time::{Spelled, nanos};
use crate::{Error, Summary, Timestamp};

/// `key_by(…, ttl d)`: discards a key's state once the watermark is `ttl` past its newest record.
pub struct Expiring<L> {
    logic: L,
    ttl: Duration,
    nanos: i64,
}

impl<L> Expiring<L> {
    /// Gives `logic`'s keys the lifetime `ttl`.
    pub fn new(logic: L, ttl: Duration) -> Self {
        Self {
            logic,
            ttl,
            nanos: nanos(ttl),
        }
    }
}

/// A key's state, and when it expires.
#[derive(Serialize, Deserialize)]
pub struct Lease<S> {
    state: S,
    /// `None` once it has expired, while timers that it set are still pending.
    until: Option<Timestamp>,
}

#[inline]
fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

impl<K, L: Logic<K>> Logic<K> for Expiring<L> {
    type Record = L::Record;
    type In = L::In;
    type Out = L::Out;
    type State = Lease<L::State>;
    type Scratch = L::Scratch;
    const EMITS_AT_ONCE: bool = L::EMITS_AT_ONCE;
    const EXPIRES_AT_END: bool = L::EXPIRES_AT_END || !L::WAKES;

    fn identify(&self, identity: &mut Identity) {
        identity.add("the ttl", Spelled(self.ttl));
        self.logic.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        if self.ttl.is_zero() {
            return Err(Error::invalid("`ttl` is zero").with_mend("give it a positive duration"));
        }
        self.logic.check()
    }

    fn describe(&self) -> String {
        format!(
            "{}; keys expire after {}",
            self.logic.describe(),
            Spelled(self.ttl)
        )
    }

    #[inline]
    fn carry(&self, record: L::Record) -> L::In {
        self.logic.carry(record)
    }

    fn create(&self) -> Self::State {
        Lease {
            state: self.logic.create(),
            until: None,
        }
    }

    #[inline(always)]
    fn record(
        &self,
        Visit {
            key,
            state: lease,
            scratch,
            watermark,
        }: Visit<'_, K, Self::State, L::Scratch>,
        value: L::In,
        arrival: Arrival,
        out: &mut impl Output<K, L::Out>,
    ) -> Result<Option<Timestamp>, Halt> {
        let (until, is_new) = (arrival.time.plus(self.nanos), lease.until.is_none());
        lease.until = Some(lease.until.map_or(until, |old| old.max(until)));
        let visit = Visit {
            key,
            state: &mut lease.state,
            scratch,
            watermark,
        };
        Ok(earliest(
            self.logic.record(visit, value, arrival, out)?,
            is_new.then_some(until),
        ))
    }

    fn due(&self, lease: &Self::State) -> Option<Timestamp> {
        earliest(self.logic.due(&lease.state), lease.until)
    }

    fn wake(
        &self,
        Visit {
            key,
            state: lease,
            scratch,
            watermark,
        }: Visit<'_, K, Self::State, L::Scratch>,
        time: Timestamp,
        out: &mut impl Output<K, L::Out>,
    ) -> Flow {
        if self.logic.due(&lease.state) == Some(time) {
            let visit = Visit {
                key,
                state: &mut lease.state,
                scratch,
                watermark,
            };
            return self.logic.wake(visit, time, out);
        }
        lease.until = None;
        // The end of the input passes every lease, but no key was left unused for that long.
        if watermark != Timestamp::MAX {
            self.logic.expire(&mut lease.state, out.summary());
            out.summary().expired += 1;
        }
        Ok(())
    }

    fn expire(&self, lease: &mut Self::State, summary: &mut Summary) {
        self.logic.expire(&mut lease.state, summary);
    }

    #[inline]
    fn is_vacant(&self, lease: &Self::State) -> bool {
        self.logic.is_vacant(&lease.state) || (lease.until.is_none() && self.due(lease).is_none())
    }
}
