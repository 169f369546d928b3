//! A consumer that is reading a topic.
//!
//! Each partition has a queue of its own, which librdkafka stops fetching for once it is full. So
//! the engine can read whichever partition is behind, and the others wait in bounded memory.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::offsets::{Extent, Offsets, look_up};
use super::payload::{Fetched, Payload};
use crate::Error;
use crate::kafka::{Complaints, Topic};
use crate::source::{Next, SourceContext};

pub(super) type Consumer = BaseConsumer<Complaints>;

const DEFAULTS: &[(&str, &str)] = &[
    // librdkafka assigns partitions only to a consumer that names a group. It is never joined.
    ("group.id", "fuseline"),
    ("enable.auto.commit", "false"),
    // Messages that were deleted before they were read must not be skipped in silence.
    ("auto.offset.reset", "error"),
    ("check.crcs", "true"),
    // For each partition. Queues this small run dry in the default pauses.
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.wait.max.ms", "100"),
];

/// The longest time between two checks on a live topic.
const CHECK_EVERY: Duration = Duration::from_secs(5);

/// Hears the client's complaints. Messages do not come this way: every partition's queue is split
/// off before it is assigned, and librdkafka never forwards a queue that was split off.
pub(super) fn serve(consumer: &Consumer) {
    while let Some(Err(_)) = consumer.poll(Duration::ZERO) {}
}

pub(super) struct Session {
    topic: Topic,
    pub(super) consumer: Arc<Consumer>,
    partitions: Vec<Partition>,
    /// For each partition, the offset after the last message that was handed out.
    pub(super) next: Vec<i64>,
    pub(super) stop: Option<Vec<i64>>,
    watch: Option<Watch>,
}

struct Partition {
    name: String,
    queue: PartitionQueue<Complaints>,
    has_begun: bool,
    /// Held back until the messages before it have been handed out.
    failure: Option<KafkaError>,
    silent_since: Option<Instant>,
}

impl Session {
    pub(super) fn open(
        topic: &Topic,
        start: &Offsets,
        stop: Option<&Offsets>,
    ) -> Result<Self, Error> {
        let mut config = topic.config(DEFAULTS);
        // The offset before a stop may hold a transaction's marker, which is never handed out.
        config.set("enable.partition.eof", stop.is_some().to_string());
        let consumer: Arc<Consumer> = Arc::new(topic.client(&config)?);
        let extent = Extent::of(topic, &consumer)?;
        let next = extent.resolve("start", start)?;
        let stop = stop.map(|stop| extent.resolve("stop", stop)).transpose()?;

        let cannot_open = |cause| Error::io(format_args!("cannot open {topic}"), cause);
        let (mut partitions, mut assignment) = (Vec::new(), TopicPartitionList::new());
        for (number, &start) in (0..).zip(&next) {
            let name = format!("topic {}, partition {number}", topic.name);
            let stop = stop
                .as_ref()
                .map_or(i64::MAX, |stop| stop[partitions.len()]);
            if stop < start {
                return Err(Error::invalid(format_args!(
                    "{name} would stop at offset {stop}, before its start at {start}"
                )));
            }
            let unknown = KafkaError::MetadataFetch(RDKafkaErrorCode::UnknownPartition);
            let queue = consumer.split_partition_queue(&topic.name, number);
            let queue = queue.ok_or(unknown).map_err(cannot_open)?;
            if start < stop {
                assignment
                    .add_partition_offset(&topic.name, number, Offset::Offset(start))
                    .map_err(cannot_open)?;
            }
            partitions.push(Partition {
                name,
                queue,
                has_begun: false,
                failure: None,
                silent_since: None,
            });
        }
        consumer.assign(&assignment).map_err(cannot_open)?;
        Ok(Self {
            topic: topic.clone(),
            consumer,
            partitions,
            next,
            stop,
            watch: None,
        })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.partitions
            .iter()
            .map(|partition| partition.name.clone())
            .collect()
    }

    pub(super) fn remaining(&self) -> Option<u64> {
        let ends = self.next.iter().zip(self.stop.as_ref()?);
        Some(ends.map(|(next, stop)| stop.abs_diff(*next)).sum())
    }

