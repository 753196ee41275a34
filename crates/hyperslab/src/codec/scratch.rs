//! Buffers that each thread keeps between chunks, so that a chunk costs no allocation, page fault
//! or zero-filling.

use std::cell::RefCell;
use std::mem;
use std::ops::{Deref, DerefMut};

use crate::Result;

/// A larger buffer goes back to the system after use.
const LARGEST_KEPT: usize = 32 << 20;
/// As many as the longest chain of filters has in use at once.
const MOST_KEPT: usize = 6;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Zeroed pages cost nothing until they are written, so a generous `count` is cheap.
pub fn zeroed<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| error!(Limit, "a chunk does not fit in memory"))
}

/// Borrowed bytes with stale contents.
#[derive(Default)]
pub struct Scratch {
    buffer: Vec<u8>,
    length: usize,
}

impl Scratch {
    pub fn new(length: usize) -> Result<Self> {
        let mut buffer = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if buffer.capacity() < length {
            buffer = zeroed(length)?;
        } else if buffer.len() < length {
            buffer.resize(length, 0);
        }
        Ok(Self { buffer, length })
    }

    /// The bytes that `fill` leaves in a vector whose contents it replaces.
    pub fn filled_by(fill: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Self> {
        let mut scratch = Self::new(0)?;
        fill(&mut scratch.buffer)?;
        scratch.length = scratch.buffer.len();
        Ok(scratch)
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl From<Vec<u8>> for Scratch {
    fn from(buffer: Vec<u8>) -> Self {
        Self { length: buffer.len(), buffer }
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl AsRef<[u8]> for Scratch {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.length]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if (1..=LARGEST_KEPT).contains(&self.buffer.capacity()) {
            SPARE.with_borrow_mut(|spare| {
                if spare.len() < MOST_KEPT {
                    spare.push(mem::take(&mut self.buffer));
                }
            });
        }
    }
}
