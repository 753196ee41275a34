//! Plans a pass over an array from one chunking to another, within a memory budget.
//!
//! The array moves in blocks of whole target chunks, so none is written twice. The blocks are
//! shaped to decode each source chunk as few times as the budget allows. Where that is still too
//! often, the array is first spilled in blocks of whole source chunks, so time stays linear.

mod ruler;
mod search;
#[cfg(test)]
mod tests;

pub use ruler::{Blocks, Extent, Ruler};
use search::{fewest_decodes, widen};

use crate::layout::{Edges, Grid};

/// Larger blocks gain nothing, unless they save decodes or are needed to keep the threads busy.
const AMPLE_BLOCK_BYTES: u64 = 16 << 20;
const CHUNKS_A_THREAD: u64 = 8;
/// Writing a spill and reading it back costs about one more decode of everything.
const MOST_DECODES_A_CHUNK: f64 = 2.0;

/// How one end of a pass is chunked.
#[derive(Clone, Debug)]
pub struct Side {
    pub rulers: Vec<Ruler>,
    /// The bytes that one thread needs to decode or encode one chunk.
    pub scratch: u64,
}

/// An array to move. Its shape has no zero.
#[derive(Clone, Debug)]
pub struct Problem {
    pub shape: Vec<u64>,
    pub source: Side,
    pub target: Side,
    /// The bytes that one element of a block takes, with the copies made of it on the way.
    pub element_bytes: u64,
    pub can_spill: bool,
}

/// One sweep over the array.
#[derive(Clone, Debug)]
pub struct Pass {
    pub blocks: Blocks,
    /// There is room to read a block while the one before it is written.
    pub overlaps: bool,
}

#[derive(Clone, Debug)]
pub struct Rechunking {
    pub threads: usize,
    /// From the source to the spill, if there is one.
    pub spill: Option<Pass>,
    /// To the target.
    pub last: Pass,
}

impl Problem {
    /// The smallest budget that will do.
    pub fn least_memory(&self) -> u64 {
        self.scratch().saturating_add(self.chunk_bytes())
    }

    /// `None` if the budget is below [`Self::least_memory`].
    pub fn plan(&self, budget: u64, most_threads: usize) -> Option<Rechunking> {
        // Each thread needs its scratch, and a chunk of the block to work on.
        let threads = (budget / self.least_memory().max(1)).min(most_threads as u64);
        let spare = budget - threads * self.scratch();
        let room = (threads > 0).then_some(spare / self.element_bytes)?;
        let (source, target) = (self.chunks(&self.source), self.chunks(&self.target));
        let (direct, decodes) = self.pass(&target, &source.rulers, room, threads);
        if !self.can_spill || decodes <= MOST_DECODES_A_CHUNK * source.len() as f64 {
            return Some(Rechunking { threads: threads as usize, spill: None, last: direct });
        }
        // The larger the blocks of both passes, the larger the pieces in which the spill is moved.
        let (first, _) = self.pass(&source, &target.rulers, room / 2, threads);
        let (last, _) = self.pass(&target, &first.blocks.rulers, room / 2, threads);
        let within_room = |pass: Pass| Pass { overlaps: pass.blocks.largest() <= room / 2, ..pass };
        Some(Rechunking {
            threads: threads as usize,
            spill: Some(within_room(first)),
            last: within_room(last),
        })
    }

    /// Blocks of whole `chunks`, and how often they meet a cell of `other`. A block gets a chunk for
    /// each thread even if that passes `room`: the budget has been checked for as much.
    fn pass(&self, chunks: &Blocks, other: &[Ruler], room: u64, threads: u64) -> (Pass, f64) {
        let busy = chunks.largest().saturating_mul(threads);
        let ample = busy.saturating_mul(CHUNKS_A_THREAD).max(AMPLE_BLOCK_BYTES / self.element_bytes);
        if self.shape.iter().copied().fold(1, u64::saturating_mul) <= ample.min(room / 2) {
            let decodes = Blocks { shape: self.shape.clone(), rulers: other.to_vec() }.len();
            return (Pass { blocks: widen(chunks.clone(), u64::MAX), overlaps: true }, decodes as f64);
        }
        let (blocks, decodes) = fewest_decodes(chunks, other, room.max(busy));
        let overlaps = blocks.largest().max(busy) <= room / 2;
        (Pass { blocks: widen(blocks, ample.min(room / 2).max(busy)), overlaps }, decodes)
    }

    fn chunks(&self, side: &Side) -> Blocks {
        Blocks { shape: self.shape.clone(), rulers: side.rulers.clone() }
    }

    fn scratch(&self) -> u64 {
        self.source.scratch.saturating_add(self.target.scratch)
    }

    /// The smallest block of any pass.
    fn chunk_bytes(&self) -> u64 {
        let spilled = if self.can_spill { self.chunks(&self.source).largest() } else { 0 };
        self.chunks(&self.target).largest().max(spilled).saturating_mul(self.element_bytes)
    }
}

/// The tiles of a spill. Each lies in one block of either pass, and has at most `most` elements.
pub fn spill_tiles(first: &Blocks, last: &Blocks, most: u64) -> Grid {
    let mut room = most.max(1);
    let tile_axis = |((ours, length), (theirs, _)): ((Ruler, u64), (Ruler, u64))| {
        let ends = |ruler: Ruler| (0..ruler.cells(length)).map(move |cell| ruler.end(cell, length));
        let mut edges: Vec<u64> = [0].into_iter().chain(ends(ours)).chain(ends(theirs)).collect();
        edges.sort_unstable();
        let longest = ours.longest(length).min(theirs.longest(length)).min(room);
        room /= longest;
        let divide = |pair: &[u64]| {
            let (start, length) = (pair[0], pair[1] - pair[0]);
            let parts = length.div_ceil(longest);
            (1..=parts).map(move |part| start + (part * length.div_ceil(parts)).min(length))
        };
        Edges::Listed(edges.windows(2).flat_map(divide).collect())
    };
    let mut axes: Vec<Edges> = first.axes().zip(last.axes()).rev().map(tile_axis).collect();
    axes.reverse();
    Grid(axes)
}
