//! Reads a few records, and only then pushes them down the pipeline.
//!
//! Two short loops are much faster than one long one: the processor works on several records at
//! once, and no stage waits for a record's bytes to be stored. The reading loop is also compiled
//! only once, however many ways there are to feed the stages.

use std::sync::Arc;

use crate::Halt;
use crate::source::Rows;
use crate::time::with_format;

/// How many rows are read at a time.
pub(super) const BATCH: usize = 64;

/// Records, each with its place and its text.
pub(super) type Batch<'a, T> = Vec<(usize, T, &'a [u8])>;

/// What ends a batch early.
pub(super) enum Stop<'a> {
    End,
    Bad {
        place: usize,
        raw: &'a [u8],
        cause: String,
    },
}

/// Gives `rows` all that `fill` reads, call after call.
#[inline(always)]
pub(super) fn in_batches<'a, T>(
    mut fill: impl FnMut(&mut Batch<'a, T>) -> Result<(), Stop<'a>>,
    date_format: Option<&Arc<str>>,
    rows: &mut impl Rows<T>,
) -> Result<(), Halt> {
    let mut batch = Batch::new();
    loop {
        let stop = with_format(date_format, || fill(&mut batch));
        for (place, record, raw) in batch.drain(..) {
            rows.record(place, record, raw)?;
        }
        match stop {
            Ok(()) => {}
            Err(Stop::Bad { place, raw, cause }) => rows.bad(place, raw, cause)?,
            Err(Stop::End) => return Ok(()),
        }
    }
}
