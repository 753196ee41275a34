//! Extensible arrays, which index the chunks of a data set that has one unlimited axis.
//!
//! The first entries lie in the index block. The rest lie in rows of data blocks, and each row holds
//! twice as many as the one before. The index block points to the data blocks of the first rows, and
//! to one super block for each later row.

use bytes::Bytes;

use super::blocks::{Block, DataBlock, PREFIX, Parts, Spot, has_page, header_prefix};
use crate::Result;
use crate::format::hdf5::file::File;

const WHAT: &str = "extensible array header";

pub struct ExtensibleArray {
    header: Block,
    pub entry_size: u64,
    max_bits: u32,
    /// The entries in the index block itself.
    index_entries: u64,
    rows: Rows,
    page_bits: u8,
    /// One more than the highest number that was ever set.
    len: u64,
    index_block: Option<u64>,
}

/// How the entries that follow those of the index block are shared out. They count from 0 here.
#[derive(Clone, Copy)]
pub struct Rows {
    /// The entries of the first data block.
    min_entries: u64,
    /// How many rows need no super block.
    pub direct: u32,
    pub count: u32,
}

impl Rows {
    /// `min_entries` and `min_pointers` are powers of two, and the first is at most `1 << max_bits`.
    pub fn new(max_bits: u32, min_entries: u64, min_pointers: u64) -> Self {
        Self { min_entries, direct: 2 * min_pointers.ilog2(), count: 1 + max_bits - min_entries.ilog2() }
    }

    /// The row that holds an entry.
    pub fn holding(self, number: u64) -> u32 {
        (number / self.min_entries).saturating_add(1).ilog2()
    }

    pub fn first_entry(self, row: u32) -> u64 {
        ((1 << row) - 1) * self.min_entries
    }

    /// How many data blocks a row has.
    pub fn blocks(self, row: u32) -> u64 {
        1 << (row / 2)
    }

    /// How many entries each of them has.
    pub fn block_entries(self, row: u32) -> u64 {
        self.min_entries << row.div_ceil(2)
    }

    /// How many of the index block's pointers come before those of a row.
    pub fn pointers_before(self, row: u32) -> u64 {
        (0..row).map(|before| if before < self.direct { self.blocks(before) } else { 1 }).sum()
    }
}

/// The pointers to the data blocks of one row.
struct Row {
    bytes: Bytes,
    address: u64,
    /// Where the bitmap of written pages starts in `bytes`. The index block has none.
    bitmap: Option<usize>,
    pointers: u64,
}

impl ExtensibleArray {
    pub fn load(file: &File, address: u64) -> Result<Self> {
        let widths = file.widths();
        let header = Block::holding(address, (PREFIX + 6 + 6 * widths.length + widths.address) as u64);
        let block = header.read(file)?;
        let mut fields = file.fields(&block, address);
        let entry_size = header_prefix(&mut fields, b"EAHD", WHAT)?;
        let [max_bits, index_entries, min_entries, min_pointers, page_bits] = fields.array()?;
        let possible = min_entries.is_power_of_two()
            && min_pointers.is_power_of_two()
            && (min_entries.ilog2() + 2 * min_pointers.ilog2()..63).contains(&max_bits.into())
            && page_bits < 32;
        ensure!(possible, Corrupt, "the {WHAT} at offset {address} is impossible");
        // The counts and sizes of super blocks and data blocks.
        fields.skip(4 * widths.length)?;
        let (len, _allocated, index_block) = (fields.length()?, fields.length()?, fields.address()?);
        ensure!(len <= 1 << max_bits, Corrupt, "the {WHAT} at offset {address} has too many entries");
        let [index_entries, min_entries, min_pointers] =
            [index_entries, min_entries, min_pointers].map(u64::from);
        let (max_bits, rows) = (max_bits.into(), Rows::new(max_bits.into(), min_entries, min_pointers));
        Ok(Self { header, entry_size, max_bits, index_entries, rows, page_bits, len, index_block })
    }

    pub fn parts(&self, file: &File) -> Result<Parts> {
        let mut parts = vec![(self.header, 0..0)];
        let Some(address) = self.index_block else { return Ok(parts) };
        let block = Block::holding(address, self.pointer_position(file, self.rows.count));
        parts.push((block, 0..self.index_entries));
        for (row, found) in (0..).zip(self.load_rows(file, block, u64::MAX)?) {
            let Some(found) = found else { continue };
            if found.bitmap.is_some() {
                parts.push((Block { address: found.address, len: found.bytes.len() as u64 }, 0..0));
            }
            for number in 0..self.rows.blocks(row) {
                let Some(address) = found.pointer(file, number)? else { continue };
                let data = self.data_block(file, row, address);
                let first = self.index_entries + self.rows.first_entry(row) + number * data.count;
                parts.push((data.whole(), first..first + data.count));
            }
        }
        Ok(parts)
    }

