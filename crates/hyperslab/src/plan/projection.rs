//! Cuts a part at chunk edges. Each axis is projected once, and a chunk's share is worked out from
//! its number, so any thread can ask for any chunk and nothing grows with the grid.

use smallvec::SmallVec;

use super::{Dims, Lane, Part};
use crate::layout::{Edges, Grid};

/// One chunk that a part touches.
#[derive(Clone, Debug)]
pub struct Cell {
    /// Its place in the grid.
    pub coords: Dims,
    /// Its shape as it is stored.
    pub shape: Dims,
    /// How much of that lies inside the array.
    pub inside: Dims,
}

/// The chunks that one lane touches.
enum Touched {
    Consecutive {
        first: u64,
        count: u64,
    },
    /// Steps are so long that each position has a chunk to itself.
    OneEach,
    Listed(Vec<u64>),
}

impl Touched {
    fn by(lane: &Lane, edges: &Edges) -> Self {
        match (lane, edges) {
            (Lane::Steps { step, .. }, Edges::Regular(length)) if step >= length => Self::OneEach,
            (Lane::Steps { count: 1.., .. }, Edges::Regular(_))
            | (Lane::Steps { step: 1, count: 1.., .. }, _) => {
                let [first, last] = [0, lane.len() - 1].map(|n| edges.chunk_of(lane.nth(n).0));
                Self::Consecutive { first, count: last - first + 1 }
            }
            _ => {
                let (mut chunks, mut n) = (Vec::new(), 0);
                while n < lane.len() {
                    let chunk = edges.chunk_of(lane.nth(n).0);
                    let (start, length) = edges.extent(chunk);
                    n += lane.clip(start, length).len();
                    chunks.push(chunk);
                }
                Self::Listed(chunks)
            }
        }
    }

    fn len(&self, lane: &Lane) -> u64 {
        match self {
            Self::Consecutive { count, .. } => *count,
            Self::OneEach => lane.len(),
            Self::Listed(chunks) => chunks.len() as u64,
        }
    }

    fn nth(&self, n: u64, lane: &Lane, edges: &Edges) -> u64 {
        match self {
            Self::Consecutive { first, .. } => first + n,
            Self::OneEach => edges.chunk_of(lane.nth(n).0),
            Self::Listed(chunks) => chunks[n as usize],
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "a box would cost every small read an allocation")]
enum Cut {
    Outer {
        axes: SmallVec<[(Lane, Touched); 4]>,
        base: i64,
    },
    /// The points of each chunk that has any.
    Points(Vec<(Dims, Part)>),
}

/// The chunks that a part touches, in C order, with the share of each. Shares are disjoint.
pub struct Projection {
    edges: SmallVec<[Edges; 4]>,
    shape: Dims,
    cut: Cut,
}

impl Projection {
    /// `shape` is that of the array, which holds all of `part`.
    pub fn new(part: &Part, grid: &Grid, shape: &[u64]) -> Self {
        // Shares are disjoint only if no axis is left out.
        assert!(part.rank() == grid.0.len() && part.rank() == shape.len(), "the grid has the part's axes");
        let cut = match part {
            Part::Outer { lanes, base } => {
                let axes =
                    lanes.iter().zip(&grid.0).map(|(lane, edges)| (lane.clone(), Touched::by(lane, edges)));
                Cut::Outer { axes: axes.collect(), base: *base }
            }
            Part::Points { rank, .. } => Cut::Points(group_points(part, *rank, grid)),
        };
        Self { edges: grid.0.iter().cloned().collect(), shape: shape.into(), cut }
    }

    pub fn len(&self) -> u64 {
        match &self.cut {
            Cut::Outer { axes, .. } => {
                axes.iter().fold(1, |count, (lane, touched)| count.saturating_mul(touched.len(lane)))
            }
            Cut::Points(groups) => groups.len() as u64,
        }
    }

    /// Chunk number `n` and its share, whose positions count from the chunk's corner.
    pub fn get(&self, mut n: u64) -> (Cell, Part) {
        match &self.cut {
            Cut::Outer { axes, base } => {
                let mut coords = Dims::from_elem(0, axes.len());
                for (axis, (lane, touched)) in axes.iter().enumerate().rev() {
                    let count = touched.len(lane);
                    coords[axis] = touched.nth(n % count, lane, &self.edges[axis]);
                    n /= count;
                }
                let lanes = axes.iter().zip(&self.edges).zip(&coords).map(|(((lane, _), edges), &chunk)| {
                    let (start, length) = edges.extent(chunk);
                    lane.clip(start, length)
                });
                let part = Part::Outer { lanes: lanes.collect(), base: *base };
                (self.cell(coords), part)
            }
            Cut::Points(groups) => {
                let (coords, part) = groups[n as usize].clone();
                (self.cell(coords), part)
            }
        }
    }

    fn cell(&self, coords: Dims) -> Cell {
        let (mut shape, mut inside) = (Dims::new(), Dims::new());
        for ((edges, &chunk), length) in self.edges.iter().zip(&coords).zip(&self.shape) {
            let (start, stored) = edges.extent(chunk);
            shape.push(stored);
            inside.push(stored.min(length - start));
        }
        Cell { coords, shape, inside }
    }
}

fn group_points(part: &Part, rank: usize, grid: &Grid) -> Vec<(Dims, Part)> {
    let mut groups = std::collections::BTreeMap::<Dims, (Vec<u64>, Vec<i64>)>::new();
    for (point, offset) in part.elements() {
        let chunk: Dims =
            point.iter().zip(&grid.0).map(|(&position, edges)| edges.chunk_of(position)).collect();
        let inside: Dims = (0..rank).map(|axis| point[axis] - grid.0[axis].extent(chunk[axis]).0).collect();
        let (coords, to) = groups.entry(chunk).or_default();
        coords.extend(inside);
        to.push(offset);
    }
    groups.into_iter().map(|(chunk, (coords, to))| (chunk, Part::Points { rank, coords, to })).collect()
}
