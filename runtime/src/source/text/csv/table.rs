//! Decodes the rows of a file whose header is known.

use std::cell::RefCell;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::Options;
use super::cell::Fault;
use super::index::Index;
use super::row::{Binding, Row};
use super::scan::{Cells, Scanner, Separator, unquote};
use crate::Halt;
use crate::outlined::Outlined;
use crate::source::Rows;
use crate::source::shape::is_like;
use crate::source::text::batch::{BATCH, Batch, Stop, in_batches};
use crate::source::text::format::{Checked, Decoder, Framing, excerpt};

/// What a file's header says.
pub(super) struct Columns {
    pub(super) separator: Separator,
    pub(super) newline: u8,
    /// As the header spells them; empty for a column without a name.
    pub(super) names: Vec<String>,
    /// How many cells a row must have. Unnamed columns at the end may be left out.
    pub(super) fewest: usize,
    pub(super) binding: Binding,
    pub(super) options: Options,
}

pub struct Table<T> {
    columns: Outlined<Columns>,
    record: PhantomData<fn() -> T>,
}

impl<T> Table<T> {
    pub(super) fn new(columns: Columns) -> Self {
        Self {
            columns: Outlined::new(columns),
            record: PhantomData,
        }
    }
}

impl Columns {
    pub(super) fn nulls(&self) -> Vec<RefCell<String>> {
        vec![RefCell::default(); self.names.len()]
    }

    fn cut(&self, text: &[u8], least: usize) -> Option<usize> {
        // Without quotes every line end is the end of a row, and memchr is faster still.
        let (before, after) = text.split_at(least.clamp(1, text.len()) - 1);
        let end = memchr::memchr2(b'\n', b'\r', after).map(|end| before.len() + end);
        let len = end.or_else(|| memchr::memrchr2(b'\n', b'\r', before))? + 1;
        let len = match memchr::memchr(b'"', &text[..len]) {
            None => len,
            Some(_) => Scanner::new(text, self.separator).cut(least)?,
        };
        // Chunks are sized by their lines, so a row must not be parted from the `\n` of its `\r\n`.
        let breaks = text[len - 1..]
            .iter()
            .take_while(|byte| b"\r\n".contains(byte));
        let newline = breaks.take(3).position(|&byte| byte == self.newline);
        Some(len + newline.unwrap_or(0))
    }

    #[cold]
    pub(super) fn blame(&self, column: usize, cells: Cells<'_>, fault: Fault) -> Fault {
        let name = match self.names.get(column).map(|name| name.trim()) {
            None | Some("") => (column + 1).to_string(),
            Some(name) => format!("`{name}`"),
        };
        let cell = cells.raw(column);
        format!(
            "column {name} is {:?}: {fault}",
            excerpt(&unquote(cell).unwrap_or(cell.into()))
        )
        .into()
    }

    /// In a table of one column, `""` is how an empty cell is told from a blank line.
    fn is_blank(&self, cells: Cells<'_>) -> bool {
        cells.is_blank() && (self.names.len() > 1 || cells.len() > 1 || cells.raw(0) != "\"\"")
    }

    /// A cell without the space that belongs to the separator. Unless the whole row `is_padded`, as
    /// the header is, a space is text.
    #[inline]
    pub(super) fn unpadded<'a>(&self, cells: Cells<'a>, column: usize, is_padded: bool) -> &'a str {
        let cell = cells.raw(column);
        match cell.strip_prefix(' ').filter(|_| column > 0) {
            Some(rest) if is_padded || self.separator.is_padded && rest.starts_with('"') => rest,
            _ => cell,
        }
    }

    #[cold]
    fn explain(&self, cells: Cells<'_>, fault: &Fault) -> String {
        let is_name = |(cell, name): (&str, &String)| is_like(cell, name);
        if cells.len() == self.names.len() && cells.iter().zip(&self.names).all(is_name) {
            return "the row repeats the header; read the files with a glob, and do not join them"
                .into();
        }
        fault.to_string()
    }

    /// A stray quote can swallow the rows after it, even in a column that is not read.
    #[cold]
    fn check_quotes(&self, cells: Cells<'_>) -> Result<(), Fault> {
        (0..cells.len()).try_for_each(|column| {
            unquote(self.unpadded(cells, column, false))
                .map(drop)
                .map_err(|cause| self.blame(column, cells, String::from(cause).into()))
        })
    }

    #[cold]
    pub(super) fn misshapen(&self, cells: Cells<'_>) -> Fault {
        let (found, delimiter) = (cells.len(), char::from(self.separator.delimiter));
        let (expected, cause) = if found < self.fewest {
            (
                self.fewest,
                "it is cut short, or is not a row of the table".into(),
            )
        } else if cells
            .iter()
            .skip(self.names.len())
            .all(|cell| cell.trim().is_empty())
        {
            (
                self.names.len(),
                format!(
                    "it ends in a {delimiter:?} too many, or a cell that holds one lacks its quotes"
                ),
            )
        } else {
            (
                self.names.len(),
                format!(
                    "a cell that holds {delimiter:?} needs quotes, right after the {delimiter:?} before it"
                ),
            )
        };
        let cells_found = if found == 1 {
            "1 cell".into()
        } else {
            format!("{found} cells")
        };
        let misshapen = format!("the row has {cells_found} and the table {expected}: {cause}");
        self.check_quotes(cells)
            .err()
            .unwrap_or_else(|| misshapen.into())
    }
}

