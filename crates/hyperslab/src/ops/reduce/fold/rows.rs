//! Takes a block apart into rows: neighbours in memory that the loops in `tally` can take at once.

use super::grouping::{Grouping, Target, range};
use crate::domain::Factor;
use crate::plan::rechunk::Extent;

/// How many rows are handed over together.
const BATCH: usize = 256;

/// What a cell of the input counts for: the product of its numbers here.
#[derive(Clone, Default)]
pub struct Weights {
    /// No two share an axis, and one at most has several.
    pub factors: Vec<Factor>,
    /// A number for each cell of the grouping's cover.
    pub of_cover: Vec<f64>,
}

/// Where the last axis is kept, a row's values go *across* as many cells of the state. Otherwise
/// the step runs *along* the row, and all go to one.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Where it starts in the block, and in the state.
    pub at: usize,
    pub cell: usize,
    pub len: usize,
    pub scale: f64,
    /// A further weight for each value, or empty.
    pub weights: &'a [f64],
}

/// What the outer axes add to a row.
#[derive(Clone, Copy)]
struct Start {
    at: usize,
    cell: usize,
    /// The place in the factor of several axes.
    slot: usize,
    scale: f64,
}

struct Walk<'a, 'c> {
    grouping: &'a Grouping,
    block: &'a Extent,
    tile: &'a Extent,
    /// For each axis, the distance between neighbours in the block, the state and the joint factor.
    strides: [Vec<usize>; 3],
    /// The factor of each axis alone, or empty.
    lines: Vec<&'a [f64]>,
    /// The factor of several axes, or empty.
    joint: &'a [f64],
    /// The first axis that rows run along.
    inner: usize,
    /// The rows for each start.
    pattern: Vec<Row<'a>>,
    /// The cells that regions take, where rows do not run along them.
    covered: Vec<Row<'a>>,
    batch: Vec<Row<'a>>,
    consume: &'c mut dyn FnMut(&[Row<'a>]),
}

impl Grouping {
    pub fn is_across(&self) -> bool {
        self.targets.last().is_none_or(|target| matches!(target, Target::Kept))
    }

