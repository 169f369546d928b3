//! A filter without a branch.
//!
//! An `if` that the processor cannot predict costs more than all the rest of a light pipeline. So
//! each record is written to a buffer whether it passes or not, and only the buffer's length
//! depends on the answer. The next stage still sees only the records that passed.

#![allow(unsafe_code)]

use std::iter::Zip;
use std::mem::{MaybeUninit, needs_drop};
use std::slice::Iter;

use super::{Flow, Halt, Meta};

const BATCH: usize = 256;

/// Whether records of type `T` can go through [`sieve`]: copying one must cost less than a
/// mispredicted branch, and forgetting one must leak nothing.
pub const fn fits_sieve<T>() -> bool {
    !needs_drop::<T>() && size_of::<T>() <= 32
}

/// The records of one batch that passed.
pub struct Passed<'s, 'a, T>(Zip<Iter<'s, MaybeUninit<T>>, Iter<'s, MaybeUninit<Meta<'a>>>>);

impl<'a, T> Iterator for Passed<'_, 'a, T> {
    type Item = (T, Meta<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (record, meta) = self.0.next()?;
        // SAFETY: `sieve` makes this only of places that it has written since the last batch, and
        // it is not `Clone`, so each place is read at most once.
        Some(unsafe { (record.assume_init_read(), meta.assume_init_read()) })
    }
}

/// Gives `rest`, a batch at a time, what `judge` makes of each record and says to keep.
#[inline(always)]
pub fn sieve<'a, T, U>(
    mut records: impl Iterator<Item = (T, Meta<'a>)>,
    judge: impl Fn(T, Meta<'a>) -> Result<(U, bool), Halt>,
    mut rest: impl FnMut(Passed<'_, 'a, U>) -> Flow,
) -> Flow {
    let mut kept = [const { MaybeUninit::uninit() }; BATCH];
    let mut metas = [const { MaybeUninit::uninit() }; BATCH];
    loop {
        let (mut len, mut ending) = (0, None);
        for _ in 0..BATCH {
            match records
                .next()
                .map(|(record, meta)| (judge(record, meta), meta))
            {
                Some((Ok((record, passes)), meta)) => {
                    kept[len % BATCH].write(record);
                    metas[len % BATCH].write(meta);
                    len += usize::from(passes);
                }
                last => {
                    ending = Some(last.map_or(Ok(()), |(judged, _)| judged.map(drop)));
                    break;
                }
            }
        }
        rest(Passed(kept[..len].iter().zip(&metas[..len])))?;
        if let Some(flow) = ending {
            return flow;
        }
    }
}
