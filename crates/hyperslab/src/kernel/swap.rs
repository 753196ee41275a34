//! Reverses the bytes of words. The loops are written for the compiler to vectorise, and are
//! compiled once more for AVX2, which is chosen at run time.

macro_rules! with_avx2 {
    ($(#[$doc:meta])* pub fn $name:ident($($argument:ident: $type:ty),+) $body:block) => {
        $(#[$doc])*
        #[inline]
        pub fn $name($($argument: $type),+) {
            #[inline(always)]
            fn plain($($argument: $type),+) $body

            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                #[target_feature(enable = "avx2")]
                fn wide($($argument: $type),+) {
                    plain($($argument),+)
                }
                // SAFETY: the processor has AVX2.
                return unsafe { wide($($argument),+) };
            }
            plain($($argument),+)
        }
    };
}

/// Reverses one word, as an integer where there is one of its size.
#[inline(always)]
pub fn reversed<const N: usize>(mut word: [u8; N]) -> [u8; N] {
    use bytemuck::cast;
    match N {
        2 => cast(cast::<_, u16>(word).swap_bytes()),
        4 => cast(cast::<_, u32>(word).swap_bytes()),
        8 => cast(cast::<_, u64>(word).swap_bytes()),
        _ => {
            word.reverse();
            word
        }
    }
}

#[inline(always)]
fn copy_words<const N: usize>(from: &[u8], to: &mut [u8]) {
    for (from, to) in from.as_chunks::<N>().0.iter().zip(to.as_chunks_mut().0) {
        *to = reversed(*from);
    }
}

#[inline(always)]
fn reverse_words<const N: usize>(bytes: &mut [u8]) {
    for word in bytes.as_chunks_mut::<N>().0 {
        *word = reversed(*word);
    }
}

with_avx2! {
    /// Copies `from`, reversing each `word` bytes. A word of 1 is a plain copy.
    pub fn copy_swapping(from: &[u8], to: &mut [u8], word: usize) {
        match word {
            2 => copy_words::<2>(from, to),
            4 => copy_words::<4>(from, to),
            8 => copy_words::<8>(from, to),
            _ => {
                to.copy_from_slice(from);
                swap_in_place(to, word);
            }
        }
    }
}

with_avx2! {
    /// Reverses each `word` bytes.
    pub fn swap_in_place(bytes: &mut [u8], word: usize) {
        match word {
            1 => {}
            2 => reverse_words::<2>(bytes),
            4 => reverse_words::<4>(bytes),
            8 => reverse_words::<8>(bytes),
            _ => bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse),
        }
    }
}
