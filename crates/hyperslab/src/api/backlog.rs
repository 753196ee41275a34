//! The partly written chunks that a new dataset holds back, within the size of the cache.
//!
//! Nobody else sees such a dataset before it is closed, so only its own reads must wait for them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::Held;
use crate::format::ArrayNode;
use crate::{Result, runtime};

#[derive(Default)]
pub struct Backlog {
    by_path: HashMap<String, (Arc<dyn ArrayNode>, Held)>,
    bytes: usize,
    /// A path may not be the only way to its array any more, so nothing is held.
    is_stopped: bool,
}

impl Backlog {
    pub fn has(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }

    /// Lends a write the chunks of its array. Once they are too many, all are stored.
    pub fn holding(
        &mut self,
        path: &str,
        node: &Arc<dyn ArrayNode>,
        write: impl FnOnce(&Held) -> Result<()>,
    ) -> Result<()> {
        if self.is_stopped {
            return write(&Held::piecemeal());
        }
        let (path, mut entry) = self
            .by_path
            .remove_entry(path)
            .unwrap_or_else(|| (path.to_owned(), (node.clone(), Held::piecemeal())));
        self.bytes -= entry.1.bytes();
        entry.1.set_room(runtime::cache_size().saturating_sub(self.bytes));
        let (written, overflowed) = (write(&entry.1), entry.1.has_overflowed());
        if entry.1.bytes() > 0 {
            self.bytes += entry.1.bytes();
            self.by_path.insert(path, entry);
        }
        written.and_then(|()| if overflowed { self.store_all() } else { Ok(()) })
    }

    pub fn store(&mut self, path: &str) -> Result<()> {
        let Some((node, held)) = self.by_path.get(path) else { return Ok(()) };
        let before = held.bytes();
        // The sink comes first, since it may bring the array up to its dimensions.
        let stored = node.sink().and_then(|sink| held.release(&*node.stored()?, &sink));
        self.bytes -= before - held.bytes();
        stored.map_err(|error| error.in_object(path))?;
        self.by_path.remove(path);
        Ok(())
    }

    /// Stores all, and holds nothing from now on.
    pub fn stop(&mut self) -> Result<()> {
        self.is_stopped = true;
        self.store_all()
    }

    pub fn store_all(&mut self) -> Result<()> {
        let mut paths: Vec<_> = self.by_path.keys().cloned().collect();
        paths.sort_unstable();
        paths.iter().try_for_each(|path| self.store(path))
    }
}
