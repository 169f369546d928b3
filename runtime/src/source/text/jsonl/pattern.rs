//! Reads a line that differs from an earlier one only in its values.
//!
//! One program has written the whole file, so its lines mostly have the same keys in the same
//! order. What stands between the values then need only be compared, not parsed. `serde_json`
//! still reads every value, and any line that does not fit.

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::slice;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::Error;

/// `serde_json` refuses to nest 128 deep, and does not count the object that it is not shown. A
/// shorter value cannot come near that.
const DEEP: usize = 2 * 127;

/// A line without its values.
pub(super) struct Pattern<'a> {
    start: Literal<'a>,
    members: Vec<Member<'a>>,
    /// Whether the keys are the record's fields, in order, so that no name need be matched.
    is_in_order: OnceCell<bool>,
}

struct Member<'a> {
    key: &'a str,
    /// All between its value and the next, such as `,"ts":`, or the next line.
    tail: Literal<'a>,
}

impl<'a> Pattern<'a> {
    /// `line` is valid JSON. It has a pattern if it is an object with no escape in its keys.
    pub(super) fn of(line: &'a str) -> Option<Self> {
        if !line.trim_ascii_start().starts_with('{') {
            return None;
        }
        let (mut keys, mut literals, mut rest) = (Vec::new(), Vec::new(), line);
        while let Some(quote) = rest.find('"') {
            let (key, key_len) = value(PhantomData::<&str>, &rest[quote..]);
            keys.push(key.ok()?);
            let colon = quote + key_len + rest[quote + key_len..].find(':')?;
            let (literal, after) = rest.split_at(colon + 1);
            literals.push(Literal::new(literal));
            rest = after.get(value(PhantomData::<IgnoredAny>, after).1..)?;
        }
        let mut literals = literals.into_iter().chain([Literal::new(rest)]);
        let start = literals.next().filter(|_| !keys.is_empty())?;
        let members = keys.into_iter().zip(literals);
        Some(Self {
            start,
            members: members.map(|(key, tail)| Member { key, tail }).collect(),
            is_in_order: OnceCell::new(),
        })
    }

    /// The record that `text` starts with, if it fits, and `len` becomes its length. Its values may
    /// have had line breaks in them. An error says nothing about the text.
    #[inline(always)]
    pub(super) fn read<T: Deserialize<'a>>(
        &self,
        text: &'a str,
        len: &mut Option<usize>,
    ) -> Result<T, Error> {
        T::deserialize(Line {
            pattern: self,
            text,
            len,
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

/// Text that is mostly short enough to be compared as one number.
struct Literal<'a> {
    text: &'a [u8],
    head: u128,
    mask: u128,
}

impl<'a> Literal<'a> {
    fn new(text: &'a str) -> Self {
        let text = text.as_bytes();
        let number = |byte: fn(&u8) -> u8| {
            u128::from_ne_bytes(std::array::from_fn(|at| text.get(at).map_or(0, byte)))
        };
        Self {
            text,
            head: number(|&byte| byte),
            mask: number(|_| 0xff),
        }
    }

    /// Where it ends, if it stands in `text` at `start`.
    #[inline(always)]
    fn end(&self, text: &str, start: usize) -> Result<usize, Error> {
        let rest = &text.as_bytes()[start..];
        let is_there = match rest.first_chunk() {
            Some(&head) if self.text.len() <= 16 => {
                u128::from_ne_bytes(head) & self.mask == self.head
            }
            _ => rest.starts_with(self.text),
        };
        is_there.then(|| start + self.text.len()).ok_or_else(misfit)
    }
}

struct Line<'p, 'a> {
    pattern: &'p Pattern<'a>,
    text: &'a str,
    len: &'p mut Option<usize>,
}

impl<'a> Deserializer<'a> for Line<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Self { pattern, text, len } = self;
        let values = Values {
            members: pattern.members.iter(),
            text,
            next: pattern.start.end(text, 0)?,
            len,
        };
        let keys = pattern.members.iter().map(|member| &member.key);
        if *pattern.is_in_order.get_or_init(|| keys.eq(fields)) {
            visitor.visit_seq(values)
        } else {
            by_name(values, visitor)
        }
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

/// Kept out of line, so that the other way stays small enough to inline.
#[inline(never)]
fn by_name<'a, V: Visitor<'a>>(values: Values<'_, 'a>, visitor: V) -> Result<V::Value, Error> {
    visitor.visit_map(values)
}

struct Values<'p, 'a> {
    members: slice::Iter<'p, Member<'a>>,
    text: &'a str,
    /// Where the next value starts.
    next: usize,
    len: &'p mut Option<usize>,
}

impl<'a> MapAccess<'a> for Values<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let member = self.members.as_slice().first();
        let key = member.map(|member| seed.deserialize(BorrowedStrDeserializer::new(member.key)));
        key.transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let Member { tail, .. } = self.members.next().ok_or_else(misfit)?;
        let text = &self.text[self.next..];
        let (value, len) = value(seed, text);
        if len >= DEEP && text.as_bytes()[len - 1] != b'"' {
            return Err(misfit());
        }
        self.next = tail.end(self.text, self.next + len)?;
        if self.members.len() == 0 {
            *self.len = Some(self.next);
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

impl<'a> SeqAccess<'a> for Values<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_value_seed(seed).map(Some)
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'a>>(&mut self) -> Result<Option<T>, Error> {
        self.next_element_seed(PhantomData)
    }
}
