//! Pre-aggregation: a chunk's records, folded into one part for each key and pane.
//!
//! A part stands where its first record stood. Its pane cannot fire before the chunk's own
//! watermark passes it, and from then on nothing is folded into it, so the operator cannot tell
//! the difference.
//!
//! The keys stay from chunk to chunk, and each holds its latest parts itself. So the usual record
//! costs one lookup that succeeds, and touches nothing else.

use sync_wrapper::SyncWrapper;

use crate::Timestamp;

/// How many panes of one key can take records at once.
const WAYS: usize = 2;
const NO_PANE: u64 = u64::MAX;

/// A key's parts that can still take records, by pane modulo [`WAYS`].
///
/// The wrapper lets all partitions read the keys beside it, though `P` may not be `Sync`.
pub(super) struct Ways<P>(SyncWrapper<[Way<P>; WAYS]>);

struct Way<P> {
    pane: u64,
    /// Its place in [`Combiner::openings`].
    opening: u32,
    part: P,
}

impl<P> Ways<P> {
    pub(super) fn new(empty: impl Fn() -> P) -> Self {
        Self(SyncWrapper::new(std::array::from_fn(|_| Way {
            pane: NO_PANE,
            opening: 0,
            part: empty(),
        })))
    }

    #[inline(always)]
    fn get(&mut self, way: usize) -> &mut Way<P> {
        &mut self.0.get_mut()[way]
    }
}

/// What a part's first record was.
pub(super) struct Opening {
    pub(super) time: Timestamp,
    pub(super) index: u32,
    /// Its key's slot in the dictionary.
    pub(super) slot: u32,
}

enum Whereabouts<P> {
    InWay(usize),
    /// Another pane has taken its way.
    Here(P),
}

pub(super) struct Combiner<P> {
    openings: Vec<(Opening, Whereabouts<P>)>,
    /// The first pane that the chunk's watermark has not passed.
    pub(super) open_pane: u64,
}

impl<P> Combiner<P> {
    pub(super) fn new() -> Self {
        Self {
            openings: Vec::new(),
            open_pane: 0,
        }
    }

    /// The part that takes a key's records in `pane`, if it has one.
    #[inline(always)]
    pub(super) fn find<'a>(&self, ways: &'a mut Ways<P>, pane: u64) -> Option<&'a mut P> {
        let way = ways.get(pane as usize % WAYS);
        (way.pane == pane && pane >= self.open_pane).then_some(&mut way.part)
    }

    #[inline]
    pub(super) fn open(&mut self, ways: &mut Ways<P>, pane: u64, opening: Opening, part: P) {
        let way = pane as usize % WAYS;
        let old = std::mem::replace(
            ways.get(way),
            Way {
                pane,
                opening: self.openings.len() as u32,
                part,
            },
        );
        if old.pane != NO_PANE {
            self.openings[old.opening as usize].1 = Whereabouts::Here(old.part);
        }
        self.openings.push((opening, Whereabouts::InWay(way)));
    }

    /// Gives the openings in order, and is then ready for another chunk. Each comes with the
    /// means to take its part, given its key's ways and an empty part to leave there.
    pub(super) fn drain(
        &mut self,
    ) -> impl Iterator<Item = (Opening, impl FnOnce(&mut Ways<P>, P) -> P)> {
        self.open_pane = 0;
        self.openings.drain(..).map(|(opening, whereabouts)| {
            let take = move |ways: &mut Ways<P>, empty| match whereabouts {
                Whereabouts::Here(part) => part,
                Whereabouts::InWay(way) => {
                    ways.get(way).pane = NO_PANE;
                    std::mem::replace(&mut ways.get(way).part, empty)
                }
            };
            (opening, take)
        })
    }
}
