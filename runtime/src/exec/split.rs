//! A fork in a pipeline: `tee`, `divert`, `on_error` and `on_late(branch)`.
//!
//! The stage before it marks the records for the branch as `Err`s. They are held until the main
//! line has been flushed. So if the main line halts, the branch can be cut at the same record,
//! however far ahead the chunks had run. A loop in which neither line holds anything back cannot
//! run ahead, and pushes into both.

mod abreast;

use std::rc::Rc;

use super::dispatch::Dispatcher;
use super::{Ahead, Appetite, Downstream, HELD, Nature, Run, Signal, Stage};
use crate::flow::{Batch, Event, Flow, Meta, Play, Push, Reject};
use crate::place::Origin;
use crate::plan::{Plan, Step};
use crate::{BadRow, Error, Place, Timestamp};

/// Stages that end in a sink, for records of type `T`.
pub trait Branch<T> {
    /// Adds it to the plan, after the step `input`.
    fn explain(&self, plan: &mut Plan, input: Step);

    /// Makes it ready to run.
    fn attach(
        self,
        input: &Nature,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<Self, T>, Error>;
}

/// What a branch gets for each record of type `A` that is meant for it.
pub trait Sidetrack<A> {
    /// What it gets.
    type Out: Send;

    /// One record as the branch is to get it.
    fn convert_one(record: A, origin: Origin, run: &Run) -> Self::Out;

    /// Gives `send` the held records as the branch is to get them. It leaves `held` empty.
    fn convert(
        held: &mut Batch<A>,
        run: &Run,
        send: impl FnOnce(&mut Batch<Self::Out>) -> Flow,
    ) -> Flow;
}

/// The branch gets the records themselves.
pub struct AsIs;

impl<A: Send> Sidetrack<A> for AsIs {
    type Out = A;

    #[inline]
    fn convert_one(record: A, _: Origin, _: &Run) -> A {
        record
    }

    fn convert(held: &mut Batch<A>, _: &Run, send: impl FnOnce(&mut Batch<A>) -> Flow) -> Flow {
        let flow = send(held);
        held.events.clear();
        flow
    }
}

/// The branch gets [`BadRow`]s, and the summary counts them.
pub struct BadRows;

impl Sidetrack<Reject> for BadRows {
    type Out = BadRow;

    fn convert_one(reject: Reject, origin: Origin, run: &Run) -> BadRow {
        run.status().summary.bad += 1;
        let place = run
            .inputs
            .place(origin)
            .unwrap_or_else(|| Place::new("the end of the input", "result", 0));
        let (raw, cause) = *reject.0;
        BadRow { place, raw, cause }
    }

    fn convert(
        held: &mut Batch<Reject>,
        run: &Run,
        send: impl FnOnce(&mut Batch<BadRow>) -> Flow,
    ) -> Flow {
        let mut batch = Batch::new(true);
        batch.events.extend(held.events.drain(..).map(
            |Event {
                 record,
                 time,
                 origin,
             }| Event {
                record: record.map(|reject| Self::convert_one(reject, origin, run)),
                time,
                origin,
            },
        ));
        send(&mut batch)
    }
}

/// Sends `Ok` records on, and `Err` ones to a branch.
pub struct Split<B, X> {
    /// The branch.
    pub branch: B,
    /// [`AsIs`] or [`BadRows`].
    pub sidetrack: X,
    /// The stage's name.
    pub label: &'static str,
}

impl<T, A: Send, X: Sidetrack<A>, B: Branch<X::Out>> Stage<Result<T, A>> for Split<B, X> {
    type Out = T;

    fn nature(&self, input: Nature) -> Nature {
        input
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        let fork = plan.add(self.label, [input], []);
        self.branch.explain(plan, fork);
        fork
    }

