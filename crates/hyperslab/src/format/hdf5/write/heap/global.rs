//! Puts variable-length contents into the global heap, and takes them out.
//!
//! Each element needs an object of its own, because libhdf5 deletes the object when it overwrites
//! the element. Other writers may let elements share one, so we delete only from collections that
//! we made, which begin with an object that says so.

use crate::Result;
use crate::format::hdf5::heap::global::{self, HeapId, MIN_SIZE};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::{Extent, Placement};
use crate::runtime::lock;

/// Readers load a whole collection for one object, so only a single object makes one larger.
const LARGEST_SHARED: usize = 64 << 10;
/// The prefix of a collection and that of an object, both padded.
const PREFIX: usize = 16;
const MARK: &[u8] = b"\0hyperslab";

/// A collection of ours.
pub struct Collection {
    address: u64,
    size: usize,
    /// The prefix and the objects.
    used: Vec<u8>,
    last_index: u16,
    /// What the file holds, if anything yet.
    stored: Option<Vec<u8>>,
}

impl Collection {
    fn new(disk: Disk, address: u64, size: usize) -> Self {
        let used = disk.encoder().bytes(b"GCOL").u32(1).u64s(&[size as u64]).finish();
        Self { address, size, used, last_index: 0, stored: None }
    }

    fn room(&self) -> usize {
        if self.last_index == u16::MAX { 0 } else { self.size - self.used.len() }
    }

    /// Indexes ascend.
    fn push(&mut self, index: u16, contents: &[u8]) {
        let end = self.used.len() + object_size(contents);
        self.used.extend([u64::from(index), contents.len() as u64].map(u64::to_le_bytes).as_flattened());
        self.used.extend_from_slice(contents);
        self.used.resize(end, 0);
        self.last_index = index;
    }

    fn store(mut self, disk: Disk) -> Result<Self> {
        let (mut out, free) = (disk.encoder(), self.size - self.used.len());
        out.bytes(&self.used);
        if free >= PREFIX {
            out.u64s(&[0, free as u64]);
        }
        let bytes = out.pad_to(self.size).finish();
        match &self.stored {
            Some(stored) => disk.patch(self.address, stored, &bytes)?,
            None => disk.write(self.address, &bytes)?,
        }
        self.stored = Some(bytes);
        Ok(self)
    }
}

fn object_size(contents: &[u8]) -> usize {
    PREFIX + contents.len().next_multiple_of(8)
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
        let width = self.disk.file.widths().address;
        let collection = match self.open.take() {
            Some(open) if open.room() >= object_size(contents) => open,
            full => {
                full.map(|full| full.store(self.disk)).transpose()?;
                self.begin(object_size(contents))?
            }
        };
        let collection = self.open.insert(collection);
        collection.push(collection.last_index + 1, contents);
        descriptor[..4].copy_from_slice(&count.to_le_bytes());
        descriptor[4..][..width].copy_from_slice(&collection.address.to_le_bytes()[..width]);
        descriptor[4 + width..][..4].copy_from_slice(&u32::from(collection.last_index).to_le_bytes());
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let open = self.open.map(|open| open.store(self.disk)).transpose()?;
        *lock(&self.disk.session.collection) = open.filter(|open| open.size <= LARGEST_SHARED);
        // Elements that are overwritten in place point to the objects without any patch.
        self.disk.cover_new_space()
    }

    fn begin(&mut self, needed: usize) -> Result<Collection> {
        let size = self.next_size.max(PREFIX + object_size(MARK) + needed);
        self.next_size = LARGEST_SHARED.min(2 * self.next_size);
        let mut collection =
            Collection::new(self.disk, self.disk.allocate(size as u64, Placement::Anywhere)?, size);
        collection.push(1, MARK);
        Ok(collection)
    }
}

/// Deletes objects to which nothing points any more.
pub fn delete(disk: Disk, mut ids: Vec<HeapId>) -> Result<()> {
    disk.pending(|open| open.remains.orphans.append(&mut ids));
    ids.sort_unstable();
    for ids in ids.chunk_by(|a, b| a.collection == b.collection) {
        let address = ids[0].collection;
        // What was overwritten may have been damaged.
        let Ok(old) = global::Collection::load(disk.file, address) else { continue };
        if old.objects().next() != Some((1, MARK)) {
            continue;
        }
        let mut new = Collection::new(disk, address, old.size());
        let is_dead =
            |index: u16| index > 1 && ids.binary_search_by_key(&index.into(), |id| id.index).is_ok();
        old.objects()
            .filter(|(index, _)| !is_dead(*index))
            .for_each(|(index, contents)| new.push(index, contents));
        let mut open = lock(&disk.session.collection);
        open.take_if(|open| open.address == address);
        if new.last_index == 1 {
            disk.release([Extent { address, len: new.size as u64 }]);
        } else if new.size <= LARGEST_SHARED && new.used.len() <= new.size {
            new.stored = Some(disk.file.read(address, new.size as u64)?.to_vec());
            *open = [open.take(), Some(new.store(disk)?)].into_iter().flatten().max_by_key(Collection::room);
        }
    }
    Ok(())
}
