//! How values are written, in a checkpoint and between processes.
//!
//! The encoding describes itself, so that `flatten`, `untagged` and `skip_serializing_if` work, and
//! it is exact: unlike MessagePack and CBOR it tells `Some(None)` from `None`. `docs/checkpoints.md`
//! specifies it, and it never changes.

mod read;
mod write;

use std::fmt;

pub(crate) use read::Reader;
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub(crate) use write::Writer;

/// The first byte of a value.
mod tag {
    pub const UNIT: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const NATURAL: u8 = 3;
    pub const NEGATIVE: u8 = 4;
    pub const WIDE_UNSIGNED: u8 = 5;
    pub const WIDE_SIGNED: u8 = 6;
    pub const F32: u8 = 7;
    pub const F64: u8 = 8;
    pub const TEXT: u8 = 9;
    pub const BYTES: u8 = 10;
    pub const NONE: u8 = 11;
    pub const SOME: u8 = 12;
    pub const LIST: u8 = 13;
    pub const MAP: u8 = 14;
    pub const END: u8 = 15;
    pub const NAME: u8 = 16;
}

/// Why a value cannot be written or read.
#[derive(Debug)]
#[allow(clippy::box_collection, reason = "keeps results in a register")]
pub(crate) struct Misfit(Box<String>);

impl Misfit {
    #[cold]
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(cause.to_string()))
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Misfit {}

impl serde::ser::Error for Misfit {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl serde::de::Error for Misfit {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

/// Encoded values, one after the other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block(pub(crate) Vec<u8>);

impl Block {
    pub(crate) fn of(value: &impl Serialize) -> Result<Self, Misfit> {
        let mut writer = Writer::default();
        writer.put(value)?;
        Ok(writer.finish())
    }

    /// Its first value.
    pub(crate) fn get<T: DeserializeOwned>(&self) -> Result<T, Misfit> {
        Reader::new(&self.0).get()
    }

    pub(crate) fn values<T: DeserializeOwned>(&self) -> impl Iterator<Item = Result<T, Misfit>> {
        let mut reader = Reader::new(&self.0);
        std::iter::from_fn(move || reader.has_more().then(|| reader.get()))
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_byte_buf(Self::default())
    }
}

impl Visitor<'_> for Block {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(bytes.into()))
    }

    fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Self, E> {
        Ok(Self(bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Variant {
        Unit,
        Newtype(Option<()>),
        Tuple(i128, u128),
        Struct { letter: char },
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(i64),
        Variant(Variant),
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Loose {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        absent: Option<u8>,
        #[serde(flatten)]
        rest: BTreeMap<String, Untagged>,
    }

    #[test]
    fn values_come_back_exactly() {
        let rest = [Untagged::Number(-1), Untagged::Variant(Variant::Unit)];
        let value = (
            [None, Some(None), Some(Some(i64::MIN)), Some(Some(i64::MAX))],
            vec![
                Variant::Unit,
                Variant::Newtype(Some(())),
                Variant::Tuple(i128::MIN, u128::MAX),
                Variant::Struct { letter: 'ß' },
            ],
            Loose {
                absent: None,
                rest: ["a".into(), "b".into()].into_iter().zip(rest).collect(),
            },
            (u64::MAX, 0.1_f32, true),
        );
        let block = Block::of(&value).unwrap();
        assert_eq!(Some(&value), block.get().ok().as_ref());

        let nan = f64::from_bits(0xfff8_0000_0000_0007);
        assert_eq!(
            Block::of(&nan).unwrap().get::<f64>().unwrap().to_bits(),
            nan.to_bits()
        );
    }

    #[test]
    fn a_short_block_or_another_type_is_an_error() {
        let Block(bytes) = Block::of(&(300_u32, "text", 1.5)).unwrap();
        for len in 0..bytes.len() {
            assert!(
                Block(bytes[..len].into())
                    .get::<(u32, String, f64)>()
                    .is_err()
            );
        }
        assert!(Block(bytes).get::<(u32, String)>().is_err());
    }
}
