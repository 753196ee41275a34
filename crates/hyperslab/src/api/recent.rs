//! Keeps the memory of thousands of open files small: only the few visited last hold parsed metadata.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use super::Handle;
use crate::format::Node;
use crate::runtime::{PerProcess, lock};

/// Up to so many files that are open as one, all keep their metadata, which makes them quicker.
const MOST_UNMANAGED: usize = 512;
/// More than are read at once.
const MOST_RECENT: usize = 128;

static RECENT: PerProcess<Mutex<VecDeque<Weak<Handle>>>> = PerProcess::new();

/// Notes a visit to one of `count` files that are open as one.
pub fn note_visit(file: &Arc<Handle>, count: usize) {
    if count <= MOST_UNMANAGED {
        return;
    }
    let mut recent = lock(RECENT.get());
    if recent.back().is_none_or(|last| last.as_ptr() != Arc::as_ptr(file)) {
        recent.push_back(Arc::downgrade(file));
    }
    let oldest = if recent.len() > MOST_RECENT { recent.pop_front() } else { None };
    drop(recent);
    if let Some(file) = oldest.as_ref().and_then(Weak::upgrade) {
        file.shed_caches();
    }
}

impl Handle {
    pub(crate) fn shed_caches(&self) {
        if let Node::Group(root) = &self.opened.root {
            root.shed_members();
        }
        self.opened.container.shed_caches();
    }
}
