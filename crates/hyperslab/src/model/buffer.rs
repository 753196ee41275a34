//! Memory for results and decoded chunks. Running out of it is an error, and large buffers ask
//! for huge pages, because faulting small pages in costs as much as decompressing into them.

use std::ops::{Deref, DerefMut};

use crate::Result;

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed bytes, aligned for every element type.
#[derive(Default)]
pub struct Buffer {
    words: Vec<u128>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn zeroed(len: usize) -> Result<Self> {
        // Slack lets a large buffer start and end on huge pages. What is never touched costs nothing.
        let slack = if len >= 16 * HUGE_PAGE { 2 * HUGE_PAGE } else { 0 };
        let words = zeroed_vec::<u128>(len.saturating_add(slack).div_ceil(16))?;
        let start = if slack == 0 { 0 } else { words.as_ptr().addr().wrapping_neg() % HUGE_PAGE };
        Ok(Self { words, start, len })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.start..][..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// `count` zeros. Fresh pages are zero already, so a large vector is not written here.
pub fn zeroed_vec<T: bytemuck::Pod>(count: usize) -> Result<Vec<T>> {
    let mut values = bytemuck::allocation::try_zeroed_vec::<T>(count).map_err(|()| {
        error!(Limit, "{} bytes do not fit in memory", count as u128 * size_of::<T>() as u128)
    })?;
    advise_huge_pages(bytemuck::cast_slice_mut(&mut values));
    Ok(values)
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(bytes: &mut [u8]) {
    let skip = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let len = bytes.len().saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range is page-aligned and inside `bytes`, and this advice changes no contents.
        unsafe { libc::madvise(bytes[skip..].as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [u8]) {}
