//! Walks an array that is made of pieces of other arrays.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::walk::Walk;
use crate::Result;
use crate::kernel::Window;
use crate::layout::{Comb, Edges, Grid, Layout, Mosaic, Piece, Pieces, Stored};
use crate::limits::{MAX_MOSAIC_DEPTH, MAX_NESTED_PIECES};
use crate::plan::Dims;
use crate::runtime;

pub fn walk(above: Walk, stored: &Stored, mosaic: &dyn Mosaic, mut window: Window) -> Result<()> {
    let (Pieces { list, remote, .. }, nesting) =
        touched_pieces(mosaic, &window.part().bounds(), above.nesting)?;
    let walk = Walk { nesting, ..above };

    let Some(grid) = grid_of(&list, &stored.shape) else {
        walk.consumer.gap(stored, window.reborrow())?;
        let origin = vec![0; stored.shape.len()];
        return list
            .iter()
            .try_for_each(|piece| enter(walk, stored, piece, window.reborrow(), &origin, false));
    };
    let by_cell: HashMap<Dims, &Piece> = list.iter().map(|piece| (cell_of(piece, &grid), piece)).collect();
    let cells = window.split(&grid, &stored.shape);
    let enter_cell = |n| {
        let (cell, window) = cells.take(n as u64);
        let origin: Dims = cell.coords.iter().zip(&grid.0).map(|(&at, edges)| edges.extent(at).0).collect();
        match by_cell.get(&cell.coords) {
            Some(piece) => enter(walk, stored, piece, window, &origin, true),
            None => walk.consumer.gap(stored, window),
        }
    };
    let count = cells.len() as usize;
    match (walk.is_parallel, remote) {
        (false, _) => (0..count).try_for_each(enter_cell),
        (true, false) => runtime::for_each(count, enter_cell),
        (true, true) => runtime::map_waiting(count, enter_cell).map(drop),
    }
}

/// Follows a window into one piece. If it `is_alone` there, what it leaves of the window is a gap.
fn enter(
    walk: Walk,
    mosaic: &Stored,
    piece: &Piece,
    mut window: Window,
    origin: &[u64],
    is_alone: bool,
) -> Result<()> {
    let mut enter = || {
        runtime::check_interrupt()?;
        let source = open_piece(piece)?;
        let given =
            |source: &Stored| window.part().through(origin, &piece.place, &piece.from, &source.shape).len();
        if is_alone && source.as_deref().map_or(0, given) < window.part().len() {
            walk.consumer.gap(mosaic, window.reborrow())?;
        }
        let Some(source) = source else { return Ok(()) };
        let share = window.through(origin, &piece.place, &piece.from, &source.shape);
        if share.part().is_empty() {
            Ok(())
        } else {
            walk.consumer.piece(walk, mosaic, piece, &source, share)
        }
    };
    enter().map_err(|error| if piece.name.is_empty() { error } else { error.at(&piece.name) })
}

/// For each axis, the positions past 0 at which a piece that reaches into `bounds` starts, in order.
pub fn piece_starts(stored: &Stored, bounds: &[Range<u64>]) -> Result<Vec<Vec<u64>>> {
    let pieces = match &stored.layout {
        Layout::Mosaic(mosaic) => touched_pieces(&**mosaic, bounds, Nesting::default())?.0.list,
        Layout::Chunks { .. } => Vec::new(),
    };
    let past_zero = |axis| starts_on(&pieces, axis).into_iter().filter(|&start| start > 0).collect();
    Ok((0..bounds.len()).map(past_zero).collect())
}

/// The mosaics that lie above an array in one read.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    depth: usize,
    /// The product of their counts of pieces. Pieces may share a source, so the work can grow so
    /// much in a file of a few kilobytes.
    pieces: u64,
}

impl Nesting {
    /// About how many arrays the read touches.
    pub fn arrays(self) -> u64 {
        self.pieces.max(1)
    }
}

/// The pieces that reach into `bounds`, and the nesting of their sources.
fn touched_pieces(mosaic: &dyn Mosaic, bounds: &[Range<u64>], above: Nesting) -> Result<(Pieces, Nesting)> {
    ensure!(
        above.depth < MAX_MOSAIC_DEPTH,
        Limit,
        "virtual arrays read from each other more than {MAX_MOSAIC_DEPTH} deep"
    );
    let mut pieces = mosaic.pieces(bounds)?;
    let overlaps = |(comb, bounds): (&Comb, &Range<u64>)| {
        comb.len() > 0 && comb.start < bounds.end && comb.nth(comb.len() - 1) >= bounds.start
    };
    pieces.list.retain(|piece| piece.place.iter().zip(bounds).all(overlaps));
    let product = above.pieces.max(1).saturating_mul(pieces.list.len() as u64);
    ensure!(
        product <= MAX_NESTED_PIECES.max(above.pieces) || above.depth == 0,
        Limit,
        "virtual arrays that read from each other multiply to more than {MAX_NESTED_PIECES} pieces"
    );
    Ok((pieces, Nesting { depth: above.depth + 1, pieces: product }))
}

/// Opens the array behind a piece.
fn open_piece(piece: &Piece) -> Result<Option<Arc<Stored>>> {
    let Some(source) = (piece.source)()? else { return Ok(None) };
    let (mapped, rank) = (piece.from.len(), source.shape.len());
    ensure!(mapped == rank, Corrupt, "the mapping has {mapped} axes, and its source has {rank}");
    Ok(Some(source))
}

/// A grid with each piece in a cell of its own, and so with a window of its own, if there is one.
fn grid_of(pieces: &[Piece], shape: &[u64]) -> Option<Grid> {
    let whole = || Grid(shape.iter().map(|&length| Edges::Regular(length)).collect());
    let edges = |axis: usize| {
        let ends: Vec<u64> = starts_on(pieces, axis).into_iter().skip(1).chain([shape[axis]]).collect();
        let (count, edges) = (ends.len(), Edges::Listed(ends.into()));
        let is_in_one = |comb: Comb| {
            edges.chunk_of(comb.start) == edges.chunk_of(comb.nth(comb.len() - 1).min(shape[axis] - 1))
        };
        pieces.iter().all(|piece| is_in_one(piece.place[axis])).then_some((count, edges))
    };
    let (mut grid, mut cells) = (whole(), 1usize);
    for (axis, (count, edges)) in (0..shape.len()).filter_map(|axis| Some((axis, edges(axis)?))) {
        if count == pieces.len() {
            grid = whole();
            grid.0[axis] = edges;
            return Some(grid);
        }
        (grid.0[axis], cells) = (edges, cells.saturating_mul(count));
    }
    let corners: HashSet<Dims> = pieces.iter().map(|piece| cell_of(piece, &grid)).collect();
    (cells == pieces.len() && corners.len() == cells).then_some(grid)
}

fn cell_of(piece: &Piece, grid: &Grid) -> Dims {
    piece.place.iter().zip(&grid.0).map(|(comb, edges)| edges.chunk_of(comb.start)).collect()
}

/// The distinct positions at which pieces start, in order.
fn starts_on(pieces: &[Piece], axis: usize) -> Vec<u64> {
    let mut starts: Vec<u64> = pieces.iter().map(|piece| piece.place[axis].start).collect();
    starts.sort_unstable();
    starts.dedup();
    starts
}
