//! Sessions from panes. A pane *ends* when the watermark passes it. Each of its bursts then either
//! reaches its key's burst in the next pane and joins that, or is a whole session and gets a timer.

use std::convert::Infallible;

use super::{Burst, Sessions};
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::hints::rarely;
use crate::operator::timers::{Timer, sort_until};
use crate::operator::window::frames::Frames;
use crate::operator::window::merging::{Session, SessionList};
use crate::operator::window::rules::{Acc, Cell, Out, Scratch, Spot, WindowRules};
use crate::operator::window::{Grid, Span};
use crate::operator::{Entry, Key, Output, Soon, Table};
use crate::radix::keep_where;
use crate::{Timestamp, Window};

/// While the next pane is still filling, an ended one is planned in this many slices. The later a
/// burst is looked at, the likelier its key has come back, and then it needs no timer.
const SLICES: i64 = 4;
/// So few bursts are not worth slicing.
const FEW: usize = 256;

/// A burst, with the position of its first record to arrive.
type Ranked<W> = (u64, Burst<Acc<W>>);
type Bursts<W> = Table<<W as WindowRules>::Key, Ranked<W>>;

pub(super) struct Panes<W: WindowRules> {
    pub(super) open: Frames<W::Key, Burst<Acc<W>>>,
    /// The end of the last pane that came all at once.
    filled_until: Timestamp,
    /// The pane that ended last. Bursts that have fired or moved on are empty.
    ended: Bursts<W>,
    /// Its sessions are all due by then.
    over_at: Timestamp,
    /// Those due by then have timers, in order. The timers before `next` have rung.
    horizon: Timestamp,
    timers: Vec<Timer<u32>>,
    next: usize,
    /// The earliest time that has come since the timers were set. Sessions that reach it may go on after all.
    news: Timestamp,
    pub(super) watermark: Timestamp,
    pub(super) due: Timestamp,
    scratch: Scratch<W>,
    spare_slots: [Vec<u32>; 2],
    spare_timers: Vec<Timer<u32>>,
}

impl<W: WindowRules<Key: Key>> Panes<W> {
    pub(super) fn new(watermark: Timestamp) -> Self {
        Self {
            open: Frames::new(),
            filled_until: Timestamp::MIN,
            ended: Table::default(),
            over_at: Timestamp::MIN,
            horizon: Timestamp::MIN,
            timers: Vec::new(),
            next: 0,
            news: Timestamp::MAX,
            watermark,
            due: Timestamp::MAX,
            scratch: Scratch::default(),
            spare_slots: Default::default(),
            spare_timers: Vec::new(),
        }
    }

    /// See [`Operator::adopt`](crate::operator::Operator::adopt).
    pub(super) fn adopt(&mut self, frame: usize, bursts: &mut Bursts<W>) {
        let Window { start, end } = self.open[frame].window;
        (self.news, self.filled_until) = (self.news.min(start), end);
        self.open.adopt(frame, bursts);
    }
}

impl<S: Span, W: WindowRules<Key: Key>> Sessions<S, W> {
    #[inline(always)]
    fn window(&self, start: Timestamp, last: Timestamp) -> Window {
        Window {
            start,
            end: last.plus(self.gap.nanos()),
        }
    }

    /// When a session is due whose latest record is at `last`.
    #[inline(always)]
    fn due_after(&self, last: Timestamp) -> Timestamp {
        self.window(last, last).last()
    }

