//! Notes: what was approximated, assumed, dropped or changed on the user's behalf.
//!
//! Any code, on any thread that works for a call, gives one with `note!`. They are kept until the
//! call ends, so that the caller's code never runs while a lock is held.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Mutex};

use indexmap::IndexSet;

use super::lock;

/// Something that was approximated, assumed, dropped or changed. It names its object, and says how
/// to choose otherwise. [`with_notes`] has an example.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note(String);

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where the notes of one call are kept.
pub(super) type Notebook = Option<Arc<Mutex<IndexSet<Note>>>>;

thread_local! {
    static NOTEBOOK: RefCell<Notebook> = const { RefCell::new(None) };
}

/// Runs `work`, and then gives `on_note` each note of the calls in it, once and in order. An exact,
/// ordinary call has none. Outside `with_notes`, notes are warnings of the `log` crate.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let read = || array.decoded()?.read::<f32>(&"0, 0, :3".parse()?);
/// let values = hyperslab::with_notes(|note| eprintln!("note: {note}"), read)?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
pub fn with_notes<T>(on_note: impl FnMut(Note), work: impl FnOnce() -> T) -> T {
    let notebook = Arc::default();
    let result = sharing_notebook(Some(Arc::clone(&notebook)), work);
    let notes = std::mem::take(&mut *lock(&notebook));
    notes.into_iter().for_each(on_note);
    result
}

/// Gives a note to the present call. `note!` is the way to call it.
pub fn give_note(text: String) {
    match notebook() {
        Some(notebook) => _ = lock(&notebook).insert(Note(text)),
        None => log::warn!("{text}"),
    }
}

pub(super) fn notebook() -> Notebook {
    NOTEBOOK.with_borrow(Clone::clone)
}

/// Runs `work` on behalf of the call whose notebook this is.
pub(super) fn sharing_notebook<T>(notebook: Notebook, work: impl FnOnce() -> T) -> T {
    struct Restore(Notebook);
    impl Drop for Restore {
        fn drop(&mut self) {
            NOTEBOOK.set(self.0.take());
        }
    }
    let _restore = Restore(NOTEBOOK.replace(notebook));
    work()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notes_of_all_workers_reach_the_caller_once() {
        let mut notes = Vec::new();
        let task = |n| {
            note!("/t", "remainder {}", n % 2);
            Ok(())
        };
        with_notes(|note| notes.push(note.to_string()), || crate::runtime::for_each(1000, task)).unwrap();
        notes.sort();
        assert_eq!(notes, ["/t: remainder 0", "/t: remainder 1"]);
    }
}
