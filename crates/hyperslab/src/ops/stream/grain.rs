//! The smallest part of an array that is worth reading or writing on its own, and what it costs.

use crate::Result;
use crate::engine::{Nesting, open_piece, touched_pieces};
use crate::layout::{Body, Layout, Order, Stored};
use crate::model::{DataType, Description};

/// Bytes without filters are cheap to reach in runs of about this length.
const LOCAL_RUN: u64 = 4 << 10;
const REMOTE_RUN: u64 = 1 << 20;
/// What a thread holds of bytes without filters.
const PLAIN_SCRATCH: u64 = 256 << 10;
/// A guess, since the length of a text is not known until it is read.
const TEXT_BYTES: u64 = 64;

pub struct Grain {
    pub lengths: Vec<u64>,
    /// The bytes that one thread needs to work on it.
    pub scratch: u64,
    /// How many times a block is in memory while it is read.
    pub copies: u64,
    pub is_remote: bool,
}

impl Grain {
    pub fn of_reads(stored: &Stored) -> Result<Self> {
        Self::of_nested(stored, Nesting::default())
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
        }
    }

    fn of_nested(stored: &Stored, nesting: Nesting) -> Result<Self> {
        let size = bytes_of(&stored.dtype).max(stored.element_size() as u64);
        let (grid, index, encoding) = match &stored.layout {
            Layout::Chunks { grid, index, encoding } => (grid, index, encoding),
            Layout::Mosaic(_) => return Self::of_first_piece(stored, size, nesting),
        };
        let (leaf, inner) = encoding.innermost();
        let outer = || grid.0.iter().map(|edges| edges.extent(0).1).collect();
        let lengths: Vec<u64> = inner.filter(|_| encoding.filters.is_empty()).map_or_else(outer, Vec::from);
        let is_remote = index.is_remote();
        let grain = match &leaf.body {
            Body::Elements(order) if encoding.filters.is_empty() && leaf.filters.is_empty() => {
                Self::plain(&lengths, order, size, is_remote)
            }
            _ => Self { scratch: volume(&lengths, 2 * size), lengths, copies: 1, is_remote },
        };
        let is_converted = matches!(stored.repr, crate::layout::Repr::Converted(_));
        Ok(Self { copies: 1 + u64::from(is_remote) + 2 * u64::from(is_converted), ..grain })
    }

    /// The pieces of a mosaic are taken to be like the first.
    fn of_first_piece(stored: &Stored, size: u64, nesting: Nesting) -> Result<Self> {
        let Layout::Mosaic(mosaic) = &stored.layout else { unreachable!("the caller has looked") };
        let (pieces, nesting) = touched_pieces(&**mosaic, &vec![0..1; stored.shape.len()], nesting)?;
        let first = pieces.list.first().filter(|piece| piece.from.len() == piece.place.len());
        let Some((piece, source)) = first.zip(first.map(open_piece).transpose()?.flatten()) else {
            return Ok(Self::plain(&stored.shape, &Order::C, size, pieces.remote));
        };
        let mut grain = Self::of_nested(&source, nesting)?;
        for (length, place) in grain.lengths.iter_mut().zip(&piece.place) {
            *length = place.len().min(*length);
        }
        grain.copies += 2 * u64::from(piece.transform.is_some() || source.dtype != stored.dtype);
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
        Self { lengths, scratch: volume(shape, size).min(PLAIN_SCRATCH), copies: 1, is_remote }
    }
}

/// What one element takes in memory.
pub(super) fn bytes_of(dtype: &DataType) -> u64 {
    dtype.size().max(1) as u64 + if dtype.is_variable() { TEXT_BYTES } else { 0 }
}

fn volume(lengths: &[u64], size: u64) -> u64 {
    lengths.iter().copied().fold(size, u64::saturating_mul)
}
