//! A run on a thread of its own, whose results are a `futures::Stream`.

use std::any::Any;
use std::cell::RefCell;
use std::future::Future;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::{mem, thread, vec};

use futures_core::Stream;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::{Pipeline, Runnable};
use crate::exec::ToSink;
use crate::{Error, Halt, Sink};

/// The most results that cross to the consumer at once. One such batch is being consumed, one is
/// waiting and one is being filled.
const BATCH: usize = 1 << 10;

enum Post<T> {
    Results(Vec<T>),
    Failure(Error),
    Panic(Box<dyn Any + Send>),
}

/// The results of [`Pipeline::stream`].
#[must_use = "a stream does nothing until it is polled"]
pub struct ResultStream<T> {
    /// The run, until the first poll.
    unstarted: Option<Box<dyn FnOnce() + Send>>,
    posts: mpsc::Receiver<Post<T>>,
    batch: vec::IntoIter<T>,
}

impl<T> Unpin for ResultStream<T> {}

impl<T: Send + 'static> ResultStream<T> {
    pub(super) fn new(pipeline: impl Pipeline<Item = T> + Send + 'static) -> Self {
        let (consumer, posts) = mpsc::channel(1);
        let work = move || {
            let last = match panic::catch_unwind(AssertUnwindSafe(|| run(pipeline, &consumer))) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => Post::Failure(error),
                Err(panic) => Post::Panic(panic),
            };
            drop(consumer.blocking_send(last));
        };
        Self {
            unstarted: Some(Box::new(work)),
            posts,
            batch: vec::IntoIter::default(),
        }
    }
}

impl<T> Stream for ResultStream<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(work) = self.unstarted.take() {
            let runtime = Handle::try_current().ok();
            let started = thread::Builder::new()
                .name("fuseline-stream".into())
                .spawn(move || {
                    let _context = runtime.as_ref().map(Handle::enter);
                    work();
                });
            if let Err(cause) = started {
                return Poll::Ready(Some(Err(Error::io("cannot start the run's thread", cause))));
            }
        }
        loop {
            if let Some(result) = self.batch.next() {
                return Poll::Ready(Some(Ok(result)));
            }
            match ready!(self.posts.poll_recv(task)) {
                Some(Post::Results(results)) => self.batch = results.into_iter(),
                Some(Post::Failure(error)) => return Poll::Ready(Some(Err(error))),
                Some(Post::Panic(panic)) => panic::resume_unwind(panic),
                None => return Poll::Ready(None),
            }
        }
    }
}

/// Steps `pipeline` until it ends or the consumer has gone.
fn run<P: Pipeline<Item: Send>>(
    pipeline: P,
    consumer: &mpsc::Sender<Post<P::Item>>,
) -> Result<(), Error> {
    let outbox = Outbox {
        batch: RefCell::default(),
        consumer,
    };
    let mut driver = Runnable::new(pipeline, ToSink::new(&outbox)).start()?;
    // Polled with the run's waker, so that a run that waits for input hears of it.
    let mut has_gone = pin!(consumer.closed());
    while has_gone
        .as_mut()
        .poll(&mut Context::from_waker(driver.waker()))
        .is_pending()
    {
        let outcome = driver.step();
        drop(outbox.post());
        if let Some(outcome) = outcome {
            return outcome.map(drop);
        }
    }
    Ok(())
}

struct Outbox<'a, T> {
    batch: RefCell<Vec<T>>,
    consumer: &'a mpsc::Sender<Post<T>>,
}

impl<T> Outbox<'_, T> {
    /// Blocks while the consumer is behind. Its going is a failure, which nobody sees, so that a
    /// branch's partial file never replaces a whole one.
    fn post(&self) -> Result<(), Halt> {
        let batch = mem::take(&mut *self.batch.borrow_mut());
        if !batch.is_empty() && self.consumer.blocking_send(Post::Results(batch)).is_err() {
            return Err(Error::other("the stream of results was dropped").into());
        }
        Ok(())
    }
}

impl<T> Sink<T> for &Outbox<'_, T> {
    #[inline]
    fn write(&mut self, result: T) -> Result<(), Halt> {
        self.batch.borrow_mut().push(result);
        if self.batch.borrow().len() < BATCH {
            return Ok(());
        }
        self.post()
    }
}
