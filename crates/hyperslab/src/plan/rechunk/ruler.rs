//! Evenly spaced edges along one axis, and the boxes that they cut out of an array.

use crate::model::{Pick, Region};

/// Edges wherever `position + phase` is a multiple of `spacing`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ruler {
    spacing: u64,
    phase: u64,
}

impl Ruler {
    /// Chunks of `spacing`, seen from a window that starts at `offset`.
    pub fn new(spacing: u64, offset: u64) -> Self {
        let spacing = spacing.max(1);
        Self { spacing, phase: offset % spacing }
    }

    /// The longest cell on an axis of this length.
    pub fn longest(self, length: u64) -> u64 {
        self.spacing.min(length)
    }

    /// Keeps every `factor`th edge.
    pub(super) fn times(self, factor: u64) -> Self {
        Self { spacing: self.spacing.saturating_mul(factor), ..self }
    }

    pub fn cells(self, length: u64) -> u64 {
        let reach = u128::from(length) + u128::from(self.phase);
        if length == 0 { 0 } else { reach.div_ceil(self.spacing.into()) as u64 }
    }

    /// Where cell `n` ends, and the next starts.
    pub fn end(self, n: u64, length: u64) -> u64 {
        ((u128::from(n) + 1) * u128::from(self.spacing) - u128::from(self.phase)).min(length.into()) as u64
    }

    /// After how many of its own cells this ruler's edges meet those of `other` in the same way again.
    pub(super) fn period(self, other: Self) -> u64 {
        other.spacing / bezout(self.spacing.into(), other.spacing.into()).0 as u64
    }

    /// How many pairs of a cell of this ruler and a cell of `other` overlap.
    pub(super) fn overlaps(self, other: Self, length: u64) -> u64 {
        (self.cells(length) - 1 - self.shared_edges(other, length)) + other.cells(length)
    }

    /// Solves `k * spacing - phase = -other.phase` modulo the other spacing, for inner edges `k`.
    fn shared_edges(self, other: Self, length: u64) -> u64 {
        let (divisor, inverse) = bezout(self.spacing.into(), other.spacing.into());
        let gap = i128::from(self.phase) - i128::from(other.phase);
        if gap % divisor != 0 {
            return 0;
        }
        let period = i128::from(other.spacing) / divisor;
        let residue = |number: i128| number.rem_euclid(period) as u128;
        let first = match (residue(gap / divisor) * residue(inverse) % period as u128) as u64 {
            0 => period as u64,
            k => k,
        };
        (self.cells(length) - 1).checked_sub(first).map_or(0, |rest| rest / period as u64 + 1)
    }
}

/// The greatest common divisor `g` of `a` and `b`, and an `x` with `a * x = g` modulo `b`.
fn bezout(a: i128, b: i128) -> (i128, i128) {
    let (mut last, mut next) = ((a, 1), (b, 0));
    while next.0 != 0 {
        let quotient = last.0 / next.0;
        (last, next) = (next, (last.0 - quotient * next.0, last.1 - quotient * next.1));
    }
    last
}

/// A box of elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub origin: Vec<u64>,
    pub counts: Vec<u64>,
}

impl Extent {
    pub fn ranges(&self) -> Vec<std::ops::Range<u64>> {
        self.origin.iter().zip(&self.counts).map(|(&start, count)| start..start + count).collect()
    }

    pub fn region(&self) -> Region {
        Region::outer(
            self.origin.iter().zip(&self.counts).map(|(&at, &count)| Pick::span(at, count)).collect(),
        )
    }
}

/// The boxes that one ruler an axis cuts out of a shape, in C order.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub shape: Vec<u64>,
    pub rulers: Vec<Ruler>,
}

impl Blocks {
    pub fn len(&self) -> u64 {
        self.axes().map(|(ruler, length)| ruler.cells(length)).fold(1, u64::saturating_mul)
    }

    /// The most elements of one block.
    pub fn largest(&self) -> u64 {
        self.axes().map(|(ruler, length)| ruler.longest(length)).fold(1, u64::saturating_mul)
    }

    pub fn get(&self, mut n: u64) -> Extent {
        let mut extent = Extent { origin: self.shape.clone(), counts: self.shape.clone() };
        for (axis, (ruler, length)) in self.axes().enumerate().rev() {
            let cells = ruler.cells(length);
            let cell = n % cells;
            n /= cells;
            extent.origin[axis] = cell.checked_sub(1).map_or(0, |before| ruler.end(before, length));
            extent.counts[axis] = ruler.end(cell, length) - extent.origin[axis];
        }
        extent
    }

    pub(super) fn axes(&self) -> impl DoubleEndedIterator<Item = (Ruler, u64)> + ExactSizeIterator {
        self.rulers.iter().copied().zip(self.shape.iter().copied())
    }
}
