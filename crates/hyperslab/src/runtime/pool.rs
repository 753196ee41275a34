//! A private pool of threads for parallel loops, in which the caller works too.
//!
//! A loop starts on its caller at once, and idle workers join it. The caller waits only for those
//! that did, so a small read never queues behind another thread's large one, and loops may nest.
//! rayon offers neither: its scopes wait until every spawned task has had its turn.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::interrupt::{POLL_INTERVAL, StopFlag, check_interrupt, sharing_flag, stop_flag};
use super::notes::{Notebook, notebook, sharing_notebook};
use super::{PerProcess, lock, threads, with_threads};
use crate::{Error, Result};

/// Waking a thread costs as much as decoding a small chunk, so one that ran out of work stays
/// awake this long, in case the next read follows at once.
const SPIN: Duration = Duration::from_micros(100);

/// How many threads wait on round trips together.
const WAITING_THREADS: usize = 32;

static POOL: PerProcess<Pool> = PerProcess::new();

thread_local! {
    /// The outermost loop that this thread is working on, and how deeply loops are nested in it.
    static NESTING: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

type Task<'a> = dyn Fn(usize) -> Result<()> + Sync + 'a;

enum Failure {
    Error(Error),
    Panic(Box<dyn std::any::Any + Send>),
}

/// The part of a loop that its threads share.
struct Progress {
    count: usize,
    next: AtomicUsize,
    /// The failure with the lowest index, so that the report does not depend on timing.
    failure: Mutex<Option<(usize, Failure)>>,
    stop: StopFlag,
    notebook: Notebook,
}

impl Progress {
    fn new(count: usize) -> Self {
        Self {
            count,
            next: AtomicUsize::new(0),
            failure: Mutex::new(None),
            stop: stop_flag(),
            notebook: notebook(),
        }
    }

    /// Runs `work` on another thread than the loop's caller, on its behalf.
    fn helping(&self, work: impl FnOnce()) {
        sharing_flag(self.stop.clone(), || sharing_notebook(self.notebook.clone(), work));
    }

    fn has_work(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.count
    }

    fn work(&self, task: &Task) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            if index >= self.count {
                return;
            }
            // A panic must not unwind past threads that still borrow the task. It resumes in `finish`.
            let failure =
                match catch_unwind(AssertUnwindSafe(|| check_interrupt().and_then(|()| task(index)))) {
                    Ok(Ok(())) => continue,
                    Ok(Err(error)) => Failure::Error(error),
                    Err(panic) => Failure::Panic(panic),
                };
            self.next.fetch_max(self.count, Ordering::Relaxed);
            let mut first = lock(&self.failure);
            if first.as_ref().is_none_or(|(earlier, _)| index < *earlier) {
                *first = Some((index, failure));
            }
        }
    }

    fn finish(&self) -> Result<()> {
        match lock(&self.failure).take() {
            None => Ok(()),
            Some((_, Failure::Error(error))) => Err(error),
            Some((_, Failure::Panic(panic))) => resume_unwind(panic),
        }
    }
}

struct Loop {
    progress: Progress,
    /// Not really static: see `for_each`.
    task: &'static Task<'static>,
    nesting: (usize, usize),
    threads: usize,
    helpers: AtomicUsize,
}

impl Loop {
    fn work(&self) {
        let outer = NESTING.replace(self.nesting);
        with_threads(self.threads, || self.progress.work(self.task));
        NESTING.set(outer);
    }
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    changed: Condvar,
    /// Counts changes of the state, for threads that spin.
    changes: AtomicUsize,
}

#[derive(Default)]
struct State {
    open: Vec<Arc<Loop>>,
    workers: usize,
    sleepers: usize,
}

