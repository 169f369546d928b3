//! Runs a reader that can block on a thread of its own, and hands over what it reads.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use super::Next;
use crate::Error;

/// After `finish`, a reader that has given nothing for this long has caught up.
const SILENCE: Duration = Duration::from_millis(50);
/// After `finish`, a reader that never falls silent is given this long.
const GRACE: Duration = Duration::from_millis(250);

/// The taking end. Dropping it tells the reader to stop, and does not wait for it.
pub(crate) struct Handoff<T> {
    shared: Arc<Shared<T>>,
    taken: VecDeque<T>,
}

/// The reader's end.
pub(crate) struct Feeder<T>(Arc<Shared<T>>);

struct Shared<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    waker: Waker,
}

struct State<T> {
    items: VecDeque<T>,
    /// The reader waits while there are this many items.
    room: usize,
    is_awaited: bool,
    is_closed: bool,
    unblock: Option<Box<dyn FnOnce() + Send>>,
    outcome: Option<thread::Result<Result<(), Error>>>,
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        if let Some(unblock) = state.unblock.take() {
            unblock();
        }
        self.changed.notify_all();
    }
}

impl<T: Send + 'static> Handoff<T> {
    /// Starts `read`, which may get about `room` items ahead.
    pub(crate) fn spawn(
        room: usize,
        waker: &Waker,
        read: impl FnOnce(&Feeder<T>) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let shared = Arc::new(Shared {
            state: Mutex::new(State {
                items: VecDeque::new(),
                room,
                is_awaited: false,
                is_closed: false,
                unblock: None,
                outcome: None,
            }),
            changed: Condvar::new(),
            waker: waker.clone(),
        });
        let feeder = Feeder(Arc::clone(&shared));
        spawn_reader(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| read(&feeder)));
            let mut state = feeder.0.lock();
            if !state.is_closed {
                state.outcome = Some(outcome);
            }
            drop(state);
            feeder.0.changed.notify_all();
            feeder.0.waker.wake_by_ref();
        })?;
        let taken = VecDeque::new();
        Ok(Self { shared, taken })
    }
}

pub(super) fn spawn_reader(read: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let spawned = thread::Builder::new()
        .name("fuseline-reader".into())
        .spawn(read);
    spawned
        .map(drop)
        .map_err(|cause| Error::io("cannot start a thread", cause))
}

impl<T> Handoff<T> {
    /// What has been read; take any of it from the front. The reader's error or panic comes after
    /// its last item. A reader that [`finish`](Self::finish) cut short stays `Pending`.
    pub(crate) fn poll(&mut self) -> Result<Next<&mut VecDeque<T>>, Error> {
        if self.taken.is_empty() {
            let mut state = self.shared.lock();
            if state.items.is_empty() {
                state.is_awaited = true;
                let outcome = state
                    .outcome
                    .as_mut()
                    .map(|it| std::mem::replace(it, Ok(Ok(()))));
                drop(state);
                return match outcome {
                    None => Ok(Next::Pending),
                    Some(Ok(result)) => result.map(|()| Next::End),
                    Some(Err(payload)) => panic::resume_unwind(payload),
                };
            }
            std::mem::swap(&mut state.items, &mut self.taken);
            if self.taken.len() >= state.room {
                self.shared.changed.notify_all();
            }
        }
        Ok(Next::Chunk(&mut self.taken))
    }

    /// Lets the reader catch up with what was sent to it, up to `backlog` items, and stops it.
    pub(crate) fn finish(&mut self, backlog: usize) {
        let deadline = Instant::now() + GRACE;
        let mut state = self.shared.lock();
        state.room = state.items.len() + backlog;
        self.shared.changed.notify_all();
        let mut seen = None;
        while seen != Some(state.items.len()) && Instant::now() < deadline {
            seen = Some(state.items.len());
            let is_reading =
                |state: &mut State<T>| state.outcome.is_none() && state.items.len() < state.room;
            let waited = self
                .shared
                .changed
                .wait_timeout_while(state, SILENCE, is_reading);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        drop(state);
        self.shared.close();
    }
}

impl<T> Drop for Handoff<T> {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl<T> Feeder<T> {
    /// Hands over what `add` appends, and then waits for room, so that the reader never holds an
    /// item back. Returns whether to read on.
    #[inline]
    pub(crate) fn give(&self, add: impl FnOnce(&mut VecDeque<T>)) -> bool {
        let mut state = self.0.lock();
        if state.is_closed {
            return false;
        }
        add(&mut state.items);
        if std::mem::take(&mut state.is_awaited) {
            drop(state);
            self.0.waker.wake_by_ref();
            state = self.0.lock();
        }
        while state.items.len() >= state.room && !state.is_closed {
            state = self
                .0
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        !state.is_closed
    }

    /// Says how to make a blocked read return, once nobody takes what it reads.
    pub(crate) fn on_close(&self, unblock: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.is_closed {
            unblock();
        } else {
            state.unblock = Some(Box::new(unblock));
        }
    }
}
