//! Finds out what a type is made of, by watching its `Deserialize` ask for things.
//!
//! Each attempt follows one route into the type, notes what is asked for at its end, and gives up.
//! So a part that rejects made-up values, such as a date that is parsed from text, hides at most
//! the later parts of its tuple. The encoding's own tags still guard those.

use std::any::type_name;
use std::cell::Cell;
use std::collections::VecDeque;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::codec::Misfit;
use crate::identity::Identity;

/// Bounds the work on types that contain each other.
const MOST_PARTS: usize = 2_000;
const DEEPEST: usize = 48;

/// Adds a fact for each part of `T`, such as `state.count: u32`.
pub(crate) fn describe<T: DeserializeOwned>(root: &str, identity: &mut Identity) {
    let mut routes = VecDeque::from([(Vec::new(), root.to_owned(), Vec::new())]);
    for _ in 0..MOST_PARTS {
        let Some((route, path, mut outer)) = routes.pop_front() else {
            return;
        };
        let found = Cell::new(None);
        drop(T::deserialize(Probe {
            route: Some(&route),
            found: &found,
            depth: 0,
        }));
        let Some(Part {
            kind,
            parts,
            visitor,
        }) = found.take()
        else {
            continue;
        };
        identity.add(format_args!("`{path}`"), kind);
        if outer.contains(&visitor) {
            continue;
        }
        outer.push(visitor);
        for (index, part) in parts.into_iter().enumerate() {
            routes.push_back((
                [&route[..], &[index]].concat(),
                format!("{path}{part}"),
                outer.clone(),
            ));
        }
    }
}

struct Part {
    kind: String,
    /// What each of its own parts adds to the path.
    parts: Vec<String>,
    /// Tells when a type contains itself. It is not stored.
    visitor: &'static str,
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// Which part to enter at each level. `None` makes up the simplest value, to get past it.
    route: Option<&'a [usize]>,
    found: &'a Cell<Option<Part>>,
    depth: usize,
}

fn give_up<T>() -> Result<T, Misfit> {
    Err(Misfit::new(""))
}

fn dotted(names: impl IntoIterator<Item: std::fmt::Display>) -> Vec<String> {
    names.into_iter().map(|name| format!(".{name}")).collect()
}

impl<'a> Probe<'a> {
    /// Ends the attempt if this is the end of the route. Otherwise gives the part to enter, if any.
    fn meet<V>(self, kind: impl ToString, parts: Vec<String>) -> Result<Inside<'a>, Misfit> {
        let (target, route) = match self.route {
            _ if self.depth > DEEPEST => return give_up(),
            None => (None, None),
            Some([next, rest @ ..]) => (Some(*next), Some(rest)),
            Some([]) => {
                self.found.set(Some(Part {
                    kind: kind.to_string(),
                    parts,
                    visitor: type_name::<V>(),
                }));
                return give_up();
            }
        };
        let probe = Self {
            route,
            depth: self.depth + 1,
            ..self
        };
        Ok(Inside {
            probe,
            target,
            next: 0,
            len: parts.len(),
            names: &[],
        })
    }
}