    /// Where the entry of each chunk lies, if it has a place yet.
    pub fn spots(&self, file: &File, numbers: &[u64]) -> Result<Vec<Option<Spot>>> {
        let Some(address) = self.index_block else { return Ok(vec![None; numbers.len()]) };
        let block = Block::holding(address, self.pointer_position(file, self.rows.count));
        let in_rows =
            numbers.iter().filter(|&&number| number < self.len).filter_map(|&number| self.row_of(number));
        let rows = self.load_rows(file, block, in_rows.fold(0, |wanted, (row, _)| wanted | 1 << row))?;
        let spot = |&number: &u64| match self.row_of(number) {
            _ if number >= self.len => Ok(None),
            None => Ok(Some(Spot { block, position: prefix(file) + number * self.entry_size })),
            Some((row, inside)) => {
                rows[row as usize].as_ref().map_or(Ok(None), |found| self.spot_in(file, found, row, inside))
            }
        };
        numbers.iter().map(spot).collect()
    }

    /// The row of an entry and its number in that row, unless it lies in the index block.
    fn row_of(&self, number: u64) -> Option<(u32, u64)> {
        let number = number.checked_sub(self.index_entries)?;
        let row = self.rows.holding(number);
        Some((row, number - self.rows.first_entry(row)))
    }

    /// Where the index block has the first pointer of a row, or the one to its super block.
    fn pointer_position(&self, file: &File, row: u32) -> u64 {
        let pointers = self.rows.pointers_before(row) * file.widths().address as u64;
        prefix(file) + self.index_entries * self.entry_size + pointers
    }

    /// What the data blocks of a row are like.
    fn data_block(&self, file: &File, row: u32, address: u64) -> DataBlock {
        let (head, count) =
            (prefix(file) + u64::from(self.max_bits.div_ceil(8)), self.rows.block_entries(row));
        DataBlock { address, head, count, entry_size: self.entry_size, page_bits: self.page_bits }
    }

    /// Every row that exists and whose bit is set in `wanted`.
    fn load_rows(&self, file: &File, index_block: Block, wanted: u64) -> Result<Vec<Option<Row>>> {
        let (bytes, width) = (index_block.read(file)?, file.widths().address as u64);
        let mut rows: Vec<_> = (0..self.rows.count).map(|_| None).collect();
        let mut super_blocks = Vec::new();
        for row in (0..self.rows.count).filter(|row| wanted >> row & 1 != 0) {
            let pointers = self.pointer_position(file, row);
            let direct = Row { bytes: bytes.clone(), address: index_block.address, bitmap: None, pointers };
            if row < self.rows.direct {
                rows[row as usize] = Some(direct);
            } else if let Some(address) = direct.pointer(file, 0)? {
                let data = self.data_block(file, row, 0);
                let pointers = data.head + self.rows.blocks(row) * data.pages().div_ceil(8);
                let block = Block::holding(address, pointers + self.rows.blocks(row) * width);
                super_blocks.push((row, block, data.head as usize, pointers));
            }
        }
        file.prefetch(super_blocks.iter().map(|(_, block, ..)| (block.address, block.len)))?;
        for (row, block, bitmap, pointers) in super_blocks {
            let (bytes, address) = (block.read(file)?, block.address);
            rows[row as usize] = Some(Row { bytes, address, bitmap: Some(bitmap), pointers });
        }
        Ok(rows)
    }

    fn spot_in(&self, file: &File, found: &Row, row: u32, inside: u64) -> Result<Option<Spot>> {
        let data = self.data_block(file, row, 0);
        let (block, number) = (inside / data.count, inside % data.count);
        let page = block * data.pages() + (number >> self.page_bits);
        if data.pages() > 0 && found.bitmap.is_some_and(|start| !has_page(&found.bytes[start..], page)) {
            return Ok(None);
        }
        Ok(found.pointer(file, block)?.map(|address| DataBlock { address, ..data }.spot(number)))
    }
}

impl Row {
    fn pointer(&self, file: &File, number: u64) -> Result<Option<u64>> {
        let mut fields = file.fields(&self.bytes, self.address);
        fields.bytes(self.pointers + number * file.widths().address as u64)?;
        fields.address()
    }
}

/// The bytes that every block starts with, up to and including the address of the header.
fn prefix(file: &File) -> u64 {
    (PREFIX + file.widths().address) as u64
}
