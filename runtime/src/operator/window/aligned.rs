//! Windows that are the same for every key. Each is a table of keys, which fires as a whole.

use std::borrow::Borrow;

use super::frames::Frames;
use super::rules::{Acc, CellOf, In, Out, Record, Scratch, Spot, WindowRules};
use super::{FiringPolicy, Grid};
use crate::aggregate::{Arrival, Overflow};
use crate::flow::Flow;
use crate::hints::rarely;
use crate::identity::Identity;
use crate::operator::timers::{Timer, Timers};
use crate::operator::{Entry, Key, OnLate, Operator, Output, Reducer, Soon, Table, lend};
use crate::{Error, Timestamp, Window};

/// At one time, every timer comes before any window's end.
const AFTER_TIMERS: u64 = 1 << 63;

/// One partition's windows.
pub struct Store<W: WindowRules> {
    frames: Frames<W::Key, CellOf<W>>,
    /// Each names a window, by its last instant, and a slot in it.
    timers: Timers<(Timestamp, u32)>,
    pub(super) watermark: Timestamp,
    due: Timestamp,
    pub(super) scratch: Scratch<W>,
}

impl<W: WindowRules<Key: Key>> Store<W> {
    pub(super) fn new(watermark: Timestamp) -> Self {
        let (frames, timers) = (Frames::new(), Timers::new());
        Self {
            frames,
            timers,
            watermark,
            due: Timestamp::MAX,
            scratch: Scratch::default(),
        }
    }

    #[inline]
    pub(super) fn due(&self) -> Timestamp {
        self.due
    }

    pub(super) fn len(&self) -> usize {
        self.frames.cells()
    }

    pub(super) fn prefetch(&self) {
        self.frames.prefetch();
    }

    /// The frame of `window`, unless it has closed.
    pub(super) fn frame(&mut self, rules: &W, window: Window) -> Option<usize> {
        let closes = rules.closes(window);
        if closes <= self.watermark {
            return None;
        }
        self.due = self.due.min(if window.last() > self.watermark {
            window.last()
        } else {
            closes
        });
        Some(self.frames.find_or_open(window))
    }

