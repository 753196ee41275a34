//! JHDF5's blocks: a shape, placed by block index or by offset, with some axes bound to a position.

use std::collections::BTreeMap;

use super::{Pick, Picks, Region};
use crate::Result;

/// A block of an array. Its shape, index and offset list the free axes only.
///
/// ```
/// use hyperslab::{Block, Selection};
///
/// // The second block of 2 x 3 on each axis, in plane 5. It is clipped at the edge.
/// let block = Block::new().shape(&[2, 3]).index(&[1, 1]).bind(0, 5);
/// assert_eq!(Selection::block(block).shape(&[10, 4, 5])?, [2, 2]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    shape: Option<Vec<i64>>,
    index: Option<Vec<i64>>,
    offset: Option<Vec<i64>>,
    bound: BTreeMap<usize, i64>,
}

/// One axis of a block. A bound axis has no `length`; -1 runs to the end.
struct Side {
    start: i128,
    length: Option<i64>,
}

impl Block {
    /// The whole array.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the length on each free axis. A length of -1 runs to the end.
    pub fn shape(mut self, lengths: &[i64]) -> Self {
        self.shape = Some(lengths.to_vec());
        self
    }

    /// Places the block at `index * shape`.
    pub fn index(mut self, index: &[i64]) -> Self {
        self.index = Some(index.to_vec());
        self
    }

    /// Places the block at this element.
    pub fn offset(mut self, offset: &[i64]) -> Self {
        self.offset = Some(offset.to_vec());
        self
    }

    /// Fixes an axis at a position, and drops it from the result.
    pub fn bind(mut self, axis: usize, position: i64) -> Self {
        self.bound.insert(axis, position);
        self
    }

    /// What a read takes: the block, clipped at the edge.
    pub(super) fn region(&self, shape: &[u64]) -> Result<Region> {
        let (mut picks, mut result) = (Vec::new(), Vec::new());
        for (axis, (side, &length)) in self.sides(shape.len())?.iter().zip(shape).enumerate() {
            let start = side.start;
            let starts_inside = start < length.into() || start == 0 && side.length.is_some();
            ensure!(
                starts_inside,
                Selection,
                "index {start} is out of range for axis {axis} of length {length}"
            );
            let room = length - start as u64;
            let count = side.length.map(|wanted| u64::try_from(wanted).unwrap_or(room).min(room));
            picks.push(Pick::span(start as u64, count.unwrap_or(1)));
            result.extend(count);
        }
        Ok(Region { picks: Picks::Outer(picks), shape: result })
    }

    /// What a write of values of shape `values` covers, and the least shape of an array that holds it.
    pub(crate) fn write_region(&self, rank: usize, values: &[u64]) -> Result<(Region, Vec<u64>)> {
        let lengths: Vec<i64> = values.iter().map(|&length| length as i64).collect();
        if let Some(stated) = self.shape.as_ref().filter(|stated| **stated != lengths) {
            bail!(Invalid, "the block's shape is {stated:?}, and that of the values is {values:?}");
        }
        let (mut picks, mut needed) = (Vec::new(), Vec::new());
        for (axis, side) in self.clone().shape(&lengths).sides(rank)?.iter().enumerate() {
            let count = side.length.unwrap_or(1);
            let end = i64::try_from(side.start + i128::from(count));
            needed.push(
                end.map_err(|_| error!(Selection, "the block passes the largest index on axis {axis}"))?
                    as u64,
            );
            picks.push(Pick::span(side.start as u64, count as u64));
        }
        Ok((Region { picks: Picks::Outer(picks), shape: values.to_vec() }, needed))
    }

    fn sides(&self, rank: usize) -> Result<Vec<Side>> {
        ensure!(
            self.index.is_none() || self.offset.is_none(),
            Selection,
            "give a block's index or its offset, not both"
        );
        if let Some(axis) = self.bound.keys().find(|&&axis| axis >= rank) {
            bail!(Selection, "axis {axis} is bound, and the array has {rank} axes");
        }
        let free = rank - self.bound.len();
        for (what, list) in [("shape", &self.shape), ("index", &self.index), ("offset", &self.offset)] {
            let given = list.as_ref().map_or(free, Vec::len);
            ensure!(given == free, Selection, "the block's {what} has {given} axes, and {free} are free");
        }
        let mut free_axes = 0..free;
        let side = |axis| {
            let side = match self.bound.get(&axis) {
                Some(&position) => Side { start: position.into(), length: None },
                None => self.free_side(free_axes.next().unwrap_or(0), axis)?,
            };
            ensure!(side.start >= 0, Selection, "the block starts at {} on axis {axis}", side.start);
            Ok(side)
        };
        (0..rank).map(side).collect()
    }

    fn free_side(&self, free_axis: usize, axis: usize) -> Result<Side> {
        let entry = |list: &Option<Vec<i64>>| list.as_ref().map(|list| list[free_axis]);
        let length = entry(&self.shape).unwrap_or(-1);
        ensure!(length >= -1, Selection, "the block's length on axis {axis} is {length}");
        let start = match entry(&self.index) {
            Some(index) if length == -1 && index != 0 => {
                bail!(Selection, "there is no block {index} on axis {axis}, where the block runs to the end")
            }
            Some(index) => i128::from(index) * i128::from(length),
            None => entry(&self.offset).unwrap_or(0).into(),
        };
        Ok(Side { start, length: Some(length) })
    }
}
