//! Puts chunks into an extensible array, whose rows the code that reads it describes.

use super::block::{self, Block, Numbered, Pages};
use super::{Entries, Index, Placed};
use crate::Result;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::index::extensible::Rows;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::encoder::Encoder;

/// Where the size of an entry, the parameters and the counts lie in the header.
const ENTRY_SIZE: usize = 6;
const PARAMETERS: usize = 7;
const COUNTS: usize = 12;

/// The header's counts. Each count of blocks is followed by their bytes.
const SUPER_BLOCKS: usize = 0;
const DATA_BLOCKS: usize = 2;
/// Entries from this number on read as empty.
const END: usize = 4;
const ENTRIES: usize = 5;

struct Array<'a> {
    disk: Disk<'a>,
    header: Block<'a>,
    entries: Entries,
    max_bits: u32,
    index_entries: u64,
    rows: Rows,
    page_count: u64,
}

/// `parameters` are in the order of the header. Returns its address.
pub fn put(index: &Index, parameters: [u8; 5], chunks: &[Placed]) -> Result<u64> {
    let (disk, widths) = (index.disk, index.disk.file.widths());
    let pointer = COUNTS + 6 * widths.length;
    let header = match index.chunking.address {
        Some(address) => Block::load(disk, address, (pointer + widths.address) as u64)?,
        None => {
            let entries = index.new_entries();
            let mut out = block::begin(disk, b"EAHD", entries);
            Block::create(
                disk,
                out.u8(entries.size() as u8).bytes(&parameters).pad_to(pointer).address(None),
                0,
            )?
        }
    };
    let mut array = Array::new(index, header)?;
    let chunks = index.numbered(chunks)?;
    let end = chunks[chunks.len() - 1].0.saturating_add(1);
    ensure!(end <= 1 << array.max_bits, Limit, "the chunk index holds at most 2^{} chunks", array.max_bits);
    array.add(END, end.saturating_sub(array.count(END)));
    // Entries that a kill left past the end would otherwise turn up with some later write.
    array.header.save()?;
    let address = array.put(array.header.pointer(pointer)?, &chunks)?;
    array.header.set_pointer(pointer, address);
    array.header.save()
}

impl<'a> Array<'a> {
    fn new(index: &Index<'a>, header: Block<'a>) -> Result<Self> {
        let [max_bits, index_entries, min_entries, min_pointers, page_bits] =
            std::array::from_fn(|number| u32::from(header.bytes[PARAMETERS + number]));
        let is_usual = header.bytes.starts_with(b"EAHD")
            && (24..=48).contains(&max_bits)
            && min_entries.is_power_of_two()
            && min_pointers.is_power_of_two()
            && page_bits < 32
            && min_entries * min_pointers <= 1 << page_bits;
        ensure!(
            is_usual,
            Unsupported,
            "the extensible array at offset {} has unusual parameters",
            header.address
        );
        Ok(Self {
            disk: index.disk,
            entries: index.entries_of(header.bytes[ENTRY_SIZE].into())?,
            header,
            max_bits,
            index_entries: index_entries.into(),
            rows: Rows::new(max_bits, min_entries.into(), min_pointers.into()),
            page_count: 1 << page_bits,
        })
    }

    /// Returns the address of the index block.
    fn put(&mut self, address: Option<u64>, chunks: &[Numbered]) -> Result<u64> {
        let mut out = self.begin(b"EAIB");
        let start = out.len();
        let pointers = block::empty_entries(&mut out, self.entries, self.index_entries)?.len();
        let rows = self.rows;
        for _ in 0..rows.pointers_before(rows.count) {
            out.address(None);
        }
        let mut root = match address {
            Some(address) => Block::load(self.disk, address, out.len() as u64)?,
            None => {
                Block::create(self.disk, &mut out, 0).inspect(|_| self.add(ENTRIES, self.index_entries))?
            }
        };
        let (inside, rest) =
            chunks.split_at(chunks.partition_point(|(number, _)| *number < self.index_entries));
        root.put(start, self.entries, 0, inside)?;
        let rest: Vec<Numbered> =
            rest.iter().map(|&(number, chunk)| (number - self.index_entries, chunk)).collect();
        for chunks in rest.chunk_by(|a, b| rows.holding(a.0) == rows.holding(b.0)) {
            let row = rows.holding(chunks[0].0);
            let position = pointers + rows.pointers_before(row) as usize * self.entries.address_width;
            if row < rows.direct {
                self.put_in_row(row, chunks, &mut root, position, 0)?;
            } else {
                let address = self.put_in_super_block(row, chunks, root.pointer(position)?)?;
                root.set_pointer(position, address);
            }
        }
        root.save()
    }

