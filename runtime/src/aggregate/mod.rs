//! What `aggregate(…)` computes.

mod fold;

pub use fold::{Arrival, Fold, Mergeable, Overflow, Regroup};
