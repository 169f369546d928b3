//! Sliding windows without panes: a record goes into each of its windows, which are then aligned
//! windows like any other.

use super::Sliding;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::operator::window::Span;
use crate::operator::window::aligned::Store;
use crate::operator::window::grid::window_from;
use crate::operator::window::rules::{In, Out, WindowRules};
use crate::operator::{Key, OnLate, Output, Share};

impl<S: Span, W: WindowRules<Key: Key, Reducer: Share>> Sliding<S, W> {
    /// Puts a record in each of its windows, the latest first, as Flink does.
    #[inline(never)]
    pub(super) fn spread(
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
}
