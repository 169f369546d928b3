//! Sliding windows.
//!
//! Where the reducer allows it, a record goes into one *pane*, the longest span that divides both
//! size and slide. When the first window that holds a pane ends, the pane moves to its keys'
//! [`Track`]s. Otherwise a record goes into each of its windows, which are then aligned windows
//! like any other.

use serde::{Deserialize, Serialize};

use super::aligned::Store;
use super::frames::Frames;
use super::grid::{check_positive, spelled, window_from};
use super::rules::{Acc, CellOf, In, Out, Record, Spot, WindowRules};
use super::track::Track;
use super::tracks::Tracks;
use super::{Firing, FiringPolicy, Grid, Span, Tumbling};
use crate::aggregate::{Arrival, Regroup};
use crate::flow::Flow;
use crate::hints::rarely;
use crate::identity::Identity;
use crate::operator::table::Table;
use crate::operator::{Entry, Key, OnLate, Operator, Output, Reducer, Share, lend};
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
}

/// A piece of one key's state.
#[derive(Serialize, Deserialize)]
pub enum Saved<A, C> {
    Window(Window, C),
    OpenPane(Window, A),
    Track(Track<A>),
}

impl<S: Span, W: WindowRules<Key: Key, Reducer: Share>> Sliding<S, W> {
    /// All in nanoseconds. `pane` is [`pane_length`] of `size` and `slide`.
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

    /// Puts a record in each of its windows, the latest first, as Flink does.
    #[inline(never)]
    fn spread(
        &self,
        store: &mut Store<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let (mut start, first) = (
            self.starts.start(arrival.time),
            self.first_start(arrival.time),
        );
        let has_windows = first <= start;
        if W::Late::FAILS
            && has_windows
            && self.rules.closes(window_from(first, self.size)) <= store.watermark
        {
            return W::Late::late(key, Some(value), 1, arrival.time, out);
        }
        let mut joined_any = false;
        while start >= first
            && let Some(frame) = store.frame(&self.rules, window_from(start, self.size))
        {
            store.admit(
                &self.rules,
                (frame, key),
                (&value, arrival),
                Share::add_shared,
                out,
            )?;
            joined_any = true;
            start -= i128::from(self.slide);
        }
        if joined_any {
            out.summary().partly_late += u64::from(start >= first);
        } else if !W::Late::FAILS && arrival.time.plus(self.rules.lateness()) <= store.watermark {
            W::Late::late(key, Some(value), 1, arrival.time, out)?;
        }
        Ok(())
    }