    #[inline(always)]
    pub(super) fn admit<V: Borrow<In<W>>>(
        &mut self,
        rules: &W,
        (frame, key): (usize, &W::Key),
        (value, arrival): (V, Arrival),
        add: impl FnOnce(&W::Reducer, &mut Acc<W>, V, Arrival) -> Result<(), Overflow>,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let spot = Spot {
            key,
            window: self.frames[frame].window,
            watermark: self.watermark,
        };
        let scratch = &mut self.scratch;
        let (slot, (rank, cell)) = self
            .frames
            .entry(frame, key, move || (arrival.position, rules.open(scratch)));
        let timer = rules.policy().timer(&cell.trigger);
        rules.admit(spot, cell, (value, arrival), add, &mut self.scratch, out)?;
        if let Some(time) = rules
            .policy()
            .timer(&cell.trigger)
            .filter(|&time| Some(time) != timer)
        {
            self.timers.set(Timer {
                time,
                rank: *rank,
                target: (spot.window.last(), slot as u32),
            });
            self.due = self.due.min(time);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn advance(
        &mut self,
        rules: &W,
        watermark: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let before = std::mem::replace(&mut self.watermark, watermark);
        if watermark < self.due {
            return Ok(());
        }
        self.fire(rules, before, out)
    }

    #[inline(never)]
    fn fire(
        &mut self,
        rules: &W,
        mut ended: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        loop {
            let frame = self.frames.first_after(ended);
            ended = frame.map_or(Timestamp::MAX, |frame| self.frames[frame].window.last());
            while let Some(timer) = self.timers.pop(ended.min(self.watermark)) {
                self.ring(rules, timer, out)?;
            }
            match frame {
                Some(frame) if ended <= self.watermark => self.end(rules, frame, out)?,
                _ => break,
            }
        }
        self.due = ended.min(self.timers.due());
        while let Some(frame) = self.frames.first() {
            let closes = rules.closes(self.frames[frame].window);
            if closes > self.watermark {
                self.due = self.due.min(closes);
                break;
            }
            self.frames.close(frame, |_, _, cell| {
                out.summary().unfilled += rules.policy().unfired(&cell.trigger);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn ring(
        &mut self,
        rules: &W,
        timer: Timer<(Timestamp, u32)>,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let Some(frame) = self.frames.find(timer.target.0) else {
            return Ok(());
        };
        let frame = &mut self.frames[frame];
        let (key, (_, cell)) = frame.cells.at(timer.target.1 as usize);
        if rules.policy().timer(&cell.trigger) != Some(timer.time) {
            return Ok(());
        }
        out.turn(timer.time, timer.rank);
        let spot = Spot {
            key,
            window: frame.window,
            watermark: self.watermark,
        };
        rules.ring(spot, cell, timer.time, &mut self.scratch, out)?;
        if let Some(time) = rules.policy().timer(&cell.trigger) {
            self.timers.set(Timer { time, ..timer });
        }
        Ok(())
    }

    fn end(&mut self, rules: &W, frame: usize, out: &mut impl Output<W::Key, Out<W>>) -> Flow {
        let (window, watermark) = (self.frames[frame].window, self.watermark);
        if rules.closes(window) <= watermark {
            self.frames.close(frame, |key, rank, cell| {
                out.turn(window.last(), rank | AFTER_TIMERS);
                rules.end_and_close(
                    Spot {
                        key,
                        window,
                        watermark,
                    },
                    cell,
                    &mut self.scratch,
                    out,
                )
            })?;
        } else {
            for (key, (rank, cell)) in self.frames[frame].cells.slots() {
                out.turn(window.last(), *rank | AFTER_TIMERS);
                rules.end(
                    Spot {
                        key,
                        window,
                        watermark,
                    },
                    cell,
                    &mut self.scratch,
                    out,
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn export<S>(
        self,
        into: &mut Vec<Entry<W::Key, S>>,
        save: impl Fn(Window, CellOf<W>) -> S,
    ) {
        self.frames.export(|window, key, rank, cell| {
            into.push(Entry {
                key,
                rank,
                saved: save(window, cell),
            })
        });
    }

    pub(super) fn import(
        &mut self,
        rules: &W,
        key: &W::Key,
        rank: u64,
        window: Window,
        cell: CellOf<W>,
    ) {
        let frame = self
            .frame(rules, window)
            .expect("only open windows are saved");
        let timer = rules.policy().timer(&cell.trigger);
        let (slot, _) = self.frames.entry(frame, key, || (rank, cell));
        if let Some(time) = timer {
            self.timers.set(Timer {
                time,
                rank,
                target: (window.last(), slot as u32),
            });
            self.due = self.due.min(time);
        }
    }
}

/// The window operator for a `Grid`.
pub struct Aligned<G, W> {
    /// The windows.
    pub grid: G,
    /// What happens in them.
    pub rules: W,
}

impl<G: Grid, W: WindowRules<Key: Key>> Aligned<G, W> {
    #[inline(always)]
    fn frame(&self, store: &mut Store<W>, time: Timestamp) -> Option<usize> {
        let number = self.grid.number(time);
        store.frames.recent(number, time).or_else(|| {
            rarely();
            self.search(store, number, time)
        })
    }

    #[inline(never)]
    fn admit_out_of_line(
        &self,
        store: &mut Store<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        self.admit(store, key, value, arrival, out)
    }

    #[inline(always)]
    fn admit(
        &self,
        store: &mut Store<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        match self.frame(store, arrival.time) {
            Some(frame) => store.admit(
                &self.rules,
                (frame, key),
                (value, arrival),
                Reducer::add,
                out,
            ),
            None => W::Late::late(key, Some(value), 1, arrival.time, out),
        }
    }

    #[inline(never)]
    fn search(&self, store: &mut Store<W>, number: u64, time: Timestamp) -> Option<usize> {
        let known = store.frames.first_after(time.minus(1));
        let known = known.filter(|&frame| store.frames[frame].window.contains(time));
        let frame = known.or_else(|| store.frame(&self.rules, self.grid.window(time)))?;
        store.frames.remember(number, frame);
        Some(frame)
    }
}

impl<G: Grid, W: WindowRules<Key: Key>> Operator<W::Key> for Aligned<G, W> {
    type Record = Record<W>;
    type In = In<W>;
    type Part = CellOf<W>;
    type Out = Out<W>;
    type State = Store<W>;
    type Saved = (Window, CellOf<W>);
    const MAY_COMBINE: bool = W::MAY_COMBINE;
    const MERGES_PARTS: bool = W::MERGES_PARTS;
    const LISTS_POSITIONS: bool = W::LISTS_POSITIONS;
    const COUNTS_LATE: bool = !W::Late::FAILS;
    const PANES_STAND_ALONE: bool = W::Late::FAILS;

    fn identify(&self, identity: &mut Identity) {
        self.grid.identify(identity);
        self.rules.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.grid.check().and(self.rules.check())
    }

    fn describe(&self) -> String {
        format!(
            "{}: a table of keys for each window, fired {}",
            self.grid.describe(),
            self.rules.policy().describe()
        )
    }

    fn state(&self, watermark: Timestamp) -> Store<W> {
        Store::new(watermark)
    }

    #[inline]
    fn carry(&self, record: Record<W>) -> In<W> {
        self.rules.reducer().carry(record)
    }

    #[inline(always)]
    fn record(
        &self,
        store: &mut Store<W>,
        key: &W::Key,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if !W::Policy::AT_END {
            return self.admit(store, key, value, arrival, out);
        }
        // Before the window's end, there is nothing to decide.
        if store.watermark < arrival.time
            && let Some(frame) = store
                .frames
                .recent(self.grid.number(arrival.time), arrival.time)
        {
            let scratch = &mut store.scratch;
            let (_, (_, cell)) = store.frames.entry(frame, key, move || {
                (arrival.position, self.rules.open(scratch))
            });
            let added = self.rules.reducer().add(&mut cell.acc, value, arrival);
            return added.map_err(|overflow| {
                out.overflow(key, overflow, Some(self.grid.window(arrival.time)))
            });
        }
        rarely();
        lend(key, |key| {
            self.admit_out_of_line(store, key, value, arrival, out)
        })
    }

    #[inline]
    fn advance(
        &self,
        store: &mut Store<W>,
        watermark: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        store.advance(&self.rules, watermark, out)
    }

    #[inline]
    fn due(&self, store: &Store<W>) -> Timestamp {
        store.due()
    }

    fn grain(&self, watermark: Timestamp) -> Timestamp {
        let next = watermark.plus(1);
        if self.rules.fires_once() {
            self.grid.window(next).last()
        } else {
            next
        }
    }

    fn len(&self, store: &Store<W>) -> usize {
        store.len()
    }

    fn prefetch(&self, store: &Store<W>) {
        store.prefetch();
    }

    #[inline(always)]
    fn foresee(&self, store: &Store<W>, key: &W::Key, time: Timestamp, when: Soon) {
        store.frames.foresee(self.grid.number(time), key, when);
    }

    fn export(&self, store: Store<W>, into: &mut Vec<Entry<W::Key, Self::Saved>>) {
        store.export(into, |window, cell| (window, cell));
    }

    fn import(
        &self,
        store: &mut Store<W>,
        Entry {
            key,
            rank,
            saved: (window, cell),
        }: Entry<W::Key, Self::Saved>,
    ) {
        store.import(&self.rules, &key, rank, window, cell);
    }

    #[inline]
    fn combines(&self) -> bool {
        self.rules.fires_once() && self.grid.numbers_exactly()
    }

    #[inline]
    fn pane(&self, time: Timestamp) -> u64 {
        self.grid.number(time)
    }

    #[inline]
    fn new_part(&self, store: &mut Store<W>) -> Self::Part {
        self.rules.open(&mut store.scratch)
    }

    #[inline(always)]
    fn add_to_part(&self, part: &mut Self::Part, value: In<W>, arrival: Arrival) {
        self.rules.combine(&mut part.acc, value, arrival.position);
    }

    fn adopt(
        &self,
        store: &mut Store<W>,
        time: Timestamp,
        parts: &mut Table<W::Key, (u64, Self::Part)>,
    ) {
        if let Some(frame) = self.frame(store, time) {
            store.frames.adopt(frame, parts);
        }
    }

    fn lend_pane(
        &self,
        store: &mut Store<W>,
        time: Timestamp,
    ) -> Option<Table<W::Key, (u64, Self::Part)>> {
        self.frame(store, time)
            .map(|frame| store.frames.lend(frame))
    }

    #[inline(always)]
    fn fire_groups<'k>(
        &self,
        store: &mut Store<W>,
        [time, watermark]: [Timestamp; 2],
        mut groups: impl Iterator<Item = (&'k W::Key, impl Iterator<Item = In<W>>)>,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow
    where
        W::Key: 'k,
    {
        let window = self.grid.window(time);
        groups.try_for_each(|(key, values)| {
            let mut cell = self.rules.open(&mut store.scratch);
            values.for_each(|value| self.rules.combine(&mut cell.acc, value, 0));
            self.rules.end_and_close(
                Spot {
                    key,
                    window,
                    watermark,
                },
                cell,
                &mut store.scratch,
                out,
            )
        })
    }

    #[inline(always)]
    fn part(
        &self,
        store: &mut Store<W>,
        key: &W::Key,
        (part, records): (Self::Part, u32),
        first: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        let Some(frame) = self.frame(store, first.time) else {
            return W::Late::late(key, None, records, first.time, out);
        };
        let spot = Spot {
            key,
            window: store.frames[frame].window,
            watermark: store.watermark,
        };
        let (_, (_, cell)) = store.frames.entry(frame, key, || {
            (first.position, self.rules.open(&mut store.scratch))
        });
        self.rules
            .reducer()
            .merge(&mut cell.acc, part.acc)
            .map_err(|overflow| spot.overflow(overflow, out))
    }
}
