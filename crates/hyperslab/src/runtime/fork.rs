//! Lets a process fork while its other threads are at work.
//!
//! Those threads do not exist in the child, so a lock that one of them held would never be released.
//! A fork therefore waits until each is at a safe point: between calls, in `check_interrupt`, or in
//! foreign code. The only locks that are held there are [`Turns`](super::Turns), which know of forks.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread::sleep;
use std::time::Duration;

const PAUSE: Duration = Duration::from_micros(100);

/// How many threads are not at a safe point.
static BUSY: AtomicUsize = AtomicUsize::new(0);
/// How many threads are forking.
static FORKING: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// Differs between a process and its forks. It counts them, since `getpid` is a system call.
pub fn generation() -> u32 {
    #[cfg(unix)]
    handlers::register();
    GENERATION.load(Relaxed)
}

/// Runs `work`, which takes locks, and has forks wait for it.
pub fn deferring_forks<T>(work: impl FnOnce() -> T) -> T {
    generation();
    being(true, work)
}

/// Runs `work`, which is foreign code or a long wait, and lets forks happen meanwhile.
pub fn allowing_forks<T>(work: impl FnOnce() -> T) -> T {
    being(false, work)
}

/// Stands still for a fork that is waiting.
pub(super) fn safe_point() {
    if FORKING.load(Relaxed) > 0 {
        allowing_forks(|| ());
    }
}

fn being<T>(busy: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_busy(self.0);
        }
    }
    let _restore = Restore(set_busy(busy));
    work()
}

/// Returns what this thread was before.
fn set_busy(busy: bool) -> bool {
    let was_busy = IS_BUSY.replace(busy);
    if was_busy && !busy {
        BUSY.fetch_sub(1, SeqCst);
    } else if busy && !was_busy {
        BUSY.fetch_add(1, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            BUSY.fetch_sub(1, SeqCst);
            sleep(PAUSE);
            BUSY.fetch_add(1, SeqCst);
        }
    }
    was_busy
}

#[cfg(unix)]
mod handlers {
    use std::sync::Once;
    use std::time::{Duration, Instant};

    use super::{BUSY, FORKING, GENERATION, IS_BUSY, PAUSE, SeqCst, sleep};

    /// A thread may be stuck on a disk, and the fork must not be stuck with it.
    const PATIENCE: Duration = Duration::from_secs(2);

    pub fn register() {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            // SAFETY: the child's handler only stores to atomics, which is allowed after a fork.
            _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
    }

    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        let start = Instant::now();
        while BUSY.load(SeqCst) > usize::from(IS_BUSY.get()) && start.elapsed() < PATIENCE {
            sleep(PAUSE);
        }
    }

    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, SeqCst);
        BUSY.store(IS_BUSY.get().into(), SeqCst);
        FORKING.store(0, SeqCst);
    }
}
