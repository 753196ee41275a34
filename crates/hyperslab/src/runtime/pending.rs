//! A result that may be on its way.

use crate::Result;

/// Work that was started in the background, or is put off until it is waited for. Dropping it
/// cancels the work.
pub struct Pending<T>(Box<dyn FnOnce() -> Result<T> + Send>);

impl<T> Pending<T> {
    /// `wait` blocks until the result is there. If that can take long, it calls `check_interrupt`
    /// every `POLL_INTERVAL`.
    pub fn new(wait: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        Self(Box::new(wait))
    }

    pub fn wait(self) -> Result<T> {
        (self.0)()
    }
}
