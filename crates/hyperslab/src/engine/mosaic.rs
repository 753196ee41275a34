//! Reads an array that is made of pieces of other arrays.

use std::ops::Range;

use super::read::{Reading, needs_conversion, read_nested, read_window};
use super::stored_fill;
use crate::Result;
use crate::kernel::{Form, Window};
use crate::layout::{Comb, Edges, Grid, Mosaic, Piece, Pieces, Stored};
use crate::limits::{MAX_MOSAIC_DEPTH, MAX_NESTED_PIECES};
use crate::runtime::{self, lock};

pub fn read(stored: &Stored, mosaic: &dyn Mosaic, mut window: Window, reading: Reading) -> Result<()> {
    let (Pieces { list, tiled, remote }, nesting) =
        touched_pieces(mosaic, &window.part().bounds(), reading.nesting)?;
    let fill = stored.repr.load(&stored.dtype, &[], &stored_fill(stored)?)?;
    let fill = fill.elements_on(&mut lock(reading.heap)).into_owned();
    let reader = Reader { stored, fill: &fill, reading: Reading { nesting, ..reading } };

    let Some((axis, in_order)) = side_by_side(&list) else {
        window.reborrow().dense_strip().fill(&fill);
        let origin = vec![0; stored.shape.len()];
        return list.iter().try_for_each(|piece| reader.read(piece, window.reborrow(), &origin, false));
    };
    // Each piece gets the slab that reaches to the next one, and so a window of its own.
    let starts: Vec<u64> = in_order.iter().skip(1).map(|piece| piece.place[axis].start).collect();
    let mut grid = Grid(stored.shape.iter().map(|&length| Edges::Regular(length)).collect());
    grid.0[axis] = Edges::Listed(starts.iter().copied().chain([stored.shape[axis]]).collect());
    let cells = window.split(&grid, &stored.shape);
    let read_slab = |n| {
        let (cell, window) = cells.take(n as u64);
        let mut origin = vec![0; stored.shape.len()];
        origin[axis] = grid.0[axis].extent(cell.coords[axis]).0;
        reader.read_alone(in_order[cell.coords[axis] as usize], window, &origin, tiled)
    };
    let count = cells.len() as usize;
    if remote {
        runtime::map_waiting(count, read_slab).map(drop)
    } else {
        runtime::for_each(count, read_slab)
    }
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
pub fn touched_pieces(
    mosaic: &dyn Mosaic,
    bounds: &[Range<u64>],
    above: Nesting,
) -> Result<(Pieces, Nesting)> {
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
pub fn open_piece(piece: &Piece) -> Result<Option<std::sync::Arc<Stored>>> {
    let Some(source) = (piece.source)()? else { return Ok(None) };
    let (mapped, rank) = (piece.from.len(), source.shape.len());
    ensure!(mapped == rank, Corrupt, "the mapping has {mapped} axes, and its source has {rank}");
    Ok(Some(source))
}

/// An axis along which the pieces follow one another, and the pieces in that order.
fn side_by_side(pieces: &[Piece]) -> Option<(usize, Vec<&Piece>)> {
    (0..pieces.first()?.place.len()).find_map(|axis| {
        let mut sorted: Vec<&Piece> = pieces.iter().collect();
        sorted.sort_by_key(|piece| piece.place[axis].start);
        let ends_before = |a: &Comb, b: &Comb| a.nth(a.len() - 1) < b.start;
        sorted
            .windows(2)
            .all(|pair| ends_before(&pair[0].place[axis], &pair[1].place[axis]))
            .then_some((axis, sorted))
    })
}

struct Reader<'a> {
    stored: &'a Stored,
    fill: &'a [u8],
    reading: Reading<'a>,
}

impl Reader<'_> {
    /// Reads a window that no other piece reaches into.
    fn read_alone(&self, piece: &Piece, mut window: Window, origin: &[u64], tiled: bool) -> Result<()> {
        if !tiled {
            window.reborrow().dense_strip().fill(self.fill);
        }
        self.read(piece, window, origin, tiled)
    }

    /// With `fill_rest`, what the piece leaves of the window is filled.
    fn read(&self, piece: &Piece, mut window: Window, origin: &[u64], fill_rest: bool) -> Result<()> {
        let mut read = || {
            runtime::check_interrupt()?;
            let source = open_piece(piece)?;
            let given = |source: &Stored| {
                window.part().through(origin, &piece.place, &piece.from, &source.shape).len()
            };
            if fill_rest && source.as_deref().map_or(0, given) < window.part().len() {
                window.reborrow().dense_strip().fill(self.fill);
            }
            let Some(source) = source else { return Ok(()) };
            self.copy(piece, &source, window.through(origin, &piece.place, &piece.from, &source.shape))
        };
        read().map_err(|error| if piece.name.is_empty() { error } else { error.at(&piece.name) })
    }

    fn copy(&self, piece: &Piece, source: &Stored, window: Window) -> Result<()> {
        let dtype = &self.stored.dtype;
        if window.part().is_empty()
            || piece.transform.is_none() && source.dtype == *dtype && !needs_conversion(source)
        {
            return read_window(source, window, self.reading);
        }
        let region = window.part().region();
        let values = read_nested(source, &region, self.reading.cache, self.reading.nesting)?;
        let values = match &piece.transform {
            Some(transform) => transform(values)?.cast(dtype)?,
            None => values.cast(dtype)?,
        };
        assert_eq!(values.len() as u64, window.part().len(), "a transform keeps the number of elements");
        let elements = values.elements_on(&mut lock(self.reading.heap));
        window.dense_strip().gather(&elements, 0, Form::elements(1));
        Ok(())
    }
}
