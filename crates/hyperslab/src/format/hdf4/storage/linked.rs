//! Linked blocks: an element that grew, in blocks that a chain of tables lists.

use std::collections::HashSet;

use super::Repeated;
use crate::Result;
use crate::format::hdf4::file::{File, Key};
use crate::format::hdf4::tag;
use crate::limits::MAX_HDF4_EXTENTS;
use crate::store::{Blob, Cursor, Extents};

pub fn join(file: &File, header: &mut Cursor) -> Result<Blob> {
    let (len, block_len) = (u64::from(header.u32_be()?), u64::from(header.u32_be()?));
    let (per_table, mut table) = (header.u32_be()?, header.u16_be()?);
    let (mut parts, mut seen, mut left) = (Vec::new(), HashSet::new(), len);
    while left > 0 {
        ensure!(table != 0, Corrupt, "the linked blocks end {left} bytes early");
        ensure!(seen.insert(table), Corrupt, "the tables of linked blocks form a loop");
        table = file.parse(Key::new(tag::LINKED, table), |entries| {
            let next = entries.u16_be()?;
            for _ in 0..per_table {
                if left == 0 {
                    break;
                }
                let part = block(file, entries.u16_be()?, parts.is_empty(), block_len, left)?;
                left -= part.len()?;
                parts.push(part);
                ensure!(left == 0 || block_len > 0, Corrupt, "its linked blocks hold nothing");
                let count = parts.len() as u64 + left.div_ceil(block_len.max(1));
                ensure!(
                    count <= MAX_HDF4_EXTENTS,
                    Limit,
                    "there are more than {MAX_HDF4_EXTENTS} linked blocks"
                );
            }
            Ok(next)
        })?;
    }
    match <[Blob; 1]>::try_from(parts) {
        Ok([only]) => Ok(only),
        Err(parts) => Ok(Blob::range(&Extents::join(parts)?, 0, len)),
    }
}

/// The first block is the element as it was before it grew, and so has a length of its own.
fn block(file: &File, reference: u16, is_first: bool, block_len: u64, left: u64) -> Result<Blob> {
    // The writer passed over this block, and the library reads it as zeros.
    if reference == 0 {
        return Ok(Repeated::blob(&[0], block_len.min(left)));
    }
    let block = file.require(Key::new(tag::LINKED, reference))?;
    let len = if is_first { block.len } else { block_len }.min(left);
    ensure!(len <= block.len, Corrupt, "linked block {reference} has {} bytes, not {len}", block.len);
    Ok(Blob::range(&file.source, block.offset, len))
}
