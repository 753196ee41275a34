//! Which cell of a step's result each cell of its input goes to.

use std::ops::Range;
use std::sync::Arc;

use crate::plan::rechunk::Extent;

#[derive(Clone)]
pub struct Grouping {
    /// One for each axis.
    pub targets: Vec<Target>,
    /// Its axes have [`Target::One`], and the first of them becomes the axis of regions.
    pub cover: Option<Arc<Cover>>,
}

/// Where the positions along one axis go.
#[derive(Clone)]
pub enum Target {
    Kept,
    /// All to one.
    One,
    Groups(Arc<Groups>),
}

pub struct Groups {
    /// The group of each position that has one.
    pub of: Vec<Option<u32>>,
    /// The positions of each group.
    members: Vec<Vec<Range<u64>>>,
}

/// The cells that regions take: a sparse table over one horizontal axis, or two.
pub struct Cover {
    /// Ascending.
    pub axes: Vec<usize>,
    pub regions: u64,
    /// In the order of their rows.
    pub runs: Vec<Run>,
    /// The rows and the columns that any of them reaches.
    touched: [Vec<Range<u64>>; 2],
}

/// Neighbours along the last horizontal axis that one region takes.
pub struct Run {
    pub region: u64,
    /// Zero where there is one horizontal axis.
    pub row: u64,
    pub columns: Range<u64>,
    /// Where its cells start in a list with a number for each cell of each run.
    pub first: usize,
}

impl Groups {
    pub fn new(of: Vec<Option<u32>>, count: usize) -> Self {
        let mut members = vec![Vec::<Range<u64>>::new(); count];
        for (position, group) in (0..).zip(&of).filter_map(|(position, group)| Some((position, (*group)?))) {
            match members[group as usize].last_mut() {
                Some(last) if last.end == position => last.end += 1,
                _ => members[group as usize].push(position..position + 1),
            }
        }
        Self { of, members }
    }

    pub fn count(&self) -> u64 {
        self.members.len() as u64
    }

    /// How many groups have no position.
    pub fn empty_ones(&self) -> usize {
        self.members.iter().filter(|members| members.is_empty()).count()
    }
}

impl Cover {
    pub fn new(axes: Vec<usize>, regions: u64, mut runs: Vec<Run>) -> Self {
        runs.sort_by_key(|run| run.row);
        let touched = [false, true].map(|is_columns| touched(runs.iter(), is_columns));
        Self { axes, regions, runs, touched }
    }

    /// The runs that reach into a block and belong to a tile, with the columns that lie in the block.
    pub fn runs_in(&self, block: &Extent, tile: &Extent) -> impl Iterator<Item = (&Run, Range<u64>)> {
        let (columns, regions) = (range(block, self.columns_axis()), range(tile, self.axes[0]));
        let rows = self.rows_axis().map_or(0..1, |axis| range(block, axis));
        let [first, end] = [rows.start, rows.end].map(|row| self.runs.partition_point(|run| run.row < row));
        self.runs[first..end].iter().filter_map(move |run| {
            let inside = run.columns.start.max(columns.start)..run.columns.end.min(columns.end);
            (!inside.is_empty() && regions.contains(&run.region)).then_some((run, inside))
        })
    }

    pub fn rows_axis(&self) -> Option<usize> {
        self.axes.iter().rev().nth(1).copied()
    }

    pub fn columns_axis(&self) -> usize {
        self.axes[self.axes.len() - 1]
    }
}

impl Grouping {
    /// The length of an axis of the result, given that of the input.
    pub fn outputs(&self, axis: usize, length: u64) -> u64 {
        match &self.targets[axis] {
            Target::Kept => length,
            Target::One => self.cover.as_ref().filter(|cover| cover.axes[0] == axis).map_or(1, |c| c.regions),
            Target::Groups(groups) => groups.count(),
        }
    }

    pub fn is_kept(&self, axis: usize) -> bool {
        matches!(self.targets[axis], Target::Kept)
    }

    pub fn is_covered(&self, axis: usize) -> bool {
        self.cover.as_ref().is_some_and(|cover| cover.axes.contains(&axis))
    }

