//! Where in each partition a source starts and stops.

use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Offset, TopicPartitionList};

use super::session::{Consumer, serve};
use crate::kafka::Topic;
use crate::{Error, Timestamp};

/// A place in every partition of a topic, for [`start`](super::ReadKafka::start) and
/// [`stop`](super::ReadKafka::stop). It is looked up when the run starts.
///
/// ```
/// use fuseline::source::Offsets;
///
/// assert_eq!(Offsets::from([120, 0, 95]), Offsets::Each(vec![120, 0, 95]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Offsets {
    /// The oldest message that the partition still has.
    Earliest,
    /// Just past its newest message.
    Latest,
    /// Its first message whose Kafka timestamp is this or later; with none, as `Latest`.
    At(Timestamp),
    /// One offset for each partition, in order. Each must be from `Earliest` to `Latest`.
    Each(Vec<i64>),
    /// As `Each`, and `Earliest` for the partitions that have been added since a checkpoint.
    #[doc(hidden)]
    Resumed(Vec<i64>),
}

impl From<Timestamp> for Offsets {
    fn from(time: Timestamp) -> Self {
        Self::At(time)
    }
}

impl<const N: usize> From<[i64; N]> for Offsets {
    fn from(offsets: [i64; N]) -> Self {
        Self::Each(offsets.into())
    }
}

/// Asks each partition's leader for the offset that `wanted` stands for: an end, or a time in
/// milliseconds. `None` if no message is that new.
pub(super) fn look_up(
    topic: &Topic,
    consumer: &Consumer,
    partitions: usize,
    wanted: Offset,
) -> Result<Vec<Option<i64>>, Error> {
    topic.ask(
        consumer.context(),
        || serve(consumer),
        |patience| {
            let mut list = TopicPartitionList::new();
            for partition in (0..).take(partitions) {
                list.add_partition_offset(&topic.name, partition, wanted)?;
            }
            let list = consumer.offsets_for_times(list, patience)?;
            let answers = (0..).take(partitions).map(|partition| {
                let missing = KafkaError::OffsetFetch(RDKafkaErrorCode::UnknownPartition);
                let answer = list.find_partition(&topic.name, partition).ok_or(missing)?;
                answer.error()?;
                match (answer.offset(), wanted) {
                    (Offset::Offset(offset), _) => Ok(Some(offset)),
                    (_, Offset::Offset(_)) => Ok(None),
                    _ => Err(KafkaError::OffsetFetch(
                        RDKafkaErrorCode::OffsetNotAvailable,
                    )),
                }
            });
            answers.collect()
        },
    )
}

/// The offsets that a topic's partitions hold.
pub(super) struct Extent<'a> {
    topic: &'a Topic,
    consumer: &'a Consumer,
    earliest: Vec<i64>,
    latest: Vec<i64>,
}

impl<'a> Extent<'a> {
    pub(super) fn of(topic: &'a Topic, consumer: &'a Consumer) -> Result<Self, Error> {
        let partitions = topic.partitions(consumer.client(), || serve(consumer))?;
        let end = |end| {
            look_up(topic, consumer, partitions, end)
                .map(|ends| ends.into_iter().flatten().collect())
        };
        Ok(Self {
            topic,
            consumer,
            earliest: end(Offset::Beginning)?,
            latest: end(Offset::End)?,
        })
    }

    /// `verb` is `start` or `stop`.
    pub(super) fn resolve(&self, verb: &str, offsets: &Offsets) -> Result<Vec<i64>, Error> {
        let Self {
            topic,
            consumer,
            earliest,
            latest,
        } = self;
        match offsets {
            Offsets::Earliest => Ok(earliest.clone()),
            Offsets::Latest => Ok(latest.clone()),
            Offsets::At(time) => {
                // Kafka counts whole milliseconds, and gives negative ones other meanings.
                let millis = time.as_nanos().max(0).cast_unsigned().div_ceil(1_000_000);
                let found = look_up(
                    topic,
                    consumer,
                    latest.len(),
                    Offset::Offset(millis.cast_signed()),
                )?;
                let or_latest =
                    |(found, &latest): (Option<i64>, _)| found.unwrap_or(latest).min(latest);
                Ok(found.into_iter().zip(latest).map(or_latest).collect())
            }
            Offsets::Resumed(offsets) => {
                let added = earliest.iter().skip(offsets.len());
                self.resolve(
                    verb,
                    &Offsets::Each(offsets.iter().chain(added).copied().collect()),
                )
            }
            Offsets::Each(offsets) if offsets.len() != latest.len() => {
                Err(Error::invalid(format_args!(
                    "{topic} has {} partitions, but `.{verb}` has {} offsets",
                    latest.len(),
                    offsets.len()
                ))
                .with_mend("give one for each partition"))
            }
            Offsets::Each(offsets) => {
                for (partition, offset) in offsets.iter().enumerate() {
                    let (earliest, latest) = (earliest[partition], latest[partition]);
                    if !(earliest..=latest).contains(offset) {
                        return Err(Error::invalid(format_args!(
                            "cannot {verb} at offset {offset} in partition {partition} of {topic}: it is out of range"
                        )).with_mend(format_args!("give one from {earliest} to {latest}")));
                    }
                }
                Ok(offsets.clone())
            }
        }
    }
}
