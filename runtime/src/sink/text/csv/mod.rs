//! One flat row for each result, under a header.

mod cells;

use std::sync::Arc;

use serde::Serialize;

use super::{Format, IntoOutput, TextSink};
use crate::Error;
use crate::row::{Cell, Layout, Put};
use cells::Spelling;

/// How many results may wait for one that shows what is inside a `None`.
const MOST_HELD: usize = 10_000;

/// Writes each result as a row of CSV, under a header. See [`IntoOutput`] for `to`.
///
/// Structs, tuples and `Windowed` are spread over columns. Text that a spreadsheet would run as a
/// formula gets a `'` before it.
///
/// ```
/// # use fuseline::prelude::*;
/// let sink = write_csv("zones.csv").delimiter(b';');
/// ```
pub fn write_csv<Kind, To: IntoOutput<Kind>>(to: To) -> WriteCsv<To::Stream> {
    let format = Csv {
        spelling: Spelling {
            delimiter: b',',
            is_verbatim: false,
        },
        header: Header::Learnt,
        layout: Arc::default(),
        held: Some(Vec::new()),
        most_held: MOST_HELD,
        width: 0,
    };
    TextSink::new(to.into_output(), format)
}

/// What [`write_csv`] gives.
pub type WriteCsv<W> = TextSink<Csv, W>;

impl<W> WriteCsv<W> {
    /// Puts `delimiter` between cells, in place of a comma.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.encoder.0.spelling.delimiter = delimiter;
        self
    }

    /// Writes text as it is, even where a spreadsheet would run it as a formula.
    pub fn verbatim(mut self) -> Self {
        self.encoder.0.spelling.is_verbatim = true;
        self
    }

    /// Names the columns. This header is written even if there are no results.
    pub fn header(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.encoder.0.header = Header::Given(names.into_iter().map(Into::into).collect());
        self
    }

    /// Writes no header.
    pub fn no_header(mut self) -> Self {
        self.encoder.0.header = Header::None;
        self
    }
}

#[derive(Clone)]
enum Header {
    Learnt,
    Given(Arc<[String]>),
    None,
}

/// A row's cells as they are written, each with its column or that column's id.
type Spelled = Vec<(usize, Vec<u8>)>;

/// The column of each cell that was written, and where it ends.
type Ends = Vec<(usize, usize)>;

fn cells_of(text: &[u8], ends: &Ends) -> Spelled {
    let mut start = 0;
    let cell = |&(column, end)| {
        (
            column,
            text[std::mem::replace(&mut start, end + 1)..end].into(),
        )
    };
    ends.iter().map(cell).collect()
}

#[derive(Clone)]
pub struct Csv {
    spelling: Spelling,
    header: Header,
    layout: Arc<Layout>,
    /// The rows that wait for the columns to be certain. `None` once the header is written.
    held: Option<Vec<Spelled>>,
    most_held: usize,
    width: usize,
}

impl Csv {
    /// Writes the cells of `record` as they come, and returns whether they make a row.
    #[inline(always)]
    fn write_cells(
        &self,
        record: &impl Serialize,
        text: &mut Vec<u8>,
        ends: Option<&mut Ends>,
    ) -> Result<bool, Error> {
        let mut row = InOrder {
            spelling: &self.spelling,
            text,
            next: 0,
            has_gap: false,
            ends,
        };
        self.layout.flatten(record, &mut row)?;
        Ok(!row.has_gap && row.next == self.width)
    }

    #[inline(never)]
    fn spell(&self, record: &impl Serialize) -> Result<Spelled, Error> {
        let (mut text, mut ends) = (Vec::new(), Ends::new());
        self.write_cells(record, &mut text, Some(&mut ends))?;
        Ok(cells_of(&text, &ends))
    }

    /// Writes the cells of `row` that belong to `columns`, in that order.
    fn arrange(
        &self,
        mut row: Spelled,
        columns: &mut dyn Iterator<Item = usize>,
        text: &mut Vec<u8>,
    ) {
        row.sort_by_key(|cell| cell.0);
        let start = text.len();
        for column in columns {
            if let Ok(at) = row.binary_search_by_key(&column, |cell| cell.0) {
                text.extend(&row[at].1);
            }
            text.push(self.spelling.delimiter);
        }
        end_row(text, start);
    }

    #[cold]
    fn learn(&mut self, record: &impl Serialize, text: &mut Vec<u8>) -> Result<(), Error> {
        self.layout_mut().learn(record)?;
        self.hold(self.spell(record)?, text)
    }

    fn layout_mut(&mut self) -> &mut Layout {
        Arc::make_mut(&mut self.layout)
    }

