//! A filter without a branch.
//!
//! An `if` that the processor cannot predict costs more than all the rest of a light pipeline. So
//! each record is written to a buffer whether it passes or not, and only the buffer's length
//! depends on the answer. The next stage still sees only the records that passed.

#![allow(unsafe_code)]

use std::mem::{MaybeUninit, needs_drop};
use std::ops::Range;

use super::{Flow, Halt, Meta};
use crate::Timestamp;
use crate::place::Origin;

const BATCH: usize = 256;

type Column<T> = [MaybeUninit<T>; BATCH];

/// Whether records of type `T` can go through [`sieve`]: copying one must cost less than a
/// mispredicted branch, and forgetting one must leak nothing.
pub const fn fits_sieve<T>() -> bool {
    !needs_drop::<T>() && size_of::<T>() <= 32
}

/// The records of one batch that passed. The columns are apart, so that the compiler drops one
/// that no later stage reads.
pub struct Passed<'s, 'a, T> {
    places: Range<usize>,
    records: &'s Column<T>,
    times: &'s Column<Timestamp>,
    origins: &'s Column<Origin>,
    texts: &'s Column<&'a [u8]>,
}

impl<'a, T> Iterator for Passed<'_, 'a, T> {
    type Item = (T, Meta<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let place = self.places.next()?;
        // SAFETY: `sieve` makes this only of places that it has written since the last batch, and
        // it is not `Clone`, so each place is read at most once.
        Some(unsafe {
            (
                self.records[place].assume_init_read(),
                Meta {
                    time: self.times[place].assume_init(),
                    origin: self.origins[place].assume_init(),
                    raw: self.texts[place].assume_init(),
                },
            )
        })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

/// Gives `rest`, a batch at a time, what `judge` makes of each record and says to keep.
#[inline(always)]
pub fn sieve<'a, T, U>(
    mut input: impl Iterator<Item = (T, Meta<'a>)>,
    judge: impl Fn(T, Meta<'a>) -> Result<(U, bool), Halt>,
    mut rest: impl FnMut(Passed<'_, 'a, U>) -> Flow,
) -> Flow {
    let mut records = [const { MaybeUninit::uninit() }; BATCH];
    let mut times = [MaybeUninit::uninit(); BATCH];
    let mut origins = [MaybeUninit::uninit(); BATCH];
    let mut texts = [MaybeUninit::uninit(); BATCH];
    loop {
        // An exact count lets the compiler drop the input's own test for its end.
        let size = match input.size_hint() {
            (_, Some(0)) => return Ok(()),
            (_, most) => most.unwrap_or(BATCH).min(BATCH),
        };
        let (mut len, mut ending) = (0, None);
        for _ in 0..size {
            let Some((record, meta)) = input.next() else {
                ending = Some(Ok(()));
                break;
            };
            match judge(record, meta) {
                Ok((record, passes)) => {
                    records[len % BATCH].write(record);
                    times[len % BATCH].write(meta.time);
                    origins[len % BATCH].write(meta.origin);
                    texts[len % BATCH].write(meta.raw);
                    len += usize::from(passes);
                }
                Err(halt) => {
                    ending = Some(Err(halt));
                    break;
                }
            }
        }
        rest(Passed {
            places: 0..len.min(BATCH),
            records: &records,
            times: &times,
            origins: &origins,
            texts: &texts,
        })?;
        if let Some(flow) = ending {
            return flow;
        }
    }
}
