//! The two numbers that users tune.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

static THREADS: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    from_environment("HYPERSLAB_THREADS").unwrap_or_else(cores).into()
});

static CACHE_BYTES: LazyLock<AtomicUsize> =
    LazyLock::new(|| from_environment("HYPERSLAB_CACHE_MB").unwrap_or(256).saturating_mul(1 << 20).into());

thread_local! {
    static MOST_THREADS: Cell<usize> = const { Cell::new(usize::MAX) };
}

fn from_environment(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.trim().parse().ok()
}

/// Sets how many threads work on one read or write, the caller's included. The default is
/// `HYPERSLAB_THREADS`, or else one for each core.
///
/// ```
/// hyperslab::set_threads(4);
/// ```
pub fn set_threads(count: usize) {
    THREADS.store(count, Ordering::Relaxed);
}

pub fn threads() -> usize {
    THREADS.load(Ordering::Relaxed).min(MOST_THREADS.get()).max(1)
}

/// Runs `work` on at most `count` threads, because each needs memory for its chunk.
pub fn with_threads<T>(count: usize, work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            MOST_THREADS.set(self.0);
        }
    }
    let _restore = Restore(MOST_THREADS.replace(count));
    work()
}

/// Sets how many bytes of partly used chunks all open datasets may keep between reads. The default
/// is `HYPERSLAB_CACHE_MB` MiB, or else 256 MiB.
///
/// ```
/// hyperslab::set_cache_size(1 << 30);
/// ```
pub fn set_cache_size(bytes: usize) {
    CACHE_BYTES.store(bytes, Ordering::Relaxed);
}

pub fn cache_size() -> usize {
    CACHE_BYTES.load(Ordering::Relaxed)
}
