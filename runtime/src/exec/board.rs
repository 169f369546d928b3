//! Where a pool's tasks wait for a thread, and their results for their turn.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;

use crate::flow::Flow;

/// How often the calling thread yields before it sleeps. A chunk is mostly done sooner than a
/// sleeping thread could be woken.
const YIELDS: usize = 512;

/// Takes a helper's next task, with its number.
type Pick<T> = fn(&mut VecDeque<(usize, T)>) -> Option<(usize, T)>;

pub(super) struct Board<T, R, W> {
    work: W,
    pick: Pick<T>,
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

    pub(super) fn new(work: W, pick: Pick<T>) -> Self {
        Self {
            work,
            pick,
            lists: Mutex::new(Lists::new()),
            finished: AtomicUsize::new(0),
            has_news: Condvar::new(),
        }
    }

    /// Adds a task. They are numbered from zero.
    pub(super) fn post(&self, task: (usize, T)) {
        let mut lists = self.lists();
        lists.tasks.push_back(task);
        lists.results.push_back(None);
    }

    /// Counts in another helper, if a task waits and there are fewer than `most`. The caller must
    /// then start it.
    pub(super) fn hire(&self, most: usize) -> bool {
        let mut lists = self.lists();
        let is_needed = lists.helpers < most.min(lists.tasks.len());
        lists.helpers += usize::from(is_needed);
        is_needed
    }

    /// Waits a moment for them. The scope would put this thread to sleep.
    pub(super) fn let_helpers_leave(&self) {
        (0..YIELDS)
            .take_while(|_| self.lists().helpers > 0)
            .for_each(|_| thread::yield_now());
    }

    /// Gives `consume` the oldest task's result. After a halt or a panic no task is started.
    pub(super) fn consume_next(&self, consume: impl FnOnce(R) -> Flow) -> Flow {
        let result = self.next_result().unwrap_or_else(|panic| {
            self.lists().tasks.clear();
            panic::resume_unwind(panic)
        });
        consume(result).inspect_err(|_| self.lists().tasks.clear())
    }

    /// A helper leaves when no task is waiting, or it `is_called_away`. It never blocks, so other
    /// work can have its thread.
    pub(super) fn help(&self, is_called_away: &dyn Fn() -> bool) {
        let mut lists = self.lists();
        while !is_called_away()
            && let Some(task) = (self.pick)(&mut lists.tasks)
        {
            drop(lists);
            lists = self.perform(task);
        }
        lists.helpers -= 1;
    }

    #[inline(never)]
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
