//! Sliding windows with panes. A record goes into one pane. When the first window that holds the pane
//! ends, the pane closes, and moves to the [`Tracks`](super::tracks::Tracks).

use super::{Sliding, State};
use crate::Timestamp;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::hints::rarely;
use crate::operator::window::grid::window_from;
use crate::operator::window::rules::{Acc, In, Out, Spot, WindowRules};
use crate::operator::window::{Firing, Grid, Span};
use crate::operator::{Key, OnLate, Output, Reducer, Share};

impl<S: Span, W: WindowRules<Key: Key, Reducer: Share>> Sliding<S, W> {
    /// The accumulator of a pane that is still open.
    #[inline(always)]
    pub(super) fn open_pane<'a>(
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
    pub(super) fn search(
        &self,
        state: &mut State<W>,
        number: u64,
        time: Timestamp,
    ) -> Option<usize> {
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
    pub(super) fn is_only_partly_late(&self, state: &State<W>, time: Timestamp) -> bool {
        !W::Late::FAILS
            && window_from(self.starts.start(time), self.size).last() > state.windows.watermark
    }

    /// Takes a record whose pane has closed.
    #[cold]
    #[inline(never)]
    pub(super) fn straggle(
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
    pub(super) fn join_closed_pane(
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
        let pane = (self.panes.window(first.time).start, part);
        let added = state
            .tracks
            .add_late(self.rules.reducer(), (key, first.position), pane);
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
    pub(super) fn fire(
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
            self.fire_window(state, start, out)?;
            passed = window.last();
            if passed == Timestamp::MAX {
                break;
            }
        }
        Ok(())
    }

    /// Whether the tracks flip at the window from `start`. By then all that they held at the last
    /// flip has left. It depends on time alone, so floats are added in one order however keys are shared out.
    fn flips_at(&self, start: i128) -> bool {
        let period = self.size.unsigned_abs().div_ceil(self.slide.unsigned_abs());
        start.div_euclid(self.slide.into()) % i128::from(period) == 0
    }

    fn fire_window(
        &self,
        state: &mut State<W>,
        start: i128,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let reducer = self.rules.reducer();
        let watermark = if state.is_ending {
            Timestamp::MAX
        } else {
            state.windows.watermark
        };
        let (window, next) = (
            window_from(start, self.size),
            start + i128::from(self.slide),
        );
        let State {
            open_panes, tracks, ..
        } = state;
        while let Some(pane) = open_panes
            .first()
            .filter(|&pane| open_panes[pane].window.end <= window.end)
        {
            tracks.close_pane(reducer, open_panes, pane)?;
        }
        if self.flips_at(start) {
            tracks.flip(reducer);
        }
        let next_start = window_from(next, self.size).start;
        tracks.total(reducer, next_start, |key, rank, total| {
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
        })?;
        tracks.slide_to(next_start, self.flips_at(next));
        Ok(())
    }
}
