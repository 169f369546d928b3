//! What becomes of a late record.

use super::{Fault, Output};
use crate::Timestamp;
use crate::flow::Flow;

/// The fate of late records of type `V`, in a stage whose results are `T`s.
pub trait OnLate<V, T>: Send + Sync {
    /// What the stage emits.
    type Out: Send;
    /// Whether a late record ends the run.
    const FAILS: bool = false;
    /// Whether a late record is sent on, and so must stay whole and apart.
    const KEEPS: bool = false;

    /// Wraps a result.
    fn result(result: T) -> Self::Out;

    /// Wraps a late record, if it is sent on.
    fn keep(_record: V) -> Option<Self::Out> {
        None
    }

    /// Deals with `count` late records, the first of them at `time`.
    #[cold]
    fn late<K>(
        key: &K,
        record: Option<V>,
        count: u32,
        time: Timestamp,
        out: &mut impl Output<K, Self::Out>,
    ) -> Flow {
        if Self::FAILS {
            return Err(out.fail(key, Fault::Late(time)));
        }
        out.summary().late += u64::from(count);
        record
            .and_then(Self::keep)
            .map_or(Ok(()), |late| out.emit(late, time))
    }
}

/// The default.
pub struct FailOnLate;

impl<V, T: Send> OnLate<V, T> for FailOnLate {
    type Out = T;
    const FAILS: bool = true;

    #[inline]
    fn result(result: T) -> T {
        result
    }
}

/// `on_late(drop)`.
pub struct DropLate;

impl<V, T: Send> OnLate<V, T> for DropLate {
    type Out = T;

    #[inline]
    fn result(result: T) -> T {
        result
    }
}

/// `on_late(branch)`: late records travel among the results, as `Err`s, to the next stage.
pub struct DivertLate;

impl<V: Send, T: Send> OnLate<V, T> for DivertLate {
    type Out = Result<T, V>;
    const KEEPS: bool = true;

    #[inline]
    fn result(result: T) -> Self::Out {
        Ok(result)
    }

    fn keep(record: V) -> Option<Self::Out> {
        Some(Err(record))
    }
}
