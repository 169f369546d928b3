//! One cell as a serde `Deserializer`.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::de::value::StrDeserializer;
use serde::de::{self, Deserializer, Visitor};

use super::number::{Notation, digits};
use super::row::Row;
use super::scan::unquote;
use crate::time::SERDE_NAME;

/// How a missing value may be written, in any case.
const NULLS: [&str; 8] = ["", "na", "n/a", "#n/a", "null", "none", "nan", "\\n"];

/// Whether `text` is a way to say that there is no value.
#[inline]
pub(super) fn is_null(text: &str) -> bool {
    let text = text.trim_ascii();
    text.len() <= 4 && NULLS.iter().any(|null| null.eq_ignore_ascii_case(text))
}

/// Why a row cannot be read.
#[derive(Debug)]
pub(super) struct Fault(pub(super) Box<Cause>);

#[derive(Debug)]
pub(super) enum Cause {
    NoColumn(&'static str),
    /// `NA` or the like turned out to mean `None`, so the row must be read again.
    LearntNull,
    Other(String),
}

impl From<String> for Fault {
    #[cold]
    fn from(cause: String) -> Self {
        Self(Box::new(Cause::Other(cause)))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::NoColumn(field) => write!(f, "there is no column `{field}`"),
            Cause::LearntNull => f.write_str("there is no value"),
            Cause::Other(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        cause.to_string().into()
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Box::new(Cause::NoColumn(field)))
    }
}

/// Two words, so that it is passed in registers.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) row: &'a Row<'a>,
    pub(super) column: usize,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    fn notation(self) -> &'a Notation {
        &self.row.columns.options.notation
    }

    #[inline(always)]
    fn text(self) -> Result<Cow<'a, str>, Fault> {
        let Self { row, column } = self;
        let raw = row.columns.unpadded(row.cells, column, row.is_padded);
        unquote(raw).map_err(|cause| String::from(cause).into())
    }

    #[inline(always)]
    fn integer<N: Integer>(self) -> Result<N, Fault> {
        let cells = self.row.cells;
        match digits(cells.text.as_bytes(), cells.range(self.column)).map(N::try_from) {
            Some(Ok(number)) => Ok(number),
            _ => N::read(self),
        }
    }

    #[inline(always)]
    fn float<N: FromStr + Into<f64> + Copy>(self) -> Result<N, Fault> {
        self.notation().float(&self.text()?)
    }

    #[inline(never)]
    fn visit_text<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text()? {
            Cow::Borrowed(text) => visitor.visit_str(text),
            Cow::Owned(text) => visitor.visit_string(text),
        }
    }

    /// Whether it is `None` in an `Option`, if that is known. Serde does not say what is inside
    /// the `Option`, so `NA` is first offered as a value. Text takes it, and so is never altered.
    #[inline(never)]
    fn is_none(self) -> Result<bool, Fault> {
        let text = self.text()?;
        Ok(text.is_empty() || *self.row.nulls[self.column].borrow() == text)
    }

    /// Says which cell a fault is in.
    #[cold]
    pub(super) fn blame(self, fault: Fault) -> Fault {
        match *fault.0 {
            Cause::LearntNull => fault,
            _ => self.row.columns.blame(self.column, self.row.cells, fault),
        }
    }

    /// Called when the type inside an `Option` has refused it.
    #[cold]
    fn refused(self, fault: Fault) -> Fault {
        match self.text() {
            Ok(text) if is_null(&text) => {
                self.row.nulls[self.column].replace(text.into());
                Fault(Box::new(Cause::LearntNull))
            }
            _ => fault,
        }
    }
}

/// Written out for each type, so that users do not compile it.
trait Integer: TryFrom<i64> {
    /// Reads a cell that is not just a few digits.
    fn read(cell: Cell<'_>) -> Result<Self, Fault>;
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        impl Integer for $integer {
            fn read(cell: Cell<'_>) -> Result<Self, Fault> {
                Ok(cell.notation().integer(&cell.text()?)?)
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128);

macro_rules! numbers {
    ($($method:ident => $visit:ident($parse:ident),)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Fault;

    numbers! {
        deserialize_i8 => visit_i8(integer),
        deserialize_i16 => visit_i16(integer),
        deserialize_i32 => visit_i32(integer),
        deserialize_i64 => visit_i64(integer),
        deserialize_i128 => visit_i128(integer),
        deserialize_u8 => visit_u8(integer),
        deserialize_u16 => visit_u16(integer),
        deserialize_u32 => visit_u32(integer),
        deserialize_u64 => visit_u64(integer),
        deserialize_u128 => visit_u128(integer),
        deserialize_f32 => visit_f32(float),
        deserialize_f64 => visit_f64(float),
    }

    /// For a type that does not say what it wants. `007` and `+49` stay text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let whole = self.text()?;
        let text = whole.trim_ascii();
        let is_plain = match text.trim_start_matches('-').as_bytes() {
            [b'0', b'0'..=b'9', ..] => false,
            unsigned => unsigned.first().is_some_and(u8::is_ascii_digit),
        };
        match (text.parse(), text.parse(), text.parse()) {
            (Ok(value), _, _) => visitor.visit_bool(value),
            (_, Ok(value), _) if is_plain => visitor.visit_u64(value),
            (_, _, Ok(value)) if is_plain => visitor.visit_i64(value),
            _ => match self.notation().float(text) {
                Ok(value) if is_plain && text.contains(['.', ',', 'e', 'E']) => {
                    visitor.visit_f64(value)
                }
                _ => visitor.visit_str(&whole),
            },
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let text = self.text()?;
        let is_one_of = |words: [&str; 5]| {
            words
                .iter()
                .any(|word| word.eq_ignore_ascii_case(text.trim()))
        };
        let value = is_one_of(["true", "1", "t", "yes", "y"]);
        if !value && !is_one_of(["false", "0", "f", "no", "n"]) {
            return Err(de::Error::custom("it is neither true nor false"));
        }
        visitor.visit_bool(value)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let raw = self.row.cells.raw(self.column);
        if matches!(raw.as_bytes(), [..=b'"', ..]) {
            return self.visit_text(visitor);
        }
        visitor.visit_str(raw)
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bytes(self.text()?.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bytes(self.text()?.as_bytes())
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let first = self
            .row
            .cells
            .text
            .as_bytes()
            .get(self.row.cells.starts[self.column]);
        if !first.is_some_and(u8::is_ascii_digit) && self.is_none()? {
            return visitor.visit_none();
        }
        visitor
            .visit_some(self)
            .map_err(|fault| self.refused(fault))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == SERDE_NAME {
            self.deserialize_str(visitor)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_enum(StrDeserializer::new(self.text()?.trim()))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { unit_struct seq tuple tuple_struct map struct identifier }
}
