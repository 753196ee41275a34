//! Collections of the global heap, which hold variable-length data and the mappings of virtual data sets.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::Result;
use crate::format::hdf5::fields::Fields;
use crate::format::hdf5::file::File;

const WHAT: &str = "global heap collection";
/// No collection is smaller.
pub const MIN_SIZE: u64 = 4096;
/// Collections hold values, which a job with a memory budget streams through. They count this many
/// times their size, and so fill only a part of the cache.
const WEIGHT_IN_CACHE: usize = 8;

/// Where an object lies in the global heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeapId {
    pub collection: u64,
    pub index: u32,
}

impl HeapId {
    /// `None` for a null ID, as an element that was never written has.
    pub fn parse(fields: &mut Fields) -> Result<Option<Self>> {
        let (collection, index) = (fields.address()?, fields.u32_le()?);
        Ok(collection.filter(|&address| address != 0).map(|collection| Self { collection, index }))
    }

    pub fn read(self, file: &File) -> Result<Bytes> {
        let collection = Collection::load(file, self.collection)?;
        Ok(collection.bytes.slice_ref(collection.object(self.index)?))
    }
}

pub struct Collection {
    pub address: u64,
    bytes: Bytes,
    /// The index and the place of each object, by ascending index.
    objects: Vec<(u16, Range<usize>)>,
}

impl Collection {
    pub fn load(file: &File, address: u64) -> Result<Arc<Self>> {
        file.cached(address..address, || {
            let head = file.read_up_to(address, MIN_SIZE)?;
            let size = parse_prefix(&mut file.fields(&head, address))?;
            let bytes = if size <= head.len() as u64 {
                head.slice(..size as usize)
            } else {
                file.read(address, size)?
            };
            let objects = list_objects(file.fields(&bytes, address))?;
            let cost = WEIGHT_IN_CACHE * (bytes.len() + size_of_val(&objects[..]));
            Ok((Self { address, bytes, objects }, cost))
        })
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Each object and its index.
    pub fn objects(&self) -> impl Iterator<Item = (u16, &[u8])> {
        self.objects.iter().map(|(index, place)| (*index, &self.bytes[place.clone()]))
    }

    pub fn object(&self, index: u32) -> Result<&[u8]> {
        let found = self.objects.binary_search_by_key(&index, |(index, _)| u32::from(*index));
        let missing = |_| error!(Corrupt, "the {WHAT} at offset {} has no object {index}", self.address);
        Ok(&self.bytes[self.objects[found.map_err(missing)?].1.clone()])
    }
}

/// Gives the size of the whole collection.
fn parse_prefix(fields: &mut Fields) -> Result<u64> {
    fields.signature(b"GCOL", WHAT)?;
    fields.version(1, 1, WHAT)?;
    fields.skip(3)?;
    padded_length(fields)
}

fn padded_length(fields: &mut Fields) -> Result<u64> {
    let (length, width) = (fields.length()?, fields.widths.length);
    fields.skip(width.next_multiple_of(8) - width).map(|()| length)
}

fn list_objects(mut fields: Fields) -> Result<Vec<(u16, Range<usize>)>> {
    parse_prefix(&mut fields)?;
    let (mut objects, prefix) = (Vec::new(), 8 + fields.widths.length.next_multiple_of(8));
    while fields.rest().len() >= prefix {
        let index = fields.u16_le()?;
        // The reference count, and reserved bytes.
        fields.skip(6)?;
        let size = usize::try_from(padded_length(&mut fields)?).unwrap_or(usize::MAX);
        if index == 0 {
            // Free space, whose size counts its own prefix. It is normally the last object.
            let free = size.saturating_sub(prefix).min(fields.rest().len());
            fields.skip(free)?;
            continue;
        }
        let start = fields.position();
        fields.padded(size, 8)?;
        objects.push((index, start..start + size));
    }
    objects.sort_by_key(|(index, _)| *index);
    Ok(objects)
}
