//! The seam between formats and the engine.
//!
//! A format describes an array as a [`Stored`]: how an element is represented, and where chunks
//! lie. It takes writes through a [`Sink`]. The engine does everything that touches elements.

mod encoding;
mod grid;
mod mosaic;
mod repr;
mod sink;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
pub use encoding::{Body, Encoding, Order, Shard, join_items};
pub use grid::{Chunk, ChunkCoords, ChunkIndex, Edges, Grid};
pub use mosaic::{Comb, Mosaic, Piece, Pieces, Transform};
pub use repr::{ByteOrder, Convert, Repr, copy_words};
pub use sink::{ChunkSink, InPlaceSink, Sink};

use crate::Result;
use crate::model::DataType;
use crate::store::Blob;

/// How an array is stored. Decoded chunks are cached by its identity, so a format keeps and hands
/// out the same `Arc<Stored>` until the array is resized or moved.
pub struct Stored {
    pub shape: Vec<u64>,
    pub dtype: DataType,
    pub repr: Repr,
    /// What unwritten elements hold: one element as `repr` stores it, or the contents of one item
    /// under [`Body::Items`]. Empty means zeros.
    pub fill: Bytes,
    pub layout: Layout,
    id: u64,
}

/// Where the elements of an array are.
#[derive(Clone)]
pub enum Layout {
    /// Chunks on a grid. A chunk is stored whole, even where it passes the array's edge.
    Chunks { grid: Grid, index: Arc<dyn ChunkIndex>, encoding: Encoding },
    /// Parts of other arrays. Gaps hold the fill value.
    Mosaic(Arc<dyn Mosaic>),
}

impl Stored {
    pub fn new(shape: Vec<u64>, dtype: DataType, repr: Repr, fill: Bytes, layout: Layout) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { shape, dtype, repr, fill, layout, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) }
    }

    /// Tells this description from every other in the process.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The bytes that one element takes in a decoded chunk.
    pub fn element_size(&self) -> usize {
        self.repr.stored_size(&self.dtype)
    }

    /// Whether stored elements point to contents that no two of them may share, as in HDF5's heap.
    pub fn owns_contents(&self) -> bool {
        matches!(self.repr, Repr::Converted(_)) && self.dtype.is_variable()
    }

    /// Sets stored elements to the fill value, each with contents of its own.
    pub fn fill_elements(&self, out: &mut [u8]) -> Result<()> {
        if self.fill.iter().all(|&byte| byte == 0) {
            out.fill(0);
            return Ok(());
        }
        let (size, fill) = (self.element_size(), self.repr.load(&self.dtype, &[], &self.fill)?);
        match &self.repr {
            Repr::Converted(convert) if self.owns_contents() => {
                out.fill(0);
                convert.store(&fill.bytes().repeat(out.len() / size), fill.heap(), out)?;
            }
            _ => out.chunks_exact_mut(size).for_each(|element| element.copy_from_slice(&self.fill[..size])),
        }
        Ok(())
    }
}

impl Layout {
    /// The whole array as one chunk, or all fill where `blob` is `None`. Without filters the
    /// engine reads only the bytes that it needs, and a blob may be longer than the array.
    pub fn single(shape: &[u64], blob: Option<Blob>, encoding: Encoding) -> Self {
        let grid = Grid(shape.iter().map(|&length| Edges::Regular(length.max(1))).collect());
        Self::Chunks { grid, index: Arc::new(grid::OneChunk(blob)), encoding }
    }
}
