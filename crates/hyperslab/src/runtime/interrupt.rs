//! Stopping long work on request. The calling thread asks its caller now and then, and the threads
//! that work for it share its flag.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::fork;
use crate::Result;

/// How long work may go on between two looks at whether it should.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) type StopFlag = Option<Arc<AtomicBool>>;

type Question = Rc<dyn Fn() -> bool>;

#[derive(Default)]
struct Watch {
    stopped: StopFlag,
    /// The caller's question, and when it was last asked.
    ask: Option<(Question, Instant)>,
}

thread_local! {
    static WATCH: RefCell<Watch> = RefCell::default();
}

/// Runs `work`, and asks `should_stop` on this thread about every 50 ms while hyperslab is busy in
/// it. Once the answer is true, calls fail with [`ErrorKind::Interrupted`](crate::ErrorKind).
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicBool, Ordering};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let cancelled = Arc::new(AtomicBool::new(false));
/// let flag = cancelled.clone();
/// let read = || hyperslab::open(path)?.array("t2m")?.read_values(&hyperslab::Selection::all());
/// hyperslab::interruptible(move || flag.load(Ordering::Relaxed), read)?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
pub fn interruptible<T>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    watching(Watch { stopped: Some(Arc::default()), ask: Some((Rc::new(should_stop), Instant::now())) }, work)
}

/// Runs `work`, which cleans up or completes something, even though the call was told to stop. It is
/// stopped too if it takes more than a few seconds, since a server may have gone silent.
pub fn winding_up<T>(work: impl FnOnce() -> T) -> T {
    const GRACE: Duration = Duration::from_secs(5);
    let ask = WATCH.with_borrow(|watch| watch.ask.clone()).map(|(ask, _)| (ask, Instant::now() + GRACE));
    watching(Watch { stopped: Some(Arc::default()), ask }, work)
}

/// Fails if the work of this thread should stop. Long loops and waits call it, and hold no lock but
/// [`Turns`](super::Turns) meanwhile: signal handlers run here, and the process may fork.
pub fn check_interrupt() -> Result<()> {
    fork::safe_point();
    let due = WATCH.with_borrow_mut(|watch| {
        let (ask, asked) = watch.ask.as_mut().filter(|(_, asked)| asked.elapsed() >= POLL_INTERVAL)?;
        *asked = Instant::now();
        Some(ask.clone())
    });
    // The question may run code that calls hyperslab, so nothing is borrowed while it is asked.
    let stop = due.is_some_and(|ask| fork::allowing_forks(&*ask));
    let stopped = WATCH.with_borrow(|watch| {
        watch.stopped.as_ref().is_some_and(|flag| {
            if stop {
                flag.store(true, Ordering::Relaxed);
            }
            flag.load(Ordering::Relaxed)
        })
    });
    ensure!(!stopped, Interrupted, "interrupted");
    Ok(())
}

pub(super) fn stop_flag() -> StopFlag {
    WATCH.with_borrow(|watch| watch.stopped.clone())
}

/// Runs `work` on behalf of the thread whose flag this is.
pub(super) fn sharing_flag<T>(stopped: StopFlag, work: impl FnOnce() -> T) -> T {
    watching(Watch { stopped, ask: None }, work)
}

fn watching<T>(watch: Watch, work: impl FnOnce() -> T) -> T {
    struct Restore(Watch);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(std::mem::take(&mut self.0));
        }
    }
    let _restore = Restore(WATCH.replace(watch));
    fork::deferring_forks(work)
}
