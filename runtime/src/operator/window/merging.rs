//! Windows that are each key's own. A record opens one, which merges with those that it touches.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::grid::{check_positive, spelled};
use super::rules::{Cell, CellOf, In, Out, Record, Scratch, Spot, WindowRules};
use super::{FiringPolicy, Span};
use crate::aggregate::{Arrival, Overflow};
use crate::flow::{Flow, Halt};
use crate::hints::rarely;
use crate::identity::Identity;
use crate::operator::per_key::Visit;
use crate::operator::sorted::Timeline;
use crate::operator::{Fault, Key, Logic, OnLate, Output, Reducer, lend};
use crate::{Error, Timestamp, Window};

/// The window that a record with the value `V` opens.
pub trait Bounds<V>: Send + Sync {
    /// Adds the settings that give its state its meaning.
    fn identify(&self, identity: &mut Identity);

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Names the windows, for `.explain()`.
    fn describe(&self) -> String;

    /// The window.
    fn window(&self, value: &V, time: Timestamp) -> Window;
}

/// `session 30s`.
pub struct Gap<S>(pub S);

impl<V, S: Span> Bounds<V> for Gap<S> {
    fn identify(&self, identity: &mut Identity) {
        identity.add("the window", format_args!("session {}", spelled(self.0)));
    }

    fn check(&self) -> Result<(), Error> {
        check_positive(self.0, "the session's gap")
    }

    fn describe(&self) -> String {
        format!("session {}", spelled(self.0))
    }

    #[inline]
    fn window(&self, _: &V, time: Timestamp) -> Window {
        Window {
            start: time,
            end: time.plus(self.0.nanos()),
        }
    }
}

/// `session |record| gap`.
pub struct GapOf<F>(pub F);

impl<V, F: Fn(&V) -> Duration + Send + Sync> Bounds<V> for GapOf<F> {
    fn identify(&self, identity: &mut Identity) {
        identity.add("the window", "session by a closure");
    }

    fn describe(&self) -> String {
        "session, with each record's own gap".into()
    }

    #[inline]
    fn window(&self, value: &V, time: Timestamp) -> Window {
        Window {
            start: time,
            end: time + self.0(value),
        }
    }
}

/// The logic of windows that merge.
pub struct Merging<B, W> {
    /// The window that each record opens.
    pub bounds: B,
    /// What happens in the windows.
    pub rules: W,
}

/// One window. It is filed under its start.
#[derive(Serialize, Deserialize)]
pub struct Session<C> {
    pub(super) end: Timestamp,
    pub(super) has_ended: bool,
    pub(super) cell: C,
}

impl<C> Session<C> {
    /// The list of one session, which has not ended.
    pub(super) fn alone(Window { start, end }: Window, cell: C) -> Timeline<Self> {
        let mut sessions = Timeline::default();
        sessions.insert(
            start,
            Self {
                end,
                has_ended: false,
                cell,
            },
        );
        sessions
    }
}

pub(super) type SessionList<W> = Timeline<Session<CellOf<W>>>;

