//! Finds where cells and rows end, 64 bytes at a time.
//!
//! Each block becomes bit masks of its quotes, delimiters and line ends. A running XOR over the
//! quotes marks the bytes inside quoted cells, where the other two do not count. A quote opens a
//! cell only at its start, so `5" pipe` is plain text. `\r` and `\n` each end a row; the empty row
//! between them is passed over like any blank one.

use std::borrow::Cow;
use std::ops::Range;

use wide::u8x16;

const BLOCK: usize = 64;

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    delimiter: u8,
    row_start: usize,
    /// Where the block after the current one starts.
    scanned: usize,
    /// The current block's ends of cells that have not been given out.
    cell_ends: u64,
    row_ends: u64,
    /// Whether the last block ended inside quotes.
    is_inside: bool,
    /// Whether it ended where a quote would open a cell, or double the one that closed it.
    may_open: bool,
    has_quoted_break: bool,
}

impl<'a> Scanner<'a> {
    /// `text` starts where a row does.
    #[inline]
    pub(super) fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self {
            text,
            delimiter,
            row_start: 0,
            scanned: 0,
            cell_ends: 0,
            row_ends: 0,
            is_inside: false,
            may_open: true,
            has_quoted_break: false,
        }
    }

    /// The next row, without its line end. `ends` gets where each cell ends within the row.
    #[inline(always)]
    pub(super) fn next_row(&mut self, ends: &mut Vec<usize>) -> Option<Range<usize>> {
        let start = self.row_start;
        ends.clear();
        loop {
            while self.cell_ends == 0 {
                if self.scanned >= self.text.len() {
                    self.row_start = self.text.len();
                    ends.push(self.text.len() - start);
                    return (start < self.text.len()).then_some(start..self.text.len());
                }
                self.scan_block();
            }
            let bit = self.cell_ends.trailing_zeros();
            self.cell_ends &= self.cell_ends - 1;
            let end = self.scanned - BLOCK + bit as usize;
            ends.push(end - start);
            if self.row_ends >> bit & 1 == 1 {
                self.row_start = end + 1;
                return Some(start..end);
            }
        }
    }

    /// Whether a row that has been given out may hold a line break.
    #[inline]
    pub(super) fn has_quoted_break(&self) -> bool {
        self.has_quoted_break
    }

    /// The length of the fewest whole rows that have `least` bytes, else of all whole rows.
    pub(super) fn cut(mut self, least: usize) -> Option<usize> {
        let mut len = None;
        while self.scanned < self.text.len() {
            let start = self.scanned;
            self.scan_block();
            let skipped = least.saturating_sub(start + 1).min(BLOCK) as u32;
            let enough = self.row_ends & u64::MAX.unbounded_shl(skipped);
            if enough != 0 {
                return Some(start + enough.trailing_zeros() as usize + 1);
            }
            len = self
                .row_ends
                .checked_ilog2()
                .map(|last| start + last as usize + 1)
                .or(len);
        }
        len
    }

    /// Whether the text ends inside quotes.
    pub(super) fn is_unclosed(mut self) -> bool {
        while self.scanned < self.text.len() {
            self.scan_block();
        }
        self.is_inside
    }

    #[inline(always)]
    fn scan_block(&mut self) {
        let rest = &self.text[self.scanned..];
        let [mut quotes, delimiters, breaks] = match rest.first_chunk() {
            Some(block) => classify(block, self.delimiter),
            None => classify_last(rest, self.delimiter),
        };
        let separators = delimiters | breaks;
        let mut inside = 0;
        while quotes != 0 || self.is_inside {
            inside = running_xor(quotes) ^ if self.is_inside { u64::MAX } else { 0 };
            let may_open = (separators | quotes) << 1 | u64::from(self.may_open);
            let strays = quotes & inside & !may_open;
            if strays == 0 {
                break;
            }
            // All that follows the first stray quote has been misjudged.
            (quotes, inside) = (quotes ^ 1 << strays.trailing_zeros(), 0);
        }
        self.scanned += BLOCK;
        (self.cell_ends, self.row_ends) = (separators & !inside, breaks & !inside);
        self.has_quoted_break |= breaks & inside != 0;
        self.is_inside = inside >> 63 == 1;
        self.may_open = (separators | quotes) >> 63 == 1;
    }
}

/// The block's quotes, delimiters and line ends.
#[inline(always)]
fn classify(block: &[u8; BLOCK], delimiter: u8) -> [u64; 3] {
    let mut masks = [0; 3];
    for (index, &lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let equal = |byte| u8x16::new(lanes).cmp_eq(u8x16::splat(byte));
        let found = [equal(b'"'), equal(delimiter), equal(b'\n') | equal(b'\r')];
        for (mask, found) in masks.iter_mut().zip(found) {
            *mask |= u64::from(found.move_mask() as u16) << (16 * index);
        }
    }
    masks
}

#[cold]
fn classify_last(rest: &[u8], delimiter: u8) -> [u64; 3] {
    // No delimiter is a letter.
    let mut block = [b'x'; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    classify(&block, delimiter)
}

/// Each bit becomes the XOR of itself and all lower ones.
#[inline(always)]
fn running_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .iter()
        .fold(bits, |bits, shift| bits ^ bits << shift)
}

/// A row, and where its cells end.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) text: &'a str,
    pub(super) ends: &'a [usize],
}

impl<'a> Cells<'a> {
    /// A cell as it is written.
    #[inline(always)]
    pub(super) fn raw(self, column: usize) -> &'a str {
        let start = if column == 0 {
            0
        } else {
            self.ends[column - 1] + 1
        };
        &self.text[start..self.ends[column]]
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.ends.len()).map(move |column| self.raw(column))
    }

    /// Whether every cell is empty or spaces.
    #[inline(always)]
    pub(super) fn is_blank(self) -> bool {
        let has_text = |byte: &u8| byte.is_ascii_alphanumeric();
        !matches!(self.text.as_bytes(), [first, ..] | [_, first, ..] if has_text(first))
            && self.has_only_blank_cells()
    }

    fn has_only_blank_cells(self) -> bool {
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
