//! Which elements `get` reads, as nested loops that its formats label. A slab is a range of each loop.
//!
//! Each axis of the array follows one loop. Most have a loop of their own, but the axes that stations
//! fix share the first.

use std::ops::Range;

use hyperslab::{Index, Selection};

/// The positions that are taken from an axis, one for each turn of its loop.
#[derive(Clone)]
pub enum Pick {
    Steps { start: i64, step: i64 },
    List(Vec<i64>),
}

impl Pick {
    pub fn at(&self, turn: u64) -> i64 {
        match self {
            Self::Steps { start, step } => start + turn as i64 * step,
            Self::List(positions) => positions[turn as usize],
        }
    }

    pub fn index(&self, turns: &Range<u64>) -> Index {
        match self {
            _ if turns.is_empty() => (0..0).into(),
            Self::Steps { step, .. } => {
                let stop = self.at(turns.end - 1) + step.signum();
                Index::Slice {
                    start: Some(self.at(turns.start)),
                    stop: (stop >= 0).then_some(stop),
                    step: *step,
                }
            }
            Self::List(positions) => {
                Index::List(positions[turns.start as usize..turns.end as usize].to_vec())
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub turns: u64,
    /// An integer index drops its axis from the result.
    pub is_kept: bool,
}

#[derive(Clone, Default)]
pub struct Cut {
    pub loops: Vec<Loop>,
    /// For each axis of the array, its loop and its positions.
    pub axes: Vec<(usize, Pick)>,
    /// The names along the first loop, if that runs over stations.
    pub stations: Option<Vec<String>>,
    /// The shape of the result, where a key adds axes of length one.
    pub stated_shape: Option<Vec<u64>>,
}

impl Cut {
    /// Adds an axis with a loop of its own. `index` is as `Selection::indices` gives it.
    pub fn push_axis(&mut self, index: Index) {
        let (turns, pick) = match &index {
            Index::List(positions) => (positions.len() as u64, Pick::List(positions.clone())),
            &Index::Slice { start: Some(start), stop, step } => (
                stop.unwrap_or(-1).abs_diff(start).div_ceil(step.unsigned_abs()),
                Pick::Steps { start, step },
            ),
            &Index::At(start) => (1, Pick::Steps { start, step: 1 }),
            other => unreachable!("{other:?} is not an exact index"),
        };
        self.axes.push((self.loops.len(), pick));
        self.loops.push(Loop { turns, is_kept: !matches!(index, Index::At(_)) });
    }

    pub fn len(&self) -> u64 {
        self.loops.iter().fold(1, |len, one| len.saturating_mul(one.turns))
    }

    /// The length of each loop that is an axis of the result.
    pub fn shape(&self) -> Vec<u64> {
        self.loops.iter().filter(|one| one.is_kept).map(|one| one.turns).collect()
    }

    pub fn whole(&self) -> Vec<Range<u64>> {
        self.loops.iter().map(|one| 0..one.turns).collect()
    }

    /// The elements of a slab, in C order.
    pub fn selection(&self, slab: &[Range<u64>]) -> Selection {
        Selection::outer(self.axes.iter().map(|(along, pick)| match pick.index(&slab[*along]) {
            Index::List(positions) if *along == 0 && self.stations.is_some() => Index::Points(positions),
            index => index,
        }))
    }

    /// Keeps every `stride`th turn of a loop.
    pub fn thin(&mut self, along: usize, stride: u64) {
        self.loops[along].turns = self.loops[along].turns.div_ceil(stride);
        for (_, pick) in self.axes.iter_mut().filter(|(own, _)| *own == along) {
            match pick {
                Pick::Steps { step, .. } => *step = step.saturating_mul(stride as i64),
                Pick::List(positions) => {
                    *positions = positions.iter().copied().step_by(stride as usize).collect()
                }
            }
        }
        if let Some(names) = self.stations.as_mut().filter(|_| along == 0) {
            *names = names.iter().step_by(stride as usize).cloned().collect();
        }
    }
}

pub fn slab_len(slab: &[Range<u64>]) -> usize {
    slab.iter().map(|turns| (turns.end - turns.start) as usize).product()
}

/// Steps to the next turns in C order. Returns the outermost loop that moved, or `None` at the end.
pub fn advance(turns: &mut [u64], slab: &[Range<u64>]) -> Option<usize> {
    for along in (0..turns.len()).rev() {
        turns[along] += 1;
        if turns[along] < slab[along].end {
            return Some(along);
        }
        turns[along] = slab[along].start;
    }
    None
}