impl<B: Bounds<In<W>>, W: WindowRules<Key: Key>> Merging<B, W> {
    /// Takes a record that opens `window`.
    #[inline(always)]
    fn admit(
        &self,
        Visit {
            key,
            state: sessions,
            scratch,
            watermark,
        }: Visit<'_, W::Key, SessionList<W>, Scratch<W>>,
        mut window: Window,
        (value, arrival): (In<W>, Arrival),
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Result<Option<Timestamp>, Halt> {
        if window.start == window.end && window.end != Timestamp::MAX {
            return Err(out.fail(key, Fault::ZeroGap));
        }
        if W::Late::FAILS && arrival.time.plus(self.rules.lateness()) <= watermark {
            return W::Late::late(key, Some(value), 1, arrival.time, out).map(|()| None);
        }
        let mut apart = None;
        let touches = |(_, session): &(Timestamp, Session<_>)| session.end >= window.start;
        let session = match sessions.few_up_to(window.end) {
            // One session, which can grow where it is.
            Some([earlier @ .., last]) if touches(last) && !earlier.last().is_some_and(touches) => {
                window = Window {
                    start: window.start.min(last.0),
                    end: window.end.max(last.1.end),
                };
                last.0 = window.start;
                &mut last.1
            }
            _ => {
                let gathered = self.gather(sessions, &mut window);
                let gathered = gathered.map_err(|overflow| out.overflow(key, overflow, None))?;
                let cell = match gathered {
                    Some(cell) => cell,
                    None if self.rules.closes(window) > watermark => self.rules.open(scratch),
                    None => {
                        return W::Late::late(key, Some(value), 1, arrival.time, out)
                            .map(|()| None);
                    }
                };
                apart.insert(Session {
                    end: window.end,
                    has_ended: false,
                    cell,
                })
            }
        };
        session.end = window.end;
        session.has_ended = window.last() <= watermark;
        self.rules.admit(
            Spot {
                key,
                window,
                watermark,
            },
            &mut session.cell,
            (value, arrival),
            Reducer::add,
            scratch,
            out,
        )?;
        let due = self.due_of(window.start, session);

        if let Some(session) = apart {
            sessions.insert(window.start, session);
        }
        Ok(Some(due))
    }

    #[inline(never)]
    fn admit_out_of_line(
        &self,
        visit: Visit<'_, W::Key, SessionList<W>, Scratch<W>>,
        window: Window,
        record: (In<W>, Arrival),
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Result<Option<Timestamp>, Halt> {
        self.admit(visit, window, record, out)
    }

    #[inline]
    fn due_of(&self, start: Timestamp, session: &Session<CellOf<W>>) -> Timestamp {
        let window = Window {
            start,
            end: session.end,
        };
        let next = if session.has_ended {
            self.rules.closes(window)
        } else {
            window.last()
        };
        self.rules
            .policy()
            .timer(&session.cell.trigger)
            .map_or(next, |timer| timer.min(next))
    }

    /// When the first session is due, and its start.
    #[inline(always)]
    fn first_due(&self, sessions: &SessionList<W>) -> Option<(Timestamp, Timestamp)> {
        let (start, session) = sessions.first()?;
        let first = (self.due_of(start, session), start);
        Some(if session.has_ended {
            self.first_due_of_all(sessions, first)
        } else {
            first
        })
    }

    #[cold]
    #[inline(never)]
    fn first_due_of_all(
        &self,
        sessions: &SessionList<W>,
        mut first: (Timestamp, Timestamp),
    ) -> (Timestamp, Timestamp) {
        for (start, session) in sessions.iter() {
            // No session is due before it starts.
            if start > first.0 {
                break;
            }
            first = first.min((self.due_of(start, session), start));
        }
        first
    }

    /// Takes out the sessions that `window` touches, as one, and widens `window` to cover them.
    #[inline]
    fn gather(
        &self,
        sessions: &mut SessionList<W>,
        window: &mut Window,
    ) -> Result<Option<CellOf<W>>, Overflow> {
        let mut later: Option<CellOf<W>> = None;
        let reach = *window;
        while let Some((start, _)) = sessions
            .at_or_before(reach.end)
            .filter(|(_, session)| session.end >= reach.start)
        {
            let Session { end, mut cell, .. } = sessions.remove(start).expect("it was just found");
            *window = Window {
                start: start.min(window.start),
                end: end.max(window.end),
            };
            if let Some(Cell { acc, trigger }) = later {
                self.rules.reducer().merge(&mut cell.acc, acc)?;
                self.rules.policy().merge(&mut cell.trigger, trigger);
            }
            later = Some(cell);
        }
        Ok(later)
    }
}

impl<B: Bounds<In<W>>, W: WindowRules<Key: Key>> Logic<W::Key> for Merging<B, W> {
    type Record = Record<W>;
    type In = In<W>;
    type Out = Out<W>;
    type State = SessionList<W>;
    type Scratch = Scratch<W>;

    fn identify(&self, identity: &mut Identity) {
        self.bounds.identify(identity);
        self.rules.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.bounds.check().and(self.rules.check())
    }

    fn describe(&self) -> String {
        format!(
            "{}: each key's own windows, fired {}",
            self.bounds.describe(),
            self.rules.policy().describe()
        )
    }

    #[inline]
    fn carry(&self, record: Record<W>) -> In<W> {
        self.rules.reducer().carry(record)
    }

    fn create(&self) -> SessionList<W> {
        Timeline::default()
    }

    #[inline(always)]
    fn record(
        &self,
        visit: Visit<'_, W::Key, SessionList<W>, Scratch<W>>,
        value: In<W>,
        arrival: Arrival,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Result<Option<Timestamp>, Halt> {
        let window = self.bounds.window(&value, arrival.time);
        if !W::Policy::AT_END {
            return self.admit(visit, window, (value, arrival), out);
        }
        // Where sessions fire once, a trigger has nothing to decide. And nearly always a record
        // only prolongs the latest session, or starts one after it.
        if self.rules.fires_once() && visit.watermark < window.start && window.start < window.end {
            let reducer = self.rules.reducer();
            match visit.state.last_mut() {
                Some((start, latest)) if window.start <= latest.end => {
                    if start <= window.start {
                        latest.end = window.end.max(latest.end);
                        let (added, end) = (
                            reducer.add(&mut latest.cell.acc, value, arrival),
                            latest.end,
                        );
                        return added.map(|()| None).map_err(|overflow| {
                            out.overflow(visit.key, overflow, Some(Window { start, end }))
                        });
                    }
                }
                _ => {
                    let mut cell = self.rules.open(visit.scratch);
                    let added = reducer.add(&mut cell.acc, value, arrival);
                    added.map_err(|overflow| out.overflow(visit.key, overflow, Some(window)))?;
                    visit.state.insert(
                        window.start,
                        Session {
                            end: window.end,
                            has_ended: false,
                            cell,
                        },
                    );
                    return Ok(Some(window.last()));
                }
            }
        }
        rarely();
        lend(visit.key, |key| {
            self.admit_out_of_line(Visit { key, ..visit }, window, (value, arrival), out)
        })
    }

    #[inline(always)]
    fn due(&self, sessions: &SessionList<W>) -> Option<Timestamp> {
        self.first_due(sessions).map(|(due, _)| due)
    }

    #[inline(always)]
    fn wake(
        &self,
        Visit {
            key,
            state: sessions,
            scratch,
            watermark,
        }: Visit<'_, W::Key, SessionList<W>, Scratch<W>>,
        time: Timestamp,
        out: &mut impl Output<W::Key, Out<W>>,
    ) -> Flow {
        if self.rules.fires_once() {
            let (start, Session { end, cell, .. }) =
                sessions.pop_first().expect("woken only when due");
            let window = Window { start, end };
            return self.rules.end_and_close(
                Spot {
                    key,
                    window,
                    watermark,
                },
                cell,
                scratch,
                out,
            );
        }
        let (_, start) = self.first_due(sessions).expect("woken only when due");
        let mut session = sessions.remove(start).expect("it was just found");
        let spot = Spot {
            key,
            window: Window {
                start,
                end: session.end,
            },
            watermark,
        };
        if self.rules.policy().timer(&session.cell.trigger) == Some(time) {
            self.rules
                .ring(spot, &mut session.cell, time, scratch, out)?;
        } else if session.has_ended {
            out.summary().unfilled += self.rules.policy().unfired(&session.cell.trigger);
            return Ok(());
        } else if self.rules.closes(spot.window) <= watermark {
            return self.rules.end_and_close(spot, session.cell, scratch, out);
        } else {
            session.has_ended = true;
            self.rules.end(spot, &mut session.cell, scratch, out)?;
        }
        sessions.insert(start, session);
        Ok(())
    }

    #[inline]
    fn is_vacant(&self, sessions: &SessionList<W>) -> bool {
        sessions.last().is_none()
    }

    /// It is empty already.
    #[inline]
    fn vacate(&self, _: &mut SessionList<W>) {}

    fn restore_more(&self, sessions: &mut SessionList<W>, mut more: SessionList<W>) {
        const CANNOT_FAIL: &str = "only sessions whose parts merge freely are saved apart";
        while let Some((start, mut session)) = more.pop_first() {
            let mut window = Window {
                start,
                end: session.end,
            };
            if let Some(Cell { acc, .. }) = self.gather(sessions, &mut window).expect(CANNOT_FAIL) {
                self.rules
                    .reducer()
                    .merge(&mut session.cell.acc, acc)
                    .expect(CANNOT_FAIL);
            }
            sessions.insert(
                window.start,
                Session {
                    end: window.end,
                    ..session
                },
            );
        }
    }
}
