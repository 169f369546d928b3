//! An Arrow array, with its type looked at once and not for each row.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, BooleanArray, FixedSizeBinaryArray,
    Float16Array, StringViewArray,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, TimeUnit};

use super::time::{DAY, Kind, MILLI, Time, tick};

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
    pub(super) dense: Dense<'a>,
}

/// A column's values again, if it is of a usual type and has no nulls. The other slices are empty, so
/// one comparison checks the type, the row and its null.
#[derive(Default)]
pub(super) struct Dense<'a> {
    pub(super) i64: &'a [i64],
    pub(super) i32: &'a [i32],
    pub(super) f64: &'a [f64],
}

/// The columns of a batch or of a struct. Behind one reference, a row is passed in registers.
pub(super) struct Columns<'a> {
    pub(super) list: Vec<Column<'a>>,
    /// They are a struct's fields, one for one, so their names need not be compared.
    pub(super) is_in_order: bool,
}

enum Values<'a> {
    Null,
    Bool(&'a BooleanArray),
    I8(&'a [i8]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
    F16(&'a Float16Array),
    F32(&'a [f32]),
    F64(&'a [f64]),
    Decimal(&'a [i128], i8),
    Text(&'a StringViewArray),
    Bytes(&'a BinaryViewArray),
    FixedBytes(&'a FixedSizeBinaryArray),
    Time32(&'a [i32], i64, Kind),
    Time64(&'a [i64], i64, Kind),
    Int96 {
        wrapped_nanos: &'a [i64],
        millis: &'a [i64],
    },
    List(&'a [i32], Box<Column<'a>>),
    Map(&'a [i32], Box<[Column<'a>; 2]>),
    Struct(Columns<'a>),
    Unsupported(&'a DataType),
}

/// What a column holds in one row.
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    F32(f32),
    F64(f64),
    /// Its digits, and how many of them follow the point.
    Decimal(i128, i8),
    Text(&'a str),
    Bytes(&'a [u8]),
    Time(Time),
    List(&'a Column<'a>, Range<usize>),
    Map(&'a [Column<'a>; 2], Range<usize>),
    Struct(&'a Columns<'a>),
    Unsupported(&'a DataType),
}

fn slice<T: ArrowPrimitiveType>(array: &ArrayRef) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

impl<'a> Column<'a> {
    /// `coarse` is the same column with its INT96 times in milliseconds, if it has any.
    pub(super) fn new(name: &'a str, array: &'a ArrayRef, coarse: Option<&'a ArrayRef>) -> Self {
        let values = match array.data_type() {
            DataType::Null => Values::Null,
            DataType::Boolean => Values::Bool(array.as_boolean()),
            DataType::Int8 => Values::I8(slice::<Int8Type>(array)),
            DataType::Int16 => Values::I16(slice::<Int16Type>(array)),
            DataType::Int32 => Values::I32(slice::<Int32Type>(array)),
            DataType::Int64 => Values::I64(slice::<Int64Type>(array)),
            DataType::UInt8 => Values::U8(slice::<UInt8Type>(array)),
            DataType::UInt16 => Values::U16(slice::<UInt16Type>(array)),
            DataType::UInt32 => Values::U32(slice::<UInt32Type>(array)),
            DataType::UInt64 => Values::U64(slice::<UInt64Type>(array)),
            DataType::Float16 => Values::F16(array.as_primitive()),
            DataType::Float32 => Values::F32(slice::<Float32Type>(array)),
            DataType::Float64 => Values::F64(slice::<Float64Type>(array)),
            DataType::Decimal128(_, scale) => {
                Values::Decimal(slice::<Decimal128Type>(array), *scale)
            }
            DataType::Utf8View => Values::Text(array.as_string_view()),
            DataType::BinaryView => Values::Bytes(array.as_binary_view()),
            DataType::FixedSizeBinary(_) => Values::FixedBytes(array.as_fixed_size_binary()),
            DataType::Date32 => Values::Time32(slice::<Date32Type>(array), DAY, Kind::Date),
            DataType::Date64 => Values::Time64(slice::<Date64Type>(array), MILLI, Kind::Date),
            DataType::Time32(TimeUnit::Millisecond) => {
                Values::Time32(slice::<Time32MillisecondType>(array), MILLI, Kind::OfDay)
            }
            DataType::Time64(unit) => Values::Time64(ticks(array), tick(*unit), Kind::OfDay),
            DataType::Timestamp(unit, zone) => match coarse {
                Some(coarse) if coarse.data_type() != array.data_type() => Values::Int96 {
                    wrapped_nanos: ticks(array),
                    millis: ticks(coarse),
                },
                _ => Values::Time64(
                    ticks(array),
                    tick(*unit),
                    if zone.is_some() {
                        Kind::Utc
                    } else {
                        Kind::Local
                    },
                ),
            },
            DataType::List(_) => {
                let items = |list: &'a ArrayRef| list.as_list::<i32>().values();
                let item = Self::new(name, items(array), coarse.map(items));
                Values::List(array.as_list::<i32>().value_offsets(), Box::new(item))
            }
            DataType::Map(..) => {
                let entries = [0, 1].map(|side| {
                    let part = |map: &'a ArrayRef| map.as_map().entries().column(side);
                    Self::new(name, part(array), coarse.map(part))
                });
                Values::Map(array.as_map().value_offsets(), Box::new(entries))
            }
            DataType::Struct(fields) => {
                let columns = fields.iter().enumerate().map(|(index, field)| {
                    let part = |whole: &'a ArrayRef| whole.as_struct().column(index);
                    Self::new(field.name(), part(array), coarse.map(part))
                });
                Values::Struct(Columns {
                    list: columns.collect(),
                    is_in_order: false,
                })
            }
            other => Values::Unsupported(other),
        };
        let (nulls, mut dense) = (
            array.nulls().filter(|nulls| nulls.null_count() > 0),
            Dense::default(),
        );
        match values {
            _ if nulls.is_some() => {}
            Values::I64(values) => dense.i64 = values,
            Values::I32(values) => dense.i32 = values,
            Values::F64(values) => dense.f64 = values,
            _ => {}
        }
        Self {
            name,
            nulls,
            values,
            dense,
        }
    }

    #[inline(always)]
    fn has_value(&self, row: usize) -> bool {
        self.nulls.is_none_or(|nulls| nulls.is_valid(row))
    }

    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        !self.has_value(row) || matches!(self.values, Values::Null)
    }

    #[inline(always)]
    pub(super) fn usual_text(&self, row: usize) -> Option<&'a str> {
        match self.values {
            Values::Text(values) if self.has_value(row) => Some(values.value(row)),
            _ => None,
        }
    }

    /// Inlined, so that the caller's match on the value melts into the match here.
    #[inline(always)]
    pub(super) fn value(&self, row: usize) -> Value<'_> {
        let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        let time = |ticks, tick, kind| Value::Time(Time { ticks, tick, kind });
        if self.is_null(row) {
            return Value::Null;
        }
        match self.values {
            Values::Null => Value::Null,
            Values::Bool(values) => Value::Bool(values.value(row)),
            Values::I8(values) => Value::Int(values[row].into()),
            Values::I16(values) => Value::Int(values[row].into()),
            Values::I32(values) => Value::Int(values[row].into()),
            Values::I64(values) => Value::Int(values[row]),
            Values::U8(values) => Value::Int(values[row].into()),
            Values::U16(values) => Value::Int(values[row].into()),
            Values::U32(values) => Value::Int(values[row].into()),
            Values::U64(values) => Value::UInt(values[row]),
            Values::F16(values) => Value::F32(values.value(row).to_f32()),
            Values::F32(values) => Value::F32(values[row]),
            Values::F64(values) => Value::F64(values[row]),
            Values::Decimal(values, scale) => Value::Decimal(values[row], scale),
            Values::Text(values) => Value::Text(values.value(row)),
            Values::Bytes(values) => Value::Bytes(values.value(row)),
            Values::FixedBytes(values) => Value::Bytes(values.value(row)),
            Values::Time32(values, tick, kind) => time(values[row].into(), tick, kind),
            Values::Time64(values, tick, kind) => time(values[row].into(), tick, kind),
            Values::Int96 {
                wrapped_nanos,
                millis,
            } => {
                let rest = wrapped_nanos[row].wrapping_sub(millis[row].wrapping_mul(MILLI));
                time(
                    i128::from(millis[row]) * i128::from(MILLI) + i128::from(rest),
                    1,
                    Kind::Local,
                )
            }
            Values::List(offsets, ref item) => Value::List(item, range(offsets)),
            Values::Map(offsets, ref entries) => Value::Map(entries, range(offsets)),
            Values::Struct(ref columns) => Value::Struct(columns),
            Values::Unsupported(data_type) => Value::Unsupported(data_type),
        }
    }
}

fn ticks(array: &ArrayRef) -> &[i64] {
    match array.data_type() {
        DataType::Timestamp(TimeUnit::Second, _) => slice::<TimestampSecondType>(array),
        DataType::Timestamp(TimeUnit::Millisecond, _) => slice::<TimestampMillisecondType>(array),
        DataType::Timestamp(TimeUnit::Microsecond, _) => slice::<TimestampMicrosecondType>(array),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => slice::<TimestampNanosecondType>(array),
        DataType::Time64(TimeUnit::Microsecond) => slice::<Time64MicrosecondType>(array),
        _ => slice::<Time64NanosecondType>(array),
    }
}
