//! One row as a serde `Deserializer`.

use std::cell::Cell;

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

impl Row<'_> {
    /// The column that could not be read, after a fault.
    pub(super) fn column_at_fault(&self) -> Option<usize> {
        self.binding.columns.get(self.done).copied()
    }

    #[inline(always)]
    fn read<T>(
        &mut self,
        column: usize,
        read: impl FnOnce(Text<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (mut text, unquoted);
        text = self.cells.raw(column);
        if text.starts_with('"') {
            unquoted = unquote(text).map_err(String::from)?;
            text = &unquoted;
        }
        let value = read(Text {
            text,
            notation: self.notation,
            nulls: &self.nulls[column],
        })?;
        self.done += 1;
        Ok(value)
    }
}

impl<'de> SeqAccess<'de> for Row<'_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        match self.binding.columns.get(self.done) {
            Some(&column) => self.read(column, |text| seed.deserialize(text)).map(Some),
            None => Ok(None),
        }
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

impl<'de> MapAccess<'de> for Row<'_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let name = self
            .binding
            .names
            .as_ref()
            .and_then(|names| names.get(self.done));
        name.map(|name| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.next_element_seed(seed)?
            .ok_or_else(|| de::Error::custom("a value was asked for without its key"))
    }
}

/// A record that is one value is read from the first column.
macro_rules! first_column {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Fault> {
            self.read(0, |text| text.$method($($argument,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Row<'_> {
    type Error = Fault;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.binding.names {
            None => visitor.visit_seq(self),
            Some(_) => visitor.visit_map(self),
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
