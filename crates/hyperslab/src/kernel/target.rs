//! The memory of a result, which windows share out, and the record of what they have handed out.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

/// Changes numbers on their way into a result, while they are in the processor's cache.
pub trait Conversion: Sync {
    /// The bytes of one number before and after. Neither is more than 8.
    fn sizes(&self) -> (usize, usize);

    /// Converts `from` into `to`, which are both aligned. If that would change no byte, it may
    /// instead return false.
    fn apply(&self, from: &[u8], to: &mut [u8]) -> bool;
}

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    start: *mut u8,
    /// In elements.
    pub len: usize,
    /// The bytes of an element in the result.
    pub size: usize,
    /// The bytes of an element as it is gathered, before any conversion.
    pub gathered_size: usize,
    pub conversion: Option<&'a dyn Conversion>,
    borrowed: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a `&mut [u8]`, and is written only through windows that do not overlap.
unsafe impl Send for Target<'_> {}
// SAFETY: as for `Send`; a shared reference to it gives no access to the bytes.
unsafe impl Sync for Target<'_> {}

impl<'a> Target<'a> {
    pub fn new(out: &'a mut [u8], size: usize, conversion: Option<&'a dyn Conversion>) -> Self {
        let gathered_size = conversion.map_or(size, |conversion| conversion.sizes().0);
        let len = out.len().checked_div(size).unwrap_or(0);
        Self { start: out.as_mut_ptr(), len, size, gathered_size, conversion, borrowed: PhantomData }
    }

    /// # Safety
    ///
    /// No other reference to these elements may exist while the result does.
    #[inline(always)]
    pub unsafe fn elements<'b>(&self, first: i64, count: usize) -> &'b mut [u8] {
        assert!((first as usize) < self.len && count <= self.len - first as usize);
        // SAFETY: the range was just checked to be inside the buffer, and the caller owns it.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.add(first as usize * self.size), count * self.size)
        }
    }
}

/// Which of a number of shares were handed out.
pub(super) struct Claims(smallvec::SmallVec<[AtomicU64; 1]>);

impl Claims {
    pub fn new(count: u64) -> Self {
        Self((0..count.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn take(&self, n: u64) {
        let bit = 1 << (n % 64);
        let before = self.0[(n / 64) as usize].fetch_or(bit, Ordering::Relaxed);
        assert!(before & bit == 0, "a share of the result was handed out twice");
    }
}
