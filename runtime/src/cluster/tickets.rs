//! How a record keeps its place in the order of the whole stream, when each process has only some.
//!
//! A record's origin is all that stays with it through every stage. So for one round a *ticket*
//! travels in its stead, which stands for the origin and for a [`Turn`].

use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::place::Origin;

/// Tickets are numbers from here on in no input.
const FIRST: u64 = 1 << 43;

/// A place in the order that a single process would give. Processes break a tie by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Turn(Timestamp, u64, Timestamp, u64);

impl Turn {
    pub(crate) const FIRST: Self = Self::fired_by(Timestamp::MIN);
    /// That of all that has no ticket.
    pub(crate) const LAST: Self = Self(Timestamp::MAX, u64::MAX, Timestamp::MAX, u64::MAX);
    /// After all but the end of the input.
    pub(crate) const UNENDED: Self =
        Self(Timestamp::MAX.minus(1), u64::MAX, Timestamp::MAX, u64::MAX);

    /// The first of those that `watermark` causes.
    #[inline]
    pub(crate) const fn fired_by(watermark: Timestamp) -> Self {
        Self(watermark, 0, Timestamp::MIN, 0)
    }

    /// The turn of what was due at `due`, under the same watermark. It never goes back.
    #[inline]
    pub(crate) fn firing(self, due: Timestamp, rank: u64) -> Self {
        self.max(Self(self.0, self.1, due, rank))
    }

    /// That of `watermark` itself, after all that it fires.
    #[inline]
    pub(crate) const fn of(watermark: Timestamp) -> Self {
        Self(watermark, 0, Timestamp::MAX, u64::MAX)
    }

    /// That of a record which meets `watermark`. `order` is its position, or its lane.
    #[inline]
    pub(crate) const fn after(watermark: Timestamp, order: u64) -> Self {
        Self(watermark, order + 1, Timestamp::MIN, 0)
    }
}

/// Those of this round.
#[derive(Default)]
pub(crate) struct Tickets(Mutex<Vec<(Turn, Origin)>>);

impl Tickets {
    #[inline]
    fn book(&self) -> MutexGuard<'_, Vec<(Turn, Origin)>> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// What `origin` stands for, if it is a ticket.
    #[inline]
    pub(crate) fn redeem(&self, origin: Origin) -> (Turn, Origin) {
        let index = origin
            .number()
            .checked_sub(FIRST)
            .filter(|_| origin.input() == 0);
        let entry = index.and_then(|index| self.book().get(index as usize).copied());
        entry.unwrap_or((Turn::LAST, origin))
    }

    pub(crate) fn clear(&self) {
        self.book().clear();
    }
}

/// A ticket for `origin`, if any are being given out.
#[inline]
pub(crate) fn ticket(tickets: Option<&Tickets>, turn: Turn, origin: Origin) -> Origin {
    tickets.map_or(origin, |tickets| {
        let mut book = tickets.book();
        book.push((turn, origin));
        Origin::NONE.offset(FIRST + book.len() as u64 - 1)
    })
}
