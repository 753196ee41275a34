//! Chunks that are being filled a little at a time.
//!
//! Such a chunk lies in the file without its filters, as its filter mask tells every reader. Writes
//! then go to their elements in place, and are in the file when they return. The filters are applied
//! once every element or the last one has been written, or at the next flush.

use std::collections::HashMap;

use super::chunks::Chunks;
use super::dataset::Target;
use super::disk::Disk;
use crate::Result;
use crate::format::hdf5::index::Coords;
use crate::format::hdf5::message::layout::Storage;
use crate::format::hdf5::object::ObjectRef;
use crate::runtime::lock;

/// The most bytes of unfinished chunks that one array has, which bounds how far the file swells.
pub const MOST_BYTES: u64 = 256 << 20;

/// The unfinished chunks of one array.
pub type List = HashMap<Coords, Unfinished>;

#[derive(Clone, Copy)]
pub struct Unfinished {
    pub address: u64,
    /// How many elements are still to come. One that is written twice only ends the wait early.
    pub missing: u64,
    /// Where its last element ends. Rows that went on from earlier ones are complete there.
    pub end: u64,
}

/// Applies the filters to every unfinished chunk of a data set.
pub fn finish(dataset: &ObjectRef) -> Result<()> {
    let session = Disk::of(&dataset.file)?.session;
    if lock(&session.unfinished).get(&dataset.address).is_some_and(|list| !list.is_empty()) {
        let target = Target::open(dataset)?;
        if let Storage::Chunked(chunking) = target.layout.storage.clone() {
            Chunks::new(chunking, target)?.finish_all()?;
        }
    }
    lock(&session.unfinished).remove(&dataset.address);
    Ok(())
}