    fn attach<D: Downstream<T>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<Result<T, A>> + use<T, A, X, B, D>, Error> {
        let branch = self.branch.attach(&input.clone().buffered(), run)?;
        Ok(Splitting {
            fork: Fork {
                main: down,
                held: Batch::new(branch.appetite().watermarks),
                cut: None,
            },
            branch,
            is_branch_done: false,
            dispatcher: Dispatcher::new(run),
            run: Rc::clone(run),
            _sidetrack: self.sidetrack,
        })
    }
}

struct Fork<P, A> {
    main: P,
    held: Batch<A>,
    /// The record at which the main line halted, if the fork had already run past it.
    cut: Option<Origin>,
}

impl<P, A> Fork<P, A> {
    #[inline(always)]
    fn borrowed(&mut self) -> Forking<'_, A, &mut P> {
        Forking {
            held: &mut self.held,
            cut: &mut self.cut,
            rest: &mut self.main,
        }
    }

    fn on_main(&mut self, action: impl FnOnce(&mut P) -> Flow) -> Flow {
        action(&mut self.main).inspect_err(|halt| self.cut = Some(halt.origin()))
    }
}

/// A borrowed fork. With a loop before it, it is a loop; with a main line after it, it is a stage.
struct Forking<'a, A, R> {
    held: &'a mut Batch<A>,
    cut: &'a mut Option<Origin>,
    rest: R,
}

impl<T, A, P: Push<T>> Push<Result<T, A>> for Forking<'_, A, &mut P> {
    #[inline(always)]
    fn record(&mut self, record: Result<T, A>, meta: Meta<'_>) -> Flow {
        match record {
            Ok(record) => self.rest.record(record, meta).inspect_err(|halt| {
                *self.cut = Some(halt.origin()).filter(|&cut| cut != meta.origin);
            }),
            Err(record) => self.held.record(record, meta),
        }
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.held.watermark(watermark, origin)?;
        self.rest
            .watermark(watermark, origin)
            .inspect_err(|halt| *self.cut = Some(halt.origin()))
    }
}

/// The loop before a [`Forking`], and where it notes the record at which it halts.
struct Loop<'a, L>(L, &'a mut Option<Origin>);

impl<T, A, L: Play<Result<T, A>>> Play<T> for Forking<'_, A, Loop<'_, L>> {
    #[inline(always)]
    fn play(self, main: &mut impl Push<T>) -> Flow {
        let Self {
            held,
            cut,
            rest: Loop(records, halted_at),
        } = self;
        records
            .play(&mut Forking {
                held,
                cut,
                rest: main,
            })
            .inspect_err(|halt| *halted_at = Some(halt.origin()))
    }
}

impl<T, A, P: Push<T>> Push<Result<T, A>> for Fork<P, A> {
    #[inline]
    fn record(&mut self, record: Result<T, A>, meta: Meta<'_>) -> Flow {
        self.borrowed().record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.borrowed().watermark(watermark, origin)
    }

    fn host(&mut self, records: impl Play<Result<T, A>>) -> Flow {
        let mut halted_at = None;
        let flow = self.main.host(Forking {
            held: &mut self.held,
            cut: &mut self.cut,
            rest: Loop(records, &mut halted_at),
        });
        // The main line may also halt before or after the loop, on what it has buffered.
        flow.inspect_err(|halt| {
            if halted_at != Some(halt.origin()) {
                self.cut = Some(halt.origin());
            }
        })
    }

    fn start(&mut self) {
        self.main.start();
    }

    fn seal(&mut self, records: usize) {
        self.main.seal(records);
    }
}

struct Splitting<D, A, B, X> {
    fork: Fork<D, A>,
    branch: B,
    is_branch_done: bool,
    dispatcher: Dispatcher,
    run: Rc<Run>,
    _sidetrack: X,
}

impl<D, A, X: Sidetrack<A>, B: Downstream<X::Out>> Splitting<D, A, B, X> {
    #[inline(never)]
    fn release(&mut self) -> Flow {
        let held = &mut self.fork.held.events;
        if let Some(cut) = self.fork.cut.take().filter(|&cut| cut != Origin::NONE) {
            // From the cut's own record, only records came before the halt; its watermark did not.
            let is_past = |event: &Event<A>| {
                let is_later = event.origin.input() == cut.input() && event.origin > cut;
                is_later
                    || event.origin == Origin::NONE
                    || (event.origin == cut && event.record.is_none())
            };
            // After a union or a sort, origins do not rise. A copy of the record marks the spot.
            let is_copy = |event: &Event<A>| event.origin == cut && event.record.is_some();
            let after_copy = held.iter().rposition(is_copy).map(|index| index + 1);
            held.truncate(
                after_copy
                    .or_else(|| held.iter().position(is_past))
                    .unwrap_or(held.len()),
            );
        }
        let (mut held, run) = (
            std::mem::replace(&mut self.fork.held, Batch::new(true)),
            Rc::clone(&self.run),
        );
        let flow = X::convert(&mut held, &run, |batch| {
            self.on_branch(|branch, dispatcher| dispatcher.dispatch_batch(batch, branch))
        });
        self.fork.held = held;
        flow
    }

