//! The one order that all aggregates use, and the entry that leads in it.

use std::borrow::Borrow;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

/// What an aggregate can keep a copy of.
#[diagnostic::on_unimplemented(
    message = "this keeps a copy of `{Self}`, which is not `Clone + Send`",
    label = "keeps `{Self}`",
    note = "add `#[derive(Clone)]` to it"
)]
pub trait Keep: ToOwned<Owned: Clone + Send> {}

#[diagnostic::do_not_recommend]
impl<V: ToOwned<Owned: Clone + Send> + ?Sized> Keep for V {}

/// What an aggregate can rank.
#[diagnostic::on_unimplemented(
    message = "this compares values, and `{Self}` is not `PartialOrd + Clone`",
    label = "compares `{Self}`",
    note = "name a field, as in `Max(vc)`, or mark one with `#[event(value)]`"
)]
pub trait Comparable: PartialOrd + Keep {}

#[diagnostic::do_not_recommend]
impl<V: PartialOrd + Keep + ?Sized> Comparable for V {}

/// Compares, with NaN above every number.
#[inline]
pub(super) fn compare<V: PartialOrd + ?Sized>(a: &V, b: &V) -> Ordering {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    a.partial_cmp(b)
        .unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// A value, the position at which it arrived, and what it stands for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ranked<K, P> {
    pub(super) key: K,
    pub(super) position: u64,
    pub(super) payload: P,
}

impl<K, P> Ranked<K, P> {
    /// Whether `key` at `position` is further towards `end`, or level and earlier.
    #[inline]
    pub(super) fn loses_to<V: PartialOrd + ?Sized>(
        &self,
        end: Ordering,
        key: &V,
        position: u64,
    ) -> bool
    where
        K: Borrow<V>,
    {
        match compare(key, self.key.borrow()) {
            Ordering::Equal => position < self.position,
            order => order == end,
        }
    }

    #[inline]
    pub(super) fn copied<V, R>(key: &V, position: u64, payload: &R) -> Self
    where
        V: ToOwned<Owned = K> + ?Sized,
        R: ToOwned<Owned = P> + ?Sized,
    {
        Self {
            key: key.to_owned(),
            position,
            payload: payload.to_owned(),
        }
    }

    /// As [`copied`](Self::copied), into the buffers that it already has.
    #[inline]
    pub(super) fn overwrite<V, R>(&mut self, key: &V, position: u64, payload: &R)
    where
        V: ToOwned<Owned = K> + ?Sized,
        R: ToOwned<Owned = P> + ?Sized,
    {
        key.clone_into(&mut self.key);
        payload.clone_into(&mut self.payload);
        self.position = position;
    }
}

/// The entry furthest towards one end so far.
pub(super) type Leader<K, P> = Option<Ranked<K, P>>;

/// Copies the entry in only if it takes the lead.
#[inline]
pub(super) fn challenge<V: Comparable + ?Sized, R: Keep + ?Sized>(
    leader: &mut Leader<V::Owned, R::Owned>,
    end: Ordering,
    key: &V,
    position: u64,
    payload: &R,
) {
    match leader {
        None => *leader = Some(Ranked::copied(key, position, payload)),
        Some(old) if old.loses_to(end, key, position) => old.overwrite(key, position, payload),
        Some(_) => {}
    }
}

/// Keeps the better of two leaders.
#[inline]
pub(super) fn merge_leaders<V: Comparable + ?Sized, P>(
    leader: &mut Leader<V::Owned, P>,
    end: Ordering,
    other: Leader<V::Owned, P>,
) {
    let Some(other) = other else { return };
    let loses = |old: &Ranked<_, P>| old.loses_to::<V>(end, other.key.borrow(), other.position);
    if leader.as_ref().is_none_or(loses) {
        *leader = Some(other);
    }
}
