//! `global`, and count windows, which are global windows with a count trigger.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::FiringPolicy;
use super::merging::Session;
use super::rules::{CellOf, In, Out, Record, Scratch, Spot, WindowRules};
use crate::aggregate::Arrival;
use crate::flow::{Flow, Halt};
use crate::hints::rarely;
use crate::identity::Identity;
use crate::operator::per_key::Visit;
use crate::operator::{Logic, Output, Reducer};
use crate::{Error, Summary, Timestamp, Window};

/// The logic of one window with no end for each key.
pub struct GlobalWindows<W>(pub W);

/// A key's window, from its first record on.
pub struct Opened<C>(Option<C>);

impl<W: WindowRules> Logic<W::Key> for GlobalWindows<W> {
    type Record = Record<W>;
    type In = In<W>;
    type Out = Out<W>;
    type State = Opened<CellOf<W>>;
    type Scratch = Scratch<W>;
    const EMITS_AT_ONCE: bool = W::Policy::ON_RECORDS;
    const WAKES: bool = !W::Policy::ON_RECORDS;
    const EXPIRES_AT_END: bool = W::Policy::ON_RECORDS;

    fn identify(&self, identity: &mut Identity) {
        identity.add("the window", "count or global");
        self.0.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    fn describe(&self) -> String {
        format!(
            "global: each key's own windows, fired {}",
            self.0.policy().describe()
        )
    }

    #[inline]
    fn carry(&self, record: Record<W>) -> In<W> {
        self.0.reducer().carry(record)
    }

    fn create(&self) -> Self::State {
        Opened(None)
    }

    #[inline(always)]
    fn record(
        &self,
        Visit {
            key,
            state,
            scratch,
            watermark,
        }: Visit<'_, W::Key, Self::State, Scratch<W>>,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Result<Option<Timestamp>, Halt> {
        let cell = state.0.get_or_insert_with(|| {
            rarely();
            self.0.open(scratch)
        });
        let spot = Spot {
            key,
            window: Window::GLOBAL,
            watermark,
        };
        self.0
            .admit(spot, cell, (value, arrival), Reducer::add, scratch, out)?;
        Ok(self.0.policy().timer(&cell.trigger))
    }

    #[inline]
    fn due(&self, state: &Self::State) -> Option<Timestamp> {
        let cell = state.0.as_ref().filter(|_| !self.is_vacant(state))?;
        Some(
            self.0
                .policy()
                .timer(&cell.trigger)
                .unwrap_or(Timestamp::MAX),
        )
    }

    fn wake(
        &self,
        Visit {
            key,
            state,
            scratch,
            watermark,
        }: Visit<'_, W::Key, Self::State, Scratch<W>>,
        time: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let spot = Spot {
            key,
            window: Window::GLOBAL,
            watermark,
        };
        if let Some(cell) = state.0.as_mut().filter(|_| time < Timestamp::MAX) {
            return self.0.ring(spot, cell, time, scratch, out);
        }
        let cell = state.0.take().expect("woken only when due");
        self.0.end_and_close(spot, cell, scratch, out)
    }

    #[inline]
    fn is_vacant(&self, Opened(cell): &Self::State) -> bool {
        cell.as_ref()
            .is_none_or(|cell| self.0.policy().is_idle(&cell.trigger))
    }

    /// An idle window stays, for when its key comes back.
    #[inline]
    fn vacate(&self, Opened(cell): &mut Self::State) {
        if let Some(cell) = cell {
            cell.trigger = Default::default();
        }
    }

    fn expire(&self, Opened(cell): &mut Self::State, summary: &mut Summary) {
        if let Some(cell) = cell.take() {
            summary.unfilled += self.0.policy().unfired(&cell.trigger);
        }
    }
}

/// A checkpoint holds it as a list of at most one session.
impl<C: Serialize> Serialize for Opened<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Window { start, end } = Window::GLOBAL;
        let session = |cell| {
            (
                start,
                Session {
                    end,
                    has_ended: false,
                    cell,
                },
            )
        };
        serializer.collect_seq(self.0.iter().map(session))
    }
}

impl<'de, C: Deserialize<'de>> Deserialize<'de> for Opened<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut list = Vec::<(Timestamp, Session<C>)>::deserialize(deserializer)?;
        Ok(Self(list.pop().map(|(_, session)| session.cell)))
    }
}
