//! What `read_kafka` and `write_kafka` share.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rdkafka::client::Client;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::DeliveryResult;
use rdkafka::producer::ProducerContext;
use rdkafka::{ClientConfig, ClientContext};

use crate::time::Spelled;
use crate::{Error, Timestamp};

/// A Kafka message with nothing decoded, as `.messages()` reads and writes it.
///
/// ```
/// use fuseline::source::KafkaMessage;
///
/// let tombstone = KafkaMessage { key: Some(b"s1".to_vec()), ..KafkaMessage::default() };
/// assert_eq!(tombstone.payload, None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct KafkaMessage {
    /// The key.
    pub key: Option<Vec<u8>>,
    /// The value; `None` in a tombstone.
    pub payload: Option<Vec<u8>>,
    /// The headers, in order.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
    /// The time that the producer or the broker gave it, in whole milliseconds.
    pub time: Option<Timestamp>,
    /// The partition that it was read from. The sink ignores this, and goes by the key.
    pub partition: i32,
    /// Its offset in that partition. The sink ignores this.
    pub offset: i64,
}

/// The format of `.messages()`.
#[derive(Debug)]
pub struct Messages;

/// The format of `.lines()`.
#[derive(Debug)]
pub struct Lines;

const TIMEOUT: Duration = Duration::from_secs(30);
/// The most that librdkafka's settings can hold is 24 days.
const TIMEOUTS: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(10)..=Duration::from_secs(24 * 86_400);

/// How long one request is waited for before the client's complaints are collected.
const ATTEMPT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);

/// A topic, and how to reach it. It is not `Debug`, because settings hold passwords.
#[derive(Clone)]
pub(crate) struct Topic {
    brokers: String,
    pub(crate) name: String,
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) timeout: Duration,
}

impl Topic {
    pub(crate) fn new(brokers: String, name: String) -> Self {
        Self {
            brokers,
            name,
            settings: Vec::new(),
            timeout: TIMEOUT,
        }
    }

    /// The user's settings over `defaults`.
    pub(crate) fn config(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers);
        config.set("allow.auto.create.topics", "false");
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| (&**name, &**value));
        for (name, value) in defaults.iter().copied().chain(settings) {
            // The client takes its settings in no order, so an alias might lose to our default.
            let name = match name {
                "metadata.broker.list" => "bootstrap.servers",
                "queue.buffering.max.ms" => "linger.ms",
                "delivery.timeout.ms" => "message.timeout.ms",
                name => name,
            };
            config.set(name, value);
        }
        config
    }

    pub(crate) fn client<C>(&self, config: &ClientConfig) -> Result<C, Error>
    where
        C: FromClientConfigAndContext<Complaints>,
    {
        let invalid =
            |cause: &dyn fmt::Display| Error::invalid(format_args!("cannot use {self}: {cause}"));
        if !TIMEOUTS.contains(&self.timeout) {
            return Err(invalid(&"the timeout must be from 10ms to 24d"));
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if self.name.is_empty() || !self.name.chars().all(is_allowed) {
            return Err(invalid(
                &"a topic's name is made of letters, digits, `.`, `_` and `-`",
            ));
        }
        config
            .create_with_context(Complaints::default())
            .map_err(|cause| match cause {
                // Its `Display` would show the value, which may be a password.
                KafkaError::ClientConfig(_, why, name, _) => {
                    invalid(&format_args!("setting `{name}`: {why}"))
                }
                cause => invalid(&cause),
            })
    }

    /// Repeats `request`, which is told how long it may take, until it succeeds or the timeout has
    /// passed. `serve` polls the client, so that its complaints are heard.
    pub(crate) fn ask<T>(
        &self,
        complaints: &Complaints,
        serve: impl Fn(),
        mut request: impl FnMut(Duration) -> Result<T, KafkaError>,
    ) -> Result<T, Error> {
        let start = Instant::now();
        let mut patience = ATTEMPT;
        loop {
            let left = self.timeout.saturating_sub(start.elapsed());
            let cause = match request(left.min(patience).max(PAUSE)) {
                Ok(answer) => return Ok(answer),
                Err(cause) => cause,
            };
            serve();
            if start.elapsed() + PAUSE >= self.timeout {
                return Err(self.unreachable(complaints, cause));
            }
            patience = patience.saturating_mul(2);
            thread::sleep(PAUSE);
        }
    }

    pub(crate) fn unreachable(&self, complaints: &Complaints, cause: impl fmt::Display) -> Error {
        let cause = complaints.latest().unwrap_or_else(|| cause.to_string());
        Error::io(
            format_args!("cannot reach {self} within {}", Spelled(self.timeout)),
            cause,
        )
        .with_mend("check the brokers' addresses and the settings, or raise `.timeout(…)`")
    }

    /// How many partitions it has.
    pub(crate) fn partitions(
        &self,
        client: &Client<Complaints>,
        serve: impl Fn(),
    ) -> Result<usize, Error> {
        use RDKafkaErrorCode::{InvalidTopic, TopicAuthorizationFailed, UnknownTopicOrPartition};
        self.ask(client.context(), serve, |patience| {
            let metadata = client.fetch_metadata(Some(&self.name), patience)?;
            let topic = metadata.topics().first();
            let count = topic.map_or(0, |topic| topic.partitions().len());
            match topic.and_then(|topic| topic.error()).map(Into::into) {
                None if count > 0 => Ok(Ok(count)),
                None | Some(UnknownTopicOrPartition) => Ok(Err(Error::io(
                    format_args!("cannot open {self}"),
                    "there is no such topic",
                )
                .with_mend("check its name, or create it"))),
                Some(code @ (InvalidTopic | TopicAuthorizationFailed)) => {
                    Ok(Err(Error::io(format_args!("cannot open {self}"), code)))
                }
                Some(code) => Err(KafkaError::MetadataFetch(code)),
            }
        })?
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {} on {}", self.name, self.brokers)
    }
}

/// What a client has reported. It retries by itself, so most of that only explains a later failure.
#[derive(Default)]
pub(crate) struct Complaints {
    latest: Mutex<Option<String>>,
    /// Why the first message that was not delivered was not.
    pub(crate) undelivered: std::sync::OnceLock<KafkaError>,
}

const UNPOISONED: &str = "no panic while a complaint is copied";

impl Complaints {
    pub(crate) fn latest(&self) -> Option<String> {
        self.latest.lock().expect(UNPOISONED).clone()
    }
}

impl ClientContext for Complaints {
    fn error(&self, error: KafkaError, reason: &str) {
        event!(WARN, reason = reason, "the Kafka client reports trouble");
        let mut latest = self.latest.lock().expect(UNPOISONED);
        // "All brokers are down" follows the report that says why.
        if latest.is_none() || error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown)
        {
            *latest = Some(reason.into());
        }
    }
}

impl ConsumerContext for Complaints {}

impl ProducerContext for Complaints {
    type DeliveryOpaque = ();

    fn delivery(&self, report: &DeliveryResult<'_>, (): ()) {
        if let Err((cause, _)) = report {
            self.undelivered.get_or_init(|| cause.clone());
        }
    }
}
