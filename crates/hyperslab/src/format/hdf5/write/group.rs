//! New groups, and the links of any group.

use super::catalog::Catalog;
use super::disk::Disk;
use super::encoder::Encoder;
use super::header::{Editor, Message};
use super::{message, symbol_table};
use crate::Result;
use crate::format::hdf5::fields::Widths;
use crate::format::hdf5::links;
use crate::format::hdf5::message::info::{Info, SymbolTable};
use crate::format::hdf5::message::kind;
use crate::format::hdf5::object::ObjectRef;

pub const GROUP_INFO: u16 = 0x0a;

/// A group without members. It tracks their order, as netCDF needs.
pub fn empty(widths: Widths) -> Editor {
    let info = Info { next_order: Some(0), is_order_indexed: true, dense: None };
    let links = Message::new(kind::LINK_INFO, message::info(Encoder::new(widths), &info, 8));
    Editor::new(widths, vec![links, Message::new(GROUP_INFO, vec![0, 0])])
}

pub fn create(parent: &ObjectRef, name: &str) -> Result<ObjectRef> {
    add(parent, name, || Ok(empty(parent.file.widths())))
}

/// Writes the object that `build` gives, and links to it.
pub fn add(group: &ObjectRef, name: &str, build: impl FnOnce() -> Result<Editor>) -> Result<ObjectRef> {
    let (disk, header) = (Disk::of(&group.file)?, group.header()?);
    let editor = Editor::open(disk, group.address)?;
    ensure!(
        links::find(disk.file, &header, name)?.is_none(),
        Exists,
        "a type or a dimension has the name {name:?}"
    );
    let address = build()?.commit(disk)?;
    match header.get::<SymbolTable>(disk.file)? {
        Some(table) => symbol_table::add(disk, table, name, address)?,
        None => set_link(disk, editor, name, name, address)?,
    }
    Ok(group.at(address))
}

/// Gives the hard link `old`, which points to `target`, the name `new` and the last place.
pub fn relink(group: &ObjectRef, old: &str, new: &str, target: u64) -> Result<()> {
    let disk = Disk::of(&group.file)?;
    let editor = Editor::open(disk, group.address)?;
    if editor.find(kind::SYMBOL_TABLE).is_none() {
        return set_link(disk, editor, old, new, target);
    }
    // The links of an old group are always in the order of their names.
    ensure!(old == new, Unsupported, "{old:?} cannot be renamed in a group of HDF5's old kind");
    Ok(())
}

fn set_link(disk: Disk, mut group: Editor, old: &str, new: &str, target: u64) -> Result<()> {
    let encode = |order| Ok(message::hard_link(disk.encoder(), new, order, target));
    Catalog::Links.change(disk, &mut group, old, Some((new, &encode)))?;
    group.commit(disk).map(drop)
}
