//! A run of stateless stages, as the one body that the macro wrote for them.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{Appetite, Downstream, LaneTime, Nature, Run, Signal, Stage, Timing};
use crate::flow::{Flow, Meta, Play, Push};
use crate::hints::rarely;
use crate::outlined::Outlined;
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::time::{Spelled, nanos};
use crate::{Error, Timestamp};

/// The code of a run of stateless stages.
pub trait Body<T>: Send + Sync {
    /// The records that it gives.
    type Out;
    /// Buffers that it uses again. They hold nothing between records.
    type Scratch: Default + Send;

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Puts one record through every stage.
    fn push(
        &self,
        scratch: &mut Self::Scratch,
        marks: &mut Marks,
        record: T,
        meta: Meta<'_>,
        out: &mut impl Push<Self::Out>,
    ) -> Flow;

    /// Puts a run of records through.
    #[inline(always)]
    fn extend<'a>(
        &self,
        scratch: &mut Self::Scratch,
        marks: &mut Marks,
        records: impl Iterator<Item = (T, Meta<'a>)>,
        out: &mut impl Push<Self::Out>,
    ) -> Flow {
        for (record, meta) in records {
            self.push(scratch, marks, record, meta, out)?;
        }
        Ok(())
    }
}

/// The options of a body's `event_time`.
#[derive(Clone, Copy, Default)]
pub struct EventTime {
    /// Its `max_delay`.
    pub max_delay: Option<Duration>,
    /// Its `idle`.
    pub idle: Option<Duration>,
    /// It was not written: it takes the marked field unless the stream turns out to be timed.
    pub is_implied: bool,
    /// A [`MaxJump`](super::MaxJump) follows, and makes the watermarks in its place.
    pub is_guarded: bool,
}

/// Makes the watermarks of an `event_time`.
///
/// A piece starts from the newest time that its stage had seen when the piece was made. Its
/// watermarks may therefore be too low, but then they do not rise, and are ignored.
#[derive(Clone, Copy)]
pub struct Marks {
    /// `MAX` if no watermarks are to be made.
    newest: Timestamp,
    lag: i64,
    is_stamping: bool,
    /// The source has lanes, and makes the watermarks from what it is told of each lane's time.
    is_laned: bool,
    idle: Option<Duration>,
}

/// How far the watermark follows the newest time. A finite stream with no `max_delay` may be in any
/// order, and so gets no watermarks.
fn lag(max_delay: Option<Duration>, input: &Nature) -> Option<i64> {
    let delay = max_delay.or(input.is_live.then_some(Duration::ZERO))?;
    Some(nanos(delay).saturating_add(1))
}

impl Marks {
    const OFF: Self = Self {
        newest: Timestamp::MAX,
        lag: 0,
        is_stamping: false,
        is_laned: false,
        idle: None,
    };
    const SILENT: Self = Self {
        is_stamping: true,
        ..Self::OFF
    };

    pub(super) fn new(max_delay: Option<Duration>, idle: Option<Duration>, input: &Nature) -> Self {
        let Some(lag) = lag(max_delay, input) else {
            return Self::SILENT;
        };
        Self {
            newest: Timestamp::MIN,
            lag,
            is_stamping: true,
            is_laned: input.has_lanes,
            idle,
        }
    }

    /// Passes on a watermark from before the stage, if it still means anything.
    #[inline]
    pub(super) fn forward<T>(
        &self,
        watermark: Timestamp,
        origin: Origin,
        out: &mut impl Push<T>,
    ) -> Flow {
        if !self.is_stamping || watermark == Timestamp::MAX {
            out.watermark(watermark, origin)
        } else if self.is_laned {
            out.watermark(watermark.minus(self.lag), origin)
        } else {
            Ok(())
        }
    }

    /// Answers a [`Signal::Newest`] that is meant for it.
    pub(super) fn answer(&mut self, signal: &mut Signal) -> bool {
        let (true, Signal::Newest(answer)) = (self.is_laned, signal) else {
            return false;
        };
        *answer = Some(LaneTime {
            newest: std::mem::replace(&mut self.newest, Timestamp::MIN),
            idle: self.idle,
        });
        true
    }

    /// Whether an implied `event_time` is needed after all.
    #[inline]
    pub fn is_stamping(&self) -> bool {
        self.is_stamping
    }

    /// Moves the watermark, once a record and all that was made of it have gone down.
    #[inline(always)]
    pub fn after<T>(&mut self, meta: Meta<'_>, out: &mut impl Push<T>) -> Flow {
        if meta.time <= self.newest {
            return Ok(());
        }
        rarely();
        self.newest = meta.time;
        // One that does not rise is ignored, and costs the loop no second branch.
        out.watermark(
            if self.is_laned {
                Timestamp::MIN
            } else {
                meta.time.minus(self.lag)
            },
            meta.origin,
        )
    }
}

/// A [`Body`] as a stage.
pub struct Fused<B> {
    /// The code.
    pub body: B,
    /// The options of its `event_time`, if it has one.
    pub event_time: Option<EventTime>,
    /// Its stages as they were written; empty if it only passes a source's records on.
    pub label: &'static str,
}

