//! `write_kafka`.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde::Serialize;

use super::Sink;
use crate::kafka::{Complaints, KafkaMessage, Lines, Messages, Topic};
use crate::{Error, Halt};

/// How long the sink waits for reports before it looks at its queue again.
const PAUSE: Duration = Duration::from_millis(1);
/// Reports are collected once in this many messages.
const POLL_EVERY: u64 = 256;

/// Writes each result to `topic` as one JSON message. `brokers` is a list such as `"a:9092,b:9092"`.
///
/// Delivery is at least once: the run succeeds only when all in-sync replicas have confirmed every
/// message. At most 32 MiB wait to be sent; after that the pipeline waits.
///
/// ```no_run
/// use fuseline::prelude::*;
///
/// #[derive(serde::Serialize)]
/// struct Alert { sensor: u32, level: f64 }
///
/// let alerts = vec![Alert { sensor: 7, level: 1.5 }];
/// pipeline!(alerts | write_kafka("localhost:9092", "alerts").key(|alert: &Alert| alert.sensor)).run()?;
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn write_kafka(brokers: impl Into<String>, topic: impl Into<String>) -> WriteKafka {
    WriteKafka {
        outbox: Outbox {
            topic: Topic::new(brokers.into(), topic.into()),
            producer: None,
            sent: 0,
        },
        format: Json,
        key: NoKey,
        key_bytes: Vec::new(),
        payload: Vec::new(),
    }
}

/// The sink that [`write_kafka`] makes.
#[must_use = "a sink does nothing until its pipeline is run"]
pub struct WriteKafka<F = Json, K = NoKey> {
    outbox: Outbox,
    format: F,
    key: K,
    key_bytes: Vec<u8>,
    payload: Vec<u8>,
}

impl<K> WriteKafka<Json, K> {
    /// Writes each result as it displays, and not as JSON.
    pub fn lines(self) -> WriteKafka<Lines, K> {
        self.with(|Json, key| (Lines, key))
    }
}

impl WriteKafka {
    /// Takes [`KafkaMessage`]s, and writes their keys, payloads, headers and times as they are.
    pub fn messages(self) -> WriteKafka<Messages> {
        self.with(|Json, key| (Messages, key))
    }
}

impl<F> WriteKafka<F> {
    /// Gives each message the key that `key` returns, as it displays. One key's messages stay in
    /// order, in the partition that Kafka's Java client would choose.
    pub fn key<T, D: Display, K: FnMut(&T) -> D>(self, key: K) -> WriteKafka<F, K> {
        self.with(|format, NoKey| (format, key))
    }
}

impl<F, K> WriteKafka<F, K> {
    /// Passes a setting to librdkafka, such as `compression.type`.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.outbox.topic.settings.push((name.into(), value.into()));
        self
    }

    /// How long a delivery may take before the run fails. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.outbox.topic.timeout = timeout;
        self
    }

    fn with<G, L>(self, change: impl FnOnce(F, K) -> (G, L)) -> WriteKafka<G, L> {
        let Self {
            outbox,
            format,
            key,
            key_bytes,
            payload,
        } = self;
        let (format, key) = change(format, key);
        WriteKafka {
            outbox,
            format,
            key,
            key_bytes,
            payload,
        }
    }
}

type Record<'a> = BaseRecord<'a, [u8], [u8]>;

/// Payloads are JSON.
pub struct Json;

/// How a `T` becomes a message.
pub trait Format<T> {
    /// Fills in `message`, whose payload may be kept in `buffer`.
    fn fill<'a>(
        record: &'a T,
        buffer: &'a mut Vec<u8>,
        message: Record<'a>,
    ) -> std::io::Result<Record<'a>>;
}

impl<T: Serialize> Format<T> for Json {
    fn fill<'a>(
        record: &'a T,
        buffer: &'a mut Vec<u8>,
        message: Record<'a>,
    ) -> std::io::Result<Record<'a>> {
        serde_json::to_writer(&mut *buffer, record)?;
        Ok(message.payload(buffer))
    }
}

impl<T: Display> Format<T> for Lines {
    fn fill<'a>(
        record: &'a T,
        buffer: &'a mut Vec<u8>,
        message: Record<'a>,
    ) -> std::io::Result<Record<'a>> {
        write!(buffer, "{record}")?;
        Ok(message.payload(buffer))
    }
}

impl Format<KafkaMessage> for Messages {
    fn fill<'a>(
        record: &'a KafkaMessage,
        _: &'a mut Vec<u8>,
        message: Record<'a>,
    ) -> std::io::Result<Record<'a>> {
        let headers = (!record.headers.is_empty()).then(|| {
            record
                .headers
                .iter()
                .fold(OwnedHeaders::new(), |headers, (key, value)| {
                    headers.insert(Header {
                        key,
                        value: value.as_ref(),
                    })
                })
        });
        Ok(Record {
            key: message.key.or(record.key.as_deref()),
            payload: record.payload.as_deref(),
            timestamp: record.time.map(|time| time.as_millis()),
            headers,
            ..message
        })
    }
}

