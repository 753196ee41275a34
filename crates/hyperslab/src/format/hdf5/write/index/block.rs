//! The blocks and pages of fixed and extensible arrays, which end in a checksum.
//!
//! A block is saved before the one that points to it, or whose bitmap says that it exists.

use bytes::Bytes;

use super::{Entries, Placed};
use crate::Result;
use crate::format::hdf5::fields::CHECKSUM_SIZE;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::encoder::{Encoder, reseal};
use crate::format::hdf5::write::space::{Extent, Placement};

/// The most bytes of a block that is built or changed.
const LARGEST: u64 = 64 << 20;

/// A chunk, and its place in the array.
pub type Numbered<'a> = (u64, &'a Placed);

pub struct Block<'a> {
    disk: Disk<'a>,
    pub address: u64,
    pub bytes: Vec<u8>,
    /// What the file holds, unless the block is new.
    stored: Option<Bytes>,
    replaced: Vec<Extent>,
}

impl<'a> Block<'a> {
    /// `len` counts the bytes before the checksum.
    pub fn load(disk: Disk<'a>, address: u64, len: u64) -> Result<Self> {
        let stored = disk.file.checksummed(
            address,
            checked(len)? as u64 + CHECKSUM_SIZE as u64,
            "block of a chunk index",
        )?;
        Ok(Self { disk, address, bytes: stored.to_vec(), stored: Some(stored), replaced: Vec::new() })
    }

    /// A new block, with room behind it for `pages` bytes.
    pub fn create(disk: Disk<'a>, contents: &mut Encoder, pages: u64) -> Result<Self> {
        let len = ((contents.len() + CHECKSUM_SIZE) as u64).saturating_add(pages);
        Ok(Self::create_at(disk, disk.allocate(len, Placement::InOnePage)?, contents))
    }

    fn create_at(disk: Disk<'a>, address: u64, contents: &mut Encoder) -> Self {
        Self { disk, address, bytes: contents.u32(0).finish(), stored: None, replaced: Vec::new() }
    }

    pub fn pointer(&self, position: usize) -> Result<Option<u64>> {
        self.disk.file.fields(&self.bytes[position..], self.address).address()
    }

    pub fn set_pointer(&mut self, position: usize, address: u64) {
        self.set(position, &self.disk.encoder().address(address).finish());
    }

    pub fn set(&mut self, position: usize, bytes: &[u8]) {
        self.bytes[position..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Sets a bit of the bitmap at `position`, and tells whether it was set before.
    pub fn mark(&mut self, position: usize, bit: u64) -> bool {
        let (byte, mask) = (&mut self.bytes[position + (bit / 8) as usize], 0x80 >> (bit % 8));
        std::mem::replace(byte, *byte | mask) & mask != 0
    }

    /// Enters chunks among the entries at `position`, the first of which has the number `first`.
    pub fn put(&mut self, position: usize, entries: Entries, first: u64, chunks: &[Numbered]) -> Result<()> {
        for &(number, chunk) in chunks {
            let (start, mut out) =
                (position + (number - first) as usize * entries.size(), self.disk.encoder());
            self.replaced.extend(entries.decode(self.disk, &self.bytes[start..])?);
            entries.encode(&mut out, Some(chunk))?;
            self.set(start, &out.finish());
        }
        Ok(())
    }

    /// Returns the block's address.
    pub fn save(&mut self) -> Result<u64> {
        reseal(&mut self.bytes);
        match &self.stored {
            Some(stored) => self.disk.patch(self.address, stored, &self.bytes)?,
            None => self.disk.write(self.address, &self.bytes)?,
        }
        self.stored = Some(self.bytes.clone().into());
        self.disk.release(self.replaced.drain(..));
        Ok(self.address)
    }
}

/// The entries of a data block that is too large to be one piece.
pub struct Pages {
    /// Where the first page lies, and the number of its first entry.
    pub address: u64,
    pub first: u64,
    /// The entries of all pages, and of one.
    pub count: u64,
    pub page_count: u64,
    pub entries: Entries,
}

impl Pages {
    /// The bytes of all pages.
    pub fn size(&self) -> u64 {
        let checksums = self.count.div_ceil(self.page_count).saturating_mul(CHECKSUM_SIZE as u64);
        self.count.saturating_mul(self.entries.size() as u64).saturating_add(checksums)
    }

    /// `mark` records that a page exists, and tells whether it did before.
    pub fn put(&self, disk: Disk, chunks: &[Numbered], mut mark: impl FnMut(u64) -> bool) -> Result<()> {
        let page_of = |(number, _): &Numbered| (number - self.first) / self.page_count;
        for chunks in chunks.chunk_by(|a, b| page_of(a) == page_of(b)) {
            let (page, mut out) = (page_of(&chunks[0]), disk.encoder());
            let before = page * self.page_count;
            let address = self.address.saturating_add(Self { count: before, ..*self }.size());
            let count = self.page_count.min(self.count - before);
            let mut block = if mark(page) {
                Block::load(disk, address, count.saturating_mul(self.entries.size() as u64))?
            } else {
                Block::create_at(disk, address, empty_entries(&mut out, self.entries, count)?)
            };
            block.put(0, self.entries, self.first + before, chunks)?;
            block.save()?;
        }
        Ok(())
    }
}

/// The signature, the version, and whether the entries are of filtered chunks.
pub fn begin(disk: Disk, signature: &[u8; 4], entries: Entries) -> Encoder {
    let mut out = disk.encoder();
    out.bytes(signature).u8(0).u8(entries.size_width.is_some().into());
    out
}

pub fn empty_entries(out: &mut Encoder, entries: Entries, count: u64) -> Result<&mut Encoder> {
    checked(count.saturating_mul(entries.size() as u64))?;
    (0..count).try_for_each(|_| entries.encode(out, None))?;
    Ok(out)
}

/// The size of a part of a block, if it is reasonable.
pub fn checked(len: u64) -> Result<usize> {
    ensure!(len <= LARGEST, Limit, "a chunk index with a block of {len} bytes is not changed");
    Ok(len as usize)
}
