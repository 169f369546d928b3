//! Finds the header and the delimiter, by the record's own field names.
//!
//! Lines are judged one by one, so the answer does not depend on how much of the input has come.

use super::Options;
use super::cell::{Cause, Fault};
use super::row::{Binding, Row};
use super::scan::{Cells, Scanner, Separator, unquote};
use super::table::Columns;
use crate::source::shape::{Shape, bind, is_like};
use crate::source::text::format::{excerpt, first_newline};
use crate::time::with_format;
use crate::{Error, ErrorKind, Place, Timestamp};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines may stand above the header.
const MOST_LINES: usize = 1000;
/// A doubtful header is believed once this many rows of its width follow it.
const ROWS_TO_BELIEVE: usize = 16;

pub(super) struct Search<'a> {
    pub(super) text: &'a [u8],
    pub(super) is_whole: bool,
    pub(super) name: &'a str,
    pub(super) options: &'a Options,
    pub(super) shape: Shape,
    /// Reads a row as a record, only to see whether that works.
    pub(super) try_read: fn(&Row<'_>) -> Result<(), Fault>,
}

/// The length of the header and what is above it, and what it says. `None` to see more.
type Found = Result<Option<(usize, Columns)>, Error>;

/// A row, split at one delimiter.
#[derive(Clone)]
struct Line {
    start: usize,
    /// Where the next row starts.
    next: usize,
    text: String,
    starts: Vec<usize>,
    delimiter: u8,
    may_be_padded: bool,
    newline: u8,
}

impl Line {
    fn cells(&self) -> Cells<'_> {
        Cells {
            text: &self.text,
            starts: &self.starts,
        }
    }

    fn names(&self) -> Vec<String> {
        let is_padded = self.is_padded();
        let name = |cell: &str| {
            let cell = cell.strip_prefix(' ').filter(|_| is_padded).unwrap_or(cell);
            unquote(cell).unwrap_or(cell.into()).into_owned()
        };
        self.cells().iter().map(name).collect()
    }

    /// Whether it is written as `a, b, c`.
    fn is_padded(&self) -> bool {
        let mut later = self.cells().iter().skip(1);
        self.may_be_padded && self.cells().is_padded() && later.any(|cell| cell.starts_with(' '))
    }

    fn has_values(&self) -> bool {
        let is_value = |cell: &str| {
            cell.parse().is_ok_and(f64::is_finite) || cell.parse::<Timestamp>().is_ok()
        };
        self.names().iter().any(|cell| is_value(cell.trim()))
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with('#')
    }
}

