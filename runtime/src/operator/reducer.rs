use crate::Error;
use crate::aggregate::{Arrival, Batching, Overflow, Regroup};
use crate::identity::Identity;

/// What a key or a window keeps of its records.
///
/// Where a [`Fold`](crate::aggregate::Fold) borrows one value, a reducer owns the record and
/// says which part of it has to reach the key's thread.
pub trait Reducer: Send + Sync {
    /// The stream's records.
    type Record;
    /// The part of a record that `add` reads. Nothing else crosses threads.
    type In: Send;
    /// What is kept.
    type Acc: Send;
    /// Which shortcuts leave the result as it is.
    const REGROUP: Regroup;
    /// See [`Fold::BATCHING`](crate::aggregate::Fold::BATCHING).
    const BATCHING: Batching = Batching::of(Self::REGROUP);

    /// Adds the settings that give its state its meaning.
    fn identify(&self, _identity: &mut Identity) {}

    /// Refuses settings that are known only at run time.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Cuts a record down to what `add` reads. Runs once per record, on any thread.
    fn carry(&self, record: Self::Record) -> Self::In;

    /// An accumulator that has seen nothing.
    fn create(&self) -> Self::Acc;

    /// Adds one record.
    fn add(&self, acc: &mut Self::Acc, value: Self::In, arrival: Arrival) -> Result<(), Overflow>;

    /// Adds all that `other` has seen. Called only if `REGROUP` allows it, or in a session.
    fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow>;

    /// A second accumulator in the same state. Called only if `REGROUP` allows panes.
    fn copy(&self, _acc: &Self::Acc) -> Self::Acc {
        unreachable!("this reducer does not use panes")
    }
}

/// A reducer that can add a record without using it up, as overlapping windows need.
pub trait Share: Reducer {
    /// Adds one record.
    fn add_shared(
        &self,
        acc: &mut Self::Acc,
        value: &Self::In,
        arrival: Arrival,
    ) -> Result<(), Overflow>;
}

/// A reducer that can add a whole record without using it up.
pub trait ShareRecord: Reducer {
    /// Adds one record.
    fn add_record(
        &self,
        acc: &mut Self::Acc,
        record: &Self::Record,
        arrival: Arrival,
    ) -> Result<(), Overflow>;
}

/// A reducer that has a result.
pub trait Yield: Reducer {
    /// The result.
    type Out;

    /// The result so far. At least one record has been added.
    fn result(&self, acc: &Self::Acc) -> Result<Self::Out, Overflow>;

    /// The last result.
    fn finish(&self, acc: Self::Acc) -> Result<Self::Out, Overflow>;
}
