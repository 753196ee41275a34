//! Unpacks eight numbers of one width at a time.
//!
//! Eight numbers fill whole bytes, so each eight lie alike: one shuffle brings every number's four
//! bytes into its lane, and two shifts cut it out.

use std::arch::x86_64::*;

/// With up to seven bits before it, a number of this width lies within four bytes.
const WIDEST: u32 = 25;
/// The loads for eight numbers reach no further than this past their first byte.
const REACH: usize = 32;

/// Sets the first numbers of `out`, which start `skipped` bits into `bytes`, and says how many.
/// `skipped` is less than 8, and `width` is not zero.
#[inline]
pub fn unpack(bytes: &[u8], skipped: u32, width: u32, out: &mut [u32]) -> usize {
    if width > WIDEST || !is_x86_feature_detected!("avx2") {
        return 0;
    }
    // SAFETY: the processor has AVX2.
    unsafe { unpack_with_avx2(bytes, skipped, width, out) }
}

#[target_feature(enable = "avx2")]
fn unpack_with_avx2(bytes: &[u8], skipped: u32, width: u32, out: &mut [u32]) -> usize {
    // A shuffle stays within each half of a vector, so the upper half is loaded from its own first byte.
    let upper = (skipped + 4 * width) as usize / 8;
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    let origins =
        _mm256_set_m128i(_mm_set1_epi32(skipped as i32 - 8 * upper as i32), _mm_set1_epi32(skipped as i32));
    let starts = _mm256_add_epi32(_mm256_mullo_epi16(lanes, _mm256_set1_epi32(width as i32)), origins);
    let first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(starts), _mm256_set1_epi32(0x0101_0101));
    let shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x0001_0203));
    let (left, right) =
        (_mm256_and_si256(starts, _mm256_set1_epi32(7)), _mm256_set1_epi32(32 - width as i32));

    let (mut rest, mut done) = (bytes, 0);
    while done < out.len() && rest.len() >= REACH {
        // SAFETY: `upper` is at most 13, so both loads of 16 bytes end within `REACH`.
        let loaded = unsafe { _mm256_loadu2_m128i(rest.as_ptr().add(upper).cast(), rest.as_ptr().cast()) };
        let numbers = _mm256_srlv_epi32(_mm256_sllv_epi32(_mm256_shuffle_epi8(loaded, shuffle), left), right);
        let room = &mut out[done..];
        if let Some(eight) = room.first_chunk_mut::<8>() {
            *eight = bytemuck::cast(numbers);
        } else {
            let wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(room.len() as i32), lanes);
            // SAFETY: only the lanes that `room` has are stored.
            unsafe { _mm256_maskstore_epi32(room.as_mut_ptr().cast(), wanted, numbers) };
        }
        (rest, done) = (&rest[width as usize..], done + 8);
    }
    done.min(out.len())
}
