//! Lists where cells and rows start, for a stretch of text that stays in the fastest cache.

use super::classify::{BLOCK, Scan, run_fastest};
use super::scan::{Scanner, Separator};

/// How many blocks a stretch has, unless its one row is longer.
const STRETCH: usize = 64;

pub(super) struct Index<'a> {
    scanner: Scanner<'a>,
    /// Where each cell starts in the text. A row's last cell ends one byte before the next row.
    starts: List,
    /// Where each row starts in `starts`. The last has not been scanned to its end.
    rows: List,
    has_quoted_break: bool,
}

impl<'a> Index<'a> {
    /// `text` starts where a row does.
    pub(super) fn new(text: &'a [u8], separator: Separator) -> Self {
        Self {
            scanner: Scanner::new(text, separator),
            starts: List::zero(),
            rows: List::zero(),
            has_quoted_break: false,
        }
    }

    /// Goes on to the next stretch, and returns whether there is one.
    pub(super) fn advance(&mut self) -> bool {
        let unfinished = self.rows.slots[self.rows.len - 1]..self.starts.len;
        self.starts.len = unfinished.len();
        self.starts.slots.copy_within(unfinished, 0);
        self.rows.len = 1;
        while self.rows.len == 1 && self.scanner.blocks_left() > 0 {
            run_fastest(&mut *self);
        }
        self.rows.len > 1
    }

    /// The [`Cells::starts`](super::scan::Cells) of each row of the stretch, from row `first` on.
    #[inline(always)]
    pub(super) fn rows(&self, first: usize) -> impl ExactSizeIterator<Item = &[usize]> {
        let starts = &self.starts.slots[..];
        let rows = self.rows.slots[first..self.rows.len].windows(2);
        rows.map(move |row| &starts[row[0]..row[1] + 1])
    }

    /// Whether a row that has been listed may hold a line break.
    pub(super) fn has_quoted_break(&self) -> bool {
        self.has_quoted_break
    }
}

impl Scan for &mut Index<'_> {
    #[inline(always)]
    fn run(self, classify: impl Fn(&[u8; BLOCK], u8) -> [u64; 3]) {
        // Locals stay in registers, and fields do not.
        let (mut scanner, mut quoted_breaks) = (self.scanner, 0);
        let blocks = scanner.blocks_left().min(STRETCH);
        let (starts, mut starts_len) = self.starts.with_room(blocks * BLOCK);
        let (rows, mut rows_len) = self.rows.with_room(blocks * BLOCK);
        for _ in 0..blocks {
            let block = scanner.next_block(&classify);
            quoted_breaks |= block.quoted_breaks;
            rows_len += spread::<2>(block.row_ends, &mut rows[rows_len..], |ends| {
                let before = ends.wrapping_sub(1) & !ends;
                starts_len + (block.cell_ends & before).count_ones() as usize
            });
            starts_len += spread::<8>(block.cell_ends, &mut starts[starts_len..], |ends| {
                block.start + 1 + ends.trailing_zeros() as usize
            });
        }
        (self.scanner, self.starts.len, self.rows.len) = (scanner, starts_len, rows_len);
        self.has_quoted_break |= quoted_breaks != 0;
    }
}

/// Fills a slot for each of `bits`, from the lowest up, and returns how many there are. It fills
/// `N` at a time, needed or not, which costs less than mispredicting the end of the loop.
#[inline(always)]
fn spread<const N: usize>(mut bits: u64, slots: &mut [usize], of: impl Fn(u64) -> usize) -> usize {
    let count = bits.count_ones() as usize;
    for group in slots[..BLOCK].as_chunks_mut::<N>().0 {
        for slot in group {
            *slot = of(bits);
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

/// A list that may be written past its end.
struct List {
    slots: Vec<usize>,
    len: usize,
}

impl List {
    fn zero() -> Self {
        let slots = vec![0];
        Self { slots, len: 1 }
    }

    fn with_room(&mut self, more: usize) -> (&mut [usize], usize) {
        self.slots.resize(self.slots.len().max(self.len + more), 0);
        (&mut self.slots, self.len)
    }
}
