//! Channel receivers as sources.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use super::handoff::spawn_reader;
use super::{Next, Source, SourceContext};
use crate::Error;

/// Nothing can wake a thread that waits on std's receiver, so it looks up now and then to see if the
/// run has ended: the less often, the longer the channel has been silent.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// While a channel's silences are shorter than this, they are waited out awake. Waking takes two
/// threads, and on a virtual machine an idle core can take many milliseconds.
const PATIENCE: Duration = Duration::from_micros(200);

/// It is disconnected when a wait is to end.
pub(super) type Recall = crossbeam_channel::Receiver<()>;

/// The receiving end of a channel.
pub trait Receive: Send + 'static {
    /// What the channel carries.
    type Item: Send + 'static;

    /// False inside `finite(…)`.
    const IS_LIVE: bool = true;

    /// The next item, if there is one now.
    fn try_recv(&self) -> Result<Self::Item, TryRecvError>;

    /// Waits for the next item, unless the channel ends or the wait is recalled.
    fn wait(&self, recall: &Recall) -> Option<Self::Item>;
}

impl<T: Send + 'static> Receive for mpsc::Receiver<T> {
    type Item = T;

    #[inline]
    fn try_recv(&self) -> Result<T, TryRecvError> {
        self.try_recv()
    }

    fn wait(&self, recall: &Recall) -> Option<T> {
        let since = Instant::now();
        loop {
            match self.recv_timeout((since.elapsed() / 4).clamp(SHORTEST_WAIT, LONGEST_WAIT)) {
                Err(RecvTimeoutError::Timeout)
                    if recall.try_recv().is_err_and(|it| it.is_empty()) => {}
                outcome => return outcome.ok(),
            }
        }
    }
}

impl<T: Send + 'static> Receive for crossbeam_channel::Receiver<T> {
    type Item = T;

    #[inline]
    fn try_recv(&self) -> Result<T, TryRecvError> {
        self.try_recv().map_err(|error| match error {
            crossbeam_channel::TryRecvError::Empty => TryRecvError::Empty,
            crossbeam_channel::TryRecvError::Disconnected => TryRecvError::Disconnected,
        })
    }

    fn wait(&self, recall: &Recall) -> Option<T> {
        crossbeam_channel::select! {
            recv(self) -> item => item.ok(),
            recv(recall) -> _ => None,
        }
    }
}

/// A channel as a source. The calling thread takes its items, and lends the receiver to another
/// thread only while it is empty, so a bounded channel keeps its backpressure.
pub struct Channel<R: Receive> {
    /// `None` while it is lent, and once the input has ended.
    receiver: Option<R>,
    /// `None` until the channel is first empty, and once the input has ended.
    waiter: Option<Waiter<R>>,
    taken: VecDeque<R::Item>,
    /// When it was first found empty, if it still is.
    silent_since: Option<Instant>,
    /// Its last silence was shorter than [`PATIENCE`].
    is_brisk: bool,
}

/// A thread that waits on a receiver, and returns it with the item that ended the wait.
struct Waiter<R: Receive> {
    lend: mpsc::Sender<R>,
    returned: mpsc::Receiver<(R, Option<R::Item>)>,
    /// Dropping it ends the wait.
    recall: crossbeam_channel::Sender<()>,
}

impl<R: Receive> Waiter<R> {
    fn spawn(waker: Waker) -> Result<Self, Error> {
        let (lend, lent) = mpsc::channel::<R>();
        let (give_back, returned) = mpsc::channel();
        let (recall, recalled) = crossbeam_channel::bounded(0);
        spawn_reader(move || {
            for receiver in lent {
                let item = receiver.wait(&recalled);
                drop(give_back.send((receiver, item)));
                waker.wake_by_ref();
            }
        })?;
        Ok(Self {
            lend,
            returned,
            recall,
        })
    }
}

impl<R: Receive> Channel<R> {
    /// Reads `receiver` until all of its senders are gone.
    pub fn new(receiver: R) -> Self {
        Self {
            receiver: Some(receiver),
            waiter: None,
            taken: VecDeque::new(),
            silent_since: None,
            is_brisk: true,
        }
    }

    fn take_back(&mut self, (receiver, item): (R, Option<R::Item>)) {
        self.receiver = Some(receiver);
        self.taken.extend(item);
    }

    /// Whether to look again at a channel that is empty, and not to sleep.
    fn is_patient(&self) -> bool {
        self.is_brisk
            && self
                .silent_since
                .is_some_and(|since| since.elapsed() < PATIENCE)
    }

    /// Dismisses the waiter, and takes the receiver from whoever has it.
    fn recall(&mut self) -> Option<R> {
        if let (Some(waiter), None) = (self.waiter.take(), &self.receiver) {
            drop(waiter.recall);
            self.take_back(waiter.returned.recv().ok()?);
        }
        self.receiver.take()
    }
}

impl<R: Receive> Source for Channel<R> {
    type Item = R::Item;
    type Chunk = Vec<R::Item>;

    fn is_live(&self) -> bool {
        R::IS_LIVE
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<Self::Chunk>, Error> {
        if let Some(returned) = self
            .waiter
            .as_ref()
            .and_then(|it| it.returned.try_recv().ok())
        {
            self.take_back(returned);
        }
        let wanted = cx.wanted();
        let mut chunk: Vec<_> = self.taken.drain(..wanted.min(self.taken.len())).collect();
        let mut has_ended = self.waiter.is_none() && self.receiver.is_none();
        while chunk.len() < wanted
            && let Some(receiver) = &self.receiver
        {
            match receiver.try_recv() {
                Ok(item) => chunk.push(item),
                Err(TryRecvError::Empty) if chunk.is_empty() && self.is_patient() => {
                    thread::yield_now()
                }
                Err(error) => {
                    has_ended = error == TryRecvError::Disconnected;
                    break;
                }
            }
        }
        if !chunk.is_empty() {
            if let Some(since) = self.silent_since.take() {
                self.is_brisk = since.elapsed() < PATIENCE;
            }
            return Ok(Next::Chunk(chunk));
        }
        if has_ended {
            return Ok(Next::End);
        }
        if self.silent_since.is_none() {
            let now = *self.silent_since.insert(Instant::now());
            if self.is_brisk {
                // The results so far go out first.
                cx.wake_at(now);
                return Ok(Next::Pending);
            }
        }
        if let Some(receiver) = self.receiver.take() {
            let waiter = match &mut self.waiter {
                Some(waiter) => waiter,
                none => none.insert(Waiter::spawn(cx.waker().clone())?),
            };
            drop(waiter.lend.send(receiver));
        }
        Ok(Next::Pending)
    }

    fn finish(&mut self) -> bool {
        if let Some(receiver) = self.recall() {
            self.taken
                .extend(std::iter::from_fn(|| receiver.try_recv().ok()));
        }
        true
    }

    fn describe(&self) -> String {
        "channel".into()
    }
}

impl<R: Receive> Drop for Channel<R> {
    /// Senders see that the run has ended by the time it returns.
    fn drop(&mut self) {
        self.recall();
    }
}
