//! A part as nested loops over offsets, with adjacent axes merged into the longest runs.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Dims, Lane, Part};
use crate::Result;
use crate::layout::Order;

/// The distance between neighbours on each axis of a chunk whose elements take `unit` each, and
/// the size of the whole.
pub fn strides(shape: &[u64], order: &Order, unit: usize) -> Result<(Dims, u64)> {
    let too_large = || error!(Limit, "the shape {shape:?} passes the largest offset");
    let mut size = unit as u64;
    if let Order::Strided(strides) = order {
        ensure!(
            strides.len() == shape.len(),
            Corrupt,
            "{} strides describe {} axes",
            strides.len(),
            shape.len()
        );
        for (length, &stride) in shape.iter().zip(strides) {
            let reach = length.saturating_sub(1).checked_mul(stride);
            size = reach.and_then(|reach| reach.checked_add(size)).ok_or_else(too_large)?;
        }
        return Ok((strides[..].into(), size));
    }
    let mut strides = Dims::from_elem(0, shape.len());
    for place in (0..shape.len()).rev() {
        let axis = if let Order::Axes(axes) = order { axes[place] } else { place };
        strides[axis] = size;
        size = size.checked_mul(shape[axis]).ok_or_else(too_large)?;
    }
    Ok((strides, size))
}

/// One loop of a nest. It starts at stored offset 0 and never goes back.
#[derive(Clone, Debug)]
pub enum Loop {
    Steps { count: u64, from: u64, to: i64 },
    Pairs(Vec<(u64, i64)>),
}

impl Loop {
    pub fn len(&self) -> u64 {
        match self {
            Self::Steps { count, .. } => *count,
            Self::Pairs(pairs) => pairs.len() as u64,
        }
    }

    /// The offsets of turn `n`, in the chunk and in the result.
    #[inline]
    pub fn nth(&self, n: u64) -> (u64, i64) {
        match self {
            Self::Steps { from, to, .. } => (n * from, n as i64 * to),
            Self::Pairs(pairs) => pairs[n as usize],
        }
    }

    /// The stored offset of the last turn.
    pub fn reach(&self) -> u64 {
        self.nth(self.len() - 1).0
    }
}

/// Pairs each stored offset with an offset in the result. Stored offsets are in the unit of the
/// strides, normally bytes, and those of the result are in elements. It is never empty.
#[derive(Clone, Debug)]
pub struct LoopNest {
    pub from: u64,
    pub to: i64,
    /// The outermost first. Each has at least two turns.
    pub loops: SmallVec<[Loop; 4]>,
}

impl LoopNest {
    /// Loops run in the order of the axes. `part` is not empty.
    pub fn new(part: &Part, strides: &[u64]) -> Self {
        let mut nest = Self { from: 0, to: 0, loops: SmallVec::new() };
        match part {
            Part::Outer { lanes, base } => {
                assert_eq!(lanes.len(), strides.len(), "each axis has a stride");
                nest.to = *base;
                for (lane, &stride) in lanes.iter().zip(strides) {
                    nest.push_lane(lane, stride);
                }
            }
            Part::Points { rank, coords, to } => {
                let offset = |point: &[u64]| {
                    point.iter().zip(strides).map(|(position, stride)| position * stride).sum()
                };
                let mut pairs: Vec<(u64, i64)> =
                    coords.chunks(*rank).map(offset).zip(to.iter().copied()).collect();
                pairs.sort_by_key(|&(from, _)| from);
                nest.push_pairs(pairs);
            }
        }
        nest
    }

    /// Takes consecutive elements of `size` bytes, in the order of `Part::region`.
    pub fn from_dense(part: &Part, size: usize) -> Self {
        let renumber = |lane: &Lane| match *lane {
            Lane::Steps { count, to, to_step, .. } => Lane::Steps { first: 0, step: 1, count, to, to_step },
            Lane::Pairs { .. } => Lane::from_pairs((0..).zip(lane.iter().map(|(_, to)| to)).collect()),
        };
        let (lanes, base): (SmallVec<[Lane; 4]>, _) = match part {
            Part::Outer { lanes, base } => (lanes.iter().map(renumber).collect(), *base),
            Part::Points { to, .. } => {
                (smallvec::smallvec![Lane::from_pairs((0..).zip(to.clone()).collect())], 0)
            }
        };
        let stride = |axis| lanes[axis + 1..].iter().map(Lane::len).product::<u64>() * size as u64;
        let strides: Dims = (0..lanes.len()).map(stride).collect();
        Self::new(&Part::Outer { lanes, base }, &strides)
    }

