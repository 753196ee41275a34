//! Arrays that are made of parts of other arrays: virtual data sets, many files as one, and
//! netCDF-4 variables that are shorter than their dimensions.

use std::ops::Range;
use std::sync::Arc;

use super::Stored;
use crate::Result;
use crate::model::Values;

/// Positions along one axis, like the teeth of a comb: `count` blocks of `block` neighbours, which
/// start `stride` apart.
/// `stride` is at least `block`, and the last position fits a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comb {
    pub start: u64,
    pub stride: u64,
    pub count: u64,
    pub block: u64,
}

impl Comb {
    /// `length` neighbours.
    pub fn span(start: u64, length: u64) -> Self {
        Self { start, stride: length.max(1), count: 1, block: length }
    }

    /// How many positions there are.
    pub fn len(&self) -> u64 {
        self.count.saturating_mul(self.block)
    }

    /// Position number `n`, which is less than [`Self::len`].
    pub fn nth(&self, n: u64) -> u64 {
        self.start + n / self.block * self.stride + n % self.block
    }

    /// The inverse of [`Self::nth`].
    pub fn rank_of(&self, position: u64) -> Option<u64> {
        let distance = position.checked_sub(self.start)?;
        let (block, inside) =
            if self.count == 1 { (0, distance) } else { (distance / self.stride, distance % self.stride) };
        (block < self.count && inside < self.block).then(|| block * self.block + inside)
    }
}

/// Opens the array behind a piece, when a read first needs it. `None` leaves the piece as fill.
pub type PieceSource = Arc<dyn Fn() -> Result<Option<Arc<Stored>>> + Send + Sync>;

/// Turns a source's values into the mosaic's, element by element.
pub type Transform = Arc<dyn Fn(Values) -> Result<Values> + Send + Sync>;

/// One part of a mosaic. In C order, element `n` of `place` is element `n` of `from`. The two may
/// differ in shape and rank.
#[derive(Clone)]
pub struct Piece {
    /// One comb for each axis of the mosaic.
    pub place: Vec<Comb>,
    /// One comb for each axis of the source. Positions past the source's shape are left as fill.
    pub from: Vec<Comb>,
    pub source: PieceSource,
    /// Without one, values are cast to the mosaic's type.
    pub transform: Option<Transform>,
    /// What an error calls this piece, such as the name of its file.
    pub name: Arc<str>,
}

/// The pieces that a read needs.
#[derive(Clone, Default)]
pub struct Pieces {
    /// Where pieces overlap, the later one wins.
    pub list: Vec<Piece>,
    /// The pieces never overlap and leave no gap, so they are read in parallel with no fill first.
    pub tiled: bool,
    /// Opening or reading a piece costs round trips.
    pub remote: bool,
}

/// An array made of pieces.
pub trait Mosaic: Send + Sync {
    /// At least the pieces that touch the box `bounds`.
    fn pieces(&self, bounds: &[Range<u64>]) -> Result<Pieces>;
}

impl Mosaic for Pieces {
    fn pieces(&self, _: &[Range<u64>]) -> Result<Pieces> {
        Ok(self.clone())
    }
}
