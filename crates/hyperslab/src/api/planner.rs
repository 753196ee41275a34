//! The planner on its own, for people who build their own stores.

use crate::Result;
use crate::layout::{Grid, Order};
use crate::model::{Index, Selection};
use crate::plan::{Lane, Loop, LoopNest, Part, Projection, strides};

/// One chunk's share of a selection: `result[in_result] = chunk[in_chunk]`.
///
/// ```
/// for chunk in hyperslab::project(&[10], &[4], &hyperslab::select![3..])? {
///     println!("{:?} of chunk {:?} goes to {:?}", chunk.in_chunk(), chunk.coords(), chunk.in_result());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkProjection {
    coords: Vec<u64>,
    in_chunk: Vec<Index>,
    in_result: Vec<Index>,
    whole: bool,
}

impl ChunkProjection {
    /// The chunk's place in the grid.
    pub fn coords(&self) -> &[u64] {
        &self.coords
    }

    /// What to take from the chunk: an integer or a slice for each axis of the array.
    pub fn in_chunk(&self) -> &[Index] {
        &self.in_chunk
    }

    /// Where that goes: a slice for each axis of the result, and 0 for a new axis.
    pub fn in_result(&self) -> &[Index] {
        &self.in_result
    }

    /// Whether every element of the chunk that lies inside the array is selected.
    pub fn is_whole(&self) -> bool {
        self.whole
    }
}

/// Each chunk that a selection of integers and slices touches, lazily and in C order.
///
/// ```
/// let chunks: Vec<_> = hyperslab::project(&[10], &[4], &"3:".parse()?)?.collect();
/// assert_eq!(chunks.iter().map(|chunk| chunk.is_whole()).collect::<Vec<_>>(), [false, true, true]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
///
/// # Errors
///
/// Chunks or a selection that do not fit the shape, and a selection with lists, masks or points.
pub fn project(
    shape: &[u64],
    chunks: &[u64],
    selection: &Selection,
) -> Result<impl Iterator<Item = ChunkProjection> + Send + Sync + use<>> {
    let fits = chunks.len() == shape.len() && !chunks.contains(&0);
    ensure!(fits, Invalid, "the chunks {chunks:?} do not suit the shape {shape:?}");
    let (picks, result_axes) = selection.slices(shape)?;
    // With a stride of 1 on every axis, a lane's offsets are its indices in the result.
    let part = Part::Outer { lanes: picks.iter().map(|pick| Lane::new(pick, 1)).collect(), base: 0 };
    let projection = Projection::new(&part, &Grid::regular(chunks)?, shape);
    Ok((0..projection.len()).map(move |n| {
        let (cell, part) = projection.get(n);
        let Part::Outer { lanes, .. } = &part else { unreachable!("slices project to slices") };
        let sides: Vec<_> = lanes.iter().map(slices_of).collect();
        let in_chunk = |axis| match result_axes.contains(&Some(axis)) {
            true => sides[axis].0.clone(),
            false => Index::At(lanes[axis].nth(0).0 as i64),
        };
        ChunkProjection {
            coords: cell.coords.to_vec(),
            in_chunk: (0..lanes.len()).map(in_chunk).collect(),
            in_result: result_axes
                .iter()
                .map(|axis| axis.map_or(Index::At(0), |axis| sides[axis].1.clone()))
                .collect(),
            whole: part.covers(&cell.inside),
        }
    }))
}

/// A lane as a slice of the chunk and a forward slice of the result.
fn slices_of(lane: &Lane) -> (Index, Index) {
    let ((low, low_to), (high, high_to)) = (lane.nth(0), lane.nth(lane.len() - 1));
    let (low, high) = (low as i64, high as i64);
    let step = if lane.len() > 1 { lane.nth(1).0 as i64 - low } else { 1 };
    let in_chunk = match low_to <= high_to {
        true => Index::Slice { start: Some(low), stop: Some(high + 1), step },
        false => Index::Slice { start: Some(high), stop: (low > 0).then(|| low - 1), step: -step },
    };
    (in_chunk, (low_to.min(high_to)..low_to.max(high_to) + 1).into())
}

/// The longest runs of a selection of integers and slices, lazily and in the order of the array.
///
/// Each is its start in the array, its start in the result, and its length, in elements and in C order.
///
/// ```
/// let runs: Vec<_> = hyperslab::runs(&[2, 10, 20], &":,:5".parse()?)?.collect();
/// assert_eq!(runs, [(0, 0, 100), (200, 100, 100)]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
///
/// # Errors
///
/// A selection that does not fit the shape, or has lists, masks or points.
pub fn runs(
    shape: &[u64],
    selection: &Selection,
) -> Result<impl Iterator<Item = (u64, u64, u64)> + Send + Sync + use<>> {
    let part = Part::of(&crate::model::Region::outer(selection.slices(shape)?.0))?;
    let (strides, _) = strides(shape, &Order::C, 1)?;
    let nest = (!part.is_empty()).then(|| LoopNest::new(&part, &strides));
    let rows = nest.into_iter().flat_map(|nest| {
        let (depth, length) = match nest.loops.last() {
            Some(&Loop::Steps { count, from: 1, to: 1 }) => (nest.loops.len() - 1, count),
            _ => (nest.loops.len(), 1),
        };
        (0..nest.turns(depth)).map(move |n| {
            let (source, destination) = nest.start_of(depth, n);
            (source, destination as u64, length)
        })
    });
    // The end of one row can touch the start of the next, as with every second of three columns.
    let mut rows = rows.peekable();
    Ok(std::iter::from_fn(move || {
        let (source, destination, mut length) = rows.next()?;
        while let Some((.., more)) =
            rows.next_if(|&(from, to, _)| (from, to) == (source + length, destination + length))
        {
            length += more;
        }
        Some((source, destination, length))
    }))
}