    fn hold(&mut self, row: Spelled, text: &mut Vec<u8>) -> Result<(), Error> {
        let (ids, held) = (self.layout.ids(), self.held.get_or_insert_default());
        held.push(
            row.into_iter()
                .map(|(column, cell)| (ids[column], cell))
                .collect(),
        );
        if held.len() < self.most_held && !self.layout.is_certain() {
            return Ok(());
        }
        self.release(false, text)
    }

    fn release(&mut self, is_last: bool, text: &mut Vec<u8>) -> Result<(), Error> {
        let Some(held) = self.held.take_if(|held| is_last || !held.is_empty()) else {
            return Ok(());
        };
        let ids = self.layout.ids();
        self.width = ids.len();
        self.write_header(!held.is_empty(), text)?;
        for row in held {
            self.arrange(row, &mut ids.iter().copied(), text);
        }
        Ok(())
    }

    fn write_header(&self, has_rows: bool, text: &mut Vec<u8>) -> Result<(), Error> {
        let learnt = self.layout.names();
        let names = match &self.header {
            Header::Given(given) if has_rows && given.len() != learnt.len() => {
                let (given, learnt) = (given.len(), learnt.join(", "));
                let message =
                    format_args!("`.header` has {given} names, and the columns are {learnt}");
                return Err(Error::invalid(message).with_mend("give one name for each"));
            }
            Header::Given(given) => &given[..],
            Header::Learnt if has_rows => &learnt,
            Header::Learnt | Header::None => return Ok(()),
        };
        let start = text.len();
        for name in names {
            self.spelling.write(Cell::Text(name), text);
            text.push(self.spelling.delimiter);
        }
        end_row(text, start);
        Ok(())
    }
}

/// Writes cells as they come, and notes whether that was right.
struct InOrder<'a> {
    spelling: &'a Spelling,
    text: &'a mut Vec<u8>,
    next: usize,
    has_gap: bool,
    ends: Option<&'a mut Ends>,
}

impl Put for InOrder<'_> {
    #[inline(always)]
    fn put(&mut self, column: usize, cell: Cell<'_>) {
        self.has_gap |= column != self.next;
        self.next += 1;
        self.spelling.write(cell, self.text);
        if let Some(ends) = &mut self.ends {
            note_end(ends, column, self.text.len());
        }
        self.text.push(self.spelling.delimiter);
    }
}

#[cold]
fn note_end(ends: &mut Ends, column: usize, end: usize) {
    ends.push((column, end));
}

/// Turns the last delimiter into a line end. One empty cell must not look like a blank line.
#[inline]
fn end_row(text: &mut Vec<u8>, start: usize) {
    match text[start..] {
        [_, .., ref mut last] => *last = b'\n',
        _ => {
            text.truncate(start);
            text.extend_from_slice(b"\"\"\n");
        }
    }
}

impl<T: Serialize> Format<T> for Csv {
    fn open(&mut self, is_live: bool) -> Result<(), Error> {
        if is_live {
            self.most_held = 1;
        }
        crate::source::check_delimiter(self.spelling.delimiter)
    }

    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), Error> {
        if self.held.is_some() {
            return self.learn(record, text);
        }
        let start = text.len();
        if self.write_cells(record, text, None)? {
            end_row(text, start);
        } else {
            text.truncate(start);
            let row = self.spell(record)?;
            self.arrange(row, &mut (0..self.width), text);
        }
        Ok(())
    }

    fn is_settled(&self) -> bool {
        self.held.is_none()
    }

    fn settle(&mut self, is_last: bool, text: &mut Vec<u8>) -> Result<(), Error> {
        self.release(is_last, text)
    }

    #[cfg(feature = "checkpoint")]
    fn bookmark(&self) -> Result<crate::Bookmark, Error> {
        crate::Bookmark::new(&(self.spelling.delimiter, &*self.layout, &self.held))
    }

    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, bookmark: &crate::Bookmark) -> Result<(), Error> {
        let (delimiter, layout): (u8, Layout);
        (delimiter, layout, self.held) = bookmark.get()?;
        if delimiter != self.spelling.delimiter {
            let (was, now) = (char::from(delimiter), char::from(self.spelling.delimiter));
            return Err(crate::checkpoint::refusal(format_args!(
                "the delimiter of `write_csv` was {was:?} and is now {now:?}"
            )));
        }
        (self.width, self.layout) = (layout.ids().len(), layout.into());
        Ok(())
    }

    fn describe(&self, output: &str) -> String {
        format!("write_csv({output})")
    }
}
