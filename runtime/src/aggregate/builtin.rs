//! What a built-in aggregate says of itself, beside its [`Fold`](super::Fold).

use super::Mergeable;

/// The aggregates that come with Fuseline. They skip `None`, and read the marked field when bare.
pub trait Builtin {
    /// What it gives when every value is `None`: `Null` or `Zero`.
    type IfEmpty;
}

#[diagnostic::do_not_recommend]
impl<V: ?Sized, F: Builtin> Mergeable<V> for F {}

/// Folds that keep whole records beside their values.
pub trait KeepsRecords {}

/// Aggregates that have a fold of their own for values of type `V`.
pub trait Specialized<V> {
    type Fold: Default;
}
