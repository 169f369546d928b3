//! The last stage of a pipeline.

use std::cell::Cell;
use std::rc::Rc;

use super::{Ahead, Appetite, Downstream, Nature, Outpost, Pieces, Run, Signal};
use crate::flow::{Flow, Meta, Play, Push};
use crate::place::Origin;
use crate::sink::Sink;
use crate::{Error, Timestamp};

/// What a pipeline or a branch of `T`s can end in.
pub trait End<T> {
    /// How `.explain()` names it.
    fn describe(&self) -> String;

    /// Makes it ready to run. Only the main end counts its records in the summary.
    fn attach(
        self,
        input: &Nature,
        is_main: bool,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<Self, T>, Error>;
}

/// A [`Sink`] as an end.
pub struct ToSink<S> {
    sink: S,
    is_in_memory: bool,
    is_holding: bool,
}

impl<S> ToSink<S> {
    /// Ends in `sink`.
    pub fn new(sink: S) -> Self {
        Self {
            sink,
            is_in_memory: false,
            is_holding: false,
        }
    }

    /// For a sink that holds its records until the run is over.
    pub(crate) fn in_memory(sink: S) -> Self {
        Self {
            is_in_memory: true,
            ..Self::new(sink)
        }
    }

    /// For a sink that holds its records until it is flushed, which it is after every short step.
    pub(crate) fn holding(sink: S) -> Self {
        Self {
            is_holding: true,
            ..Self::new(sink)
        }
    }
}

impl<T: Send, S: Sink<T>> End<T> for ToSink<S> {
    fn describe(&self) -> String {
        self.sink.describe()
    }

    fn attach(
        mut self,
        input: &Nature,
        is_main: bool,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<S, T>, Error> {
        run.files.borrow_mut().write(self.sink.file())?;
        if self.is_in_memory {
            run.hold_results();
        }
        let outpost = Outpost::open(&mut self.sink, is_main, run)?;
        let run = is_main.then(|| Rc::clone(run));
        Ok(Sinking {
            sink: Some(self.sink),
            outpost,
            step: if self.is_holding {
                super::HELD
            } else {
                usize::MAX
            },
            is_flushed: input.is_live || self.is_holding,
            tally: Tally::default(),
            spare: Vec::new(),
            run,
        })
    }
}

struct Sinking<T, S> {
    /// `None` only while a loop has it.
    sink: Option<S>,
    outpost: Outpost,
    step: usize,
    /// After every step.
    is_flushed: bool,
    tally: Tally,
    spare: Vec<Vec<T>>,
    run: Option<Rc<Run>>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    written: u64,
    has_halted: bool,
}

const LENT: &str = "the sink is back after each loop";

/// Records on their way to a sink.
struct Parcel<T>(Vec<T>);

impl<T> Push<T> for Parcel<T> {
    #[inline(always)]
    fn record(&mut self, record: T, _: Meta<'_>) -> Flow {
        self.0.push(record);
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }
}

impl<T> Play<T> for &mut Parcel<T> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<T>) -> Flow {
        for record in self.0.drain(..) {
            out.record(record, Meta::new(Timestamp::MIN, Origin::NONE))?;
        }
        Ok(())
    }
}

struct Writing<'a, S>(&'a mut S, &'a mut Tally);

impl<T, S: Sink<T>> Push<T> for Writing<'_, S> {
    #[inline(always)]
    fn record(&mut self, record: T, _: Meta<'_>) -> Flow {
        let Self(sink, tally) = self;
        sink.write(record)
            .inspect_err(|_| tally.has_halted = true)?;
        tally.written += 1;
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }
}

/// Runs a loop into a sink, so that the `total` of `|n| total += n` stays in a register.
///
/// A sink that is passed by value tells LLVM about what it borrows: the outer call that it can be
/// read at any time, and the inner one, once inlined, that nothing else in the loop touches it.
#[inline(always)]
fn fill<T, S: Sink<T>, L: Play<T>>(sink: S, tally: Tally, records: L) -> (S, Tally, Flow) {
    if L::IS_GUEST {
        fill_here(sink, tally, records)
    } else {
        fill_apart(sink, tally, records)
    }
}

#[inline(never)]
fn fill_apart<T, S: Sink<T>>(sink: S, tally: Tally, records: impl Play<T>) -> (S, Tally, Flow) {
    fill_here(sink, tally, records)
}

#[inline(always)]
fn fill_here<T, S: Sink<T>, L: Play<T>>(sink: S, tally: Tally, records: L) -> (S, Tally, Flow) {
    // A pointer, because Rust's own inliner would forget the second.
    let inner: fn(S, Tally, L) -> _ = fill_inline;
    inner(sink, tally, records)
}

#[inline]
fn fill_inline<T, S: Sink<T>>(
    mut sink: S,
    mut tally: Tally,
    records: impl Play<T>,
) -> (S, Tally, Flow) {
    let flow = records.play(&mut Writing(&mut sink, &mut tally));
    (sink, tally, flow)
}

