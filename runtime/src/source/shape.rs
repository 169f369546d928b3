//! Asks a record's type what columns it wants, by starting to deserialize one.

use serde::de::value::{Error, U64Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Struct {
        fields: &'static [&'static str],
        /// Each name is one field, in order. Serde lists aliases among them.
        is_ordered: bool,
    },
    /// A map, or a struct with `#[serde(flatten)]`, which hides its fields.
    Map,
    /// A tuple, a list or a single value.
    Positional,
}

impl Shape {
    pub(super) fn of<T: DeserializeOwned>() -> Self {
        let mut shape = Self::Positional;
        drop(T::deserialize(Probe(&mut shape)));
        shape
    }
}

fn stop<T>() -> Result<T, Error> {
    Err(de::Error::custom("only probing"))
}

macro_rules! positional {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $type,)* _: V) -> Result<V::Value, Error> {
            stop()
        }
    )*};
}

struct Probe<'a>(&'a mut Shape);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        *self.0 = Shape::Map;
        stop()
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut last = LastField {
            index: fields.len().checked_sub(1),
            exists: false,
        };
        drop(visitor.visit_map(&mut last));
        *self.0 = Shape::Struct {
            fields,
            is_ordered: last.exists,
        };
        stop()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == crate::time::SERDE_NAME {
            stop()
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    serde::forward_to_deserialize_any! { map }

    positional! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string() deserialize_option()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_f32() deserialize_f64() deserialize_bytes() deserialize_byte_buf()
        deserialize_unit() deserialize_identifier() deserialize_ignored_any() deserialize_seq()
        deserialize_unit_struct(&'static str) deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
        deserialize_enum(&'static str, &'static [&'static str])
    }
}

/// Offers the field at the last name's index. If there are aliases, that is no field, and its
/// value is ignored.
struct LastField {
    index: Option<usize>,
    exists: bool,
}

impl<'de> MapAccess<'de> for LastField {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.index
            .take()
            .map(|index| seed.deserialize(U64Deserializer::new(index as u64)))
            .transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }
}

impl<'de> Deserializer<'de> for &mut LastField {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.exists = true;
        stop()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        stop()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}

/// Whether two names are the same but for case, spaces and punctuation.
pub(super) fn is_like(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|sign| sign.is_alphanumeric())
            .flat_map(char::to_lowercase)
    }

    a == b || (letters(a).next().is_some() && letters(a).eq(letters(b)))
}

/// Gives each field the column of its exact name, else the one that is like it, if there is one.
pub(super) fn bind<'a>(
    names: &[impl AsRef<str>],
    fields: &[&'a str],
) -> Result<Vec<(usize, &'a str)>, String> {
    let mut bound = Vec::new();
    for &field in fields {
        let has_exact = names.iter().any(|name| name.as_ref() == field);
        let mut candidates = (0..names.len()).filter(|&column| match names[column].as_ref() {
            name if has_exact || fields.contains(&name) => name == field,
            name => is_like(name, field) && bound.iter().all(|&(taken, _)| taken != column),
        });
        let (Some(column), rival) = (candidates.next(), candidates.next()) else {
            continue;
        };
        if let Some(rival) = rival {
            let (a, b) = (names[column].as_ref(), names[rival].as_ref());
            return Err(format!(
                "the field `{field}` could be column {} ({a:?}) or {} ({b:?})",
                column + 1,
                rival + 1
            ));
        }
        bound.push((column, field));
    }
    Ok(bound)
}
