//! A keyed stage at run time: it feeds an [`Operator`].
//!
//! It starts with one partition, which is fed on the calling thread and emits straight into the
//! next stage. When that turns out to be slow, or its state outgrows the caches, the keys are
//! split over several. Pieces then wait until there are enough rows, every partition takes its
//! lane of each, in parallel, and the results are put back in order.

mod collate;
mod collector;
mod combiner;
mod combining;
mod contents;
mod direct;
mod faults;
mod feed;
#[cfg(feature = "cluster")]
mod halves;
mod key_by;
mod outlet;
mod pane;
mod partitioning;
mod piece;
mod round;
#[cfg(feature = "checkpoint")]
mod saving;
mod stage;
mod trail;

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use collector::Emitted;
use combining::Combining;
use contents::partition_of;
use direct::Direct;
pub(super) use faults::late_error;
pub use key_by::KeyBy;
use outlet::{Books, Outlet};
use partitioning::Partitioning;
use piece::{Fired, Piece};
use round::Waiting;
pub use stage::Keyed;

use super::dispatch::Dispatcher;
use super::{Ahead, Appetite, Downstream, Pieces, Run, Signal};
use crate::Timestamp;
use crate::flow::{Flow, Meta, Play, Push};
use crate::operator::{Hasher, Key, Operator};
use crate::outlined::Outlined;
use crate::place::Origin;
use crate::radix::in_order_of;

/// What all threads read.
struct Shared<B, K, O> {
    key_by: B,
    operator: O,
    /// Whether a later stage heeds watermarks. If not, only those that the operator can tell apart count.
    forwards_watermarks: bool,
    /// See [`Nature::lead`](super::Nature::lead).
    lead: Option<i64>,
    key: PhantomData<fn(K)>,
}

impl<B, K: Key, O> Shared<B, K, O> {
    fn partition_of(&self, key: &K, count: usize) -> usize {
        partition_of(Hasher::default().hash_one(key), count)
    }
}

#[repr(align(128))]
struct Partition<S, T> {
    state: Outlined<S>,
    results: Vec<Emitted<T>>,
}

impl<S, T> Partition<S, T> {
    fn new(state: S) -> Self {
        Self {
            state: Outlined::new(state),
            results: Vec::new(),
        }
    }
}

struct Exchange<B, K, O: Operator<K>, D: Downstream<O::Out>> {
    shared: Arc<Shared<B, K, O>>,
    partitions: Vec<Partition<O::State, O::Out>>,
    key: Option<K>,
    /// The next position.
    position: u64,
    /// The last that has come, even if it still waits.
    watermark: Timestamp,
    /// Takes direct pushes while there are several partitions.
    open: Piece<B, K, O, D::Piece>,
    waiting: Waiting<Piece<B, K, O, D::Piece>>,
    spare: Vec<Piece<B, K, O, D::Piece>>,
    combining: Combining,
    partitioning: Partitioning,
    /// The state may then be half way through a firing, and must not be moved.
    has_halted: bool,
    down: D,
    books: Books<K>,
    dispatcher: Dispatcher,
    run: Rc<Run>,
}

impl<B: Send + Sync, K: Key, O: Operator<K>, D: Downstream<O::Out>> Exchange<B, K, O, D> {
    fn state_len(&self) -> usize {
        self.partitions
            .iter()
            .map(|partition| self.shared.operator.len(&partition.state))
            .sum()
    }

    fn due(&self) -> Timestamp {
        let dues = self
            .partitions
            .iter()
            .map(|partition| self.shared.operator.due(&partition.state));
        dues.fold(Timestamp::MAX, Ord::min)
    }

    fn fresh_piece(&mut self) -> Piece<B, K, O, D::Piece> {
        self.spare
            .pop()
            .unwrap_or_else(|| Piece::new(&self.shared, self.partitions.len()))
    }

    /// Takes a direct push: through the one partition, or else into the open piece.
    #[inline(always)]
    fn push<V>(
        &mut self,
        input: V,
        through: impl FnOnce(&mut Direct<'_, '_, B, K, O, D>, V) -> Flow,
        hold: impl FnOnce(&mut Piece<B, K, O, D::Piece>, V) -> Flow,
    ) -> Flow {
        let [partition] = &mut self.partitions[..] else {
            hold(&mut self.open, input)?;
            return self.round_if_enough();
        };
        let mut direct = Direct {
            shared: &*self.shared,
            state: &mut partition.state,
            key: &mut self.key,
            position: &mut self.position,
            out: &mut Outlet::new(&mut self.down, &mut self.books),
        };
        let flow = through(&mut direct, input);
        self.watermark = self.books.watermark;
        flow.inspect_err(|_| self.has_halted = true)
    }