impl Search<'_> {
    pub(super) fn run(&self) -> Found {
        match self.shape {
            Shape::Struct { fields, is_ordered } if self.options.has_header => {
                self.by_fields(fields, is_ordered)
            }
            _ => self.by_first_row(),
        }
    }

    /// The row at `start`, split at each delimiter that it may have. `None` if it has not ended.
    fn splits(&self, start: usize) -> Option<Vec<Line>> {
        let delimiters = self
            .options
            .delimiter
            .as_ref()
            .map_or(&DELIMITERS[..], std::slice::from_ref);
        delimiters
            .iter()
            .map(|&delimiter| self.split(start, delimiter))
            .collect()
    }

    fn split(&self, start: usize, delimiter: u8) -> Option<Line> {
        let rest = &self.text[start..];
        let separator = Separator {
            delimiter,
            is_padded: self.options.delimiter.is_none(),
        };
        let len = Scanner::new(rest, separator).first_row().pop()? - 1;
        let newline = first_newline(&rest[len..], self.is_whole)?;
        let next =
            start + memchr::memchr(newline, &rest[len..]).map_or(rest.len(), |end| len + end + 1);
        // A title in another encoding is no reason to refuse the file.
        let text = String::from_utf8_lossy(&rest[..len]).into_owned();
        let starts = Scanner::new(text.as_bytes(), separator).first_row();
        Some(Line {
            start,
            next,
            text,
            starts,
            delimiter,
            may_be_padded: separator.is_padded,
            newline,
        })
    }

    /// The rows that are not blank. A last `None` says that more may come.
    fn lines(&self) -> impl Iterator<Item = Option<Vec<Line>>> {
        let mut next = Some(0);
        let lines = std::iter::from_fn(move || {
            let splits =
                self.splits(next.filter(|&start| start < self.text.len() || !self.is_whole)?);
            // A title's stray quote must not hide the lines after it.
            next = splits
                .iter()
                .flatten()
                .map(|line| line.next.min(self.line_after(line)))
                .min();
            Some(splits)
        });
        lines.filter(|splits| !splits.iter().flatten().any(|line| line.cells().is_blank()))
    }

    fn line_after(&self, line: &Line) -> usize {
        let is_sound = line.cells().iter().all(|cell| unquote(cell).is_ok());
        let end = memchr::memchr2(b'\n', b'\r', &self.text[line.start..]).filter(|_| !is_sound);
        end.map_or(line.next, |end| line.start + end + 1)
    }

    /// For a record without field names, or a file without a header.
    fn by_first_row(&self) -> Found {
        let is_comment = |splits: &Vec<Line>| {
            splits[0].is_comment() && splits.iter().all(|line| line.cells().len() == 1)
        };
        let Some(splits) = self
            .lines()
            .find(|splits| !splits.as_ref().is_some_and(is_comment))
        else {
            return Ok(Some((
                self.text.len(),
                self.columns(None, Vec::new(), Binding::default()),
            )));
        };
        let Some(line) = splits.and_then(|splits| {
            splits
                .into_iter()
                .rev()
                .max_by_key(|line| line.cells().len())
        }) else {
            return Ok(None);
        };
        let columns = (0..line.cells().len()).collect();
        Ok(Some(match self.shape {
            Shape::Map if self.options.has_header => {
                let names = Some(line.names());
                (
                    line.next,
                    self.columns(Some(&line), line.names(), Binding { columns, names }),
                )
            }
            Shape::Positional if self.options.has_header && !line.has_values() => (
                line.next,
                self.columns(
                    Some(&line),
                    line.names(),
                    Binding {
                        columns,
                        names: None,
                    },
                ),
            ),
            _ => (line.start, self.unnamed(&line)),
        }))
    }

    fn by_fields(&self, fields: &[&str], is_ordered: bool) -> Found {
        let (mut first, mut best, mut rows_seen) = (None, None::<(Line, Columns)>, 0);
        for splits in self.lines().take(MOST_LINES) {
            let Some(splits) = splits else {
                return Ok(None);
            };
            let score = |line: &Line| {
                let names = line.names();
                fields
                    .iter()
                    .filter(|field| names.iter().any(|name| is_like(name, field)))
                    .count()
            };
            let line = splits
                .iter()
                .rev()
                .max_by_key(|line| (score(line), line.cells().len()))
                .expect("one at least");
            first.get_or_insert_with(|| line.clone());
            let (matched, to_beat) = (
                score(line),
                best.as_ref().map_or(0, |(header, _)| score(header)),
            );
            // A comment that lists the columns gives way to a header that does.
            let is_better = best
                .as_ref()
                .is_some_and(|(header, _)| header.is_comment() && matched == to_beat);
            if matched > to_beat || is_better {
                let columns = self.columns(
                    Some(line),
                    line.names(),
                    self.bind(line, fields, is_ordered)?,
                );
                if matched == fields.len()
                    && !line.is_comment()
                    && (matched > 1 || line.cells().len() == 1)
                {
                    return Ok(Some((line.next, columns)));
                }
                (best, rows_seen) = (Some((line.clone(), columns)), 0);
            } else if let Some((header, columns)) = &best {
                let row = splits
                    .iter()
                    .find(|row| row.delimiter == header.delimiter)
                    .expect("one for each");
                rows_seen +=
                    usize::from(row.cells().len() == header.cells().len() && !row.is_comment());
                let is_doubtful = to_beat < 2 || header.is_comment();
                if self.read(columns, row).is_ok()
                    || rows_seen >= if is_doubtful { ROWS_TO_BELIEVE } else { 1 }
                {
                    break;
                }
            } else if line.has_values() && self.read(&self.unnamed(line), line).is_ok() {
                rows_seen += 1;
                if rows_seen == ROWS_TO_BELIEVE {
                    break;
                }
            }
        }
        match (best, first) {
            (Some((header, columns)), _) => self
                .check(&header, &columns)
                .map(|()| Some((header.next, columns))),
            (None, None) => Ok(Some((
                self.text.len(),
                self.columns(None, Vec::new(), Binding::default()),
            ))),
            (None, Some(first)) => {
                let (fields, text) = (fields.join(", "), excerpt(&first.text));
                let message =
                    format!("no line is a header with the columns {fields}; the first is {text:?}");
                let mend = "if the file has no header, give the source `.no_header()`; if its cells are not \
                            separated by `,`, `;`, tab or `|`, give it `.delimiter(…)`";
                Err(self.error(&first, message).with_mend(mend))
            }
        }
    }

    /// Refuses a header that lacks a column. Only reading a row shows which fields may be missing.
    fn check(&self, header: &Line, columns: &Columns) -> Result<(), Error> {
        let rows = std::iter::successors(Some(header.clone()), |row| {
            self.split(row.next, header.delimiter)
                .filter(|_| row.next < self.text.len())
        });
        let mut outcomes = rows
            .skip(1)
            .take(ROWS_TO_BELIEVE)
            .map(|row| self.read(columns, &row));
        let verdict = outcomes.find_map(|outcome| match outcome.map_err(|fault| *fault.0) {
            Ok(()) => Some(None),
            Err(Cause::NoColumn(field)) => Some(Some(field)),
            Err(_) => None,
        });
        let Some(field) = verdict.flatten() else {
            return Ok(());
        };
        let message = format!(
            "there is no column `{field}` in the header {:?}",
            excerpt(&header.text)
        );
        let mend = "name the field's column with `#[serde(rename = \"…\")]`, or make the field an `Option`";
        Err(self.error(header, message).with_mend(mend))
    }

    fn bind(&self, header: &Line, fields: &[&str], is_ordered: bool) -> Result<Binding, Error> {
        let bound = bind(&header.names(), fields)
            .map_err(|message| self.error(header, message).with_mend("rename one of them"))?;
        let (columns, bound): (_, Vec<_>) = bound
            .into_iter()
            .map(|(column, field)| (column, field.to_owned()))
            .unzip();
        let is_in_order = is_ordered && bound.len() == fields.len();
        Ok(Binding {
            columns,
            names: (!is_in_order).then_some(bound),
        })
    }

    fn unnamed(&self, row: &Line) -> Columns {
        let binding = Binding {
            columns: (0..row.cells().len()).collect(),
            names: None,
        };
        self.columns(Some(row), vec![String::new(); row.cells().len()], binding)
    }

    fn columns(&self, line: Option<&Line>, names: Vec<String>, binding: Binding) -> Columns {
        let last_named = names.iter().rposition(|name| !name.trim().is_empty());
        Columns {
            separator: Separator {
                delimiter: line.map_or(b',', |line| line.delimiter),
                // Only a header can tell: in a row, a space may be text.
                is_padded: last_named.is_some() && line.is_some_and(Line::is_padded),
            },
            newline: line.map_or(b'\n', |line| line.newline),
            fewest: binding
                .columns
                .iter()
                .copied()
                .chain(last_named)
                .max()
                .map_or(0, |last| last + 1),
            names,
            binding,
            options: self.options.clone(),
        }
    }

    fn read(&self, columns: &Columns, row: &Line) -> Result<(), Fault> {
        let (cells, nulls) = (row.cells(), &columns.nulls());
        with_format(self.options.date_format.as_ref(), || {
            (self.try_read)(&Row {
                cells,
                columns,
                nulls,
                is_padded: columns.separator.is_padded && cells.is_padded(),
            })
        })
    }

    fn error(&self, line: &Line, message: String) -> Error {
        let above = memchr::memchr_iter(line.newline, &self.text[..line.start]).count();
        Error::new(ErrorKind::BadRow, message).at(Place::new(self.name, "line", above as u64 + 1))
    }
}