    /// The accumulator of a pane that is still open.
    #[inline(always)]
    fn open_pane<'a>(
        &self,
        state: &'a mut State<W>,
        key: &W::Key,
        arrival: Arrival,
    ) -> Option<&'a mut Acc<W>> {
        let number = self.panes.number(arrival.time);
        let frame = state.open_panes.recent(number, arrival.time).or_else(|| {
            rarely();
            self.search(state, number, arrival.time)
        })?;
        let (_, (_, acc)) = state.open_panes.entry(frame, key, move || {
            (arrival.position, self.rules.reducer().create())
        });
        Some(acc)
    }

    #[inline(never)]
    fn search(&self, state: &mut State<W>, number: u64, time: Timestamp) -> Option<usize> {
        let closes = self.first_window(time).last();
        if closes <= state.windows.watermark {
            return None;
        }
        state.due = state.due.min(closes);
        let frame = state.open_panes.find_or_open(self.panes.window(time));
        state.open_panes.remember(number, frame);
        Some(frame)
    }

    /// Whether a record whose pane has closed may join the windows that have not.
    fn is_only_partly_late(&self, state: &State<W>, time: Timestamp) -> bool {
        !W::Late::FAILS
            && window_from(self.starts.start(time), self.size).last() > state.windows.watermark
    }

    /// Takes a record whose pane has closed.
    #[cold]
    #[inline(never)]
    fn straggle(
        &self,
        state: &mut State<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if !self.is_only_partly_late(state, arrival.time) {
            return W::Late::late(key, Some(value), 1, arrival.time, out);
        }
        let mut acc = self.rules.reducer().create();
        let added = self.rules.reducer().add(&mut acc, value, arrival);
        added.map_err(|overflow| out.overflow(key, overflow, None))?;
        self.join_closed_pane(state, key, (acc, 1), arrival, out)
    }

    #[cold]
    fn join_closed_pane(
        &self,
        state: &mut State<W>,
        key: &W::Key,
        (part, records): (Acc<W>, u32),
        first: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        out.summary().partly_late += u64::from(records);
        state.due = state
            .due
            .min(self.first_window(state.windows.watermark.plus(1)).last());
        let track = state.tracks.of(key, first.position);
        let added = track.add(
            self.rules.reducer(),
            self.panes.window(first.time).start,
            part,
        );
        added.map_err(|overflow| out.overflow(key, overflow, None))
    }

    /// The start of the first window that holds anything and ends after `passed`.
    fn next_start(&self, state: &State<W>, passed: Timestamp) -> Option<i128> {
        if state.tracks.len() == 0 {
            let pane = state.open_panes.first()?;
            return Some(self.first_start(state.open_panes[pane].window.start));
        }
        Some(self.first_start(passed.plus(1)))
    }

    #[inline(never)]
    fn fire(
        &self,
        state: &mut State<W>,
        mut passed: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        state.due = Timestamp::MAX;
        while let Some(start) = self.next_start(state, passed) {
            let window = window_from(start, self.size);
            if window.last() > state.windows.watermark {
                state.due = window.last();
                break;
            }
            self.fire_window(
                state,
                window,
                window_from(start + i128::from(self.slide), self.size).start,
                out,
            )?;
            passed = window.last();
            if passed == Timestamp::MAX {
                break;
            }
        }
        Ok(())
    }

    fn fire_window(
        &self,
        state: &mut State<W>,
        window: Window,
        next_start: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let (reducer, watermark) = (self.rules.reducer(), state.windows.watermark);
        while let Some(pane) = state
            .open_panes
            .first()
            .filter(|&pane| state.open_panes[pane].window.end <= window.end)
        {
            let start = state.open_panes[pane].window.start;
            state.open_panes.close(pane, |key, rank, acc| {
                state.tracks.close_pane(reducer, (key, rank), (start, acc));
                Ok(())
            })?;
        }
        state
            .tracks
            .total(reducer, [window.start, next_start], |key, rank, total| {
                let spot = Spot {
                    key,
                    window,
                    watermark,
                };
                out.turn(window.last(), rank);
                let Some(total) = total.map_err(|overflow| spot.overflow(overflow, out))? else {
                    return Ok(());
                };
                self.rules.fire_last(
                    spot,
                    total,
                    (Firing::OnTime, window.last()),
                    &mut state.windows.scratch,
                    out,
                )
            })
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

    fn state(&self, watermark: Timestamp) -> State<W> {
        State {
            windows: Store::new(watermark),
            open_panes: Frames::new(),
            tracks: Tracks::new(),
            due: Timestamp::MAX,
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
        if !Self::MAY_USE_PANES || !self.uses_panes() {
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
        state.windows.advance(&self.rules, watermark, out)?;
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

    fn prefetch(&self, state: &State<W>) {
        state.windows.prefetch();
        state.open_panes.prefetch();
    }

    fn export(&self, state: State<W>, into: &mut Vec<Entry<W::Key, Self::Saved>>) {
        state.windows.export(into, Saved::Window);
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

    fn import(&self, state: &mut State<W>, Entry { key, rank, saved }: Entry<W::Key, Self::Saved>) {
        match saved {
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
                *state.tracks.of(&key, rank) = saved;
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
    fn add_to_part(&self, part: &mut Self::Part, value: In<W>) {
        self.rules.combine(part, value);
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
