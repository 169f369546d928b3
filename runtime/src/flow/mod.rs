//! What moves between stages: records and watermarks, pushed in input order.

mod batch;
mod halt;
mod sieve;

pub use batch::Batch;
pub(crate) use batch::Event;
pub use halt::{Flow, Halt, Reject};
pub use sieve::{fits_sieve, sieve};

use crate::Timestamp;
use crate::place::Origin;

/// What travels beside a record. Stages are inlined into one loop, so a field that no later
/// stage reads is never computed.
#[derive(Clone, Copy)]
pub struct Meta<'a> {
    /// The record's time; `Timestamp::MIN` on a stream that has none.
    pub time: Timestamp,
    /// The input record that it was made from.
    pub origin: Origin,
    /// That input record's text, until the first stage that buffers.
    pub raw: &'a [u8],
}

impl Meta<'_> {
    #[inline]
    pub(crate) fn new(time: Timestamp, origin: Origin) -> Self {
        Self {
            time,
            origin,
            raw: &[],
        }
    }
}

/// The receiving end of a stream.
///
/// A watermark promises that the time up to and including it is complete. One that does not rise
/// is ignored. Every stream, timed or not, ends with `Timestamp::MAX`.
pub trait Push<T> {
    /// Takes the next record.
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow;

    /// Takes the watermark that the record at `origin` left behind.
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow;

    /// Starts a piece, on the thread that is to fill it.
    fn start(&mut self) {}

    /// Ends a piece, on the thread that filled it, even after a halt. Its chunk had about so many records.
    fn seal(&mut self, _records: usize) {}

    /// Runs a loop that pushes into it. A stage overrides this to give the loop a stand-in on the
    /// stack, whose fields the compiler can keep in registers.
    #[inline(never)]
    fn host(&mut self, records: impl Play<T>) -> Flow
    where
        Self: Sized,
    {
        records.play(self)
    }

    /// Takes a run of records. A fused body overrides this to sieve them.
    #[inline(always)]
    fn extend<'a>(&mut self, records: impl Iterator<Item = (T, Meta<'a>)>) -> Flow {
        for (record, meta) in records {
            self.record(record, meta)?;
        }
        Ok(())
    }
}

/// A loop that pushes a stretch of a stream.
pub trait Play<T> {
    /// Whether another sink hosts it already, so that the next host must inline too.
    const IS_GUEST: bool = false;

    /// Runs it. It must inline, or the stand-ins of [`Push::host`] gain nothing.
    fn play(self, out: &mut impl Push<T>) -> Flow;
}
