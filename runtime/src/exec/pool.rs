//! Work on several threads, results in order.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::Error;
use crate::flow::Flow;

const MAX_THREADS: usize = 4_096;

/// How often the calling thread yields before it sleeps. A chunk is mostly done sooner than a
/// sleeping thread could be woken.
const YIELDS: usize = 512;

/// The threads of a run. The calling thread is one of them; the others are rayon's.
pub(super) struct Pool {
    threads: Option<usize>,
    /// Built when first needed, so that a small job starts no thread.
    own: OnceCell<ThreadPool>,
}

impl Pool {
    pub(super) fn new(threads: Option<usize>) -> Self {
        Self {
            threads,
            own: OnceCell::new(),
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

    /// Maps the tasks that `produce` gives through `work`, on all threads, and gives the results
    /// to `consume` in order. `produce` and `consume` run on the calling thread, while the others
    /// work. At most `ahead` tasks per thread are produced and not yet consumed.
    pub(super) fn in_order<S, T: Send, R: Send>(
        &self,
        state: &mut S,
        ahead: usize,
        mut produce: impl FnMut(&mut S) -> Option<T>,
        work: impl Fn(T) -> R + Sync,
        mut consume: impl FnMut(&mut S, R) -> Flow,
    ) -> Flow {
        let threads = self.threads();
        let board = Board {
            work,
            lists: Mutex::new(Lists::new()),
            finished: AtomicUsize::new(0),
            has_news: Condvar::new(),
        };
        self.scope(|scope| {
            let (mut produced, mut consumed, mut is_exhausted) = (0, 0, false);
            loop {
                while !is_exhausted && produced - consumed < ahead.saturating_mul(threads) {
                    let Some(task) = produce(state) else {
                        is_exhausted = true;
                        break;
                    };
                    if board.post(produced, task, threads - 1) {
                        scope.expect("helpers have a pool").spawn(|_| board.help());
                    }
                    produced += 1;
                }
                if consumed == produced {
                    // The scope would put this thread to sleep until the last helper has left.
                    (0..YIELDS)
                        .take_while(|_| board.lists().helpers > 0)
                        .for_each(|_| thread::yield_now());
                    return Ok(());
                }
                let result = board
                    .next_result()
                    .unwrap_or_else(|panic| panic::resume_unwind(panic));
                consumed += 1;
                consume(state, result).inspect_err(|_| board.lists().tasks.clear())?;
            }
        })
    }

    fn scope<'scope>(&self, lead: impl FnOnce(Option<&Scope<'scope>>) -> Flow) -> Flow {
        let helpers = match self.threads {
            None => return rayon::in_place_scope(|scope| lead(Some(scope))),
            Some(1) => return lead(None),
            Some(threads) => threads - 1,
        };
        if self.own.get().is_none() {
            let pool = ThreadPoolBuilder::new()
                .num_threads(helpers)
                .thread_name(|index| format!("fuseline-{index}"))
                .build();
            drop(
                self.own
                    .set(pool.map_err(|cause| Error::io("cannot start the run's threads", cause))?),
            );
        }
        self.own
            .get()
            .expect("it was just built")
            .in_place_scope(|scope| lead(Some(scope)))
    }
}

struct Board<T, R, W> {
    work: W,
    lists: Mutex<Lists<T, R>>,
    finished: AtomicUsize,
    has_news: Condvar,
}

struct Lists<T, R> {
    tasks: VecDeque<(usize, T)>,
    /// A place for the result of each task from number `first` on.
    results: VecDeque<Option<thread::Result<R>>>,
    first: usize,
    helpers: usize,
    is_lead_asleep: bool,
}

impl<T, R> Lists<T, R> {
    fn new() -> Self {
        Self {
            tasks: VecDeque::new(),
            results: VecDeque::new(),
            first: 0,
            helpers: 0,
            is_lead_asleep: false,
        }
    }
}

const UNPOISONED: &str = "tasks run outside the lock";

impl<T, R, W: Fn(T) -> R> Board<T, R, W> {
    fn lists(&self) -> MutexGuard<'_, Lists<T, R>> {
        self.lists.lock().expect(UNPOISONED)
    }

    /// Returns whether to start another helper.
    fn post(&self, number: usize, task: T, most_helpers: usize) -> bool {
        let mut lists = self.lists();
        lists.tasks.push_back((number, task));
        lists.results.push_back(None);
        let wants_helper = lists.helpers < most_helpers;
        lists.helpers += usize::from(wants_helper);
        wants_helper
    }

    /// A helper leaves when no task is waiting. It never blocks, so other work can have its thread.
    fn help(&self) {
        let mut lists = self.lists();
        while let Some(task) = lists.tasks.pop_front() {
            drop(lists);
            drop(self.perform(task));
            // The caller may be waiting, within `consume`, for help with another board.
            rayon::yield_now();
            lists = self.lists();
        }
        lists.helpers -= 1;
    }

    fn perform(&self, (number, task): (usize, T)) -> MutexGuard<'_, Lists<T, R>> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(task)));
        let mut lists = self.lists();
        let place = number - lists.first;
        lists.results[place] = Some(result);
        self.finished.fetch_add(1, Ordering::Relaxed);
        if lists.is_lead_asleep {
            self.has_news.notify_one();
        }
        lists
    }

    /// Works, or waits, until the oldest task is done.
    fn next_result(&self) -> thread::Result<R> {
        let mut lists = self.lists();
        loop {
            if let Some(result) = lists.results[0].take() {
                lists.results.pop_front();
                lists.first += 1;
                return result;
            }
            let task = lists.tasks.pop_front();
            let finished = self.finished.load(Ordering::Relaxed);
            drop(lists);
            lists = match task {
                Some(task) => self.perform(task),
                None => self.wait_for_more_than(finished),
            };
        }
    }

    fn wait_for_more_than(&self, finished: usize) -> MutexGuard<'_, Lists<T, R>> {
        let has_no_news = || self.finished.load(Ordering::Relaxed) == finished;
        (0..YIELDS)
            .take_while(|_| has_no_news())
            .for_each(|_| thread::yield_now());
        let mut lists = self.lists();
        lists.is_lead_asleep = true;
        let mut lists = self
            .has_news
            .wait_while(lists, |_| has_no_news())
            .expect(UNPOISONED);
        lists.is_lead_asleep = false;
        lists
    }
}
