use std::cmp::Ordering::{Greater, Less};

use super::builtin::Builtin;
use super::rank::{Keep, Leader, challenge, merge_leaders};
use super::skip_none::Null;
use super::{ADDED, Arrival, Fold, Overflow, Regroup};
use crate::Timestamp;

/// The value with the earliest event time. On a stream that has none, the first to arrive.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let timed = pipeline!(rows | event_time(1 in s));
/// let windows = pipeline!(timed | window_all(tumbling 1m) | aggregate(First(0))).collect()?;
/// assert_eq!(windows[0].value, "c");
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct First;

/// The value with the latest event time. On a stream that has none, the last to arrive.
///
/// ```
/// # use fuseline::prelude::*;
/// let rows = [("a", 4), ("b", 9), ("c", 2)];
/// let timed = pipeline!(rows | event_time(1 in s));
/// let windows = pipeline!(timed | window_all(tumbling 1m) | aggregate(Last(0))).collect()?;
/// assert_eq!(windows[0].value, "b");
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Last;

macro_rules! ends {
    ($($fold:ident towards $end:ident;)*) => {$(
        impl<V: Keep + ?Sized> Fold<V> for $fold {
            type Acc = Leader<Timestamp, V::Owned>;
            type Out = V::Owned;
            const REGROUP: Regroup = Regroup::Panes;

            #[inline]
            fn create(&self) -> Self::Acc {
                None
            }

            #[inline]
            fn add(&self, acc: &mut Self::Acc, value: &V, (): &(), arrival: Arrival) -> Result<(), Overflow> {
                let latest_wins = $end == Greater && arrival.position >= Arrival::FIRST_WITHOUT_EVENT_TIME;
                let position = if latest_wins { !arrival.position } else { arrival.position };
                challenge(acc, $end, &arrival.time, position, value);
                Ok(())
            }

            #[inline]
            fn merge(&self, acc: &mut Self::Acc, other: Self::Acc) -> Result<(), Overflow> {
                merge_leaders::<Timestamp, _>(acc, $end, other);
                Ok(())
            }

            #[inline]
            fn copy(&self, acc: &Self::Acc) -> Self::Acc {
                acc.clone()
            }

            #[inline]
            fn result(&self, acc: &Self::Acc) -> Result<V::Owned, Overflow> {
                Ok(acc.as_ref().expect(ADDED).payload.clone())
            }

            #[inline]
            fn finish(&self, acc: Self::Acc) -> Result<V::Owned, Overflow> {
                Ok(acc.expect(ADDED).payload)
            }
        }
    )*};
}

ends! {
    First towards Less;
    Last towards Greater;
}

impl Builtin for First {
    type IfEmpty = Null;
}

impl Builtin for Last {
    type IfEmpty = Null;
}
