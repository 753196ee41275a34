//! Puts variable-length contents into the global heap.
//!
//! Each element needs an object of its own, because libhdf5 deletes the object when it overwrites
//! the element.

use crate::Result;
use crate::format::hdf5::heap::global::MIN_SIZE;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::Placement;
use crate::runtime::lock;

/// Readers load a whole collection for one object, so only a single object makes one larger.
const LARGEST_SHARED: usize = 64 << 10;
/// The prefix of a collection and that of an object, both padded.
const PREFIX: usize = 16;

/// A collection that this session made.
pub struct Collection {
    address: u64,
    size: usize,
    /// The prefix and the objects.
    used: Vec<u8>,
    count: u16,
    /// What the file holds, if anything yet.
    stored: Option<Vec<u8>>,
}

/// Adds objects. They are in the file once [`Self::finish`] returns.
pub struct Collector<'a> {
    disk: Disk<'a>,
    open: Option<Collection>,
    /// Collections grow, so that a few strings take little space and many take few writes.
    next_size: usize,
}

impl<'a> Collector<'a> {
    pub fn new(disk: Disk<'a>) -> Self {
        Self { disk, open: lock(&disk.session.collection).take(), next_size: MIN_SIZE as usize }
    }

    /// Stores `contents`, which are `count` items, and sets the element that points to them.
    pub fn add(&mut self, count: usize, contents: &[u8], descriptor: &mut [u8]) -> Result<()> {
        let count = u32::try_from(count)
            .map_err(|_| error!(Limit, "an element of {count} items passes HDF5's limit"))?;
        let (needed, widths) = (PREFIX + contents.len().next_multiple_of(8), self.disk.file.widths());
        ensure!(descriptor.len() == 8 + widths.address, Corrupt, "a variable-length type has the wrong size");
        let collection = match self.open.take() {
            Some(open) if open.used.len() + needed <= open.size => open,
            full => {
                full.map(|full| self.store(full)).transpose()?;
                self.begin(needed)?
            }
        };
        let Collection { address, used, count: index, .. } = self.open.insert(collection);
        *index += 1;
        let end = used.len() + needed;
        used.extend([u64::from(*index), contents.len() as u64].map(u64::to_le_bytes).as_flattened());
        used.extend_from_slice(contents);
        used.resize(end, 0);
        descriptor[..4].copy_from_slice(&count.to_le_bytes());
        descriptor[4..][..widths.address].copy_from_slice(&address.to_le_bytes()[..widths.address]);
        descriptor[4 + widths.address..].copy_from_slice(&u32::from(*index).to_le_bytes());
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let open = self.open.take().map(|open| self.store(open)).transpose()?;
        *lock(&self.disk.session.collection) = open.filter(|open| open.size <= LARGEST_SHARED);
        // Elements that are overwritten in place point to the objects without any patch.
        self.disk.cover_new_space()
    }

    fn begin(&mut self, needed: usize) -> Result<Collection> {
        let size = self.next_size.max(PREFIX + needed);
        self.next_size = LARGEST_SHARED.min(2 * self.next_size);
        let address = self.disk.allocate(size as u64, Placement::Anywhere)?;
        let used = self.disk.encoder().bytes(b"GCOL").u32(1).u64s(&[size as u64]).finish();
        Ok(Collection { address, size, used, count: 0, stored: None })
    }

    fn store(&self, mut collection: Collection) -> Result<Collection> {
        let (mut out, free) = (self.disk.encoder(), collection.size - collection.used.len());
        out.bytes(&collection.used);
        if free >= PREFIX {
            out.u64s(&[0, free as u64]);
        }
        let bytes = out.pad_to(collection.size).finish();
        match &collection.stored {
            Some(stored) => self.disk.patch(collection.address, stored, &bytes)?,
            None => self.disk.write(collection.address, &bytes)?,
        }
        collection.stored = Some(bytes);
        Ok(collection)
    }
}
