//! Which elements `get` reads or `put` writes, as nested loops, and the slabs in which they stream.
//!
//! Each axis of the array follows one loop. Most have a loop of their own, but the axes that stations
//! fix share the first.

use std::ops::Range;

use hyperslab::{DataType, Index, Selection};

/// About how much memory one slab takes.
const SLAB_BYTES: u64 = 64 << 20;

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
        if self.stations.is_none() {
            return Selection::outer(self.axes.iter().map(|(along, pick)| pick.index(&slab[*along])));
        }
        // One read for all stations opens each file and decodes each chunk once.
        Selection::points(self.axes.iter().map(|(along, pick)| {
            let turns = slab[*along].clone();
            let repeats = slab_len(&slab[along + 1..]);
            let once = turns.flat_map(|turn| std::iter::repeat_n(pick.at(turn), repeats));
            once.cycle().take(slab_len(slab)).collect()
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

    /// Slabs that follow each other in C order, and end where chunks do if they can.
    pub fn slabs(&self, dtype: &DataType, chunks: Option<&[u64]>) -> impl Iterator<Item = Vec<Range<u64>>> {
        let positions = if self.stations.is_some() { 8 * self.axes.len() } else { 0 };
        let element = if dtype.is_variable() { 256 } else { dtype.size().max(8) };
        self.slabs_of((SLAB_BYTES / (element + positions) as u64).max(1), chunks.map(<[u64]>::to_vec))
    }

    /// As [`Self::slabs`], but never less than one layer of chunks, so that each is written once.
    pub fn slabs_to_write(
        &self,
        size: usize,
        chunks: Option<&[u64]>,
    ) -> impl Iterator<Item = Vec<Range<u64>>> {
        let outermost = self.loops.iter().position(|one| one.turns > 1);
        let layer = outermost.zip(chunks).map_or(1, |(along, chunks)| {
            (self.len() / self.loops[along].turns).saturating_mul(chunks[along])
        });
        self.slabs_of((SLAB_BYTES / size.max(8) as u64).max(layer).max(1), chunks.map(<[u64]>::to_vec))
    }

    fn slabs_of(&self, most: u64, chunks: Option<Vec<u64>>) -> impl Iterator<Item = Vec<Range<u64>>> {
        let inner =
            |depth: usize| self.loops[depth + 1..].iter().fold(1u64, |n, one| n.saturating_mul(one.turns));
        let depth = (0..self.loops.len()).find(|&depth| inner(depth) <= most);
        let rows = depth.map_or(1, |depth| most / inner(depth).max(1));
        let mut next = (self.len() > 0).then(|| vec![0; self.loops.len()]);
        std::iter::from_fn(move || {
            let mut start = next.take()?;
            let mut slab = self.whole();
            let Some(depth) = depth else { return Some(slab) };
            for outer in 0..depth {
                slab[outer] = start[outer]..start[outer] + 1;
            }
            slab[depth] = start[depth]..self.end_of(depth, start[depth], rows, chunks.as_deref());
            start[depth] = slab[depth].end - 1;
            next = advance(&mut start[..=depth], &self.whole()).map(|_| start);
            Some(slab)
        })
    }

    /// Where a slab of at most `rows` turns ends, so that the next need not decode its chunks again.
    fn end_of(&self, along: usize, start: u64, rows: u64, chunks: Option<&[u64]>) -> u64 {
        let end = start.saturating_add(rows);
        if end >= self.loops[along].turns {
            return self.loops[along].turns;
        }
        let axis = self.axes.iter().zip(chunks.unwrap_or_default()).find(|((own, _), _)| *own == along);
        let Some(((_, pick), &length)) = axis else { return end };
        let chunk = |turn| pick.at(turn) as u64 / length.max(1);
        (start + 1..=end).rev().find(|&turn| chunk(turn) != chunk(turn - 1)).unwrap_or(end)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(key: &str, shape: &[u64]) -> Cut {
        let mut cut = Cut::default();
        key.parse::<Selection>()
            .unwrap()
            .indices(shape)
            .unwrap()
            .into_iter()
            .for_each(|index| cut.push_axis(index));
        cut
    }

    fn turns_in(slab: &[Range<u64>]) -> Vec<Vec<u64>> {
        let first = slab.iter().map(|turns| turns.start).collect();
        let next = |turns: &Vec<u64>| {
            let mut turns = turns.clone();
            advance(&mut turns, slab).map(|_| turns)
        };
        std::iter::successors(Some(first), next).collect()
    }

    #[test]
    fn slabs_of_any_size_cover_the_result_once_and_in_order() {
        let cut = cut("::-2,3,[4,0,4],1:", &[9, 5, 6, 8]);
        assert_eq!(cut.shape(), [5, 3, 7]);
        for most in 1..120 {
            let slabs: Vec<_> = cut.slabs_of(most, Some(vec![4, 2, 3, 3])).collect();
            assert!(slabs.iter().all(|slab| slab_len(slab) as u64 <= most));
            assert_eq!(
                slabs.iter().flat_map(|slab| turns_in(slab)).collect::<Vec<_>>(),
                turns_in(&cut.whole())
            );
        }
    }

    #[test]
    fn no_chunk_is_written_in_two_slabs() {
        let ends = |chunks: &[u64]| -> Vec<u64> {
            let cut = cut("1,2:", &[2, 10, 4000, 1000]);
            cut.slabs_to_write(4, Some(chunks)).map(|slab| slab[1].end + 2).collect()
        };
        assert_eq!(ends(&[1, 1, 4000, 1000]), [4, 6, 8, 10]);
        assert_eq!(ends(&[1, 5, 10, 10]), [5, 10]);
    }

    #[test]
    fn slabs_end_where_chunks_do() {
        let ends: Vec<_> = cut("3:", &[25]).slabs_of(10, Some(vec![4])).map(|slab| slab[0].end + 3).collect();
        assert_eq!(ends, [12, 20, 25]);
    }
}
