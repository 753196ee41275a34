//! An object of some file, and the way from a name or a path to it.

use std::sync::Arc;

use super::file::File;
use super::header::{Header, ObjectKind};
use super::links;
use super::message::link::Target;
use crate::limits::MAX_LINKS_FOLLOWED;
use crate::{ErrorKind, Result};

/// A group, a data set or a committed type. Its address never changes.
#[derive(Clone)]
pub struct ObjectRef {
    pub file: Arc<File>,
    pub address: u64,
}

impl ObjectRef {
    pub fn root(file: &Arc<File>) -> Self {
        Self { file: file.clone(), address: file.superblock.root }
    }

    /// Another object of the same file.
    pub fn at(&self, address: u64) -> Self {
        Self { file: self.file.clone(), address }
    }

    /// Linked files have objects at the same addresses.
    pub fn identity(&self) -> u64 {
        self.address ^ self.file.input.origin.number
    }

    pub fn header(&self) -> Result<Arc<Header>> {
        Header::load(&self.file, self.address)
    }

    pub fn kind(&self) -> Result<ObjectKind> {
        self.header()?.object_kind()
    }

    /// Where a link of this group leads. One that leads nowhere is a `Name` error.
    pub fn follow(&self, target: &Target) -> Result<Self> {
        self.follow_counting(target, &mut 0)
    }

    /// The object at a path from this group. One that is not there is a `Name` error.
    pub fn descend(&self, path: &str) -> Result<Self> {
        self.descend_counting(path, &mut 0)
    }

    fn follow_counting(&self, target: &Target, followed: &mut usize) -> Result<Self> {
        let (start, path) = match target {
            Target::Hard(address) => return Ok(self.at(*address)),
            Target::Soft(path) => (self.clone(), path),
            Target::External { file, path } => {
                let linked = self.file.linked(file).map_err(|error| match error.kind() {
                    ErrorKind::NotFound => error.with_kind(ErrorKind::Name),
                    _ => error,
                });
                (Self::root(&linked?), path)
            }
            Target::Unknown(number) => bail!(Unsupported, "the link has the user-defined type {number}"),
        };
        *followed += 1;
        ensure!(
            *followed <= MAX_LINKS_FOLLOWED,
            Limit,
            "the links form a loop, or a chain of more than {MAX_LINKS_FOLLOWED}"
        );
        start.descend_counting(path, followed)
    }

    fn descend_counting(&self, path: &str, followed: &mut usize) -> Result<Self> {
        let mut object = if path.starts_with('/') { Self::root(&self.file) } else { self.clone() };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let link = links::find(&object.file, &*object.header()?, name)?;
            let link =
                link.ok_or_else(|| error!(Name, "the link leads to {path:?}, which does not exist"))?;
            object = object.follow_counting(&link.target, followed)?;
        }
        Ok(object)
    }
}
