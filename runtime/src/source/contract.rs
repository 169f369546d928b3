//! What a source and the engine promise each other.

use std::fmt;
use std::path::PathBuf;
use std::task::Waker;
use std::time::Instant;

use crate::flow::{Halt, Meta, Push, Reject};
use crate::place::{Inputs, Origin};
use crate::{Error, Timestamp};

/// The head of a pipeline. It hands out chunks in order, on the calling thread; the engine
/// decodes them on any thread.
///
/// ```
/// use fuseline::prelude::*;
/// use fuseline::source::{Next, SourceContext};
/// use fuseline::{Error, Source};
///
/// struct Pages(Vec<Vec<u32>>);
///
/// impl Source for Pages {
///     type Item = u32;
///     type Chunk = Vec<u32>;
///
///     fn is_live(&self) -> bool {
///         false
///     }
///
///     fn next_chunk(&mut self, _: &mut SourceContext<'_>) -> Result<Next<Vec<u32>>, Error> {
///         Ok(self.0.pop().map_or(Next::End, Next::Chunk))
///     }
/// }
///
/// assert_eq!(pipeline!(Pages(vec![vec![3], vec![1, 2]])).collect()?, [1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub trait Source {
    /// The records that it gives.
    type Item;
    /// A run of records that are not yet decoded. A `Vec` of records is one.
    type Chunk: Chunk<Item = Self::Item>;

    /// Whether it is several sequences side by side, as the partitions of a topic are. Each such
    /// *lane* has its own watermark, and they are merged as the inputs of a `union` are.
    const HAS_LANES: bool = false;

    /// With lanes: called once, before the first chunk, for their names. [`next_chunk`] is then
    /// asked for one [lane](SourceContext::lane) at a time, and its answer is that lane's.
    ///
    /// [`next_chunk`]: Self::next_chunk
    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        Ok(vec![self.describe()])
    }

    /// Whether more may always come. Without a `max_delay`, a finite source may be in any order
    /// and a live one is taken to be in order. Asked once, before the first chunk.
    fn is_live(&self) -> bool;

    /// Gives the next chunk. This should not block: return [`Next::Pending`] instead, so that
    /// timers fire and `Control` is heard.
    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error>;

    /// Called once, when `Control::finish` ends the input early. A source that has taken records
    /// from the outside and not yet given them returns `true`, and is then read to its
    /// [`Next::End`].
    fn finish(&mut self) -> bool {
        false
    }

    /// How much of the input is still to come, in any unit, if that is known. `.progress()` asks
    /// before each chunk, and takes the largest answer as the whole.
    fn remaining(&self) -> Option<u64> {
        None
    }

    /// The files that it will read. A run that would write one of them is refused.
    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// How `.explain()` names it.
    fn describe(&self) -> String {
        "source".into()
    }
}

/// A source's answer when it is asked for a chunk. [`Source`] has an example.
#[derive(Debug)]
pub enum Next<C> {
    /// The next chunk.
    Chunk(C),
    /// The next chunk, whose results must reach the sink before the source is asked again,
    /// because that call may block.
    Urgent(C),
    /// Nothing yet. The source has arranged for [`SourceContext::waker`] to be woken, or has
    /// called [`SourceContext::wake_at`].
    Pending,
    /// There will be no more.
    End,
}

/// A run of records from a [`Source`]. One that holds raw input is parsed on all threads.
///
/// ```
/// use fuseline::prelude::*;
/// use fuseline::source::{Chunk, Next, Rows, SourceContext};
/// use fuseline::{Error, Halt, Source};
///
/// struct Words(Vec<&'static str>);
///
/// impl Chunk for Words {
///     type Item = u32;
///
///     fn places(&self) -> usize {
///         self.0.len()
///     }
///
///     fn decode(self, rows: &mut impl Rows<u32>) -> Result<(), Halt> {
///         self.0.iter().enumerate().try_for_each(|(place, word)| match word.parse() {
///             Ok(number) => rows.record(place, number, word.as_bytes()),
///             Err(cause) => rows.bad(place, word.as_bytes(), cause),
///         })
///     }
/// }
///
/// struct Note(Option<Words>);
///
/// impl Source for Note {
///     type Item = u32;
///     type Chunk = Words;
///
///     fn is_live(&self) -> bool {
///         false
///     }
///
///     fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Words>, Error> {
///         let Some(words) = self.0.take() else { return Ok(Next::End) };
///         cx.begin("the note", "word");
///         Ok(Next::Chunk(words))
///     }
/// }
///
/// let error = pipeline!(Note(Some(Words(vec!["1", "two"])))).collect().unwrap_err();
/// assert!(error.to_string().starts_with("the note, word 2: invalid digit"));
/// ```
pub trait Chunk: Send {
    /// The records that it holds.
    type Item;

