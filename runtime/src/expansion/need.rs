//! What stages need of the user's types, each with the error that says so.
//!
//! `need::key(ty)` gives [`Passed`], but rustc learns that only by ruling out a second impl. If the
//! need is not met, it rules out both. It then reports the need itself, once, and not each of the
//! bounds behind it; and as the result has no type, nothing that `.pass(…)` gives is reported again.

use super::Ty;
use super::gate::Passed;
use super::timing::{Stamped, TimeOf};
use crate::aggregate::Mergeable;
use crate::flow::Reject;
use crate::operator::{Key, Reducer};
use crate::pipeline::Timed;
use crate::{Either, Sink, Trigger};

/// What the needs are implemented for.
pub struct Stage;

/// Nothing implements it.
pub trait Never {}

pub trait Is<T: ?Sized> {}

impl<T: ?Sized> Is<T> for T {}

pub trait HasTwoSides {}

impl<A, B> HasTwoSides for Either<A, B> {}

pub trait MayBeBad {}

impl<T> MayBeBad for Result<T, Reject> {}

macro_rules! needs {
    ($(
        #[diagnostic::on_unimplemented $text:tt]
        fn $name:ident<$($param:ident),+>($($argument:ty),+): $need:ident where [$($bound:tt)*];
    )*) => {$(
        #[diagnostic::on_unimplemented $text]
        pub trait $need<$($param,)+ Outcome> {}

        #[diagnostic::do_not_recommend]
        impl<$($param),+> $need<$($param,)+ Passed> for Stage where $($bound)* {}

        #[diagnostic::do_not_recommend]
        impl<$($param),+> $need<$($param,)+ ()> for Stage where ($($param,)+): Never {}

        pub fn $name<$($param,)+ Outcome: Default>($(_: $argument),+) -> Outcome
        where
            Stage: $need<$($param,)+ Outcome>,
        {
            Outcome::default()
        }
    )*};
}

