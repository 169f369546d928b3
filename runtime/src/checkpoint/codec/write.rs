use serde::ser::{self, Serialize};

use super::{Block, Misfit, tag};

type Written = Result<(), Misfit>;

/// Writes a [`Block`].
#[derive(Default)]
pub(crate) struct Writer {
    bytes: Vec<u8>,
    /// The fields and variants that have been spelled out.
    names: Vec<&'static str>,
}

impl Writer {
    #[inline]
    pub(crate) fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        value.serialize(self)
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    pub(crate) fn finish(self) -> Block {
        Block(self.bytes)
    }

    #[inline]
    fn tag(&mut self, tag: u8) -> &mut Self {
        self.bytes.push(tag);
        self
    }

    #[inline]
    pub(crate) fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) -> Written {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn counted(&mut self, bytes: &[u8]) -> Written {
        self.number(bytes.len() as u64);
        self.raw(bytes)
    }

    /// Names are told apart by address, which is quick. One that has two is spelled out twice.
    #[inline]
    fn name(&mut self, name: &'static str) -> Written {
        let known = self
            .names
            .iter()
            .position(|&known| std::ptr::eq(known, name));
        let number = known.unwrap_or(self.names.len());
        self.tag(tag::NAME).number(number as u64);
        if known.is_some() {
            return Ok(());
        }
        self.names.push(name);
        self.counted(name.as_bytes())
    }

    #[inline]
    fn open(&mut self, variant: Option<&'static str>, tag: u8) -> Result<Open<'_>, Misfit> {
        if let Some(variant) = variant {
            self.tag(tag::MAP).name(variant)?;
        }
        Ok(Open {
            writer: self.tag(tag),
            is_variant: variant.is_some(),
        })
    }
}

macro_rules! widened {
    ($($method:ident($narrow:ty) => $wide:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $narrow) -> Written {
            self.$wide(value.into())
        }
    )*};
}

macro_rules! little_endian {
    ($($method:ident($number:ty) => $tag:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $number) -> Written {
            self.tag(tag::$tag).raw(&value.to_le_bytes())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($parameter:tt: $type:ty),*) => $variant:expr, $tag:ident;)*) => {$(
        #[inline]
        fn $method(self, $($parameter: $type),*) -> Result<Open<'a>, Misfit> {
            self.open($variant, tag::$tag)
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Misfit;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    widened! {
        serialize_i8(i8) => serialize_i64;
        serialize_i16(i16) => serialize_i64;
        serialize_i32(i32) => serialize_i64;
        serialize_u8(u8) => serialize_u64;
        serialize_u16(u16) => serialize_u64;
        serialize_u32(u32) => serialize_u64;
    }

    little_endian! {
        serialize_u128(u128) => WIDE_UNSIGNED;
        serialize_i128(i128) => WIDE_SIGNED;
        serialize_f32(f32) => F32;
        serialize_f64(f64) => F64;
    }

    compounds! {
        serialize_seq(_: Option<usize>) => None, LIST;
        serialize_tuple(_: usize) => None, LIST;
        serialize_tuple_struct(_: &'static str, _: usize) => None, LIST;
        serialize_tuple_variant(_: &'static str, _: u32, name: &'static str, _: usize) => Some(name), LIST;
        serialize_map(_: Option<usize>) => None, MAP;
        serialize_struct(_: &'static str, _: usize) => None, MAP;
        serialize_struct_variant(_: &'static str, _: u32, name: &'static str, _: usize) => Some(name), MAP;
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Written {
        self.raw(&[if value { tag::TRUE } else { tag::FALSE }])
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Written {
        let (tag, number) = if value < 0 {
            (tag::NEGATIVE, !value)
        } else {
            (tag::NATURAL, value)
        };
        self.tag(tag).number(number.cast_unsigned());
        Ok(())
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Written {
        self.tag(tag::NATURAL).number(value);
        Ok(())
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Written {
        self.tag(tag::TEXT).counted(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Written {
        self.tag(tag::BYTES).counted(value)
    }

    #[inline]
    fn serialize_none(self) -> Written {
        self.raw(&[tag::NONE])
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        self.tag(tag::SOME).put(value)
    }

    #[inline]
    fn serialize_unit(self) -> Written {
        self.raw(&[tag::UNIT])
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Written {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.name(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Written {
        self.put(value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.tag(tag::MAP).name(variant)?;
        self.put(value)?;
        self.raw(&[tag::END])
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }
}

/// A list or a map that has not ended.
pub(crate) struct Open<'a> {
    writer: &'a mut Writer,
    /// It is the value in a map of one entry, which ends with it.
    is_variant: bool,
}

macro_rules! parts {
    ($($compound:ident: $($method:ident($($name:ident)?))*;)*) => {$(
        impl ser::$compound for Open<'_> {
            type Ok = ();
            type Error = Misfit;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Written {
                    $(self.writer.name($name)?;)?
                    self.writer.put(value)
                }
            )*

            #[inline]
            fn end(self) -> Written {
                if self.is_variant {
                    self.writer.tag(tag::END);
                }
                self.writer.raw(&[tag::END])
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
