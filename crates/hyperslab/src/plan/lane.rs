//! One axis of a selection: ascending positions in the array, each with an offset in the result.

use std::ops::Range;
use std::sync::Arc;

use crate::model::Pick;

/// What a selection takes along one axis. The outer product of the lanes gives its elements.
#[derive(Clone, Debug)]
pub enum Lane {
    /// `step` is at least 1. A backward slice has a negative `to_step`.
    Steps { first: u64, step: u64, count: u64, to: i64, to_step: i64 },
    /// `pairs[range]`, with `origin` taken off each position. Positions may repeat.
    Pairs { pairs: Arc<[(u64, i64)]>, range: Range<usize>, origin: u64 },
}

impl Lane {
    /// Neighbours along this axis lie `stride` elements apart in the result.
    pub fn new(pick: &Pick, stride: i64) -> Self {
        match *pick {
            Pick::Steps { step, count, .. } if step < 0 && count > 0 => {
                let (first, to) = (pick.nth(count - 1), (count - 1) as i64 * stride);
                Self::Steps { first, step: step.unsigned_abs(), count, to, to_step: -stride }
            }
            Pick::Steps { start, step, count } => {
                Self::Steps { first: start, step: step.unsigned_abs().max(1), count, to: 0, to_step: stride }
            }
            Pick::List(ref positions) => {
                let mut pairs: Vec<_> =
                    positions.iter().zip(0..).map(|(&position, n)| (position, n * stride)).collect();
                pairs.sort_by_key(|&(position, _)| position);
                Self::from_pairs(pairs)
            }
        }
    }

    /// From pairs in ascending order of position. Evenly spaced ones become steps, and so runs.
    pub fn from_pairs(pairs: Vec<(u64, i64)>) -> Self {
        let (first, to) = pairs.first().copied().unwrap_or_default();
        let gap = |pair: &[(u64, i64)]| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
        let (step, to_step) = pairs.get(..2).map_or((1, 0), gap);
        if step > 0 && pairs.windows(2).all(|pair| gap(pair) == (step, to_step)) {
            return Self::Steps { first, step, count: pairs.len() as u64, to, to_step };
        }
        Self::Pairs { range: 0..pairs.len(), pairs: pairs.into(), origin: 0 }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Steps { count, .. } => *count,
            Self::Pairs { range, .. } => range.len() as u64,
        }
    }

    /// Position number `n`, and its offset in the result.
    #[inline]
    pub fn nth(&self, n: u64) -> (u64, i64) {
        match self {
            Self::Steps { first, step, to, to_step, .. } => (first + n * step, to + n as i64 * to_step),
            Self::Pairs { pairs, range, origin } => {
                let (position, to) = pairs[range.start + n as usize];
                (position - origin, to)
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, i64)> {
        (0..self.len()).map(|n| self.nth(n))
    }

    /// The positions in `start..start + length`, counted from `start`.
    pub fn clip(&self, start: u64, length: u64) -> Self {
        let end = start.saturating_add(length);
        match *self {
            Self::Steps { first, step, count, to, to_step } => {
                let below = |limit: u64| limit.saturating_sub(first).div_ceil(step).min(count);
                let (skipped, count) = (below(start), below(end) - below(start));
                let (first, to) = if count == 0 { (start, to) } else { self.nth(skipped) };
                Self::Steps { first: first - start, step, count, to, to_step }
            }
            Self::Pairs { ref pairs, ref range, origin } => {
                let below =
                    |limit| pairs[range.clone()].partition_point(|&(position, _)| position - origin < limit);
                let range = range.start + below(start)..range.start + below(end);
                Self::Pairs { pairs: pairs.clone(), range, origin: origin.saturating_add(start) }
            }
        }
    }

    /// Whether its positions are neighbours, and lie `stride` apart in the result in the same order.
    pub fn is_run(&self, stride: i64) -> bool {
        self.len() == 1 || matches!(*self, Self::Steps { step: 1, to_step, .. } if to_step == stride)
    }

    /// Whether it holds every position below `length`, given that it holds no other.
    pub fn covers(&self, length: u64) -> bool {
        match self {
            Self::Steps { count, .. } => *count == length,
            Self::Pairs { pairs, range, .. } => {
                pairs[range.clone()].chunk_by(|a, b| a.0 == b.0).count() as u64 == length
            }
        }
    }

    /// Keeps the last of each repeated position, which is the one whose write counts.
    pub fn without_repeats(&self) -> Self {
        let Self::Pairs { .. } = self else { return self.clone() };
        let pairs: Vec<_> = self.iter().collect();
        Self::from_pairs(
            pairs.chunk_by(|a, b| a.0 == b.0).map(|repeats| repeats[repeats.len() - 1]).collect(),
        )
    }

    /// The positions alone.
    pub fn pick(&self) -> Pick {
        match *self {
            Self::Steps { first, step, count, .. } => Pick::Steps { start: first, step: step as i64, count },
            Self::Pairs { .. } => Pick::List(self.iter().map(|(position, _)| position).collect()),
        }
    }
}
