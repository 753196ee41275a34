//! What HDF5 holds besides groups, arrays and attributes: links, references and the user block. A
//! copy in HDF5 keeps them, as readers of NWB and MATLAB need, and any other gets a note for each.

use std::path::Path;

use super::subset::Subset;
use super::{ConvertOptions, Transfer};
use crate::format::hdf5::write::replica;
use crate::model::{ArrayOptions, Format, Link};
use crate::ops::stream::View;
use crate::{Dataset, Group, Result};

/// Puts the source's user block into the empty file that is to become a copy in HDF5.
pub fn copy_user_block(source: &Dataset, file: &Path, format: Format) -> Result<()> {
    if format == Format::Hdf5 {
        std::fs::write(file, source.handle.opened.container.user_block()?)?;
    }
    Ok(())
}

/// Gives a new array the very type of its source, where that is more than what it reads as.
pub fn with_stored_type(
    mut layout: ArrayOptions,
    view: &View,
    options: &ConvertOptions,
    format: Format,
) -> Result<ArrayOptions> {
    if format == Format::Hdf5 && view.dtype() == view.array.dtype() {
        let stored = replica::stored_type(&*view.array.node, options.arrays.is_none());
        layout.stored_type = stored.map_err(|error| view.array.named(error))?;
        // MATLAB fills with a reference, whose object may not have been copied yet.
        if layout.stored_type.is_some() && replica::has_references(&*view.array.node)? {
            layout.fill_value = None;
        }
    }
    Ok(layout)
}

/// Completes a target whose groups, arrays and attributes are defined. References are written later,
/// with the other values, and so find every link.
pub fn keep(source: &Dataset, subset: &Subset, transfers: &[Transfer], target: &Dataset) -> Result<()> {
    let (from, to) = (source.node.object(), target.node.object());
    target.handle.changing("/", || replica::complete(from, to, subset.is_everything))?;
    for Transfer { view, array, .. } in transfers {
        if replica::has_references(&*view.array.node)? && !replica::has_references(&*array.node)? {
            note!(
                view.array.path(),
                "its references are written as paths; only object references stay, in a whole copy in HDF5"
            );
        }
    }
    if target.format() != Format::Hdf5 && !source.handle.opened.container.user_block()?.is_empty() {
        note!("/", "the user block is left out; a copy in HDF5 keeps it");
    }
    for (path, what) in &subset.other_names {
        let has_it = |(copy, name): (Group, &str)| copy.with_node(|node| node.has_member(name));
        if !target.holder_of(path).and_then(has_it).unwrap_or(false) {
            note!(path, "{what} is left out; a whole copy in HDF5 keeps it");
        }
    }
    let folder = |dataset: &Dataset| {
        let file = std::path::absolute(dataset.location().unwrap_or(dataset.source_name())).ok()?;
        file.parent()?.canonicalize().ok()
    };
    if subset.is_everything
        && [source.format(), target.format()] == [Format::Hdf5; 2]
        && folder(source) != folder(target)
    {
        for group in &subset.groups {
            let is_relative = |link: &Link| link.file().is_some_and(|file| Path::new(file).is_relative());
            for (name, link) in group.links()?.into_iter().filter(|(_, link)| is_relative(link)) {
                note!(
                    group.path_of(&name),
                    "the link to {link} starts at the copy's directory; put that file there"
                );
            }
        }
    }
    Ok(())
}