needs! {
    #[diagnostic::on_unimplemented(
        message = "`{T}` cannot be the source of a pipeline",
        label = "not a source",
        note = "a source is a collection, an iterator, a channel's receiver, a `read_…(…)`, an `impl Source` or a pipeline",
        note = "if this is a `Result`, add `?`"
    )]
    fn source<T>(Ty<T>): AcceptsSource where [Ty<T>: Never];

    #[diagnostic::on_unimplemented(
        message = "`{T}` cannot cross threads, as it must here",
        label = "needs values that are `Send`",
        note = "use `Arc` for `Rc`, and `Mutex` or an atomic for a shared `Cell`; or `map` to what is needed first"
    )]
    fn send<T>(Ty<T>): Sends where [T: Send];

    #[diagnostic::on_unimplemented(
        message = "this stage keeps copies of `{T}`, which is not `Clone`",
        label = "needs `Clone`",
        note = "add `#[derive(Clone)]` to the record's type"
    )]
    fn clone<T>(Ty<T>): Clones where [T: Clone];

    #[diagnostic::on_unimplemented(
        message = "`{K}` cannot be a key",
        label = "a key must be `Hash + Eq + Clone`, and `Send + Sync`",
        note = "derive those for a type of your own; round a float to an integer, or use its `to_bits()`"
    )]
    fn key<K>(Ty<K>): AcceptsKey where [K: Key];

    #[diagnostic::on_unimplemented(
        message = "the inputs have different keys: `{A}` and `{B}`",
        label = "keyed by `{B}`",
        note = "convert one of them in a closure: `key_by(|record| …)`"
    )]
    fn same_keys<A, B>(Ty<A>, Ty<B>): MatchesKeys where [Ty<A>: Is<Ty<B>>];

    #[diagnostic::on_unimplemented(
        message = "`union` needs records of one type, and these are `{A}` and `{B}`",
        label = "gives `{B}`",
        note = "`map` one to the other, or use `connect`, which gives `Either`"
    )]
    fn same_records<A, B>(Ty<A>, Ty<B>): MatchesRecords where [Ty<A>: Is<Ty<B>>];

    #[diagnostic::on_unimplemented(
        message = "this stage needs a second input, or records that are `Either<A, B>` and not `{T}`",
        label = "has one side only",
        note = "put the other pipeline first: `join(other | key_by(field), tumbling 5s)`"
    )]
    fn two_sides<T>(Ty<T>): Joins where [T: HasTwoSides];

    #[diagnostic::on_unimplemented(
        message = "`on_error` has no effect after another pipeline",
        label = "no bad rows come here",
        note = "put it inside that pipeline, right after its source, `try_map` or `event_time`"
    )]
    fn bad_rows<T>(Ty<T>): CatchesRows where [T: MayBeBad];

    #[diagnostic::on_unimplemented(
        message = "this needs to know the time of each `{T}`",
        label = "the records have no time",
        note = "put `event_time(field in ms)` or `processing_time` before it, or mark a field with `#[event(time in ms)]`",
        note = "a function's pipeline keeps its time as `impl TimedPipeline`"
    )]
    fn time<T, H, M>(Ty<T>, TimeOf<H, M>): HasTime where [H: Is<Timed>];

    #[diagnostic::on_unimplemented(
        message = "this needs time to move, and the stream has no `max_delay`",
        label = "needs `max_delay`",
        note = "write `event_time(field in ms, max_delay 2s)`, or `event_time(max_delay 2s)` for the marked field; `0s` is allowed"
    )]
    fn moving_time<H, M>(TimeOf<H, M>): MovesTime where [M: Is<Timed>];

    #[diagnostic::on_unimplemented(
        message = "`{T}` has no field that is marked as its time",
        label = "names no field",
        note = "write `event_time(field in ms, …)`, or `#[derive(Event)]` and mark one with `#[event(time in ms)]`"
    )]
    fn marked_time<T>(Ty<T>): ReadsMark where [T: Stamped];

    #[diagnostic::on_unimplemented(
        message = "`{S}` cannot be a key's state",
        label = "state must be `Default + Send`",
        note = "add `#[derive(Default)]` to it, or use `Option<{S}>`"
    )]
    fn state<S>(Ty<S>): KeepsState where [S: Default + Send];

    #[diagnostic::on_unimplemented(
        message = "this aggregate reads each `{T}` whole, and that cannot cross threads",
        label = "needs records that are `Send`",
        note = "use `Arc` for `Rc`, or `map` to what is needed first"
    )]
    fn carried<R, T>(Ty<R>, Ty<T>): Carries where [R: Reducer];

    #[diagnostic::on_unimplemented(
        message = "session windows merge, and this aggregate cannot",
        label = "needs `Merge`",
        note = "implement `fuseline::Merge` for it"
    )]
    fn merge<R, T>(Ty<R>, Ty<T>): Merges where [R: Mergeable<T>];

    #[diagnostic::on_unimplemented(
        message = "`{G}` is not a trigger for `{T}`",
        label = "needs `fuseline::Trigger<{T}>`",
        note = "the built-in ones are `trigger(every 1s)`, `trigger(count 100)` and `trigger(watermark)`"
    )]
    fn trigger<G, T>(Ty<G>, Ty<T>): Triggers where [G: Trigger<T>];

    #[diagnostic::on_unimplemented(
        message = "`{S}` is not a sink for `{T}`",
        label = "needs `fuseline::Sink<{T}>`",
        note = "for a closure, write `for_each(…)`"
    )]
    fn sink<S, T>(Ty<S>, Ty<T>): Sinks where [S: Sink<T>];

    #[diagnostic::on_unimplemented(
        message = "`{T}` cannot be printed",
        label = "needs `Display` or `Debug`",
        note = "add `#[derive(Debug)]` to the record's type"
    )]
    fn printable<T, How>(Ty<T>, Ty<How>): Prints where [How: Is<Passed>];
}
