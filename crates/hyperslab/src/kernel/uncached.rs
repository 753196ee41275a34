//! Writing to a result that is larger than the processor's caches.
//!
//! An ordinary store first reads its cache line from memory, and a chunk's rows lie too far apart
//! for the processor to see that coming. So whole lines are stored without reading them, and the
//! lines of narrow rows are asked for early.

/// Whether this processor's code is here. Elsewhere the functions below gain nothing.
pub const AVAILABLE: bool = cfg!(target_arch = "x86_64");

const LINE: usize = 64;

/// Copies rows. They are in memory, in order with other stores, once it is dropped.
pub struct Streamer;

impl Streamer {
    #[inline]
    pub fn copy(&self, from: &[u8], to: &mut [u8]) {
        let head = (to.as_ptr().addr().wrapping_neg() % LINE).min(to.len());
        let ((from_head, from), (to_head, to)) = (from.split_at(head), to.split_at_mut(head));
        let ((from_lines, from_tail), (to_lines, to_tail)) = (from.as_chunks(), to.as_chunks_mut());
        to_head.copy_from_slice(from_head);
        for (from, to) in from_lines.iter().zip(to_lines) {
            // SAFETY: `head` was chosen so that each line is aligned, and `drop` has the fence.
            unsafe { store_line(from, to) };
        }
        to_tail.copy_from_slice(from_tail);
    }
}

impl Drop for Streamer {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// # Safety
///
/// `to` is aligned to its size, and nothing else accesses it before a fence.
#[inline(always)]
unsafe fn store_line(from: &[u8; LINE], to: &mut [u8; LINE]) {
    #[cfg(target_arch = "x86_64")]
    for (from, to) in from.as_chunks::<16>().0.iter().zip(to.as_chunks_mut::<16>().0) {
        // SAFETY: SSE2 is part of x86-64, and the caller vouches for the rest.
        unsafe { std::arch::x86_64::_mm_stream_si128(to.as_mut_ptr().cast(), bytemuck::cast(*from)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    to.copy_from_slice(from);
}

/// Asks for the lines of `len` bytes, which need not be valid memory.
#[inline(always)]
pub fn prefetch(start: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..len + start.addr() % LINE).step_by(LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, len);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_copy_is_a_copy_at_every_alignment() {
        let source: Vec<u8> = (1..=255).collect();
        for (start, len) in (0..LINE).flat_map(|start| (0..source.len()).map(move |len| (start, len))) {
            let (mut streamed, mut plain) = ([0; 400], [0; 400]);
            Streamer.copy(&source[..len], &mut streamed[start..][..len]);
            plain[start..][..len].copy_from_slice(&source[..len]);
            assert_eq!(streamed, plain);
        }
    }
}
