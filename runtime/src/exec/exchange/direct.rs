//! Pushes records straight through a keyed stage that has one partition.

use std::marker::PhantomData;
use std::mem::needs_drop;

use super::key_by::copy_key;
use super::outlet::Outlet;
use super::{KeyBy, Shared};
use crate::Timestamp;
use crate::aggregate::Arrival;
use crate::flow::{Flow, Meta, Play, Push};
use crate::operator::{Key, Operator};
use crate::place::Origin;

/// The parts of the stage that a record touches. `out` is an [`Outlet`].
pub(super) struct Direct<'a, 'b, B, K, O: Operator<K>, D> {
    pub(super) shared: &'a Shared<B, K, O>,
    pub(super) state: &'a mut O::State,
    pub(super) key: &'a mut Option<K>,
    pub(super) position: &'a mut u64,
    pub(super) out: &'a mut Outlet<'b, K, D>,
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, D: Push<O::Out>> Push<T>
    for Direct<'_, '_, B, K, O, D>
{
    #[inline(always)]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        let Shared {
            key_by, operator, ..
        } = self.shared;
        let (inline, alias);
        let key = if needs_drop::<K>() {
            alias = key_by.alias(&record);
            let lent = alias.as_ref().and_then(|alias| key_by.lend(alias));
            lent.unwrap_or_else(|| copy_key(key_by, &record, self.key))
        } else {
            inline = key_by.key(&record);
            &inline
        };
        let arrival = Arrival {
            time: meta.time,
            position: *self.position,
        };
        *self.position += u64::from(O::READS_POSITIONS);
        self.out.origin = meta.origin;
        let value = operator.carry(key_by.strip(record));
        operator.record(self.state, key, value, arrival, self.out)
    }

    #[inline(always)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        if watermark <= self.out.books.watermark {
            return Ok(());
        }
        (self.out.books.watermark, self.out.origin) = (watermark, origin);
        self.shared
            .operator
            .advance(self.state, watermark, self.out)?;
        self.out.down.watermark(watermark, origin)
    }

    #[inline(never)]
    fn host(&mut self, records: impl Play<T>) -> Flow {
        let rest = Rest {
            shared: self.shared,
            state: &mut *self.state,
            key: &mut *self.key,
            position: &mut *self.position,
            books: &mut *self.out.books,
            records,
            record: PhantomData,
        };
        if O::EMITS_AT_ONCE {
            self.out.down.host(rest)
        } else {
            rest.play(self.out.down)
        }
    }
}

/// A loop with the stage after it, as a loop for the next stage.
struct Rest<'a, T, B, K, O: Operator<K>, L> {
    shared: &'a Shared<B, K, O>,
    state: &'a mut O::State,
    key: &'a mut Option<K>,
    position: &'a mut u64,
    books: &'a mut super::outlet::Books<K>,
    records: L,
    record: PhantomData<fn(T)>,
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, L: Play<T>> Play<O::Out>
    for Rest<'_, T, B, K, O, L>
{
    #[inline(always)]
    fn play(self, down: &mut impl Push<O::Out>) -> Flow {
        let mut position = *self.position;
        let flow = self.records.play(&mut Direct {
            shared: self.shared,
            state: self.state,
            key: self.key,
            position: &mut position,
            out: &mut Outlet::new(down, self.books),
        });
        *self.position = position;
        flow
    }
}
