//! From users' values into a chunk.

use super::swap::{copy_swapping, swap_in_place};
use crate::plan::{Loop, LoopNest};

/// Copies the elements of `nest` from `values` into `stored`, which starts at stored offset
/// `origin`. Elements take `size` bytes, and each `word` of them is reversed.
pub fn scatter(nest: &LoopNest, values: &[u8], size: usize, word: usize, stored: &mut [u8], origin: usize) {
    let (inner, depth) = nest.row(size);
    let adjacent = match *inner {
        Loop::Steps { count, from, to } if from == size as u64 => Some((count as usize * size, to)),
        _ => None,
    };
    nest.for_each_start(depth, |from, to| {
        let row = &mut stored[from as usize - origin..];
        let source = |offset: i64, len: usize| &values[(to + offset) as usize * size..][..len];
        match adjacent {
            Some((len, 1)) => copy_swapping(source(0, len), &mut row[..len], word),
            Some((len, 0)) => {
                repeat(source(0, size), &mut row[..len]);
                swap_in_place(&mut row[..len], word);
            }
            _ => (0..inner.len()).map(|n| inner.nth(n)).for_each(|(from, to)| {
                copy_swapping(source(to, size), &mut row[from as usize..][..size], word);
            }),
        }
    });
}

/// Fills `out` with copies of `element`. An empty one stands for zeros.
pub fn repeat(element: &[u8], out: &mut [u8]) {
    fn sized<const N: usize>(element: &[u8], out: &mut [u8]) {
        out.as_chunks_mut().0.fill(std::array::from_fn::<_, N, _>(|byte| element[byte]));
    }
    match element.len() {
        0 | 1 => out.fill(element.first().copied().unwrap_or(0)),
        2 => sized::<2>(element, out),
        4 => sized::<4>(element, out),
        8 => sized::<8>(element, out),
        size => out.chunks_exact_mut(size).for_each(|target| target.copy_from_slice(element)),
    }
}
