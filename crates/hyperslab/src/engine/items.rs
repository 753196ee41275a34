//! Chunks of strings, framed as `Body::Items` describes.

use std::sync::Mutex;

use crate::Result;
use crate::codec::Pipeline;
use crate::kernel::Window;
use crate::layout::Order;
use crate::limits::MAX_CHUNK_BYTES;
use crate::model::Slot;
use crate::plan::strides;
use crate::runtime::lock;
use crate::store::Cursor;

/// Gathers the items of one stored chunk, appending their contents to `heap`.
pub fn read(
    stored: &[u8],
    filters: &Pipeline,
    order: &Order,
    shape: &[u64],
    window: Window,
    heap: &Mutex<Vec<u8>>,
) -> Result<()> {
    let (strides, count) = strides(shape, order, 1)?;
    let decoded = decode(stored, filters)?;
    let items = split(&decoded, count)?;
    let mut heap = lock(heap);
    let mut strip = window.strip(&strides);
    strip.for_each_element(1, |n, slot| slot.copy_from_slice(&Slot::push(&mut heap, items[n]).to_bytes()));
    Ok(())
}

/// Undoes the filters of a chunk whose size is not known in advance.
pub fn decode(stored: &[u8], filters: &Pipeline) -> Result<Vec<u8>> {
    filters.decode_unsized(stored, usize::try_from(MAX_CHUNK_BYTES).unwrap_or(usize::MAX))
}

pub fn split(decoded: &[u8], expected: u64) -> Result<Vec<&[u8]>> {
    let mut cursor = Cursor::new(decoded, 0);
    let count = cursor.u32_le()?;
    ensure!(u64::from(count) == expected, Corrupt, "it has {count} items, and should have {expected}");
    let item = |_| {
        let len = cursor.u32_le()?;
        cursor.take(len as usize)
    };
    (0..count).map(item).collect()
}
