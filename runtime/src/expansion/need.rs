//! What stages need of the user's types, each with the error that says so.
//!
//! An expansion writes `need::Key::check(ty).pass(value)`. If the need is not met, `check` reports
//! it: once, and not for each of the bounds behind it. `pass` then gives a value whose type cannot be
//! inferred, and after an error rustc is silent about all that depends on such a value.

use std::fmt::Display;

use super::Ty;
use super::sinks::Prints;
use super::timing::{HasTime, MayMove, Stamped};
use crate::Either;
use crate::aggregate::Mergeable;
use crate::aggregate::wiring::Columns;
use crate::exec::{self, Body, Fused};
use crate::flow::Reject;
use crate::operator::{self, Reducer};
use crate::pipeline::Then;

/// Nothing implements it.
pub trait Never {}

pub trait Is<T> {}

impl<T> Is<T> for T {}

pub trait IsEither {}

impl<A, B> IsEither for Either<A, B> {}

pub trait MayBeBad {}

impl<T> MayBeBad for Result<T, Reject> {}

/// Each need is of a type `T`, and perhaps of one more. `$blame` goes on its impl.
macro_rules! needs {
    (#[$blame:meta] $asked:ident: $($(#[$text:meta])* $need:ident $(<$other:ident>)? where [$($bound:tt)*];)*) => {
        pub mod $asked {
            $(pub struct $need<T $(, $other)?>(T $(, $other)?);)*
        }

        $(
            $(#[$text])*
            pub trait $need$(<$other>)?: Sized {
                #[allow(unused_parens)]
                fn check(_: Ty<(Self $(, $other)?)>) -> Ty<$asked::$need<Self $(, $other)?>> {
                    Ty::NEW
                }
            }

            #[$blame]
            impl<T $(, $other)?> $need$(<$other>)? for T where $($bound)* {}

            impl<T $(, $other)?> Ty<$asked::$need<T $(, $other)?>> where $($bound)* {
                pub fn pass<X>(&self, value: X) -> X {
                    value
                }
            }
        )*
    };
}

impl<T> Ty<T, 1> {
    pub fn pass<X, Unknown>(&self, _: X) -> Unknown {
        unreachable!("a program whose needs are not met does not compile")
    }

    pub fn then<P, S, Unknown>(&self, _: P, _: S) -> Unknown {
        self.pass(())
    }
}

needs! {
    #[diagnostic::do_not_recommend]
    explained:

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be the source of a pipeline",
        label = "not a source",
        note = "a source is a collection, an iterator, a channel's receiver, an `impl Source` or a pipeline",
        note = "for a path, write `read_lines(path)` or `read_csv::<T>(path)`, with `T: Deserialize`; for a `Result`, add `?`"
    )]
    Source where [Ty<T>: Never];

    #[diagnostic::on_unimplemented(
        message = "this source cannot read `{Self}`, which is not `Deserialize`",
        label = "needs `serde::Deserialize`",
        note = "add `#[derive(serde::Deserialize)]` to the record's type, and use `String` for `&str` in it"
    )]
    Deserializable where [T: serde::de::DeserializeOwned];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot cross threads, as it must here",
        label = "needs values that are `Send`",
        note = "use `Arc` for `Rc`, and `Mutex` or an atomic for a shared `Cell`; or `map` to what is needed first"
    )]
    Sendable where [T: Send];

    #[diagnostic::on_unimplemented(
        message = "this stage keeps copies of `{Self}`, which is not `Clone`",
        label = "needs `Clone`",
        note = "add `#[derive(Clone)]` to the record's type"
    )]
    Cloneable where [T: Clone];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key",
        label = "a key must be `Hash + Eq + Clone`, and `Send + Sync`",
        note = "derive those for a type of your own; round a float to an integer, or use its `to_bits()`"
    )]
    Key where [T: operator::Key];

    #[diagnostic::on_unimplemented(
        message = "the inputs have different keys: `{Self}` and `{B}`",
        label = "keyed by `{B}`",
        note = "convert one of them in a closure: `key_by(|record| …)`"
    )]
    SameKey<B> where [Ty<T>: Is<Ty<B>>];

    #[diagnostic::on_unimplemented(
        message = "`union` needs records of one type, and these are `{Self}` and `{B}`",
        label = "gives `{B}`",
        note = "`map` one to the other, or use `connect`, which gives `Either`"
    )]
    SameRecords<B> where [Ty<T>: Is<Ty<B>>];

    #[diagnostic::on_unimplemented(
        message = "this stage needs a second input, or records that are `Either<A, B>` and not `{Self}`",
        label = "has one side only",
        note = "put the other pipeline first: `join(other | key_by(field), tumbling 5s)`"
    )]
    TwoSides where [T: IsEither];

    #[diagnostic::on_unimplemented(
        message = "`on_error` has no effect after another pipeline",
        label = "no bad rows come here",
        note = "put it inside that pipeline, right after its source, `try_map` or `event_time`"
    )]
    BadRows where [T: MayBeBad];

    #[diagnostic::on_unimplemented(
        message = "this needs to know the time of each `{Self}`",
        label = "the records have no time",
        note = "put `event_time(field in ms)` or `processing_time` before it, or mark a field with `#[event(time in ms)]`",
        note = "a function's pipeline keeps its time as `impl TimedPipeline`"
    )]
    Time<W> where [W: HasTime];

    #[diagnostic::on_unimplemented(
        message = "this needs time to move, and the stream has no `max_delay`",
        label = "needs `max_delay`",
        note = "write `event_time(field in ms, max_delay 2s)`, or `event_time(max_delay 2s)` for the marked field; `0s` is allowed"
    )]
    MaxDelay where [T: MayMove];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` has no field that is marked as its time",
        label = "names no field",
        note = "write `event_time(field in ms, …)`, or `#[derive(Event)]` and mark one with `#[event(time in ms)]`"
    )]
    MarkedTime where [T: Stamped];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key's state",
        label = "state must be `Default + Send`",
        note = "add `#[derive(Default)]` to it, or use `Option<{Self}>`"
    )]
    State where [T: Default + Send];

    #[diagnostic::on_unimplemented(
        message = "this aggregate reads each `{Self}` whole, and that cannot cross threads",
        label = "needs records that are `Send`",
        note = "use `Arc` for `Rc`, or `map` to what is needed first"
    )]
    Carried<R> where [R: Reducer];

    #[diagnostic::on_unimplemented(
        message = "this is not an aggregate of `{R}`",
        label = "needs `fuseline::Aggregate<{R}>`",
        note = "it must also be `Send + Sync`, and its `Acc` must be `Send`"
    )]
    OwnAggregate<R> where [T: Columns<R>];

    #[diagnostic::on_unimplemented(
        message = "session windows merge, and this aggregate cannot",
        label = "needs `Merge`",
        note = "implement `fuseline::Merge` for it"
    )]
    Merge<R> where [R: Mergeable<T>];

    #[diagnostic::on_unimplemented(
        message = "`{G}` is not a trigger for `{Self}`",
        label = "needs `fuseline::Trigger<{Self}>`",
        note = "the built-in ones are `trigger(every 1s)`, `trigger(count 100)` and `trigger(watermark)`"
    )]
    Trigger<G> where [G: crate::Trigger<T>];

    #[diagnostic::on_unimplemented(
        message = "this is not a sink for `{Self}`",
        label = "needs `fuseline::Sink<{Self}>`",
        note = "for a closure, write `for_each(…)`"
    )]
    Sink<S> where [S: crate::Sink<T>];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be printed",
        label = "needs `Display` or `Debug`",
        note = "add `#[derive(Debug)]` to the record's type"
    )]
    Printable<P> where [P: Prints];

    #[diagnostic::on_unimplemented(
        message = "this sink cannot write `{Self}`, which is not `Serialize`",
        label = "needs `serde::Serialize`",
        note = "add `#[derive(serde::Serialize)]` to the record's type, and to the types in it"
    )]
    Serializable where [T: serde::Serialize];

    #[diagnostic::on_unimplemented(
        message = "this sink cannot write `{Self}`, which is not `Display`",
        label = "needs `Display`",
        note = "`map` each record to a `String` first, or use `write_csv` or `write_jsonl`"
    )]
    Displayable where [T: Display];

    #[diagnostic::on_unimplemented(
        message = "a bad row must show its cause, and `{Self}` is not `Display`",
        label = "needs errors that are `Display`",
        note = "use `.map_err(|_| \"what is wrong\")`; to drop records without a word, use `filter_map`"
    )]
    Cause where [T: Display];

    #[diagnostic::on_unimplemented(
        message = "this calls the function, where the stage should be given it",
        label = "remove the `()`",
        note = "a call is right if it makes the stage's function; one of an `FnMut` or `FnOnce` goes in braces"
    )]
    Maker where [T: Is<()>];

    #[diagnostic::on_unimplemented(
        message = "a key outlives its record, so it cannot borrow from it",
        label = "points into the record",
        note = "name the fields, as in `key_by(id, region)`, or copy this part with `.to_owned()`"
    )]
    OwnedKey where [T: Is<()>];

    #[diagnostic::on_unimplemented(
        message = "there is no aggregate of this name in scope",
        label = "for the median, write `Quantile(field, 0.5)`",
        note = "to use one of your own, define it or import it"
    )]
    OwnMedian where [T: Is<()>];

    #[diagnostic::on_unimplemented(
        message = "there is no aggregate of this name in scope",
        label = "for the mean, write `Avg(field)`",
        note = "to use one of your own, define it or import it"
    )]
    OwnMean where [T: Is<()>];

    #[diagnostic::on_unimplemented(
        message = "there is no aggregate of this name in scope",
        label = "to count the different values, write `CountDistinct(field)`",
        note = "to use one of your own, define it or import it"
    )]
    OwnDistinct where [T: Is<()>];
}

// The bound that fails behind one of these explains it best. rustc shows that bound only if it is
// of another type than the need is.
needs! {
    #[automatically_derived]
    unexplained:

    Aggregate<R> where [T: Columns<R>];
    Stage<S> where [S: exec::Stage<T>];
    End<E> where [E: exec::End<T>];
}

impl<T, S: exec::Stage<T>> Ty<unexplained::Stage<T, S>> {
    /// The pipeline with one more stage, and a witness of its records.
    pub fn then<P>(&self, pipeline: P, stage: S) -> (Then<P, S>, Ty<S::Out>) {
        (Then(pipeline, stage), Ty::NEW)
    }
}

/// A body needs no check of its own, as its closures had theirs.
impl<T, B: Body<T>> Ty<(T, Fused<B>)> {
    pub fn pass<X>(&self, value: X) -> X {
        value
    }
}
