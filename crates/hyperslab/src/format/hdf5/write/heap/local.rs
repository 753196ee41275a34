//! Adds names to the local heap of an old group, and takes them out.

use crate::Result;
use crate::format::hdf5::heap::local::LocalHeap;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::Extent;

/// The signature, the version and reserved bytes.
const PREFIX: u64 = 8;
/// Ends the list of free blocks.
const NO_BLOCK: u64 = 1;
/// How much of that list is searched. We keep the large block first.
const BLOCKS_TRIED: usize = 16;

/// A free block starts with the offset of the next one, and its own size.
#[derive(Clone, Copy)]
struct FreeBlock {
    offset: u64,
    next: u64,
    size: u64,
    /// The address of the field that holds its offset.
    pointer: u64,
}

impl FreeBlock {
    fn store(self, disk: Disk, heap: LocalHeap) -> Result<()> {
        disk.replace(
            heap.data_address + self.offset,
            &disk.encoder().length(self.next).length(self.size).finish(),
        )?;
        disk.replace(self.pointer, &disk.encoder().length(self.offset).finish())
    }
}

fn head_pointer(disk: Disk, address: u64) -> u64 {
    address + PREFIX + disk.file.widths().length as u64
}

fn free_blocks(disk: Disk, address: u64, heap: LocalHeap) -> Result<Vec<FreeBlock>> {
    let (file, width) = (disk.file, disk.file.widths().length);
    let number = |at| {
        Ok::<_, crate::Error>(
            file.fields(&file.read(at, width as u64)?, at).optional(width)?.unwrap_or(NO_BLOCK),
        )
    };
    let (mut pointer, mut blocks) = (head_pointer(disk, address), Vec::new());
    let mut offset = number(pointer)?;
    while offset != NO_BLOCK && blocks.len() < BLOCKS_TRIED {
        let start = heap.data_address.saturating_add(offset);
        let (next, size) = (number(start)?, number(start + width as u64)?);
        let inside = offset.checked_add(size).is_some_and(|end| end <= heap.data_size);
        ensure!(inside, Corrupt, "the local heap at offset {address} has free space outside itself");
        blocks.push(FreeBlock { offset, next, size, pointer });
        (offset, pointer) = (next, start);
    }
    Ok(blocks)
}

/// Frees the name at `offset`, as a part of a transaction. Room that is too small to list is lost.
pub fn remove(disk: Disk, address: u64, offset: u64) -> Result<()> {
    let heap = LocalHeap::load(disk.file, address)?;
    let len = heap.name(disk.file, offset)?.len() as u64;
    let size = (len + 1).next_multiple_of(8);
    // Not every writer pads its names.
    if offset + size > heap.data_size
        || disk.file.read(heap.data_address + offset + len, size - len)?.iter().any(|&byte| byte != 0)
    {
        return Ok(());
    }
    let blocks = free_blocks(disk, address, heap)?;
    let touches = |block: &&FreeBlock| block.offset + block.size == offset || offset + size == block.offset;
    let block = match (blocks.iter().find(touches), blocks.first()) {
        (Some(&block), _) => FreeBlock { offset: offset.min(block.offset), size: size + block.size, ..block },
        _ if size < 2 * disk.file.widths().length as u64 => return Ok(()),
        (None, Some(first)) => {
            FreeBlock { offset, next: first.next, size, pointer: heap.data_address + first.offset }
        }
        (None, None) => FreeBlock { offset, next: NO_BLOCK, size, pointer: head_pointer(disk, address) },
    };
    block.store(disk, heap)
}

/// Returns the offset of the name. It takes a whole free block or the tail of one, by one patch.
pub fn add(disk: Disk, address: u64, name: &[u8]) -> Result<u64> {
    let (file, widths) = (disk.file, disk.file.widths());
    let entry = disk.encoder().bytes(name).u8(0).align(8).finish();
    let (needed, block_prefix) = (entry.len() as u64, 2 * widths.length as u64);
    let heap = LocalHeap::load(file, address)?;
    let blocks = free_blocks(disk, address, heap)?;
    if let Some(&block) =
        blocks.iter().rfind(|block| block.size == needed || block.size >= needed + block_prefix)
    {
        match block.size - needed {
            0 => disk.replace(block.pointer, &disk.encoder().length(block.next).finish())?,
            size => FreeBlock { size, ..block }.store(disk, heap)?,
        }
        let offset = block.offset + block.size - needed;
        return disk.replace(heap.data_address + offset, &entry).map(|()| offset);
    }
    let first = blocks.first().map_or(NO_BLOCK, |block| block.offset);
    let mut data = disk.encoder();
    let offset = data.bytes(&file.read(heap.data_address, heap.data_size)?).align(8).len() as u64;
    let spare = offset.max(block_prefix).next_multiple_of(8);
    let data =
        data.bytes(&entry).length(first).length(spare).pad_to((offset + needed + spare) as usize).finish();
    let mut header = disk.encoder();
    header.length(data.len() as u64).length(offset + needed).address(disk.append(&data)?);
    disk.replace(address + PREFIX, &header.finish())?;
    disk.release([Extent { address: heap.data_address, len: heap.data_size }]);
    Ok(offset)
}

/// The space of the heap's header and of its data.
pub fn extents(disk: Disk, address: u64) -> Result<[Extent; 2]> {
    let (heap, widths) = (LocalHeap::load(disk.file, address)?, disk.file.widths());
    let len = PREFIX + (2 * widths.length + widths.address) as u64;
    Ok([Extent { address, len }, Extent { address: heap.data_address, len: heap.data_size }])
}
