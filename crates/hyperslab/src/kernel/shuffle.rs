//! Byte planes. Plane `k` of a shuffled buffer holds byte `k` of every element.

/// Interleaves `out.len() / width` consecutive elements into `out`. Byte `k` of element `i` is
/// `planes[k * plane_stride + i]`; with `reversed`, the bytes of each element are also swapped.
pub fn unshuffle_run(planes: &[u8], plane_stride: usize, width: usize, reversed: bool, out: &mut [u8]) {
    for (index, element) in out.chunks_exact_mut(width).enumerate() {
        for (byte, value) in element.iter_mut().enumerate() {
            let plane = if reversed { width - 1 - byte } else { byte };
            *value = planes[plane * plane_stride + index];
        }
    }
}
