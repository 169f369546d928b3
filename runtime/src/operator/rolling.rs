//! Reductions that give one result for each record.

use super::per_key::Visit;
use super::{Key, Logic, Output, Yield};
use crate::aggregate::{Arrival, Batching};
use crate::flow::Halt;
use crate::identity::Identity;
use crate::{Error, Timestamp};

/// Emits `shape(key, result so far)` after each record.
pub struct Rolling<R, S> {
    reducer: R,
    shape: S,
}

impl<R, S> Rolling<R, S> {
    /// `shape` is `|_, result| result` for a reduction, whose result has the key in it, and makes
    /// a pair for an aggregate.
    pub fn new<K, O>(reducer: R, shape: S) -> Self
    where
        R: Yield,
        S: Fn(&K, R::Out) -> O,
    {
        Self { reducer, shape }
    }
}

impl<K: Key, R: Yield, S, O: Send> Logic<K> for Rolling<R, S>
where
    S: Fn(&K, R::Out) -> O + Send + Sync,
{
    type Record = R::Record;
    type In = R::In;
    type Out = O;
    type State = R::Acc;
    type Scratch = ();
    const EMITS_AT_ONCE: bool = true;
    const READS_POSITIONS: bool = !matches!(R::BATCHING, Batching::Freely);
    const MAY_VACATE: bool = false;
    const WAKES: bool = false;

    fn identify(&self, identity: &mut Identity) {
        self.reducer.identify(identity);
    }

    fn check(&self) -> Result<(), Error> {
        self.reducer.check()
    }

    fn describe(&self) -> String {
        "one accumulator per key, one result per record".into()
    }

    #[inline]
    fn carry(&self, record: R::Record) -> R::In {
        self.reducer.carry(record)
    }

    fn create(&self) -> R::Acc {
        self.reducer.create()
    }

    #[inline(always)]
    fn record(
        &self,
        Visit {
            key, state: acc, ..
        }: Visit<'_, K, R::Acc, ()>,
        value: R::In,
        arrival: Arrival,
        out: &mut impl Output<K, O>,
    ) -> Result<Option<Timestamp>, Halt> {
        let result = self
            .reducer
            .add(acc, value, arrival)
            .and_then(|()| self.reducer.result(acc));
        match result {
            Ok(result) => out.emit((self.shape)(key, result), arrival.time)?,
            Err(overflow) => return Err(out.overflow(key, overflow, None)),
        }
        Ok(None)
    }
}