impl<T> Framing for Table<T> {
    fn newline(&self) -> u8 {
        self.columns.newline
    }

    fn cut(&self, text: &[u8], least: usize) -> Option<usize> {
        self.columns.cut(text, least)
    }

    fn why_endless(&self, text: &[u8]) -> Option<&'static str> {
        Scanner::new(text, self.columns.separator)
            .is_unclosed()
            .then_some("a quote is never closed")
    }
}

impl<T: DeserializeOwned> Decoder for Table<T> {
    type Item = T;

    #[inline(always)]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<T>) -> Result<(), Halt> {
        let (columns, chunk) = (&*self.columns, &Checked::new(text));
        let mut reader = Reader {
            chunk,
            columns,
            index: Index::new(text, columns.separator),
            rows_read: 0,
            nulls: columns.nulls(),
            line: 0,
        };
        let date_format = columns.options.date_format.as_ref();
        in_batches(|batch| reader.fill(batch), date_format, rows)
    }
}

struct Reader<'a> {
    chunk: &'a Checked<'a>,
    columns: &'a Columns,
    index: Index<'a>,
    /// How many rows of the index's stretch have been read.
    rows_read: usize,
    nulls: Vec<RefCell<String>>,
    line: usize,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    fn fill<T: DeserializeOwned>(&mut self, batch: &mut Batch<'a, T>) -> Result<(), Stop<'a>> {
        if self.index.rows(self.rows_read).len() == 0 {
            self.rows_read = 0;
            if !self.index.advance() {
                return Err(Stop::End);
            }
        }
        let (bytes, columns, mut line) = (self.chunk.bytes, self.columns, self.line);
        let is_plain =
            self.chunk.is_sound() && !self.index.has_quoted_break() && !columns.separator.is_padded;
        let (text, nulls) = (&*self.chunk.text, &self.nulls[..]);
        let mut row = Row {
            cells: Cells { text, starts: &[] },
            columns,
            nulls,
            is_padded: false,
        };
        let mut rows = self.index.rows(self.rows_read).take(BATCH);
        self.rows_read += rows.len();
        for starts in &mut rows {
            row.cells.starts = starts;
            let extent = row.cells.extent();
            let (place, raw) = (line, &bytes[extent.clone()]);
            line += usize::from(bytes.get(extent.end) == Some(&columns.newline));
            let Some(&first) = raw.first() else { continue };
            if (first <= b'"' || first == columns.separator.delimiter)
                && columns.is_blank(row.cells)
            {
                continue;
            }
            let mut outcome = Ok(());
            if !is_plain {
                let breaks = memchr::memchr_iter(columns.newline, raw).count();
                line += breaks;
                row.is_padded = columns.separator.is_padded && row.cells.is_padded();
                outcome = self.chunk.get(extent).map(drop).map_err(Fault::from);
                if breaks > 0 {
                    outcome = outcome.and_then(|()| columns.check_quotes(row.cells));
                }
            }
            if let Err(fault) =
                outcome.and_then(|()| row.read(|record| batch.push((place, record, raw))))
            {
                (self.line, self.rows_read) = (line, self.rows_read - rows.len());
                let cause = columns.explain(row.cells, &fault);
                return Err(Stop::Bad { place, raw, cause });
            }
        }
        self.line = line;
        Ok(())
    }
}
