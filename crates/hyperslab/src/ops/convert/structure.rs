//! What HDF5 holds besides groups, arrays and attributes: links, references and the user block. A
//! copy in HDF5 keeps them, as readers of NWB and MATLAB need, and any other gets a note for each.

use std::path::Path;

use super::subset::Subset;
use super::{ConvertOptions, Transfer};
use crate::format::hdf5::write::replica;
use crate::model::{ArrayOptions, Format};
use crate::ops::stream::View;
use crate::{Dataset, Result};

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
    let folder =
        |dataset: &Dataset| dataset.location().and_then(|path| Path::new(path).parent().map(Path::to_owned));
    for group in subset.groups.iter().filter(|_| subset.is_everything) {
        let copy = target.group(group.path()).ok();
        for (name, link) in group.links()? {
            let is_kept =
                copy.as_ref().map_or(Ok(false), |copy| copy.with_node(|node| node.has_member(&name)))?;
            let is_relative = link.file().is_some_and(|file| Path::new(file).is_relative());
            if !is_kept {
                note!(group.path_of(&name), "the link to {link} is left out; a copy in HDF5 keeps it");
            } else if is_relative && folder(source) != folder(target) && target.format() == Format::Hdf5 {
                note!(
                    group.path_of(&name),
                    "the link to {link} now starts at the copy's directory; put that file there"
                );
            }
        }
    }
    Ok(())
}
