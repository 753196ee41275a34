//! Cuts a result into boxes that follow the chunks it is read from, so that no two boxes need the
//! same chunk.

use std::ops::Range;

use super::rechunk::{Extent, Ruler};
use crate::model::Pick;

/// Past so many chunks on an axis, the pieces of a mosaic are not worth following one by one.
const MOST_LISTED: u64 = 1 << 22;

/// One axis of a result, in sections that follow each other.
#[derive(Clone, Debug)]
pub struct Sections {
    length: u64,
    ends: Ends,
    /// How many neighbours among `ends` make one section.
    joined: u64,
}

#[derive(Clone, Debug)]
enum Ends {
    /// The ruler measures the array, of which the axis takes every `stride`th position.
    Regular {
        ruler: Ruler,
        stride: u64,
    },
    Listed {
        ends: Vec<u64>,
        longest: u64,
    },
}

impl Sections {
    /// A section for each position.
    pub fn singles(length: u64) -> Self {
        Self { length, ends: Ends::Regular { ruler: Ruler::new(1, 0), stride: 1 }, joined: 1 }
    }

    /// A section for each stretch of `pick` that stays in one chunk. Chunks are `chunk` long, and
    /// begin anew at each of `restarts`, which ascend.
    pub fn of_chunks(pick: &Pick, chunk: u64, restarts: &[u64]) -> Self {
        let (length, chunk) = (pick.len(), chunk.max(1));
        match *pick {
            Pick::Steps { step, .. } if step.unsigned_abs() >= chunk => Self::singles(length),
            Pick::Steps { start, step, .. } if restarts.is_empty() || length / chunk > MOST_LISTED => {
                let before = if step > 0 { start % chunk } else { chunk - 1 - start % chunk };
                let ends = Ends::Regular { ruler: Ruler::new(chunk, before), stride: step.unsigned_abs() };
                Self { length, ends, joined: 1 }
            }
            _ => {
                let (mut ends, mut longest, mut first) = (Vec::new(), 0, 0);
                while first < length {
                    let count = count_inside(pick, first, chunk_around(pick.nth(first), chunk, restarts));
                    (first, longest) = (first + count, longest.max(count));
                    ends.push(first);
                }
                Self { length, ends: Ends::Listed { ends, longest }, joined: 1 }
            }
        }
    }

    pub fn len(&self) -> u64 {
        self.unjoined().div_ceil(self.joined)
    }

    /// The positions of section `n`.
    pub fn get(&self, n: u64) -> Range<u64> {
        self.start(n)..self.start(n + 1)
    }

    /// No section is longer.
    pub fn longest(&self) -> u64 {
        let one = match self.ends {
            Ends::Regular { ruler, stride } => ruler.longest(self.span(stride)).div_ceil(stride),
            Ends::Listed { longest, .. } => longest,
        };
        one.saturating_mul(self.joined).min(self.length)
    }

    /// Joins neighbours while they stay within `room`, evenly rather than with a sliver at the end.
    fn widen(&mut self, room: u64) {
        let most = if room >= self.length { self.len() } else { room / self.longest() }.max(1);
        self.joined *= self.len().div_ceil(self.len().div_ceil(most));
    }

    fn start(&self, section: u64) -> u64 {
        let Some(before) = section.saturating_mul(self.joined).min(self.unjoined()).checked_sub(1) else {
            return 0;
        };
        match self.ends {
            Ends::Regular { ruler, stride } => ruler.end(before, self.span(stride)).div_ceil(stride),
            Ends::Listed { ref ends, .. } => ends[before as usize],
        }
    }

    fn unjoined(&self) -> u64 {
        match self.ends {
            Ends::Regular { ruler, stride } => ruler.cells(self.span(stride)),
            Ends::Listed { ref ends, .. } => ends.len() as u64,
        }
    }

    /// How much of the array lies from the first position to the last.
    fn span(&self, stride: u64) -> u64 {
        self.length.checked_sub(1).map_or(0, |steps| steps * stride + 1)
    }
}

fn chunk_around(position: u64, chunk: u64, restarts: &[u64]) -> Range<u64> {
    let next = restarts.partition_point(|&restart| restart <= position);
    let origin = next.checked_sub(1).map_or(0, |last| restarts[last]);
    let start = position - (position - origin) % chunk;
    start..start.saturating_add(chunk).min(restarts.get(next).copied().unwrap_or(u64::MAX))
}

