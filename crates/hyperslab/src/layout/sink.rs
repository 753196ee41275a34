//! How a format takes writes. The engine reads, modifies and encodes; a format only places bytes,
//! in an order that survives a kill at any moment.

use std::sync::Arc;

use crate::Result;
use crate::store::Blob;

/// Where the engine sends one write. No other read or write of the dataset runs meanwhile.
pub enum Sink {
    /// For an array that is one chunk without filters, and has its space.
    InPlace(Arc<dyn InPlaceSink>),
    /// For whole chunks.
    Chunks(Arc<dyn ChunkSink>),
}

pub trait InPlaceSink: Send + Sync {
    /// Overwrites whole elements, at `offset` bytes from the start of the array's blob. Several
    /// threads call it at once, for ranges that do not overlap.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Ends the write.
    fn commit(&self) -> Result<()> {
        Ok(())
    }
}

pub trait ChunkSink: Send + Sync {
    /// Stores the chunk or shard at `coords`, with every filter applied. Several threads call it
    /// at once, in any order, once for each chunk, while others locate and read the old versions
    /// of other chunks.
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()>;

    /// Offers a chunk of plain elements before its filters, of which this write sets `count` and
    /// later ones may set more. A format that takes it stores it so, and applies the filters itself
    /// once it is complete. Otherwise the chunk is [`put`](Self::put).
    fn put_unfinished(&self, _coords: &[u64], _elements: &[u8], _count: u64) -> Result<bool> {
        Ok(false)
    }

    /// Where a chunk lies that is unfinished, so that `count` of its elements are set in place.
    fn resume(&self, _coords: &[u64], _count: u64) -> Option<(Blob, Box<dyn InPlaceSink + '_>)> {
        None
    }

    /// Ends the write, after which the index finds every chunk that was put. It is not called
    /// after a failure: the sink is dropped, and each chunk must then be old or new.
    fn commit(&self) -> Result<()>;
}
