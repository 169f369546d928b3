use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::{Misfit, tag};

/// Reads the values of a [`Block`](super::Block).
pub(crate) struct Reader<'de> {
    bytes: &'de [u8],
    names: Vec<&'de str>,
}

#[cold]
fn cut_short() -> Misfit {
    Misfit::new("a value is cut short")
}

impl<'de> Reader<'de> {
    pub(crate) fn new(bytes: &'de [u8]) -> Self {
        Self {
            bytes,
            names: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn has_more(&self) -> bool {
        !self.bytes.is_empty()
    }

    #[inline]
    pub(crate) fn get<T: Deserialize<'de>>(&mut self) -> Result<T, Misfit> {
        T::deserialize(self)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Misfit> {
        let array;
        (array, self.bytes) = self.bytes.split_first_chunk().ok_or_else(cut_short)?;
        Ok(*array)
    }

    /// Passes over the next byte if it is `tag`.
    #[inline]
    fn eat(&mut self, tag: u8) -> bool {
        self.bytes
            .strip_prefix(&[tag])
            .map(|rest| self.bytes = rest)
            .is_some()
    }

    #[inline]
    pub(crate) fn number(&mut self) -> Result<u64, Misfit> {
        let mut number = 0;
        for (index, &byte) in self.bytes.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.bytes = &self.bytes[index + 1..];
                return Ok(number);
            }
        }
        Err(cut_short())
    }

    #[inline]
    fn counted(&mut self) -> Result<&'de [u8], Misfit> {
        let len = self.number()?.try_into().unwrap_or(usize::MAX);
        self.bytes.split_off(..len).ok_or_else(cut_short)
    }

    #[inline]
    fn text(&mut self) -> Result<&'de str, Misfit> {
        str::from_utf8(self.counted()?).map_err(Misfit::new)
    }

    #[inline]
    fn name(&mut self) -> Result<&'de str, Misfit> {
        let number = self.number()?;
        if let Some(name) = self.names.get(number as usize) {
            return Ok(name);
        }
        let name = self.text()?;
        self.names.push(name);
        Ok(name)
    }

    #[inline]
    fn end<T>(&mut self, value: T) -> Result<T, Misfit> {
        match self.eat(tag::END) {
            true => Ok(value),
            false => Err(Misfit::new("a value has more parts than its type")),
        }
    }
}

/// Tries the tags that a type most likely has, so that its code need not handle all the others.
macro_rules! likely {
    ($($($method:ident($($type:ty),*))+ => $tag:ident |$reader:ident, $visitor:ident| $read:expr;)*) => {$($(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $type,)* $visitor: V) -> Result<V::Value, Misfit> {
            let $reader = self;
            if $reader.eat(tag::$tag) { $read } else { $reader.deserialize_any($visitor) }
        }
    )+)*};
}

impl<'de> de::Deserializer<'de> for &mut Reader<'de> {
    type Error = Misfit;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let [tag] = self.array()?;
        match tag {
            tag::UNIT => visitor.visit_unit(),
            tag::FALSE | tag::TRUE => visitor.visit_bool(tag == tag::TRUE),
            tag::NATURAL => visitor.visit_u64(self.number()?),
            tag::NEGATIVE => visitor.visit_i64(!self.number()?.cast_signed()),
            tag::WIDE_UNSIGNED => visitor.visit_u128(u128::from_le_bytes(self.array()?)),
            tag::WIDE_SIGNED => visitor.visit_i128(i128::from_le_bytes(self.array()?)),
            tag::F32 => visitor.visit_f32(f32::from_le_bytes(self.array()?)),
            tag::F64 => visitor.visit_f64(f64::from_le_bytes(self.array()?)),
            tag::TEXT => visitor.visit_borrowed_str(self.text()?),
            tag::BYTES => visitor.visit_borrowed_bytes(self.counted()?),
            tag::NONE => visitor.visit_none(),
            tag::SOME => visitor.visit_some(self),
            tag::LIST => visitor
                .visit_seq(&mut *self)
                .and_then(|list| self.end(list)),
            tag::MAP => visitor.visit_map(&mut *self).and_then(|map| self.end(map)),
            tag::NAME => visitor.visit_borrowed_str(self.name()?),
            _ => Err(Misfit::new(format_args!(
                "no value starts with the byte {tag}"
            ))),
        }
    }

    likely! {
        deserialize_u32() deserialize_u64() deserialize_i32() deserialize_i64()
            => NATURAL |reader, visitor| visitor.visit_u64(reader.number()?);
        deserialize_str() deserialize_string()
            => TEXT |reader, visitor| visitor.visit_borrowed_str(reader.text()?);
        deserialize_identifier() => NAME |reader, visitor| visitor.visit_borrowed_str(reader.name()?);
        deserialize_tuple(usize)
            => LIST |reader, visitor| visitor.visit_seq(&mut *reader).and_then(|list| reader.end(list));
        deserialize_struct(&'static str, &'static [&'static str])
            => MAP |reader, visitor| visitor.visit_map(&mut *reader).and_then(|map| reader.end(map));
        deserialize_unit() => UNIT |reader, visitor| visitor.visit_unit();
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        if !self.eat(tag::MAP) {
            return visitor.visit_enum(self.get::<&str>()?.into_deserializer());
        }
        let variant = visitor.visit_enum(MapAccessDeserializer::new(&mut *self))?;
        self.end(variant)
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }

    forward_to_deserialize_any! {
        bool i8 i16 i128 u8 u16 u128 f32 f64 char bytes byte_buf option unit_struct seq
        tuple_struct map ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Reader<'de> {
    type Error = Misfit;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        if self.bytes.first() == Some(&tag::END) {
            return Ok(None);
        }
        seed.deserialize(self).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Reader<'de> {
    type Error = Misfit;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self)
    }
}
