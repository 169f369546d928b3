//! A round of a source that is shared out in chunks.

use std::mem::replace;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::portion::Share;
use super::{Report, Rounds};
use crate::Error;
use crate::exec::dispatch::Playable;
use crate::exec::head::Head;
use crate::exec::head::reader::{Reader, in_context};
use crate::exec::{CACHED, Downstream, Pieces, Progress};
use crate::flow::{Halt, Push, Reject};
use crate::place::Origin;
use crate::source::{Next, Replay, Source};

/// So few records that their text is still in the cache when it is decoded.
const SMALL_CHUNK: usize = CACHED;

/// How many records a process wants in the next round, in chunks of about which size.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Bid {
    records: usize,
    size: usize,
    threads: usize,
}

impl Bid {
    pub(super) const FIRST: Self = Self {
        records: 1,
        size: 1,
        threads: 1,
    };

    fn share(self, factor: f64) -> Share {
        let records = (self.records as f64 * factor) as usize;
        // A lone chunk would be pushed directly, and not be pre-aggregated.
        let chunks = records
            .div_ceil(self.size)
            .next_multiple_of(self.threads)
            .max(2);
        Share {
            chunks,
            wanted: records.div_ceil(chunks).max(1),
        }
    }
}

impl<S: Source, D: Downstream<Result<S::Item, Reject>>> Head<S, D> {
    /// With one thread, many small chunks can fill one piece of about `size` records.
    fn fill_piece(&mut self, size: usize) -> Result<(Progress, D::Piece), Halt> {
        let (mut piece, rows_read, mut places) = (self.down.piece(), AtomicU64::new(0), 0);
        piece.start();
        let mut progress = Progress::Busy;
        while progress == Progress::Busy && places < size {
            match self.reader.read(SMALL_CHUNK, &rows_read)? {
                Next::Chunk(chunk) | Next::Urgent(chunk) => {
                    places += chunk.len();
                    piece.host(chunk)?;
                }
                Next::Pending => progress = Progress::Waiting,
                Next::End => progress = Progress::Done,
            }
        }
        piece.seal(places);
        self.reader.run.status().summary.records_in += rows_read.into_inner();
        Ok((progress, piece))
    }
}

impl<S: Replay, D: Downstream<Result<S::Item, Reject>>> Rounds<S, D> {
    /// It may leave its last piece to be absorbed after the reports. The last process stops reading
    /// when it has the others', and they would else wait while it absorbed its own.
    pub(super) fn read_chunks(
        &mut self,
        last_piece: &mut Option<D::Piece>,
    ) -> Result<Progress, Halt> {
        let (portion, started) = (&mut self.source.head.reader.source, Instant::now());
        let total = |of: fn(&Report) -> usize| self.reports.iter().map(of).sum();
        let remaining = self.reports.last().and_then(|last| last.remaining);
        let factor = self.taper.factor(
            total(|report| report.done),
            total(|report| report.next.records),
            remaining,
        );
        portion.deal(self.reports.iter().map(|report| report.next.share(factor)));
        let mut progress = Progress::Busy;
        while progress == Progress::Busy {
            last_piece
                .take()
                .map_or(Ok(()), |piece| self.source.head.down.absorb(piece))?;
            progress = match self.combining_size() {
                Some(size) if self.run.pool.threads() == 1 => {
                    let (progress, piece) = self.source.head.fill_piece(size.saturating_mul(8))?;
                    *last_piece = Some(piece);
                    progress
                }
                _ => self.source.head.read()?,
            };
        }
        let head = &self.source.head;
        let room = head
            .down
            .appetite()
            .step
            .min(replace(&mut self.room, usize::MAX));
        self.stride
            .took(started.elapsed(), head.reader.source.own(), room);
        Ok(if progress == Progress::Done {
            progress
        } else {
            Progress::Busy
        })
    }

    /// If pieces are being pre-aggregated for a crossing, how many records each should have at least.
    /// The larger they are, the less has to cross.
    fn combining_size(&self) -> Option<usize> {
        let (appetite, run) = (self.source.head.down.appetite(), &self.run);
        (appetite.pieces == Pieces::Pay
            && run.team().has_crossing.get()
            && run.tuning.chunk.is_none())
        .then_some(appetite.chunk)
    }

    pub(super) fn bid(&self) -> Bid {
        let (threads, records) = (self.run.pool.threads(), self.stride.next());
        let size = match self.combining_size() {
            Some(_) if threads == 1 => SMALL_CHUNK,
            size => size.unwrap_or(self.source.head.reader.source.wanted),
        };
        Bid {
            records,
            size,
            threads,
        }
    }

    /// Goes to where the last process has stopped, if that has said where.
    pub(super) fn leap(&mut self) -> Result<(), Error> {
        let Reader { source, lanes, .. } = &mut self.source.head.reader;
        let foothold = self
            .reports
            .last_mut()
            .and_then(|last| last.foothold.take());
        let Some((foothold, source)) = foothold.zip(source.leaper()) else {
            return Ok(());
        };
        let mut ended = Origin::NONE;
        let next = lanes[0].as_mut().unwrap_or(&mut ended);
        in_context(&self.run, 0, 1, next, |cx| source.leap(foothold, cx))
    }
}
