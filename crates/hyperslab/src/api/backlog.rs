//! The partly written chunks that a new dataset holds back, within the size of the cache.
//!
//! Nobody else sees such a dataset before it is closed, so only its own reads must wait for them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::Held;
use crate::format::ArrayNode;
use crate::{Result, runtime};

/// By the path of the array.
#[derive(Default)]
pub struct Backlog(HashMap<String, (Arc<dyn ArrayNode>, Held)>);

impl Backlog {
    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Lends a write the chunks of its array. Once they are too many, all are stored.
    pub fn holding(
        &mut self,
        path: &str,
        node: &Arc<dyn ArrayNode>,
        write: impl FnOnce(&Held) -> Result<()>,
    ) -> Result<()> {
        let (path, mut entry) =
            self.0.remove_entry(path).unwrap_or_else(|| (path.to_owned(), (node.clone(), Held::default())));
        let others: usize = self.0.values().map(|(_, held)| held.bytes()).sum();
        entry.1.set_room(runtime::cache_size().saturating_sub(others));
        let (written, overflowed) = (write(&entry.1), entry.1.has_overflowed());
        if entry.1.bytes() > 0 {
            self.0.insert(path, entry);
        }
        written.and_then(|()| if overflowed { self.store_all() } else { Ok(()) })
    }

    pub fn store(&mut self, path: &str) -> Result<()> {
        let Some((node, held)) = self.0.get(path) else { return Ok(()) };
        // The sink comes first, since it may bring the array up to its dimensions.
        let stored = node.sink().and_then(|sink| held.release(&*node.stored()?, &sink));
        stored.map_err(|error| error.in_object(path))?;
        self.0.remove(path);
        Ok(())
    }

    pub fn store_all(&mut self) -> Result<()> {
        let mut paths: Vec<_> = self.0.keys().cloned().collect();
        paths.sort_unstable();
        paths.iter().try_for_each(|path| self.store(path))
    }
}
