//! Waiting for other processes without going to sleep.
//!
//! A thread that sleeps is often woken on a core that is in use, while its own stands idle. And the
//! threads that carry its messages may be woken on its core, where they would stand behind it for a
//! whole time slice. So it yields instead, unless that turns out to give the core to other programs.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, RecvError};
use std::time::{Duration, Instant};

const LONGEST: Duration = Duration::from_millis(4);
/// How often it yields after the reply, when the others still wait for word that their letters came.
const LAST_YIELDS: usize = 4;
/// A yield that takes longer has run something else than the cluster's own threads.
const SLOW_YIELD: Duration = Duration::from_millis(1);
/// Slow yields may take one part in so many of the time, which starts with some to its credit.
const PARTS: u32 = 32;
const CREDIT: Duration = Duration::from_millis(400);

pub(super) struct Vigil {
    started: Instant,
    lost: Cell<Duration>,
}

impl Vigil {
    pub(super) fn new() -> Self {
        Self {
            started: Instant::now(),
            lost: Cell::default(),
        }
    }

    pub(super) fn receive<T>(&self, replies: &Receiver<T>) -> Result<T, RecvError> {
        let (started, mut reply) = (Instant::now(), None);
        while reply.is_none() && started.elapsed() < LONGEST && self.give_way() {
            reply = replies.try_recv().ok();
        }
        let reply = reply.map_or_else(|| replies.recv(), Ok);
        for _ in 0..LAST_YIELDS {
            self.give_way();
        }
        reply
    }

    /// Yields if it can afford to, and returns whether it has.
    fn give_way(&self) -> bool {
        let now = Instant::now();
        if self.lost.get() * PARTS > now - self.started + CREDIT {
            return false;
        }
        std::thread::yield_now();
        let away = now.elapsed();
        if away > SLOW_YIELD {
            self.lost.set(self.lost.get() + away);
        }
        true
    }
}
