//! Finds where cells and rows end, 64 bytes at a time.
//!
//! Each block becomes bit masks of its quotes, delimiters and line ends. A running XOR over the
//! quotes marks the bytes inside quoted cells, where the other two do not count. A quote opens a
//! cell only at its start, so `5" pipe` is plain text. `\r` and `\n` each end a row; the empty row
//! between them is passed over like any blank one.

use std::borrow::Cow;
use std::ops::Range;

use super::classify::{BLOCK, Scan, classify, run_fastest};

/// What stands between cells.
#[derive(Clone, Copy)]
pub(super) struct Separator {
    pub(super) delimiter: u8,
    /// Whether a space may follow the delimiter, as in `a, b, "c"`.
    pub(super) is_padded: bool,
}

/// It reads on to a block that is not full, so that the end of the text can end a row.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a [u8],
    separator: Separator,
    /// Where the next block starts.
    scanned: usize,
    /// All ones if the last block ended inside quotes.
    inside: u64,
    /// One if it ended where a quote would open a cell, or double the one that closed it.
    may_open: u64,
}

/// A bit for each of the 64 bytes from `start`.
pub(super) struct Block {
    pub(super) start: usize,
    pub(super) cell_ends: u64,
    pub(super) row_ends: u64,
    pub(super) quoted_breaks: u64,
}

impl<'a> Scanner<'a> {
    /// `text` starts where a row does.
    pub(super) fn new(text: &'a [u8], separator: Separator) -> Self {
        Self {
            text,
            separator,
            scanned: 0,
            inside: 0,
            may_open: 1,
        }
    }

    pub(super) fn blocks_left(&self) -> usize {
        self.text.len() / BLOCK + 1 - self.scanned / BLOCK
    }

    fn blocks(&mut self) -> impl Iterator<Item = Block> {
        (0..self.blocks_left()).map(|_| self.next_block(classify))
    }

    /// The [`Cells::starts`] of the first row.
    pub(super) fn first_row(mut self) -> Vec<usize> {
        let mut starts = vec![0];
        for block in self.blocks() {
            let mut ends = block.cell_ends & (block.row_ends ^ block.row_ends.wrapping_sub(1));
            while ends != 0 {
                starts.push(block.start + 1 + ends.trailing_zeros() as usize);
                ends &= ends - 1;
            }
            if block.row_ends != 0 {
                break;
            }
        }
        starts
    }

    /// The length of the fewest whole rows that have `least` bytes, else of all whole rows.
    pub(super) fn cut(self, least: usize) -> Option<usize> {
        let mut len = None;
        run_fastest(Cut(self, least, &mut len));
        len
    }

    /// Whether the text ends inside quotes.
    pub(super) fn is_unclosed(mut self) -> bool {
        self.blocks().for_each(drop);
        self.inside != 0
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self, classify: impl Fn(&[u8; BLOCK], u8) -> [u64; 3]) -> Block {
        let (start, rest) = (self.scanned, &self.text[self.scanned..]);
        let (padded, mut end) = (&mut None, 0);
        let block = rest.first_chunk().unwrap_or_else(|| {
            end = 1 << rest.len();
            padded.insert(pad(rest))
        });
        let [mut quotes, delimiters, breaks] = classify(block, self.separator.delimiter);
        let separators = delimiters | breaks;
        let (mut inside, mut may_open) = (self.inside, self.may_open);
        while quotes != 0 {
            inside = running_xor(quotes) ^ self.inside;
            let strays = quotes & inside & !((separators | quotes) << 1 | may_open);
            if strays == 0 {
                break;
            }
            let (
                first,
                Separator {
                    delimiter,
                    is_padded,
                },
            ) = (strays.trailing_zeros(), self.separator);
            if is_padded && self.text[..start + first as usize].ends_with(&[delimiter, b' ']) {
                may_open |= 1 << first;
            } else {
                // All that follows the first stray quote has been misjudged.
                (quotes, inside) = (quotes ^ 1 << first, self.inside);
            }
        }
        self.scanned += BLOCK;
        self.inside = (inside >> 63).wrapping_neg();
        self.may_open = (separators | quotes) >> 63;
        Block {
            start,
            cell_ends: separators & !inside | end,
            row_ends: breaks & !inside | end,
            quoted_breaks: breaks & inside,
        }
    }
}

