//! One row of some columns, as a `Deserializer`.

use std::marker::PhantomData;
use std::slice;

use serde::Deserialize;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::cell::Cell;
use super::column::{Column, Columns};
use super::fault::Fault;

/// Structs and maps take its columns by name, tuples by position, and anything else takes the
/// only one.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) columns: &'a Columns<'a>,
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    /// The text of a bad row. A cell that JSON cannot hold is given as the reason why not.
    pub(super) fn to_json(self) -> String {
        let cells = self.columns.list.iter().map(|column| {
            let value = serde_json::Value::deserialize(Cell {
                column,
                row: self.index,
            });
            (
                column.name.into(),
                value.unwrap_or_else(|fault| fault.to_string().into()),
            )
        });
        serde_json::Value::Object(cells.collect()).to_string()
    }

    #[inline]
    fn cells(self) -> Cells<'a> {
        Cells {
            columns: self.columns.list.iter(),
            row: self.index,
        }
    }

    /// Kept out of line, so that the usual way stays small enough to inline.
    #[inline(never)]
    fn by_name<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_map(self.cells())
    }

    fn only_cell<T>(self, read: impl FnOnce(Cell<'a>) -> Result<T, Fault>) -> Result<T, Fault> {
        let [column] = &self.columns.list[..] else {
            return Err(self.misfit(1));
        };
        read(Cell {
            column,
            row: self.index,
        })
        .map_err(|fault| fault.within(column.name))
    }

    fn misfit(self, wanted: usize) -> Fault {
        Fault::new(format_args!(
            "the row has {} columns, but the record has room for {wanted}",
            self.columns.list.len()
        ))
    }
}

macro_rules! only_cell {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.only_cell(|cell| cell.$method(visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Row<'de> {
    type Error = Fault;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.columns.is_in_order {
            visitor.visit_seq(self.cells())
        } else {
            self.by_name(visitor)
        }
    }

    forward_to_deserialize_any!(map struct enum unit unit_struct identifier ignored_any);
    only_cell!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    only_cell!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    only_cell!(deserialize_f32 deserialize_f64 deserialize_bool deserialize_char deserialize_option);
    only_cell!(deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf);

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == crate::time::SERDE_NAME {
            return self.only_cell(|cell| cell.deserialize_newtype_struct(name, visitor));
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let mut cells = self.cells();
        let value = visitor.visit_seq(&mut cells)?;
        match cells.columns.len() {
            0 => Ok(value),
            left => Err(self.misfit(self.columns.list.len() - left)),
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }
}

struct Cells<'a> {
    columns: slice::Iter<'a, Column<'a>>,
    row: usize,
}

impl<'de> SeqAccess<'de> for Cells<'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(PhantomData)
    }

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(column) = self.columns.next() else {
            return Ok(None);
        };
        seed.deserialize(Cell {
            column,
            row: self.row,
        })
        .map(Some)
        .map_err(|fault| fault.within(column.name))
    }
}

impl<'de> MapAccess<'de> for Cells<'de> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let next = self.columns.as_slice().first();
        next.map(|column| seed.deserialize(BorrowedStrDeserializer::new(column.name)))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.next_element_seed(seed)?
            .ok_or_else(|| Fault::new("a value was asked for without a key"))
    }
}
