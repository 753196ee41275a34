//! A private pool of threads for parallel loops, in which the caller works too.
//!
//! A loop starts on its caller at once, and idle workers join it. The caller waits only for those
//! that did, so a small read never queues behind another thread's large one, and loops may nest.
//! rayon offers neither: its scopes wait until every spawned task has had its turn.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::bell::Bell;
use super::interrupt::{POLL_INTERVAL, StopFlag, check_interrupt, sharing_flag, stop_flag};
use super::notes::{Notebook, notebook, sharing_notebook};
use super::{PerProcess, lock, threads, with_threads, workplaces};
use crate::{Error, Result};

/// Waking a thread costs as much as decoding a small chunk, so one that ran out of work stays
/// awake this long, in case the next read follows at once.
const SPIN: Duration = Duration::from_micros(100);
/// All who spin take the pool's lock when a loop opens, so they are few.
const MOST_SPINNING: usize = 8;
const WOKEN_AT_ONCE: usize = 2;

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
    places: workplaces::Shared,
}

impl Progress {
    fn new(count: usize) -> Self {
        Self {
            count,
            next: AtomicUsize::new(0),
            failure: Mutex::new(None),
            stop: stop_flag(),
            notebook: notebook(),
            places: workplaces::current(),
        }
    }

    /// Runs `work` on another thread than the loop's caller, on its behalf.
    fn helping(&self, work: impl FnOnce()) {
        let work = || workplaces::sharing(self.places.clone(), work);
        sharing_flag(self.stop.clone(), || sharing_notebook(self.notebook.clone(), work));
    }

