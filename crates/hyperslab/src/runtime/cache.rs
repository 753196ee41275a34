//! Decoded chunks and shard tables that a later read may want again.
//!
//! One budget covers the process, so that a thousand open files need no more than one. Each entry
//! belongs to an open handle, and goes when the handle does. Entries are spread over stripes with
//! a lock each, so that many threads seldom meet.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use hashlink::LinkedHashMap;
use smallvec::SmallVec;

use super::settings::cache_size;
use super::{PerProcess, lock};

/// The array's identity, then the coordinates of the chunk at each level of sharding.
pub type Key = SmallVec<[u64; 8]>;

/// What an entry costs besides its contents.
const OVERHEAD: usize = 384;
/// A handle has a bit for each.
const STRIPES: usize = u32::BITS as usize;

static CACHE: PerProcess<Stripes> = PerProcess::new();

#[derive(Default)]
struct Stripes {
    each: [Stripe; STRIPES],
    bytes: AtomicUsize,
    /// Counts insertions. An entry's age is read from it, which lookups can do without contention.
    clock: AtomicU64,
}

/// Aligned so that two stripes share no cache line.
#[derive(Default)]
#[repr(align(128))]
struct Stripe {
    entries: Mutex<Entries>,
    /// When its least recently used entry was used, or 0 if it is empty.
    oldest: AtomicU64,
}

#[derive(Default)]
struct Entries {
    /// From the least to the most recently used.
    by_use: LinkedHashMap<(u64, Key), Cached>,
    by_owner: HashMap<u64, HashSet<Key>>,
}

struct Cached {
    value: Arc<dyn Any + Send + Sync>,
    cost: usize,
    used: u64,
}

impl Stripe {
    /// What `change` returns is dropped after the lock is released, since freeing chunks takes time.
    fn with<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        let mut entries = lock(&self.entries);
        let result = change(&mut entries);
        self.oldest.store(entries.by_use.front().map_or(0, |(_, cached)| cached.used), Relaxed);
        result
    }
}

impl Entries {
    fn remove_oldest(&mut self) -> Option<Cached> {
        let ((owner, key), cached) = self.by_use.pop_front()?;
        if let Some(keys) = self.by_owner.get_mut(&owner) {
            keys.remove(&key);
        }
        Some(cached)
    }
}

impl Stripes {
    fn forget(&self, removed: impl IntoIterator<Item = Cached>) {
        self.bytes.fetch_sub(removed.into_iter().map(|cached| cached.cost).sum(), Relaxed);
    }

    /// Drops the least recently used entries of all stripes.
    fn shrink_to(&self, budget: usize) {
        while self.bytes.load(Relaxed) > budget {
            let ages = self.each.iter().map(|stripe| (stripe.oldest.load(Relaxed), stripe));
            let Some((_, stripe)) = ages.filter(|&(used, _)| used > 0).min_by_key(|&(used, _)| used) else {
                return;
            };
            self.forget(stripe.with(Entries::remove_oldest));
        }
    }
}

/// One handle's share of the cache.
pub struct Cache {
    owner: u64,
    keeps: bool,
    keeps_chunks: bool,
    /// A bit for each stripe that may have entries of this handle.
    stripes: AtomicU32,
}

impl Default for Cache {
    fn default() -> Self {
        static NEXT_OWNER: AtomicU64 = AtomicU64::new(0);
        Self {
            owner: NEXT_OWNER.fetch_add(1, Relaxed),
            keeps: true,
            keeps_chunks: true,
            stripes: AtomicU32::new(0),
        }
    }
}

impl Cache {
    /// Keeps nothing, for work that has a memory budget of its own.
    pub fn none() -> Self {
        Self { owner: u64::MAX, keeps: false, keeps_chunks: false, stripes: AtomicU32::new(0) }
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
        self.stripes.load(Relaxed) == 0
    }

    pub fn get<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        let stripe = stripe_of(key);
        if self.stripes.load(Relaxed) >> stripe & 1 == 0 {
            return None;
        }
        let all = CACHE.get();
        let value = all.each[stripe].with(|entries| {
            let cached = entries.by_use.to_back(&(self.owner, key.clone()))?;
            cached.used = all.clock.load(Relaxed) + 1;
            Some(cached.value.clone())
        });
        value?.downcast().ok()
    }

    pub fn insert(&self, key: Key, value: Arc<dyn Any + Send + Sync>, bytes: usize) {
        let (cost, budget) = (bytes.saturating_add(OVERHEAD), self.budget());
        if cost > budget {
            return;
        }
        let (all, stripe) = (CACHE.get(), stripe_of(&key));
        // Lookups stamp the odd times between those of insertions.
        let cached = Cached { value, cost, used: all.clock.fetch_add(2, Relaxed) + 2 };
        all.bytes.fetch_add(cost, Relaxed);
        all.forget(all.each[stripe].with(|entries| {
            self.stripes.fetch_or(1 << stripe, Relaxed);
            entries.by_owner.entry(self.owner).or_default().insert(key.clone());
            entries.by_use.insert((self.owner, key), cached)
        }));
        all.shrink_to(budget);
    }

    /// It looks at no entry of another handle.
    pub fn clear(&self) {
        let used = self.stripes.swap(0, Relaxed);
        for stripe in (0..STRIPES).filter(|stripe| used >> stripe & 1 == 1) {
            let all = CACHE.get();
            all.forget(all.each[stripe].with(|entries| {
                let keys = entries.by_owner.remove(&self.owner).unwrap_or_default();
                keys.into_iter()
                    .filter_map(|key| entries.by_use.remove(&(self.owner, key)))
                    .collect::<Vec<_>>()
            }));
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Multiplying by the golden ratio sends neighbouring chunks to different stripes.
fn stripe_of(key: &Key) -> usize {
    let mixed = key
        .iter()
        .fold(0u64, |hash, &part| (hash.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (mixed >> (u64::BITS - STRIPES.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clearing_one_handle_frees_its_entries_and_leaves_the_others() {
        let (ours, theirs, value) = (Cache::default(), Cache::default(), Arc::new(7));
        let keys: Vec<_> = (0..200).map(|n| Key::from_slice(&[1, n / 10, n % 10])).collect();
        for key in &keys {
            ours.insert(key.clone(), value.clone(), 0);
            theirs.insert(key.clone(), Arc::new(8), 0);
        }
        assert!(ours.stripes.load(Relaxed).count_ones() > 24, "neighbours spread over the stripes");
        ours.clear();
        assert_eq!(Arc::strong_count(&value), 1);
        assert!(
            keys.iter().all(|key| ours.get::<i32>(key).is_none() && theirs.get::<i32>(key) == Some(8.into()))
        );
    }
}
