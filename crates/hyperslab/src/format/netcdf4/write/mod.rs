//! Writing netCDF-4: HDF5 objects with the bookkeeping that netCDF-C expects.
//!
//! An object is linked only once it is complete, and after the dimensions and types that it needs.
//! A kill can thus leave an unused dimension or type, but no half-made variable.

mod attribute;
mod axes;
mod define;
mod edit;
mod roles;
mod scale;
mod types;
mod variable;

use std::sync::Arc;

pub use attribute::{rename_attribute, set_attribute};
pub use define::{create_dimension, create_variable};
pub use edit::{delete, delete_dimension, link_name, move_member, rename_dimension};
pub use variable::{catch_up, grow, shrink};

use super::dimensions::Dimensions;
use super::group::Group;
use super::{CLASSIC_MODEL, NON_COORDINATE, PROPERTIES};
use crate::Result;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::write::attribute::{Value, set_at};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::{attributes, paths, write};
use crate::format::{Node, Opened, netcdf_rules};
use crate::model::Format;
use crate::store::Location;

/// netCDF-C allows one byte more, and then misreads the name.
const LONGEST_LINK: usize = 255;

pub fn create(location: &Location) -> Result<Opened> {
    let file = write::create_file(location)?;
    let root = ObjectRef::root(&file);
    let properties = concat!("version=2,hyperslab=", env!("CARGO_PKG_VERSION"));
    set_at(&root, PROPERTIES, Some(&Value::text(Disk::of(&file)?, properties.as_bytes())?))?;
    let root = Group::new(root, Arc::new(Dimensions::new(&file)));
    Ok(Opened { format: Format::Netcdf4, root: Node::Group(Arc::new(root)), container: file })
}

pub fn create_group(parent: &ObjectRef, name: &str) -> Result<ObjectRef> {
    check_link_name(name)?;
    ensure!(!is_classic(parent)?, Unsupported, "a file of the classic model has no groups");
    write::group::create(parent, name)
}

fn check_name(name: &str) -> Result<()> {
    ensure!(!name.starts_with(NON_COORDINATE), Invalid, "netCDF-4 keeps names such as {name:?} for itself");
    netcdf_rules::check_name(name)
}

/// For what becomes the name of a link.
fn check_link_name(name: &str) -> Result<()> {
    check_name(name)?;
    ensure!(
        name.len() <= LONGEST_LINK,
        Invalid,
        "{name:?} cannot be a name in netCDF-4, where a name has at most {LONGEST_LINK} bytes"
    );
    Ok(())
}

/// The name of the link to a variable that has the name of a dimension, and is not its coordinate.
fn aside(name: &str) -> String {
    format!("{NON_COORDINATE}{name}")
}

/// For a variable that is to stay [`aside`].
fn check_aside(name: &str) -> Result<()> {
    const LONGEST: usize = LONGEST_LINK - NON_COORDINATE.len();
    ensure!(
        name.len() <= LONGEST,
        Invalid,
        "a variable that has a dimension's name, and is not its coordinate, has at most {LONGEST} bytes of name"
    );
    Ok(())
}

/// Whether the file keeps to what netCDF-3 can hold.
fn is_classic(object: &ObjectRef) -> Result<bool> {
    Ok(attributes::find(&ObjectRef::root(&object.file), CLASSIC_MODEL)?.is_some())
}

/// A group and then each one above it, whose dimensions and types it can use.
fn scope(group: &ObjectRef) -> Result<Vec<ObjectRef>> {
    let path = paths::path_of(&group.file, group.address)?.unwrap_or_default();
    let above =
        path.trim_end_matches('/').rmatch_indices('/').map(|(slash, _)| group.descend(&path[..=slash]));
    [Ok(group.clone())].into_iter().chain(above).collect()
}
