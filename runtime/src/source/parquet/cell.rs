//! One column's value in one row, as a `Deserializer`.

use std::any::type_name;

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::column::{Column, Dense, Value};
use super::fault::Fault;
use super::row::Row;
use super::time::Nanos;

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) column: &'a Column<'a>,
    pub(super) row: usize,
}

/// The powers of ten that an `f64` holds exactly.
const EXACT_POWERS: std::ops::RangeInclusive<i8> = 0..=22;

/// The nearest `f64` to a decimal.
fn approximate(digits: i128, scale: i8) -> f64 {
    if digits.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 && EXACT_POWERS.contains(&scale) {
        return digits as i64 as f64 / 10_u128.pow(scale as u32) as f64;
    }
    format!("{digits}e{}", -i32::from(scale))
        .parse()
        .expect("it is a number")
}

fn spell(digits: i128, scale: i8) -> String {
    <arrow_array::types::Decimal128Type as arrow_array::types::DecimalType>::format_decimal(
        digits, 38, scale,
    )
}

#[inline]
fn visit_whole<'de, V: Visitor<'de>>(whole: i128, visitor: V) -> Result<V::Value, Fault> {
    match i64::try_from(whole) {
        Ok(whole) => visitor.visit_i64(whole),
        Err(_) => visitor.visit_i128(whole),
    }
}

impl<'de> Cell<'de> {
    #[inline(always)]
    fn integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Dense { i64, i32, .. } = self.column.dense;
        match i64
            .get(self.row)
            .copied()
            .or_else(|| Some((*i32.get(self.row)?).into()))
        {
            Some(value) => visitor.visit_i64(value),
            None => self.rarer_integer(visitor),
        }
    }

    #[inline(never)]
    fn rarer_integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.column.value(self.row) {
            Value::Int(value) => visitor.visit_i64(value),
            Value::Time(time) => visit_whole(time.ticks, visitor),
            // pandas stores integers as floats once one is missing.
            Value::F64(value) if value as i64 as f64 == value && value < i64::MAX as f64 => {
                visitor.visit_i64(value as i64)
            }
            Value::F32(value) if value as i32 as f32 == value && value < i32::MAX as f32 => {
                visitor.visit_i64(value as i64)
            }
            Value::Decimal(digits, scale @ 0..=38) if digits % 10_i128.pow(scale as u32) == 0 => {
                visit_whole(digits / 10_i128.pow(scale as u32), visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn float<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.column.dense.f64.get(self.row) {
            Some(&value) => visitor.visit_f64(value),
            None => self.rarer_float(visitor),
        }
    }

    #[inline(never)]
    fn rarer_float<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_any(visitor)
    }

    #[inline(always)]
    fn text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.column.usual_text(self.row) {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.rarer_text(visitor),
        }
    }

    #[inline(never)]
    fn rarer_text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.column.value(self.row) {
            Value::Decimal(digits, scale) => visitor.visit_string(spell(digits, scale)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn sequence<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.column.value(self.row) {
            Value::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            Value::Struct(columns) => Row {
                columns,
                index: self.row,
            }
            .deserialize_seq(visitor),
            _ => self.deserialize_any(visitor),
        }
    }
}

macro_rules! forward {
    ($to:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.$to(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let cell = |column, row| Cell { column, row };
        match self.column.value(self.row) {
            Value::Null => visitor
                .visit_unit()
                .map_err(|_: Fault| Fault::new("it is null, and the field is not an `Option`")),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(value) => visitor.visit_i64(value),
            Value::UInt(value) => visitor.visit_u64(value),
            Value::F32(value) => visitor.visit_f32(value),
            Value::F64(value) => visitor.visit_f64(value),
            Value::Decimal(digits, scale) => visitor.visit_f64(approximate(digits, scale)),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::Time(time) => visitor.visit_string(time.text_for(type_name::<V::Value>())?),
            Value::List(item, rows) => {
                SeqDeserializer::new(rows.map(|row| cell(item, row))).deserialize_any(visitor)
            }
            Value::Map([key, value], rows) => {
                MapDeserializer::new(rows.map(|row| (cell(key, row), cell(value, row))))
                    .deserialize_any(visitor)
            }
            Value::Struct(columns) => Row {
                columns,
                index: self.row,
            }
            .deserialize_map(visitor),
            Value::Unsupported(data_type) => Err(Fault::new(format_args!(
                "the type {data_type} cannot be read"
            ))),
        }
    }

    forward!(integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    forward!(integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward!(float: deserialize_f32 deserialize_f64);
    forward!(text: deserialize_str deserialize_string);
    forward!(sequence: deserialize_seq);
    forward_to_deserialize_any!(bool char bytes byte_buf unit unit_struct map identifier);

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.column.is_null(self.row) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == crate::time::SERDE_NAME
            && let Value::Time(time) = self.column.value(self.row)
        {
            return visitor.visit_newtype_struct(Nanos(time.timestamp()?.as_nanos()));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.sequence(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.sequence(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.column.value(self.row) {
            Value::Time(time) if name == "SystemTime" => {
                SeqDeserializer::new(time.seconds()?.into_iter()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let variant = match self.column.value(self.row) {
            Value::Text(text) => text,
            // Parquet's own ENUM type comes as bytes.
            Value::Bytes(bytes) => str::from_utf8(bytes).map_err(Fault::new)?,
            _ => return self.deserialize_any(visitor),
        };
        visitor.visit_enum(BorrowedStrDeserializer::new(variant))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }
}

impl<'de> IntoDeserializer<'de, Fault> for Cell<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