    /// A branch that has had enough does not stop the main line.
    fn on_branch(&mut self, action: impl FnOnce(&mut B, &mut Dispatcher) -> Flow) -> Flow {
        if self.is_branch_done {
            return Ok(());
        }
        let Err(mut halt) = action(&mut self.branch, &mut self.dispatcher) else {
            return Ok(());
        };
        self.is_branch_done = true;
        while let Err(earlier) = self.branch.signal(&mut Signal::Flush) {
            halt = earlier;
        }
        if halt.is_error() { Err(halt) } else { Ok(()) }
    }
}

impl<T, A: Send, D: Downstream<T>, X: Sidetrack<A>, B: Downstream<X::Out>> Push<Result<T, A>>
    for Splitting<D, A, B, X>
{
    #[inline]
    fn record(&mut self, record: Result<T, A>, meta: Meta<'_>) -> Flow {
        self.fork.record(record, meta)
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.fork.watermark(watermark, origin)
    }

    #[inline]
    fn host(&mut self, records: impl Play<Result<T, A>>) -> Flow {
        if D::IS_PROMPT && B::IS_PROMPT {
            if !self.fork.held.events.is_empty() {
                self.signal(&mut Signal::Flush)?;
            }
            let (main, branch) = (&mut self.fork.main, &mut self.branch);
            let convert = |record, origin| X::convert_one(record, origin, &self.run);
            return abreast::host(records, main, branch, convert, &mut self.is_branch_done);
        }
        self.fork.host(records)?;
        // Sooner than the next flush, while the records are in the cache.
        if D::IS_PROMPT { self.release() } else { Ok(()) }
    }
}

impl<T, A: Send, D: Downstream<T>, X: Sidetrack<A>, B: Downstream<X::Out>> Downstream<Result<T, A>>
    for Splitting<D, A, B, X>
{
    type Piece = Fork<D::Piece, A>;

    const IS_PROMPT: bool = D::IS_PROMPT && B::IS_PROMPT;

    fn piece(&mut self) -> Self::Piece {
        Fork {
            main: self.fork.main.piece(),
            held: Batch::new(self.branch.appetite().watermarks),
            cut: None,
        }
    }

    fn absorb(&mut self, mut piece: Self::Piece) -> Flow {
        self.fork.held.events.append(&mut piece.held.events);
        self.fork.cut = piece.cut;
        self.fork.on_main(|main| main.absorb(piece.main))
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            Signal::Flush => {
                self.fork.on_main(|main| main.signal(signal))?;
                self.release()?;
                self.on_branch(|branch, _| branch.signal(signal))
            }
            Signal::Close => {
                // The branch's input has ended too, if a `take` stopped the source.
                self.on_branch(|branch, _| branch.watermark(Timestamp::MAX, Origin::NONE))?;
                self.on_branch(|branch, _| branch.signal(&mut Signal::Flush))?;
                self.branch.signal(signal)?;
                self.fork.main.signal(signal)
            }
            _ => self
                .branch
                .signal(signal)
                .and(self.fork.main.signal(signal)),
        }
    }

    fn appetite(&self) -> Appetite {
        let main = self.fork.main.appetite();
        let step = if self.fork.held.events.len() < HELD {
            main.step
        } else {
            0
        };
        Appetite {
            step,
            // A piece may hold every record for the branch.
            chunk: main.chunk.min(4 * HELD),
            watermarks: main.watermarks || self.branch.appetite().watermarks,
            ahead: match main.ahead {
                Ahead::Other => Ahead::Other,
                Ahead::Take | Ahead::ForkThenTake => Ahead::ForkThenTake,
            },
            ..main
        }
    }
}