#[cold]
fn pad(rest: &[u8]) -> [u8; BLOCK] {
    // No delimiter is a letter.
    let mut block = [b'x'; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    block
}

struct Cut<'a>(Scanner<'a>, usize, &'a mut Option<usize>);

impl Scan for Cut<'_> {
    #[inline(always)]
    fn run(self, classify: impl Fn(&[u8; BLOCK], u8) -> [u64; 3]) {
        let Self(mut scanner, least, len) = self;
        let first = |bits: usize| !u64::MAX.unbounded_shl(bits.min(BLOCK) as u32);
        let mut last = (0, 0_u64);
        for _ in 0..scanner.blocks_left() {
            let Block {
                start, row_ends, ..
            } = scanner.next_block(&classify);
            // More may come after the text.
            let row_ends = row_ends & first(scanner.text.len() - start);
            if start + BLOCK >= least {
                let enough = row_ends & !first(least.saturating_sub(start + 1));
                if enough != 0 {
                    return *len = Some(start + enough.trailing_zeros() as usize + 1);
                }
            }
            last = if row_ends == 0 {
                last
            } else {
                (start, row_ends)
            };
        }
        *len = last.1.checked_ilog2().map(|bit| last.0 + bit as usize + 1);
    }
}

/// Each bit becomes the XOR of itself and all lower ones.
#[inline(always)]
fn running_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .iter()
        .fold(bits, |bits, shift| bits ^ bits << shift)
}

/// The cells of one row of `text`.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) text: &'a str,
    /// Where each cell starts, and where one more would.
    pub(super) starts: &'a [usize],
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub(super) fn range(self, column: usize) -> Range<usize> {
        let next = self.starts[column + 1];
        self.starts[column]..next - 1
    }

    /// Where the row is in the text, without its line end.
    #[inline(always)]
    pub(super) fn extent(self) -> Range<usize> {
        self.starts[0]..self.starts[self.len()] - 1
    }

    /// A cell as it is written.
    #[inline(always)]
    pub(super) fn raw(self, column: usize) -> &'a str {
        &self.text[self.range(column)]
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |column| self.raw(column))
    }

    /// Whether a space or a quote follows every delimiter that has anything after it.
    pub(super) fn is_padded(self) -> bool {
        let is_padded = |cell: &str| cell.is_empty() || cell.starts_with([' ', '"']);
        self.iter().skip(1).all(is_padded)
    }

    /// Whether every cell is empty or spaces.
    pub(super) fn is_blank(self) -> bool {
        self.iter()
            .all(|cell| matches!(cell.trim_ascii(), "" | "\"\""))
    }
}

/// A cell's text without its quotes, or what is wrong with them.
#[inline]
pub(super) fn unquote(cell: &str) -> Result<Cow<'_, str>, &'static str> {
    let Some(mut rest) = cell.strip_prefix('"') else {
        return Ok(cell.into());
    };
    let mut unescaped = String::new();
    loop {
        let quote = memchr::memchr(b'"', rest.as_bytes()).ok_or("its quote is never closed")?;
        let (text, after) = (&rest[..quote], &rest[quote + 1..]);
        match after.strip_prefix('"') {
            Some(after) => {
                unescaped.push_str(&rest[..=quote]);
                rest = after;
            }
            None if !after.trim_ascii().is_empty() => {
                return Err(
                    "text follows its closing quote; a quote inside quotes is written twice",
                );
            }
            None if unescaped.is_empty() => return Ok(text.into()),
            None => return Ok((unescaped + text).into()),
        }
    }
}
