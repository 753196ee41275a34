//! HDF4, which is read only.
//!
//! A file is a flat list of elements, each known by a tag and a reference number (`file`). `storage`
//! turns an element into bytes or a layout. Vgroups and Vdata (`vset`) are built from elements, and
//! data sets and images from those. `catalog` lists what a user sees, and `tree` names it.
//!
//! Opening reads the descriptors and the headers of Vgroups and Vdata. The rest is read on demand.

mod array;
mod attributes;
mod catalog;
mod dataset;
mod dimensions;
mod file;
mod group;
mod image;
mod names;
mod number;
mod old_dataset;
mod storage;
mod table;
mod tag;
mod tree;
mod vset;

use std::sync::Arc;

use super::{Container, Input, Node, Opened};
use crate::Result;
use crate::model::Format;

pub fn has_signature(head: &[u8]) -> bool {
    head.starts_with(&[0x0e, 0x03, 0x13, 0x01])
}

pub fn open(input: &Input) -> Result<Opened> {
    ensure!(!input.writable, Unsupported, "HDF4 files are read only; convert it to another format first");
    let file = Arc::new(file::File::open(input)?);
    let root = group::Group::root(catalog::Catalog::read(file.clone())?);
    Ok(Opened { format: Format::Hdf4, root: Node::Group(Arc::new(root)), container: file })
}

impl Container for file::File {
    fn close(&self) -> Result<()> {
        self.source.close();
        Ok(())
    }
}
