//! Fixed arrays, which index the chunks of a data set that has no unlimited axis.

use super::blocks::{Block, DataBlock, PREFIX, Parts, Spot, has_page, header_prefix};
use crate::Result;
use crate::format::hdf5::file::File;

const WHAT: &str = "fixed array header";

pub struct FixedArray {
    header: Block,
    pub entry_size: u64,
    pub page_bits: u8,
    pub count: u64,
    pub data_block: Option<u64>,
}

impl FixedArray {
    pub fn load(file: &File, address: u64) -> Result<Self> {
        let widths = file.widths();
        let header = Block::holding(address, (PREFIX + 2 + widths.length + widths.address) as u64);
        let block = header.read(file)?;
        let mut fields = file.fields(&block, address);
        let (entry_size, page_bits) = (header_prefix(&mut fields, b"FAHD", WHAT)?, fields.u8()?);
        ensure!(page_bits < 32, Corrupt, "the {WHAT} at offset {address} is impossible");
        Ok(Self { header, entry_size, page_bits, count: fields.length()?, data_block: fields.address()? })
    }

    pub fn parts(&self, file: &File) -> Parts {
        let data = self.data_block.map(|address| (self.data_at(file, address).whole(), 0..self.count));
        [(self.header, 0..0)].into_iter().chain(data).collect()
    }

    fn data_at(&self, file: &File, address: u64) -> DataBlock {
        let Self { entry_size, page_bits, count, .. } = *self;
        let data = DataBlock {
            address,
            head: (PREFIX + file.widths().address) as u64,
            count,
            entry_size,
            page_bits,
        };
        DataBlock { head: data.head + data.pages().div_ceil(8), ..data }
    }

    /// Where the entry of each chunk lies, if it has a place yet.
    pub fn spots(&self, file: &File, numbers: &[u64]) -> Result<Vec<Option<Spot>>> {
        let Self { page_bits, count, data_block, .. } = *self;
        let Some(address) = data_block else { return Ok(vec![None; numbers.len()]) };
        let fits = numbers.iter().all(|&number| number < count);
        ensure!(fits, Corrupt, "the fixed array at offset {address} has fewer entries than there are chunks");
        let prefix = PREFIX + file.widths().address;
        let data = self.data_at(file, address);
        let head = (data.pages() > 0).then(|| Block::holding(address, data.head).read(file)).transpose()?;
        let is_written =
            |number: u64| head.as_ref().is_none_or(|head| has_page(&head[prefix..], number >> page_bits));
        Ok(numbers.iter().map(|&number| is_written(number).then(|| data.spot(number))).collect())
    }
}
