//! Some elements of an array or a chunk, and where in the result each one belongs.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Dims, Lane};
use crate::Result;
use crate::model::{Picks, Region};

/// Offsets in the result count elements.
#[derive(Clone, Debug)]
pub enum Part {
    /// The outer product of the lanes. An element's offset is `base` plus that of each lane.
    Outer { lanes: SmallVec<[Lane; 4]>, base: i64 },
    /// Single elements, each with `rank` coordinates. `rank` is not zero.
    Points { rank: usize, coords: Vec<u64>, to: Vec<i64> },
}

impl Part {
    /// A region whose result is dense and in C order.
    pub fn of(region: &Region) -> Result<Self> {
        Self::broadcast(region, &region.shape)
    }

    /// A region whose elements come from values of shape `values`, repeated as numpy broadcasts.
    pub fn broadcast(region: &Region, values: &[u64]) -> Result<Self> {
        let shape = &region.shape;
        let mismatch =
            || error!(Invalid, "values of shape {values:?} do not fit a selection of shape {shape:?}");
        let (mut strides, mut stride) = (SmallVec::<[i64; 4]>::new(), 1i64);
        let mut given = values.iter().rev();
        for &length in shape.iter().rev() {
            let values_length = given.next().copied().unwrap_or(1);
            if values_length != length && values_length != 1 {
                return Err(mismatch());
            }
            if length != 1 {
                strides.push(if values_length == 1 || region.is_empty() { 0 } else { stride });
            }
            let next = i64::try_from(values_length).ok().and_then(|length| stride.checked_mul(length));
            stride = next
                .or(region.is_empty().then_some(0))
                .ok_or_else(|| error!(Limit, "a selection of shape {shape:?} has more than 2^63 elements"))?;
        }
        if given.any(|&length| length != 1) {
            return Err(mismatch());
        }
        // Axes of length one aside, the result has the axes of the array in their order.
        let mut stride_for = |length: u64| if length == 1 { 0 } else { strides.pop().unwrap_or(0) };
        Ok(match &region.picks {
            Picks::Outer(picks) => {
                let lanes = picks.iter().map(|pick| Lane::new(pick, stride_for(pick.len())));
                Self::Outer { lanes: lanes.collect(), base: 0 }
            }
            Picks::Points(lists) => {
                let count = lists[0].len();
                let coords = (0..count).flat_map(|point| lists.iter().map(move |list| list[point])).collect();
                let mut to = vec![0; count.min(1)];
                for &length in shape {
                    let stride = stride_for(length);
                    to = to
                        .iter()
                        .flat_map(|&outer| (0..length as i64).map(move |n| outer + n * stride))
                        .collect();
                }
                Self::Points { rank: lists.len(), coords, to }
            }
        })
    }

    /// Collects single elements, of an array that may have no axes.
    pub fn from_points(rank: usize, points: impl IntoIterator<Item = (Dims, i64)>) -> Self {
        let (mut coords, mut to) = (Vec::new(), Vec::new());
        for (point, offset) in points {
            coords.extend(point);
            to.push(offset);
        }
        match to[..] {
            [base, ..] if rank == 0 => Self::Outer { lanes: SmallVec::new(), base },
            _ => Self::Points { rank: rank.max(1), coords, to },
        }
    }

    /// The number of axes of the array or the chunk.
    pub fn rank(&self) -> usize {
        match self {
            Self::Outer { lanes, .. } => lanes.len(),
            Self::Points { rank, .. } => *rank,
        }
    }

    /// The number of elements, repeats included.
    pub fn len(&self) -> u64 {
        match self {
            Self::Outer { lanes, .. } => lanes.iter().fold(1, |count, lane| count.saturating_mul(lane.len())),
            Self::Points { to, .. } => to.len() as u64,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The coordinates and the offset of each element, in the order of [`Self::region`].
    pub fn elements(&self) -> impl Iterator<Item = (Dims, i64)> {
        (0..self.len()).map(move |mut n| match self {
            Self::Outer { lanes, base } => {
                let (mut coords, mut to) = (Dims::from_elem(0, lanes.len()), *base);
                for (lane, position) in lanes.iter().zip(&mut coords).rev() {
                    let (at, offset) = lane.nth(n % lane.len());
                    (*position, to, n) = (at, to + offset, n / lane.len());
                }
                (coords, to)
            }
            Self::Points { rank, coords, to } => {
                (coords[n as usize * rank..][..*rank].into(), to[n as usize])
            }
        })
    }

    /// The same positions with a dense result of their own.
    pub fn region(&self) -> Region {
        match self {
            Self::Outer { lanes, .. } => Region::outer(lanes.iter().map(Lane::pick).collect()),
            Self::Points { rank, coords, to } => {
                let list = |axis| coords.iter().skip(axis).step_by(*rank).copied().collect();
                Region { picks: Picks::Points((0..*rank).map(list).collect()), shape: vec![to.len() as u64] }
            }
        }
    }

    /// The smallest box around a part that is not empty.
    pub fn bounds(&self) -> Vec<Range<u64>> {
        match self {
            Self::Outer { lanes, .. } => {
                lanes.iter().map(|lane| lane.nth(0).0..lane.nth(lane.len() - 1).0 + 1).collect()
            }
            Self::Points { rank, coords, .. } => {
                let positions = |axis| coords.iter().skip(axis).step_by(*rank).copied();
                let bounds =
                    |axis| positions(axis).min().unwrap_or(0)..positions(axis).max().unwrap_or(0) + 1;
                (0..*rank).map(bounds).collect()
            }
        }
    }

    /// Whether it holds every element of a box of this shape, given that it holds no other.
    pub fn covers(&self, shape: &[u64]) -> bool {
        match self {
            Self::Outer { lanes, .. } => lanes.iter().zip(shape).all(|(lane, &length)| lane.covers(length)),
            Self::Points { .. } => {
                let size = shape.iter().fold(1u64, |size, &length| size.saturating_mul(length));
                self.len() >= size && self.without_repeats().len() == size
            }
        }
    }

    /// Keeps the last of each repeated element, which is the one whose write counts.
    pub fn without_repeats(&self) -> Self {
        match self {
            Self::Outer { lanes, base } => {
                Self::Outer { lanes: lanes.iter().map(Lane::without_repeats).collect(), base: *base }
            }
            Self::Points { rank, .. } => {
                let distinct: std::collections::BTreeMap<Dims, i64> = self.elements().collect();
                Self::from_points(*rank, distinct)
            }
        }
    }
}