/// How many positions of `pick`, from number `first` on, lie in `chunk` before one leaves it.
fn count_inside(pick: &Pick, first: u64, chunk: Range<u64>) -> u64 {
    match pick {
        Pick::Steps { step, count, .. } => {
            let position = pick.nth(first);
            let ahead = if *step > 0 { chunk.end - position } else { position - chunk.start + 1 };
            ahead.div_ceil(step.unsigned_abs()).min(count - first)
        }
        Pick::List(positions) => {
            positions[first as usize..].iter().take_while(|position| chunk.contains(position)).count() as u64
        }
    }
}

/// The boxes that the sections of each axis make, numbered in C order.
#[derive(Clone, Debug)]
pub struct Partition(pub Vec<Sections>);

impl Partition {
    /// Boxes of at most `room` elements, which follow each other in C order.
    pub fn of_shape(shape: &[u64], room: u64) -> Self {
        Self(shape.iter().copied().map(Sections::singles).collect()).in_order(room)
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(Sections::len).fold(1, u64::saturating_mul)
    }

    /// No box has more elements.
    pub fn largest(&self) -> u64 {
        self.0.iter().map(Sections::longest).fold(1, u64::saturating_mul)
    }

    pub fn get(&self, mut n: u64) -> Extent {
        let mut extent = Extent { origin: vec![0; self.0.len()], counts: vec![0; self.0.len()] };
        for (axis, sections) in self.0.iter().enumerate().rev() {
            let section = sections.get(n % sections.len());
            (extent.origin[axis], extent.counts[axis]) = (section.start, section.end - section.start);
            n /= sections.len();
        }
        extent
    }

    pub fn into_boxes(self) -> impl Iterator<Item = Extent> {
        (0..self.len()).map(move |n| self.get(n))
    }

    /// Joins neighbouring boxes, last axis first, up to `room` elements.
    pub fn widened(mut self, room: u64) -> Self {
        (0..self.0.len()).rev().for_each(|axis| self.widen_along(axis, room));
        self
    }

    pub fn widen_along(&mut self, axis: usize, room: u64) {
        if self.len() > 0 {
            let others = self.largest() / self.0[axis].longest();
            self.0[axis].widen(room / others);
        }
    }

    /// Boxes of at most `room` elements, each of which goes on in C order where the last one ended.
    /// Only one axis can then follow the chunks.
    pub fn in_order(mut self, room: u64) -> Self {
        let mut room = room.max(1);
        for sections in self.0.iter_mut().rev().filter(|sections| sections.length > 0) {
            if sections.longest() > room {
                *sections = Sections::singles(sections.length);
            }
            sections.widen(room);
            room = (room / sections.length).max(1);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_end_exactly_where_the_chunk_changes() {
        let steps = |start, step, count| Pick::Steps { start, step, count };
        let picks =
            [steps(3, 1, 30), steps(2, 3, 12), steps(37, -2, 18), Pick::List(vec![8, 9, 0, 30, 31, 9])];
        for (pick, chunk) in picks.iter().flat_map(|pick| (1..12).map(move |chunk| (pick, chunk))) {
            for restarts in [&[][..], &[13, 20]] {
                let sections = Sections::of_chunks(pick, chunk, restarts);
                let chunks: Vec<_> =
                    (0..pick.len()).map(|n| chunk_around(pick.nth(n), chunk, restarts)).collect();
                let expected: Vec<u64> = chunks.chunk_by(|a, b| a == b).map(|run| run.len() as u64).collect();
                let found: Vec<u64> = (0..sections.len()).map(|n| sections.get(n).count() as u64).collect();
                assert_eq!(found, expected, "{pick:?} in chunks of {chunk}");
                assert!(found.iter().all(|&length| length <= sections.longest()));
            }
        }
    }

    #[test]
    fn boxes_in_order_go_on_where_the_last_ended() {
        let axes = [(5, 2), (3, 3), (7, 4)]
            .map(|(length, chunk)| Sections::of_chunks(&Pick::span(1, length), chunk, &[]));
        for room in 1..120 {
            let (boxes, mut next) = (Partition(axes.to_vec()).in_order(room), 0);
            for Extent { origin, counts } in (0..boxes.len()).map(|n| boxes.get(n)) {
                let count = counts.iter().product::<u64>();
                assert!(count <= room);
                assert_eq!(origin[0] * 21 + origin[1] * 7 + origin[2], next);
                next += count;
            }
            assert_eq!(next, 105);
        }
    }
}
