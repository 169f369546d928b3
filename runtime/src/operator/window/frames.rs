use crate::flow::Flow;
use crate::operator::sorted::Sorted;
use crate::operator::table::Table;
use crate::operator::{Hasher, Key, Soon};
use crate::{Timestamp, Window};

/// How many windows are found without a search. A power of two.
const RECENT: usize = 256;

/// One window, for all keys.
#[repr(align(64))]
pub struct Frame<K, C> {
    pub(super) window: Window,
    /// Each key's rank and cell, in order of rank.
    pub(super) cells: Table<K, (u64, C)>,
}

/// The windows that hold records, by their ends. An empty window costs nothing.
pub struct Frames<K, C> {
    frames: Vec<Frame<K, C>>,
    by_last: Sorted<Timestamp, usize>,
    /// Frames that have closed. Their tables are used again.
    free: Vec<usize>,
    /// Guesses at a window's frame, by the window's number. A frame's own bounds confirm them.
    recent: [u32; RECENT],
    cells: usize,
    /// With it, a key can be hashed before its frame is known.
    hasher: Hasher,
}

const NO_TIME: Window = Window {
    start: Timestamp::MAX,
    end: Timestamp::MIN,
};

impl<K: Key, C> Frames<K, C> {
    pub(super) fn new() -> Self {
        Self {
            frames: Vec::new(),
            by_last: Sorted::default(),
            free: Vec::new(),
            recent: [0; RECENT],
            cells: 0,
            hasher: Hasher::default(),
        }
    }

    /// The frame that was last used for `number`, if it holds `time`.
    #[inline(always)]
    pub(super) fn recent(&self, number: u64, time: Timestamp) -> Option<usize> {
        let index = self.recent[number as usize % RECENT] as usize;
        self.frames
            .get(index)?
            .window
            .contains(time)
            .then_some(index)
    }

    pub(super) fn remember(&mut self, number: u64, index: usize) {
        self.recent[number as usize % RECENT] = index as u32;
    }

    /// The first frame whose last instant is after `time`.
    pub(super) fn first_after(&self, time: Timestamp) -> Option<usize> {
        self.by_last.after(time).map(|(_, &index)| index)
    }

    pub(super) fn first(&self) -> Option<usize> {
        self.by_last.first().map(|(_, &index)| index)
    }

    pub(super) fn find(&self, last: Timestamp) -> Option<usize> {
        self.by_last
            .at_or_before(last)
            .filter(|&(found, _)| found == last)
            .map(|(_, &index)| index)
    }

    pub(super) fn find_or_open(&mut self, window: Window) -> usize {
        self.find(window.last()).unwrap_or_else(|| {
            let index = self.free.pop().unwrap_or_else(|| {
                self.frames.push(Frame {
                    window,
                    cells: Table::default(),
                });
                self.frames.len() - 1
            });
            self.frames[index].window = window;
            self.by_last.insert(window.last(), index);
            index
        })
    }

    /// Trades an empty frame's table for `cells`. A frame that holds anything is left alone.
    pub(super) fn adopt(&mut self, index: usize, cells: &mut Table<K, (u64, C)>) {
        if self.frames[index].cells.len() == 0 {
            self.cells += cells.len();
            cells.set_roomy(false);
            std::mem::swap(&mut self.frames[index].cells, cells);
        }
    }

    /// Leaves a frame empty, and gives its table.
    pub(super) fn lend(&mut self, index: usize) -> Table<K, (u64, C)> {
        self.cells -= self.frames[index].cells.len();
        std::mem::take(&mut self.frames[index].cells)
    }

    /// Takes a frame out, and trades its table for `cells`, which is empty.
    pub(super) fn take(&mut self, index: usize, cells: &mut Table<K, (u64, C)>) {
        std::mem::swap(&mut self.free(index).cells, cells);
    }

    fn free(&mut self, index: usize) -> &mut Frame<K, C> {
        let frame = &mut self.frames[index];
        self.by_last.remove(frame.window.last());
        self.free.push(index);
        self.cells -= frame.cells.len();
        frame.window = NO_TIME;
        frame
    }

    /// Takes a frame out, and gives `each` its keys, ranks and cells in order of rank.
    #[inline]
    pub(super) fn close(&mut self, index: usize, mut each: impl FnMut(&K, u64, C) -> Flow) -> Flow {
        self.free(index)
            .cells
            .drain(|key, (rank, cell)| each(key, rank, cell))
    }

    /// Starts loading the latest two frames, which most records are for.
    pub(super) fn prefetch(&self) {
        self.by_last
            .iter()
            .rev()
            .take(2)
            .for_each(|(_, &index)| self.frames[index].cells.prefetch());
    }

    #[inline(always)]
    pub(super) fn foresee(&self, number: u64, key: &K, when: Soon) {
        if let Some(frame) = self
            .frames
            .get(self.recent[number as usize % RECENT] as usize)
        {
            frame.cells.foresee(key, when);
        }
    }

    pub(super) fn cells(&self) -> usize {
        self.cells
    }

    /// A key's slot, rank and cell in a frame. `create` gives the last two for a new key.
    #[inline(always)]
    pub(super) fn entry(
        &mut self,
        index: usize,
        key: &K,
        create: impl FnOnce() -> (u64, C),
    ) -> (usize, &mut (u64, C)) {
        let cells = &mut self.cells;
        self.frames[index]
            .cells
            .hashed_entry(self.hasher.hash_one(key), key, move || {
                *cells += 1;
                create()
            })
    }

    /// Takes all frames apart, into windows, keys, ranks and cells.
    pub(super) fn export(self, mut each: impl FnMut(Window, K, u64, C)) {
        for Frame { window, cells } in self.frames {
            for (key, (rank, cell)) in cells.into_entries() {
                each(window, key, rank, cell);
            }
        }
    }
}

impl<K, C> std::ops::Index<usize> for Frames<K, C> {
    type Output = Frame<K, C>;

    #[inline]
    fn index(&self, index: usize) -> &Frame<K, C> {
        &self.frames[index]
    }
}

impl<K, C> std::ops::IndexMut<usize> for Frames<K, C> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Frame<K, C> {
        &mut self.frames[index]
    }
}
