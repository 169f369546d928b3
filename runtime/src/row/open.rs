//! Looks one level into any `Serialize` value.

use std::fmt::{self, Display};

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::Cell;
use crate::Timestamp;
use crate::time::SERDE_NAME;

/// What a member of a struct, tuple or map is called.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Field(&'static str),
    Index(usize),
    #[cfg_attr(not(any(feature = "csv", feature = "parquet")), expect(dead_code))]
    Key(&'a str),
}

/// What a value with members is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Group {
    /// `()` is the one with no members.
    Tuple,
    Struct,
    /// A struct with `#[serde(flatten)]`, which serde presents as a map of unknown length.
    Merged,
    Map,
    List,
    /// `Some`, whose content stands for it.
    Option,
}

/// Why a value was not gone through.
#[derive(Debug)]
pub(super) enum Stop {
    /// It is no cell, and no group that the visitor enters. Nothing was visited.
    Opaque,
    /// Boxed, so that a `Result` of it comes back in registers.
    #[expect(clippy::box_collection)]
    Failed(Box<String>),
}

pub(super) trait Visit {
    fn cell(&mut self, cell: Cell<'_>) -> Result<(), Stop>;

    /// Whether to go into a value of this kind.
    fn enter(&mut self, group: Group) -> bool;

    /// `value` is `None` for a field that `skip_serializing_if` left out.
    fn member<T: Serialize + ?Sized>(
        &mut self,
        name: Name<'_>,
        value: Option<&T>,
    ) -> Result<(), Stop>;
}

/// Gives `visitor` the cell that `value` is, or each of its members.
#[inline]
pub(super) fn open<T: Serialize + ?Sized>(value: &T, visitor: &mut impl Visit) -> Result<(), Stop> {
    value.serialize(Opener {
        visitor,
        is_time: false,
    })
}

struct Opener<'a, V> {
    visitor: &'a mut V,
    is_time: bool,
}

struct Members<'a, V> {
    visitor: &'a mut V,
    index: usize,
    key: String,
}

impl<'a, V: Visit> Opener<'a, V> {
    #[inline]
    fn enter(self, group: Group) -> Result<Members<'a, V>, Stop> {
        if !self.visitor.enter(group) {
            return Err(Stop::Opaque);
        }
        Ok(Members {
            visitor: self.visitor,
            index: 0,
            key: String::new(),
        })
    }
}

macro_rules! cells {
    ($($method:ident($type:ty) => $cell:ident,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Stop> {
            self.visitor.cell(Cell::$cell(value.into()))
        }
    )*};
}

impl<'a, V: Visit> Serializer for Opener<'a, V> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Members<'a, V>;
    type SerializeTuple = Members<'a, V>;
    type SerializeTupleStruct = Members<'a, V>;
    type SerializeMap = Members<'a, V>;
    type SerializeStruct = Members<'a, V>;
    type SerializeTupleVariant = Impossible<(), Stop>;
    type SerializeStructVariant = Impossible<(), Stop>;

    cells! {
        serialize_bool(bool) => Bool,
        serialize_i8(i8) => Int,
        serialize_i16(i16) => Int,
        serialize_i32(i32) => Int,
        serialize_u8(u8) => UInt,
        serialize_u16(u16) => UInt,
        serialize_u32(u32) => UInt,
        serialize_u64(u64) => UInt,
        serialize_f32(f32) => F32,
        serialize_f64(f64) => F64,
        serialize_str(&str) => Text,
        serialize_bytes(&[u8]) => Bytes,
    }

    /// A `Timestamp` is asked for its nanoseconds.
    #[inline]
    fn is_human_readable(&self) -> bool {
        !self.is_time
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Result<(), Stop> {
        self.visitor.cell(if self.is_time {
            Cell::Time(Timestamp::from_nanos(value))
        } else {
            Cell::Int(value)
        })
    }

    fn serialize_i128(self, value: i128) -> Result<(), Stop> {
        match value.try_into() {
            Ok(value) => self.serialize_i64(value),
            Err(_) => self.collect_str(&value),
        }
    }

    fn serialize_u128(self, value: u128) -> Result<(), Stop> {
        match value.try_into() {
            Ok(value) => self.serialize_u64(value),
            Err(_) => self.collect_str(&value),
        }
    }

    fn serialize_char(self, value: char) -> Result<(), Stop> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Stop> {
        self.visitor.cell(Cell::Null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Stop> {
        open(value, self.enter(Group::Option)?.visitor)
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), Stop> {
        self.enter(Group::Tuple).map(drop)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Stop> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
    ) -> Result<(), Stop> {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Stop> {
        value.serialize(Self {
            is_time: name == SERDE_NAME,
            ..self
        })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: &T,
    ) -> Result<(), Stop> {
        Err(Stop::Opaque)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Impossible<(), Stop>, Stop> {
        Err(Stop::Opaque)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Impossible<(), Stop>, Stop> {
        Err(Stop::Opaque)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Members<'a, V>, Stop> {
        self.enter(Group::List)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Members<'a, V>, Stop> {
        self.enter(Group::Tuple)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Members<'a, V>, Stop> {
        self.enter(Group::Tuple)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Members<'a, V>, Stop> {
        self.enter(if len.is_some() {
            Group::Map
        } else {
            Group::Merged
        })
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Members<'a, V>, Stop> {
        self.enter(Group::Struct)
    }
}

macro_rules! by_index {
    ($($trait:ident::$method:ident),*) => {$(
        impl<V: Visit> ser::$trait for Members<'_, V> {
            type Ok = ();
            type Error = Stop;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
                self.index += 1;
                self.visitor.member(Name::Index(self.index - 1), Some(value))
            }

            #[inline]
            fn end(self) -> Result<(), Stop> {
                Ok(())
            }
        }
    )*};
}

by_index!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

impl<V: Visit> ser::SerializeStruct for Members<'_, V> {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Stop> {
        self.visitor.member(Name::Field(name), Some(value))
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), Stop> {
        self.visitor.member(Name::Field(name), None::<&()>)
    }

    #[inline]
    fn end(self) -> Result<(), Stop> {
        Ok(())
    }
}

impl<V: Visit> ser::SerializeMap for Members<'_, V> {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Stop> {
        struct Key<'a, T: ?Sized>(&'a T);

        impl<T: Serialize + ?Sized> Display for Key<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.serialize(f)
            }
        }

        self.key.clear();
        fmt::write(&mut self.key, format_args!("{}", Key(key))).map_err(|_| {
            ser::Error::custom("a map's key must be text or a number to name a column")
        })
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
        self.visitor.member(Name::Key(&self.key), Some(value))
    }

    fn end(self) -> Result<(), Stop> {
        Ok(())
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Opaque => "the value has no columns",
            Self::Failed(cause) => cause,
        })
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Failed(cause.to_string().into())
    }
}
