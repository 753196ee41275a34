//! Where a read starts: the result is allocated, and a walk gathers into its window.

use super::gather::Gather;
use super::mosaic::Nesting;
use super::walk::Walk;
use crate::kernel::{Conversion, Form, Window};
use crate::layout::{Layout, Repr, Stored};
use crate::model::{Buffer, Pick, Region, Values, byte_count};
use crate::runtime::cache::Cache;
use crate::{ErrorKind, Result};

/// Reads a region into new memory.
pub fn read_values(stored: &Stored, region: &Region, cache: &Cache) -> Result<Values> {
    with_fresh_tables(cache, || read_nested(stored, region, cache, Nesting::default()))
}

/// Reads all of a small array that describes others, past the cache.
pub fn read_whole(stored: &Stored) -> Result<Values> {
    let picks = stored.shape.iter().map(|&length| Pick::span(0, length)).collect();
    read_values(stored, &Region::outer(picks), &Cache::none())
}

/// Reads a region of elements without variable-length parts into `out`, through `conversion`.
pub fn read_into(
    stored: &Stored,
    region: &Region,
    cache: &Cache,
    conversion: Option<&dyn Conversion>,
    out: &mut [u8],
) -> Result<()> {
    let size = conversion.map_or(stored.dtype.size(), |conversion| conversion.sizes().1);
    with_fresh_tables(cache, || {
        let window = Window::new(out, size, region, conversion)?;
        if !needs_conversion(stored) {
            return gather(stored, window, cache, Nesting::default()).map(drop);
        }
        let values = read_nested(stored, region, cache, Nesting::default())?;
        if !values.is_empty() {
            let flat = Region::outer(vec![Pick::span(0, values.len() as u64)]);
            Window::new(out, size, &flat, conversion)?.dense_strip().gather(
                values.bytes(),
                0,
                Form::elements(1),
            );
        }
        Ok(())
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
    let mut heap = Vec::new();
    if !elements.is_empty() {
        heap = gather(stored, Window::new(&mut elements, size, region, None)?, cache, nesting)?;
    }
    if needs_conversion(stored) {
        return stored.repr.load(&stored.dtype, &region.shape, &elements);
    }
    Values::from_parts(stored.dtype.clone(), &region.shape, elements, heap)
}

/// Whether a walk gathers stored elements, and not yet those of a result.
pub fn needs_conversion(stored: &Stored) -> bool {
    matches!((&stored.repr, &stored.layout), (Repr::Converted(_), Layout::Chunks { .. }))
}

/// Fills a window, and returns the contents of its variable-length elements.
fn gather(stored: &Stored, window: Window, cache: &Cache, nesting: Nesting) -> Result<Vec<u8>> {
    let gather = Gather::default();
    Walk { consumer: &gather, cache, nesting, is_parallel: true }.array(stored, window)?;
    Ok(gather.heap.into_inner().unwrap_or_default())
}
