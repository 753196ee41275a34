//! Decoded chunks and shard tables that a later read may want again.
//!
//! One budget covers the process, so that a thousand open files need no more than one. Each entry
//! belongs to an open handle, and goes when the handle does.

use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use hashlink::LinkedHashMap;
use smallvec::SmallVec;

use super::settings::cache_size;
use super::{PerProcess, lock};

/// The array's identity, then the coordinates of the chunk at each level of sharding.
pub type Key = SmallVec<[u64; 8]>;

type Value = Arc<dyn Any + Send + Sync>;

/// What an entry costs besides its contents.
const OVERHEAD: usize = 256;

static CACHE: PerProcess<Mutex<Entries>> = PerProcess::new();

#[derive(Default)]
struct Entries {
    /// From the least to the most recently used.
    by_use: LinkedHashMap<(u64, Key), (Value, usize)>,
    bytes: usize,
}

/// One handle's share of the cache.
pub struct Cache {
    owner: u64,
    keeps: bool,
    keeps_chunks: bool,
    has_entries: AtomicBool,
}

impl Default for Cache {
    fn default() -> Self {
        static NEXT_OWNER: AtomicU64 = AtomicU64::new(0);
        Self {
            owner: NEXT_OWNER.fetch_add(1, Ordering::Relaxed),
            keeps: true,
            keeps_chunks: true,
            has_entries: AtomicBool::new(false),
        }
    }
}

impl Cache {
    /// Keeps nothing, for work that has a memory budget of its own.
    pub fn none() -> Self {
        Self { owner: u64::MAX, keeps: false, keeps_chunks: false, has_entries: AtomicBool::new(false) }
    }

    /// Keeps the tables of shards alone, for work that needs each chunk once.
    pub fn for_tables() -> Self {
        let mut cache = Self::default();
        cache.keeps_chunks = false;
        cache
    }

    pub fn budget_for_chunks(&self) -> usize {
        if self.keeps_chunks { self.budget() } else { 0 }
    }

    pub fn budget(&self) -> usize {
        if self.keeps { cache_size() } else { 0 }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_entries.load(Ordering::Relaxed)
    }

    pub fn get<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        if self.is_empty() {
            return None;
        }
        let value = lock(CACHE.get()).by_use.to_back(&(self.owner, key.clone()))?.0.clone();
        value.downcast().ok()
    }

    pub fn insert<T: Any + Send + Sync>(&self, key: Key, value: Arc<T>, bytes: usize) {
        let (cost, budget) = (bytes.saturating_add(OVERHEAD), self.budget());
        if cost > budget {
            return;
        }
        self.has_entries.store(true, Ordering::Relaxed);
        // Declared first, so that it is freed after the lock is released.
        let mut evicted = Vec::new();
        let mut entries = lock(CACHE.get());
        let mut leaving = entries.by_use.insert((self.owner, key), (value, cost));
        entries.bytes += cost;
        loop {
            if let Some((value, cost)) = leaving {
                entries.bytes -= cost;
                evicted.push(value);
            }
            if entries.bytes <= budget {
                return;
            }
            leaving = entries.by_use.pop_front().map(|(_, entry)| entry);
        }
    }

    pub fn clear(&self) {
        if !self.has_entries.swap(false, Ordering::Relaxed) {
            return;
        }
        let mut evicted = Vec::new();
        let mut entries = lock(CACHE.get());
        entries.by_use.retain(|(owner, _), entry| {
            if *owner == self.owner {
                evicted.push(entry.clone());
            }
            *owner != self.owner
        });
        entries.bytes -= evicted.iter().map(|(_, cost)| cost).sum::<usize>();
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.clear();
    }
}
