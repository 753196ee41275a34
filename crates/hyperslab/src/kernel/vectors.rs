//! Loops that are written for the compiler to vectorise are compiled once more for AVX2, which is
//! chosen at run time.

/// `work` must be `#[inline(always)]`, and so must what its loops call.
#[inline(always)]
pub fn with_widest_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { wide(work) };
    }
    work()
}
