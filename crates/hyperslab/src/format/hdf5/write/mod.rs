//! Writing HDF5. A new file is an empty one that is then updated.
//!
//! HDF5 has no journal, so order is what keeps a file whole when its writer is killed: new chunks
//! and nodes go to space that nothing points to, the end-of-file address is raised, and then one
//! patch makes them live, or one transaction of several. Nothing is held back in memory past a call, and the
//! reading code sees each change by reading the file. What might break a structure that we do not keep up is refused beforehand.

pub mod attribute;
mod btree;
mod catalog;
mod chunks;
mod contiguous;
pub mod create;
pub mod dataset;
pub mod datatype;
pub mod disk;
pub mod elements;
pub mod encoder;
pub mod group;
pub mod header;
pub mod heap;
mod index;
mod ledger;
pub mod lifetime;
pub mod message;
mod orphans;
pub mod replica;
pub mod shrink;
mod space;
mod superblock;
mod symbol_table;
mod transaction;
mod unfinished;
pub mod users;

use std::sync::Arc;

use self::attribute::Value;
use self::create::Plan;
use self::disk::Disk;
use self::header::Editor;
use super::file::File;
use super::object::ObjectRef;
use super::scales::DIMENSION_LABELS;
use crate::Result;
use crate::format::Input;
use crate::model::{ArraySpec, Attribute, Values};
use crate::runtime::lock;
use crate::store::{ByteSource, LocalFile, Location, Origin};

/// Gives the file at `location` an empty root group. What it holds so far is its user block.
pub fn create_file(location: &Location) -> Result<Arc<File>> {
    let Location::Local(path) = location else {
        bail!(Unsupported, "HDF5 and netCDF-4 are written to local files only")
    };
    let local = LocalFile::open(path, true)?;
    let position = local.len()?;
    local.write_at(position, &superblock::empty_file(position)?)?;
    let origin = Origin::new(location.clone(), Vec::new(), Default::default());
    File::open_as(&Input { origin, source: local.clone(), file: Some(local), writable: true }, position, true)
}

/// The names of the axes become their labels.
pub fn create_dataset(group: &ObjectRef, name: &str, spec: &ArraySpec) -> Result<ObjectRef> {
    let disk = Disk::of(&group.file)?;
    let dtype = datatype::with_utf8(&spec.dtype);
    let fill_value = spec.fill_value.as_ref().map(|fill| fill.cast(&dtype)).transpose()?;
    let plan = Plan::new(disk, &ArraySpec { dtype, fill_value, ..spec.clone() })?;
    let names = spec.dims.as_ref().filter(|names| !names.is_empty());
    let labels = names.map(|names| Value::of(disk, Values::from_strings(&[names.len() as u64], names)?));
    let labels = labels.transpose()?;
    group::add(group, name, || {
        let mut dataset = Editor::new(disk.file.widths(), plan.into_messages(disk)?);
        if let Some(labels) = &labels {
            attribute::set(disk, &mut dataset, DIMENSION_LABELS, Some(labels))?;
        }
        Ok(dataset)
    })
}

pub fn set_attribute(object: &ObjectRef, name: &str, value: Option<&Attribute>) -> Result<()> {
    let disk = Disk::of(&object.file)?;
    let stored = |value: &Attribute| match value.is_reference().then(|| value.text()).flatten() {
        Some(path) => Value::reference(disk, group::address_of(&object.file, &path)?),
        None => Value::of(disk, attribute::values_of(value)?),
    };
    attribute::set_at(object, name, value.map(stored).transpose()?.as_ref())
}

/// Names the axes of a data set. An empty name is none.
pub fn set_labels(dataset: &ObjectRef, names: &[&str]) -> Result<()> {
    set_attribute(
        dataset,
        DIMENSION_LABELS,
        Some(&Values::from_strings(&[names.len() as u64], names)?.into()),
    )
}

/// Writes what waits, and returns once all would survive a power cut.
pub fn flush(file: &File) -> Result<()> {
    let disk = Disk::of(file)?;
    let mut datasets: Vec<u64> = lock(&disk.session.unfinished).keys().copied().collect();
    datasets.sort_unstable();
    let root = ObjectRef::root(&file.shared());
    users::catch_up(&root)?;
    datasets.into_iter().try_for_each(|address| unfinished::finish(&root.at(address))).and(disk.flush())
}
