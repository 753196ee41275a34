//! What lies past an array's edge inside its last chunks. A library that shrinks an array may leave
//! the old values there, and growing must not bring them back.

use std::ops::Range;

use super::{Held, read_values, stored_fill, write};
use crate::layout::{Body, Grid, Layout, Sink, Stored};
use crate::model::{Pick, Region, Values};
use crate::runtime::{self, cache::Cache};
use crate::{ErrorKind, Result};

/// The most bytes that are looked at together, unless one chunk has more.
const PIECE_BYTES: u64 = 32 << 20;

/// Sets to fill whatever growing to `shape` would uncover, where it is not fill already.
pub fn clear_margins(stored: &Stored, sink: &Sink, shape: &[u64]) -> Result<()> {
    let Layout::Chunks { grid, index, encoding } = &stored.layout else { return Ok(()) };
    if stored.shape.contains(&0) {
        return Ok(());
    }
    let fill = match encoding.innermost().0.body {
        Body::Items(_) => Values::from_items(stored.dtype.clone(), &[], [&stored.fill])?,
        _ => stored.repr.load(&stored.dtype, &[], &stored_fill(stored)?)?,
    };
    let layout = Layout::Chunks { grid: grid.clone(), index: index.clone(), encoding: encoding.clone() };
    let grown =
        Stored::new(shape.to_vec(), stored.dtype.clone(), stored.repr.clone(), stored.fill.clone(), layout);
    let reach = |axis: usize| {
        let (start, length) = grid.0[axis].extent(grid.0[axis].chunk_of(stored.shape[axis] - 1));
        start.saturating_add(length).min(shape[axis])
    };
    let margin = |axis| {
        let start = |other| if other == axis { stored.shape[axis] } else { 0 };
        (0..shape.len()).map(|other| start(other)..reach(other)).collect::<Vec<_>>()
    };
    let mut boxes: Vec<_> =
        (0..shape.len()).filter(|&axis| reach(axis) > stored.shape[axis]).map(margin).collect();
    while let Some(bounds) = boxes.pop() {
        runtime::check_interrupt()?;
        let bytes = bounds
            .iter()
            .map(|range| range.end - range.start)
            .fold(fill.bytes().len() as u64, u64::saturating_mul);
        if let Some(halves) = halve(&bounds, grid).filter(|_| bytes > PIECE_BYTES) {
            boxes.extend(halves);
            continue;
        }
        let region = Region::outer(
            bounds.iter().map(|range| Pick::span(range.start, range.end - range.start)).collect(),
        );
        match read_values(&grown, &region, &Cache::default()) {
            Ok(found) if holds_only(&found, &fill) => {}
            Ok(_) => write(&grown, sink, &region, &fill, &Held::default())?,
            // A damaged chunk shows no old values, and may be about to be replaced. Its neighbours may.
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                boxes.extend(halve(&bounds, grid).into_iter().flatten());
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Cuts a box in two at an edge of chunks, unless it lies in one chunk.
fn halve(bounds: &[Range<u64>], grid: &Grid) -> Option<[Vec<Range<u64>>; 2]> {
    let (axis, edge) = bounds.iter().zip(&grid.0).enumerate().find_map(|(axis, (range, edges))| {
        let (first, last) = (edges.chunk_of(range.start), edges.chunk_of(range.end - 1));
        (first < last).then(|| (axis, edges.extent(first.midpoint(last) + 1).0))
    })?;
    let [mut low, mut high] = [bounds.to_vec(), bounds.to_vec()];
    (low[axis].end, high[axis].start) = (edge, edge);
    Some([low, high])
}

fn holds_only(found: &Values, fill: &Values) -> bool {
    match (found.items(), fill.items().and_then(|mut items| items.next())) {
        (Some(mut items), Some(fill)) => items.all(|item| item == fill),
        _ => found.bytes().chunks_exact(fill.bytes().len()).all(|element| element == fill.bytes()),
    }
}