    /// Hands `consume` the rows of a block that go to `tile`, in a fixed order. Along kept axes, the
    /// block and the tile are the same.
    pub(super) fn rows<'a>(
        &'a self,
        [block, tile]: [&'a Extent; 2],
        weights: &'a Weights,
        consume: &mut dyn FnMut(&[Row<'a>]),
    ) {
        let rank = self.targets.len();
        let (mut lines, mut joint, mut slots) = (vec![&[][..]; rank], &[][..], vec![0; rank]);
        for factor in &weights.factors {
            if let [axis] = factor.axes[..] {
                lines[axis] = &factor.values;
            } else {
                joint = &factor.values;
                factor
                    .axes
                    .iter()
                    .zip(strides(&factor.lengths))
                    .for_each(|(&axis, stride)| slots[axis] = stride);
            }
        }
        let is_plain = |axis: &usize| self.is_kept(*axis) && lines[*axis].is_empty() && slots[*axis] == 0;
        let inner = (0..rank).rev().take_while(is_plain).last().unwrap_or(rank.saturating_sub(1));
        let mut walk = Walk {
            grouping: self,
            block,
            tile,
            strides: [strides(&block.counts), strides(&tile.counts), slots],
            lines,
            joint,
            inner,
            pattern: Vec::new(),
            covered: Vec::new(),
            batch: Vec::new(),
            consume,
        };
        let runs = walk.runs_of_regions(&weights.of_cover);
        (walk.pattern, walk.covered) =
            if self.is_covered(inner) { (runs, Vec::new()) } else { (walk.inner_rows(), runs) };
        walk.descend(0, Start { at: 0, cell: 0, slot: 0, scale: 1.0 });
        (walk.consume)(&walk.batch);
    }
}

impl<'a> Walk<'a, '_> {
    /// The rows of each region follow one another, so that its sums stay in registers.
    fn runs_of_regions(&self, weights: &'a [f64]) -> Vec<Row<'a>> {
        let Some(cover) = &self.grouping.cover else { return Vec::new() };
        let offset = |axis: usize, at: u64| (at - self.block.origin[axis]) as usize * self.strides[0][axis];
        let mut rows = Vec::new();
        for (run, columns) in cover.runs_in(self.block, self.tile) {
            let len = (columns.end - columns.start) as usize;
            rows.push(Row {
                at: offset(cover.columns_axis(), columns.start)
                    + cover.rows_axis().map_or(0, |axis| offset(axis, run.row)),
                cell: (run.region - self.tile.origin[cover.axes[0]]) as usize
                    * self.strides[1][cover.axes[0]],
                len,
                scale: 1.0,
                weights: &weights[run.first + (columns.start - run.columns.start) as usize..][..len],
            });
        }
        rows.sort_by_key(|row| row.cell);
        rows
    }

    fn inner_rows(&self) -> Vec<Row<'a>> {
        let row = |at: usize, cell, len| {
            let line = self.lines.get(self.inner).filter(|line| !line.is_empty());
            let weights = line.map(|line| &line[self.block.origin[self.inner] as usize + at..][..len]);
            Row { at, cell, len, scale: 1.0, weights: weights.unwrap_or_default() }
        };
        let len = self.block.counts[self.inner..].iter().product::<u64>() as usize;
        let Some(Target::Groups(groups)) = self.grouping.targets.get(self.inner) else {
            return vec![row(0, 0, len)];
        };
        let (start, mut at, mut rows) = (self.block.origin[self.inner], 0, Vec::new());
        for same in groups.of[start as usize..][..len].chunk_by(PartialEq::eq) {
            rows.extend(self.output(self.inner, start + at as u64).map(|cell| row(at, cell, same.len())));
            at += same.len();
        }
        rows
    }

    /// Where a position goes, counted from the tile's start, if it goes to the tile.
    fn output(&self, axis: usize, position: u64) -> Option<usize> {
        let output = match &self.grouping.targets[axis] {
            Target::Kept => position,
            Target::One => 0,
            Target::Groups(groups) => groups.of[position as usize]?.into(),
        };
        range(self.tile, axis).contains(&output).then(|| (output - self.tile.origin[axis]) as usize)
    }

    fn descend(&mut self, axis: usize, start: Start) {
        if axis == self.inner {
            return self.emit(start);
        }
        if let Some(cover) = self.grouping.cover.as_ref().filter(|cover| cover.axes.contains(&axis)) {
            if axis != cover.columns_axis() {
                return self.descend(axis + 1, start);
            }
            for n in 0..self.covered.len() {
                let run = self.covered[n];
                for (column, weight) in run.weights.iter().enumerate() {
                    let (at, cell) =
                        (start.at + run.at + column * self.strides[0][axis], start.cell + run.cell);
                    self.descend(axis + 1, Start { at, cell, scale: start.scale * weight, ..start });
                }
            }
            return;
        }
        let [in_block, in_state, in_joint] = self.strides.each_ref().map(|strides| strides[axis]);
        for (n, position) in range(self.block, axis).enumerate() {
            let Some(output) = self.output(axis, position) else { continue };
            let next = Start {
                at: start.at + n * in_block,
                cell: start.cell + output * in_state,
                slot: start.slot + position as usize * in_joint,
                scale: start.scale * self.lines[axis].get(position as usize).unwrap_or(&1.0),
            };
            self.descend(axis + 1, next);
        }
    }

    fn emit(&mut self, start: Start) {
        let is_joint_inside = self.strides[2].get(self.inner).is_some_and(|&stride| stride > 0);
        for row in &self.pattern {
            let (scale, weights) = if is_joint_inside {
                let slot = start.slot + self.block.origin[self.inner] as usize + row.at;
                (start.scale, &self.joint[slot..][..row.len])
            } else {
                (start.scale * self.joint.get(start.slot).unwrap_or(&1.0), row.weights)
            };
            self.batch.push(Row {
                at: start.at + row.at,
                cell: start.cell + row.cell,
                len: row.len,
                scale,
                weights,
            });
        }
        if self.batch.len() >= BATCH {
            (self.consume)(&self.batch);
            self.batch.clear();
        }
    }
}

fn strides(lengths: &[u64]) -> Vec<usize> {
    (0..lengths.len()).map(|axis| lengths[axis + 1..].iter().product::<u64>() as usize).collect()
}
