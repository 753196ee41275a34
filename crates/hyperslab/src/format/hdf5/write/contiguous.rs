//! Writes to an array that is one run of elements, in their place.

use std::sync::atomic::{AtomicBool, Ordering};

use super::dataset::Target;
use super::space::{Extent, Placement};
use crate::Result;
use crate::layout::{InPlaceSink, Stored};
use crate::runtime::check_interrupt;

const FILL_PIECE: usize = 1 << 20;

pub struct Contiguous {
    target: Target,
    space: Extent,
    /// The space was not filled, so the array keeps it only if the write finishes.
    is_provisional: AtomicBool,
}

impl Contiguous {
    pub fn open(target: Target, address: u64, size: Option<u64>) -> Result<Self> {
        let len = target.bytes(&target.space.shape);
        ensure!(
            size.is_none_or(|size| size >= len),
            Corrupt,
            "the array has less space than its shape needs"
        );
        target.check_inside(address, len)?;
        Ok(Self { target, space: Extent { address, len }, is_provisional: false.into() })
    }

    /// Gives the array its space, full of the fill value unless nobody could ever see that.
    pub fn allocate(target: Target, stored: &Stored, is_all: bool) -> Result<Self> {
        let (disk, len) = (target.disk()?, target.bytes(&target.space.shape));
        let space = Extent { address: disk.allocate(len, Placement::Aligned)?, len };
        // Stale bytes would pass for pointers to strings that die with the write.
        let is_provisional = is_all && disk.is_new() && !stored.dtype.is_variable();
        let filled = if is_provisional { Ok(()) } else { fill(&target, stored, space) };
        filled.and_then(|()| disk.cover_new_space()).inspect_err(|_| disk.release([space]))?;
        set_address(&target, Some(space.address))?;
        Ok(Self { target, space, is_provisional: is_provisional.into() })
    }
}

fn set_address(target: &Target, address: Option<u64>) -> Result<()> {
    target.set_layout(target.layout.position, &target.disk()?.encoder().address(address).finish())
}

fn fill(target: &Target, stored: &Stored, Extent { address, len }: Extent) -> Result<()> {
    // What lies past the end of the file will read as zeros.
    let stale = target.file.end()?.saturating_sub(address).min(len);
    let needed = if stored.fill.iter().all(|&byte| byte == 0) { stale } else { len };
    let step = FILL_PIECE.next_multiple_of(stored.element_size());
    let mut buffer = vec![0; len.min(step as u64) as usize];
    for offset in (0..needed).step_by(step) {
        check_interrupt()?;
        let piece = &mut buffer[..(len - offset).min(step as u64) as usize];
        if offset == 0 || stored.owns_contents() {
            stored.fill_elements(piece)?;
        }
        target.disk()?.write(address + offset, piece)?;
    }
    Ok(())
}

impl InPlaceSink for Contiguous {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.target.overwrite(self.space.address + offset, bytes)
    }

    fn commit(&self) -> Result<()> {
        self.is_provisional.store(false, Ordering::Relaxed);
        self.target.delete_orphans()
    }
}

impl Drop for Contiguous {
    fn drop(&mut self) {
        if *self.is_provisional.get_mut()
            && let Ok(disk) = set_address(&self.target, None).and_then(|()| self.target.disk())
        {
            disk.release([self.space]);
        }
    }
}
