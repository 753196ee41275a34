//! What the whole process shares: worker threads, the cache, notes, and a way to be interrupted.
//!
//! All of it is stamped with the process id, so a forked child builds its own.

mod bell;
pub mod cache;
pub mod fork;
mod interrupt;
mod notes;
mod pending;
mod per_process;
mod pool;
mod settings;
mod turns;
mod workplaces;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use interrupt::{POLL_INTERVAL, check_interrupt, interruptible, winding_up};
pub use notes::{Note, give_note, with_notes};
pub use pending::Pending;
pub use per_process::PerProcess;
pub use pool::{for_each, for_each_part, map, map_waiting};
pub use settings::{cache_size, set_cache_size, set_threads, threads, with_threads};
pub use turns::{Claim, Turns};
pub use workplaces::at_work;

/// Locks a mutex. A panic in another thread is reported there, and need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The value of a cell, made on first use. A failure is not kept, and threads do not wait for each other.
pub fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> crate::Result<T>) -> crate::Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
