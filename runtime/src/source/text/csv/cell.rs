//! One cell as a serde `Deserializer`.

use std::cell::Cell;
use std::fmt::{self, Display};

use serde::de::value::StrDeserializer;
use serde::de::{self, Deserializer, Visitor};

use super::number::Notation;
use crate::time::SERDE_NAME;

/// How a missing value may be written, in any case.
const NULLS: [&str; 8] = ["", "na", "n/a", "#n/a", "null", "none", "nan", "\\n"];

/// A bit for the way in which `text` says that there is no value, if it does.
#[inline]
pub(super) fn null_spelling(text: &str) -> Option<u8> {
    let text = text.trim_ascii();
    if text.len() > 4 || text.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    NULLS
        .iter()
        .position(|null| null.eq_ignore_ascii_case(text))
        .map(|index| 1 << index)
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

pub(super) struct Text<'a> {
    pub(super) text: &'a str,
    pub(super) notation: &'a Notation,
    /// The [`null_spelling`]s that the column's type has refused as values.
    pub(super) nulls: &'a Cell<u8>,
}

macro_rules! numbers {
    ($($method:ident => $visit:ident($parse:ident),)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(self.notation.$parse(self.text)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Text<'_> {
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
        let text = self.text.trim_ascii();
        let is_plain = match text.trim_start_matches('-').as_bytes() {
            [b'0', b'0'..=b'9', ..] => false,
            unsigned => unsigned.first().is_some_and(u8::is_ascii_digit),
        };
        match (text.parse(), text.parse(), text.parse()) {
            (Ok(value), _, _) => visitor.visit_bool(value),
            (_, Ok(value), _) if is_plain => visitor.visit_u64(value),
            (_, _, Ok(value)) if is_plain => visitor.visit_i64(value),
            _ => match self.notation.float(text) {
                Ok(value) if is_plain && text.contains(['.', ',', 'e', 'E']) => {
                    visitor.visit_f64(value)
                }
                _ => visitor.visit_str(self.text),
            },
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let is_one_of = |words: [&str; 5]| {
            words
                .iter()
                .any(|word| word.eq_ignore_ascii_case(self.text.trim()))
        };
        let value = is_one_of(["true", "1", "t", "yes", "y"]);
        if !value && !is_one_of(["false", "0", "f", "no", "n"]) {
            return Err(de::Error::custom("it is neither true nor false"));
        }
        visitor.visit_bool(value)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text)
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bytes(self.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bytes(self.text.as_bytes())
    }

    /// Serde does not say what is inside the `Option`, so `NA` is first offered as a value. Text
    /// takes it, and so is never altered.
    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let (nulls, spelling) = (self.nulls, null_spelling(self.text).unwrap_or(0));
        if self.text.is_empty() || nulls.get() & spelling != 0 {
            return visitor.visit_none();
        }
        visitor.visit_some(self).map_err(|fault| {
            nulls.set(nulls.get() | spelling);
            if spelling == 0 {
                fault
            } else {
                Fault(Box::new(Cause::LearntNull))
            }
        })
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == SERDE_NAME {
            visitor.visit_str(self.text)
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
        visitor.visit_enum(StrDeserializer::new(self.text.trim()))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { unit_struct seq tuple tuple_struct map struct identifier }
}