    /// The burst that a record belongs in.
    #[inline(always)]
    pub(super) fn burst<'a>(
        &self,
        panes: &'a mut Panes<W>,
        key: &W::Key,
        Arrival { time, position }: Arrival,
    ) -> &'a mut Burst<Acc<W>> {
        panes.news = panes.news.min(time);
        let frame = panes
            .open
            .recent(self.grid.number(time), time)
            .unwrap_or_else(|| {
                rarely();
                self.search(panes, time)
            });
        let (_, (rank, burst)) = panes
            .open
            .entry(frame, key, move || (position, Burst::empty(self.rules())));
        // A pane that came all at once may hold records that arrived after this one.
        *rank = position.min(*rank);
        burst
    }

    #[inline(never)]
    pub(super) fn search(&self, panes: &mut Panes<W>, time: Timestamp) -> usize {
        let pane = self.grid.window(time);
        // A pane that is restored may have ended already.
        panes.due = panes.due.min(pane.last().max(panes.watermark.plus(1)));
        let frame = panes.open.find_or_open(pane);
        panes.open.remember(self.grid.number(time), frame);
        frame
    }

    #[inline]
    pub(super) fn add_burst(
        &self,
        panes: &mut Panes<W>,
        key: &W::Key,
        position: u64,
        burst: Burst<Acc<W>>,
    ) {
        panes.news = panes.news.min(burst.first);
        self.burst(
            panes,
            key,
            Arrival {
                time: burst.last,
                position,
            },
        )
        .merge(self.rules(), burst);
    }

    /// Fires the sessions that the watermark has made due.
    #[inline(never)]
    pub(super) fn fire(&self, panes: &mut Panes<W>, out: &mut impl Output<W::Key, Out<W>>) -> Flow {
        loop {
            self.ring(panes, out)?;
            if let Some(timer) = panes.timers.get(panes.next) {
                panes.due = timer.time;
                return Ok(());
            }
            let next_pane = panes
                .open
                .first()
                .map(|frame| (frame, panes.open[frame].window.last()));
            if panes.horizon < panes.over_at {
                panes.due = panes.horizon.plus(1);
                if panes.due > panes.watermark {
                    return Ok(());
                }
            } else if let Some((frame, last)) =
                next_pane.filter(|&(_, last)| last <= panes.watermark)
            {
                let Ok(()) = panes.ended.drain::<Infallible>(|_, _| Ok(()));
                panes.open.take(frame, &mut panes.ended);
                panes.over_at = self.due_after(last);
            } else {
                panes.due = next_pane.map_or(Timestamp::MAX, |(_, last)| last);
                return Ok(());
            }
            self.plan(panes);
        }
    }

    /// Moves the horizon on, and deals with the ended pane's bursts that are due by then.
    #[inline(never)]
    fn plan(&self, panes: &mut Panes<W>) {
        let horizon = match panes.ended.len() {
            ..=FEW => panes.over_at,
            _ => panes
                .watermark
                .plus(self.gap.nanos() / SLICES)
                .max(panes.filled_until)
                .min(panes.over_at),
        };
        let Panes {
            open,
            ended,
            spare_slots: [slice, returning],
            ..
        } = panes;
        keep_where(
            slice,
            ended
                .slots()
                .iter()
                .enumerate()
                .map(|(slot, (_, (_, burst)))| {
                    (
                        slot as u32,
                        !burst.is_empty() & (self.due_after(burst.last) <= horizon),
                    )
                }),
        );
        if let Some(next) = open.first() {
            let next = &mut open[next].cells;
            next.index_with(ended);
            let bursts = ended.slots();
            keep_where(
                returning,
                slice.iter().enumerate().map(|(place, &slot)| {
                    if let Some(&soon) = slice.get(place + Soon::Later as usize) {
                        next.foresee(&bursts[soon as usize].0, Soon::Later);
                    }
                    (slot, next.may_have(&bursts[slot as usize].0))
                }),
            );
            for (place, &slot) in returning.iter().enumerate() {
                Soon::among(&returning[place..], |&soon, when| {
                    next.foresee(&bursts[soon as usize].0, when)
                });
                let (key, ranked) = &mut bursts[slot as usize];
                self.join(next, key, ranked);
            }
        }
        keep_where(
            &mut panes.timers,
            slice.iter().map(|&target| {
                let (_, (rank, burst)) = ended.get(target as usize);
                (
                    Timer {
                        time: self.due_after(burst.last),
                        rank: *rank,
                        target,
                    },
                    !burst.is_empty(),
                )
            }),
        );
        sort_until(&mut panes.timers, &mut panes.spare_timers, horizon);
        (panes.horizon, panes.next, panes.news) = (horizon, 0, Timestamp::MAX);
    }

    /// Moves a burst into its key's in the `next` pane, if it reaches that.
    #[inline(always)]
    fn join(&self, next: &mut Bursts<W>, key: &W::Key, (rank, burst): &mut Ranked<W>) {
        let end = self.window(burst.first, burst.last).end;
        if let Some((later_rank, later)) = next.get_mut(key).filter(|(_, later)| later.first <= end)
        {
            *later_rank = (*rank).min(*later_rank);
            later.merge(self.rules(), burst.take(self.rules()));
        }
    }

    #[inline(always)]
    fn ring(&self, panes: &mut Panes<W>, out: &mut impl Output<W::Key, Out<W>>) -> Flow {
        let (watermark, next) = (panes.watermark, panes.open.first());
        while let Some(timer) = panes
            .timers
            .get(panes.next)
            .filter(|timer| timer.time <= watermark)
        {
            panes.next += 1;
            let (key, ranked) = panes.ended.at(timer.target as usize);
            if panes.news <= timer.time.plus(1)
                && let Some(next) = next
            {
                self.join(&mut panes.open[next].cells, key, ranked);
                if ranked.1.is_empty() {
                    continue;
                }
            }
            let Burst { first, last, acc } = ranked.1.take(self.rules());
            let spot = Spot {
                key,
                window: self.window(first, last),
                watermark,
            };
            out.turn(timer.time, timer.rank);
            self.rules()
                .end_and_close(spot, Cell::new(acc), &mut panes.scratch, out)?;
        }
        Ok(())
    }

    /// Gives each burst as a session. Those of one key may touch.
    pub(super) fn export_bursts(
        &self,
        panes: Panes<W>,
        into: &mut Vec<Entry<W::Key, SessionList<W>>>,
    ) {
        let mut save = |key, rank, burst: Burst<Acc<W>>| {
            if !burst.is_empty() {
                let saved =
                    Session::alone(self.window(burst.first, burst.last), Cell::new(burst.acc));
                into.push(Entry { key, rank, saved });
            }
        };
        for (key, (rank, burst)) in panes.ended.into_entries() {
            save(key, rank, burst);
        }
        panes
            .open
            .export(|_, key, rank, burst| save(key, rank, burst));
    }

    /// A session that was kept by key may span open panes. It gets a burst with no records in each but
    /// the last, for what comes there to join.
    fn bridge(
        &self,
        panes: &mut Panes<W>,
        (key, rank): (&W::Key, u64),
        first: Timestamp,
        last: Timestamp,
    ) {
        let mut first = first.max(panes.watermark.plus(1));
        while self.grid.window(first).last() < last {
            let pane = self.grid.window(first);
            self.add_burst(
                panes,
                key,
                rank,
                Burst {
                    first,
                    last: pane.last(),
                    ..Burst::empty(self.rules())
                },
            );
            first = pane.end;
        }
    }

    pub(super) fn import_bursts(
        &self,
        panes: &mut Panes<W>,
        Entry {
            key,
            rank,
            mut saved,
        }: Entry<W::Key, SessionList<W>>,
    ) {
        while let Some((first, Session { end, cell, .. })) = saved.pop_first() {
            let last = end.minus(self.gap.nanos()).max(first);
            self.bridge(panes, (&key, rank), first, last);
            self.add_burst(
                panes,
                &key,
                rank,
                Burst {
                    first,
                    last,
                    acc: cell.acc,
                },
            );
        }
    }
}
