//! `read_kafka`.

mod offsets;
mod payload;
#[cfg(feature = "checkpoint")]
mod replay;
mod session;

use std::marker::PhantomData;
use std::time::Duration;

pub use offsets::Offsets;
use payload::{Fetched, Json, Payload};
use session::Session;

use super::{Next, Source, SourceContext};
use crate::Error;
use crate::kafka::{Lines, Messages, Topic};

/// Reads every partition of `topic`, each message's payload as JSON into a `T`. `brokers` is a
/// list such as `"a:9092,b:9092"`.
///
/// Each partition has a watermark of its own. The source starts at the earliest offsets, and is
/// live unless it has a [`stop`](ReadKafka::stop). It joins no consumer group. If it is given a
/// `group.id`, it commits the offsets of each checkpoint to that group.
///
/// ```no_run
/// use fuseline::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Click { page: String }
///
/// let clicks = read_kafka::<Click>("localhost:9092", "clicks").stop(Offsets::Latest);
/// pipeline!(clicks | map(|click| click.page) | print).run()?;
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn read_kafka<T>(brokers: impl Into<String>, topic: impl Into<String>) -> ReadKafka<Json<T>> {
    ReadKafka {
        topic: Topic::new(brokers.into(), topic.into()),
        start: Offsets::Earliest,
        stop: None,
        session: None,
        format: PhantomData,
    }
}

/// The source that [`read_kafka`] makes.
#[must_use = "a source does nothing until its pipeline is run"]
pub struct ReadKafka<F> {
    topic: Topic,
    start: Offsets,
    stop: Option<Offsets>,
    session: Option<Session>,
    format: PhantomData<F>,
}

impl ReadKafka<Json<()>> {
    /// Gives each payload as a `String`.
    pub fn lines(self) -> ReadKafka<Lines> {
        self.with_format()
    }

    /// Gives each message as a [`KafkaMessage`](super::KafkaMessage).
    pub fn messages(self) -> ReadKafka<Messages> {
        self.with_format()
    }

    fn with_format<F>(self) -> ReadKafka<F> {
        let Self {
            topic,
            start,
            stop,
            session,
            ..
        } = self;
        ReadKafka {
            topic,
            start,
            stop,
            session,
            format: PhantomData,
        }
    }
}

impl<F> ReadKafka<F> {
    /// Starts at these offsets.
    pub fn start(mut self, offsets: impl Into<Offsets>) -> Self {
        self.start = offsets.into();
        self
    }

    /// Stops before these offsets, which makes the source finite.
    pub fn stop(mut self, offsets: impl Into<Offsets>) -> Self {
        self.stop = Some(offsets.into());
        self
    }

    /// Passes a setting to librdkafka, such as `security.protocol`.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.topic.settings.push((name.into(), value.into()));
        self
    }

    /// How long the brokers may be out of reach before the run fails. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.topic.timeout = timeout;
        self
    }
}

impl<F: Payload> Source for ReadKafka<F> {
    type Item = F::Item;
    type Chunk = Fetched<F>;

    const HAS_LANES: bool = true;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        let session = Session::open(&self.topic, &self.start, self.stop.as_ref())?;
        Ok(self.session.insert(session).names())
    }

    fn is_live(&self) -> bool {
        self.stop.is_none()
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Fetched<F>>, Error> {
        let session = self.session.as_mut();
        session
            .expect("lanes are opened before they are read")
            .read(cx)
    }

    fn remaining(&self) -> Option<u64> {
        self.session.as_ref()?.remaining()
    }

    fn describe(&self) -> String {
        format!("read_kafka({})", self.topic.name)
    }
}
