//! The consumer that copies chunks as they are stored, where two arrays cut and encode them alike.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::fetch::fetch_each;
use super::stored_fill;
use super::walk::{Consumer, GridWalk, Share, Walk};
use crate::kernel::Window;
use crate::layout::{Body, Edges, Encoding, Grid, Layout, Order, Piece, Repr, Sink, Stored};
use crate::plan::rechunk::Extent;
use crate::plan::{Dims, Part, strides};
use crate::runtime::cache::Cache;
use crate::runtime::lock;
use crate::store::Blob;
use crate::{ErrorKind, Result};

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
    let region = Extent { origin: start.to_vec(), counts: extent.counts.clone() }.region();
    let strides = strides(&extent.counts, &Order::C, 1)?.0;
    let finder = Finder { to, grid, encoding, extent, strides, is_blank, found: Mutex::default() };
    match Walk::survey(from, &region, &Cache::none(), &finder) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
        found => found?,
    }
    let chunk_bytes =
        grid.0.iter().map(|edges| edges.extent(0).1).fold(to.element_size() as u64, u64::saturating_mul);
    let is_complete = AtomicBool::new(true);
    fetch_each(std::mem::take(&mut *lock(&finder.found)), chunk_bytes, |(coords, may_skip), stored| {
        match stored? {
            Some(stored) => sink.put(&coords, stored),
            None => {
                is_complete.fetch_and(may_skip, Ordering::Relaxed);
                Ok(())
            }
        }
    })?;
    sink.commit()?;
    Ok(is_complete.into_inner())
}

/// Finds the chunks to copy. It ends the walk with `Unsupported` at the first that must be decoded.
struct Finder<'a> {
    to: &'a Stored,
    grid: &'a Grid,
    encoding: &'a Encoding,
    extent: &'a Extent,
    /// Those of the box, in elements.
    strides: Dims,
    is_blank: bool,
    found: Mutex<Vec<Found>>,
}

/// A chunk, its coordinates in the target, and whether it may turn out to be absent.
type Found = (Blob, (Dims, bool));

fn require(can_copy: bool) -> Result<()> {
    ensure!(can_copy, Unsupported, "the chunks cannot be copied as they are stored");
    Ok(())
}

impl Consumer for Finder<'_> {
    fn grid(&self, from: &GridWalk) -> Result<()> {
        require(
            from.grid == self.grid
                && same_elements(from.stored, self.to)
                && same_bytes(from.encoding, self.encoding),
        )?;
        let same_fill = stored_fill(from.stored)? == stored_fill(self.to)?;
        // Inside a shard, empty chunks and the far side of an edge hold the fill value.
        require(same_fill || !matches!(from.encoding.body, Body::Shard(_)))?;
        let may_skip = same_fill && self.is_blank;
        from.for_each_outer(&mut |share, chunk| match (self.place(&share), chunk) {
            (Some(coords), Some(chunk)) if chunk.skipped_filters == 0 => {
                lock(&self.found).push((chunk.blob, (coords, may_skip)));
                Ok(())
            }
            (coords, chunk) => require(coords.is_some() && chunk.is_none() && may_skip),
        })
    }

    fn piece(
        &self,
        walk: Walk,
        mosaic: &Stored,
        piece: &Piece,
        source: &Stored,
        window: Window,
    ) -> Result<()> {
        require(piece.transform.is_none() && source.dtype == mosaic.dtype)?;
        walk.array(source, window)
    }

    fn gap(&self, _: &Stored, _: Window) -> Result<()> {
        require(false)
    }
}

impl Finder<'_> {
    /// The coordinates of the chunk of the target that a share fills exactly, in the same order.
    fn place(&self, share: &Share) -> Option<Dims> {
        let Part::Outer { lanes, base } = share.window.part() else { return None };
        let corner = (base + lanes.iter().map(|lane| lane.nth(0).1).sum::<i64>()) as u64;
        let on_axis = |axis: usize| {
            let (lane, stride, length) = (&lanes[axis], self.strides[axis], share.cell.shape[axis]);
            let start = self.extent.origin[axis] + corner / stride % self.extent.counts[axis];
            let is_in_order = lane.is_run(stride as i64) && lane.len() == share.cell.inside[axis];
            // A chunk may pass the edge only of both arrays, or it would carry other values along.
            let is_full = lane.len() == length || start + lane.len() == self.to.shape[axis];
            let is_aligned = self.grid.0[axis] == Edges::Regular(length) && start.is_multiple_of(length);
            (is_in_order && is_full && is_aligned).then_some(start / length)
        };
        (0..lanes.len()).map(on_axis).collect()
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