macro_rules! leaves {
    ($($method:ident: $kind:literal, $visit:ident($($value:expr)?);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            self.meet::<V>($kind, Vec::new())?;
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Misfit;

    leaves! {
        deserialize_any: "any value", visit_unit();
        deserialize_ignored_any: "any value", visit_unit();
        deserialize_bool: "bool", visit_bool(false);
        deserialize_i8: "i8", visit_i8(1);
        deserialize_i16: "i16", visit_i16(1);
        deserialize_i32: "i32", visit_i32(1);
        deserialize_i64: "i64", visit_i64(1);
        deserialize_i128: "i128", visit_i128(1);
        deserialize_u8: "u8", visit_u8(1);
        deserialize_u16: "u16", visit_u16(1);
        deserialize_u32: "u32", visit_u32(1);
        deserialize_u64: "u64", visit_u64(1);
        deserialize_u128: "u128", visit_u128(1);
        deserialize_f32: "f32", visit_f32(1.0);
        deserialize_f64: "f64", visit_f64(1.0);
        deserialize_char: "char", visit_char('1');
        deserialize_str: "String", visit_str("1");
        deserialize_string: "String", visit_str("1");
        deserialize_identifier: "String", visit_str("1");
        deserialize_bytes: "bytes", visit_bytes(&[]);
        deserialize_byte_buf: "bytes", visit_bytes(&[]);
        deserialize_unit: "()", visit_unit();
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.meet::<V>(name, Vec::new())?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.meet::<V>("an Option", vec!["?".into()])? {
            Inside { target: None, .. } => visitor.visit_none(),
            inside => visitor.visit_some(inside.probe),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self.meet::<V>(name, dotted([0]))?.probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self.meet::<V>("a list", vec!["[]".into()])?.or_empty())
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_map(
            self.meet::<V>("a map", vec!["[key]".into(), "[]".into()])?
                .or_empty(),
        )
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self.meet::<V>(format_args!("a tuple of {len}"), dotted(0..len))?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self.meet::<V>(name, dotted(0..len))?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        let inside = self.meet::<V>(name, dotted(names))?;
        match inside.target {
            Some(next) => visitor.visit_map(Inside {
                names,
                next,
                ..inside
            }),
            None => visitor.visit_seq(inside),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        let inside = self.meet::<V>(name, dotted(names))?;
        let next = inside.target.unwrap_or(0);
        visitor.visit_enum(Inside {
            names,
            next,
            ..inside
        })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Gives out the parts of a tuple, list, map, struct or enum.
struct Inside<'a> {
    /// For the part `target`.
    probe: Probe<'a>,
    target: Option<usize>,
    next: usize,
    len: usize,
    /// Of the fields or variants.
    names: &'static [&'static str],
}

impl Inside<'_> {
    fn or_empty(self) -> Self {
        Self {
            len: self.target.map_or(0, |_| self.len),
            ..self
        }
    }
}

impl<'de> de::SeqAccess<'de> for Inside<'_> {
    type Error = Misfit;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        if self.next >= self.len {
            return Ok(None);
        }
        let route = self.probe.route.filter(|_| self.target == Some(self.next));
        self.next += 1;
        seed.deserialize(Probe {
            route,
            ..self.probe
        })
        .map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Inside<'_> {
    type Error = Misfit;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        match self.names.get(self.next) {
            Some(name) => seed.deserialize(StrDeserializer::new(name)).map(Some),
            None => de::SeqAccess::next_element_seed(self, seed),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        de::SeqAccess::next_element_seed(self, seed)?.map_or_else(give_up, Ok)
    }
}

impl<'de> de::EnumAccess<'de> for Inside<'_> {
    type Error = Misfit;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(
        mut self,
        seed: S,
    ) -> Result<(S::Value, Self), Misfit> {
        de::MapAccess::next_key_seed(&mut self, seed)?.map_or_else(give_up, |name| Ok((name, self)))
    }
}

impl<'de> de::VariantAccess<'de> for Inside<'_> {
    type Error = Misfit;

    fn unit_variant(self) -> Result<(), Misfit> {
        de::Deserialize::deserialize(self.probe)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self.probe)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Misfit> {
        de::Deserializer::deserialize_tuple(self.probe, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        de::Deserializer::deserialize_struct(self.probe, "a struct", names, visitor)
    }
}

#[cfg(test)]
#[allow(dead_code, reason = "only the types are looked at")]
mod tests {
    use std::collections::BTreeMap;
    use std::num::NonZeroU8;

    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    enum Tree {
        Leaf,
        Fork(Box<Tree>, NonZeroU8),
        Named { size: f32 },
    }

    #[derive(Deserialize)]
    #[serde(try_from = "String")]
    struct Picky;

    impl TryFrom<String> for Picky {
        type Error = String;

        fn try_from(text: String) -> Result<Self, String> {
            Err(text)
        }
    }

    #[derive(Deserialize)]
    struct State {
        picky: Picky,
        trees: BTreeMap<i8, Option<Tree>>,
    }

    #[test]
    fn sees_past_rejected_values_and_stops_at_recursion() {
        let mut identity = Identity::default();
        describe::<State>("s", &mut identity);
        let facts = Vec::from_iter(
            identity
                .facts()
                .map(|(path, kind)| format!("{path} {kind}")),
        );
        assert_eq!(
            facts,
            [
                "`s` State",
                "`s.picky` String",
                "`s.trees` a map",
                "`s.trees[key]` i8",
                "`s.trees[]` an Option",
                "`s.trees[]?` Tree",
                "`s.trees[]?.Leaf` ()",
                "`s.trees[]?.Fork` a tuple of 2",
                "`s.trees[]?.Named` a struct",
                "`s.trees[]?.Fork.0` Tree",
                "`s.trees[]?.Fork.1` u8",
                "`s.trees[]?.Named.size` f32",
            ]
        );
    }
}
