//! When pieces combine, and how large they are then. Neither changes the output.

use std::mem::needs_drop;

use crate::exec::{Ahead, Appetite, CACHED, Run, Strategy};
use crate::operator::Operator;

/// Combining is given up after this many records in a row of which it left the partitions over two
/// thirds to take one by one.
const POOR_RECORDS: usize = 8 * CACHED;
/// Or over this many of one piece, whose tables then do not fit the cache.
const MOST_ROWS: usize = 1 << 18;
/// More than this many cost more each. They are not risked on one thread, for parts that own memory, or
/// once it has been given up.
const FEW_ROWS: usize = 1 << 15;
/// A pane costs a partition about as much as this many rows.
const ROWS_IN_A_PANE: usize = 16;
const FIRST_CHUNK: usize = 4 * CACHED;
/// A piece should have this many records for each part that it leaves them.
const RECORDS_PER_PART: usize = 48;
/// And this many for each record in its edge.
const RECORDS_PER_EDGE: f64 = 16.0;
/// Firing panes pays if no more records than this fall in a chunk's *edge*, before its first whole pane.
const MOST_AT_EDGE: f64 = 250_000.0;
/// The most memory that the lists which a piece leaves should take.
const LIST_BYTES: usize = 8 << 20;
const LARGEST_LISTED: usize = 96;
/// The results of a piece may outgrow a chunk of the next stage so many times.
const RESULT_CHUNKS: usize = 16;

/// What a piece has made of its records.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub(super) records: usize,
    pub(super) parts: usize,
    pub(super) panes: usize,
    /// Those of the panes that it has fired itself.
    pub(super) results: usize,
    /// The rows and parts that the partitions had to take one by one.
    pub(super) rows: usize,
    /// How many of those were records that no pane could take.
    pub(super) scattered: usize,
    /// The panes that it did not fire itself.
    pub(super) panes_left: usize,
}

/// About how many keys there are, if `records` have shown `keys` of them.
fn all_keys(keys: usize, records: usize) -> usize {
    let unrepeated = (keys as f64 / records as f64).min(1.0);
    (keys as f64 / (1.0 - unrepeated * unrepeated)) as usize
}

pub(super) struct Combining {
    may_combine: bool,
    /// Lists cannot be cut up for several partitions.
    makes_lists: bool,

    /// Whether each part gives its result at once.
    parts_are_results: bool,
    most_rows: usize,
    /// The most records that a piece should leave the partitions.
    most_left: usize,
    /// How many pieces to scatter before combining is tried again, and how many the next time.
    pause: usize,
    next_pause: usize,
    poor_records: usize,
    /// The records that a piece should have, to shrink well and to have a small edge.
    to_shrink: usize,
    /// Zero while edges are too large.
    to_span: usize,
    /// Records, and how often they have moved the watermark by the length of an edge.
    pace: (usize, f64),
    /// Set if a piece may fire panes, to the most results that it should have.
    most_results: Option<usize>,
    /// The records that would give so many.
    largest_chunk: usize,
}

impl Combining {
    /// `down` is the next stage's. If it heeds watermarks, results cannot go to it in one piece.
    pub(super) fn new<K, O: Operator<K>>(
        operator: &O,
        lead: Option<i64>,
        down: Appetite,
        run: &Run,
    ) -> Self {
        // A list costs more than it saves if its records are large. On one thread it pays only by letting
        // parts that own memory be filled key by key.
        let pays_alone = !O::LISTS_POSITIONS && needs_drop::<O::Part>() && size_of::<K>() > 0;
        let lists_pay =
            size_of::<O::In>() <= LARGEST_LISTED && (pays_alone || run.pool.threads() > 1);
        let is_worth_it = O::MERGES_PARTS || lists_pay || run.tuning.strategy.is_some();
        let may_fire = O::PANES_STAND_ALONE
            && lead.is_some()
            && !down.watermarks
            && down.ahead == Ahead::Other;
        Self {
            may_combine: O::MAY_COMBINE && operator.combines() && is_worth_it,
            makes_lists: !O::MERGES_PARTS,
            most_rows: if run.pool.threads() == 1 || needs_drop::<O::Part>() {
                FEW_ROWS
            } else {
                MOST_ROWS
            },

            parts_are_results: operator.overlap() == 1,
            most_left: if O::MERGES_PARTS {
                usize::MAX
            } else {
                LIST_BYTES / size_of::<(u32, O::In)>()
            },
            pause: 0,
            next_pause: 256,
            poor_records: 0,
            to_shrink: FIRST_CHUNK,
            to_span: 0,
            pace: (0, 0.0),
            most_results: may_fire.then(|| down.chunk.saturating_mul(RESULT_CHUNKS)),
            largest_chunk: usize::MAX,
        }
    }

