use serde::{Deserialize, Serialize};

/// A record of one of two connected streams.
///
/// ```
/// use fuseline::Either;
///
/// let record: Either<u8, &str> = Either::Right("fare");
/// assert_eq!(record.right(), Some("fare"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Either<A, B> {
    /// From the stream that `connect` or the join is a stage of.
    Left(A),
    /// From the stream in its argument.
    Right(B),
}

impl<A, B> Either<A, B> {
    /// The record, if it is from the left stream.
    pub fn left(self) -> Option<A> {
        match self {
            Self::Left(record) => Some(record),
            Self::Right(_) => None,
        }
    }

    /// The record, if it is from the right stream.
    pub fn right(self) -> Option<B> {
        match self {
            Self::Left(_) => None,
            Self::Right(record) => Some(record),
        }
    }
}

impl<T> Either<T, T> {
    /// The record, whichever stream it is from.
    #[inline]
    pub fn into_inner(self) -> T {
        let (Self::Left(record) | Self::Right(record)) = self;
        record
    }
}
