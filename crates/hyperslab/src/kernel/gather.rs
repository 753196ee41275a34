//! From a decoded chunk into the result: unshuffle, byte swap and selection in one pass.

use super::scatter::repeat;
use super::strip::Strip;
use super::swap::{copy_swapping, reversed};
use crate::codec::Arrangement;
use crate::codec::planes::unshuffle_run;

/// How the bytes of a decoded chunk differ from those of the result.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub arrangement: Arrangement,
    /// Each `word` bytes are reversed, so 1 changes nothing. In planes it is 1 or the element's size.
    pub word: usize,
}

impl Form {
    pub fn elements(word: usize) -> Self {
        Self { arrangement: Arrangement::Elements, word }
    }

    /// The stored step between adjacent elements of `size` bytes. Planes are walked by element number.
    pub fn unit(self, size: usize) -> usize {
        if self.arrangement == Arrangement::Elements { size } else { 1 }
    }
}

impl Strip<'_> {
    /// Copies the strip's elements from `stored`, which starts at stored offset `origin`.
    pub fn gather(&mut self, stored: &[u8], origin: usize, form: Form) {
        let (size, word) = (self.gathered_size(), form.word);
        if form.arrangement == Arrangement::Elements && word == 1 && self.stream_unchanged(stored, origin) {
            return;
        }
        match (form.arrangement, size, word) {
            (Arrangement::Planes { block }, ..) => self.gather_planes(stored, block, word > 1),
            (_, 1, _) => self.gather_sized::<1, false>(stored, origin),
            (_, 2, 1) => self.gather_sized::<2, false>(stored, origin),
            (_, 4, 1) => self.gather_sized::<4, false>(stored, origin),
            (_, 8, 1) => self.gather_sized::<8, false>(stored, origin),
            (_, 2, 2) => self.gather_sized::<2, true>(stored, origin),
            (_, 4, 4) => self.gather_sized::<4, true>(stored, origin),
            (_, 8, 8) => self.gather_sized::<8, true>(stored, origin),
            _ => self.for_each_row(size, |from, step, row| {
                let source = &stored[from - origin..];
                if step == size {
                    return copy_swapping(&source[..row.len()], row, word);
                }
                for (n, element) in row.chunks_exact_mut(size).enumerate() {
                    copy_swapping(&source[n * step..][..size], element, word);
                }
            }),
        }
    }

    fn gather_sized<const N: usize, const SWAP: bool>(&mut self, stored: &[u8], origin: usize) {
        let convert = |source: &[u8]| {
            let element: [u8; N] = *source.first_chunk().expect("the nest stays inside the chunk");
            if SWAP { reversed(element) } else { element }
        };
        self.for_each_row(
            N,
            #[inline(always)]
            |from, step, row| {
                let source = &stored[from - origin..];
                if row.len() == N {
                    row.copy_from_slice(&convert(source));
                } else if step != N {
                    gather_steps(source, step, row.as_chunks_mut().0, convert);
                } else if SWAP {
                    copy_swapping(&source[..row.len()], row, N);
                } else {
                    row.copy_from_slice(&source[..row.len()]);
                }
            },
        );
    }

    fn gather_planes(&mut self, stored: &[u8], block: usize, swap: bool) {
        let size = self.gathered_size();
        let total = stored.len() / size;
        self.for_each_row(
            1,
            #[inline(always)]
            |mut from, step, mut row| {
                while !row.is_empty() {
                    let first = if from < block { 0 } else { from - from % block };
                    let plane_len = block.min(total - first);
                    let planes = &stored[first * size..][from - first..];
                    let left = first + plane_len - from;
                    let count = if step == 1 { left } else { left.div_ceil(step) };
                    let (here, rest) = row.split_at_mut(row.len().min(count * size));
                    if step == 1 && here.len() > size {
                        unshuffle_run(planes, plane_len, size, swap, here);
                    } else {
                        unshuffle_steps(planes, plane_len, step, size, swap, here);
                    }
                    (from, row) = (from.saturating_add(count * step), rest);
                }
            },
        );
    }

    /// Sets every element to `element`.
    pub fn fill(&mut self, element: &[u8]) {
        self.for_each_row(self.gathered_size(), |_, _, row| repeat(element, row));
    }

    /// Calls `visit` with the stored offset and the bytes of each element. `unit` is the stored
    /// step of adjacent elements.
    pub fn for_each_element(&mut self, unit: usize, mut visit: impl FnMut(usize, &mut [u8])) {
        let size = self.gathered_size();
        self.for_each_row(unit, |from, step, row| {
            row.chunks_exact_mut(size).enumerate().for_each(|(n, element)| visit(from + n * step, element));
        });
    }
}

/// Takes an element every `step` bytes.
#[inline(always)]
fn gather_steps<const N: usize>(
    source: &[u8],
    step: usize,
    row: &mut [[u8; N]],
    convert: impl Fn(&[u8]) -> [u8; N],
) {
    let mut done = 0;
    if step >= N {
        // Whole steps need no bounds check. The last element may lack one.
        for (element, stored) in row.iter_mut().zip(source.chunks_exact(step)) {
            (*element, done) = (convert(stored), done + 1);
        }
    }
    for (n, element) in row.iter_mut().enumerate().skip(done) {
        *element = convert(&source[n * step..]);
    }
}

/// Interleaves every `step`th element of the planes.
#[inline]
fn unshuffle_steps(planes: &[u8], plane_len: usize, step: usize, size: usize, swap: bool, out: &mut [u8]) {
    #[inline(always)]
    fn sized<const N: usize>(planes: &[u8], plane_len: usize, step: usize, swap: bool, out: &mut [u8]) {
        for (n, element) in out.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let bytes = std::array::from_fn(|plane| planes[plane * plane_len + n * step]);
            *element = if swap { reversed(bytes) } else { bytes };
        }
    }
    match size {
        2 => sized::<2>(planes, plane_len, step, swap, out),
        4 => sized::<4>(planes, plane_len, step, swap, out),
        8 => sized::<8>(planes, plane_len, step, swap, out),
        _ => {
            for (n, element) in out.chunks_exact_mut(size).enumerate() {
                unshuffle_run(&planes[n * step..], plane_len, size, swap, element);
            }
        }
    }
}
