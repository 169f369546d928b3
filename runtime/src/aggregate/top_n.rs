use std::borrow::Borrow;
use std::cmp::Ordering::{self, Greater};
use std::collections::BinaryHeap;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::builtin::{Builtin, KeepsRecords};
use super::rank::{Comparable, Keep, Ranked, compare};
use super::skip_none::Zero;
use super::{Arrival, Batching, Fold, Overflow, Regroup};
use crate::Error;
use crate::identity::Identity;

/// `TopN(sel, n)`: a `Vec` of the `n` whole records with the greatest values, greatest first.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let windows = pipeline!(rows | window_all(count 3) | aggregate(TopN(1, 2))).collect()?;
/// assert_eq!(windows[0].value, [("b", 9), ("a", 4)]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TopN;

impl TopN {
    #[doc(hidden)]
    pub fn with(self, n: usize) -> Top {
        Top(n)
    }
}

/// [`TopN`] with its `n`.
pub struct Top(usize);

/// An entry that sorts after those that beat it, so that a heap has the weakest on top.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "V::Owned: Serialize, P: Serialize",
    deserialize = "V::Owned: Deserialize<'de>, P: Deserialize<'de>"
))]
#[serde(transparent)]
pub struct Contender<V: Comparable + ?Sized, P>(
    Ranked<V::Owned, P>,
    #[serde(skip)] PhantomData<fn(&V)>,
);

impl<V: Comparable + ?Sized, P: Clone> Clone for Contender<V, P> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<V: Comparable + ?Sized, P> Ord for Contender<V, P> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        compare::<V>(other.0.key.borrow(), self.0.key.borrow())
            .then(self.0.position.cmp(&other.0.position))
    }
}

impl<V: Comparable + ?Sized, P> PartialOrd for Contender<V, P> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V: Comparable + ?Sized, P> PartialEq for Contender<V, P> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<V: Comparable + ?Sized, P> Eq for Contender<V, P> {}

impl<V: Comparable + ?Sized, R: Keep> Fold<V, R> for Top {
    type Acc = BinaryHeap<Contender<V, R::Owned>>;
    type Out = Vec<R::Owned>;
    const REGROUP: Regroup = Regroup::Panes;
    const BATCHING: Batching = Batching::WithPositions;

    fn identify(&self, identity: &mut Identity) {
        identity.add("the count in `TopN`", self.0);
    }

    fn check(&self) -> Result<(), Error> {
        if self.0 > 0 {
            return Ok(());
        }
        Err(Error::invalid("the count in `TopN` is zero").with_mend("give it at least 1"))
    }

    #[inline]
    fn create(&self) -> Self::Acc {
        BinaryHeap::new()
    }

    #[inline]
    fn add(
        &self,
        top: &mut Self::Acc,
        value: &V,
        record: &R,
        Arrival { position, .. }: Arrival,
    ) -> Result<(), Overflow> {
        if top.len() < self.0 {
            top.push(Contender(
                Ranked::copied(value, position, record),
                PhantomData,
            ));
        } else if let Some(mut weakest) = top.peek_mut()
            && weakest.0.loses_to(Greater, value, position)
        {
            weakest.0.overwrite(value, position, record);
        }
        Ok(())
    }

    fn merge(&self, top: &mut Self::Acc, mut other: Self::Acc) -> Result<(), Overflow> {
        top.append(&mut other);
        while top.len() > self.0 {
            top.pop();
        }
        Ok(())
    }

    fn copy(&self, top: &Self::Acc) -> Self::Acc {
        top.clone()
    }

    fn result(&self, top: &Self::Acc) -> Result<Self::Out, Overflow> {
        Fold::<V, R>::finish(self, top.clone())
    }

    fn finish(&self, top: Self::Acc) -> Result<Self::Out, Overflow> {
        let sorted = top.into_sorted_vec().into_iter();
        Ok(sorted.map(|contender| contender.0.payload).collect())
    }
}

impl Builtin for Top {
    type IfEmpty = Zero;
}

impl KeepsRecords for Top {}
