//! Local heaps, which hold names that end in a NUL.

use std::sync::Arc;

use bytes::Bytes;

use crate::Result;
use crate::format::hdf5::fields::until_nul;
use crate::format::hdf5::file::File;

const WHAT: &str = "local heap";
/// The data is read in pages, so that one name of a large group does not cost them all.
const PAGE: u64 = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub struct LocalHeap {
    pub data_address: u64,
    pub data_size: u64,
}

struct Page(Bytes);

impl LocalHeap {
    pub fn load(file: &File, address: u64) -> Result<Self> {
        let widths = file.widths();
        let bytes = file.read(address, (8 + 2 * widths.length + widths.address) as u64)?;
        let mut fields = file.fields(&bytes, address);
        fields.signature(b"HEAP", WHAT)?;
        fields.version(0, 0, WHAT)?;
        fields.skip(3)?;
        let data_size = fields.length()?;
        // The head of the free list.
        fields.skip(widths.length)?;
        Ok(Self { data_address: fields.defined_address()?, data_size })
    }

    /// The name at `offset` in the data.
    pub fn name(&self, file: &File, offset: u64) -> Result<Bytes> {
        let (mut position, mut joined) = (offset, Vec::new());
        while position < self.data_size {
            let page = self.page(file, position / PAGE * PAGE)?;
            let rest = &page.0[(position % PAGE) as usize..];
            let part = until_nul(rest);
            let is_ended = part.len() < rest.len();
            if is_ended && joined.is_empty() {
                return Ok(page.0.slice_ref(part));
            }
            joined.extend_from_slice(part);
            if is_ended {
                return Ok(joined.into());
            }
            position += part.len() as u64;
        }
        bail!(Corrupt, "a name lies outside the {WHAT} at offset {}", self.data_address)
    }

    fn page(&self, file: &File, start: u64) -> Result<Arc<Page>> {
        let (address, len) = (self.data_address.saturating_add(start), PAGE.min(self.data_size - start));
        file.cached(address..address.saturating_add(len), || {
            Ok((Page(file.read(address, len)?), len as usize))
        })
    }
}
