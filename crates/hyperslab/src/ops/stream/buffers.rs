//! Memory that one block after another is read into, so that its pages are faulted in once.

use std::sync::{Arc, Mutex};

use crate::Result;
use crate::engine;
use crate::layout::Stored;
use crate::model::{Buffer, Region, Values, byte_count};
use crate::runtime::cache::Cache;
use crate::runtime::lock;

const WORTH_REUSE: u64 = 2 << 20;
/// Allocators hand memory of this size back to the system at once, and untouched pages cost nothing.
const SMALLEST_BUFFER: u64 = 32 << 20;

#[derive(Clone, Default)]
pub struct BlockBuffers {
    bytes: u64,
    spare: Arc<Mutex<Vec<Buffer>>>,
}

/// The front of a buffer, which is spare again when the values in it are dropped.
struct Taken {
    buffer: Buffer,
    len: usize,
    spare: Arc<Mutex<Vec<Buffer>>>,
}

impl BlockBuffers {
    /// For blocks of at most so many bytes.
    pub fn holding(bytes: u64) -> Self {
        Self { bytes, spare: Arc::default() }
    }

    /// Reads past the chunk cache, which would not keep to the budget.
    pub fn read(&self, stored: &Stored, region: &Region) -> Result<Values> {
        if self.bytes < WORTH_REUSE || stored.dtype.is_variable() {
            return engine::read_values(stored, region, &Cache::none());
        }
        let spare = lock(&self.spare).pop();
        let buffer =
            spare.map_or_else(|| Buffer::zeroed(byte_count(&[self.bytes.max(SMALLEST_BUFFER)], 1)?), Ok)?;
        let len = byte_count(&region.shape, stored.dtype.size())?;
        let mut taken = Taken { buffer, len, spare: self.spare.clone() };
        engine::read_into(stored, region, &Cache::none(), None, &mut taken.buffer[..len])?;
        Values::from_bytes(stored.dtype.clone(), &region.shape, taken)
    }
}

impl AsRef<[u8]> for Taken {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        lock(&self.spare).push(std::mem::take(&mut self.buffer));
    }
}
