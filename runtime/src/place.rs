//! Where a record came from.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize, Serializer};

/// Where in an input a record stands, such as `trips.csv, line 12`.
///
/// ```
/// let place = fuseline::Place::new("trips.csv", "line", 12);
/// assert_eq!(place.to_string(), "trips.csv, line 12");
/// assert_eq!((place.input(), place.number()), ("trips.csv", 12));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    input: Arc<str>,
    unit: Arc<str>,
    number: u64,
}

impl Place {
    /// The `number`th `unit` (a line, row or offset) of the input named `input`.
    pub fn new(input: &str, unit: &str, number: u64) -> Self {
        let (input, unit) = (input.into(), unit.into());
        Self {
            input,
            unit,
            number,
        }
    }

    /// The name of the file, socket or topic; empty for records that were in memory.
    pub fn input(&self) -> &str {
        &self.input
    }

    /// The line, row or record number, from 1, or the offset in a topic.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.input.is_empty() {
            write!(f, "{}, ", self.input)?;
        }
        write!(f, "{} {}", self.unit, self.number)
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A [`Place`] in one word, cheap enough to travel with every record: an index into [`Inputs`]
/// above a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin(u64);

const NUMBER_BITS: u32 = 44;

impl Origin {
    /// For what no record caused, such as the results at the end of the input.
    pub const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn offset(self, by: u64) -> Self {
        Self(self.0.wrapping_add(by))
    }

    pub(crate) fn with_number(self, number: u64) -> Self {
        Self(self.0 - self.number() + Self(number).number())
    }

    pub(crate) fn input(self) -> usize {
        (self.0 >> NUMBER_BITS) as usize
    }

    pub(crate) fn number(self) -> u64 {
        self.0 & ((1 << NUMBER_BITS) - 1)
    }
}

/// The inputs that a run has opened, which turns an [`Origin`] back into a [`Place`].
#[derive(Default)]
pub(crate) struct Inputs {
    places: Mutex<Vec<Place>>,
    /// How many of them come from a checkpoint.
    restored: std::sync::OnceLock<usize>,
    /// Gives the origin that another stands for, in a run that has stand-ins.
    redeem: Option<Box<dyn Fn(Origin) -> Origin + Send + Sync>>,
}

impl Inputs {
    #[cfg(feature = "cluster")]
    pub(crate) fn with_stand_ins(
        redeem: impl Fn(Origin) -> Origin + Send + Sync + 'static,
    ) -> Self {
        Self {
            redeem: Some(Box::new(redeem)),
            ..Self::default()
        }
    }

    /// Returns the origin of the input's number 0.
    pub(crate) fn register(&self, name: &str, unit: &str) -> Origin {
        let mut inputs = self.places.lock().expect("no panic while registering");
        inputs.push(Place::new(name, unit, 0));
        match (inputs.len() as u64).checked_mul(1 << NUMBER_BITS) {
            Some(origin) => Origin(origin),
            None => Origin::NONE,
        }
    }

    /// As [`register`](Self::register), unless `current` is in that input by a checkpoint. State that
    /// is kept by input then still belongs to it.
    pub(crate) fn reopen(&self, current: Origin, name: &str, unit: &str) -> Origin {
        let is_restored = self
            .restored
            .get()
            .is_some_and(|&count| current.input() <= count);
        match self.place(current) {
            Some(place) if is_restored && place.input() == name => current.with_number(0),
            _ => self.register(name, unit),
        }
    }

    pub(crate) fn place(&self, origin: Origin) -> Option<Place> {
        let origin = self.redeem.as_ref().map_or(origin, |redeem| redeem(origin));
        let inputs = self.places.lock().expect("no panic while registering");
        let input = inputs.get(origin.input().checked_sub(1)?)?.clone();
        let number = origin.number();
        Some(Place { number, ..input })
    }
}

#[cfg(feature = "checkpoint")]
impl Inputs {
    /// The name and unit of each input.
    pub(crate) fn names(&self) -> Vec<(String, String)> {
        let places = self.places.lock().expect("no panic while registering");
        let name = |place: &Place| (place.input().into(), place.unit.to_string());
        places.iter().map(name).collect()
    }

    /// The name and unit of the input that `origin` is in.
    #[cfg(feature = "cluster")]
    pub(crate) fn name(&self, origin: Origin) -> Option<(String, String)> {
        let places = self.places.lock().expect("no panic while registering");
        let place = places.get(origin.input().checked_sub(1)?)?;
        Some((place.input().into(), place.unit.to_string()))
    }

    pub(crate) fn restore(&self, names: Vec<(String, String)>) {
        self.restored.get_or_init(|| names.len());
        for (name, unit) in names {
            self.register(&name, &unit);
        }
    }
}
