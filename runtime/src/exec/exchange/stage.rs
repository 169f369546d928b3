//! A keyed stage before it runs.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::combining::Combining;
use super::outlet::{Books, Reporter};
use super::partitioning::Partitioning;
use super::piece::Piece;
use super::round::Waiting;
use super::{Exchange, KeyBy, Partition, Shared};
use crate::aggregate::Arrival;
use crate::exec::dispatch::Dispatcher;
use crate::exec::{Downstream, Nature, Order, Run, Stage, Timing};
use crate::operator::{Key, Operator};
use crate::plan::{Plan, Step};
use crate::{Error, Timestamp};

/// A `key_by` and the stages that it keys, as one stage.
pub struct Keyed<B, K, O> {
    /// Finds the keys.
    pub key_by: B,
    /// Keeps the state.
    pub operator: O,
    /// Prints a key in an error, if it can be printed.
    pub show_key: fn(&K) -> Option<String>,
    /// The stage or option in it that needs time to move, if any.
    pub needs_moving_time: Option<&'static str>,
    /// Its stages as they were written.
    pub label: &'static str,
    /// What the operator reads of each record, in the user's words.
    pub reads: &'static str,
}

impl<T, K: Key, B: KeyBy<T, Key = K>, O: Operator<K, Record = B::Record>> Stage<T>
    for Keyed<B, K, O>
{
    type Out = O::Out;

    fn nature(&self, input: Nature) -> Nature {
        Nature {
            order: Order::Keys,
            ..input.buffered()
        }
    }

    fn explain(&self, plan: &mut Plan, input: Step) -> Step {
        let crossing = format!(
            "crossing threads: the key, the time and {} ({} bytes)",
            self.reads,
            size_of::<O::In>()
        );
        let feeding = match O::MAY_COMBINE && self.operator.combines() {
            true if !O::MERGES_PARTS => {
                "each key's records are taken in arrival order, since grouping could change the result; each chunk's thread lists them by window and key"
            }
            true => {
                "chunks are pre-aggregated while that shrinks them, since no grouping can change the result"
            }
            false => {
                "each key's records are taken one by one, in arrival order, since grouping could change the result"
            }
        };
        let partitions = match size_of::<K>() {
            0 => "one partition, since there is one key",
            _ => "one partition while a record costs less than moving it, then several by key hash",
        };
        plan.add(
            self.label,
            [input],
            [
                self.operator.describe(),
                crossing,
                feeding.into(),
                partitions.into(),
            ],
        )
    }

    fn attach<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, K, B, O, D>, Error> {
        self.start(input, down, run)
    }
}

impl<B, K: Key, O: Operator<K>> Keyed<B, K, O> {
    #[inline(never)]
    pub(super) fn start<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<Exchange<B, K, O, D>, Error> {
        self.operator.check()?;
        input.check_time_moves(self.needs_moving_time)?;
        let appetite = down.appetite();
        let combining = Combining::new(&self.operator, input.lead, appetite, run);
        let partitioning = Partitioning::new(&self.operator);
        let count = partitioning.wanted(1, || 0, run);
        let partitions = (0..count)
            .map(|_| Partition::new(self.operator.state(Timestamp::MIN)))
            .collect();
        let reporter = Reporter {
            show_key: self.show_key,
            timing: input.timing,
        };
        let shared = Arc::new(Shared {
            key_by: self.key_by,
            operator: self.operator,
            forwards_watermarks: appetite.watermarks,
            lead: input.lead,
            key: PhantomData,
        });
        Ok(Exchange {
            open: Piece::new(&shared, count),
            shared,
            partitions,
            key: None,
            position: match input.timing {
                Timing::Event(_) => 0,
                Timing::None | Timing::Processing => Arrival::FIRST_WITHOUT_EVENT_TIME,
            },
            watermark: Timestamp::MIN,
            waiting: Waiting::new(),
            spare: Vec::new(),
            combining,
            partitioning,
            has_halted: false,
            down,
            books: Books::new(reporter),
            dispatcher: Dispatcher::new(run),
            run: Rc::clone(run),
        })
    }
}
