//! Asks a source for chunks, and numbers them.

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;
use crate::exec::Run;
use crate::exec::dispatch::Playable;
use crate::flow::{Flow, Play, Push, Reject};
use crate::place::Origin;
use crate::source::{Chunk, Decoded, Next, Source, SourceContext};

pub(super) struct Reader<S> {
    pub(super) source: S,
    pub(super) run: Rc<Run>,
    /// For each lane, the origin of its next chunk; `None` once it has ended.
    pub(super) lanes: Vec<Option<Origin>>,
    last_lane: usize,
    /// The most that the source has said remains, in its own unit.
    size: u64,
    pub(super) is_live: bool,
    is_finishing: bool,
    #[cfg(feature = "progress")]
    number_in_bar: Option<usize>,
}

/// A source's chunk, and where it stands.
pub(super) struct Placed<'a, C> {
    chunk: C,
    first: Origin,
    rows_read: &'a AtomicU64,
}

impl<C: Chunk> Playable<Result<C::Item, Reject>> for Placed<'_, C> {
    fn len(&self) -> usize {
        self.chunk.places()
    }
}

impl<C: Chunk> Play<Result<C::Item, Reject>> for Placed<'_, C> {
    #[inline(always)]
    fn play(self, out: &mut impl Push<Result<C::Item, Reject>>) -> Flow {
        let mut rows = Decoded {
            first: self.first,
            places: self.chunk.places(),
            count: 0,
            out,
        };
        let flow = self.chunk.decode(&mut rows);
        self.rows_read.fetch_add(rows.count, Ordering::Relaxed);
        flow
    }
}

/// Lets a source `act` on a lane whose next chunk starts at `next`.
pub(super) fn in_context<T>(
    run: &Run,
    lane: usize,
    wanted: usize,
    next: &mut Origin,
    act: impl FnOnce(&mut SourceContext<'_>) -> T,
) -> T {
    let mut deadline = run.deadline.get();
    let answer = act(&mut SourceContext {
        wanted,
        may_outgrow_cache: false,
        lane,
        waker: &run.waker,
        deadline: &mut deadline,
        inputs: &run.inputs,
        next,
    });
    run.deadline.set(deadline);
    answer
}

impl<S: Source> Reader<S> {
    pub(super) fn new(source: S, lanes: usize, is_live: bool, run: &Rc<Run>) -> Self {
        let lanes = (0..lanes)
            .map(|_| Some(run.inputs.register("", "record").offset(1)))
            .collect();
        Self {
            source,
            run: Rc::clone(run),
            lanes,
            last_lane: 0,
            size: 0,
            is_live,
            is_finishing: false,
            #[cfg(feature = "progress")]
            number_in_bar: run.bar.as_ref().map(|bar| bar.add_source()),
        }
    }

    /// The next chunk of one lane. Playing it adds to `rows_read`.
    pub(super) fn read_lane<'a>(
        &mut self,
        lane: usize,
        wanted: usize,
        rows_read: &'a AtomicU64,
    ) -> Result<Next<Placed<'a, S::Chunk>>, Error> {
        if !self.is_finishing && self.run.is_finishing() {
            self.is_finishing = true;
            if !self.source.finish() {
                self.lanes.fill(None);
            }
        }
        let remaining = self.source.remaining();
        if let Some(left) = remaining {
            self.size = self.size.max(left);
            self.run
                .to_come
                .set(left as f64 / (self.size - left).max(1) as f64);
        }
        #[cfg(feature = "progress")]
        if let Some((bar, number)) = self.run.bar.as_ref().zip(self.number_in_bar) {
            bar.note(number, remaining);
        }
        let Some(next) = &mut self.lanes[lane] else {
            return Ok(Next::End);
        };
        let answer = in_context(&self.run, lane, wanted, next, |cx| {
            self.source.next_chunk(cx)
        });
        let mut place = |chunk: S::Chunk| {
            let first = std::mem::replace(next, next.offset(chunk.places() as u64));
            Placed {
                chunk,
                first,
                rows_read,
            }
        };
        Ok(match answer? {
            Next::Chunk(chunk) => Next::Chunk(place(chunk)),
            Next::Urgent(chunk) => Next::Urgent(place(chunk)),
            Next::Pending => Next::Pending,
            Next::End => {
                self.lanes[lane] = None;
                Next::End
            }
        })
    }

    /// The next chunk, when no watermarks order the lanes: finite ones are read one after the
    /// other, and live ones in turn.
    pub(super) fn read<'a>(
        &mut self,
        wanted: usize,
        rows_read: &'a AtomicU64,
    ) -> Result<Next<Placed<'a, S::Chunk>>, Error> {
        if !S::HAS_LANES {
            return self.read_lane(0, wanted, rows_read);
        }
        let (count, first) = (
            self.lanes.len(),
            if self.is_live { self.last_lane + 1 } else { 0 },
        );
        let mut nothing = Next::End;
        for lane in (first..first + count).map(|lane| lane % count) {
            match self.read_lane(lane, wanted, rows_read)? {
                Next::End => {}
                Next::Pending if self.is_live => nothing = Next::Pending,
                answer => {
                    self.last_lane = lane;
                    return Ok(answer);
                }
            }
        }
        Ok(nothing)
    }
}
