//! Where a read starts: the result is allocated, and its window goes to the array's layout.

use std::sync::Mutex;

use super::chunks;
use super::mosaic::{self, Nesting};
use crate::kernel::Window;
use crate::layout::{Layout, Repr, Stored};
use crate::model::{Buffer, Region, Values, byte_count};
use crate::runtime::cache::Cache;
use crate::{ErrorKind, Result};

/// What the steps of one read share.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub cache: &'a Cache,
    /// The contents of the result's variable-length elements.
    pub heap: &'a Mutex<Vec<u8>>,
    pub nesting: Nesting,
}

/// Reads a region into new memory.
pub fn read_values(stored: &Stored, region: &Region, cache: &Cache) -> Result<Values> {
    with_fresh_tables(cache, || read_nested(stored, region, cache, Nesting::default()))
}

/// Reads all of a small array that describes others, past the cache.
pub fn read_whole(stored: &Stored) -> Result<Values> {
    let picks = stored.shape.iter().map(|&length| crate::model::Pick::span(0, length)).collect();
    read_values(stored, &crate::model::Region::outer(picks), &Cache::none())
}

/// Reads a region of elements without variable-length parts into `out`.
pub fn read_into(stored: &Stored, region: &Region, cache: &Cache, out: &mut [u8]) -> Result<()> {
    if needs_conversion(stored) {
        Window::new(out, stored.dtype.size(), region)?;
        out.copy_from_slice(read_values(stored, region, cache)?.bytes());
        return Ok(());
    }
    with_fresh_tables(cache, || {
        let window = Window::new(out, stored.dtype.size(), region)?;
        read_window(stored, window, Reading { cache, heap: &Mutex::default(), nesting: Nesting::default() })
    })
}

/// A shard may have been rewritten since an earlier read kept its table. The read then starts over.
fn with_fresh_tables<T>(cache: &Cache, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    let had_entries = !cache.is_empty();
    match read() {
        Err(error) if error.kind() == ErrorKind::Changed => {
            cache.clear();
            if had_entries { read() } else { Err(error) }
        }
        result => result,
    }
}

pub fn read_nested(stored: &Stored, region: &Region, cache: &Cache, nesting: Nesting) -> Result<Values> {
    let size = if needs_conversion(stored) { stored.element_size() } else { stored.dtype.size() };
    let mut elements = Buffer::zeroed(byte_count(&region.shape, size)?)?;
    let heap = Mutex::default();
    if !elements.is_empty() {
        read_window(
            stored,
            Window::new(&mut elements, size, region)?,
            Reading { cache, heap: &heap, nesting },
        )?;
    }
    if needs_conversion(stored) {
        return stored.repr.load(&stored.dtype, &region.shape, &elements);
    }
    Values::from_parts(stored.dtype.clone(), &region.shape, elements, heap.into_inner().unwrap_or_default())
}

/// Whether [`read_window`] gives stored elements, and not yet those of a result.
pub fn needs_conversion(stored: &Stored) -> bool {
    matches!((&stored.repr, &stored.layout), (Repr::Converted(_), Layout::Chunks { .. }))
}

pub fn read_window(stored: &Stored, window: Window, reading: Reading) -> Result<()> {
    match &stored.layout {
        _ if window.part().is_empty() => Ok(()),
        Layout::Chunks { grid, index, encoding } => {
            chunks::read(stored, grid, &**index, encoding, window, reading)
        }
        Layout::Mosaic(pieces) => mosaic::read(stored, &**pieces, window, reading),
    }
}
