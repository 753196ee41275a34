//! netCDF-4, as netCDF-C presents it: a naming layer over HDF5.
//!
//! A dimension is a dimension scale. Where no variable has its name, the scale is a placeholder
//! that holds no values. An unlimited dimension is as long as its longest variable, and shorter
//! variables are padded with fill.

pub mod dimensions;
pub mod group;
pub mod variable;
pub mod write;

use std::sync::Arc;

use super::hdf5::element::Convention;
use super::hdf5::file::File;
use super::hdf5::header::{Header, ORDER_TRACKED, ObjectKind};
use super::hdf5::object::ObjectRef;
use super::hdf5::{self, attributes, links, scales};
use super::{Input, Node, Opened};
use crate::model::{Attribute, Attributes, Format};
use crate::{ErrorKind, Result};
use dimensions::Dimensions;
use group::Group;

pub const PROPERTIES: &str = "_NCProperties";
pub const CLASSIC_MODEL: &str = "_nc3_strict";
/// The number of a dimension, on its scale.
pub const DIMENSION_ID: &str = "_Netcdf4Dimid";
/// The numbers of a variable's dimensions.
pub const COORDINATES: &str = "_Netcdf4Coordinates";
/// How the `NAME` of a placeholder starts.
pub const PLACEHOLDER: &str = "This is a netCDF dimension but not a netCDF variable.";
/// Goes before the name of a variable that a placeholder has taken.
pub const NON_COORDINATE: &str = "_nc4_non_coord_";

pub const BOOKKEEPING: [&str; 8] = [
    PROPERTIES,
    CLASSIC_MODEL,
    DIMENSION_ID,
    COORDINATES,
    scales::CLASS,
    scales::NAME,
    scales::DIMENSION_LIST,
    scales::REFERENCE_LIST,
];

/// How many objects are searched for netCDF's marks in a file that does not name its writer.
const SAMPLE: usize = 32;
/// The links of a group whose heap has more rows than this are not listed for that search.
const MOST_HEAP_ROWS: u16 = 8;

/// Opens the HDF5 file whose superblock lies at `position`: as netCDF-4 if it is that.
pub fn open(input: &Input, position: u64) -> Result<Opened> {
    let file = File::open(input, position)?;
    let root = ObjectRef::root(&file);
    ensure!(root.kind()? == ObjectKind::Group, Corrupt, "the root is not a group");
    if !is_netcdf(&root)? {
        return Ok(hdf5::open(file));
    }
    let root = Group::new(root, Arc::new(Dimensions::new(&file)));
    Ok(Opened { format: Format::Netcdf4, root: Node::Group(Arc::new(root)), container: file })
}

fn is_netcdf(root: &ObjectRef) -> Result<bool> {
    if attributes::find(root, PROPERTIES)?.is_some() || attributes::find(root, CLASSIC_MODEL)?.is_some() {
        return Ok(true);
    }
    // Before version 4.4.1, netCDF-C left no mark on the root, but it always tracked creation order.
    Ok(root.header()?.flags & ORDER_TRACKED != 0 && has_marked_member(root, &mut { SAMPLE })?)
}

fn has_marked_member(group: &ObjectRef, budget: &mut usize) -> Result<bool> {
    let (file, header) = (&group.file, group.header()?);
    if links::heap_rows(file, &header)? > MOST_HEAP_ROWS {
        return Ok(false);
    }
    let links = links::list(file, &header)?;
    Header::prefetch(
        file,
        &links.iter().filter_map(|link| link.target.address()).take(*budget).collect::<Vec<_>>(),
    )?;
    for link in links {
        let Some(object) = link.target.address().filter(|_| *budget > 0).map(|address| group.at(address))
        else {
            continue;
        };
        *budget -= 1;
        let is_marked = object.kind().and_then(|kind| match kind {
            ObjectKind::Group => has_marked_member(&object, budget),
            _ => is_marked(&object, &link.name),
        });
        match is_marked {
            // What we cannot parse fails alone, when it is opened.
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit) => {}
            Ok(false) => {}
            decided => return decided,
        }
    }
    Ok(false)
}

fn is_marked(object: &ObjectRef, name: &str) -> Result<bool> {
    Ok(attributes::find(object, DIMENSION_ID)?.is_some()
        || is_placeholder(object)?
        || scales::is_scale(object)? && attributes::starts_with(object, scales::NAME, name)?)
}

pub fn is_placeholder(object: &ObjectRef) -> Result<bool> {
    attributes::starts_with(object, scales::NAME, PLACEHOLDER)
}

fn shown_attributes(object: &ObjectRef) -> Result<Attributes> {
    attributes::read(object, Convention::Netcdf, |name| !BOOKKEEPING.contains(&name))
}

fn shown_attribute(object: &ObjectRef, name: &str) -> Result<Option<Attribute>> {
    attributes::one(object, name, Convention::Netcdf, |name| !BOOKKEEPING.contains(&name))
}