/// Messages have no key.
pub struct NoKey;

/// How a `T`'s key is found.
pub trait Key<T> {
    /// The key, kept in `buffer`.
    fn of<'a>(&mut self, record: &T, buffer: &'a mut Vec<u8>) -> std::io::Result<Option<&'a [u8]>>;
}

impl<T> Key<T> for NoKey {
    fn of<'a>(&mut self, _: &T, _: &'a mut Vec<u8>) -> std::io::Result<Option<&'a [u8]>> {
        Ok(None)
    }
}

impl<T, D: Display, K: FnMut(&T) -> D> Key<T> for K {
    fn of<'a>(&mut self, record: &T, buffer: &'a mut Vec<u8>) -> std::io::Result<Option<&'a [u8]>> {
        write!(buffer, "{}", self(record))?;
        Ok(Some(buffer))
    }
}

impl<T, F: Format<T>, K: Key<T>> Sink<T> for WriteKafka<F, K> {
    fn open(&mut self) -> Result<(), Error> {
        self.outbox.open()
    }

    fn write(&mut self, record: T) -> Result<(), Halt> {
        let outbox = &mut self.outbox;
        outbox.sent += 1;
        self.key_bytes.clear();
        self.payload.clear();
        let message = self.key.of(&record, &mut self.key_bytes).and_then(|key| {
            F::fill(
                &record,
                &mut self.payload,
                Record {
                    key,
                    ..Record::to(&outbox.topic.name)
                },
            )
        });
        Ok(outbox.send(message.map_err(|cause| outbox.cannot_write(cause))?)?)
    }

    fn flush(&mut self) -> Result<(), Halt> {
        Ok(self.outbox.confirm()?)
    }

    fn close(&mut self) -> Result<(), Error> {
        self.outbox.confirm()
    }

    fn describe(&self) -> String {
        format!("write_kafka({})", self.outbox.topic.name)
    }
}

/// The producer. No wait on it is endless, since a message fails once it is older than the timeout.
struct Outbox {
    topic: Topic,
    producer: Option<BaseProducer<Complaints>>,
    sent: u64,
}

impl Outbox {
    fn open(&mut self) -> Result<(), Error> {
        let config = self.topic.config(&[
            // It implies `acks=all`, and that retries keep the order.
            ("enable.idempotence", "true"),
            ("partitioner", "murmur2_random"),
            ("queue.buffering.max.kbytes", "32768"),
            // A live run waits for its messages after every step.
            ("linger.ms", "1"),
            (
                "message.timeout.ms",
                &self.topic.timeout.as_millis().to_string(),
            ),
        ]);
        let producer = self.producer.insert(self.topic.client(&config)?);
        self.topic
            .partitions(producer.client(), || producer.poll(PAUSE))?;
        Ok(())
    }

    fn producer(&self) -> &BaseProducer<Complaints> {
        self.producer
            .as_ref()
            .expect("a sink is opened before it is used")
    }

    fn cannot_write(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::io(
            format_args!("cannot write result {} to {}", self.sent, self.topic),
            cause,
        )
    }

    fn send(&self, mut message: Record<'_>) -> Result<(), Error> {
        while let Err((cause, unsent)) = self.producer().send(message) {
            // A message that an empty queue has no room for will never fit.
            let may_fit = self.producer().in_flight_count() > 0;
            self.hear_reports(PAUSE)?;
            if !may_fit || cause != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                return Err(self.cannot_write(cause));
            }
            message = unsent;
        }
        if self.sent.is_multiple_of(POLL_EVERY) {
            self.hear_reports(Duration::ZERO)?;
        }
        Ok(())
    }

    /// Waits until every message so far is confirmed.
    fn confirm(&self) -> Result<(), Error> {
        // The producer's own `flush` waits in steps of 100 ms.
        while self.producer().in_flight_count() > 0 {
            self.hear_reports(PAUSE)?;
        }
        self.hear_reports(Duration::ZERO)
    }

    fn hear_reports(&self, patience: Duration) -> Result<(), Error> {
        self.producer().poll(patience);
        let complaints = self.producer().context();
        match complaints.undelivered.get() {
            None => Ok(()),
            Some(cause @ KafkaError::MessageProduction(RDKafkaErrorCode::MessageTimedOut)) => {
                Err(self.topic.unreachable(complaints, cause))
            }
            Some(cause) => Err(Error::io(
                format_args!("a message was not delivered to {}", self.topic),
                cause.clone(),
            )),
        }
    }
}
