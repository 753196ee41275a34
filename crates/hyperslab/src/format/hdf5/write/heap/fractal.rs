//! Builds a fractal heap for links or attributes, with room to add more in the same session.
//!
//! The file keeps no record of that room, so libhdf5 adds to the heap by starting the next block.

use bytes::Bytes;

use crate::Result;
use crate::codec::checksum::lookup3;
use crate::format::hdf5::btree::v2::record;
use crate::format::hdf5::fields::CHECKSUM_SIZE;
use crate::format::hdf5::heap::fractal::FractalHeap;
use crate::format::hdf5::write::btree::v2::Tree;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::encoder::Encoder;
use crate::format::hdf5::write::space::{Extent, Placement};

const WIDTH: u64 = 4;
const SMALLEST_BLOCK: u64 = 1 << 10;
/// The size of the first blocks once there are several. Any managed object fits.
const FIRST_BLOCK: u64 = 8 << 10;
const LARGEST_BLOCK: u64 = 64 << 10;
/// A larger object is "huge", and lies outside the blocks.
const LARGEST_MANAGED: usize = 4096;
const HUGE_ID: u8 = 1 << 4;
/// The type of the records of huge objects whose IDs hold their places.
const DIRECT_HUGE_OBJECT: u8 = 3;
const BLOCKS_HAVE_CHECKSUMS: u8 = 2;

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    bytes: u64,
}

impl Tally {
    fn add(&mut self, object: &[u8]) {
        *self = Self { count: self.count + 1, bytes: self.bytes + object.len() as u64 };
    }
}

/// A direct block.
#[derive(Clone, Copy)]
struct Block {
    address: u64,
    /// Where it starts among the heap's offsets.
    start: u64,
    size: u64,
}

#[derive(Default)]
pub struct Heap {
    pub address: u64,
    id_len: usize,
    huge: Tally,
    huge_index: Option<u64>,
    managed: Tally,
    first_block: u64,
    root: Option<u64>,
    /// Zero where the root holds the objects itself.
    root_rows: u16,
    /// They follow each other without a gap in the heap's offsets.
    blocks: Vec<Block>,
    /// The block that is being filled, and the bytes of the objects in it.
    next: (usize, u64),
}

impl Heap {
    /// Stores `objects` in a new heap whose IDs take `id_len` bytes, and gives the ID of each.
    pub fn build(disk: Disk, id_len: usize, objects: &[&[u8]]) -> Result<(Self, Vec<Vec<u8>>)> {
        let mut heap = Self { id_len, ..Self::default() };
        heap.address = disk.allocate(heap.header(disk).len() as u64, Placement::InOnePage)?;
        let managed = || objects.iter().filter(|object| object.len() <= LARGEST_MANAGED);
        let bytes: u64 = managed().map(|object| object.len() as u64).sum();
        // Half as much again, so that a heap which keeps growing is rebuilt ever more rarely.
        let wanted = bytes + bytes / 2;
        heap.first_block =
            (heap.prefix(disk) + wanted).next_power_of_two().clamp(SMALLEST_BLOCK, FIRST_BLOCK);
        // Up to one object is lost at the end of each block.
        let lost = heap.prefix(disk) + managed().map(|object| object.len() as u64).max().unwrap_or(0);
        heap.root = Some(match heap.prefix(disk) + wanted <= FIRST_BLOCK {
            true => heap.allocate_direct(disk, heap.first_block)?,
            false => heap.write_indirect(disk, None, &mut { wanted }, lost)?,
        });
        let mut contents = vec![Vec::new(); heap.blocks.len()];
        let (mut ids, mut huge) = (Vec::new(), Vec::new());
        for object in objects {
            if object.len() > LARGEST_MANAGED {
                ids.push(heap.write_huge(disk, object, &mut huge)?);
                continue;
            }
            ids.push(heap.place(disk, object).ok_or_else(|| error!(Limit, "the heap is full"))?);
            contents[heap.next.0].extend_from_slice(object);
        }
        for (block, contents) in heap.blocks.iter().zip(&contents) {
            disk.write(block.address, &heap.encode_direct(disk, block, contents))?;
        }
        if !huge.is_empty() {
            let is_direct = has_direct_ids(disk, id_len);
            if is_direct {
                huge.sort_by_key(|record| disk.file.fields(record, 0).address().ok());
            }
            let record_type = if is_direct { DIRECT_HUGE_OBJECT } else { record::HUGE_OBJECT };
            heap.huge_index = Some(Tree::build(disk, record_type, &huge)?);
        }
        disk.write(heap.address, &heap.header(disk))?;
        Ok((heap, ids))
    }

