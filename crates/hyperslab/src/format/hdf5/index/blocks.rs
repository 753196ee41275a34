//! What fixed and extensible arrays share: entries in blocks, or in the pages that follow a block.

use std::ops::Range;

use bytes::Bytes;

use super::{ChunkRecord, Index};
use crate::Result;
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Fields};
use crate::format::hdf5::file::File;

/// The signature, the version, and whether the entries are those of filtered chunks.
pub const PREFIX: usize = 6;

/// A block or a page, with the checksum that ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub address: u64,
    pub len: u64,
}

/// Where the entry of a chunk lies.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub block: Block,
    pub position: u64,
}

/// `count` entries that follow the `head` bytes of the data block at `address`.
#[derive(Clone, Copy)]
pub struct DataBlock {
    pub address: u64,
    pub head: u64,
    pub count: u64,
    pub entry_size: u64,
    pub page_bits: u8,
}

/// The blocks of an array, each with the numbers of the entries that it holds.
pub type Parts = Vec<(Block, Range<u64>)>;

impl Block {
    /// A block whose checksum follows `contents` bytes.
    pub fn holding(address: u64, contents: u64) -> Self {
        Self { address, len: contents.saturating_add(CHECKSUM_SIZE as u64) }
    }

    pub fn read(self, file: &File) -> Result<Bytes> {
        file.checksummed(self.address, self.len, "chunk index block")
    }
}

impl DataBlock {
    /// Zero where the entries lie in the block itself.
    pub fn pages(&self) -> u64 {
        if self.count > 1 << self.page_bits { self.count.div_ceil(1 << self.page_bits) } else { 0 }
    }

    /// The space of the block and its pages.
    pub fn whole(&self) -> Block {
        let checksums = self.pages().saturating_mul(CHECKSUM_SIZE as u64);
        let entries = self.count.saturating_mul(self.entry_size);
        Block::holding(self.address, self.head.saturating_add(entries).saturating_add(checksums))
    }

    pub fn spot(&self, number: u64) -> Spot {
        let bytes = |count: u64| count.saturating_mul(self.entry_size);
        if self.pages() == 0 {
            let block = Block::holding(self.address, self.head + bytes(self.count));
            return Spot { block, position: self.head + bytes(number) };
        }
        let (page, first) = (number >> self.page_bits, number >> self.page_bits << self.page_bits);
        let checksums = (page + 1).saturating_mul(CHECKSUM_SIZE as u64);
        let address =
            [self.head, checksums, bytes(first)].into_iter().fold(self.address, u64::saturating_add);
        let block = Block::holding(address, bytes((self.count - first).min(1 << self.page_bits)));
        Spot { block, position: bytes(number - first) }
    }
}

/// Parses the start of an array's header, and gives the size of an entry.
pub fn header_prefix(fields: &mut Fields, signature: &[u8; 4], what: &str) -> Result<u64> {
    fields.signature(signature, what)?;
    fields.version(0, 0, what)?;
    fields.skip(1)?;
    fields.u8().map(u64::from)
}

/// Whether a page was written. The first is the highest bit of the bitmap's first byte.
pub fn has_page(bitmap: &[u8], page: u64) -> bool {
    bitmap.get((page / 8) as usize).is_some_and(|byte| byte & 0x80 >> (page % 8) != 0)
}

/// Reads the entry at each spot.
pub fn read(index: &Index, spots: &[Option<Spot>], entry_size: u64) -> Result<Vec<Option<ChunkRecord>>> {
    let file = &index.file;
    file.prefetch(spots.iter().flatten().map(|spot| (spot.block.address, spot.block.len)))?;
    let mut entries = Vec::with_capacity(spots.len());
    for run in spots.chunk_by(|a, b| a.map(|spot| spot.block) == b.map(|spot| spot.block)) {
        let Some(Spot { block, .. }) = run[0] else {
            entries.resize(entries.len() + run.len(), None);
            continue;
        };
        let bytes = block.read(file)?;
        for spot in run.iter().flatten() {
            let mut fields = file.fields(&bytes, block.address);
            fields.bytes(spot.position)?;
            entries.push(index.entry(file.fields(fields.bytes(entry_size)?, block.address))?);
        }
    }
    Ok(entries)
}
