//! HDF-EOS 2 (on HDF4) and 5 (on HDF5), restated in CF's terms.
//!
//! These files describe their grids and swaths in a text, `StructMetadata`. This layer reads it
//! when it is first needed and lays [`Additions`] over the file's own tree: names for dimensions,
//! coordinates, grid mappings, and the attributes that point to them. It never hides or changes
//! what the file states, and what it cannot make sense of gets no additions.

mod additions;
mod gctp;
mod grid;
mod interpolation;
mod metadata;
mod odl;
mod overlay;
mod structure;
mod swath;

use std::sync::Arc;

use self::additions::Additions;
use super::{Node, Opened};
use crate::Result;
use crate::layout::Stored;
use crate::model::{Format, Values};

/// Reads a whole array. The caller lends the engine, which no format imports.
pub type ReadWhole = fn(&Stored) -> Result<Values>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Two,
    Five,
}

/// Adds the layer to a file that is opened for reading, if it may be HDF-EOS.
pub fn layer(opened: Opened, read: ReadWhole) -> Result<Opened> {
    let Node::Group(root) = &opened.root else { return Ok(opened) };
    let version = match opened.format {
        Format::Hdf4 => Version::Two,
        Format::Hdf5 if unless_damaged(root.member(metadata::GROUP))?.flatten().is_some() => Version::Five,
        _ => return Ok(opened),
    };
    let root = Node::Group(Arc::new(overlay::Group::root(root.clone(), version, read)));
    Ok(Opened { root, ..opened })
}

/// A damaged object fails when the user asks for it, and must not fail its neighbours from here.
fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_of_the_machine() => Err(error),
        other => Ok(other.ok()),
    }
}
