//! Cuts the nest of a chunk without filters into tiles that are each worth one read or write.

use std::ops::Range;

use super::{Loop, LoopNest, Reach};

/// Disjoint nests that together make one, in stored order.
pub struct Tiles {
    nest: LoopNest,
    /// The loop that is cut. Those outside it give one tile a turn, and those inside stay whole.
    level: usize,
    cuts: Cuts,
    largest: u64,
}

enum Cuts {
    Whole,
    Every(u64),
    At(Vec<Range<usize>>),
}

impl Tiles {
    /// Elements take `size` bytes.
    pub fn new(nest: &LoopNest, size: usize, reach: Reach) -> Self {
        let span = nest.span(size);
        if span.end - span.start <= reach.gap.min(reach.size) {
            return Self { nest: nest.clone(), level: 0, cuts: Cuts::Whole, largest: span.end - span.start };
        }
        let (nest, mut inner) = (nest.in_stored_order(), size as u64);
        for level in (0..nest.loops.len()).rev() {
            if let Some((cuts, largest)) = cut(&nest.loops[level], inner, reach) {
                return Self { nest, level, cuts, largest };
            }
            inner += nest.loops[level].reach();
        }
        Self { nest, level: 0, cuts: Cuts::Whole, largest: inner }
    }

    fn per_turn(&self) -> u64 {
        match &self.cuts {
            Cuts::Whole => 1,
            Cuts::Every(turns) => self.nest.loops[self.level].len().div_ceil(*turns),
            Cuts::At(ranges) => ranges.len() as u64,
        }
    }

    pub fn len(&self) -> u64 {
        self.nest.turns(self.level) * self.per_turn()
    }

    /// The most bytes that one tile spans.
    pub fn largest(&self) -> u64 {
        self.largest
    }

    pub fn get(&self, n: u64) -> LoopNest {
        let (turn, segment) = (n / self.per_turn(), n % self.per_turn());
        let (from, to) = self.nest.start_of(self.level, turn);
        let mut tile = LoopNest { from, to, loops: Default::default() };
        match (&self.cuts, self.nest.loops.get(self.level)) {
            (Cuts::Every(turns), Some(&Loop::Steps { count, from, to })) => {
                let first = segment * turns;
                tile.from += first * from;
                tile.to += first as i64 * to;
                tile.push(Loop::Steps { count: (count - first).min(*turns), from, to });
            }
            (Cuts::At(ranges), Some(Loop::Pairs(pairs))) => {
                tile.push_pairs(pairs[ranges[segment as usize].clone()].to_vec())
            }
            _ => return self.nest.clone(),
        }
        tile.loops.extend(self.nest.loops[self.level + 1..].iter().cloned());
        tile
    }
}

/// How to cut a loop whose turns each span `inner` bytes, and the largest span that results.
/// `None` if it can stay whole.
fn cut(level: &Loop, inner: u64, reach: Reach) -> Option<(Cuts, u64)> {
    match *level {
        Loop::Steps { count, from, .. } => {
            let most = reach.size.saturating_sub(inner).checked_div(from).map_or(count, |more| more + 1);
            let turns = if from.saturating_sub(inner) > reach.gap { 1 } else { most };
            // Equal tiles, rather than full ones and a sliver.
            let even = count.div_ceil(count.div_ceil(turns));
            (turns < count).then(|| (Cuts::Every(even), (even - 1) * from + inner))
        }
        Loop::Pairs(ref pairs) => {
            let (mut ranges, mut start, mut largest) = (Vec::new(), 0, inner);
            for n in 1..pairs.len() {
                let span = pairs[n].0 - pairs[start].0 + inner;
                if (pairs[n].0 - pairs[n - 1].0).saturating_sub(inner) > reach.gap || span > reach.size {
                    ranges.push(start..n);
                    start = n;
                } else {
                    largest = largest.max(span);
                }
            }
            ranges.push(start..pairs.len());
            (ranges.len() > 1).then_some((Cuts::At(ranges), largest))
        }
    }
}
