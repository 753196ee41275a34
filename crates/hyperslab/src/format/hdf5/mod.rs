//! HDF5, as h5py presents it.
//!
//! `superblock`, `header`, `message`, `btree` and `heap` parse the structures of the specification,
//! under its names. `links`, `attributes`, `index`, `element` and `mapping` give them their meaning,
//! and `group` and `dataset` are the nodes. Nothing is read before it is needed.

pub mod attributes;
pub mod btree;
pub mod cache;
mod cache_image;
pub mod dataset;
pub mod element;
mod external;
pub mod fields;
pub mod file;
pub mod filters;
pub mod group;
pub mod header;
pub mod heap;
pub mod index;
pub mod links;
mod mapping;
pub mod message;
pub mod object;
pub mod paths;
pub mod scales;
pub mod superblock;
pub mod write;

use std::sync::Arc;

use super::{Container, Node, Opened};
use crate::Result;
use crate::model::Format;
use crate::store::LocalFile;
use file::File;
use group::Group;
use object::ObjectRef;

pub fn open(file: Arc<File>) -> Opened {
    let root = Node::Group(Arc::new(Group::new(ObjectRef::root(&file))));
    Opened { format: Format::Hdf5, root, container: file }
}

impl Container for File {
    fn flush(&self) -> Result<()> {
        write::flush(self)
    }

    fn writable_file(&self) -> Option<Arc<LocalFile>> {
        self.input.file.clone().filter(|_| self.input.writable)
    }

    fn user_block(&self) -> Result<bytes::Bytes> {
        match self.superblock.position {
            0 => Ok(bytes::Bytes::new()),
            len => self.input.source.read(0, len),
        }
    }

    fn refresh(&self) -> Result<()> {
        ensure!(self.input.origin.live, Invalid, "only a file that was opened as `live` is refreshed");
        File::refresh(self);
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.release();
        Ok(())
    }

    fn shed_caches(&self) {
        self.forget_structures();
        self.paths.forget();
    }
}
