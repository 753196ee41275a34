//! Adds a name to the local heap of an old group.

use crate::Result;
use crate::format::hdf5::heap::local::LocalHeap;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::Extent;

/// The signature, the version and reserved bytes.
const PREFIX: u64 = 8;
/// Ends the list of free blocks.
const NO_BLOCK: u64 = 1;

/// Returns the offset of the name. It takes the tail of the first free block, which leaves the list
/// of free blocks as it is.
pub fn add(disk: Disk, address: u64, name: &[u8]) -> Result<u64> {
    let (file, widths) = (disk.file, disk.file.widths());
    let entry = disk.encoder().bytes(name).u8(0).align(8).finish();
    let (needed, block_prefix) = (entry.len() as u64, 2 * widths.length as u64);
    let heap = LocalHeap::load(file, address)?;
    let stored = file.read(address + PREFIX, block_prefix + widths.address as u64)?;
    let first = file.fields(&stored[widths.length..], address).optional(widths.length)?.unwrap_or(NO_BLOCK);
    if first != NO_BLOCK {
        let field = heap.data_address.saturating_add(first).saturating_add(widths.length as u64);
        let old = file.read(field, widths.length as u64)?;
        let size = file.fields(&old, field).length()?;
        let inside = first.checked_add(size).is_some_and(|end| end <= heap.data_size);
        ensure!(inside, Corrupt, "the local heap at offset {address} has free space outside itself");
        if size >= needed + block_prefix {
            disk.patch(field, &old, &disk.encoder().length(size - needed).finish())?;
            let offset = first + size - needed;
            disk.write(heap.data_address + offset, &entry)?;
            file.changed();
            return Ok(offset);
        }
    }
    let mut data = disk.encoder();
    let offset = data.bytes(&file.read(heap.data_address, heap.data_size)?).align(8).len() as u64;
    let spare = offset.max(block_prefix).next_multiple_of(8);
    let data =
        data.bytes(&entry).length(first).length(spare).pad_to((offset + needed + spare) as usize).finish();
    let mut header = disk.encoder();
    header.length(data.len() as u64).length(offset + needed).address(disk.append(&data)?);
    disk.patch(address + PREFIX, &stored, &header.finish())?;
    disk.release([Extent { address: heap.data_address, len: heap.data_size }]);
    Ok(offset)
}
