//! Pre-aggregation: a chunk's records, gathered into a [`Pane`] for each stretch of time.
//!
//! A pane stands where its first record stood. It cannot fire before the chunk's own watermark passes
//! it, and from then on nothing is put into it, so the operator cannot tell the difference.
//!
//! A pane is *whole* if it has all its records. The chunk's first record is not late, or the run ends
//! there. That bounds the watermark so far, and with it the newest time so far, so no earlier chunk
//! has a record for the panes after that. A whole pane that is a window of its own need not leave
//! the thread at all: it is fired here.

use std::convert::Infallible;
use std::mem::needs_drop;

use super::Shared;
use super::contents::partition_of;
use super::pane::{NO_PANE, Pane};
use crate::Timestamp;
use crate::flow::Flow;
use crate::operator::{Hasher, Key, Operator, Output};
use crate::radix::Groups;

/// How many panes can take records at once.
const WAYS: usize = 128;
/// How many panes a chunk may leave to the partitions. The records for any more are scattered.
const MOST_PANES: usize = 256;

/// The records that may be late, or touch a window that has just fired. See [`Operator::LATE_IN_OPEN_PANES`].
struct Doubt {
    /// The time of the chunk's earliest record. It is not late, so earlier chunks left the watermark before it.
    earliest: Timestamp,
    /// The chunk's own.
    watermark: Timestamp,
    /// Later records are beyond doubt.
    until: Timestamp,
}

impl Doubt {
    const ALL: Self = Self {
        earliest: Timestamp::MAX,
        watermark: Timestamp::MIN,
        until: Timestamp::MAX,
    };

    fn new(earliest: Timestamp, watermark: Timestamp) -> Self {
        Self {
            earliest,
            watermark,
            until: earliest.max(watermark.plus(1)),
        }
    }
}

pub(super) struct Combiner<K, O: Operator<K>> {
    /// The panes that are taking records, by number modulo [`WAYS`].
    ways: [Pane<K, O>; WAYS],
    /// The number of each, in order.
    open: Vec<u64>,
    /// For the partitions, in order of position.
    closed: Vec<Pane<K, O>>,
    /// Emptied, and kept for their memory.
    spare: Vec<Pane<K, O>>,
    /// Fires the whole panes, and is empty in between.
    state: O::State,
    groups: Groups<O::In>,
    /// No earlier pane may take records.
    first_open: u64,
    /// The panes from this one on are whole.
    first_whole: u64,
    doubt: Doubt,
    has_begun: bool,
    has_fired: bool,
}

impl<K: Key, O: Operator<K>> Combiner<K, O> {
    const FIRES_GROUPS: bool = !O::MERGES_PARTS && !O::LISTS_POSITIONS && needs_drop::<O::Part>();

    #[inline(never)]
    pub(super) fn new(operator: &O) -> Box<Self> {
        Box::new(Self {
            ways: std::array::from_fn(|_| Pane::default()),
            open: Vec::new(),
            closed: Vec::new(),
            spare: Vec::new(),
            state: operator.state(Timestamp::MIN),
            groups: Groups::default(),
            first_open: 0,
            first_whole: NO_PANE,
            doubt: Doubt::ALL,
            has_begun: false,
            has_fired: false,
        })
    }

    /// Whether the pane `number` is open, and may take its record at `time`.
    #[inline(always)]
    pub(super) fn takes(&self, number: u64, time: Timestamp) -> bool {
        self.ways[number as usize % WAYS].number == number && self.is_clear(time)
    }

    #[inline(always)]
    fn is_clear(&self, time: Timestamp) -> bool {
        !O::LATE_IN_OPEN_PANES || time > self.doubt.until
    }

    /// An open pane, and the state that gives new parts.
    #[inline(always)]
    pub(super) fn pane(&mut self, number: u64) -> (&mut Pane<K, O>, &mut O::State) {
        (&mut self.ways[number as usize % WAYS], &mut self.state)
    }

    /// Opens the pane of the record at `time` and `index`. If it cannot, the record must be scattered.
    pub(super) fn open<B>(
        &mut self,
        shared: &Shared<B, K, O>,
        time: Timestamp,
        index: u32,
    ) -> bool {
        let operator = &shared.operator;
        if !std::mem::replace(&mut self.has_begun, true)
            && let Some(lead) = shared.lead
        {
            let newest_so_far = operator.grain(time.minus(1)).plus(lead);
            self.first_whole = operator.pane(newest_so_far).saturating_add(1);
        }
        if !self.is_clear(time) {
            self.doubt = Doubt::new(self.doubt.earliest.min(time), self.doubt.watermark);
            return false;
        }
        let number = operator.pane(time);
        let rival = self.ways[number as usize % WAYS].number;
        if number >= self.first_open && rival != NO_PANE {
            self.break_up(rival);
            self.open.retain(|&open| open != rival);
            self.close(rival).file(&mut self.closed);
        }
        if number < self.first_open || self.closed.len() >= MOST_PANES {
            self.break_up(number);
            return false;
        }
        self.open
            .insert(self.open.partition_point(|&open| open < number), number);
        let pane = self.spare.pop().unwrap_or_default();
        self.ways[number as usize % WAYS] = pane.open(number, time, index);
        true
    }

