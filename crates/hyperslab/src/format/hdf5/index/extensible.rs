//! Extensible arrays, which index the chunks of a data set that has one unlimited axis.
//!
//! The first entries lie in the index block. The rest lie in rows of data blocks, and each row holds
//! twice as many as the one before. The index block points to the data blocks of the first rows, and
//! to one super block for each later row.

use bytes::Bytes;

use super::blocks::{Block, DataBlock, PREFIX, Spot, has_page, header_prefix};
use crate::Result;
use crate::format::hdf5::file::File;

const WHAT: &str = "extensible array header";

pub struct ExtensibleArray {
    pub entry_size: u64,
    pub max_bits: u32,
    /// The entries in the index block itself.
    pub index_entries: u64,
    /// The entries of the first data block.
    pub min_entries: u64,
    /// The data blocks of the first super block.
    pub min_pointers: u64,
    pub page_bits: u8,
    /// One more than the highest number that was ever set.
    pub len: u64,
    pub index_block: Option<u64>,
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
        let block =
            Block::holding(address, (PREFIX + 6 + 6 * widths.length + widths.address) as u64).read(file)?;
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
        let max_bits = max_bits.into();
        Ok(Self {
            entry_size,
            max_bits,
            index_entries,
            min_entries,
            min_pointers,
            page_bits,
            len,
            index_block,
        })
    }

    /// Where the entry of each chunk lies, if it has a place yet.
    pub fn spots(&self, file: &File, numbers: &[u64]) -> Result<Vec<Option<Spot>>> {
        let Some(address) = self.index_block else { return Ok(vec![None; numbers.len()]) };
        let block = Block::holding(address, self.pointer_position(file, self.row_count()));
        let in_rows =
            numbers.iter().filter(|&&number| number < self.len).filter_map(|&number| self.row_of(number));
        let rows = self.rows(file, block, in_rows.fold(0, |wanted, (row, _)| wanted | 1 << row))?;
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
    pub fn row_of(&self, number: u64) -> Option<(u32, u64)> {
        let number = number.checked_sub(self.index_entries)?;
        let row = (number / self.min_entries).saturating_add(1).ilog2();
        Some((row, number - ((1 << row) - 1) * self.min_entries))
    }

    pub fn row_count(&self) -> u32 {
        1 + self.max_bits - self.min_entries.ilog2()
    }

    /// How many rows need no super block.
    pub fn direct_rows(&self) -> u32 {
        2 * self.min_pointers.ilog2()
    }

    /// Where the index block has the first pointer of a row, or the one to its super block.
    pub fn pointer_position(&self, file: &File, row: u32) -> u64 {
        let pointers = |row| if row < self.direct_rows() { blocks_in(row) } else { 1 };
        let before = (0..row).map(pointers).sum::<u64>();
        prefix(file) + self.index_entries * self.entry_size + before * file.widths().address as u64
    }

    /// What the data blocks of a row are like.
    pub fn data_block(&self, file: &File, row: u32, address: u64) -> DataBlock {
        let (head, count) =
            (prefix(file) + u64::from(self.max_bits.div_ceil(8)), self.min_entries << row.div_ceil(2));
        DataBlock { address, head, count, entry_size: self.entry_size, page_bits: self.page_bits }
    }

    /// Every row that exists and whose bit is set in `wanted`.
    fn rows(&self, file: &File, index_block: Block, wanted: u64) -> Result<Vec<Option<Row>>> {
        let (bytes, width) = (index_block.read(file)?, file.widths().address as u64);
        let mut rows: Vec<_> = (0..self.row_count()).map(|_| None).collect();
        let mut super_blocks = Vec::new();
        for row in (0..self.row_count()).filter(|row| wanted >> row & 1 != 0) {
            let pointers = self.pointer_position(file, row);
            let direct = Row { bytes: bytes.clone(), address: index_block.address, bitmap: None, pointers };
            if row < self.direct_rows() {
                rows[row as usize] = Some(direct);
            } else if let Some(address) = direct.pointer(file, 0)? {
                let data = self.data_block(file, row, 0);
                let pointers = data.head + blocks_in(row) * data.pages().div_ceil(8);
                let block = Block::holding(address, pointers + blocks_in(row) * width);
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

/// How many data blocks a row has.
pub fn blocks_in(row: u32) -> u64 {
    1 << (row / 2)
}

/// The bytes that every block starts with, up to and including the address of the header.
fn prefix(file: &File) -> u64 {
    (PREFIX + file.widths().address) as u64
}
