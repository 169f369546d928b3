//! Messages copied out of the client, and what they are decoded to.

use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Headers};
use serde::de::DeserializeOwned;

use crate::kafka::{KafkaMessage, Lines, Messages};
use crate::source::{Chunk, Rows};
use crate::{Halt, Timestamp};

/// What a message is read as.
pub trait Payload {
    type Item;
    /// What it needs of a message besides the payload.
    type Envelope: Send;

    fn envelope(message: &BorrowedMessage<'_>) -> Self::Envelope;

    fn decode(envelope: Self::Envelope, payload: Option<&[u8]>) -> Result<Self::Item, String>;
}

const TOMBSTONE: &str = "the message has no payload";

/// Payloads are JSON.
pub struct Json<T>(PhantomData<fn() -> T>);

impl<T: DeserializeOwned> Payload for Json<T> {
    type Item = T;
    type Envelope = ();

    fn envelope(_: &BorrowedMessage<'_>) {}

    #[inline]
    fn decode((): (), payload: Option<&[u8]>) -> Result<T, String> {
        match payload {
            Some(json) => serde_json::from_slice(json).map_err(|cause| cause.to_string()),
            None => serde_json::from_slice(b"null")
                .map_err(|_| format!("{TOMBSTONE}, which only an `Option` can hold")),
        }
    }
}

impl Payload for Lines {
    type Item = String;
    type Envelope = ();

    fn envelope(_: &BorrowedMessage<'_>) {}

    #[inline]
    fn decode((): (), payload: Option<&[u8]>) -> Result<String, String> {
        let text = str::from_utf8(payload.ok_or(TOMBSTONE)?);
        text.map(Into::into).map_err(|cause| cause.to_string())
    }
}

impl Payload for Messages {
    type Item = KafkaMessage;
    type Envelope = Option<KafkaMessage>;

    fn envelope(message: &BorrowedMessage<'_>) -> Option<KafkaMessage> {
        // rdkafka panics at a header whose name is not UTF-8.
        let headers = panic::catch_unwind(AssertUnwindSafe(|| {
            let headers = message.headers().into_iter().flat_map(Headers::iter);
            headers
                .map(|header| (header.key.into(), header.value.map(Into::into)))
                .collect()
        }));
        Some(KafkaMessage {
            key: message.key().map(Into::into),
            payload: None,
            headers: headers.ok()?,
            time: message.timestamp().to_millis().map(Timestamp::from_millis),
            partition: message.partition(),
            offset: message.offset(),
        })
    }

    fn decode(
        envelope: Option<KafkaMessage>,
        payload: Option<&[u8]>,
    ) -> Result<KafkaMessage, String> {
        let envelope = envelope.ok_or("the name of a header is not UTF-8")?;
        Ok(KafkaMessage {
            payload: payload.map(Into::into),
            ..envelope
        })
    }
}

/// A chunk takes no more messages once its payloads are this large.
const FULL: usize = 1 << 20;

/// A run of one partition's messages. Compaction and transactions leave gaps in their offsets.
pub struct Fetched<F: Payload> {
    payloads: Vec<u8>,
    messages: Vec<Held<F::Envelope>>,
}

struct Held<E> {
    offset: i64,
    envelope: E,
    payload: Option<Range<usize>>,
}

impl<F: Payload> Fetched<F> {
    pub(super) fn new() -> Self {
        Self {
            payloads: Vec::new(),
            messages: Vec::new(),
        }
    }

    pub(super) fn has_room(&self, wanted: usize) -> bool {
        self.messages.len() < wanted && self.payloads.len() < FULL
    }

    pub(super) fn push(&mut self, message: &BorrowedMessage<'_>) {
        let payload = message.payload().map(|payload| {
            self.payloads.extend_from_slice(payload);
            self.payloads.len() - payload.len()..self.payloads.len()
        });
        let (offset, envelope) = (message.offset(), F::envelope(message));
        self.messages.push(Held {
            offset,
            envelope,
            payload,
        });
    }

    pub(super) fn first_offset(&self) -> Option<i64> {
        Some(self.messages.first()?.offset)
    }
}

impl<F: Payload> Chunk for Fetched<F> {
    type Item = F::Item;

    fn places(&self) -> usize {
        let ends = self.first_offset().zip(self.messages.last());
        ends.map_or(0, |(first, last)| last.offset.abs_diff(first) as usize + 1)
    }

    fn decode(self, rows: &mut impl Rows<F::Item>) -> Result<(), Halt> {
        let first = self.first_offset().unwrap_or_default();
        self.messages.into_iter().try_for_each(|message| {
            let place = (message.offset - first) as usize;
            let payload = message.payload.map(|range| &self.payloads[range]);
            let raw = payload.unwrap_or_default();
            match F::decode(message.envelope, payload) {
                Ok(record) => rows.record(place, record, raw),
                Err(cause) => rows.bad(place, raw, cause),
            }
        })
    }
}
