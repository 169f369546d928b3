//! The serial stages in a checkpoint. Each saves one block of values.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::max_jump::{Guard, Watch};
use super::processing_time::Stamping;
use super::sort_by_time::Sorting;
use super::take::Taking;
use super::{InOrder, MaxJump, ProcessingTime, SortByTime, Take};

use crate::checkpoint::codec::{Misfit, Reader, Writer};
use crate::checkpoint::{Slot, Storable, shape};
use crate::exec::durable::{ArmStage, Kept, Mode, Moves, Persist};
use crate::exec::{Downstream, Nature, Run};
use crate::flow::Reject;
use crate::identity::Identity;
use crate::operator::OnLate;
use crate::place::Origin;
use crate::{Error, Timestamp};

pub(super) trait Remember {
    const KIND: &'static str;
    /// What `write` writes any number of.
    type Value: Storable;

    fn write(&self, writer: &mut Writer) -> Result<(), Misfit>;

    fn recall(&mut self, value: Self::Value);
}

impl<S: Remember, U, D> Persist for InOrder<S, U, D> {
    fn save(&mut self, slot: &Slot) -> Result<(), Error> {
        if slot.ledger.process > 0 {
            return Ok(());
        }
        let mut writer = Writer::default();
        slot.put_values::<S::Value>(self.serial.write(&mut writer).map(|()| writer.finish()))
    }
}

impl<S: Remember, U, D> InOrder<S, U, D> {
    fn resume(mut self, mut identity: Identity, run: &Run) -> Result<Kept<Self>, Error> {
        shape::describe::<S::Value>("state", &mut identity);
        let (slot, blocks) = run.ledger().enlist(S::KIND, S::KIND, identity)?;
        for block in blocks.iter().filter(|_| slot.ledger.process == 0) {
            let mut reader = Reader::new(&block.0);
            while reader.has_more() {
                self.serial
                    .recall(reader.get().map_err(|cause| slot.cannot_load(cause))?);
            }
        }
        Ok(Kept { inner: self, slot })
    }
}

impl Remember for Taking {
    const KIND: &'static str = "take";
    type Value = usize;

    fn write(&self, writer: &mut Writer) -> Result<(), Misfit> {
        writer.put(&self.left)
    }

    fn recall(&mut self, left: usize) {
        self.left = left;
    }
}

impl<T: Send, M: Mode + Moves<T>> ArmStage<T, M> for Take {
    fn attach_armed<D: Downstream<T>>(
        self,
        _: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, M, D>, Error> {
        let mut identity = Identity::default();
        identity.add("the count", self.0);
        self.start(down, run)?.resume(identity, run)
    }
}

impl Remember for Stamping {
    const KIND: &'static str = "processing_time";
    type Value = Timestamp;

    fn write(&self, writer: &mut Writer) -> Result<(), Misfit> {
        writer.put(&self.now)
    }

    fn recall(&mut self, now: Timestamp) {
        self.now = now;
    }
}

impl<T: Send, M: Mode + Moves<T>> ArmStage<T, M> for ProcessingTime {
    fn attach_armed<D: Downstream<T>>(
        self,
        _: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, M, D>, Error> {
        self.start(down, run).resume(Identity::default(), run)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Sorted<T> {
    Watermark(Timestamp),
    /// Those of one time come in order.
    Record(T, Timestamp, Origin),
}

impl<T: Storable, L> Remember for Sorting<T, L> {
    const KIND: &'static str = "sort_by_time";
    type Value = Sorted<T>;

    fn write(&self, writer: &mut Writer) -> Result<(), Misfit> {
        writer.put(&Sorted::<&T>::Watermark(self.watermark))?;
        let mut waiting = self.waiting.iter();
        waiting.try_for_each(|(time, (record, origin))| {
            writer.put(&Sorted::Record(record, *time, *origin))
        })
    }

    fn recall(&mut self, value: Sorted<T>) {
        match value {
            Sorted::Watermark(watermark) => self.watermark = watermark,
            Sorted::Record(record, time, origin) => self.waiting.push(time, (record, origin)),
        }
    }
}

impl<T: Storable + Send, L: OnLate<T, T>, M: Mode> ArmStage<T, M> for SortByTime<L> {
    fn attach_armed<D: Downstream<L::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, L, M, D>, Error> {
        self.start(input, down, run)?
            .resume(Identity::default(), run)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Watched<T> {
    lane: usize,
    newest: Timestamp,
    lone_first: Option<Origin>,
    suspect: Option<(T, Timestamp, Origin)>,
}

impl<T: Storable> Remember for Guard<T> {
    const KIND: &'static str = "max_jump";
    type Value = Watched<T>;

    fn write(&self, writer: &mut Writer) -> Result<(), Misfit> {
        self.watches.iter().try_for_each(|(&lane, watch)| {
            let suspect = watch
                .suspect
                .as_ref()
                .map(|(record, time, origin)| (record, *time, *origin));
            writer.put(&Watched {
                lane,
                newest: watch.newest,
                lone_first: watch.lone_first,
                suspect,
            })
        })
    }

    fn recall(
        &mut self,
        Watched {
            lane,
            newest,
            lone_first,
            suspect,
        }: Watched<T>,
    ) {
        self.watches.insert(
            lane,
            Watch {
                newest,
                lone_first,
                suspect,
            },
        );
    }
}

impl<T: Storable + Send, M: Mode> ArmStage<Result<T, Reject>, M> for MaxJump {
    fn attach_armed<D: Downstream<Self::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<Result<T, Reject>> + use<T, M, D>, Error> {
        self.start(input, down, run)?
            .resume(Identity::default(), run)
    }
}
