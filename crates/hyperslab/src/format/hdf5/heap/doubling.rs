//! The doubling table of a fractal heap: rows of blocks, which from the third on double in size.

use crate::Result;
use crate::format::hdf5::fields::Fields;

/// All sizes are powers of two, and are kept as their logarithms.
#[derive(Clone, Copy, Debug)]
pub struct DoublingTable {
    pub width_bits: u32,
    pub start_bits: u32,
    pub max_direct_bits: u32,
    /// The bits of an offset into the heap.
    pub max_heap_bits: u32,
}

/// One entry of an indirect block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub row: u32,
    /// The number of the entry, counted along the rows.
    pub entry: u64,
    /// Where its block starts, from the start of the indirect block.
    pub start: u64,
    pub size: u64,
}

impl DoublingTable {
    pub fn parse(fields: &mut Fields) -> Result<Self> {
        let address = fields.offset();
        let sizes = [fields.u16_le()?.into(), fields.length()?, fields.length()?];
        let [width_bits, start_bits, max_direct_bits] = sizes.map(u64::trailing_zeros);
        let max_heap_bits = fields.u16_le()?.into();
        let possible = sizes.iter().all(|size| size.is_power_of_two())
            && start_bits <= max_direct_bits
            && max_direct_bits < 32
            && max_heap_bits <= 64;
        ensure!(possible, Corrupt, "the doubling table at offset {address} is impossible");
        Ok(Self { width_bits, start_bits, max_direct_bits, max_heap_bits })
    }

    /// How many of an indirect block's first rows point to direct blocks.
    pub fn direct_rows(&self) -> u32 {
        self.max_direct_bits - self.start_bits + 2
    }

    /// The rows of an indirect block that spans `size` bytes of the heap.
    pub fn rows_spanning(&self, size: u64) -> u32 {
        (size.ilog2() + 1).saturating_sub(self.start_bits + self.width_bits)
    }

    /// The entry that holds `offset`, which counts from the start of an indirect block.
    pub fn cell(&self, offset: u64) -> Cell {
        let first_row_bits = self.start_bits + self.width_bits;
        let (row, row_start) = match offset.checked_ilog2().filter(|&bits| bits >= first_row_bits) {
            Some(bits) => (bits - first_row_bits + 1, 1 << bits),
            None => (0, 0),
        };
        let size_bits = self.start_bits + row.saturating_sub(1);
        let column = (offset - row_start) >> size_bits;
        let entry = (u64::from(row) << self.width_bits) + column;
        Cell { row, entry, start: row_start + (column << size_bits), size: 1 << size_bits }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_tile_the_heap() {
        let table = DoublingTable { width_bits: 2, start_bits: 9, max_direct_bits: 16, max_heap_bits: 32 };
        let mut start = 0;
        for entry in 0..60u64 {
            let row = (entry / 4) as u32;
            let expected = Cell { row, entry, start, size: 512 << row.saturating_sub(1) };
            assert_eq!(table.cell(start), expected);
            start += expected.size;
            assert_eq!(table.cell(start - 1), expected);
        }
    }
}
