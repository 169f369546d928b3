use crate::operator::Key;

/// Finds the key of a record of type `T`.
pub trait KeyBy<T>: Send + Sync {
    /// The key.
    type Key: Key;
    /// What the operator gets: `T`, unless `T` also says which input's key to use.
    type Record;

    /// The key, as a new value.
    fn key(&self, record: &T) -> Self::Key;

    /// Overwrites `key`, using its allocations again if it can.
    #[inline]
    fn key_into(&self, record: &T, key: &mut Self::Key) {
        *key = self.key(record);
    }

    /// The key where it lies in the record, if it does.
    #[inline]
    fn lend<'a>(&self, _record: &'a T) -> Option<&'a Self::Key> {
        None
    }

    /// A second reference, if `record` is one. It can lend the key after the first is given away.
    #[inline]
    fn alias(&self, _record: &T) -> Option<T> {
        None
    }

    /// What the operator gets.
    fn strip(&self, record: T) -> Self::Record;
}

/// Copies a record's key to `scratch`. That allocates only for the first record, and for a key
/// that is longer than any before.
#[inline]
pub(super) fn copy_key<'a, T, B: KeyBy<T>>(
    key_by: &B,
    record: &T,
    scratch: &'a mut Option<B::Key>,
) -> &'a B::Key {
    match scratch {
        Some(key) => {
            key_by.key_into(record, key);
            key
        }
        None => scratch.insert(key_by.key(record)),
    }
}
