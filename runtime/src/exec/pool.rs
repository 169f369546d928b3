//! Work on several threads, results in order.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::board::{Board, Work};
use crate::Error;
use crate::flow::Flow;

const MAX_THREADS: usize = 4_096;

/// A helper's work, given a test of whether an inner scope needs its thread.
type Help<'a> = dyn Fn(&dyn Fn() -> bool) + Sync + 'a;
/// The calling thread's work, given the means to start a helper.
type Lead<'a> = dyn FnMut(&dyn Fn()) -> Flow + 'a;

/// The calling thread's side of a series of tasks. Each task that is out has a slot of its own.
pub(super) trait Series {
    /// Makes a task ready, unless there are no more.
    fn produce(&mut self, slot: usize) -> bool;

    /// Takes the result of a task that is done.
    fn consume(&mut self, slot: usize) -> Flow;
}

/// Where tasks and their results go from thread to thread.
pub(super) struct Slots<T, R>(Mutex<Vec<Slot<T, R>>>);

enum Slot<T, R> {
    Empty,
    Task(T),
    Done(R),
}

impl<T, R> Slots<T, R> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// Slots come into use in order.
    #[inline(never)]
    fn replace(&self, slot: usize, content: Slot<T, R>) -> Slot<T, R> {
        let mut slots = self.0.lock().expect("nothing runs under the lock");
        if slot == slots.len() {
            slots.push(Slot::Empty);
        }
        std::mem::replace(&mut slots[slot], content)
    }

    pub(super) fn put(&self, slot: usize, task: T) {
        self.replace(slot, Slot::Task(task));
    }

    pub(super) fn perform(&self, slot: usize, work: impl FnOnce(T) -> R) {
        let Slot::Task(task) = self.replace(slot, Slot::Empty) else {
            unreachable!("a task is put before it is posted")
        };
        self.replace(slot, Slot::Done(work(task)));
    }

    pub(super) fn take(&self, slot: usize) -> R {
        let Slot::Done(result) = self.replace(slot, Slot::Empty) else {
            unreachable!("a task is done before it is consumed")
        };
        result
    }
}

/// The threads of a run. The calling thread is one of them; the others are rayon's.
pub(super) struct Pool {
    threads: Option<usize>,
    /// Built when first needed, so that a small job starts no thread.
    own: OnceCell<ThreadPool>,
    /// How many scopes are open. Each but the last is waiting for the next to end.
    depth: AtomicUsize,
}

impl Pool {
    pub(super) fn new(threads: Option<usize>) -> Self {
        Self {
            threads,
            own: OnceCell::new(),
            depth: AtomicUsize::new(0),
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        match self.threads {
            None | Some(1..=MAX_THREADS) => Ok(()),
            Some(threads) => Err(Error::invalid(format_args!(
                "a run cannot have {threads} threads"
            ))
            .with_mend(format_args!(
                "give `.threads` a number from 1 to {MAX_THREADS}"
            ))),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads.unwrap_or_else(rayon::current_num_threads)
    }

    /// Maps `tasks` through `work`, on all threads, and gives the results to `consume` in order.
    /// The calling thread starts from the first task and the others from the last, so that from one
    /// call to the next a task's data mostly stays in one core's cache.
    pub(super) fn each<T: Send, R: Send>(
        &self,
        tasks: impl Iterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
        mut consume: impl FnMut(R) -> Flow,
    ) -> Flow {
        let (slots, mut count) = (Slots::new(), 0);
        for task in tasks {
            slots.put(count, task);
            count += 1;
        }
        self.each_slot(count, &|slot| slots.perform(slot, &work), &mut |slot| {
            consume(slots.take(slot))
        })
    }

    fn each_slot(
        &self,
        count: usize,
        work: &Work<'_>,
        consume: &mut dyn FnMut(usize) -> Flow,
    ) -> Flow {
        let board = Board::new(work, VecDeque::pop_back);
        (0..count).for_each(|task| board.post(task));
        self.scope(
            &|is_called_away| board.help(is_called_away),
            &mut |start_helper| {
                while board.hire(self.threads().min(count).saturating_sub(1)) {
                    start_helper();
                }
                (0..count).try_for_each(|task| board.consume_next(|| consume(task)))?;
                board.let_helpers_leave();
                Ok(())
            },
        )
    }

    /// Does the `work` of a series on all threads, and has it consume the results in order. At most
    /// `ahead` tasks per thread are produced and not yet consumed.
    pub(super) fn in_order(&self, series: &mut dyn Series, ahead: usize, work: &Work<'_>) -> Flow {
        let threads = self.threads();
        let slots = ahead * threads;
        let work = |task| work(task % slots);
        let board = Board::new(&work, VecDeque::pop_front);
        self.scope(
            &|is_called_away| board.help(is_called_away),
            &mut |start_helper| {
                let hire = || {
                    while board.hire(threads - 1) {
                        start_helper();
                    }
                };
                let (mut produced, mut consumed, mut is_exhausted) = (0, 0, false);
                loop {
                    hire();
                    while !is_exhausted && produced - consumed < slots {
                        if !series.produce(produced % slots) {
                            is_exhausted = true;
                            break;
                        }
                        board.post(produced);
                        hire();
                        produced += 1;
                    }
                    if consumed == produced {
                        board.let_helpers_leave();
                        return Ok(());
                    }
                    board.consume_next(|| series.consume(consumed % slots))?;
                    consumed += 1;
                }
            },
        )
    }

    /// Runs `lead` here, with the means to start `help` on another thread, and waits for both.
    fn scope(&self, help: &Help<'_>, lead: &mut Lead<'_>) -> Flow {
        let depth = &self.depth;
        let outer = depth.fetch_add(1, Ordering::Relaxed);
        let flow = self.in_rayon(
            &|| help(&|| depth.load(Ordering::Relaxed) > outer + 1),
            lead,
        );
        depth.store(outer, Ordering::Relaxed);
        flow
    }

    fn in_rayon(&self, help: &(dyn Fn() + Sync), lead: &mut Lead<'_>) -> Flow {
        let helpers = match self.threads {
            None => return rayon::in_place_scope(|scope| lead(&|| scope.spawn(|_| help()))),
            Some(1) => return lead(&|| unreachable!("one thread hires no helper")),
            Some(threads) => threads - 1,
        };
        let pool = match self.own.get() {
            Some(pool) => pool,
            None => {
                let pool = ThreadPoolBuilder::new()
                    .num_threads(helpers)
                    .thread_name(|index| format!("fuseline-{index}"))
                    .build()
                    .map_err(|cause| Error::io("cannot start the run's threads", cause))?;
                self.own.get_or_init(|| pool)
            }
        };
        pool.in_place_scope(|scope| lead(&|| scope.spawn(|_| help())))
    }
}
