//! Wakes one sleeping thread. The standard library's parking would do, but for macOS, where it does
//! not survive a fork.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;

#[derive(Default)]
pub struct Bell {
    state: Mutex<State>,
    ringing: Condvar,
}

#[derive(Default)]
struct State {
    has_rung: bool,
    is_awaited: bool,
}

impl Bell {
    /// Ends the present wait, or else the next. It makes a system call only in the first case.
    pub fn ring(&self) {
        let mut state = lock(&self.state);
        state.has_rung = true;
        let is_awaited = state.is_awaited;
        drop(state);
        if is_awaited {
            self.ringing.notify_one();
        }
    }

    pub fn wait(&self, timeout: Duration) {
        let mut state = lock(&self.state);
        state.is_awaited = true;
        let woken = self.ringing.wait_timeout_while(state, timeout, |state| !state.has_rung);
        *woken.unwrap_or_else(PoisonError::into_inner).0 = State::default();
    }
}