    pub(super) fn may_fire(&self) -> bool {
        self.most_results.is_some()
    }

    fn can_combine(&self, has_one_partition: bool) -> bool {
        self.may_combine && (has_one_partition || !self.makes_lists)
    }

    /// The most records that a piece should have, if pieces combine just now.
    pub(super) fn chunk(&self, has_one_partition: bool) -> Option<usize> {
        let chunk = self
            .to_shrink
            .min(self.most_left)
            .max(self.to_span)
            .min(self.largest_chunk);
        (self.can_combine(has_one_partition) && self.pause == 0).then_some(chunk.max(CACHED))
    }

    /// Whether the next piece should combine.
    pub(super) fn next(&mut self, has_one_partition: bool, run: &Run) -> bool {
        let is_wanted = match run.tuning.strategy {
            None => self.pause == 0,
            Some(strategy) => strategy == Strategy::Combine || run.roll(2) == Some(0),
        };
        self.pause = match self.pause {
            // After a pause, one piece tries. Its verdict may come many pieces later.
            0 if self.poor_records >= POOR_RECORDS => self.longer_pause(),
            pause => pause.saturating_sub(1),
        };
        is_wanted && self.can_combine(has_one_partition)
    }

    /// Notes that a piece has combined.
    pub(super) fn combined(&mut self, load: Load) {
        self.limit_results(load);
        let records = load.records;
        let rows = load.rows + ROWS_IN_A_PANE * load.panes_left;
        // Results that wait in a piece cost more than it saves.
        let cost = if self.parts_are_results {
            rows.max(load.parts)
        } else {
            rows
        };
        let shrinks =
            cost * 3 <= records * 2 && rows <= self.most_rows.min(FEW_ROWS.max(records / 4));
        // A larger piece may do better.
        let promises = all_keys(cost, records) <= self.most_rows && load.scattered <= records / 4;
        if shrinks || promises {
            self.to_shrink =
                (all_keys(rows, records) * RECORDS_PER_PART).max(self.to_shrink / 4 * 3);
        }
        if shrinks {
            (self.poor_records, self.pause) = (0, 0);
        } else if self.poor_records < POOR_RECORDS {
            self.poor_records += if promises {
                (records / 8).min(CACHED / 2)
            } else {
                records
            };
            if self.poor_records >= POOR_RECORDS {
                self.pause = self.longer_pause();
            }
        }
    }

    fn longer_pause(&mut self) -> usize {
        self.to_shrink = self.to_shrink.min(4 * FIRST_CHUNK);
        self.most_rows = FEW_ROWS;
        let longer = (self.next_pause * 4).min(1 << 12);
        std::mem::replace(&mut self.next_pause, longer)
    }

    fn limit_results(&mut self, load: Load) {
        // If a piece spans several panes, a longer one would have a result for each part.
        if let Some(most) = self
            .most_results
            .filter(|_| load.results > 0 || load.panes > 2)
        {
            self.largest_chunk = load.records.saturating_mul(most) / load.results.max(load.parts);
        }
    }

    /// Notes that `records` have moved the watermark by `edges` times the length of an edge, and
    /// that the stage has had `so_far` in all.
    pub(super) fn moved(&mut self, records: usize, edges: f64, so_far: usize, run: &Run) {
        self.pace = (self.pace.0 + records, self.pace.1 + edges);
        if self.pace.0 < 4 * CACHED {
            return;
        }
        let (records, edges) = std::mem::take(&mut self.pace);
        let at_edge = records as f64 / edges;
        // Every thread needs a few chunks, each several edges long.
        let fair_edge = so_far as f64 * run.to_come.get() / (8 * run.pool.threads()) as f64;
        let most = MOST_AT_EDGE.min(self.most_left as f64 / 2.0);
        // Once it pays, it takes a clear change to end that.
        let most = if self.to_span > 0 {
            2.0 * most
        } else {
            most.min(fair_edge)
        };
        self.to_span = match at_edge <= most {
            true => ((at_edge * RECORDS_PER_EDGE) as usize).max(16 * CACHED),
            false => 0,
        };
    }
}
