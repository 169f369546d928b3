//! Sessions of a fixed gap. Where the reducer allows it they are put together from *panes* as long as
//! the gap, since all of a key's records in such a pane belong to one session.

mod burst;
mod panes;

use burst::Burst;
use panes::Panes;

use super::merging::{Gap, Merging, SessionList};
use super::rules::{Acc, In, Out, Record, Scratch, WindowRules};
use super::{Grid, Span, Tumbling};
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::identity::Identity;
use crate::operator::per_key::Keys;
use crate::operator::{Entry, Key, OnLate, Operator, Output, PerKey, Reducer, Soon, Table, lend};
use crate::{Error, Timestamp};

/// The operator for `session 30s` with no allowed lateness. `S` is the gap.
pub struct Sessions<S, W> {
    gap: S,
    grid: Tumbling<S, super::Literal<0>>,
    /// Has the rules, and does all the work when panes cannot be used.
    by_key: PerKey<Merging<Gap<S>, W>>,
}

/// One partition of a [`Sessions`]. Only one of the two is used.
pub struct State<W: WindowRules> {
    panes: Panes<W>,
    keys: Keys<W::Key, SessionList<W>, Scratch<W>>,
}

impl<S: Span, W: WindowRules<Key: Key>> Sessions<S, W> {
    /// A record that is behind the watermark could join a session in a pane that has closed.
    const USES_PANES: bool = W::MAY_COMBINE && W::MERGES_PARTS && W::Late::FAILS;

    /// Sessions that end after `gap` without a record.
    pub fn new(gap: S, rules: W) -> Self {
        Self {
            gap,
            grid: Tumbling::new(gap, super::Literal),
            by_key: PerKey(Merging {
                bounds: Gap(gap),
                rules,
            }),
        }
    }

    #[inline(always)]
    fn rules(&self) -> &W {
        &self.by_key.0.rules
    }
}

impl<S: Span, W: WindowRules<Key: Key>> Operator<W::Key> for Sessions<S, W> {
    type Record = Record<W>;
    type In = In<W>;
    type Part = Burst<Acc<W>>;
    type Out = Out<W>;
    type State = State<W>;
    /// The same for both layouts, so that a restart may change `on_late`.
    type Saved = SessionList<W>;
    const MAY_COMBINE: bool = Self::USES_PANES;
    const COUNTS_LATE: bool = false;
    const LATE_IN_OPEN_PANES: bool = true;

    fn identify(&self, identity: &mut Identity) {
        self.by_key.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.by_key.check()
    }

    fn describe(&self) -> String {
        if !Self::USES_PANES {
            return self.by_key.describe();
        }
        format!(
            "session {}: put together from panes of that length",
            super::grid::spelled(self.gap)
        )
    }

    fn state(&self, watermark: Timestamp) -> State<W> {
        State {
            panes: Panes::new(watermark),
            keys: self.by_key.state(watermark),
        }
    }

    #[inline]
    fn carry(&self, record: Record<W>) -> In<W> {
        self.rules().reducer().carry(record)
    }

    #[inline(always)]
    fn record(
        &self,
        state: &mut State<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if !Self::USES_PANES {
            return self
                .by_key
                .record(&mut state.keys, key, value, arrival, out);
        }
        if arrival.time <= state.panes.watermark {
            return lend(key, |key| W::Late::late(key, None, 1, arrival.time, out));
        }
        self.add_to_part(self.burst(&mut state.panes, key, arrival), value, arrival);
        Ok(())
    }

    #[inline]
    fn advance(
        &self,
        state: &mut State<W>,
        watermark: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if !Self::USES_PANES {
            return self.by_key.advance(&mut state.keys, watermark, out);
        }
        state.panes.watermark = watermark;
        if watermark < state.panes.due {
            return Ok(());
        }
        self.fire(&mut state.panes, out)
    }

    #[inline]
    fn due(&self, state: &State<W>) -> Timestamp {
        if Self::USES_PANES {
            state.panes.due
        } else {
            self.by_key.due(&state.keys)
        }
    }

    fn len(&self, state: &State<W>) -> usize {
        state.panes.open.cells() + self.by_key.len(&state.keys)
    }

    fn prefetch(&self, state: &State<W>) {
        state.panes.open.prefetch();
        self.by_key.prefetch(&state.keys);
    }

    #[inline(always)]
    fn foresee(&self, state: &State<W>, key: &W::Key, time: Timestamp, when: Soon) {
        if Self::USES_PANES {
            state.panes.open.foresee(self.pane(time), key, when);
        } else {
            self.by_key.foresee(&state.keys, key, time, when);
        }
    }

    fn export(&self, state: State<W>, into: &mut Vec<Entry<W::Key, Self::Saved>>) {
        if Self::USES_PANES {
            self.export_bursts(state.panes, into);
        } else {
            self.by_key.export(state.keys, into);
        }
    }

    fn import(&self, state: &mut State<W>, entry: Entry<W::Key, Self::Saved>) {
        if Self::USES_PANES {
            self.import_bursts(&mut state.panes, entry);
        } else {
            self.by_key.import(&mut state.keys, entry);
        }
    }

    #[inline]
    fn combines(&self) -> bool {
        self.grid.numbers_exactly()
    }

    #[inline]
    fn pane(&self, time: Timestamp) -> u64 {
        self.grid.number(time)
    }

    #[inline]
    fn new_part(&self, _: &mut State<W>) -> Self::Part {
        Burst::empty(self.rules())
    }

    #[inline(always)]
    fn add_to_part(&self, part: &mut Self::Part, value: In<W>, arrival: Arrival) {
        part.add(self.rules(), value, arrival.time);
    }

    fn adopt(
        &self,
        state: &mut State<W>,
        time: Timestamp,
        parts: &mut Table<W::Key, (u64, Self::Part)>,
    ) {
        let frame = self.search(&mut state.panes, time);
        state.panes.adopt(frame, parts);
    }

    #[inline(always)]
    fn part(
        &self,
        state: &mut State<W>,
        key: &W::Key,
        (part, _): (Self::Part, u32),
        first: Arrival,
        _: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        self.add_burst(&mut state.panes, key, first.position, part);
        Ok(())
    }
}
