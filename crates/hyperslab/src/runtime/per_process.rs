//! Global state that a forked child does not inherit.

use std::sync::OnceLock;

/// A lazy static with one value for each process. After a fork the parent's threads are gone and
/// its locks may be held for ever, so the child leaves the parent's value alone and makes its own.
pub struct PerProcess<T>(OnceLock<Box<Generation<T>>>);

struct Generation<T> {
    process: u32,
    value: T,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        let (process, mut link) = (process_id(), self);
        loop {
            let generation =
                link.0.get_or_init(|| Box::new(Generation { process, value: make(), child: Self::new() }));
            if generation.process == process {
                return &generation.value;
            }
            link = &generation.child;
        }
    }

    pub fn get(&self) -> &T
    where
        T: Default,
    {
        self.get_or_init(T::default)
    }
}

/// Differs between a process and its forks. It counts them, since `getpid` is a system call.
#[cfg(unix)]
fn process_id() -> u32 {
    use std::sync::Once;
    use std::sync::atomic::{AtomicU32, Ordering};

    static FORKS: AtomicU32 = AtomicU32::new(0);
    static REGISTERED: Once = Once::new();
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the handler only increments an atomic, which is allowed in a forked child.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
    FORKS.load(Ordering::Relaxed)
}

#[cfg(not(unix))]
fn process_id() -> u32 {
    0
}
