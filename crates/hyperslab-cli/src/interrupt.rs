//! Ctrl-C. The first asks the work to stop, so that it removes what it had half written, and a second
//! ends the process at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::failure::{Failure, Result};

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Runs `work`. If a signal stops it, the process then dies of that signal, as a shell expects.
pub fn stopping_on_signals(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let received = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, STOP.clone())?;
        flag::register_usize(signal, received.clone(), signal as usize)?;
        flag::register(signal, STOP.clone())?;
    }
    let result = hyperslab::interruptible(is_requested, work);
    if is_requested() {
        low_level::emulate_default_handler(received.load(Ordering::SeqCst) as i32)?;
    }
    result
}

/// Fails once a signal has come. Long loops outside the engine call it.
pub fn check() -> Result<()> {
    if is_requested() { Err(Failure::error("interrupted")) } else { Ok(()) }
}

fn is_requested() -> bool {
    STOP.load(Ordering::SeqCst)
}
