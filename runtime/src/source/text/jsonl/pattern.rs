//! Reads a line that differs from an earlier one only in its values.
//!
//! One program has written the whole file, so its lines mostly have the same keys in the same
//! order. What stands between the values then need only be compared, not parsed. `serde_json`
//! still reads every value, and any line that does not fit.

use std::marker::PhantomData;
use std::slice;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Error;

/// `serde_json` refuses to nest 128 deep, and does not count the object that it is not shown. A
/// shorter value cannot come near that.
const DEEP: usize = 2 * 127;

/// An object without its values.
pub(super) struct Pattern<'a> {
    members: Vec<Member<'a>>,
    end: &'a str,
}

struct Member<'a> {
    /// All between the last value and this one, such as `,"ts":`.
    lead: Literal<'a>,
    key: &'a str,
}

impl<'a> Pattern<'a> {
    /// `line` is valid JSON. It has a pattern if it is an object with no escape in its keys.
    pub(super) fn of(line: &'a str) -> Option<Self> {
        if !line.trim_ascii_start().starts_with('{') {
            return None;
        }
        let (mut members, mut rest) = (Vec::new(), line);
        while let Some(quote) = rest.find('"') {
            let (key, key_len) = value(PhantomData::<&str>, &rest[quote..]);
            let colon = quote + key_len + rest.get(quote + key_len..)?.find(':')?;
            let (lead, tail) = rest.split_at(colon + 1);
            let (lead, key) = (Literal::new(lead), key.ok()?);
            members.push(Member { lead, key });
            rest = tail.get(value(PhantomData::<IgnoredAny>, tail).1..)?;
        }
        Some(Self { members, end: rest })
    }

    /// The record of a line that fits. An error says nothing about the line.
    #[inline(always)]
    pub(super) fn read<T: Deserialize<'a>>(&self, line: &'a str) -> Result<T, Error> {
        T::deserialize(&mut Object {
            members: self.members.iter(),
            end: self.end,
            rest: line,
        })
    }
}

/// Reads the value that `text` starts with, and says how long it is.
#[inline(always)]
fn value<'a, S: DeserializeSeed<'a>>(seed: S, text: &'a str) -> (Result<S::Value, Error>, usize) {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = seed.deserialize(&mut parser);
    (value, parser.into_iter::<IgnoredAny>().byte_offset())
}

#[cold]
fn misfit() -> Error {
    de::Error::custom("")
}

/// Text that is mostly short enough to be compared as one word.
struct Literal<'a> {
    text: &'a str,
    word: u128,
    mask: u128,
}

impl<'a> Literal<'a> {
    fn new(text: &'a str) -> Self {
        let word = |bytes: &mut dyn Iterator<Item = u8>| {
            u128::from_le_bytes(std::array::from_fn(|_| bytes.next().unwrap_or(0)))
        };
        Self {
            text,
            word: word(&mut text.bytes()),
            mask: word(&mut text.bytes().map(|_| 0xff)),
        }
    }

    #[inline(always)]
    fn strip<'b>(&self, text: &'b str) -> Option<&'b str> {
        let is_prefix = match text.as_bytes() {
            bytes if self.text.len() <= 8 && bytes.len() >= 8 => {
                u64::from_le_bytes(*bytes.first_chunk()?) & self.mask as u64 == self.word as u64
            }
            bytes if self.text.len() <= 16 && bytes.len() >= 16 => {
                u128::from_le_bytes(*bytes.first_chunk()?) & self.mask == self.word
            }
            _ => text.starts_with(self.text),
        };
        text.get(self.text.len()..).filter(|_| is_prefix)
    }
}

struct Object<'p, 'a> {
    members: slice::Iter<'p, Member<'a>>,
    end: &'a str,
    rest: &'a str,
}

impl<'a> Deserializer<'a> for &mut Object<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let record = visitor.visit_map(Access(self));
        let is_whole = self.members.len() == 0 && self.rest.bytes().eq(self.end.bytes());
        if is_whole { record } else { Err(misfit()) }
    }

    fn deserialize_any<V: Visitor<'a>>(self, _: V) -> Result<V::Value, Error> {
        Err(misfit())
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Serde's own forwarding through `&mut` does not always inline.
struct Access<'o, 'p, 'a>(&'o mut Object<'p, 'a>);

impl<'a> MapAccess<'a> for Access<'_, '_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(Member { lead, key }) = self.0.members.next() else {
            return Ok(None);
        };
        self.0.rest = lead.strip(self.0.rest).ok_or_else(misfit)?;
        seed.deserialize(BorrowedStrDeserializer::new(key))
            .map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (value, len) = value(seed, self.0.rest);
        match self.0.rest.split_at_checked(len) {
            Some((text, rest)) if len < DEEP || text.ends_with('"') => self.0.rest = rest,
            _ => return Err(misfit()),
        }
        value
    }

    #[inline(always)]
    fn next_key<K: Deserialize<'a>>(&mut self) -> Result<Option<K>, Error> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value<V: Deserialize<'a>>(&mut self) -> Result<V, Error> {
        self.next_value_seed(PhantomData)
    }
}
