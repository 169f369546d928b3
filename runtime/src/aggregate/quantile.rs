use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::builtin::Builtin;
use super::collect::append_shorter;
use super::skip_none::Null;
use super::{ADDED, Arrival, Batching, Fold, Number, Overflow, Regroup};
use crate::Error;
use crate::identity::Identity;

/// `Quantile(sel, q)`: the exact quantile for `q` from 0 to 1, as an `f64`. It keeps every value.
///
/// Between two values it interpolates, as SQL's `PERCENTILE_CONT` does.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(Quantile(1, 0.75))).collect()?;
/// assert_eq!(windows[0].value, 6.5);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Quantile;

impl Quantile {
    #[doc(hidden)]
    pub fn with(self, q: f64) -> QuantileAt {
        QuantileAt(q)
    }
}

/// [`Quantile`] with its `q`.
pub struct QuantileAt(f64);

/// The values, as their [`sort_key`]s.
///
/// A window that fires once only selects from `fresh`. Asking for a result on the way moves the
/// values into two heaps that meet at the quantile, so each later result costs what is new.
#[derive(Default)]
pub struct Sample {
    fresh: Vec<i64>,
    heaps: Option<Box<Heaps>>,
}

#[derive(Default)]
struct Heaps {
    lower: BinaryHeap<i64>,
    upper: BinaryHeap<Reverse<i64>>,
}

impl Sample {
    fn len(&self) -> usize {
        let settled = |heaps: &Heaps| heaps.lower.len() + heaps.upper.len();
        self.fresh.len() + self.heaps.as_deref().map_or(0, settled)
    }

    /// The value at `index` in sorted order, and the one after it.
    fn settle(&mut self, index: usize) -> (i64, Option<i64>) {
        let Heaps { lower, upper } = &mut **self.heaps.get_or_insert_default();
        for key in self.fresh.drain(..) {
            match lower.peek() {
                Some(&top) if key < top => lower.push(key),
                _ => upper.push(Reverse(key)),
            }
        }
        while lower.len() > index + 1 {
            upper.extend(lower.pop().map(Reverse));
        }
        while lower.len() <= index {
            lower.push(upper.pop().expect(ADDED).0);
        }
        (*lower.peek().expect(ADDED), upper.peek().map(|key| key.0))
    }
}

/// A checkpoint holds it as a list of the values, in any order.
impl Serialize for Sample {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let settled = self.heaps.iter().flat_map(|heaps| {
            heaps
                .lower
                .iter()
                .chain(heaps.upper.iter().map(|key| &key.0))
        });
        serializer.collect_seq(
            self.fresh
                .iter()
                .chain(settled)
                .map(|&key| from_sort_key(key)),
        )
    }
}

impl<'de> Deserialize<'de> for Sample {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fresh = Vec::deserialize(deserializer)?
            .into_iter()
            .map(sort_key)
            .collect();
        Ok(Self { fresh, heaps: None })
    }
}

/// An integer that sorts as `value` does, with NaN last.
#[inline]
fn sort_key(value: f64) -> i64 {
    mirror_negatives(
        if value.is_nan() {
            f64::NAN.abs()
        } else {
            value
        }
        .to_bits() as i64,
    )
}

fn from_sort_key(key: i64) -> f64 {
    f64::from_bits(mirror_negatives(key) as u64)
}

#[inline]
fn mirror_negatives(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl QuantileAt {
    fn of(&self, len: usize, select: impl FnOnce(usize) -> (i64, Option<i64>)) -> f64 {
        let rank = (len - 1) as f64 * self.0;
        let (low, high) = select(rank as usize);
        let (low, high) = (from_sort_key(low), from_sort_key(high.unwrap_or(low)));
        match rank.fract() {
            0.0 => low,
            part if (high - low).is_finite() => low + (high - low) * part,
            part => low * (1.0 - part) + high * part,
        }
    }
}

impl<N: Number> Fold<N> for QuantileAt {
    type Acc = RefCell<Sample>;
    type Out = f64;
    const REGROUP: Regroup = Regroup::Never;
    const BATCHING: Batching = Batching::Freely;

    fn identify(&self, identity: &mut Identity) {
        identity.add("the quantile", self.0);
    }

    fn check(&self) -> Result<(), Error> {
        if (0.0..=1.0).contains(&self.0) {
            return Ok(());
        }
        let message = format!("the quantile {} is not between 0 and 1", self.0);
        Err(Error::invalid(message).with_mend("write the 95th percentile as 0.95"))
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        RefCell::default()
    }

    #[inline]
    fn add(&self, sample: &mut Self::Acc, value: &N, (): &(), _: Arrival) -> Result<(), Overflow> {
        sample.get_mut().fresh.push(sort_key(value.to_f64()));
        Ok(())
    }

    fn merge(&self, sample: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
        let (sample, mut other) = (sample.get_mut(), other.into_inner());
        if sample.len() < other.len() {
            std::mem::swap(sample, &mut other);
        }
        append_shorter(&mut sample.fresh, other.fresh);
        if let Some(heaps) = other.heaps {
            let upper = heaps.upper.into_iter().map(|key| key.0);
            sample.fresh.extend(heaps.lower.into_iter().chain(upper));
        }
        Ok(())
    }

    fn result(&self, sample: &Self::Acc) -> Result<f64, Overflow> {
        let mut sample = sample.borrow_mut();
        Ok(self.of(sample.len(), |index| sample.settle(index)))
    }

    fn finish(&self, sample: Self::Acc) -> Result<f64, Overflow> {
        let mut sample = sample.into_inner();
        Ok(self.of(sample.len(), |index| {
            if sample.heaps.is_some() {
                return sample.settle(index);
            }
            let (_, low, after) = sample.fresh.select_nth_unstable(index);
            (*low, after.iter().copied().min())
        }))
    }
}

impl Builtin for QuantileAt {
    type IfEmpty = Null;
}