    /// How many places (lines, rows or offsets) of the input it covers.
    fn places(&self) -> usize;

    /// Gives each record to `rows`, in order.
    fn decode(self, rows: &mut impl Rows<Self::Item>) -> Result<(), Halt>;
}

/// Takes what a [`Chunk`] decodes. `place` counts from the chunk's first place, which is 0.
/// [`Chunk`] has an example.
pub trait Rows<T> {
    /// Takes a record. `raw` is its text, if it has any, for a later stage that finds it bad.
    fn record(&mut self, place: usize, record: T, raw: &[u8]) -> Result<(), Halt>;

    /// Takes a row that cannot be read. That ends the run unless `on_error` follows the source.
    fn bad(&mut self, place: usize, raw: &[u8], cause: impl fmt::Display) -> Result<(), Halt>;

    /// Takes all of a chunk's records, one to a place.
    fn records(&mut self, records: impl Iterator<Item = T>) -> Result<(), Halt>;
}

impl<T: Send> Chunk for Vec<T> {
    type Item = T;

    fn places(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn decode(self, rows: &mut impl Rows<T>) -> Result<(), Halt> {
        rows.records(self.into_iter())
    }
}

/// What a [`Source`] can ask and tell while it makes a chunk. [`Chunk`] has an example.
pub struct SourceContext<'a> {
    pub(crate) wanted: usize,
    /// On a cluster, a chunk that pre-aggregates well counts for more than one that stays in the cache.
    pub(crate) may_outgrow_cache: bool,
    pub(crate) lane: usize,
    pub(crate) waker: &'a Waker,
    pub(crate) deadline: &'a mut Option<Instant>,
    pub(crate) inputs: &'a Inputs,
    /// The origin of the next chunk's first place.
    pub(crate) next: &'a mut Origin,
}

impl SourceContext<'_> {
    /// About how many records the chunk should hold. Never wait to fill it.
    pub fn wanted(&self) -> usize {
        // Only a source whose chunks take no memory gains by more.
        self.wanted.min(1 << 18)
    }

    /// The lane that the chunk should come from, if the source [has lanes](Source::HAS_LANES).
    /// Places are counted for each lane apart.
    pub fn lane(&self) -> usize {
        self.lane
    }

    /// Wake this when a source that answered [`Next::Pending`] has more.
    pub fn waker(&self) -> &Waker {
        self.waker
    }

    /// Asks to be read again by `deadline`, for a source that has to poll.
    pub fn wake_at(&mut self, deadline: Instant) {
        *self.deadline = Some(self.deadline.map_or(deadline, |other| other.min(deadline)));
    }

    /// Says that the next chunk starts the input `name`, whose places are counted in `unit`s
    /// from 1. Until this is called, errors speak of "record 1", "record 2" and so on.
    pub fn begin(&mut self, name: &str, unit: &str) {
        event!(DEBUG, input = name, "input opened");
        *self.next = self.inputs.reopen(*self.next, name, unit).offset(1);
    }

    /// Says that the next chunk starts at the place `number` of the current input.
    pub fn seek(&mut self, number: u64) {
        *self.next = self.next.with_number(number);
    }

    /// Passes over places that are in no chunk, such as a header.
    pub fn skip(&mut self, places: u64) {
        *self.next = self.next.offset(places);
    }
}

/// Pushes a chunk's rows into the pipeline.
pub(crate) struct Decoded<'a, P> {
    pub(crate) first: Origin,
    pub(crate) places: usize,
    /// The rows so far.
    pub(crate) count: u64,
    pub(crate) out: &'a mut P,
}

impl<T, P: Push<Result<T, Reject>>> Rows<T> for Decoded<'_, P> {
    #[inline(always)]
    fn record(&mut self, place: usize, record: T, raw: &[u8]) -> Result<(), Halt> {
        self.count += 1;
        let (time, origin) = (Timestamp::MIN, self.first.offset(place as u64));
        self.out.record(Ok(record), Meta { time, origin, raw })
    }

    /// Inline, since a call that took `self` would keep every stage's stand-in out of registers.
    #[inline(always)]
    fn bad(&mut self, place: usize, raw: &[u8], cause: impl fmt::Display) -> Result<(), Halt> {
        self.count += 1;
        let meta = Meta::new(Timestamp::MIN, self.first.offset(place as u64));
        self.out.record(Err(Reject::new(raw, cause)), meta)
    }

    #[inline(always)]
    fn records(&mut self, records: impl Iterator<Item = T>) -> Result<(), Halt> {
        self.count += self.places as u64;
        let first = self.first;
        let meta = move |place| Meta::new(Timestamp::MIN, first.offset(place as u64));
        self.out.extend(
            records
                .enumerate()
                .map(|(place, record)| (Ok(record), meta(place))),
        )
    }
}
