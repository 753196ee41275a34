//! Calls into the engine. They run without the GIL, and Ctrl-C interrupts them.
//!
//! Whatever may take one of the engine's locks must go through [`engine`], however quick it is. The
//! thread that holds the lock may need the GIL, to read a file object or to look for signals.

use std::cell::{Cell, RefCell};

use pyo3::prelude::*;

use crate::error::OrRaise;

thread_local! {
    /// The process in which this thread was found not to be the one that runs signal handlers. In a
    /// child that it forks, it is.
    static NOT_MAIN_IN: Cell<Option<u32>> = const { Cell::new(None) };
    /// What Python raised during the present call, such as `KeyboardInterrupt`.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` without the GIL, warns of its notes, and raises its error.
pub fn engine<T: Send>(py: Python<'_>, work: impl FnOnce() -> hyperslab::Result<T> + Send) -> PyResult<T> {
    let mut notes = Vec::new();
    let result = py.detach(|| {
        hyperslab::with_notes(|note| notes.push(note), || hyperslab::interruptible(should_stop, work))
    });
    let value = RAISED.take().map_or_else(|| result.or_raise(py), Err)?;
    for note in notes {
        if let Err(raised) = py.import("hyperslab._notes")?.call_method1("give", (note.to_string(),)) {
            // A filter made the warning an error. Dropping the value may take the engine's locks.
            py.detach(|| drop(value));
            return Err(raised);
        }
    }
    Ok(value)
}

/// Makes the present call to [`engine`] on this thread raise `error`.
pub fn raise_afterwards(error: PyErr) {
    RAISED.set(Some(error));
}

fn should_stop() -> bool {
    if RAISED.with_borrow(Option::is_some) {
        return true;
    }
    let process = Some(std::process::id());
    if NOT_MAIN_IN.get() == process {
        return false;
    }
    let checked = Python::try_attach(|py| {
        let threading = py.import("threading")?;
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        NOT_MAIN_IN.set(if main.eq(threading.call_method0("get_ident")?)? { None } else { process });
        py.check_signals()
    });
    checked.and_then(Result::err).map(raise_afterwards).is_some()
}
