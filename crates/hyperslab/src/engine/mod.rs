//! The one read engine and the one write engine.
//!
//! A read goes: plan, locate, fetch, decode, gather. A write goes: plan, read what it covers only
//! in part, scatter, encode, put. Formats appear only as a `Stored` and a `Sink`.

mod copy;
mod explain;
mod fetch;
mod gather;
mod held;
mod in_place;
mod items;
mod margin;
mod mosaic;
mod plain;
mod read;
mod shard;
mod spare;
mod table;
#[cfg(test)]
mod tests;
mod walk;
mod write;

pub use copy::copy_stored;
pub use explain::{Plan, explain};
pub use held::Held;
pub use margin::clear_margins;
pub use mosaic::piece_starts;
pub use read::{read_into, read_values, read_whole};
pub use walk::{Consumer, GridWalk, Walk, for_each_chunk};
pub use write::write;

use crate::Result;
use crate::layout::Stored;
use crate::limits::MAX_CHUNK_BYTES;

/// The fill value as one stored element.
pub fn stored_fill(stored: &Stored) -> Result<Vec<u8>> {
    let (size, given) = (stored.element_size(), stored.fill.len());
    ensure!(given == 0 || given == size, Corrupt, "the fill value has {given} bytes, and an element {size}");
    if given == 0 { crate::model::zeroed_vec(size) } else { Ok(stored.fill.to_vec()) }
}

/// The size of a chunk that is about to be held in memory.
fn chunk_len(bytes: u64) -> Result<usize> {
    let len = usize::try_from(bytes).ok().filter(|_| bytes <= MAX_CHUNK_BYTES);
    len.ok_or_else(|| error!(Limit, "a chunk of {bytes} bytes passes the limit of {MAX_CHUNK_BYTES}"))
}
