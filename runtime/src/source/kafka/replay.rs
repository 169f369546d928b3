//! A topic's offsets in a checkpoint.

use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::{Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use super::payload::Payload;
use super::{Offsets, ReadKafka};
use crate::Error;
use crate::checkpoint::refusal;
use crate::source::Replay;

#[derive(Serialize, Deserialize)]
pub struct Cursor {
    topic: String,
    next: Vec<i64>,
    stop: Option<Vec<i64>>,
}

impl<F: Payload> Replay for ReadKafka<F> {
    type Cursor = Cursor;

    /// `.start` and `.stop` mean what they meant when the job first started.
    fn resume(&mut self, cursor: Option<Cursor>) -> Result<(), Error> {
        let Some(Cursor { topic, next, stop }) = cursor else {
            return Ok(());
        };
        if topic != self.topic.name {
            return Err(refusal(format_args!(
                "the topic was {topic} and is now {}",
                self.topic.name
            )));
        }
        if stop.is_some() != self.stop.is_some() {
            return Err(refusal(format_args!(
                "a `.stop` has been added to the topic {topic}, or taken from it"
            )));
        }
        (self.start, self.stop) = (Offsets::Resumed(next), stop.map(Offsets::Resumed));
        Ok(())
    }

    fn cursor(&mut self) -> Result<Cursor, Error> {
        let session = self
            .session
            .as_ref()
            .expect("lanes are opened before a checkpoint");
        Ok(Cursor {
            topic: self.topic.name.clone(),
            next: session.next.clone(),
            stop: session.stop.clone(),
        })
    }

    fn rewind(&self, cursor: &mut Cursor, lane: usize, offset: u64) -> Result<(), Error> {
        cursor.next[lane] = offset.cast_signed();
        Ok(())
    }

    fn can_be_shared(&self) -> bool {
        true
    }

    fn copy_lane(&self, cursor: &mut Cursor, lane: usize, other: &Cursor) -> Result<(), Error> {
        cursor.next[lane] = other.next[lane];
        if let Some((stop, others)) = cursor.stop.as_mut().zip(other.stop.as_ref()) {
            stop[lane] = others[lane];
        }
        Ok(())
    }

    /// Only for those who watch a group's lag: a run resumes by its checkpoint alone.
    fn committed(&mut self, Cursor { topic, next, .. }: Cursor) -> Result<(), Error> {
        let has_group = self
            .topic
            .settings
            .iter()
            .any(|(name, _)| name == "group.id");
        let Some(session) = self.session.as_ref().filter(|_| has_group) else {
            return Ok(());
        };
        let mut offsets = TopicPartitionList::new();
        (0..)
            .zip(next)
            .try_for_each(|(partition, offset)| {
                offsets.add_partition_offset(&topic, partition, Offset::Offset(offset))
            })
            .and_then(|()| session.consumer.commit(&offsets, CommitMode::Sync))
            .map_err(|cause| {
                Error::io(
                    format_args!("cannot commit the offsets of {}", self.topic),
                    cause,
                )
            })
    }
}
