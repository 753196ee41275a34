//! The allocator of the command, and of the Python module, which links this crate.
//!
//! Metadata is many small blocks, often freed by another thread than made them. mimalloc takes a
//! third off such jobs. Large blocks stay with the system, which gives them already zeroed and takes
//! them back at once, so that results are not cleared twice and memory budgets hold.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

const LARGEST_SMALL_BLOCK: usize = 32 << 10;
/// mimalloc would reserve 1 GiB at a time, which counts against `ulimit -v` and `-d`.
const RESERVED_KIB: std::ffi::c_long = 32 << 10;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

fn is_small(size: usize) -> bool {
    size <= LARGEST_SMALL_BLOCK
}

#[inline]
fn small_blocks() -> MiMalloc {
    static IS_SET_UP: AtomicBool = AtomicBool::new(false);
    if !IS_SET_UP.load(Ordering::Acquire) {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, RESERVED_KIB);
        IS_SET_UP.store(true, Ordering::Release);
    }
    MiMalloc
}

// SAFETY: each call is passed on as it is, and a block's size always leads to the allocator that made it.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same for both.
        unsafe { if is_small(layout.size()) { small_blocks().alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe {
            if is_small(layout.size()) {
                small_blocks().alloc_zeroed(layout)
            } else {
                System.alloc_zeroed(layout)
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `layout` is the one that the block was made with.
        unsafe {
            if is_small(layout.size()) {
                MiMalloc.dealloc(block, layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `block` has `layout`, and that `size` fits its alignment.
        unsafe {
            match (is_small(layout.size()), is_small(size)) {
                (true, true) => MiMalloc.realloc(block, layout, size),
                (false, false) => System.realloc(block, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LARGEST_SMALL_BLOCK;

    #[test]
    fn a_block_keeps_its_contents_when_it_changes_allocator() {
        let mut numbers: Vec<usize> = Vec::new();
        (0..LARGEST_SMALL_BLOCK).for_each(|n| numbers.push(n));
        assert!(numbers.iter().copied().eq(0..LARGEST_SMALL_BLOCK));
        numbers.truncate(9);
        numbers.shrink_to_fit();
        assert!(numbers.into_iter().eq(0..9));
    }
}