    fn put_in_super_block(&mut self, row: u32, chunks: &[Numbered], address: Option<u64>) -> Result<u64> {
        let mut out = self.begin(b"EASB");
        let bitmap = out.uint(self.rows.first_entry(row), self.max_bits.div_ceil(8) as usize).len();
        let pointers = bitmap + block::checked(self.rows.blocks(row) * self.pages_in(row).div_ceil(8))?;
        let len = block::checked(self.rows.blocks(row) * self.entries.address_width as u64)?;
        out.pad_to(pointers).bytes(&vec![0xff; len]);
        let mut parent = match address {
            Some(address) => Block::load(self.disk, address, out.len() as u64)?,
            None => self.create(SUPER_BLOCKS, &mut out, 0)?,
        };
        self.put_in_row(row, chunks, &mut parent, pointers, bitmap)?;
        parent.save()
    }

    /// `parent` holds the row's pointers and, if it has pages, their bitmap, at these positions.
    fn put_in_row(
        &mut self,
        row: u32,
        chunks: &[Numbered],
        parent: &mut Block,
        pointers: usize,
        bitmap: usize,
    ) -> Result<()> {
        let (entries, count, pages_in_block) =
            (self.entries, self.rows.block_entries(row), self.pages_in(row));
        let row_start = self.rows.first_entry(row);
        let block_of = |(number, _): &Numbered| (number - row_start) / count;
        for chunks in chunks.chunk_by(|a, b| block_of(a) == block_of(b)) {
            let number = block_of(&chunks[0]);
            let (first, position) =
                (row_start + number * count, pointers + number as usize * entries.address_width);
            let mut pages = Pages { address: 0, first, count, page_count: self.page_count, entries };
            let mut out = self.begin(b"EADB");
            let start = out.uint(first, self.max_bits.div_ceil(8) as usize).len();
            let (inside, behind) = if pages_in_block == 0 { (count, 0) } else { (0, pages.size()) };
            let mut data = match parent.pointer(position)? {
                Some(address) => {
                    Block::load(self.disk, address, start as u64 + inside * entries.size() as u64)?
                }
                None => {
                    self.add(ENTRIES, count);
                    self.create(DATA_BLOCKS, block::empty_entries(&mut out, entries, inside)?, behind)?
                }
            };
            if pages_in_block == 0 {
                data.put(start, entries, first, chunks)?;
            } else {
                pages.address = data.address + data.bytes.len() as u64;
                pages.put(self.disk, chunks, |page| parent.mark(bitmap, number * pages_in_block + page))?;
            }
            parent.set_pointer(position, data.save()?);
        }
        Ok(())
    }

    /// Zero where a data block holds its entries itself.
    fn pages_in(&self, row: u32) -> u64 {
        let count = self.rows.block_entries(row);
        if count > self.page_count { count / self.page_count } else { 0 }
    }

    fn begin(&self, signature: &[u8; 4]) -> Encoder {
        let mut out = block::begin(self.disk, signature, self.entries);
        out.address(self.header.address);
        out
    }

    fn create(&mut self, counted_as: usize, contents: &mut Encoder, pages: u64) -> Result<Block<'a>> {
        let block = Block::create(self.disk, contents, pages)?;
        self.add(counted_as, 1);
        self.add(counted_as + 1, block.bytes.len() as u64 + pages);
        Ok(block)
    }

    fn count(&self, which: usize) -> u64 {
        let width = self.disk.file.widths().length;
        little_endian(&self.header.bytes[COUNTS + which * width..][..width])
    }

    fn add(&mut self, which: usize, more: u64) {
        let sum = self.disk.encoder().length(self.count(which).saturating_add(more)).finish();
        self.header.set(COUNTS + which * sum.len(), &sum);
    }
}
