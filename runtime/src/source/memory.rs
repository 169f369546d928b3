//! Sources whose records are already in memory, or come from an iterator.

use super::{Chunk, Next, Rows, Source, SourceContext};
use crate::hints::fetch;
use crate::{Error, Halt};

/// How far a collection or an iterator has been read.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Counted {
    pub(super) taken: usize,
    pub(super) has_ended: bool,
}

impl Counted {
    #[inline]
    fn add(&mut self, chunk: usize) {
        self.taken += chunk;
        self.has_ended = chunk == 0;
    }
}

/// A slice, whose records are references into it.
#[derive(Debug)]
pub struct Slice<'a, T> {
    pub(super) rest: &'a [T],
    pub(super) count: Counted,
}

impl<'a, T> Slice<'a, T> {
    /// Gives `records`.
    pub fn new(records: &'a [T]) -> Self {
        Self {
            rest: records,
            count: Counted::default(),
        }
    }
}

impl<'a, T: Sync> Source for Slice<'a, T> {
    type Item = &'a T;
    type Chunk = &'a [T];

    fn is_live(&self) -> bool {
        false
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<&'a [T]>, Error> {
        let chunk;
        (chunk, self.rest) = self.rest.split_at(cx.wanted.min(self.rest.len()));
        self.count.add(chunk.len());
        Ok(if chunk.is_empty() {
            Next::End
        } else {
            Next::Chunk(chunk)
        })
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.rest.len() as u64)
    }

    fn describe(&self) -> String {
        "slice".into()
    }
}

impl<'a, T: Sync> Chunk for &'a [T] {
    type Item = &'a T;

    fn places(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn decode(self, rows: &mut impl Rows<&'a T>) -> Result<(), Halt> {
        // The processor's own prefetcher stops at each page. Smaller records may be vectorized.
        let read_ahead = |record: &&T| {
            if size_of::<T>() >= 16 {
                fetch(std::ptr::from_ref(*record).wrapping_byte_add(2048));
            }
        };
        rows.records(self.iter().inspect(read_ahead))
    }
}

/// An iterator, which is pulled on the calling thread.
#[derive(Debug)]
pub struct Pulled<I> {
    pub(super) records: std::iter::Fuse<I>,
    pub(super) is_live: bool,
    pub(super) count: Counted,
}

impl<I: Iterator> Pulled<I> {
    /// It is live unless its `size_hint` has an upper bound.
    pub fn new(records: I) -> Self {
        Self {
            is_live: records.size_hint().1.is_none(),
            records: records.fuse(),
            count: Counted::default(),
        }
    }
}

impl<I: Iterator<Item: Send>> Source for Pulled<I> {
    type Item = I::Item;
    type Chunk = Vec<I::Item>;

    fn is_live(&self) -> bool {
        self.is_live
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error> {
        // A live iterator may block in `next`, and no record may wait for that.
        let wanted = if self.is_live { 1 } else { cx.wanted() };
        let chunk: Vec<_> = self.records.by_ref().take(wanted).collect();
        self.count.add(chunk.len());
        Ok(match chunk {
            _ if chunk.is_empty() => Next::End,
            _ if self.is_live => Next::Urgent(chunk),
            _ => Next::Chunk(chunk),
        })
    }

    fn remaining(&self) -> Option<u64> {
        self.records.size_hint().1.map(|left| left as u64)
    }

    fn describe(&self) -> String {
        "iterator".into()
    }
}
