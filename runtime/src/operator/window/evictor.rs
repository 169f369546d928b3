//! `evict`: the window keeps its records, and folds those that are left each time it fires.

use std::collections::VecDeque;
use std::time::Duration;

use super::WindowFunction;
use super::function::{Closed, Occasion};
use super::grid::{check_positive, spelled};
use crate::Error;
use crate::aggregate::{Arrival, Mergeable, Overflow, Regroup};
use crate::identity::Identity;
use crate::operator::{Reducer, Share, WindowEmitter};

/// Which of a window's records count.
#[derive(Clone, Copy)]
pub enum Evict {
    /// The last so many to arrive.
    Count(usize),
    /// Those that are less than this much older than the newest.
    Older(Duration),
}

/// Keeps the records that `R` is to fold.
pub struct Evicting<R> {
    /// What folds them.
    pub reducer: R,
    /// Which are kept.
    pub evict: Evict,
}

impl<R: Reducer> Reducer for Evicting<R> {
    type Record = R::Record;
    type In = R::In;
    type Acc = VecDeque<(R::In, Arrival)>;
    const REGROUP: Regroup = Regroup::Never;

    fn identify(&self, identity: &mut Identity) {
        match self.evict {
            Evict::Count(count) => identity.add("the evictor", format_args!("count {count}")),
            Evict::Older(age) => {
                identity.add("the evictor", format_args!("older {}", spelled(age)))
            }
        }
        self.reducer.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        match self.evict {
            Evict::Count(0) => {
                Err(Error::invalid("`count` is zero or less").with_mend("give it at least 1"))
            }
            Evict::Count(_) => self.reducer.check(),
            Evict::Older(age) => {
                check_positive(age, "the age in `evict`").and(self.reducer.check())
            }
        }
    }

    #[inline]
    fn carry(&self, record: R::Record) -> R::In {
        self.reducer.carry(record)
    }

    fn create(&self) -> Self::Acc {
        VecDeque::new()
    }

    #[inline]
    fn add(&self, kept: &mut Self::Acc, value: R::In, arrival: Arrival) -> Result<(), Overflow> {
        // Drop what can never count again, so that a window with no end stays small.
        while kept.front().is_some_and(|(_, oldest)| match self.evict {
            Evict::Count(count) => kept.len() >= count,
            Evict::Older(age) => oldest.time <= arrival.time - age,
        }) {
            kept.pop_front();
        }
        if let Evict::Count(count) = self.evict
            && kept.len() == kept.capacity()
        {
            // With no room to spare, it takes fewer cache lines.
            kept.reserve_exact(kept.len().max(4).min(count - kept.len()));
        }
        kept.push_back((value, arrival));
        Ok(())
    }

    fn merge(&self, kept: &mut Self::Acc, mut other: Self::Acc) -> Result<(), Overflow> {
        kept.append(&mut other);
        kept.make_contiguous()
            .sort_by_key(|(_, arrival)| arrival.position);
        Ok(())
    }
}

impl<R: Reducer<In: Clone>> Share for Evicting<R> {
    fn add_shared(
        &self,
        kept: &mut Self::Acc,
        value: &R::In,
        arrival: Arrival,
    ) -> Result<(), Overflow> {
        self.add(kept, value.clone(), arrival)
    }
}

impl<V, R> Mergeable<V> for Evicting<R> {}

/// The window function `F`, on what an [`Evicting`] has kept.
pub struct Evicted<F>(pub F);

impl<K, R: Share, F: WindowFunction<K, R>> WindowFunction<K, Evicting<R>> for Evicted<F> {
    type Out = F::Out;

    #[inline]
    fn fire(
        &self,
        Evicting { reducer, evict }: &Evicting<R>,
        key: &K,
        occasion: Occasion,
        kept: &VecDeque<(R::In, Arrival)>,
        out: &mut WindowEmitter<F::Out>,
    ) -> Result<Option<F::Out>, Overflow> {
        let mut acc = reducer.create();
        let mut add =
            |(value, arrival): &(R::In, Arrival)| reducer.add_shared(&mut acc, value, *arrival);
        match *evict {
            // By index: where the deque wraps around cannot be predicted.
            Evict::Count(count) => (kept.len().saturating_sub(count)..kept.len())
                .try_for_each(|index| add(&kept[index]))?,
            Evict::Older(age) => {
                let too_old = kept.iter().map(|(_, arrival)| arrival.time - age).max();
                kept.iter()
                    .filter(|(_, arrival)| Some(arrival.time) > too_old)
                    .try_for_each(&mut add)?;
            }
        }
        Ok(match self.0.close(reducer, key, occasion, acc, out)? {
            Closed::Result(result) => Some(result),
            Closed::Emitted | Closed::Spare(_) => None,
        })
    }
}
