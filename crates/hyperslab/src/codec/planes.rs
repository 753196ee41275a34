//! Byte planes. Plane `k` of a shuffled buffer holds byte `k` of every element.
//!
//! Widths 2, 4, 8 and 16 have vector code. Callers pass consistent lengths; anything else panics.

use std::array;

#[cfg(target_arch = "x86_64")]
mod x86;

/// Interleaves `out.len() / width` consecutive elements into `out`. Byte `k` of element `i` is
/// `planes[k * plane_stride + i]`; with `reversed`, the bytes of each element are also swapped.
#[inline]
pub fn unshuffle_run(planes: &[u8], plane_stride: usize, width: usize, reversed: bool, out: &mut [u8]) {
    match width {
        1 => out.copy_from_slice(&planes[..out.len()]),
        2 => interleave::<2>(planes, plane_stride, reversed, out),
        4 => interleave::<4>(planes, plane_stride, reversed, out),
        8 => interleave::<8>(planes, plane_stride, reversed, out),
        16 => interleave::<16>(planes, plane_stride, reversed, out),
        _ => interleave_plainly(planes, plane_stride, width, reversed, out),
    }
}

/// Undoes [`shuffle`]. The buffers are equally long.
pub fn unshuffle(planes: &[u8], width: usize, out: &mut [u8]) {
    let count = planes.len() / width;
    let (elements, leftover) = out.split_at_mut(count * width);
    leftover.copy_from_slice(&planes[elements.len()..]);
    unshuffle_run(planes, count, width, false, elements);
}

/// Splits `elements` into planes. Bytes past the last whole element stay as they are.
pub fn shuffle(elements: &[u8], width: usize, out: &mut [u8]) {
    let (elements, leftover) = elements.split_at(elements.len() / width * width);
    let (planes, end) = out.split_at_mut(elements.len());
    end.copy_from_slice(leftover);
    match width {
        1 => planes.copy_from_slice(elements),
        2 => split::<2>(elements, planes),
        4 => split::<4>(elements, planes),
        8 => split::<8>(elements, planes),
        16 => split::<16>(elements, planes),
        _ => split_plainly(elements, width, planes),
    }
}

/// Turns a byte plane, whose length is a multiple of 8, into its eight bit planes, lowest first.
/// `plane` is left scrambled.
pub fn split_bits(plane: &mut [u8], out: &mut [u8]) {
    transpose_bits(plane);
    shuffle(plane, 8, out);
}

/// Undoes [`split_bits`].
pub fn join_bits(bit_planes: &[u8], plane: &mut [u8]) {
    unshuffle(bit_planes, 8, plane);
    transpose_bits(plane);
}

/// Transposes every eight bytes as a square of bits, by swapping ever larger corners.
fn transpose_bits(bytes: &mut [u8]) {
    const CORNERS: [(u32, u64); 3] =
        [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0x0000_0000_f0f0_f0f0)];
    for square in bytes.as_chunks_mut().0 {
        let mut bits = u64::from_le_bytes(*square);
        for (distance, mask) in CORNERS {
            let differing = (bits ^ bits >> distance) & mask;
            bits ^= differing | differing << distance;
        }
        *square = bits.to_le_bytes();
    }
}

#[inline(always)]
fn interleave<const W: usize>(planes: &[u8], stride: usize, reversed: bool, out: &mut [u8]) {
    let (elements, _) = out.as_chunks_mut::<W>();
    #[cfg(target_arch = "x86_64")]
    if elements.len() >= x86::SHORTEST_RUN {
        return x86::interleave(planes, stride, reversed, elements);
    }
    let planes = slice_planes::<W>(planes, stride, reversed, elements.len());
    for (index, element) in elements.iter_mut().enumerate() {
        *element = array::from_fn(|byte| planes[byte][index]);
    }
}

/// The first `count` bytes of each plane, in the order of an element's bytes.
#[inline(always)]
fn slice_planes<const W: usize>(planes: &[u8], stride: usize, reversed: bool, count: usize) -> [&[u8]; W] {
    let mut slices = [&planes[..count]; W];
    for (byte, slice) in slices.iter_mut().enumerate() {
        let plane = if reversed { W - 1 - byte } else { byte };
        *slice = &planes[plane * stride..][..count];
    }
    slices
}

fn split<const W: usize>(elements: &[u8], planes: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if elements.len() / W >= x86::SHORTEST_RUN {
        return x86::split::<W>(elements.as_chunks().0, planes);
    }
    split_plainly(elements, W, planes);
}

fn interleave_plainly(planes: &[u8], stride: usize, width: usize, reversed: bool, out: &mut [u8]) {
    for (index, element) in out.chunks_exact_mut(width).enumerate() {
        for (byte, value) in element.iter_mut().enumerate() {
            let plane = if reversed { width - 1 - byte } else { byte };
            *value = planes[plane * stride + index];
        }
    }
}

#[inline]
fn split_plainly(elements: &[u8], width: usize, planes: &mut [u8]) {
    let count = elements.len() / width;
    for (index, element) in elements.chunks_exact(width).enumerate() {
        for (byte, &value) in element.iter().enumerate() {
            planes[byte * count + index] = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        (0..length as u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 19) as u8).collect()
    }

    #[test]
    fn runs_agree_with_the_plain_loop() {
        for width in [1, 2, 3, 4, 8, 16] {
            let planes = noise(width * 200);
            for (count, reversed) in (0..100).flat_map(|count| [(count, false), (count, true)]) {
                let (mut fast, mut plain) = (vec![0; count * width], vec![0; count * width]);
                unshuffle_run(&planes[7..], 200, width, reversed, &mut fast);
                interleave_plainly(&planes[7..], 200, width, reversed, &mut plain);
                assert_eq!(fast, plain, "{count} elements of {width} bytes");
            }
        }
    }

    #[test]
    fn whole_buffers_agree_with_the_plain_loop_and_keep_leftovers() {
        for width in [1, 2, 3, 4, 8, 16] {
            for length in (0..70 * width).step_by(3) {
                let (elements, whole) = (noise(length), length / width * width);
                let (mut fast, mut plain, mut back) = (vec![0; length], elements.clone(), vec![0; length]);
                shuffle(&elements, width, &mut fast);
                split_plainly(&elements[..whole], width, &mut plain);
                assert_eq!(fast, plain, "{length} bytes, width {width}");
                unshuffle(&fast, width, &mut back);
                assert_eq!(back, elements);
            }
        }
    }

    #[test]
    fn bit_planes_hold_one_bit_of_every_byte() {
        let plane = noise(8 * 45);
        let (mut bits, mut back) = (vec![0; plane.len()], vec![0; plane.len()]);
        split_bits(&mut plane.clone(), &mut bits);
        for (index, byte) in plane.iter().enumerate() {
            for bit in 0..8 {
                assert_eq!(bits[bit * 45 + index / 8] >> (index % 8) & 1, byte >> bit & 1);
            }
        }
        join_bits(&bits, &mut back);
        assert_eq!(back, plane);
    }
}
