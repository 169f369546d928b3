//! A `futures::Stream` as a source.

use std::future::{Future, poll_fn};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures_core::Stream;
use tokio::runtime::Handle;
use tokio::task::coop::unconstrained;

use super::{Next, Source, SourceContext};
use crate::Error;

/// A stream as a live source. It is polled on the thread that runs the pipeline, only when the
/// pipeline wants more.
///
/// `pipeline!` makes one of any stream at its head. Call [`from_stream`] where a [`Source`] is
/// wanted, as in `finite(from_stream(rows))`.
#[must_use = "a source does nothing until its pipeline is run"]
pub struct FromStream<S> {
    /// `None` once it has ended, since a stream may panic if it is polled after that.
    stream: Option<Pin<Box<S>>>,
    /// Tokio's timers and sockets look for their runtime on the thread that polls them.
    runtime: Option<Handle>,
}

/// Makes a source of `stream`. If this is called in a tokio runtime, the stream is polled in that
/// runtime's context, whichever thread runs the pipeline.
///
/// ```
/// use fuseline::prelude::*;
/// use fuseline::source::from_stream;
///
/// let unsorted = finite(from_stream(futures_util::stream::iter([("a", 9_i64), ("a", 1), ("a", 2)])));
/// let counts = pipeline!(unsorted | event_time(1 in s) | window_all(tumbling 5s) | aggregate(Count));
/// assert_eq!(pipeline!(counts | map(|window| window.value)).collect()?, [2, 1]);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub fn from_stream<S: Stream>(stream: S) -> FromStream<S> {
    FromStream {
        stream: Some(Box::pin(stream)),
        runtime: Handle::try_current().ok(),
    }
}

impl<S: Stream<Item: Send>> Source for FromStream<S> {
    type Item = S::Item;
    type Chunk = Vec<S::Item>;

    fn is_live(&self) -> bool {
        true
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error> {
        let _context = self.runtime.as_ref().map(Handle::enter);
        let mut chunk = Vec::new();
        let fill = poll_fn(|task| {
            while chunk.len() < cx.wanted()
                && let Some(stream) = &mut self.stream
            {
                match std::task::ready!(stream.as_mut().poll_next(task)) {
                    Some(record) => chunk.push(record),
                    None => self.stream = None,
                }
            }
            Poll::Ready(())
        });
        // On a task's thread, tokio's channels would stop giving until the task yields.
        let _ = pin!(unconstrained(fill)).poll(&mut Context::from_waker(cx.waker()));
        Ok(match self.stream {
            _ if !chunk.is_empty() => Next::Chunk(chunk),
            Some(_) => Next::Pending,
            None => Next::End,
        })
    }

    fn describe(&self) -> String {
        "stream".into()
    }
}
