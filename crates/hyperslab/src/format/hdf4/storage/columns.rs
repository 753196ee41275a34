//! A Vdata that is stored field by field, seen as one record after another.

use std::sync::Arc;

use crate::Result;
use crate::model::zeroed_vec;
use crate::store::{Access, Blob, ByteSource, Source, check_range};

pub struct Columns {
    stored: Blob,
    /// The bytes of each field in a record.
    widths: Vec<usize>,
    record: usize,
    records: u64,
}

impl Columns {
    pub fn blob(stored: Blob, widths: Vec<usize>, records: u64) -> Result<Blob> {
        let record = widths.iter().sum();
        let len = records * record as u64;
        check_range(0, len, stored.len()?)?;
        Ok(Blob::range(&(Arc::new(Self { stored, widths, record, records }) as Source), 0, len))
    }
}

impl ByteSource for Columns {
    fn name(&self) -> &str {
        self.stored.source.name()
    }

    fn len(&self) -> Result<u64> {
        Ok(self.records * self.record as u64)
    }

    fn confirm(&self) -> Result<()> {
        self.stored.source.confirm()
    }

    fn access(&self) -> Access {
        if self.stored.source.access() == Access::Sequential { Access::Sequential } else { Access::Random }
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len()?)?;
        if out.is_empty() {
            return Ok(());
        }
        let (first, skipped) = (offset / self.record as u64, (offset % self.record as u64) as usize);
        let count = (skipped + out.len()).div_ceil(self.record);
        let (mut rows, mut position) = (zeroed_vec(count * self.record)?, 0);
        for &width in self.widths.iter().filter(|&&width| width > 0) {
            let start = self.stored.offset() + position as u64 * self.records + first * width as u64;
            let column = self.stored.source.read(start, (count * width) as u64)?;
            for (row, cell) in rows.chunks_exact_mut(self.record).zip(column.chunks_exact(width)) {
                row[position..][..width].copy_from_slice(cell);
            }
            position += width;
        }
        out.copy_from_slice(&rows[skipped..][..out.len()]);
        Ok(())
    }
}
