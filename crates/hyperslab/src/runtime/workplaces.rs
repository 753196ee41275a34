//! Holds a call to its number of threads while many more wait on round trips for it. Each of those
//! needs a place before it decodes what has arrived.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::{POLL_INTERVAL, check_interrupt, lock, threads};
use crate::Result;

pub(super) struct Workplaces {
    free: Mutex<usize>,
    vacated: Condvar,
}

/// `None` where the threads are few enough anyway.
pub(super) type Shared = Option<Arc<Workplaces>>;

thread_local! {
    static PLACES: RefCell<Shared> = const { RefCell::new(None) };
}

pub(super) fn current() -> Shared {
    PLACES.with_borrow(Clone::clone)
}

/// Those of the loop around this one, or else one for each thread that the call may use.
pub(super) fn current_or_new() -> Shared {
    current().or_else(|| Some(Arc::new(Workplaces { free: threads().into(), vacated: Condvar::new() })))
}

pub(super) fn sharing<T>(places: Shared, work: impl FnOnce() -> T) -> T {
    struct Restore(Shared);
    impl Drop for Restore {
        fn drop(&mut self) {
            PLACES.set(self.0.take());
        }
    }
    let _restore = Restore(PLACES.replace(places));
    work()
}

/// Runs `work`, which keeps a processor busy, once there is a place for it.
pub fn at_work<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Taken(Arc<Workplaces>);
    impl Drop for Taken {
        fn drop(&mut self) {
            *lock(&self.0.free) += 1;
            self.0.vacated.notify_one();
        }
    }
    let Some(places) = current() else { return work() };
    while !places.try_take() {
        check_interrupt()?;
    }
    let _taken = Taken(places);
    // What is nested in it has its place already.
    sharing(None, work)
}

impl Workplaces {
    fn try_take(&self) -> bool {
        let waited = self.vacated.wait_timeout_while(lock(&self.free), POLL_INTERVAL, |free| *free == 0);
        let (mut free, _) = waited.unwrap_or_else(PoisonError::into_inner);
        free.checked_sub(1).map(|left| *free = left).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::runtime::{map_waiting, with_threads};

    #[test]
    fn threads_that_wait_together_work_in_turns() {
        let busy = AtomicUsize::new(0);
        let work = || {
            let together = busy.fetch_add(1, SeqCst) + 1;
            std::thread::sleep(std::time::Duration::from_millis(1));
            busy.fetch_sub(1, SeqCst);
            Ok(together.max(threads()))
        };
        let most = with_threads(1, || map_waiting(4, |_| map_waiting(8, |_| at_work(|| at_work(work)))));
        assert_eq!(most.unwrap().concat(), [1; 32]);
    }
}
