//! An array as a field.

use super::{Field, Meter, Outline, Rehearsal, volume};
use crate::Result;
use crate::ops::stream::View;
use crate::plan::Sections;
use crate::plan::rechunk::Extent;
use crate::runtime::cache::Cache;

/// A state for so many cells stays in the processor's own cache, with the block that is folded into it.
const LOCAL_AMPLE: u64 = 1 << 16;
/// A remote block keeps many requests in flight.
const REMOTE_AMPLE: u64 = 1 << 21;
/// A block is this many times as large as a tile that was widened, so that each number of the state
/// takes several values while it is in a register.
const LAYERS: u64 = 4;
const LARGEST_LAYER: u64 = 1 << 19;

pub struct Source {
    view: View,
    outline: Outline,
    /// It is one compressed stream, which is cheap only from front to back.
    pub is_sequential: bool,
    tables: Cache,
}

impl Source {
    /// Small chunks are joined into blocks that take a fraction of `room`.
    pub fn new(view: View, room: u64) -> Result<Self> {
        let grain = view.grain()?;
        let ends = |sections: &Sections| (0..sections.len()).map(|n| sections.get(n).end).collect();
        let ample = if grain.is_remote { REMOTE_AMPLE } else { LOCAL_AMPLE };
        let mut outline = Outline {
            dtype: view.dtype(),
            ends: view.by_chunks(&grain)?.0.iter().map(ends).collect(),
            ample: ample.min(room / 128),
            block: 0,
            bytes: 0,
            cost: 1.0,
            is_divisible: view.array.chunks().is_none()
                && view.array.filters().is_empty()
                && !grain.is_remote,
        };
        // Chunks that are one step deep are worth joining even if they are large.
        let step =
            Some(outline.piece()).filter(|piece| piece.first() == Some(&1)).map_or(0, |it| volume(&it));
        outline.block = LAYERS * step.min(LARGEST_LAYER).min(room / 512).max(outline.ample);
        let each = view.bytes_read_into(&grain);
        outline.bytes = outline.block_len().saturating_mul(each).saturating_add(grain.scratch);
        Ok(Self { view, outline, is_sequential: grain.is_sequential, tables: Cache::for_tables() })
    }
}

impl Field for Source {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, extent: &Extent, out: &mut [u8], meter: Meter) -> Result<()> {
        self.view.read_into(extent, &self.tables, out).map(|()| meter(volume(&extent.counts)))
    }

    fn rehearse(&self, extent: &Extent, show: Rehearsal) -> Result<()> {
        show(Some(&self.view), extent)
    }
}
