//! A window's result as one flat row.

use serde::ser::{Error, Serialize, SerializeStruct, Serializer};

use super::Cell;
use super::open::{Group, Name, Stop, Visit, open};
use crate::{Window, Windowed};

/// The columns of a key or a value. Serde wants their names to be static.
struct Names {
    whole: &'static str,
    by_index: [&'static str; 16],
    /// For fields that are called `key`, `start`, `end` and `value`.
    clashing: [&'static str; 4],
    /// Whether a struct's fields become columns under their own names.
    spreads_structs: bool,
}

const TAKEN: [&str; 4] = ["key", "start", "end", "value"];

macro_rules! names {
    ($whole:literal, $spreads_structs:literal) => {
        names!($whole, $spreads_structs, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($whole:literal, $spreads_structs:literal, $($index:literal)*) => {
        Names {
            whole: $whole,
            by_index: [$(concat!($whole, "_", $index)),*],
            clashing: [concat!($whole, "_key"), concat!($whole, "_start"), concat!($whole, "_end"), "value"],
            spreads_structs: $spreads_structs,
        }
    };
}

// A struct key stays whole, since the value often has fields of the same names.
const KEY: Names = names!("key", false);
const VALUE: Names = names!("value", true);

/// In formats that people read, the fields are `key`, `start`, `end` and `value`. A tuple is spread
/// over `key_0`, `key_1` and so on, `()` gives no field, and a struct in `value` gives its own
/// fields. A `count` or `global` window has `None` for its start and end.
///
/// Other formats get the four fields of the struct, which `Deserialize` reads back.
impl<K: Serialize, V: Serialize> Serialize for Windowed<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            let mut fields = serializer.serialize_struct("Windowed", 4)?;
            fields.serialize_field("key", &self.key)?;
            fields.serialize_field("window", &self.window)?;
            fields.serialize_field("value", &self.value)?;
            fields.serialize_field("firing", &self.firing)?;
            return fields.end();
        }
        let (key, value) = (width(&self.key, &KEY), width(&self.value, &VALUE));
        let mut row =
            serializer.serialize_struct("Windowed", key.unwrap_or(1) + 2 + value.unwrap_or(1))?;
        let window = Some(self.window).filter(|&window| window != Window::GLOBAL);
        spread(&self.key, key, &KEY, &mut row)?;
        row.serialize_field("start", &window.map(|window| window.start))?;
        row.serialize_field("end", &window.map(|window| window.end))?;
        spread(&self.value, value, &VALUE, &mut row)?;
        row.end()
    }
}

/// Over how many fields `part` is spread; `None` if it stays whole.
#[inline]
fn width(part: &impl Serialize, names: &Names) -> Option<usize> {
    struct Count<'a>(usize, &'a Names);

    impl Visit for Count<'_> {
        #[inline]
        fn cell(&mut self, _: Cell<'_>) -> Result<(), Stop> {
            Err(Stop::Opaque)
        }

        #[inline]
        fn enter(&mut self, group: Group) -> bool {
            group == Group::Tuple || (group == Group::Struct && self.1.spreads_structs)
        }

        #[inline]
        fn member<T: Serialize + ?Sized>(
            &mut self,
            name: Name<'_>,
            value: Option<&T>,
        ) -> Result<(), Stop> {
            self.0 += usize::from(value.is_some());
            self.1.of(name).map(drop)
        }
    }

    let mut count = Count(0, names);
    open(part, &mut count).ok().map(|()| count.0)
}

#[inline]
fn spread<S: SerializeStruct>(
    part: &impl Serialize,
    width: Option<usize>,
    names: &Names,
    row: &mut S,
) -> Result<(), S::Error> {
    struct Spread<'a, S: SerializeStruct> {
        row: &'a mut S,
        names: &'a Names,
        error: Option<S::Error>,
    }

    impl<S: SerializeStruct> Visit for Spread<'_, S> {
        fn cell(&mut self, _: Cell<'_>) -> Result<(), Stop> {
            Err(Stop::Opaque)
        }

        fn enter(&mut self, _: Group) -> bool {
            true
        }

        #[inline]
        fn member<T: Serialize + ?Sized>(
            &mut self,
            name: Name<'_>,
            value: Option<&T>,
        ) -> Result<(), Stop> {
            let written = match value {
                Some(value) => self.row.serialize_field(self.names.of(name)?, value),
                None => self.row.skip_field(self.names.of(name)?),
            };
            written.map_err(|error| {
                self.error = Some(error);
                Stop::Opaque
            })
        }
    }

    if width.is_none() {
        return row.serialize_field(names.whole, part);
    }
    let mut spread = Spread {
        row,
        names,
        error: None,
    };
    open(part, &mut spread).map_err(|stop| spread.error.unwrap_or_else(|| S::Error::custom(stop)))
}

impl Names {
    #[inline]
    fn of(&self, name: Name<'_>) -> Result<&'static str, Stop> {
        match name {
            Name::Field(field) => Ok(TAKEN
                .iter()
                .position(|&taken| taken == field)
                .map_or(field, |at| self.clashing[at])),
            Name::Index(index) => self.by_index.get(index).copied().ok_or(Stop::Opaque),
            Name::Key(_) => Err(Stop::Opaque),
        }
    }
}
