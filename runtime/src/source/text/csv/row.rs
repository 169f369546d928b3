//! One row as a serde `Deserializer`.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::slice;

use serde::de::value::StrDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
};

use super::cell::{Cause, Cell, Fault};
use super::scan::Cells;
use super::table::Columns;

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
    pub(super) columns: &'a Columns,
    /// For each column, the last `NA` or the like that its type refused as a value.
    pub(super) nulls: &'a [RefCell<String>],
    /// Whether a space follows each delimiter, here as in the header.
    pub(super) is_padded: bool,
}

impl Row<'_> {
    /// Reads a row that is not blank, and gives its record to `take`.
    #[inline(always)]
    pub(super) fn read<T: DeserializeOwned>(&self, take: impl FnOnce(T)) -> Result<(), Fault> {
        if !(self.columns.fewest..=self.columns.names.len()).contains(&self.cells.len()) {
            return Err(self.columns.misshapen(self.cells));
        }
        loop {
            match T::deserialize(self) {
                Ok(record) => {
                    take(record);
                    return Ok(());
                }
                Err(fault) if matches!(*fault.0, Cause::LearntNull) => {}
                Err(fault) => return Err(fault),
            }
        }
    }
}

/// Goes through the columns that a record is made of.
struct Access<'a> {
    row: &'a Row<'a>,
    columns: slice::Iter<'a, usize>,
}

impl<'a> Access<'a> {
    #[inline(always)]
    fn new(row: &'a Row<'a>) -> Self {
        let columns = row.columns.binding.columns.iter();
        Self { row, columns }
    }

    #[inline(always)]
    fn next_cell(&mut self) -> Option<Cell<'a>> {
        let (row, &column) = (self.row, self.columns.next()?);
        Some(Cell { row, column })
    }
}

impl<'de> SeqAccess<'de> for Access<'_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(cell) = self.next_cell() else {
            return Ok(None);
        };
        match seed.deserialize(cell) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(cell.blame(fault)),
        }
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(PhantomData)
    }
}

struct Named<'a>(Access<'a>, slice::Iter<'a, String>);

impl<'de> MapAccess<'de> for Named<'_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let name = self.1.next();
        name.map(|name| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.0
            .next_element_seed(seed)?
            .ok_or_else(|| de::Error::custom("a value was asked for without its key"))
    }
}

/// Kept out of line, so that the usual way stays small enough to inline.
#[inline(never)]
fn by_name<'de, V: Visitor<'de>>(
    row: &Row<'_>,
    names: &[String],
    visitor: V,
) -> Result<V::Value, Fault> {
    visitor.visit_map(Named(Access::new(row), names.iter()))
}

/// A record that is one value is read from the first column.
macro_rules! first_column {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Fault> {
            let cell = Cell { row: self, column: 0 };
            cell.$method($($argument,)* visitor).map_err(|fault| cell.blame(fault))
        }
    )*};
}

impl<'de> Deserializer<'de> for &Row<'_> {
    type Error = Fault;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.columns.binding.names {
            None => visitor.visit_seq(Access::new(self)),
            Some(names) => by_name(self, names, visitor),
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
