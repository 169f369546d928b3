//! Sliding windows. Where the reducer allows it they share *panes*, of the longest span that divides
//! both size and slide.

mod panes;
mod spread;
mod tracks;

use serde::{Deserialize, Serialize};

use super::aligned::Store;
use super::frames::Frames;
use super::grid::{check_positive, spelled, window_from};
use super::rules::{Acc, CellOf, In, Out, Record, WindowRules};
use super::{FiringPolicy, Grid, Span, Tumbling};
use crate::aggregate::{Arrival, Regroup};
use crate::flow::Flow;
use tracks::{Track, Tracks};

use crate::identity::Identity;
use crate::operator::table::Table;
use crate::operator::{Entry, Key, OnLate, Operator, Output, Reducer, Share, Soon, lend};
use crate::{Error, Timestamp, Window};

/// The most windows that one record may be in.
const MAX_OVERLAP: i64 = 1_000_000;

/// The window operator for sliding windows. `S` is the length of a pane.
pub struct Sliding<S, W> {
    size: i64,
    slide: i64,
    starts: Tumbling<i64>,
    panes: Tumbling<S>,
    rules: W,
}

/// One partition of a [`Sliding`].
pub struct State<W: WindowRules> {
    /// Holds the windows when panes cannot be used, and the watermark in any case.
    windows: Store<W>,
    open_panes: Frames<W::Key, Acc<W>>,
    tracks: Tracks<W::Key, Acc<W>>,
    due: Timestamp,
    /// Every watermark from now on stands for the last.
    is_ending: bool,
}

/// A piece of one key's state.
#[derive(Serialize, Deserialize)]
pub enum Saved<A, C> {
    Window(Window, C),
    OpenPane(Window, A),
    Track(Track<A>),
}

impl<S: Span, W: WindowRules<Key: Key, Reducer: Share>> Sliding<S, W> {
    /// All in nanoseconds. `pane` is [`pane_length`] of `size` and `slide`. It is a literal only if
    /// the windows leave no gaps and allow no lateness.
    pub fn new(size: i64, slide: i64, offset: i64, pane: S, rules: W) -> Self {
        Self {
            size,
            slide,
            starts: Tumbling::new(slide, offset),
            panes: Tumbling::new(pane, offset),
            rules,
        }
    }

    /// If not, no code is made for them.
    const MAY_USE_PANES: bool = !matches!(W::Reducer::REGROUP, Regroup::Never) && W::Policy::AT_END;

    /// If not, no code is made for whole windows.
    const MAY_SPREAD: bool = !(Self::MAY_USE_PANES && S::IS_LITERAL);

    #[inline]
    fn uses_panes(&self) -> bool {
        Self::MAY_USE_PANES && self.rules.fires_once() && self.slide <= self.size
    }

    /// The start of the first window that ends after `time`.
    fn first_start(&self, time: Timestamp) -> i128 {
        let latest = self.starts.start(time);
        let room = self.size - 1 - (i128::from(time.as_nanos()) - latest) as i64;
        latest - i128::from(room.div_euclid(self.slide)) * i128::from(self.slide)
    }

    fn first_window(&self, time: Timestamp) -> Window {
        window_from(self.first_start(time), self.size)
    }
}

/// The longest span that divides both `size` and `slide`.
pub const fn pane_length(size: i64, slide: i64) -> i64 {
    if slide == 0 {
        size
    } else {
        pane_length(slide, size % slide)
    }
}

impl<S: Span, W: WindowRules<Key: Key, Reducer: Share>> Operator<W::Key> for Sliding<S, W> {
    type Record = Record<W>;
    type In = In<W>;
    type Part = Acc<W>;
    type Out = Out<W>;
    type State = State<W>;
    type Saved = Saved<Acc<W>, CellOf<W>>;
    const MAY_COMBINE: bool = W::MAY_COMBINE && Self::MAY_USE_PANES;
    const MERGES_PARTS: bool = W::MERGES_PARTS;
    const LISTS_POSITIONS: bool = W::LISTS_POSITIONS;
    const COUNTS_LATE: bool = !W::Late::FAILS;

    fn identify(&self, identity: &mut Identity) {
        identity.add(
            "the window",
            format_args!(
                "sliding {} every {}",
                spelled(self.size),
                spelled(self.slide)
            ),
        );
        self.starts.identify_offset(identity);
        self.rules.identify(identity);
        identity.add(
            "the layout",
            if self.uses_panes() {
                "panes"
            } else {
                "whole windows"
            },
        );
    }

    fn check(&self) -> Result<(), Error> {
        check_positive(self.size, "the window's size")?;
        check_positive(self.slide, "the window's slide")?;
        if self.size / self.slide > MAX_OVERLAP {
            let message = format!(
                "each record would be in {} windows, and the limit is {MAX_OVERLAP}",
                self.size / self.slide
            );
            return Err(Error::invalid(message).with_mend("make the slide longer"));
        }
        self.rules.check()
    }

    fn describe(&self) -> String {
        let layout = if self.uses_panes() {
            format!(
                "each record goes into one pane of {}",
                spelled(pane_length(self.size, self.slide))
            )
        } else {
            "each record goes into all its windows, since panes could change the result".into()
        };
        format!(
            "sliding {} every {}: {layout}; fired {}",
            spelled(self.size),
            spelled(self.slide),
            self.rules.policy().describe()
        )
    }

