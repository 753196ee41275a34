//! Copies chunks as they are stored, where two arrays cut and encode them alike.

use std::sync::atomic::{AtomicBool, Ordering};

use super::fetch::fetch_each;
use super::mosaic::{Nesting, open_piece, touched_pieces};
use super::stored_fill;
use crate::Result;
use crate::layout::{Body, ChunkCoords, Edges, Encoding, Layout, Mosaic, Repr, Sink, Stored};
use crate::plan::rechunk::{Blocks, Extent, Ruler};
use crate::store::Blob;

/// Copies the box `extent` of `to` from the one that starts at `start` in `from`. If that cannot be
/// done without decoding, it returns false, and the caller writes the whole box.
///
/// Where `to` `is_blank`, a chunk that was never written need not be written now.
pub fn copy_stored(
    (from, start): (&Stored, &[u64]),
    (to, extent): (&Stored, &Extent),
    sink: &Sink,
    is_blank: bool,
) -> Result<bool> {
    let (Sink::Chunks(sink), Layout::Chunks { grid, encoding, .. }) = (sink, &to.layout) else {
        return Ok(false);
    };
    let lengths: Vec<u64> = grid.0.iter().map(|edges| edges.extent(0).1).collect();
    let mut finder = Finder { to, grid: &grid.0, lengths: &lengths, encoding, is_blank, found: Vec::new() };
    if !finder.find(from, start, extent, Nesting::default())? {
        return Ok(false);
    }
    let chunk_bytes = lengths.iter().copied().fold(to.element_size() as u64, u64::saturating_mul);
    let is_complete = AtomicBool::new(true);
    fetch_each(finder.found, chunk_bytes, |(coords, may_skip), stored| match stored? {
        Some(stored) => sink.put(&coords, stored),
        None => {
            is_complete.fetch_and(may_skip, Ordering::Relaxed);
            Ok(())
        }
    })?;
    sink.commit()?;
    Ok(is_complete.into_inner())
}

struct Finder<'a> {
    to: &'a Stored,
    grid: &'a [Edges],
    lengths: &'a [u64],
    encoding: &'a Encoding,
    is_blank: bool,
    /// Each chunk, its coordinates in the target, and whether it may turn out to be absent.
    found: Vec<(Blob, (Vec<u64>, bool))>,
}

impl Finder<'_> {
    fn find(&mut self, from: &Stored, start: &[u64], extent: &Extent, nesting: Nesting) -> Result<bool> {
        let (grid, index, encoding) = match &from.layout {
            Layout::Mosaic(mosaic) => return self.find_in_pieces(&**mosaic, start, extent, nesting),
            Layout::Chunks { grid, index, encoding } => (grid, index, encoding),
        };
        let is_whole = |axis: usize| {
            let (length, origin, count) = (self.lengths[axis], extent.origin[axis], extent.counts[axis]);
            // A chunk may pass the edge only of both arrays, or it would carry other values along.
            let ends_both = start[axis] + count == from.shape[axis] && origin + count == self.to.shape[axis];
            let is_inside = start[axis] + count <= from.shape[axis];
            self.grid[axis] == Edges::Regular(length)
                && start[axis].is_multiple_of(length)
                && origin.is_multiple_of(length)
                && (count.is_multiple_of(length) && is_inside || ends_both)
        };
        let is_alike =
            grid.0 == self.grid && same_elements(from, self.to) && same_bytes(encoding, self.encoding);
        if !is_alike || !(0..start.len()).all(is_whole) {
            return Ok(false);
        }
        let same_fill = stored_fill(from)? == stored_fill(self.to)?;
        // Inside a shard, empty chunks and the far side of an edge hold the fill value.
        if !same_fill && matches!(encoding.body, Body::Shard(_)) {
            return Ok(false);
        }
        let rulers = self.lengths.iter().map(|&length| Ruler::new(length, 0)).collect();
        let chunks = Blocks { shape: extent.counts.clone(), rulers };
        let coords = |corner: &[u64], n| -> Vec<u64> {
            let inside = chunks.get(n).origin;
            (0..corner.len()).map(|axis| (corner[axis] + inside[axis]) / self.lengths[axis]).collect()
        };
        let mut wanted = ChunkCoords::new(start.len());
        (0..chunks.len()).for_each(|n| wanted.push(&coords(start, n)));
        let may_skip = same_fill && self.is_blank;
        for (chunk, n) in index.locate(&wanted)?.into_iter().zip(0..) {
            match chunk {
                Some(chunk) if chunk.skipped_filters == 0 => {
                    self.found.push((chunk.blob, (coords(&extent.origin, n), may_skip)))
                }
                None if may_skip => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn find_in_pieces(
        &mut self,
        mosaic: &dyn Mosaic,
        start: &[u64],
        extent: &Extent,
        nesting: Nesting,
    ) -> Result<bool> {
        let bounds: Vec<_> =
            start.iter().zip(&extent.counts).map(|(&start, count)| start..start + count).collect();
        let (pieces, nesting) = touched_pieces(mosaic, &bounds, nesting)?;
        if !pieces.tiled {
            return Ok(false);
        }
        for piece in &pieces.list {
            let is_moved_box = piece.place.len() == piece.from.len()
                && piece
                    .place
                    .iter()
                    .zip(&piece.from)
                    .all(|(a, b)| (a.count, b.count, a.block) == (1, 1, b.block));
            if !is_moved_box || piece.transform.is_some() {
                return Ok(false);
            }
            let (mut inner, mut part) = (start.to_vec(), extent.clone());
            for (axis, (place, bounds)) in piece.place.iter().zip(&bounds).enumerate() {
                let first = bounds.start.max(place.start);
                inner[axis] = piece.from[axis].start + (first - place.start);
                part.origin[axis] += first - bounds.start;
                part.counts[axis] = bounds.end.min(place.start + place.block) - first;
            }
            let Some(source) = open_piece(piece).map_err(|error| error.at(&piece.name))? else {
                return Ok(false);
            };
            if !self.find(&source, &inner, &part, nesting)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn same_elements(a: &Stored, b: &Stored) -> bool {
    let same_order =
        matches!((&a.repr, &b.repr), (Repr::Native, Repr::Native) | (Repr::Swapped(_), Repr::Swapped(_)));
    same_order && a.dtype == b.dtype
}

/// Levels count too, so that the target is as small as its metadata says.
fn same_bytes(a: &Encoding, b: &Encoding) -> bool {
    let same_body = match (&a.body, &b.body) {
        (Body::Elements(ours), Body::Elements(theirs)) => ours == theirs,
        (Body::Shard(a), Body::Shard(b)) => {
            (&a.chunk_shape, &a.table_order, a.table_byte_order, a.table_at_end)
                == (&b.chunk_shape, &b.table_order, b.table_byte_order, b.table_at_end)
                && a.table_filters.reads_same_as(&b.table_filters)
                && same_bytes(&a.inner, &b.inner)
        }
        _ => false,
    };
    same_body && a.filters.reads_same_as(&b.filters) && a.filters.names() == b.filters.names()
}
