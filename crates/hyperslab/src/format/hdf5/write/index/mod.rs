//! Enters chunks into each kind of index, and frees those that they replace. An index that does not
//! exist yet is built first, and then named in the layout message.

mod block;
mod btree1;
mod btree2;
mod extensible;
mod fixed;
pub mod survey;

use super::dataset::Target;
use super::disk::Disk;
use super::encoder::{Encoder, all_ones};
use super::space::Extent;
use crate::Result;
use crate::codec::Pipeline;
use crate::format::hdf5::index::{self, Coords};
use crate::format::hdf5::message::layout::{Chunking, IndexKind};

/// A chunk that is in the file, and what an index says or is to say of it.
#[derive(Clone)]
pub struct Placed {
    pub coords: Coords,
    pub extent: Extent,
    /// A bit for each filter that was not applied.
    pub filter_mask: u32,
}

impl Placed {
    pub fn decode(&self, reader: &index::Index, filters: &Pipeline, elements: &mut [u8]) -> Result<()> {
        let skipped = if reader.is_unfiltered_edge(&self.coords) { u32::MAX } else { self.filter_mask };
        filters.decode(&reader.file.read(self.extent.address, self.extent.len)?, skipped, elements)
    }
}

pub struct Index<'a> {
    disk: Disk<'a>,
    target: &'a Target,
    reader: &'a index::Index,
    chunking: &'a Chunking,
}

impl<'a> Index<'a> {
    pub fn new(target: &'a Target, reader: &'a index::Index) -> Result<Self> {
        Ok(Self { disk: target.disk()?, target, reader, chunking: &reader.chunking })
    }

    /// Refuses an index that contradicts its array.
    pub fn check(&self) -> Result<()> {
        let unlimited = self.target.space.max_shape.iter().filter(|most| most.is_none()).count();
        let fits = match self.chunking.index {
            IndexKind::BTree1 | IndexKind::BTree2 { .. } => true,
            IndexKind::Single(filtered) => {
                filtered.is_some() == self.reader.is_filtered && self.reader.count() == 1
            }
            IndexKind::Implicit => {
                self.chunking.address.is_some() && !self.reader.is_filtered && unlimited == 0
            }
            IndexKind::FixedArray { .. } => unlimited == 0,
            IndexKind::ExtensibleArray { .. } => unlimited == 1,
        };
        let fits = fits && self.chunking.element_size == self.target.element.stored_size as u64;
        ensure!(
            fits,
            Unsupported,
            "an array with this kind of chunk index, shape and filters is not written"
        );
        Ok(())
    }

    /// `chunks` are in C order, and there is at least one.
    pub fn put(&self, chunks: &[Placed]) -> Result<()> {
        let (address, mut out) = (self.chunking.address, self.disk.encoder());
        let made = match self.chunking.index {
            IndexKind::Single(filtered) => return self.put_single(&chunks[0], filtered),
            IndexKind::Implicit => return Ok(()),
            IndexKind::BTree1 => btree1::put(self, chunks)?,
            IndexKind::FixedArray { page_bits } => fixed::put(self, page_bits, chunks)?,
            IndexKind::ExtensibleArray {
                max_bits,
                index_elements,
                min_pointers,
                min_elements,
                page_bits,
            } => extensible::put(
                self,
                [max_bits, index_elements, min_elements, min_pointers, page_bits],
                chunks,
            )?,
            IndexKind::BTree2 { node_size, split_percent, merge_percent } => {
                btree2::put(self, node_size as usize, [split_percent, merge_percent], chunks)?
            }
        };
        if address.is_some() {
            Ok(())
        } else {
            self.target.set_layout(self.target.layout.position, &out.address(made).finish())
        }
    }

    /// The size and the filter mask of a single chunk lie just before its address.
    fn put_single(&self, chunk: &Placed, filtered: Option<(u64, u32)>) -> Result<()> {
        let mut out = self.disk.encoder();
        if filtered.is_some() {
            out.length(chunk.extent.len).u32(chunk.filter_mask);
        }
        self.target.set_layout(
            self.target.layout.position - out.len(),
            &out.address(chunk.extent.address).finish(),
        )?;
        let len = filtered.map_or(self.reader.chunk_size, |(len, _)| len);
        self.disk.release(self.chunking.address.map(|address| Extent { address, len }));
        Ok(())
    }

    /// The chunks with their places in an index that is an array, in that order.
    fn numbered<'c>(&self, chunks: &'c [Placed]) -> Result<Vec<block::Numbered<'c>>> {
        let numbered = chunks.iter().map(|chunk| Ok((self.reader.number(&chunk.coords)?, chunk)));
        let mut numbered = numbered.collect::<Result<Vec<_>>>()?;
        numbered.sort_unstable_by_key(|(number, _)| *number);
        Ok(numbered)
    }

    /// The entries that libhdf5 would give a new index.
    fn new_entries(&self) -> Entries {
        let size_width = match self.target.layout.version {
            4 => (2 + self.reader.chunk_size.max(1).ilog2() as usize / 8).min(8),
            _ => self.disk.file.widths().length,
        };
        Entries { size_width: self.reader.is_filtered.then_some(size_width), ..self.plain_entries() }
    }

    /// The entries of an index that says they take `size` bytes.
    fn entries_of(&self, size: usize) -> Result<Entries> {
        let plain = self.plain_entries();
        match (self.reader.is_filtered, size.wrapping_sub(plain.size())) {
            (false, 0) => Ok(plain),
            (true, extra @ 5..=12) => Ok(Entries { size_width: Some(extra - 4), ..plain }),
            _ => bail!(Corrupt, "the chunk index has entries of {size} bytes, which do not fit the array"),
        }
    }

    fn plain_entries(&self) -> Entries {
        Entries {
            address_width: self.disk.file.widths().address,
            size_width: None,
            chunk_bytes: self.reader.chunk_size,
        }
    }
}

/// How the newer indexes record a chunk: its address and, if it is filtered, its size and filter mask.
#[derive(Clone, Copy)]
struct Entries {
    address_width: usize,
    size_width: Option<usize>,
    chunk_bytes: u64,
}

impl Entries {
    fn size(self) -> usize {
        self.address_width + self.size_width.map_or(0, |width| width + 4)
    }

    fn encode(self, out: &mut Encoder, chunk: Option<&Placed>) -> Result<()> {
        out.address(chunk.map(|chunk| chunk.extent.address));
        if let Some(width) = self.size_width {
            let len = chunk.map_or(0, |chunk| chunk.extent.len);
            ensure!(len <= all_ones(width), Limit, "the filters make a chunk too large for its index");
            out.uint(len, width).u32(chunk.map_or(0, |chunk| chunk.filter_mask));
        }
        Ok(())
    }

    fn decode(self, disk: Disk, entry: &[u8]) -> Result<Option<Extent>> {
        let mut fields = disk.file.fields(entry, 0);
        let Some(address) = fields.address()? else { return Ok(None) };
        Ok(Some(Extent {
            address,
            len: self.size_width.map_or(Ok(self.chunk_bytes), |width| fields.uint(width))?,
        }))
    }
}
