//! Fractal heaps. An object is managed (in a direct block), huge (on its own) or tiny (in its ID).

use std::sync::Arc;

use bytes::Bytes;

use super::doubling::DoublingTable;
use crate::Result;
use crate::codec::Pipeline;
use crate::codec::checksum::lookup3;
use crate::format::hdf5::btree::v2::{BTree2, record};
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Fields, little_endian, width_of};
use crate::format::hdf5::file::File;
use crate::format::hdf5::message::Parse;
use crate::format::hdf5::message::pipeline::FilterPipeline;
use crate::limits::MAX_CHUNK_BYTES;
use crate::model::zeroed_vec;

const WHAT: &str = "fractal heap";
const BLOCKS_HAVE_CHECKSUMS: u8 = 0x02;
/// With longer IDs, the length of a tiny object takes a second byte.
const LONGEST_SHORT_ID: usize = 18;

/// The header of a heap.
pub struct FractalHeap {
    pub address: u64,
    pub id_size: usize,
    pub flags: u8,
    pub max_managed_size: u32,
    pub huge_objects: Option<u64>,
    pub table: DoublingTable,
    pub root: Option<u64>,
    /// Zero where the root is a direct block.
    pub root_rows: u16,
    /// The filters, with the stored size and filter mask of a root that is a direct block.
    filtering: Option<(Pipeline, u64, u32)>,
}

/// A direct block or a huge object.
#[derive(Clone, Copy)]
struct Extent {
    address: u64,
    stored_size: u64,
    filter_mask: u32,
    size: u64,
}

enum Place<'a> {
    Managed { block: Extent, offset: u64, len: u64 },
    Huge(Extent),
    Tiny(&'a [u8]),
}

struct DirectBlock(Bytes);

impl FractalHeap {
    pub fn load(file: &File, address: u64) -> Result<Arc<Self>> {
        file.cached(address..address, || {
            let widths = file.widths();
            let plain_size = 22 + 12 * widths.length + 3 * widths.address + CHECKSUM_SIZE;
            let filters_size = little_endian(&file.read(address, 9)?[7..]) as usize;
            let len = plain_size + if filters_size > 0 { widths.length + 4 + filters_size } else { 0 };
            let block = file.checksummed(address, len as u64, WHAT)?;
            Ok((Self::parse(file.fields(&block, address))?, len))
        })
    }

    fn parse(mut fields: Fields) -> Result<Self> {
        let (address, widths) = (fields.offset(), fields.widths);
        fields.signature(b"FRHP", WHAT)?;
        fields.version(0, 0, WHAT)?;
        let (id_size, filters_size) = (fields.u16_le()?.into(), fields.u16_le()?);
        let (flags, max_managed_size) = (fields.u8()?, fields.u32_le()?);
        fields.skip(widths.length)?;
        let huge_objects = fields.address()?;
        // The free-space manager, and counts of objects and of space.
        fields.skip(9 * widths.length + widths.address)?;
        let table = DoublingTable::parse(&mut fields)?;
        fields.skip(2)?;
        let (root, root_rows) = (fields.address()?, fields.u16_le()?);
        let mut filtering = None;
        if filters_size > 0 {
            let (root_size, root_mask) = (fields.length()?, fields.u32_le()?);
            filtering = Some((FilterPipeline::parse(&mut fields)?.codecs(), root_size, root_mask));
        }
        Ok(Self {
            address,
            id_size,
            flags,
            max_managed_size,
            huge_objects,
            table,
            root,
            root_rows,
            filtering,
        })
    }

    pub fn is_filtered(&self) -> bool {
        self.filtering.is_some()
    }

    /// The bytes of an offset into the heap.
    pub fn offset_width(&self) -> usize {
        self.table.max_heap_bits.div_ceil(8) as usize
    }

    /// The bytes of a managed object's length.
    pub fn length_width(&self) -> usize {
        (self.table.max_direct_bits.div_ceil(8) as usize).min(width_of(self.max_managed_size.into()))
    }

    /// The signature, the version, the heap's address and the block's offset.
    fn block_prefix(&self, file: &File) -> usize {
        5 + file.widths().address + self.offset_width()
    }

    pub fn object(&self, file: &File, id: &[u8]) -> Result<Bytes> {
        self.read(file, &self.place(file, id)?)
    }