    #[inline(never)]
    fn state(&self, watermark: Timestamp) -> State<W> {
        State {
            windows: Store::new(watermark),
            open_panes: Frames::new(),
            tracks: Tracks::new(),
            due: Timestamp::MAX,
            is_ending: false,
        }
    }

    #[inline]
    fn carry(&self, record: Record<W>) -> In<W> {
        self.rules.reducer().carry(record)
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
        if Self::MAY_SPREAD && (!Self::MAY_USE_PANES || !self.uses_panes()) {
            return lend(key, |key| {
                self.spread(&mut state.windows, key, value, arrival, out)
            });
        }
        let reducer = self.rules.reducer();
        if let Some(acc) = self.open_pane(state, key, arrival) {
            return reducer
                .add(acc, value, arrival)
                .map_err(|overflow| out.overflow(key, overflow, None));
        }
        lend(key, |key| self.straggle(state, key, value, arrival, out))
    }

    #[inline]
    fn advance(
        &self,
        state: &mut State<W>,
        watermark: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let passed = state.windows.watermark;
        if Self::MAY_SPREAD {
            state.windows.advance(&self.rules, watermark, out)?;
        }
        state.windows.watermark = watermark;
        if !Self::MAY_USE_PANES || watermark < state.due {
            return Ok(());
        }
        self.fire(state, passed, out)
    }

    #[inline]
    fn due(&self, state: &State<W>) -> Timestamp {
        state.due.min(state.windows.due())
    }

    fn grain(&self, watermark: Timestamp) -> Timestamp {
        let next = watermark.plus(1);
        if self.rules.fires_once() && self.slide <= self.size {
            self.first_window(next).last()
        } else {
            next
        }
    }

    fn len(&self, state: &State<W>) -> usize {
        state.windows.len() + state.open_panes.cells() + state.tracks.len()
    }

    fn overlap(&self) -> usize {
        (self.size / self.slide).max(1) as usize
    }

    /// Windows that share panes give results that take many times the memory of the state.
    fn ends_gradually(&self, state: &mut State<W>) -> bool {
        state.is_ending = true;
        self.uses_panes()
    }

    fn prefetch(&self, state: &State<W>) {
        if Self::MAY_SPREAD {
            state.windows.prefetch();
        }
        state.open_panes.prefetch();
    }

    #[inline(always)]
    fn foresee(&self, state: &State<W>, key: &W::Key, time: Timestamp, when: Soon) {
        state.open_panes.foresee(self.panes.number(time), key, when);
    }

    #[inline(never)]
    fn export(&self, state: State<W>, into: &mut Vec<Entry<W::Key, Self::Saved>>) {
        if Self::MAY_SPREAD {
            state.windows.export(into, Saved::Window);
        }
        state.open_panes.export(|pane, key, rank, acc| {
            into.push(Entry {
                key,
                rank,
                saved: Saved::OpenPane(pane, acc),
            })
        });
        into.extend(state.tracks.export().map(|(key, rank, track)| Entry {
            key,
            rank,
            saved: Saved::Track(track),
        }));
    }

    #[inline(never)]
    fn import(&self, state: &mut State<W>, Entry { key, rank, saved }: Entry<W::Key, Self::Saved>) {
        match saved {
            Saved::Window(..) if !Self::MAY_SPREAD => {
                unreachable!("the layout is part of the identity")
            }
            Saved::Window(window, cell) => {
                state.windows.import(&self.rules, &key, rank, window, cell)
            }
            Saved::OpenPane(pane, acc) => {
                let first = Arrival {
                    time: pane.start,
                    position: rank,
                };
                *self
                    .open_pane(state, &key, first)
                    .expect("only open panes are saved as such") = acc;
            }
            Saved::Track(saved) => {
                state.tracks.import(&key, rank, saved);
                state.due = state.due.min(self.grain(state.windows.watermark));
            }
        }
    }

    #[inline]
    fn combines(&self) -> bool {
        self.uses_panes() && self.panes.numbers_exactly()
    }

    #[inline]
    fn pane(&self, time: Timestamp) -> u64 {
        self.panes.number(time)
    }

    #[inline]
    fn new_part(&self, _: &mut State<W>) -> Self::Part {
        self.rules.reducer().create()
    }

    #[inline(always)]
    fn add_to_part(&self, part: &mut Self::Part, value: In<W>, arrival: Arrival) {
        self.rules.combine(part, value, arrival.position);
    }

    fn adopt(
        &self,
        state: &mut State<W>,
        time: Timestamp,
        parts: &mut Table<W::Key, (u64, Self::Part)>,
    ) {
        if let Some(frame) = self.search(state, self.panes.number(time), time) {
            state.open_panes.adopt(frame, parts);
        }
    }

    fn lend_pane(
        &self,
        state: &mut State<W>,
        time: Timestamp,
    ) -> Option<Table<W::Key, (u64, Self::Part)>> {
        self.search(state, self.panes.number(time), time)
            .map(|frame| state.open_panes.lend(frame))
    }

    #[inline(always)]
    fn part(
        &self,
        state: &mut State<W>,
        key: &W::Key,
        (part, records): (Self::Part, u32),
        first: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if let Some(acc) = self.open_pane(state, key, first) {
            return self
                .rules
                .reducer()
                .merge(acc, part)
                .map_err(|overflow| out.overflow(key, overflow, None));
        }
        if self.is_only_partly_late(state, first.time) {
            return self.join_closed_pane(state, key, (part, records), first, out);
        }
        W::Late::late(key, None, records, first.time, out)
    }
}