impl<B> Fused<B> {
    fn event_time(&self, input: &Nature) -> Option<EventTime> {
        self.event_time
            .filter(|time| !time.is_implied || input.timing == Timing::None)
    }
}

impl<T, B: Body<T>> Stage<T> for Fused<B> {
    type Out = B::Out;

    fn nature(&self, input: Nature) -> Nature {
        match self.event_time(&input) {
            Some(time) => Nature {
                timing: Timing::Event(time.max_delay),
                lead: lag(time.max_delay, &input).filter(|_| !time.is_guarded && !input.has_lanes),
                idle: time.idle,
                has_lanes: input.has_lanes && time.is_guarded,
                ..input
            },
            None => input,
        }
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        if self.label.is_empty() {
            return input;
        }
        let watermark = self.event_time.map(|time| match time.max_delay {
            Some(delay) => format!(
                "the watermark follows the newest time by {}",
                Spelled(delay)
            ),
            None => {
                "no max_delay: a finite source may be in any order, a live one must be in order"
                    .into()
            }
        });
        plan.add(
            self.label,
            [input],
            ["fused into one loop; chunks run on any thread".into()]
                .into_iter()
                .chain(watermark),
        )
    }

    fn attach<D: Downstream<B::Out>>(
        self,
        input: &Nature,
        down: D,
        _: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<B, T, D>, Error> {
        self.body.check()?;
        let marks = match self.event_time(input) {
            Some(EventTime {
                idle: Some(Duration::ZERO),
                ..
            }) => {
                return Err(
                    Error::invalid("`idle` is zero").with_mend("give it a positive duration")
                );
            }
            // The guard sorts out the watermarks.
            Some(time) if time.is_guarded => Marks::OFF,
            Some(time) => Marks::new(time.max_delay, time.idle, input),
            None => Marks::OFF,
        };
        Ok(Fusing {
            body: Arc::new(self.body),
            scratch: B::Scratch::default(),
            marks,
            out: Outlined::new(down),
        })
    }
}

/// A body in front of a stage, or of a piece of one.
struct Fusing<B, S, P> {
    body: Arc<B>,
    scratch: S,
    marks: Marks,
    out: Outlined<P>,
}

impl<T, B: Body<T>, P: Push<B::Out>> Push<T> for Fusing<B, B::Scratch, P> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.body.push(
            &mut self.scratch,
            &mut self.marks,
            record,
            meta,
            &mut *self.out,
        )
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.marks.forward(watermark, origin, &mut *self.out)
    }

    fn start(&mut self) {
        self.out.start();
    }

    fn seal(&mut self, records: usize) {
        self.out.seal(records);
    }

    #[inline]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        self.out.host(Through {
            body: &*self.body,
            scratch: &mut self.scratch,
            marks: &mut self.marks,
            rest: Records(records, PhantomData),
        })
    }
}

/// A borrowed body. With a loop before it, it is a loop; with a stage after it, it is a stage.
struct Through<'a, B, S, R> {
    body: &'a B,
    scratch: &'a mut S,
    marks: &'a mut Marks,
    rest: R,
}

/// Names the records that go into a [`Through`].
struct Records<T, L>(L, PhantomData<fn(T)>);

impl<T, B: Body<T>, L: Play<T>> Play<B::Out> for Through<'_, B, B::Scratch, Records<T, L>> {
    const IS_GUEST: bool = L::IS_GUEST;

    #[inline(always)]
    fn play(self, out: &mut impl Push<B::Out>) -> Flow {
        let mut marks = *self.marks;
        let flow = self.rest.0.play(&mut Through {
            body: self.body,
            scratch: self.scratch,
            marks: &mut marks,
            rest: out,
        });
        *self.marks = marks;
        flow
    }
}

impl<T, B: Body<T>, P: Push<B::Out>> Push<T> for Through<'_, B, B::Scratch, &mut P> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.body
            .push(self.scratch, self.marks, record, meta, self.rest)
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.marks.forward(watermark, origin, self.rest)
    }

    #[inline(always)]
    fn extend<'a>(&mut self, records: impl Iterator<Item = (T, Meta<'a>)>) -> Flow {
        self.body
            .extend(self.scratch, self.marks, records, self.rest)
    }
}

impl<T, B: Body<T>, D: Downstream<B::Out>> Downstream<T> for Fusing<B, B::Scratch, D> {
    type Piece = Fusing<B, B::Scratch, D::Piece>;

    const IS_PROMPT: bool = D::IS_PROMPT;

    fn piece(&mut self) -> Self::Piece {
        Fusing {
            body: Arc::clone(&self.body),
            scratch: B::Scratch::default(),
            marks: self.marks,
            out: Outlined::new(self.out.piece()),
        }
    }

    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        self.marks.newest = self.marks.newest.max(piece.marks.newest);
        self.out.absorb(piece.out.into_inner())
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        if self.marks.answer(signal) {
            return Ok(());
        }
        self.out.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        self.out.appetite()
    }
}
