//! Puts chunks into a fixed array: a header, and one data block that may have pages.

use super::block::{self, Block, Pages};
use super::{Index, Placed};
use crate::Result;
use crate::format::hdf5::fields::little_endian;

/// Where the size of an entry, the bits of a page and the number of entries lie in the header.
const ENTRY_SIZE: usize = 6;
const PAGE_BITS: usize = 7;
const COUNT: usize = 8;

/// Returns the address of the header.
pub fn put(index: &Index, page_bits: u8, chunks: &[Placed]) -> Result<u64> {
    let (disk, widths, count) = (index.disk, index.disk.file.widths(), index.reader.count());
    let pointer = COUNT + widths.length;
    let mut header = match index.chunking.address {
        Some(address) => Block::load(disk, address, (pointer + widths.address) as u64)?,
        None => {
            let entries = index.new_entries();
            let mut out = block::begin(disk, b"FAHD", entries);
            Block::create(disk, out.u8(entries.size() as u8).u8(page_bits).length(count).address(None), 0)?
        }
    };
    let (entries, page_bits) = (index.entries_of(header.bytes[ENTRY_SIZE].into())?, header.bytes[PAGE_BITS]);
    let fits = header.bytes.starts_with(b"FAHD")
        && little_endian(&header.bytes[COUNT..pointer]) == count
        && page_bits < 64;
    ensure!(fits, Corrupt, "the fixed array at offset {} does not fit its data set", header.address);

    let mut pages = Pages { address: 0, first: 0, count, page_count: 1 << page_bits, entries };
    let is_paged = count > pages.page_count;
    let mut out = block::begin(disk, b"FADB", entries);
    let start = out.address(header.address).len();
    let len = if is_paged {
        count.div_ceil(pages.page_count).div_ceil(8)
    } else {
        count.saturating_mul(entries.size() as u64)
    };
    let len = start + block::checked(len)?;
    let mut data = match header.pointer(pointer)? {
        Some(address) => Block::load(disk, address, len as u64)?,
        None if is_paged => Block::create(disk, out.pad_to(len), pages.size())?,
        None => Block::create(disk, block::empty_entries(&mut out, entries, count)?, 0)?,
    };
    if is_paged {
        pages.address = data.address + data.bytes.len() as u64;
        pages.put(disk, &index.numbered(chunks)?, |page| data.mark(start, page))?;
    } else {
        data.put(start, entries, 0, &index.numbered(chunks)?)?;
    }
    header.set_pointer(pointer, data.save()?);
    header.save()
}