    /// Moves every key's state to one of `count` new partitions.
    #[cold]
    #[inline(never)]
    fn repartition(&mut self, count: usize) {
        event!(
            DEBUG,
            from = self.partitions.len(),
            to = count,
            "keyed state repartitioned"
        );

        let operator = &self.shared.operator;
        let mut entries = Vec::with_capacity(self.state_len());
        for partition in std::mem::take(&mut self.partitions) {
            operator.export(partition.state.into_inner(), &mut entries);
        }

        self.partitions
            .resize_with(count, || Partition::new(operator.state(self.watermark)));
        for entry in in_order_of(entries, |entry| entry.rank) {
            operator.import(
                &mut self.partitions[self.shared.partition_of(&entry.key, count)].state,
                entry,
            );
        }
        self.spare.clear();
        self.open = Piece::new(&self.shared, count);
    }

    fn flush(&mut self) -> Flow {
        let flow = self.round();
        self.run.status().summary += std::mem::take(&mut self.books.summary);
        self.run.report_watermark(self.watermark);
        flow
    }

    fn wanted_partitions(&self) -> usize {
        self.partitioning
            .wanted(self.partitions.len(), || self.state_len(), &self.run)
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, D: Downstream<O::Out>>
    Push<T> for Exchange<B, K, O, D>
{
    #[inline]
    fn record(&mut self, record: T, meta: Meta<'_>) -> Flow {
        self.push(
            record,
            |direct, record| direct.record(record, meta),
            |open, record| open.record(record, meta),
        )
    }

    #[inline(never)]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        if watermark == Timestamp::MAX && self.partitions.len() > 1 {
            self.fire_gradually(origin)?;
        }
        self.push(
            (),
            |direct, ()| Push::<T>::watermark(direct, watermark, origin),
            |open, ()| Push::<T>::watermark(open, watermark, origin),
        )
    }

    fn host(&mut self, records: impl Play<T>) -> Flow {
        let (start, first) = (Instant::now(), self.position);
        let flow = self.push(
            records,
            |direct, records| direct.host(records),
            |open, records| open.host(records),
        );
        self.partitioning
            .pushed((self.position - first) as usize, start.elapsed());

        flow
    }
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>, D: Downstream<O::Out>>
    Downstream<T> for Exchange<B, K, O, D>
{
    type Piece = Piece<B, K, O, D::Piece>;

    fn piece(&mut self) -> Self::Piece {
        let mut piece = self.fresh_piece();
        let is_alone = self.partitions.len() == 1;
        piece.is_combining = self.combining.next(is_alone, &self.run);
        if O::MAY_COMBINE
            && O::PANES_STAND_ALONE
            && piece.is_combining
            && is_alone
            && self.combining.may_fire()
        {
            piece.fired = Some(Fired::new(self.down.piece(), &self.books));
        }
        piece
    }

    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        self.enqueue_open();
        self.enqueue(piece);
        match self.partitions.len() {
            1 => self.round(),
            _ => self.round_if_enough(),
        }
    }

    #[inline(never)]
    fn signal(&mut self, signal: &mut Signal) -> Flow {
        match signal {
            Signal::Flush => {
                self.flush()?;
                let rolled = self.run.roll(8).filter(|&count| {
                    count > 0 && count < 5 && self.run.tuning.partitions.is_none()
                });
                let count = rolled.unwrap_or_else(|| self.wanted_partitions());
                if count != self.partitions.len()
                    && self.watermark != Timestamp::MAX
                    && !self.has_halted
                {
                    self.repartition(count);
                }
            }
            Signal::Due(due) => *due = self.due().min(*due),
            _ => {}
        }
        self.down.signal(signal)
    }

    #[inline(never)]
    fn appetite(&self) -> Appetite {
        let count = self.partitions.len();
        let (wants_other_partitions, combined) = (
            self.wanted_partitions() != count,
            self.combining.chunk(count == 1),
        );
        Appetite {
            ahead: Ahead::Other,
            pieces: match combined.is_some()
                || self
                    .partitioning
                    .wants_pieces(count, || self.state_len(), &self.run)
            {
                true => Pieces::Pay,
                false => Pieces::Cost(self.partitioning.detour_nanos()),
            },
            watermarks: true,
            chunk: combined.unwrap_or(Partitioning::chunk(count)),
            step: if wants_other_partitions {
                0
            } else {
                self.down.appetite().step
            },
        }
    }
}