impl<T, S: Sink<T>> Push<T> for Sinking<T, S> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        Writing(self.sink.as_mut().expect(LENT), &mut self.tally).record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }

    #[inline]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        let (sink, tally, flow) = fill(self.sink.take().expect(LENT), self.tally, records);
        (self.sink, self.tally) = (Some(sink), tally);
        flow
    }
}

impl<T: Send, S: Sink<T>> Downstream<T> for Sinking<T, S> {
    type Piece = Parcel<T>;

    const IS_PROMPT: bool = true;

    fn piece(&mut self) -> Parcel<T> {
        Parcel(self.spare.pop().unwrap_or_default())
    }

    fn absorb(&mut self, mut parcel: Parcel<T>) -> Flow {
        self.host(&mut parcel)?;
        self.spare.push(parcel.0);
        Ok(())
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        let (sink, tally) = (self.sink.as_mut().expect(LENT), &mut self.tally);
        if let Some(run) = &self.run {
            run.status().summary.records_out += std::mem::take(&mut tally.written);
        }
        if let Some(flow) = self.outpost.intercept(sink, signal) {
            return flow;
        }
        let flow = match signal {
            Signal::Close => sink.close().map_err(Into::into),
            Signal::Flush if self.is_flushed && !tally.has_halted => sink.flush(),
            Signal::Abort if !tally.has_halted => sink.flush(),
            _ => Ok(()),
        };
        flow.inspect_err(|_| tally.has_halted = true)
    }

    fn appetite(&self) -> Appetite {
        Appetite {
            ahead: Ahead::Other,
            pieces: Pieces::MayPay,
            chunk: super::CACHED,
            watermarks: false,
            step: self.step,
        }
    }
}

/// The three functions of `.fold`.
pub(crate) struct Folding<I, F, C> {
    pub(crate) identity: I,
    pub(crate) fold: F,
    pub(crate) combine: C,
}

/// The end of `.fold`, which leaves its value in `total`.
pub(crate) struct Folded<'a, A, I, F, C> {
    pub(crate) folding: &'a Folding<I, F, C>,
    pub(crate) total: &'a Cell<Option<A>>,
}

impl<'a, T, A: Send, I, F, C> End<T> for Folded<'a, A, I, F, C>
where
    I: Fn() -> A + Sync,
    F: Fn(A, T) -> A + Sync,
    C: Fn(A, A) -> A,
{
    fn describe(&self) -> String {
        "fold".into()
    }

    fn attach(
        self,
        _: &Nature,
        _: bool,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<'a, T, A, I, F, C>, Error> {
        run.hold_results();
        let so_far = Partial {
            fold: &self.folding.fold,
            acc: Some((self.folding.identity)()),
            records: 0,
        };
        Ok(Totalling {
            so_far,
            end: self,
            run: Rc::clone(run),
        })
    }
}

/// The fold of a stretch of results.
struct Partial<'a, A, F> {
    fold: &'a F,
    /// `None` only while `fold` has it.
    acc: Option<A>,
    records: u64,
}

const AT_REST: &str = "the accumulator is back after each call";

impl<T, A, F: Fn(A, T) -> A> Push<T> for Partial<'_, A, F> {
    #[inline(always)]
    fn record(&mut self, record: T, _: Meta<'_>) -> Flow {
        self.acc = Some((self.fold)(self.acc.take().expect(AT_REST), record));
        self.records += 1;
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }

    #[inline(never)]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        let mut local = Partial {
            acc: self.acc.take(),
            ..*self
        };
        assert!(local.acc.is_some(), "{AT_REST}");
        let flow = records.play(&mut local);
        *self = local;
        flow
    }
}

struct Totalling<'a, A, I, F, C> {
    so_far: Partial<'a, A, F>,
    end: Folded<'a, A, I, F, C>,
    run: Rc<Run>,
}

impl<T, A, I, F: Fn(A, T) -> A, C> Push<T> for Totalling<'_, A, I, F, C> {
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.so_far.record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }

    fn host(&mut self, records: impl Play<T>) -> Flow {
        self.so_far.host(records)
    }
}

impl<'a, T, A: Send, I, F, C> Downstream<T> for Totalling<'a, A, I, F, C>
where
    I: Fn() -> A,
    F: Fn(A, T) -> A + Sync,
    C: Fn(A, A) -> A,
{
    type Piece = Partial<'a, A, F>;

    const IS_PROMPT: bool = true;

    fn piece(&mut self) -> Self::Piece {
        Partial {
            fold: self.so_far.fold,
            acc: Some((self.end.folding.identity)()),
            records: 0,
        }
    }

    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        let (earlier, later) = self.so_far.acc.take().zip(piece.acc).expect(AT_REST);
        self.so_far.acc = Some((self.end.folding.combine)(earlier, later));
        self.so_far.records += piece.records;
        Ok(())
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.run.status().summary.records_out += std::mem::take(&mut self.so_far.records);
        if let Signal::Close | Signal::Suspend = signal {
            self.end.total.set(self.so_far.acc.take());
        }
        Ok(())
    }

    fn appetite(&self) -> Appetite {
        Appetite {
            ahead: Ahead::Other,
            pieces: Pieces::Pay,
            chunk: 8 * super::CACHED,
            watermarks: false,
            step: usize::MAX,
        }
    }
}
