//! A keyed stage in a checkpoint. State is saved by key, so any partitions can take it back.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Exchange, KeyBy, Keyed, Partition};
use crate::checkpoint::codec::{Block, Misfit, Writer};
use crate::checkpoint::{Slot, Storable, shape};
use crate::exec::durable::{ArmStage, Kept, Persist, Saved};
use crate::exec::{Downstream, Nature, Run, Timing};
use crate::identity::Identity;
use crate::operator::{Entry, Key, Operator};
use crate::radix::in_order_of;
use crate::{Error, Timestamp};

/// The first of each process's blocks. Its entries follow, in `blocks` more.
#[derive(Serialize, Deserialize)]
struct Heading {
    position: u64,
    watermark: Timestamp,
    blocks: usize,
}

/// Stages whose settings the operator knows by value, however they were written, or which have no
/// bearing on the state.
const KNOWN_BY_VALUE: [&str; 6] = [
    "window",
    "window_all",
    "trigger",
    "evict",
    "allowed_lateness",
    "on_late",
];

impl<B, K: Key + Storable, O: Operator<K, Saved: Storable>> Keyed<B, K, O> {
    fn identity(&self, timing: Timing) -> Identity {
        let mut identity = Identity::default();
        self.operator.identify(&mut identity);
        // Two inputs may each have their own `key_by`.
        let stages = self.label.split(" | ");
        for stage in stages.flat_map(|stage| stage.split(" and ")) {
            match stage.split('(').next().unwrap_or(stage) {
                "key_by" => identity.add(
                    "the key",
                    stage
                        .split_once(", ttl ")
                        .map_or(stage.into(), |(key, _)| format!("{key})")),
                ),
                name if KNOWN_BY_VALUE.contains(&name) => {}
                _ => identity.add("the function", stage),
            }
        }
        let time = match timing {
            Timing::None => "none",
            Timing::Event(_) => "event time",
            Timing::Processing => "processing time",
        };
        identity.add("the time", time);
        shape::describe::<K>("key", &mut identity);
        shape::describe::<O::Saved>("state", &mut identity);
        identity
    }

    /// Starts it with the saved state of the keys that `is_ours`.
    pub(super) fn resume<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
        is_ours: impl Fn(&K) -> bool + Sync,
    ) -> Result<Kept<Exchange<B, K, O, D>>, Error>
    where
        B: Send + Sync,
    {
        self.operator.check()?;
        let (slot, blocks) =
            run.ledger()
                .enlist("keyed stage", self.label, self.identity(input.timing))?;
        // The saved records may have come under a longer `max_delay`.
        let lead = input.lead.filter(|_| blocks.is_empty());
        let mut inner = self.start(
            &Nature {
                lead,
                ..input.clone()
            },
            down,
            run,
        )?;
        if !blocks.is_empty() {
            inner
                .load(blocks, is_ours)
                .map_err(|cause| slot.cannot_load(cause))?;
        }
        Ok(Kept { inner, slot })
    }
}

impl<B: Send + Sync, K: Key + Storable, O: Operator<K, Saved: Storable>, D: Downstream<O::Out>>
    Exchange<B, K, O, D>
{
    fn load(&mut self, blocks: Vec<Block>, is_ours: impl Fn(&K) -> bool) -> Result<(), Misfit> {
        let (mut blocks, mut entries) = (blocks.into_iter(), Vec::new());
        while let Some(heading) = blocks.next() {
            let heading: Heading = heading.get()?;
            (self.position, self.watermark, self.books.watermark) =
                (heading.position, heading.watermark, heading.watermark);
            for block in blocks.by_ref().take(heading.blocks) {
                for entry in block.values::<(K, u64, O::Saved)>() {
                    let (key, rank, saved) = entry?;
                    entries.extend(is_ours(&key).then_some(Entry { key, rank, saved }));
                }
            }
        }
        self.repartition(self.partitioning.wanted(
            self.partitions.len(),
            || entries.len(),
            &self.run,
        ));
        let mut shares = Vec::from_iter(self.partitions.iter().map(|_| Vec::new()));
        for entry in entries {
            shares[self.shared.partition_of(&entry.key, self.partitions.len())].push(entry);
        }
        for (Partition { state, .. }, share) in self.partitions.iter_mut().zip(shares) {
            refill(&self.shared.operator, state, share);
        }
        Ok(())
    }
}

fn refill<K, O: Operator<K>>(operator: &O, state: &mut O::State, entries: Vec<Entry<K, O::Saved>>) {
    in_order_of(entries, |entry| entry.rank).for_each(|entry| operator.import(state, entry));
}

impl<B: Send + Sync, K: Key + Storable, O: Operator<K, Saved: Storable>, D: Downstream<O::Out>>
    Persist for Exchange<B, K, O, D>
{
    /// Each partition is taken apart, written and put together again, on any thread.
    fn save(&mut self, slot: &Slot) -> Result<(), Error> {
        // A `take` has ended this line of the pipeline, and nothing that it holds will be used.
        let is_over = self.has_halted || self.watermark == Timestamp::MAX;
        let (position, watermark) = (
            self.position,
            if is_over {
                Timestamp::MIN
            } else {
                self.watermark
            },
        );
        let blocks = if is_over { 0 } else { self.partitions.len() };
        slot.put(&Heading {
            position,
            watermark,
            blocks,
        })?;

        let operator = &self.shared.operator;
        let write = |Partition { state, .. }: &mut Partition<O::State, O::Out>| {
            let (mut entries, mut writer) =
                (Vec::with_capacity(operator.len(state)), Writer::default());
            operator.export(
                std::mem::replace(&mut **state, operator.state(watermark)),
                &mut entries,
            );
            let written = entries
                .iter()
                .try_for_each(|entry| writer.put(&(&entry.key, entry.rank, &entry.saved)));
            refill(operator, state, entries);
            written.map(|()| writer.finish())
        };
        let partitions = self.partitions.iter_mut().take(blocks);
        let keep = |block| Ok(slot.put_values::<(K, u64, O::Saved)>(block)?);
        let flow = self.run.pool.each(partitions, write, keep);
        flow.err()
            .and_then(|halt| halt.into_error(&self.run.inputs))
            .map_or(Ok(()), Err)
    }
}

impl<T, K: Key + Storable, B: KeyBy<T, Key = K>, O> ArmStage<T, Saved> for Keyed<B, K, O>
where
    O: Operator<K, Record = B::Record, Saved: Storable>,
{
    fn attach_armed<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, K, B, O, D>, Error> {
        self.resume(input, down, run, |_| true)
    }
}

/// So that the feature does not change which pipelines are `Durable`.
#[cfg(not(feature = "cluster"))]
impl<T, K: Key + Storable, B: KeyBy<T, Key = K>, O> ArmStage<T, crate::exec::durable::Sent>
    for Keyed<B, K, O>
where
    O: Operator<K, Record = B::Record, Saved: Storable, In: Storable, Part: Storable>,
{
    fn attach_armed<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, K, B, O, D>, Error> {
        self.resume(input, down, run, |_| true)
    }
}
