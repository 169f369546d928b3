//! A count trigger with no timeout. It needs no timer, and its count tells all that the engine
//! would note beside it, so a window's state is one word.

use serde::{Deserialize, Serialize};

use super::firing::{Armed, Cue};
use super::{Action, CountTrigger, FiringPolicy, Triggered};
use crate::identity::Identity;
use crate::{Error, Timestamp, Window};

/// Fires a window at every so many records, and drops them if it `PURGES`.
pub struct Counted<const PURGES: bool>(pub usize);

/// The policy that [`Counted`] is a case of.
fn general(count: usize, purge: bool) -> impl FiringPolicy<()> {
    let trigger = CountTrigger {
        count,
        timeout: None,
    };
    Triggered { trigger, purge }
}

/// The records since the last firing. A checkpoint holds it as it does any trigger's state.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Armed<usize>", into = "Armed<usize>")]
pub struct Seen<const PURGES: bool>(usize);

impl<const PURGES: bool> From<Armed<usize>> for Seen<PURGES> {
    fn from(armed: Armed<usize>) -> Self {
        Self(armed.state)
    }
}

impl<const PURGES: bool> From<Seen<PURGES>> for Armed<usize> {
    fn from(Seen(seen): Seen<PURGES>) -> Self {
        Self {
            state: seen,
            timer: None,
            holds_records: !PURGES || seen > 0,
            unfired: seen as u64,
        }
    }
}

impl<V, const PURGES: bool> FiringPolicy<V> for Counted<PURGES> {
    type State = Seen<PURGES>;
    const AT_END: bool = false;
    const ON_RECORDS: bool = true;

    fn identify(&self, identity: &mut Identity) {
        general(self.0, PURGES).identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        general(self.0, PURGES).check()
    }

    fn describe(&self) -> String {
        general(self.0, PURGES).describe()
    }

    #[inline(always)]
    fn decide(
        &self,
        Seen(seen): &mut Self::State,
        cue: Cue<'_, V>,
        _: Window,
        _: Timestamp,
        _: Timestamp,
    ) -> Action {
        let Cue::Record(_) = cue else {
            return Action::Continue;
        };
        *seen += 1;
        if *seen < self.0 {
            return Action::Continue;
        }
        *seen = 0;
        if PURGES {
            Action::FireAndPurge
        } else {
            Action::Fire
        }
    }

    fn merge(&self, seen: &mut Self::State, later: Self::State) {
        seen.0 += later.0;
    }

    #[inline]
    fn unfired(&self, seen: &Self::State) -> u64 {
        seen.0 as u64
    }

    #[inline]
    fn is_idle(&self, seen: &Self::State) -> bool {
        PURGES && seen.0 == 0
    }
}