    fn tasks_left(&self) -> usize {
        self.count.saturating_sub(self.next.load(Ordering::Relaxed))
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
    task: BorrowedTask,
    nesting: (usize, usize),
    threads: usize,
    helpers: AtomicUsize,
    /// Wakes the loop's caller.
    bell: Arc<Bell>,
}

/// Valid for the loop's caller, and for a helper between `join` and `leave`: see `in_pool`.
struct BorrowedTask(*const Task<'static>);

// SAFETY: it stands for a shared reference to a task, which is `Sync`.
unsafe impl Send for BorrowedTask {}
// SAFETY: as for `Send`.
unsafe impl Sync for BorrowedTask {}

impl Loop {
    fn work(&self) {
        // SAFETY: only the caller and those who have joined get here.
        let task = unsafe { &*self.task.0 };
        let outer = NESTING.replace(self.nesting);
        with_threads(self.threads, || self.progress.work(task));
        NESTING.set(outer);
    }
}

/// Which loops an idle thread may join.
#[derive(Clone, Copy)]
enum Idler {
    /// The worker of this number joins any that may have so many threads.
    Worker(usize),
    /// A caller that waits for its helpers joins the loops that they open.
    Caller { root: usize, depth: usize },
}

impl Idler {
    fn may_join(self, work: &Loop) -> bool {
        match self {
            Self::Worker(number) => number + 1 < work.threads,
            Self::Caller { root, depth } => work.nesting.0 == root && work.nesting.1 > depth,
        }
    }
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    /// Counts the loops that were opened, for threads that spin.
    opened: AtomicUsize,
    spinning: AtomicUsize,
}

#[derive(Default)]
struct State {
    open: Vec<Arc<Loop>>,
    workers: usize,
    sleepers: Vec<(Idler, Arc<Bell>)>,
}

/// Wakes a few sleepers for a loop, the latest first. Each that finds tasks left wakes a few more, so
/// a short loop disturbs few threads, and none pays for waking them all.
fn wake_for(work: &Loop, mut state: MutexGuard<State>) {
    let mut woken = SmallVec::<[Arc<Bell>; WOKEN_AT_ONCE]>::new();
    while woken.len() < WOKEN_AT_ONCE.min(work.progress.tasks_left().saturating_sub(1))
        && let Some(latest) = state.sleepers.iter().rposition(|(idler, _)| idler.may_join(work))
    {
        woken.push(state.sleepers.remove(latest).1);
    }
    drop(state);
    woken.iter().for_each(|bell| bell.ring());
}

impl Pool {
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
        self.opened.fetch_add(1, Ordering::Release);
        wake_for(work, state);
    }

    fn serve(&self, number: usize) {
        let (idler, bell) = (Idler::Worker(number), Arc::default());
        loop {
            let seen = self.opened.load(Ordering::Acquire);
            if let Some(work) = self.join(idler) {
                work.progress.helping(|| work.work());
                leave(&work);
            } else if !self.spin(seen, || false) {
                self.sleep(seen, idler, &bell, Duration::MAX);
            }
        }
    }

    /// Joins the outermost open loop that has work left.
    fn join(&self, idler: Idler) -> Option<Arc<Loop>> {
        let state = lock(&self.state);
        let work =
            state.open.iter().find(|work| work.progress.tasks_left() > 0 && idler.may_join(work))?.clone();
        work.helpers.fetch_add(1, Ordering::Relaxed);
        wake_for(&work, state);
        Some(work)
    }

    /// Waits a moment for another loop to open or for `is_done`, and says whether either happened.
    fn spin(&self, seen: usize, is_done: impl Fn() -> bool) -> bool {
        let has_news = || self.opened.load(Ordering::Acquire) != seen || is_done();
        if self.spinning.fetch_add(1, Ordering::Relaxed) < MOST_SPINNING {
            let start = Instant::now();
            while !has_news() && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
        }
        self.spinning.fetch_sub(1, Ordering::Relaxed);
        has_news()
    }

    /// Sleeps until `bell` rings, unless a loop has opened since `seen`.
    fn sleep(&self, seen: usize, idler: Idler, bell: &Arc<Bell>, timeout: Duration) {
        let mut state = lock(&self.state);
        if self.opened.load(Ordering::Acquire) != seen {
            return;
        }
        state.sleepers.push((idler, bell.clone()));
        drop(state);
        bell.wait(timeout);
        // Only `wake_for` rings for a worker, and it has taken that off the list.
        if let Idler::Caller { .. } = idler {
            lock(&self.state).sleepers.retain(|(_, other)| !Arc::ptr_eq(other, bell));
        }
    }

    /// Closes a loop and waits for its helpers, meanwhile working on the loops that they open.
    fn retire(&self, work: &Arc<Loop>) {
        lock(&self.state).open.retain(|other| !Arc::ptr_eq(other, work));
        let idler = Idler::Caller { root: work.nesting.0, depth: work.nesting.1 };
        let is_done = || work.helpers.load(Ordering::Acquire) == 0;
        while !is_done() {
            let seen = self.opened.load(Ordering::Acquire);
            if let Some(inner) = self.join(idler) {
                inner.work();
                leave(&inner);
                continue;
            }
            if !self.spin(seen, is_done) {
                self.sleep(seen, idler, &work.bell, POLL_INTERVAL);
            }
            // This raises the flag that the helpers look at, and they report it.
            _ = catch_unwind(check_interrupt);
        }
    }
}

/// The last helper to leave wakes the loop's caller, and nobody else.
fn leave(work: &Loop) {
    if work.helpers.fetch_sub(1, Ordering::Release) == 1 {
        work.bell.ring();
    }
}

/// Calls `task` with each index below `count`, in parallel and starting in ascending order, until
/// one fails.
pub fn for_each(count: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    in_pool(count, &task)
}

/// As [`for_each`], with each part of `out` of `len` elements, and the position where it starts.
pub fn for_each_part<T: Send>(
    out: &mut [T],
    len: usize,
    task: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let parts: Vec<_> = out.chunks_mut(len).map(Mutex::new).collect();
    for_each(parts.len(), |index| task(index * len, &mut lock(&parts[index])))
}

/// Not generic, so that it is compiled once and not for each caller.
fn in_pool(count: usize, task: &Task) -> Result<()> {
    if count <= 1 || threads() == 1 {
        return (0..count).try_for_each(|index| check_interrupt().and_then(|()| task(index)));
    }
    // SAFETY: other threads reach the task only between `join` and `leave`. `retire` stops further
    // joins and returns only when all have left, and nothing before it unwinds.
    let borrowed = BorrowedTask(unsafe { std::mem::transmute::<*const Task, *const Task<'static>>(task) });
    let progress = Progress::new(count);
    let nesting = match NESTING.get() {
        (_, 0) => (std::ptr::from_ref(&task).addr(), 1),
        (root, depth) => (root, depth + 1),
    };
    let work = Arc::new(Loop {
        progress,
        task: borrowed,
        nesting,
        threads: threads(),
        helpers: AtomicUsize::new(0),
        bell: Arc::default(),
    });
    let pool = POOL.get();
    pool.publish(&work);
    work.work();
    pool.retire(&work);
    work.progress.finish()
}

/// As [`for_each`], keeping the results in order.
pub fn map<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    collect(count, &task, in_pool)
}

/// As [`map`], for tasks that mostly wait on round trips: they get many threads of their own,
/// which take turns for what they do [`at_work`](super::at_work).
pub fn map_waiting<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    collect(count, &task, on_own_threads)
}

fn on_own_threads(count: usize, task: &Task) -> Result<()> {
    let progress = Progress { places: workplaces::current_or_new(), ..Progress::new(count) };
    let threads = threads();
    std::thread::scope(|scope| {
        let help = || progress.helping(|| with_threads(threads, || progress.work(task)));
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, help).ok();
        let helpers: Vec<_> = (1..count.min(WAITING_THREADS)).map_while(spawn).collect();
        workplaces::sharing(progress.places.clone(), || progress.work(task));
        while !helpers.iter().all(|helper| helper.is_finished()) && check_interrupt().is_ok() {
            std::thread::sleep(Duration::from_micros(200));
        }
    });
    progress.finish()
}

fn collect<T: Send>(
    count: usize,
    task: &(dyn Fn(usize) -> Result<T> + Sync),
    run: fn(usize, &Task) -> Result<()>,
) -> Result<Vec<T>> {
    let results: Vec<Mutex<Option<T>>> = (0..count).map(|_| Mutex::new(None)).collect();
    run(count, &|index| task(index).map(|result| *lock(&results[index]) = Some(result)))?;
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