    pub(super) fn read<F: Payload>(
        &mut self,
        cx: &mut SourceContext<'_>,
    ) -> Result<Next<Fetched<F>>, Error> {
        if self.stop.is_none() && self.watch.is_none() {
            self.watch = Some(Watch::start(self, cx.waker().clone())?);
        }
        if let Some(error) = self.watch.as_ref().and_then(Watch::finding) {
            return Err(error);
        }
        let lane = cx.lane();
        let (partition, next) = (&mut self.partitions[lane], &mut self.next[lane]);
        if !std::mem::replace(&mut partition.has_begun, true) {
            cx.begin(&partition.name, "offset");
            let waker = cx.waker().clone();
            partition
                .queue
                .set_nonempty_callback(move || waker.wake_by_ref());
        }
        let stop = self.stop.as_ref().map_or(i64::MAX, |stop| stop[lane]);
        let mut chunk = Fetched::new();
        while *next < stop && partition.failure.is_none() && chunk.has_room(cx.wanted()) {
            match partition.queue.poll(Duration::ZERO) {
                None => break,
                Some(Ok(message)) if message.offset() < stop => {
                    *next = message.offset() + 1;
                    chunk.push(&message);
                }
                Some(Ok(_) | Err(KafkaError::PartitionEOF(_))) => *next = stop,
                Some(Err(cause)) => partition.failure = Some(cause),
            }
        }
        if let Some(first) = chunk.first_offset() {
            partition.silent_since = None;
            cx.seek(first.cast_unsigned());
            return Ok(Next::Chunk(chunk));
        }
        if *next == stop {
            return Ok(Next::End);
        }
        if let Some(cause) = partition.failure.take() {
            let doing = format_args!("cannot read {} at offset {next}", partition.name);
            return Err(match cause.rdkafka_error_code() {
                Some(RDKafkaErrorCode::AutoOffsetReset) => Error::io(
                    doing,
                    "it is out of range, as the broker has deleted those messages",
                )
                .with_mend("start again at an offset that it still has"),
                _ => Error::io(doing, cause),
            });
        }
        serve(&self.consumer);
        if self.stop.is_some() {
            // There are messages up to the stop, so silence is a failure.
            let deadline =
                *partition.silent_since.get_or_insert_with(Instant::now) + self.topic.timeout;
            if Instant::now() >= deadline {
                let cause = format_args!("partition {lane} gives nothing from offset {next} on");
                return Err(self.topic.unreachable(self.consumer.context(), cause));
            }
            cx.wake_at(deadline);
        }
        Ok(Next::Pending)
    }
}

/// A thread that tells a quiet live topic from one that is out of reach, which librdkafka would
/// wait on for ever. It also notices new partitions, whose messages would be missed.
struct Watch {
    finding: mpsc::Receiver<Error>,
    _keeps_it_going: mpsc::Sender<()>,
}

impl Watch {
    fn start(session: &Session, run: Waker) -> Result<Self, Error> {
        let (topic, known) = (session.topic.clone(), session.partitions.len());
        let consumer = Arc::downgrade(&session.consumer);
        let (_keeps_it_going, going) = mpsc::channel();
        let (report, finding) = mpsc::channel();
        let watch = move || {
            let pause = CHECK_EVERY.min(topic.timeout / 4);
            while going.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
                && let Some(consumer) = consumer.upgrade()
            {
                if let Err(error) = check(&topic, &consumer, known) {
                    drop(report.send(error));
                    return run.wake();
                }
            }
        };
        let thread = thread::Builder::new().name("fuseline-kafka".into());
        thread
            .spawn(watch)
            .map_err(|cause| Error::io("cannot start a thread", cause))?;
        Ok(Self {
            finding,
            _keeps_it_going,
        })
    }

    fn finding(&self) -> Option<Error> {
        self.finding.try_recv().ok()
    }
}

fn check(topic: &Topic, consumer: &Consumer, known: usize) -> Result<(), Error> {
    // Only its leader can answer for a partition.
    look_up(topic, consumer, known, Offset::End)?;
    let partitions = topic.partitions(consumer.client(), || serve(consumer))?;
    if partitions > known {
        let cause = format!("it has grown from {known} to {partitions} partitions");
        return Err(Error::io(format_args!("cannot read all of {topic}"), cause)
            .with_mend("start the run again, which reads them all"));
    }
    Ok(())
}
