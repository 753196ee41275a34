//! The metadata cache image: one block with the latest versions of structures whose own places in
//! the file were never written.

use bytes::Bytes;

use super::fields::{Fields, verify};
use crate::Result;

const WHAT: &str = "metadata cache image";

/// Each structure with its address, in ascending order.
#[derive(Default)]
pub struct CacheImage(Vec<(u64, Bytes)>);

impl CacheImage {
    pub fn parse(block: &Bytes, mut fields: Fields) -> Result<Self> {
        verify(block, fields.offset(), WHAT)?;
        fields.signature(b"MDCI", WHAT)?;
        fields.version(0, 0, WHAT)?;
        let (_flags, _size, count) = (fields.u8()?, fields.length()?, fields.u32_le()?);
        let entry = |_| {
            // The type, flags, ring and age, and two counts of children.
            fields.skip(8)?;
            let (parents, _rank) = (usize::from(fields.u16_le()?), fields.u32_le()?);
            let (address, len, width) = (fields.defined_address()?, fields.length()?, fields.widths.address);
            fields.skip(parents * width)?;
            Ok((address, block.slice_ref(fields.bytes(len)?)))
        };
        let mut entries = (0..count).map(entry).collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|(address, _)| *address);
        Ok(Self(entries))
    }

    /// Lays the image over `bytes`, which were read at `address`.
    pub fn patch(&self, address: u64, bytes: Bytes) -> Bytes {
        if self.0.is_empty() {
            return bytes;
        }
        let (end, mut patched) = (address + bytes.len() as u64, Vec::from(bytes));
        let first = self.0.partition_point(|(start, _)| *start <= address).saturating_sub(1);
        for (start, entry) in self.0[first..].iter().take_while(|(start, _)| *start < end) {
            let from = entry.get(address.saturating_sub(*start) as usize..).unwrap_or_default();
            let to = &mut patched[start.saturating_sub(address) as usize..];
            let len = from.len().min(to.len());
            to[..len].copy_from_slice(&from[..len]);
        }
        patched.into()
    }
}
