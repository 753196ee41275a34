//! What a file keeps of its metadata, so that nothing is read or parsed twice in a row.

use std::any::{Any, TypeId};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use hashlink::LinkedHashMap;

use crate::Result;
use crate::runtime::{PerProcess, lock};

/// A cache behind a lock. A forked child starts with an empty one, since a thread of its parent may
/// have held the lock.
pub struct Guarded<T>(PerProcess<Mutex<T>>);

impl<T> Default for Guarded<T> {
    fn default() -> Self {
        Self(PerProcess::new())
    }
}

impl<T: Default> Guarded<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(self.0.get())
    }
}

/// Sets apart the failures that may pass, and so must not be remembered.
pub fn lasting<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.is_of_the_machine() => Err(error),
        result => Ok(result),
    }
}

/// A value that is loaded when first needed, and again after the file has changed.
pub struct Fresh<T>(Guarded<Option<(u64, Arc<T>)>>);

impl<T> Default for Fresh<T> {
    fn default() -> Self {
        Self(Guarded::default())
    }
}

impl<T> Fresh<T> {
    pub fn holding(generation: u64, value: Arc<T>) -> Self {
        let fresh = Self::default();
        *fresh.0.lock() = Some((generation, value));
        fresh
    }

    pub fn forget(&self) {
        self.0.lock().take();
    }

    /// The value, if it was loaded in this generation.
    pub fn peek(&self, generation: u64) -> Option<Arc<T>> {
        self.0.lock().as_ref().filter(|(loaded, _)| *loaded == generation).map(|(_, value)| value.clone())
    }

    /// `load` runs without the lock. Threads that race all get the value of the first to finish.
    pub fn get<V: Into<Arc<T>>>(&self, generation: u64, load: impl FnOnce() -> Result<V>) -> Result<Arc<T>> {
        if let Some(value) = self.peek(generation) {
            return Ok(value);
        }
        let value = load()?.into();
        let mut held = self.0.lock();
        held.take_if(|(loaded, _)| *loaded != generation);
        Ok(held.get_or_insert((generation, value)).1.clone())
    }
}

type Parsed = Arc<dyn Any + Send + Sync>;

/// Parsed structures by their type and place. The least recently used go first.
#[derive(Default)]
pub struct Structures {
    by_use: LinkedHashMap<(TypeId, Range<u64>), (Parsed, usize)>,
    bytes: usize,
}

impl Structures {
    const BUDGET: usize = 32 << 20;
    /// What an entry costs besides its contents.
    const OVERHEAD: usize = 256;

    pub fn get<T: Any + Send + Sync>(&mut self, place: Range<u64>) -> Option<Arc<T>> {
        self.by_use.to_back(&(TypeId::of::<T>(), place))?.0.clone().downcast().ok()
    }

    /// The newest entry stays even if it passes the budget alone.
    pub fn insert<T: Any + Send + Sync>(&mut self, place: Range<u64>, value: Arc<T>, bytes: usize) {
        let cost = bytes + Self::OVERHEAD;
        while self.bytes + cost > Self::BUDGET
            && let Some((_, (_, freed))) = self.by_use.pop_front()
        {
            self.bytes -= freed;
        }
        let replaced = self.by_use.insert((TypeId::of::<T>(), place), (value, cost));
        self.bytes = self.bytes + cost - replaced.map_or(0, |(_, freed)| freed);
    }
}
