//! Where a pool's tasks wait for a thread, and their results for their turn. It knows them only by
//! number, so users do not compile it.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use crate::flow::Flow;

/// How long a thread yields before it sleeps. Its wait is mostly over sooner than it could be woken.
const PATIENCE: Duration = Duration::from_micros(400);

fn spin_while(is_waiting: &dyn Fn() -> bool) {
    let start = Instant::now();
    while is_waiting() && start.elapsed() < PATIENCE {
        thread::yield_now();
    }
}

/// Does the task that has this number.
pub(super) type Work<'a> = dyn Fn(usize) + Sync + 'a;

/// Takes a helper's next task.
type Pick = fn(&mut VecDeque<usize>) -> Option<usize>;

pub(super) struct Board<'a> {
    work: &'a Work<'a>,
    pick: Pick,
    lists: Mutex<Lists>,
    posted: AtomicUsize,
    finished: AtomicUsize,
    is_over: AtomicBool,
    has_news: Condvar,
}

#[derive(Default)]
struct Lists {
    tasks: VecDeque<usize>,
    /// A place for the outcome of each task from number `first` on.
    results: VecDeque<Option<thread::Result<()>>>,
    first: usize,
    helpers: usize,
    is_lead_asleep: bool,
}

const UNPOISONED: &str = "tasks run outside the lock";

impl<'a> Board<'a> {
    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.lists.lock().expect(UNPOISONED)
    }

    pub(super) fn new(work: &'a Work<'a>, pick: Pick) -> Self {
        Self {
            work,
            pick,
            lists: Mutex::default(),
            posted: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            has_news: Condvar::new(),
        }
    }

    /// Adds a task. They are numbered from zero.
    pub(super) fn post(&self, task: usize) {
        let mut lists = self.lists();
        lists.tasks.push_back(task);
        lists.results.push_back(None);
        self.posted.fetch_add(1, Ordering::Relaxed);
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
        self.is_over.store(true, Ordering::Relaxed);
        spin_while(&|| self.lists().helpers > 0);
    }

    /// Calls `consume` once the oldest task is done. After a halt or a panic no task is started.
    pub(super) fn consume_next(&self, consume: impl FnOnce() -> Flow) -> Flow {
        if let Err(panic) = self.next_result() {
            self.lists().tasks.clear();
            panic::resume_unwind(panic)
        }
        consume().inspect_err(|_| self.lists().tasks.clear())
    }

    /// A helper leaves when it `is_called_away`, or has waited a moment for a task. It never blocks,
    /// so other work can have its thread.
    pub(super) fn help(&self, is_called_away: &dyn Fn() -> bool) {
        let must_leave = || is_called_away() || self.is_over.load(Ordering::Relaxed);
        let mut lists = self.lists();
        while !must_leave() {
            if let Some(task) = (self.pick)(&mut lists.tasks) {
                drop(lists);
                lists = self.perform(task);
                continue;
            }
            let posted = self.posted.load(Ordering::Relaxed);
            drop(lists);
            spin_while(&|| !must_leave() && self.posted.load(Ordering::Relaxed) == posted);
            lists = self.lists();
            if lists.tasks.is_empty() {
                break;
            }
        }
        lists.helpers -= 1;
    }

    fn perform(&self, task: usize) -> MutexGuard<'_, Lists> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(task)));
        let mut lists = self.lists();
        let place = task - lists.first;
        lists.results[place] = Some(result);
        self.finished.fetch_add(1, Ordering::Relaxed);
        if lists.is_lead_asleep {
            self.has_news.notify_one();
        }
        lists
    }

    /// Works, or waits, until the oldest task is done.
    fn next_result(&self) -> thread::Result<()> {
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

    fn wait_for_more_than(&self, finished: usize) -> MutexGuard<'_, Lists> {
        let has_no_news = || self.finished.load(Ordering::Relaxed) == finished;
        spin_while(&has_no_news);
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
