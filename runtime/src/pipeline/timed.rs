//! Whether a pipeline's type says that its records have time.

use super::Pipeline;

/// A [`Pipeline`] whose records have a time, so that a window can follow it.
///
/// ```
/// # use fuseline::prelude::*;
/// fn clicks() -> impl TimedPipeline<Item = (char, i64)> {
///     pipeline!([('a', 1), ('a', 2)] | event_time(1 in s))
/// }
/// let counts = pipeline!(clicks() | key_by(0) | window(tumbling 5s) | aggregate(Count));
/// assert_eq!(counts.collect()?[0].value, 2);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this pipeline's records have no time",
    note = "add `event_time(field in ms)` or `processing_time` to it"
)]
pub trait TimedPipeline: Pipeline<Time = Timed> {}

#[diagnostic::do_not_recommend]
impl<P: Pipeline<Time = Timed>> TimedPipeline for P {}

/// Whether a pipeline is known to have time.
pub trait Timedness: Send + Sync + 'static {
    /// That of a merge with a pipeline that is `Other`.
    type And<Other: Timedness>: Timedness;
}

/// It has.
pub struct Timed;

/// It has not, or does not say.
pub struct Untimed;

impl Timedness for Timed {
    type And<Other: Timedness> = Other;
}

impl Timedness for Untimed {
    type And<Other: Timedness> = Self;
}
