//! The smallest part of an array that is worth reading or writing on its own, and what it costs.

use std::sync::Mutex;

use crate::Result;
use crate::engine::{Consumer, GridWalk, Walk, piece_starts};
use crate::kernel::Window;
use crate::layout::{Body, Layout, Order, Piece, Repr, Stored};
use crate::model::{DataType, Description, Pick, Region};
use crate::plan::Sections;
use crate::runtime::cache::Cache;
use crate::runtime::lock;
use crate::store::Access;

/// Bytes without filters are cheap to reach in runs of about this length.
const LOCAL_RUN: u64 = 4 << 10;
const REMOTE_RUN: u64 = 1 << 20;
/// What a thread holds of bytes without filters.
const PLAIN_SCRATCH: u64 = 256 << 10;
/// What each chunk of a shard takes while the shard is read, and while it is put together.
const READ_ENTRY_BYTES: u64 = 32;
const WRITTEN_ENTRY_BYTES: u64 = 128;
/// A guess, since the length of a text is not known until it is read.
const TEXT_BYTES: u64 = 64;

/// Mostly a chunk. Where there are no filters, it is a run of neighbours.
pub struct Grain {
    pub lengths: Vec<u64>,
    /// The bytes that one thread needs to work on it.
    pub scratch: u64,
    /// How many times a block is in memory while it is read.
    pub copies: u64,
    pub is_remote: bool,
    /// It is part of one compressed stream, which is cheap only from front to back.
    pub is_sequential: bool,
}

impl Grain {
    /// The pieces of a mosaic are taken to be like the first.
    pub fn of_reads(stored: &Stored) -> Result<Self> {
        let corner = Region::outer(stored.shape.iter().map(|&length| Pick::span(0, length.min(1))).collect());
        let first = FirstGrain::default();
        Walk::survey(stored, &corner, &Cache::none(), &first)?;
        let size = bytes_of(&stored.dtype).max(stored.element_size() as u64);
        Ok(lock(&first.0).take().unwrap_or_else(|| Self::plain(&stored.shape, &Order::C, size, false)))
    }

    /// A chunk is held once for each filter, and once more. A shard is put together from its chunks.
    pub fn of_writes(description: &Description) -> Self {
        let size = bytes_of(&description.dtype);
        let Some(lengths) = description.shards.as_ref().or(description.chunks.as_ref()) else {
            return Self::plain(&description.shape, &Order::C, size, false);
        };
        let stages = if description.shards.is_some() { 2 } else { 1 + description.filters.len() as u64 };
        Self {
            scratch: volume(lengths, size * stages),
            lengths: lengths.clone(),
            copies: 1,
            is_remote: false,
            is_sequential: false,
        }
    }

    /// Cuts the pick of each axis where it leaves a grain.
    pub fn sections(&self, stored: &Stored, picks: &[Pick]) -> Result<Vec<Sections>> {
        let restarts = match picks.iter().map(Pick::bounds).collect::<Option<Vec<_>>>() {
            Some(bounds) => piece_starts(stored, &bounds)?,
            None => vec![Vec::new(); picks.len()],
        };
        Ok((0..picks.len())
            .map(|axis| Sections::of_chunks(&picks[axis], self.lengths[axis], &restarts[axis]))
            .collect())
    }

    fn of_grid(grid: &GridWalk) -> Result<Self> {
        let (stored, encoding, is_remote) = (grid.stored, grid.encoding, grid.index.is_remote());
        let size = bytes_of(&stored.dtype).max(stored.element_size() as u64);
        let (leaf, inner) = encoding.innermost();
        let outer = || grid.grid.0.iter().map(|edges| edges.extent(0).1).collect();
        let lengths: Vec<u64> = inner.filter(|_| encoding.filters.is_empty()).map_or_else(outer, Vec::from);
        let mut grain = match &leaf.body {
            Body::Elements(order) if encoding.filters.is_empty() && leaf.filters.is_empty() => {
                let mut grain = Self::plain(&lengths, order, size, is_remote);
                if lengths == stored.shape {
                    grid.for_each_outer(&mut |_, chunk| {
                        grain.is_sequential =
                            chunk.is_some_and(|chunk| chunk.blob.source.access() == Access::Sequential);
                        Ok(())
                    })?;
                }
                grain
            }
            _ => Self {
                scratch: volume(&lengths, 2 * size),
                lengths,
                copies: 1,
                is_remote,
                is_sequential: false,
            },
        };
        grain.scratch = grain.scratch.saturating_add(inner_chunks(stored).saturating_mul(READ_ENTRY_BYTES));
        grain.copies += u64::from(is_remote) + 2 * u64::from(matches!(stored.repr, Repr::Converted(_)));
        Ok(grain)
    }