    /// Adds an object if there is room, and gives its ID. After a failure the heap is not used again.
    pub fn add(&mut self, disk: Disk, object: &[u8]) -> Result<Option<Vec<u8>>> {
        let header = self.header(disk);
        let Some(id) = self.place(disk, object) else { return Ok(None) };
        let block = &self.blocks[self.next.0];
        let old = disk.file.read(block.address, block.size)?;
        let earlier = &old[self.prefix(disk) as usize..][..self.next.1 as usize - object.len()];
        disk.patch(block.address, &old, &self.encode_direct(disk, block, &[earlier, object].concat()))?;
        disk.patch(self.address, &header, &self.header(disk))?;
        Ok(Some(id))
    }

    /// An ID is a byte of flags, an offset and two bytes of length.
    fn offset_size(&self) -> usize {
        self.id_len - 3
    }

    /// The bytes of a direct block before its objects.
    fn prefix(&self, disk: Disk) -> u64 {
        (5 + disk.file.widths().address + self.offset_size() + CHECKSUM_SIZE) as u64
    }

    fn allocated(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.start + block.size)
    }

    /// Gives a managed object its offset.
    fn place(&mut self, disk: Disk, object: &[u8]) -> Option<Vec<u8>> {
        let (len, prefix) = (object.len() as u64, self.prefix(disk));
        let fits = |&(block, used): &(usize, u64)| {
            object.len() <= LARGEST_MANAGED
                && self.blocks.get(block).is_some_and(|block| prefix + used + len <= block.size)
        };
        let (block, used) = [self.next, (self.next.0 + 1, 0)].into_iter().find(fits)?;
        self.next = (block, used + len);
        self.managed.add(object);
        let offset = self.blocks[block].start + prefix + used;
        Some(disk.encoder().u8(0).uint(offset, self.offset_size()).u16(len as u16).finish())
    }

    fn write_huge(&mut self, disk: Disk, object: &[u8], records: &mut Vec<Bytes>) -> Result<Vec<u8>> {
        self.huge.add(object);
        let place = disk.encoder().address(disk.append(object)?).length(object.len() as u64).finish();
        let (mut id, mut record) = (disk.encoder(), disk.encoder());
        record.bytes(&place);
        if has_direct_ids(disk, self.id_len) {
            id.u8(HUGE_ID).bytes(&place).pad_to(self.id_len);
        } else {
            id.u8(HUGE_ID).uint(self.huge.count, self.id_len - 1);
            record.length(self.huge.count);
        }
        records.push(record.finish().into());
        Ok(id.finish())
    }

    fn allocate_direct(&mut self, disk: Disk, size: u64) -> Result<u64> {
        let block =
            Block { address: disk.allocate(size, Placement::InOnePage)?, start: self.allocated(), size };
        self.blocks.push(block);
        ensure!(
            self.allocated() >> (8 * self.offset_size()) == 0,
            Limit,
            "the names and values fill HDF5's heap"
        );
        Ok(block.address)
    }

    /// Writes a block that covers `span` bytes, or else the root, which has as many rows as it needs.
    /// Direct blocks are allocated until no more room is `wanted`, of which each holds all but `lost`.
    fn write_indirect(&mut self, disk: Disk, span: Option<u64>, wanted: &mut u64, lost: u64) -> Result<u64> {
        let mut out = self.begin_block(disk, b"FHIB", self.allocated());
        let mut rows = 0;
        while span.map_or(*wanted > 0, |span| span_of(rows) < span) {
            let size = FIRST_BLOCK << rows.saturating_sub(1);
            for _ in 0..WIDTH {
                out.address(match *wanted {
                    0 => None,
                    _ if size > LARGEST_BLOCK => Some(self.write_indirect(disk, Some(size), wanted, lost)?),
                    _ => {
                        *wanted = wanted.saturating_sub(size - lost);
                        Some(self.allocate_direct(disk, size)?)
                    }
                });
            }
            rows += 1;
        }
        // The root is finished last.
        self.root_rows = rows;
        disk.append(&out.checksum().finish())
    }

    fn encode_direct(&self, disk: Disk, block: &Block, objects: &[u8]) -> Vec<u8> {
        let mut out = self.begin_block(disk, b"FHDB", block.start);
        let checksum_at = out.len();
        let mut bytes = out.u32(0).bytes(objects).pad_to(block.size as usize).finish();
        let checksum = lookup3(&bytes);
        bytes[checksum_at..][..CHECKSUM_SIZE].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    fn begin_block(&self, disk: Disk, signature: &[u8; 4], start: u64) -> Encoder {
        let mut out = disk.encoder();
        out.bytes(signature).u8(0).address(self.address).uint(start, self.offset_size());
        out
    }

    fn header(&self, disk: Disk) -> Vec<u8> {
        let (span, next_block) = match self.root_rows {
            0 => (self.allocated(), 0),
            rows => (span_of(rows), self.allocated()),
        };
        let mut out = disk.encoder();
        out.bytes(b"FRHP").u8(0).u16(self.id_len as u16).u16(0).u8(BLOCKS_HAVE_CHECKSUMS);
        out.u32(LARGEST_MANAGED as u32).length(self.huge.count).address(self.huge_index);
        out.length(span - self.managed.bytes).address(None);
        out.length(span).length(self.allocated()).length(next_block).length(self.managed.count);
        out.length(self.huge.bytes).length(self.huge.count).length(0).length(0);
        out.u16(WIDTH as u16).length(self.first_block).length(LARGEST_BLOCK);
        out.u16(8 * self.offset_size() as u16)
            .u16(1)
            .address(self.root)
            .u16(self.root_rows)
            .checksum()
            .finish()
    }
}

