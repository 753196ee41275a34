//! Byte planes with SSE2, which every x86-64 has, and AVX2 where the processor offers it.
//!
//! Number the bytes of `W` 16-byte vectors in a row. One round of [`riffle`] rotates the bits of
//! each byte's number left by one. So log2(`W`) rounds turn planes into elements, and four more
//! turn elements back into planes. A run ends with a step that overlaps the one before it.

use std::arch::x86_64::{
    __m128i, __m256i, _mm_unpackhi_epi8, _mm_unpacklo_epi8, _mm256_permute2x128_si256, _mm256_unpackhi_epi8,
    _mm256_unpacklo_epi8,
};

use bytemuck::{Pod, bytes_of, pod_read_unaligned};

use super::slice_planes;

/// Elements in one SSE2 step.
pub const SHORTEST_RUN: usize = 16;

#[inline]
pub fn interleave<const W: usize>(planes: &[u8], stride: usize, reversed: bool, elements: &mut [[u8; W]]) {
    if suits_avx2(elements.len()) {
        // SAFETY: the processor has AVX2.
        unsafe { interleave_avx2(planes, stride, reversed, elements) }
    } else {
        // SAFETY: SSE2 is part of x86-64.
        unsafe { interleave_sse2(planes, stride, reversed, elements) }
    }
}

pub fn split<const W: usize>(elements: &[[u8; W]], planes: &mut [u8]) {
    if suits_avx2(elements.len()) {
        // SAFETY: the processor has AVX2.
        unsafe { split_avx2(elements, planes) }
    } else {
        // SAFETY: SSE2 is part of x86-64.
        unsafe { split_sse2(elements, planes) }
    }
}

#[inline]
fn suits_avx2(count: usize) -> bool {
    count >= size_of::<__m256i>() && is_x86_feature_detected!("avx2")
}

#[inline]
#[target_feature(enable = "sse2")]
fn interleave_sse2<const W: usize>(planes: &[u8], stride: usize, reversed: bool, elements: &mut [[u8; W]]) {
    let planes = slice_planes(planes, stride, reversed, elements.len());
    interleave_by(planes, elements, |vectors| riffle(vectors, W.ilog2(), |a, b| zip_sse2(a, b)));
}

#[target_feature(enable = "avx2")]
fn interleave_avx2<const W: usize>(planes: &[u8], stride: usize, reversed: bool, elements: &mut [[u8; W]]) {
    let planes = slice_planes(planes, stride, reversed, elements.len());
    interleave_by(planes, elements, |vectors| {
        let halves = riffle(vectors, W.ilog2(), |a, b| zip_avx2(a, b));
        let mut ordered = halves;
        for pair in 0..W / 2 {
            [ordered[pair], ordered[pair + W / 2]] = swap_halves(halves[2 * pair], halves[2 * pair + 1]);
        }
        ordered
    });
}

#[target_feature(enable = "sse2")]
fn split_sse2<const W: usize>(elements: &[[u8; W]], planes: &mut [u8]) {
    split_by(elements, planes, |vectors| riffle(vectors, 4, |a, b| zip_sse2(a, b)));
}

#[target_feature(enable = "avx2")]
fn split_avx2<const W: usize>(elements: &[[u8; W]], planes: &mut [u8]) {
    split_by(elements, planes, |vectors| {
        riffle(riffle(vectors, 1, |a, b| swap_halves(a, b)), 4, |a, b| zip_avx2(a, b))
    });
}

#[inline]
#[target_feature(enable = "sse2")]
fn zip_sse2(a: __m128i, b: __m128i) -> [__m128i; 2] {
    [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)]
}

/// Works within each 16-byte half.
#[inline]
#[target_feature(enable = "avx2")]
fn zip_avx2(a: __m256i, b: __m256i) -> [__m256i; 2] {
    [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)]
}

/// Both low halves, then both high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn swap_halves(a: __m256i, b: __m256i) -> [__m256i; 2] {
    [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
}

/// Zips the first half of the vectors with the second, `rounds` times.
#[inline(always)]
fn riffle<V: Copy, const W: usize>(mut vectors: [V; W], rounds: u32, zip: impl Fn(V, V) -> [V; 2]) -> [V; W] {
    for _ in 0..rounds {
        let before = vectors;
        for pair in 0..W / 2 {
            [vectors[2 * pair], vectors[2 * pair + 1]] = zip(before[pair], before[pair + W / 2]);
        }
    }
    vectors
}

#[inline(always)]
fn interleave_by<V: Pod, const W: usize>(
    planes: [&[u8]; W],
    elements: &mut [[u8; W]],
    transpose: impl Fn([V; W]) -> [V; W],
) {
    let step = size_of::<V>();
    for_each_step(
        elements.len(),
        step,
        #[inline(always)]
        |start| {
            let mut vectors = [V::zeroed(); W];
            for byte in 0..W {
                vectors[byte] = pod_read_unaligned(&planes[byte][start..start + step]);
            }
            let vectors = transpose(vectors);
            let target = elements[start..start + step].as_flattened_mut();
            for index in 0..W {
                target[index * step..][..step].copy_from_slice(bytes_of(&vectors[index]));
            }
        },
    );
}

#[inline(always)]
fn split_by<V: Pod, const W: usize>(
    elements: &[[u8; W]],
    planes: &mut [u8],
    transpose: impl Fn([V; W]) -> [V; W],
) {
    let (count, step) = (elements.len(), size_of::<V>());
    for_each_step(
        count,
        step,
        #[inline(always)]
        |start| {
            let source = elements[start..start + step].as_flattened();
            let mut vectors = [V::zeroed(); W];
            for index in 0..W {
                vectors[index] = pod_read_unaligned(&source[index * step..][..step]);
            }
            for (byte, vector) in transpose(vectors).iter().enumerate() {
                planes[byte * count + start..][..step].copy_from_slice(bytes_of(vector));
            }
        },
    );
}

/// Covers `count` elements, which are at least one step.
#[inline(always)]
fn for_each_step(count: usize, step: usize, mut visit: impl FnMut(usize)) {
    assert!(count >= step);
    let (mut start, last) = (0, count - step);
    while start < last {
        visit(start);
        start += step;
    }
    visit(last);
}