    fn push_lane(&mut self, lane: &Lane, stride: u64) {
        match *lane {
            Lane::Steps { first, step, count, to, to_step } => {
                self.from += first * stride;
                self.to += to;
                if count > 1 {
                    self.push(Loop::Steps { count, from: step * stride, to: to_step });
                }
            }
            Lane::Pairs { .. } => {
                self.push_pairs(lane.iter().map(|(position, to)| (position * stride, to)).collect())
            }
        }
    }

    pub(super) fn push_pairs(&mut self, mut pairs: Vec<(u64, i64)>) {
        let (from, to) = pairs[0];
        self.from += from;
        self.to += to;
        pairs.iter_mut().for_each(|pair| *pair = (pair.0 - from, pair.1 - to));
        self.push(Loop::Pairs(pairs));
    }

    /// Adds an inner loop, or lengthens the last one where this goes on from its end.
    pub(super) fn push(&mut self, inner: Loop) {
        if let (Some(Loop::Steps { count, from, to }), &Loop::Steps { count: turns, from: step, to: to_step }) =
            (self.loops.last_mut(), &inner)
            && step.checked_mul(turns) == Some(*from)
            && to_step.checked_mul(turns as i64) == Some(*to)
        {
            (*count, *from, *to) = (*count * turns, step, to_step);
        } else if inner.len() > 1 {
            self.loops.push(inner);
        }
    }

    /// The same pairs, with the loops in the order in which a chunk is stored.
    pub fn in_stored_order(&self) -> Self {
        let mut loops = self.loops.clone();
        loops.sort_by_key(|level| std::cmp::Reverse(level.reach()));
        let mut nest = Self { loops: SmallVec::new(), ..*self };
        loops.into_iter().for_each(|level| nest.push(level));
        nest
    }

    /// The stored offsets from the first element to the end of the last, if each takes `unit`.
    pub fn span(&self, unit: usize) -> Range<u64> {
        self.from..self.from + self.loops.iter().map(Loop::reach).sum::<u64>() + unit as u64
    }

    /// The number of elements, if they are adjacent and ascending on both sides.
    pub fn as_run(&self, unit: usize) -> Option<u64> {
        match self.loops[..] {
            [] => Some(1),
            [Loop::Steps { count, from, to: 1 }] if from == unit as u64 => Some(count),
            _ => None,
        }
    }

    /// How many separate stretches of storage the elements form, and their total size.
    pub fn stretches(&self, unit: usize) -> (u64, u64) {
        let (mut stretches, mut size, mut span) = (1, unit as u64, unit as u64);
        for level in self.in_stored_order().loops.iter().rev() {
            let (distinct, touching) = match level {
                Loop::Steps { count, from, .. } => (*count, if *from == span { count - 1 } else { 0 }),
                Loop::Pairs(pairs) => {
                    let gaps = |length| {
                        pairs.windows(2).filter(|pair| pair[1].0 - pair[0].0 == length).count() as u64
                    };
                    (level.len() - gaps(0), gaps(span))
                }
            };
            (stretches, size, span) =
                (stretches * distinct - touching, size * distinct, span + level.reach());
        }
        (stretches, size)
    }

    /// The innermost loop, and how many loops enclose it.
    pub fn row(&self, unit: usize) -> (std::borrow::Cow<'_, Loop>, usize) {
        match self.loops.last() {
            Some(inner) => (std::borrow::Cow::Borrowed(inner), self.loops.len() - 1),
            None => (std::borrow::Cow::Owned(Loop::Steps { count: 1, from: unit as u64, to: 1 }), 0),
        }
    }

    /// The number of turns of the outer `depth` loops together.
    pub fn turns(&self, depth: usize) -> u64 {
        self.loops[..depth].iter().map(Loop::len).product()
    }

    /// The offsets at turn `n` of the outer `depth` loops.
    pub fn start_of(&self, depth: usize, mut n: u64) -> (u64, i64) {
        self.loops[..depth].iter().rev().fold((self.from, self.to), |(from, to), level| {
            let turn = level.nth(n % level.len());
            n /= level.len();
            (from + turn.0, to + turn.1)
        })
    }

    /// Calls `visit` with the offsets at each turn of the outer `depth` loops.
    #[inline(always)]
    pub fn for_each_start(&self, depth: usize, mut visit: impl FnMut(u64, i64)) {
        let Some(last) = depth.checked_sub(1) else { return visit(self.from, self.to) };
        let level = &self.loops[last];
        for outer in 0..self.turns(last) {
            let (from, to) = self.start_of(last, outer);
            for n in 0..level.len() {
                let turn = level.nth(n);
                visit(from + turn.0, to + turn.1);
            }
        }
    }
}
