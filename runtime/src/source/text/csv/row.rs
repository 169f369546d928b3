//! One row as a serde `Deserializer`.

use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::cell::{Fault, Text};
use super::number::Notation;
use super::scan::{Cells, unquote};

/// Which columns a record is made of. It is worked out once, from the header.
#[derive(Default)]
pub(super) struct Binding {
    pub(super) columns: Vec<usize>,
    /// The field or key of each of `columns`. `None` if they are simply in the record's order,
    /// which saves matching a name for every cell.
    pub(super) names: Option<Vec<String>>,
}

pub(super) struct Row<'a> {
    pub(super) cells: Cells<'a>,
    pub(super) binding: &'a Binding,
    pub(super) notation: &'a Notation,
    pub(super) nulls: &'a [Cell<u8>],
    /// How many of the binding's columns have been read.
    pub(super) done: usize,
}

impl<'a> Row<'a> {
    /// The column that could not be read, after a fault.
    pub(super) fn column_at_fault(&self) -> Option<usize> {
        self.binding.columns.get(self.done).copied()
    }

    /// `unescaped` holds the text if it had doubled quotes.
    #[inline(always)]
    fn text<'b>(&self, column: usize, unescaped: &'b mut String) -> Result<Text<'b>, Fault>
    where
        'a: 'b,
    {
        let mut text = self.cells.raw(column);
        if text.as_bytes().first() == Some(&b'"') {
            text = unquoted(text, unescaped)?;
        }
        Ok(Text {
            text,
            notation: self.notation,
            nulls: &self.nulls[column],
        })
    }
}

#[inline(never)]
fn unquoted<'a>(cell: &'a str, unescaped: &'a mut String) -> Result<&'a str, Fault> {
    Ok(match unquote(cell).map_err(String::from)? {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => {
            *unescaped = text;
            unescaped
        }
    })
}

/// Goes through a row. Serde's own forwarding through `&mut` does not always inline.
struct Access<'a, 'b>(&'a mut Row<'b>, &'a mut String);

impl<'de> SeqAccess<'de> for Access<'_, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Self(row, unescaped) = self;
        let Some(&column) = row.binding.columns.get(row.done) else {
            return Ok(None);
        };
        let value = seed.deserialize(row.text(column, unescaped)?)?;
        row.done += 1;
        Ok(Some(value))
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(PhantomData)
    }
}

impl<'de> MapAccess<'de> for Access<'_, '_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let name = self
            .0
            .binding
            .names
            .as_ref()
            .and_then(|names| names.get(self.0.done));
        name.map(|name| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.next_element_seed(seed)?
            .ok_or_else(|| de::Error::custom("a value was asked for without its key"))
    }
}

/// Kept out of line, so that the usual way stays small enough to inline.
#[inline(never)]
fn by_name<'de, V: Visitor<'de>>(row: &mut Row<'_>, visitor: V) -> Result<V::Value, Fault> {
    visitor.visit_map(Access(row, &mut String::new()))
}

/// A record that is one value is read from the first column.
macro_rules! first_column {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Fault> {
            self.text(0, &mut String::new())?.$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Row<'_> {
    type Error = Fault;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.binding.names {
            None => visitor.visit_seq(Access(self, &mut String::new())),
            Some(_) => by_name(self, visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == crate::time::SERDE_NAME {
            self.deserialize_str(visitor)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    first_column! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string() deserialize_option()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bytes() deserialize_byte_buf()
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    serde::forward_to_deserialize_any! { unit unit_struct seq tuple tuple_struct map struct identifier ignored_any }
}
