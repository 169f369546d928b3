//! What `aggregate(…)` computes.
//!
//! | written | reads |
//! | --- | --- |
//! | `Avg(vc)`, `Avg(\|r\| r.vc * 2)` | that selector |
//! | `Avg` | the record's `#[event(value)]` field, or the record itself if it has none |
//! | `MyAvg`, `{expr}` | the whole record; see [`Aggregate`] |
//!
//! The same rules hold for every aggregate here:
//!
//! - `None` is skipped, as SQL skips nulls, and an `Option` in gives an `Option` out. Counts and
//!   lists are zero or empty instead.
//! - Ties go to the first record to arrive.
//! - NaN sorts above every number.
//! - Integer sums widen or fail. They never wrap.

mod avg;
mod builtin;
mod collect;
mod columns;
mod count;
mod count_distinct;
mod custom;

mod draft;
mod extremes;
mod first_last;
mod fold;
mod number;
mod quantile;
mod rank;
mod reader;
mod skip_none;
mod sum;
mod top_n;
mod variance;

pub use custom::InParts;
pub(crate) use fold::ADDED;
#[doc(hidden)]
pub use fold::{Arrival, Batching, Fold, Mergeable, Overflow, Regroup};
pub use number::Number;
pub use prelude::*;
#[doc(hidden)]
pub use sum::FieldSum;

/// What users write in `aggregate(…)`.
pub(crate) mod prelude {
    pub use super::avg::Avg;
    pub use super::collect::Collect;
    pub use super::count::Count;
    pub use super::count_distinct::CountDistinct;
    pub use super::custom::{Aggregate, Merge, in_parts};
    pub use super::extremes::{Max, MaxBy, Min, MinBy};
    pub use super::first_last::{First, Last};
    pub use super::quantile::Quantile;
    pub use super::sum::Sum;
    pub use super::top_n::TopN;
    pub use super::variance::{StdDev, Variance};
}

/// The parts that expansions and reducers name.
pub(crate) mod wiring {
    pub use super::columns::Columns;
    pub use super::draft::Draft;

    pub use super::extremes::{MaxAt, MinAt};
    pub use super::reader::{Borrowed, Computed, Needs, Valued};
}
