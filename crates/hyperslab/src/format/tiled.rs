//! An array that a grid cuts into tiles, each of which comes from elsewhere.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::derived::whole_axes;
use crate::Result;
use crate::layout::{Layout, Mosaic, Piece, Pieces, Repr, Stored};
use crate::limits::MAX_FRAGMENTS;
use crate::model::DataType;

/// Gives the piece for a tile, from its number on each cut axis and its place.
pub type PieceOf = Box<dyn Fn(&[usize], &[Range<u64>]) -> Piece + Send + Sync>;

pub struct Tiled {
    pub shape: Vec<u64>,
    pub dtype: DataType,
    /// The axes that are cut, each with where its tiles start and where the last one ends.
    pub cuts: Vec<(usize, Vec<u64>)>,
    pub is_remote: bool,
    pub piece_of: PieceOf,
}

impl Tiled {
    pub fn stored(self) -> Arc<Stored> {
        let (shape, dtype) = (self.shape.clone(), self.dtype.clone());
        Arc::new(Stored::new(shape, dtype, Repr::Native, Bytes::new(), Layout::Mosaic(Arc::new(self))))
    }
}

impl Mosaic for Tiled {
    fn pieces(&self, bounds: &[Range<u64>]) -> Result<Pieces> {
        let touched = |(axis, edges): &(usize, Vec<u64>)| {
            let first = edges[1..].partition_point(|&end| end <= bounds[*axis].start);
            first..edges[..edges.len() - 1].partition_point(|&start| start < bounds[*axis].end)
        };
        let touched: Vec<_> = self.cuts.iter().map(touched).collect();
        let count = touched.iter().map(Range::len).fold(1, usize::saturating_mul);
        ensure!(
            count as u64 <= MAX_FRAGMENTS,
            Limit,
            "the read spans more than {MAX_FRAGMENTS} parts of files"
        );
        let (mut tile, mut place) = (vec![0; touched.len()], whole_axes(&self.shape));
        let piece = |mut number: usize| {
            for ((n, range), (axis, edges)) in tile.iter_mut().zip(&touched).zip(&self.cuts).rev() {
                (*n, number) = (range.start + number % range.len(), number / range.len());
                place[*axis] = edges[*n]..edges[*n + 1];
            }
            (self.piece_of)(&tile, &place)
        };
        Ok(Pieces { list: (0..count).map(piece).collect(), tiled: true, remote: self.is_remote })
    }
}