/// The bytes that so many rows cover. The first two rows are alike, and each later one doubles.
fn span_of(rows: u16) -> u64 {
    rows.checked_sub(1).map_or(0, |doublings| (WIDTH * FIRST_BLOCK) << doublings)
}

/// Whether the object with this ID has space of its own.
pub fn is_huge(id: &[u8]) -> bool {
    id.first() == Some(&HUGE_ID)
}

fn has_direct_ids(disk: Disk, id_len: usize) -> bool {
    disk.file.widths().address + disk.file.widths().length < id_len
}

/// Adds the space of any heap without filters to `extents`, but for its record of free space.
pub fn dismantle(disk: Disk, heap: &FractalHeap, extents: &mut Vec<Extent>) -> Result<()> {
    let (file, table) = (disk.file, &heap.table);
    if heap.is_filtered() {
        return Ok(());
    }
    let header_size = Heap { id_len: 8, ..Heap::default() }.header(disk).len();
    extents.push(Extent { address: heap.address, len: header_size as u64 });
    if let Some(index) = heap.huge_objects {
        let record_type =
            if has_direct_ids(disk, heap.id_size) { DIRECT_HUGE_OBJECT } else { record::HUGE_OBJECT };
        for record in Tree::open(disk, index, record_type)?.dismantle(extents)? {
            let mut fields = file.fields(&record, index);
            extents.push(Extent { address: fields.defined_address()?, len: fields.length()? });
        }
    }
    let prefix = 5 + file.widths().address + heap.offset_width();
    let mut blocks: Vec<_> =
        heap.root.map(|root| (root, u32::from(heap.root_rows), 1 << table.start_bits)).into_iter().collect();
    let mut total = 0u64;
    while let Some((address, rows, size)) = blocks.pop() {
        let entries = u64::from(rows) << table.width_bits;
        let len = if rows == 0 {
            size
        } else {
            (prefix + CHECKSUM_SIZE) as u64 + entries * file.widths().address as u64
        };
        total = total.saturating_add(len);
        ensure!(
            total <= file.end()?,
            Corrupt,
            "the fractal heap at offset {} is larger than the file",
            heap.address
        );
        extents.push(Extent { address, len });
        if rows == 0 {
            continue;
        }
        let block = file.checksummed(address, len, "fractal heap indirect block")?;
        let mut fields = file.fields(&block[prefix..], address);
        for row in (0..entries).map(|entry| (entry >> table.width_bits) as u32) {
            let size = 1u64.checked_shl(table.start_bits + row.saturating_sub(1)).unwrap_or(u64::MAX);
            let rows = if row < table.direct_rows() { 0 } else { table.rows_spanning(size) };
            blocks.extend(fields.address()?.map(|child| (child, rows, size)));
        }
    }
    Ok(())
}
