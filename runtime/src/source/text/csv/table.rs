//! Decodes the rows of a file whose header is known.

use std::cell::Cell;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::Options;
use super::cell::{Cause, Fault};
use super::row::{Binding, Row};
use super::scan::{Cells, Scanner, unquote};
use crate::Halt;
use crate::source::Rows;
use crate::source::text::format::{Checked, Decoder, excerpt};
use crate::time::with_format;

/// What a file's header says.
pub(super) struct Columns {
    pub(super) delimiter: u8,
    pub(super) newline: u8,
    /// As the header spells them; empty for a column without a name.
    pub(super) names: Vec<String>,
    /// How many cells a row must have. Unnamed columns at the end may be left out.
    pub(super) fewest: usize,
    pub(super) binding: Binding,
    pub(super) options: Options,
}

pub struct Table<T> {
    columns: Columns,
    record: PhantomData<fn() -> T>,
}

impl<T> Table<T> {
    pub(super) fn new(columns: Columns) -> Self {
        Self {
            columns,
            record: PhantomData,
        }
    }
}

impl Columns {
    /// Reads a row that is not blank. `nulls` has an entry for each column.
    #[inline(always)]
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        cells: Cells<'_>,
        nulls: &[Cell<u8>],
    ) -> Result<T, Fault> {
        if !(self.fewest..=self.names.len()).contains(&cells.ends.len()) {
            return Err(self.misshapen(cells));
        }
        loop {
            let mut row = Row {
                cells,
                binding: &self.binding,
                notation: &self.options.notation,
                nulls,
                done: 0,
            };
            match with_format(self.options.date_format.as_ref(), || {
                T::deserialize(&mut row)
            }) {
                Ok(record) => return Ok(record),
                Err(fault) if matches!(*fault.0, Cause::LearntNull) => {}
                Err(fault) => return Err(self.blame(row.column_at_fault(), cells, fault)),
            }
        }
    }

    #[cold]
    fn blame(&self, column: Option<usize>, cells: Cells<'_>, fault: Fault) -> Fault {
        let Some(column) = column else { return fault };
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

    /// A stray quote can swallow the rows after it, even in a column that is not read.
    #[cold]
    fn check_quotes(&self, cells: Cells<'_>) -> Result<(), Fault> {
        cells.iter().enumerate().try_for_each(|(column, cell)| {
            unquote(cell)
                .map(drop)
                .map_err(|cause| self.blame(Some(column), cells, String::from(cause).into()))
        })
    }

    #[cold]
    fn misshapen(&self, cells: Cells<'_>) -> Fault {
        let (found, delimiter) = (cells.ends.len(), char::from(self.delimiter));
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

impl<T: DeserializeOwned> Decoder for Table<T> {
    type Item = T;

    fn newline(&self) -> u8 {
        self.columns.newline
    }

    fn cut(&self, text: &[u8], least: usize) -> Option<usize> {
        // Without quotes every line end is the end of a row, and memchr is faster still.
        let (before, after) = text.split_at(least.clamp(1, text.len()) - 1);
        let end = memchr::memchr2(b'\n', b'\r', after).map(|end| before.len() + end);
        let len = end.or_else(|| memchr::memrchr2(b'\n', b'\r', before))? + 1;
        match memchr::memchr(b'"', &text[..len]) {
            None => Some(len),
            Some(_) => Scanner::new(text, self.columns.delimiter).cut(least),
        }
    }

    fn why_endless(&self, text: &[u8]) -> Option<&'static str> {
        Scanner::new(text, self.columns.delimiter)
            .is_unclosed()
            .then_some("a quote is never closed")
    }

    #[inline]
    fn decode(&self, text: &[u8], rows: &mut impl Rows<T>) -> Result<(), Halt> {
        let columns = &self.columns;
        let (checked, mut scanner) = (Checked::new(text), Scanner::new(text, columns.delimiter));
        let nulls = vec![Cell::new(0); columns.names.len()];
        let (mut ends, mut line) = (Vec::with_capacity(columns.names.len()), 0);
        while let Some(range) = scanner.next_row(&mut ends) {
            let (place, raw) = (line, &text[range.clone()]);
            line += usize::from(text.get(range.end) == Some(&columns.newline));
            if raw.is_empty() {
                continue;
            }
            let breaks = if scanner.has_quoted_break() {
                memchr::memchr_iter(columns.newline, raw).count()
            } else {
                0
            };
            line += breaks;
            let cells = match checked.get(range) {
                Ok(text) => Cells { text, ends: &ends },
                Err(cause) => {
                    rows.bad(place, raw, cause)?;
                    continue;
                }
            };
            // In a table of one column, `""` is how an empty cell is told from a blank line.
            if cells.is_blank() && (columns.names.len() > 1 || raw != b"\"\"") {
                continue;
            }
            let quotes = if breaks > 0 {
                columns.check_quotes(cells)
            } else {
                Ok(())
            };
            match quotes.and_then(|()| columns.read(cells, &nulls)) {
                Ok(record) => rows.record(place, record, raw)?,
                Err(fault) => rows.bad(place, raw, fault)?,
            }
        }
        Ok(())
    }
}
