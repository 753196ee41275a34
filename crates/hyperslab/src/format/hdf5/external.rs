//! The other files that a file names: those of external links, of virtual data sets and of external
//! storage. [`Origin`] decides which may be opened.

use std::sync::Arc;

use super::fields::text;
use super::file::File;
use super::heap::local::LocalHeap;
use super::message::external::ExternalFiles;
use super::superblock;
use crate::format::Input;
use crate::store::{Blob, Extents, Origin};
use crate::{ErrorKind, Result};

impl File {
    /// The HDF5 file that this one calls `name`. One that does not exist is `NotFound`.
    pub fn linked(self: &Arc<Self>, name: &str) -> Result<Arc<Self>> {
        if let Some(file) = self.linked.lock().get(name) {
            return Ok(file.clone());
        }
        let file = self.search(name).map_err(|error| error.at(format_args!("the linked file {name:?}")))?;
        if !Arc::ptr_eq(&file, self) {
            self.linked.lock().insert(name.to_owned(), file.clone());
        }
        Ok(file)
    }

    /// As libhdf5 does, looks beside this file for one whose absolute path leads nowhere: the two
    /// were probably moved together.
    fn search(self: &Arc<Self>, name: &str) -> Result<Arc<Self>> {
        let open = |name| self.open_at(self.input.origin.resolve(name)?);
        let is_absolute = name.starts_with(['/', '\\']) || name.get(1..2) == Some(":");
        match (open(name), name.rsplit_once(['/', '\\'])) {
            (Err(error), Some((_, last))) if is_absolute && is_out_of_reach(&error) => {
                open(last).map_err(|second| if is_out_of_reach(&second) { error } else { second })
            }
            (opened, _) => opened,
        }
    }

    fn open_at(self: &Arc<Self>, origin: Origin) -> Result<Arc<Self>> {
        if origin.location.name() == self.input.origin.location.name() {
            return Ok(self.clone());
        }
        let (source, file) = origin.open()?;
        let position = superblock::find(&source)?.ok_or_else(|| error!(Corrupt, "it is not an HDF5 file"))?;
        Self::open(&Input { origin, source, file, writable: false }, position)
    }
}

fn is_out_of_reach(error: &crate::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Permission)
}

/// The first `needed` bytes of a data set's external storage. No file is opened until it is read.
pub fn join(file: &File, files: &ExternalFiles, mut needed: u64) -> Result<Blob> {
    let (heap, mut parts) = (LocalHeap::load(file, files.heap)?, Vec::new());
    for slot in &files.slots {
        let len = slot.size.map_or(needed, |size| size.min(needed));
        if len > 0 {
            let name = text(&heap.name(file, slot.name)?);
            let opened = file.input.origin.resolve(&name).and_then(|origin| origin.open());
            let (source, _) = opened.map_err(|error| error.at("external storage"))?;
            parts.push(Blob::range(&source, slot.offset, len));
            needed -= len;
        }
    }
    Extents::join(parts).map(Blob::whole)
}
