//! Cuts a step's result into tiles that fit the memory, so that pieces of its input are read as few
//! times as can be, and cuts a tile's input into blocks.

use std::ops::Range;

use super::grouping::{Grouping, between};
use super::{Outline, volume};
use crate::plan::rechunk::Extent;

/// How one axis of the result is cut.
#[derive(Clone, Debug)]
pub struct Split {
    pub ends: Vec<u64>,
    /// The most outputs of a tile, and the most inputs.
    pub outputs: u64,
    pub inputs: u64,
    /// How many pairs of a tile and a piece of the input meet.
    reads: u64,
}

pub struct Tiling {
    pub splits: Vec<Split>,
    /// How often a piece is read, on average.
    pub reads_a_piece: f64,
}

/// The boxes that one list of ranges an axis makes, in C order.
pub struct Boxes(pub Vec<Vec<Range<u64>>>);

impl Tiling {
    /// The tiles of which `fits` approves, or else tiles of one cell.
    pub fn plan(input: &Outline, grouping: &Grouping, fits: impl Fn(&[Split]) -> bool) -> Self {
        let clean: Vec<_> = (0..input.ends.len()).map(|n| grouping.clean_ends(n, &input.ends[n])).collect();
        let split = |axis: usize, most| Split::new(grouping, axis, &input.ends[axis], &clean[axis], most);
        let (mut splits, mut room) = (Vec::new(), input.ample);
        for (axis, length) in input.shape().into_iter().enumerate().rev() {
            let inputs_each = length.div_ceil(grouping.outputs(axis, length));
            let widened = split(axis, longest(&clean[axis]).max(room / inputs_each));
            room /=
                if grouping.is_covered(axis) { longest(&input.ends[axis]) } else { widened.inputs.max(1) };
            splits.insert(0, widened);
        }
        let mut reads_a_piece = 1.0;
        while !fits(&splits) {
            let halved =
                (splits.iter().enumerate().filter(|(_, split)| split.outputs > 1)).map(|(axis, old)| {
                    let new = split(axis, old.outputs.div_ceil(2));
                    (new.reads.max(1) as f64 / old.reads.max(1) as f64, axis, new)
                });
            let Some((growth, axis, new)) = halved.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            (splits[axis], reads_a_piece) = (new, reads_a_piece * growth);
        }
        Self { splits, reads_a_piece }
    }

    pub fn ends(&self) -> Vec<Vec<u64>> {
        self.splits.iter().map(|split| split.ends.clone()).collect()
    }
}

impl Split {
    /// Tiles of at most `most` outputs, which end at `clean` places unless those lie further apart.
    fn new(grouping: &Grouping, axis: usize, pieces: &[u64], clean: &[u64], most: u64) -> Self {
        let (mut ends, mut start) = (Vec::new(), 0);
        for stretch in between(clean) {
            if stretch.end - start <= most {
                ends.pop_if(|end| *end > start);
                ends.push(stretch.end);
                continue;
            }
            let length = stretch.end - stretch.start;
            let each = length.div_ceil(length.div_ceil(most));
            ends.extend((stretch.start + each..stretch.end).step_by(each as usize).chain([stretch.end]));
            start = if each < length { stretch.end } else { stretch.start };
        }
        let (mut inputs, mut reads) = (0, 0);
        for tile in between(&ends) {
            let spans = grouping.spans(axis, tile, pieces);
            let piece_of = |position| pieces.partition_point(|&end| end <= position) as u64;
            inputs = spans.iter().map(|span| span.end - span.start).sum::<u64>().max(inputs);
            reads += spans.iter().map(|span| piece_of(span.end - 1) - piece_of(span.start) + 1).sum::<u64>();
        }
        Self { outputs: longest(&ends), ends, inputs, reads }
    }
}

impl Boxes {
    pub fn ending_at(ends: &[Vec<u64>]) -> Self {
        Self(ends.iter().map(|ends| between(ends).collect()).collect())
    }

    /// The blocks that a tile reads. Neighbouring pieces are joined while they are small.
    pub fn of_tile(tile: &Extent, input: &Outline, grouping: &Grouping) -> Self {
        let mut spans = grouping.spans_of(tile, &input.ends);
        for axis in (0..spans.len()).rev() {
            // Joined chunks might bring one along that no region touches.
            if grouping.is_covered(axis) && !input.is_divisible {
                continue;
            }
            let others = (spans.iter().enumerate().filter(|(other, _)| *other != axis))
                .map(|(_, spans)| spans.iter().map(|span| span.end - span.start).max().unwrap_or(1));
            let most = input.block / volume(&others.collect::<Vec<_>>());
            spans[axis].dedup_by(|next, last| {
                let joins = last.end == next.start && next.end - last.start <= most;
                last.end = if joins { next.end } else { last.end };
                joins
            });
        }
        Self(spans)
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|ranges| ranges.len() as u64).fold(1, u64::saturating_mul)
    }

    /// The elements of all the boxes.
    pub fn volume(&self) -> u64 {
        let length = |ranges: &Vec<Range<u64>>| ranges.iter().map(|range| range.end - range.start).sum();
        self.0.iter().map(length).fold(1, u64::saturating_mul)
    }

    /// The place of box `n` along each axis.
    pub fn coords(&self, mut n: u64) -> Vec<u64> {
        let mut coords = vec![0; self.0.len()];
        for (coord, ranges) in coords.iter_mut().zip(&self.0).rev() {
            (*coord, n) = (n % ranges.len() as u64, n / ranges.len() as u64);
        }
        coords
    }

    pub fn get(&self, n: u64) -> Extent {
        let ranges = self.coords(n).into_iter().zip(&self.0).map(|(coord, ranges)| &ranges[coord as usize]);
        let (origin, counts) = ranges.map(|range| (range.start, range.end - range.start)).unzip();
        Extent { origin, counts }
    }
}

pub fn longest(ends: &[u64]) -> u64 {
    between(ends).map(|range| range.end - range.start).max().unwrap_or(1)
}
