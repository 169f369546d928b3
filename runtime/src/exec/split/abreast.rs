//! One loop into both lines of a fork. The main line hosts it, and within that the branch.

use std::marker::PhantomData;

use crate::Timestamp;
use crate::flow::{Flow, Meta, Play, Push};
use crate::hints::keep_apart;
use crate::place::Origin;

/// Pushes `Ok` records to `main`, and `Err` ones to `branch` until it `is_done`. The branch gets no
/// watermarks.
#[inline(always)]
pub(super) fn host<T, A, U>(
    records: impl Play<Result<T, A>>,
    main: &mut impl Push<T>,
    branch: &mut impl Push<U>,
    convert: impl Fn(A, Origin) -> U,
    is_done: &mut bool,
) -> Flow {
    let forking = Abreast {
        main: (),
        branch,
        convert,
        is_done,
    };
    main.host(Loop(records, forking, PhantomData))
}

/// The two lines. One that is `()` is yet to be lent by its host.
struct Abreast<'a, M, B, C> {
    main: M,
    branch: B,
    convert: C,
    is_done: &'a mut bool,
}

struct Loop<T, A, L, F>(L, F, PhantomData<fn(T, A)>);

impl<T, A, U, L: Play<Result<T, A>>, B: Push<U>, C: Fn(A, Origin) -> U> Play<T>
    for Loop<T, A, L, Abreast<'_, (), &mut B, C>>
{
    const IS_GUEST: bool = L::IS_GUEST;

    #[inline(always)]
    fn play(self, main: &mut impl Push<T>) -> Flow {
        let Self(
            records,
            Abreast {
                branch,
                convert,
                is_done,
                ..
            },
            types,
        ) = self;
        let forking = Abreast {
            main,
            branch: (),
            convert,
            is_done,
        };
        branch.host(Loop(records, forking, types))
    }
}

impl<T, A, U, L: Play<Result<T, A>>, M: Push<T>, C: Fn(A, Origin) -> U> Play<U>
    for Loop<T, A, L, Abreast<'_, &mut M, (), C>>
{
    const IS_GUEST: bool = true;

    #[inline(always)]
    fn play(self, branch: &mut impl Push<U>) -> Flow {
        let Self(
            records,
            Abreast {
                main,
                convert,
                is_done,
                ..
            },
            _,
        ) = self;
        let mut local = *is_done;
        let flow = records.play(&mut Abreast {
            main,
            branch,
            convert,
            is_done: &mut local,
        });
        *is_done = local;
        flow
    }
}

impl<T, A, U, M: Push<T>, B: Push<U>, C: Fn(A, Origin) -> U> Push<Result<T, A>>
    for Abreast<'_, &mut M, &mut B, C>
{
    #[inline(always)]
    fn record(&mut self, record: Result<T, A>, meta: Meta<'_>) -> Flow {
        let record = match record {
            Ok(record) => {
                self.main.record(record, meta)?;
                keep_apart();
                return Ok(());
            }
            Err(record) => (self.convert)(record, meta.origin),
        };
        if !*self.is_done
            && let Err(halt) = self
                .branch
                .record(record, Meta::new(meta.time, meta.origin))
        {
            *self.is_done = true;
            if halt.is_error() {
                return Err(halt);
            }
        }

        Ok(())
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        self.main.watermark(watermark, origin)
    }
}