    /// Reads several objects, whose blocks a remote file fetches together.
    pub fn objects<'a>(&self, file: &File, ids: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Bytes>> {
        let places = ids.map(|id| self.place(file, id)).collect::<Result<Vec<_>>>()?;
        file.prefetch(places.iter().filter_map(|place| match place {
            Place::Managed { block: extent, .. } | Place::Huge(extent) => {
                Some((extent.address, extent.stored_size))
            }
            Place::Tiny(_) => None,
        }))?;
        places.iter().map(|place| self.read(file, place)).collect()
    }

    fn read(&self, file: &File, place: &Place) -> Result<Bytes> {
        match *place {
            Place::Tiny(bytes) => Ok(Bytes::copy_from_slice(bytes)),
            Place::Huge(extent) => self.unfiltered(file, extent),
            Place::Managed { block, offset, len } => {
                let bytes = &self.direct_block(file, block)?.0;
                let mut fields = file.fields(bytes, block.address);
                fields.bytes(offset)?;
                Ok(bytes.slice_ref(fields.bytes(len)?))
            }
        }
    }

    fn place<'a>(&self, file: &File, id: &'a [u8]) -> Result<Place<'a>> {
        let mut fields = file.fields(id, self.address);
        let first = fields.u8()?;
        match first >> 4 {
            0 => {
                let (offset, len) = (fields.uint(self.offset_width())?, fields.uint(self.length_width())?);
                let (block, offset) = self.find_block(file, offset)?;
                Ok(Place::Managed { block, offset, len })
            }
            1 => self.find_huge(file, fields).map(Place::Huge),
            2 => {
                let mut len = usize::from(first & 0x0f);
                if self.id_size > LONGEST_SHORT_ID {
                    len = len << 8 | usize::from(fields.u8()?);
                }
                fields.take(len + 1).map(Place::Tiny)
            }
            _ => Err(self.missing()),
        }
    }

    /// The direct block that holds an offset into the heap, and the offset into that block.
    fn find_block(&self, file: &File, mut offset: u64) -> Result<(Extent, u64)> {
        const WHAT: &str = "fractal heap indirect block";
        let (table, widths) = (&self.table, file.widths());
        let (mut address, mut rows) = (self.root.ok_or_else(|| self.missing())?, u32::from(self.root_rows));
        if rows == 0 {
            let size = 1 << table.start_bits;
            let (stored_size, filter_mask) =
                self.filtering.as_ref().map_or((size, 0), |root| (root.1, root.2));
            return Ok((Extent { address, stored_size, filter_mask, size }, offset));
        }
        let filter_fields = if self.filtering.is_some() { widths.length as u64 + 4 } else { 0 };
        let position = |entry: u64| {
            let direct = entry.min(u64::from(table.direct_rows()) << table.width_bits);
            self.block_prefix(file) as u64 + entry * widths.address as u64 + direct * filter_fields
        };
        // Each step leaves fewer rows.
        loop {
            let cell = table.cell(offset);
            if cell.row >= rows {
                return Err(self.missing());
            }
            let len = position(u64::from(rows) << table.width_bits) + CHECKSUM_SIZE as u64;
            let block = file.checksummed(address, len, WHAT)?;
            let mut fields = file.fields(&block, address);
            fields.signature(b"FHIB", WHAT)?;
            fields.bytes(position(cell.entry) - 4)?;
            (address, offset) = (fields.defined_address()?, offset - cell.start);
            if cell.row < table.direct_rows() {
                let filtered = self.filtering.is_some();
                let (stored_size, filter_mask) =
                    if filtered { (fields.length()?, fields.u32_le()?) } else { (cell.size, 0) };
                return Ok((Extent { address, stored_size, filter_mask, size: cell.size }, offset));
            }
            rows = table.rows_spanning(cell.size);
        }
    }

    fn direct_block(&self, file: &File, extent: Extent) -> Result<Arc<DirectBlock>> {
        const WHAT: &str = "fractal heap direct block";
        let address = extent.address;
        file.cached(address..address.saturating_add(extent.size), || {
            let mut bytes = Vec::from(self.unfiltered(file, extent)?);
            let (mut fields, prefix) = (file.fields(&bytes, address), self.block_prefix(file));
            fields.signature(b"FHDB", WHAT)?;
            if self.flags & BLOCKS_HAVE_CHECKSUMS != 0 {
                // The checksum covers the whole block, with zeros in its own place.
                fields.skip(prefix - 4)?;
                let stored = fields.u32_le()?;
                bytes[prefix..][..CHECKSUM_SIZE].fill(0);
                ensure!(
                    lookup3(&bytes) == stored || cfg!(fuzzing),
                    Corrupt,
                    "the {WHAT} at offset {address} fails its checksum"
                );
            }
            Ok((DirectBlock(bytes.into()), extent.size as usize))
        })
    }

    /// An ID holds a huge object's place if it has the room, and else its key in a B-tree.
    fn find_huge(&self, file: &File, mut id: Fields) -> Result<Extent> {
        let (widths, room) = (file.widths(), self.id_size.saturating_sub(1));
        let (record_type, extent_size) = match self.filtering {
            Some(_) => (record::FILTERED_HUGE_OBJECT, widths.address + 2 * widths.length + 4),
            None => (record::HUGE_OBJECT, widths.address + widths.length),
        };
        if extent_size <= room {
            return self.huge_extent(id);
        }
        let key = id.uint(room.min(8))?;
        let tree = BTree2::load(file, self.huge_objects.ok_or_else(|| self.missing())?, record_type)?;
        let found = tree.matching(file, |record| {
            little_endian(record.get(extent_size..).unwrap_or_default()).cmp(&key)
        })?;
        self.huge_extent(file.fields(found.first().ok_or_else(|| self.missing())?, tree.address))
    }

    fn huge_extent(&self, mut fields: Fields) -> Result<Extent> {
        let (address, stored_size) = (fields.defined_address()?, fields.length()?);
        let filtered = self.filtering.is_some();
        let (filter_mask, size) =
            if filtered { (fields.u32_le()?, fields.length()?) } else { (0, stored_size) };
        Ok(Extent { address, stored_size, filter_mask, size })
    }

    fn unfiltered(&self, file: &File, extent: Extent) -> Result<Bytes> {
        let stored = file.read(extent.address, extent.stored_size)?;
        let Some((filters, ..)) = &self.filtering else { return Ok(stored) };
        ensure!(
            extent.size <= MAX_CHUNK_BYTES,
            Limit,
            "a heap object passes the limit of {MAX_CHUNK_BYTES} bytes"
        );
        let mut bytes = zeroed_vec(extent.size as usize)?;
        let decoded = filters.decode(&stored, extent.filter_mask, &mut bytes);
        decoded.map_err(|error| error.at(format_args!("the heap block at offset {}", extent.address)))?;
        Ok(bytes.into())
    }

    fn missing(&self) -> crate::Error {
        error!(Corrupt, "the {WHAT} at offset {} lacks an object that its index names", self.address)
    }
}