    /// The input that some outputs of an axis need: one span in each piece, from the first position
    /// that is needed to the last. Along a kept axis it is one span, whatever the pieces.
    pub fn spans(&self, axis: usize, outputs: Range<u64>, ends: &[u64]) -> Vec<Range<u64>> {
        let needed = match &self.targets[axis] {
            Target::Kept => return vec![outputs],
            Target::One => Vec::from_iter(ends.last().map(|&length| 0..length)),
            Target::Groups(groups) => groups.members[outputs.start as usize..outputs.end as usize].concat(),
        };
        in_pieces(needed, ends)
    }

    /// As [`Self::spans`] for each axis of a tile, without what none of its regions touch.
    pub fn spans_of(&self, tile: &Extent, ends: &[Vec<u64>]) -> Vec<Vec<Range<u64>>> {
        let along = |axis: usize| match self.cover.as_ref().filter(|_| self.is_covered(axis)) {
            None => self.spans(axis, range(tile, axis), &ends[axis]),
            Some(cover) => {
                let (regions, is_columns) = (range(tile, cover.axes[0]), axis == cover.columns_axis());
                let needed = match regions == (0..cover.regions) {
                    true => cover.touched[usize::from(is_columns)].clone(),
                    false => {
                        touched(cover.runs.iter().filter(|run| regions.contains(&run.region)), is_columns)
                    }
                };
                in_pieces(needed, &ends[axis])
            }
        };
        (0..ends.len()).map(along).collect()
    }

    /// The places along an axis of the result where a tile may end without sharing a piece of the input.
    pub fn clean_ends(&self, axis: usize, ends: &[u64]) -> Vec<u64> {
        let groups = match &self.targets[axis] {
            Target::Kept => return ends.to_vec(),
            Target::One => return vec![self.outputs(axis, 1)],
            Target::Groups(groups) => groups,
        };
        // For each group, the end of the groups in the pieces where it is the first.
        let mut reach: Vec<u64> = (1..=groups.count()).collect();
        for piece in between(ends) {
            let held = || groups.of[piece.start as usize..piece.end as usize].iter().flatten();
            if let (Some(&first), Some(&last)) = (held().min(), held().max()) {
                reach[first as usize] = reach[first as usize].max(u64::from(last) + 1);
            }
        }
        let mut furthest = 0;
        let is_clean = |&end: &u64| {
            furthest = reach[end as usize - 1].max(furthest);
            furthest == end
        };
        (1..=groups.count()).filter(is_clean).collect()
    }
}

/// The rows or the columns of some runs, in as few ranges as can be.
fn touched<'a>(runs: impl Iterator<Item = &'a Run>, is_columns: bool) -> Vec<Range<u64>> {
    let reach = |run: &Run| if is_columns { run.columns.clone() } else { run.row..run.row + 1 };
    let mut ranges: Vec<_> = runs.map(reach).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start <= last.end;
        last.end = if joins { last.end.max(next.end) } else { last.end };
        joins
    });
    ranges
}

/// Cuts ranges at the ends of pieces, and joins those that lie in one piece.
fn in_pieces(mut needed: Vec<Range<u64>>, ends: &[u64]) -> Vec<Range<u64>> {
    needed.sort_unstable_by_key(|range| range.start);
    let (mut spans, mut last_piece) = (Vec::<Range<u64>>::new(), 0);
    for Range { mut start, end } in needed {
        start = start.max(spans.last().map_or(0, |span| span.end));
        while start < end {
            let piece = ends.partition_point(|&piece_end| piece_end <= start);
            let stop = end.min(ends[piece]);
            match spans.last_mut().filter(|_| piece == last_piece) {
                Some(span) => span.end = stop,
                None => spans.push(start..stop),
            }
            (start, last_piece) = (stop, piece);
        }
    }
    spans
}

/// The ranges that end at `ends`, from zero on.
pub fn between(ends: &[u64]) -> impl Iterator<Item = Range<u64>> + '_ {
    [0].iter().chain(ends).zip(ends).map(|(&start, &end)| start..end)
}

pub fn range(extent: &Extent, axis: usize) -> Range<u64> {
    extent.origin[axis]..extent.origin[axis] + extent.counts[axis]
}