impl Pool {
    fn announce(&self, state: MutexGuard<State>) {
        self.changes.fetch_add(1, Ordering::Release);
        let sleepers = state.sleepers;
        drop(state);
        if sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn publish(&'static self, work: &Arc<Loop>) {
        let mut state = lock(&self.state);
        state.open.push(work.clone());
        while state.workers + 1 < threads() {
            let number = state.workers;
            // Where no thread can be started, the caller does the work alone.
            if std::thread::Builder::new().name("hyperslab".into()).spawn(move || self.serve(number)).is_err()
            {
                break;
            }
            state.workers += 1;
        }
        self.announce(state);
    }

    fn serve(&self, number: usize) {
        loop {
            let seen = self.changes.load(Ordering::Acquire);
            if let Some(work) = self.join(|work| number + 1 < work.threads) {
                work.progress.helping(|| work.work());
                self.leave(work);
            } else {
                self.wait_for_change(seen, Duration::MAX);
            }
        }
    }

    /// Joins the outermost open loop that has work left and is `wanted`.
    fn join(&self, wanted: impl Fn(&Loop) -> bool) -> Option<Arc<Loop>> {
        let state = lock(&self.state);
        let work = state.open.iter().find(|work| work.progress.has_work() && wanted(work))?;
        work.helpers.fetch_add(1, Ordering::Relaxed);
        Some(work.clone())
    }

    fn leave(&self, work: Arc<Loop>) {
        let state = lock(&self.state);
        work.helpers.fetch_sub(1, Ordering::Release);
        drop(work);
        self.announce(state);
    }

    fn wait_for_change(&self, seen: usize, timeout: Duration) {
        let unchanged = || self.changes.load(Ordering::Acquire) == seen;
        let start = Instant::now();
        while unchanged() {
            if start.elapsed() > SPIN {
                let mut state = lock(&self.state);
                state.sleepers += 1;
                let woken = self.changed.wait_timeout_while(state, timeout, |_| unchanged());
                woken.unwrap_or_else(PoisonError::into_inner).0.sleepers -= 1;
                return;
            }
            std::hint::spin_loop();
        }
    }

    /// Closes a loop and waits for its helpers, meanwhile working on the loops that they open.
    fn retire(&self, work: &Arc<Loop>) {
        lock(&self.state).open.retain(|other| !Arc::ptr_eq(other, work));
        let (root, depth) = work.nesting;
        loop {
            let seen = self.changes.load(Ordering::Acquire);
            if work.helpers.load(Ordering::Acquire) == 0 {
                // The last helper lets go of the loop while it holds the lock.
                return drop(lock(&self.state));
            }
            if let Some(inner) = self.join(|other| other.nesting.0 == root && other.nesting.1 > depth) {
                inner.work();
                self.leave(inner);
            } else {
                self.wait_for_change(seen, POLL_INTERVAL);
                // This raises the flag that the helpers look at, and they report it.
                _ = catch_unwind(check_interrupt);
            }
        }
    }
}

/// Calls `task` with each index below `count`, in parallel and starting in ascending order, until
/// one fails.
pub fn for_each(count: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    if count <= 1 || threads() == 1 {
        return (0..count).try_for_each(|index| check_interrupt().and_then(|()| task(index)));
    }
    let borrowed: &Task = &task;
    // SAFETY: other threads reach the task only between `join` and `leave`. `retire` stops further
    // joins and returns only when all have left, and nothing before it unwinds.
    let task = unsafe { std::mem::transmute::<&Task, &'static Task<'static>>(borrowed) };
    let progress = Progress::new(count);
    let nesting = match NESTING.get() {
        (_, 0) => (std::ptr::from_ref(&borrowed).addr(), 1),
        (root, depth) => (root, depth + 1),
    };
    let work = Arc::new(Loop { progress, task, nesting, threads: threads(), helpers: AtomicUsize::new(0) });
    let pool = POOL.get();
    pool.publish(&work);
    work.work();
    pool.retire(&work);
    work.progress.finish()
}

/// As [`for_each`], keeping the results in order.
pub fn map<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    collect(count, task, |task| for_each(count, task))
}

/// As [`map`], for tasks that mostly wait on round trips: they get many threads of their own.
pub fn map_waiting<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    collect(count, task, |task| {
        let progress = Progress::new(count);
        std::thread::scope(|scope| {
            let help = || progress.helping(|| progress.work(task));
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, help).ok();
            let helpers: Vec<_> = (1..count.min(WAITING_THREADS)).map_while(spawn).collect();
            progress.work(task);
            while !helpers.iter().all(|helper| helper.is_finished()) && check_interrupt().is_ok() {
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        progress.finish()
    })
}

fn collect<T: Send>(
    count: usize,
    task: impl Fn(usize) -> Result<T> + Sync,
    run: impl FnOnce(&Task) -> Result<()>,
) -> Result<Vec<T>> {
    let results: Vec<Mutex<Option<T>>> = (0..count).map(|_| Mutex::new(None)).collect();
    run(&|index| task(index).map(|result| *lock(&results[index]) = Some(result)))?;
    Ok(results.iter().filter_map(|result| lock(result).take()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_from_several_threads_run_every_task_once() {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let sums = map(20, |outer| Ok(map(50, |inner| Ok(outer * inner))?.iter().sum::<usize>()));
                    assert_eq!(sums.unwrap(), (0..20).map(|outer| outer * 1225).collect::<Vec<_>>());
                });
            }
        });
    }

    #[test]
    fn the_earliest_failure_is_reported() {
        let fail_late = |index| if index < 40 { Ok(()) } else { Err(error!(Io, "task {index}")) };
        assert_eq!(for_each(100, fail_late).unwrap_err().to_string(), "task 40");
        assert_eq!(map_waiting(100, fail_late).unwrap_err().to_string(), "task 40");
    }
}
