//! CSV, as spreadsheets and people save it.

mod cell;
mod classify;
mod header;
mod index;
mod number;
mod row;
mod scan;
mod table;

use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::format::{Format, HAS_ZEROS};
use super::{Anything, IntoInput, TextSource};
use crate::source::shape::Shape;
use crate::{Error, ErrorKind, Place};
use header::Search;
use number::Notation;
use table::Table;

/// Reads each row as a `T`. See [`IntoInput`] for `from`.
///
/// The names of `T`'s fields tell where the header is and what separates the cells. Columns may be
/// in any order, case and spacing, and those that `T` does not name are passed over.
///
/// ```
/// # use fuseline::prelude::*;
/// #[derive(serde::Deserialize)]
/// struct Level { well: String, taken: Timestamp, depth: Option<f64> }
///
/// let levels = read_csv::<Level>("levels.csv").decimal_comma().date_format("%d.%m.%Y");
/// ```
pub fn read_csv<T>(from: impl Anything<This: IntoInput<impl Sized>>) -> ReadCsv<T> {
    let options = Options {
        delimiter: None,
        has_header: true,
        notation: Notation::default(),
        date_format: None,
    };
    TextSource::new(
        from.this().into_input(),
        Csv {
            options,
            record: PhantomData,
        },
    )
}

/// What [`read_csv`] gives.
pub type ReadCsv<T> = TextSource<Csv<T>, Table<T>>;

impl<T> ReadCsv<T> {
    /// Says what separates the cells. Without it, `,`, `;`, tab and `|` are tried on the header,
    /// each also with a space after it.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.format.options.delimiter = Some(delimiter);
        self
    }

    /// Says that there is no header, and that the columns are in the order of `T`'s fields.
    pub fn no_header(mut self) -> Self {
        self.format.options.has_header = false;
        self
    }

    /// Reads `1,5` as one and a half.
    pub fn decimal_comma(mut self) -> Self {
        self.format.options.notation.has_decimal_comma = true;
        self
    }

    /// Allows `mark` between the thousands of a number, as in `1,234,567`.
    pub fn thousands(mut self, mark: char) -> Self {
        self.format.options.notation.thousands = Some(mark);
        self
    }

    /// Also reads a `Timestamp` that is spelled as the `strftime` pattern `format` says, such as
    /// `"%d/%m/%Y %H:%M"`.
    pub fn date_format(mut self, format: &str) -> Self {
        self.format.options.date_format = Some(format.into());
        self
    }
}

#[derive(Clone)]
struct Options {
    delimiter: Option<u8>,
    has_header: bool,
    notation: Notation,
    date_format: Option<Arc<str>>,
}

pub struct Csv<T> {
    options: Options,
    record: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Format for Csv<T> {
    type Decoder = Table<T>;

    const NAME: &'static str = "read_csv";

    fn start(
        &self,
        text: &[u8],
        is_whole: bool,
        name: &str,
    ) -> Result<Option<(usize, Table<T>)>, Error> {
        self.options.delimiter.map_or(Ok(()), check_delimiter)?;
        if let Notation {
            has_decimal_comma: true,
            thousands: Some(','),
        } = self.options.notation
        {
            return Err(Error::invalid(
                "a comma cannot be both `.decimal_comma()` and `.thousands(',')`",
            ));
        }
        let first_end = memchr::memchr3(0, b'\n', b'\r', text);
        if first_end.is_some_and(|end| text[end] == 0) {
            let error = Error::new(ErrorKind::BadRow, HAS_ZEROS);
            return Err(error.at(Place::new(name, "line", 1)));
        }
        let search = Search {
            text,
            is_whole,
            name,
            options: &self.options,
            shape: Shape::of::<T>(),
            try_read: |row| row.read(drop::<T>),
        };
        Ok(search
            .run()?
            .map(|(len, columns)| (len, Table::new(columns))))
    }
}

/// Refuses a delimiter that cells could not be told from.
pub(crate) fn check_delimiter(delimiter: u8) -> Result<(), Error> {
    if delimiter.is_ascii()
        && !delimiter.is_ascii_alphanumeric()
        && !b"\"\r\n.+-".contains(&delimiter)
    {
        return Ok(());
    }
    let error = Error::invalid(format_args!(
        "{:?} cannot be the delimiter of CSV",
        char::from(delimiter)
    ));
    Err(error.with_mend("use one such as `b';'` or `b'\\t'`"))
}
