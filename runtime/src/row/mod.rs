//! Records as flat rows of named cells.

#[cfg(any(feature = "csv", feature = "parquet"))]
mod layout;
mod open;
mod windowed;

#[cfg(any(feature = "csv", feature = "parquet"))]
pub(crate) use layout::{Layout, Put};

use crate::Timestamp;

/// A value that fits in one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    F32(f32),
    F64(f64),
    /// Also a unit variant's name, an integer beyond 64 bits, and the JSON of what has no columns.
    Text(&'a str),
    Bytes(&'a [u8]),
    Time(Timestamp),
}