    /// Notes that the partitions will have records of a pane. The panes that are fired here must
    /// follow each other, since their results go down as one.
    fn break_up(&mut self, number: u64) {
        self.first_whole = match self.has_fired {
            true => NO_PANE,
            false => self.first_whole.max(number + 1),
        };
    }

    fn close(&mut self, number: u64) -> Pane<K, O> {
        std::mem::take(&mut self.ways[number as usize % WAYS])
    }

    /// Closes the earliest pane, if it is before `number`.
    fn close_first(&mut self, number: u64) -> Option<Pane<K, O>> {
        self.first_open = self.first_open.max(number);
        let first = *self.open.first().filter(|&&first| first < number)?;
        self.open.remove(0);
        Some(self.close(first))
    }

    /// Closes the panes that `watermark` completes.
    pub(super) fn pass(&mut self, operator: &O, watermark: Timestamp) {
        self.doubt = Doubt::new(self.doubt.earliest, watermark);
        self.close_before(operator.pane(watermark.plus(1)));
    }

    /// Closes the panes before `number` for the rest of the chunk, and leaves them to the partitions.
    #[inline(never)]
    fn close_before(&mut self, number: u64) {
        while let Some(mut pane) = self.close_first(number) {
            if let Some(next) = self.spare.last_mut() {
                pane.pass_index_to(next);
            }
            pane.file(&mut self.closed);
        }
    }

    /// Closes the panes that `watermark` completes, and fires those that are whole.
    pub(super) fn fire(
        &mut self,
        operator: &O,
        watermark: Timestamp,
        out: &mut impl Output<K, O::Out>,
    ) -> Flow {
        let number = operator.pane(watermark.plus(1));
        self.close_before(number.min(self.first_whole));
        if number <= self.first_whole {
            return Ok(());
        }
        self.has_fired = true;
        let mut flow = Ok(());
        while let Some(mut pane) = self.close_first(number) {
            if !Self::FIRES_GROUPS {
                pane.hand_over(operator, &mut self.state, 0);
            } else if flow.is_ok() {
                flow = pane.fire_groups(
                    (operator, &mut self.state),
                    &mut self.groups,
                    watermark,
                    out,
                );
            }
            // Something is left only if the run is about to fail.
            pane.clear();
            self.spare.push(pane);
        }
        if Self::FIRES_GROUPS {
            flow
        } else {
            operator.advance(&mut self.state, watermark, out)
        }
    }

    pub(super) fn has_fired(&self) -> bool {
        self.has_fired
    }

    /// Ends the chunk, and gives `each` its panes, cut up for `lanes` partitions. The first
    /// of a pane's cuts has all its records to its name.
    pub(super) fn finish(&mut self, lanes: usize, mut each: impl FnMut(usize, Pane<K, O>)) {
        self.close_before(NO_PANE);
        (self.first_open, self.first_whole, self.doubt) = (0, NO_PANE, Doubt::ALL);
        (self.has_begun, self.has_fired) = (false, false);

        // Lists are made only for one partition.
        if lanes == 1 || !O::MERGES_PARTS {
            return self.closed.drain(..).for_each(|pane| each(0, pane));
        }
        let (hasher, mut cuts) = (Hasher::default(), Vec::from_iter((0..lanes).map(|_| None)));
        for mut pane in self.closed.drain(..) {
            let Ok(()) = pane.parts.drain::<Infallible>(|key, (index, part)| {
                let lane = partition_of(hasher.hash_one(key), lanes);
                let cut = cuts[lane].get_or_insert_with(|| {
                    let mut cut = self.spare.pop().unwrap_or_default().open(
                        pane.number,
                        pane.time,
                        index as u32,
                    );
                    cut.records = std::mem::take(&mut pane.records);
                    cut
                });
                cut.parts.push(key, (index, part));
                Ok(())
            });
            self.spare.push(pane);
            for (lane, cut) in cuts.iter_mut().enumerate() {
                cut.take().into_iter().for_each(|cut| each(lane, cut));
            }
        }
    }

    /// Takes back panes that have been emptied.
    pub(super) fn recycle(&mut self, panes: impl Iterator<Item = Pane<K, O>>) {
        self.spare.extend(panes);
    }
}