    /// A run of stored neighbours inside a chunk that has no filters.
    fn plain(shape: &[u64], order: &Order, size: u64, is_remote: bool) -> Self {
        let axes = if let Order::Axes(axes) = order { axes.clone() } else { (0..shape.len()).collect() };
        let mut room = if is_remote { REMOTE_RUN } else { LOCAL_RUN } / size;
        let mut lengths = shape.to_vec();
        for axis in axes.into_iter().rev() {
            lengths[axis] = shape[axis].min(room).max(1);
            room /= lengths[axis];
        }
        Self {
            lengths,
            scratch: volume(shape, size).min(PLAIN_SCRATCH),
            copies: 1,
            is_remote,
            is_sequential: false,
        }
    }
}

/// Finds the grain of the array that holds one element, on the axes of the mosaics above it.
#[derive(Default)]
struct FirstGrain(Mutex<Option<Grain>>);

impl Consumer for FirstGrain {
    fn grid(&self, grid: &GridWalk) -> Result<()> {
        *lock(&self.0) = Some(Grain::of_grid(grid)?);
        Ok(())
    }

    fn piece(
        &self,
        walk: Walk,
        mosaic: &Stored,
        piece: &Piece,
        source: &Stored,
        window: Window,
    ) -> Result<()> {
        lock(&self.0).take();
        walk.array(source, window)?;
        if let Some(grain) = &mut *lock(&self.0) {
            // Axes of length one aside, a piece has the axes of its source, unless it reshapes them.
            let mut inner = grain.lengths.iter().zip(&piece.from).filter(|(_, from)| from.len() != 1);
            let length = |place: u64| {
                if place == 1 { 1 } else { inner.next().map_or(place, |(&length, _)| length.min(place)) }
            };
            grain.lengths = piece.place.iter().map(|place| place.len()).map(length).collect();
            grain.copies += 2 * u64::from(piece.transform.is_some() || source.dtype != mosaic.dtype);
        }
        Ok(())
    }
}

/// What a thread holds to write a chunk besides its bytes: the tables of codecs, and that of a shard.
pub fn encoder_bytes(stored: &Stored) -> u64 {
    let Layout::Chunks { grid, encoding, .. } = &stored.layout else { return 0 };
    let (leaf, inner) = encoding.innermost();
    let outer: Vec<u64> = grid.0.iter().map(|edges| edges.extent(0).1).collect();
    let bytes = volume(inner.unwrap_or(&outer), bytes_of(&stored.dtype));
    let tables = leaf.filters.encoder_bytes(bytes.try_into().unwrap_or(usize::MAX)) as u64;
    inner_chunks(stored).saturating_mul(WRITTEN_ENTRY_BYTES).saturating_add(tables)
}

/// How many chunks a shard holds, or 0 without shards.
fn inner_chunks(stored: &Stored) -> u64 {
    let Layout::Chunks { grid, encoding, .. } = &stored.layout else { return 0 };
    let counts = |inner: &[u64]| {
        grid.0
            .iter()
            .zip(inner)
            .map(|(edges, &length)| edges.extent(0).1.div_ceil(length.max(1)))
            .fold(1, u64::saturating_mul)
    };
    encoding.innermost().1.map_or(0, counts)
}

/// What one element takes in memory.
pub(super) fn bytes_of(dtype: &DataType) -> u64 {
    dtype.size().max(1) as u64 + if dtype.is_variable() { TEXT_BYTES } else { 0 }
}

fn volume(lengths: &[u64], size: u64) -> u64 {
    lengths.iter().copied().fold(size, u64::saturating_mul)
}
