//! New groups, and the links of any group.

use std::sync::Arc;

use super::catalog::Catalog;
use super::disk::Disk;
use super::encoder::Encoder;
use super::header::{Editor, MAX_BODY, Message, check_understood};
use super::symbol_table::Table;
use super::{lifetime, message};
use crate::Result;
use crate::format::hdf5::fields::Widths;
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::message::info::{Info, SymbolTable};
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::link::Target;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{links, paths};

pub const GROUP_INFO: u16 = 0x0a;

/// A group without members. It tracks their order, as netCDF needs.
pub fn empty(widths: Widths) -> Editor {
    Editor::new(widths, messages(widths, &Info { next_order: Some(0), is_order_indexed: true, dense: None }))
}

fn messages(widths: Widths, info: &Info) -> Vec<Message> {
    let links = Message::new(kind::LINK_INFO, message::info(Encoder::new(widths), info, 8));
    vec![links, Message::new(GROUP_INFO, vec![0, 0])]
}

pub fn create(parent: &ObjectRef, name: &str) -> Result<ObjectRef> {
    add(parent, name, || Ok(empty(parent.file.widths())))
}

/// Writes the object that `build` gives, and links to it.
pub fn add(group: &ObjectRef, name: &str, build: impl FnOnce() -> Result<Editor>) -> Result<ObjectRef> {
    let disk = Disk::of(&group.file)?;
    check_free(group, name)?;
    let address = build()?.commit(disk)?;
    insert(group, name, &Target::Hard(address))?;
    paths::note_new(disk.file, group.address, name, address);
    Ok(group.at(address))
}

/// The address of the object at an absolute path, which must lie in this file.
pub fn address_of(file: &File, path: &str) -> Result<u64> {
    let object = ObjectRef::root(&file.shared()).descend(path)?;
    ensure!(std::ptr::eq(&*object.file, file), Invalid, "{path:?} lies in another file");
    Ok(object.address)
}

/// Adds a link to an object that exists, or to a path.
pub fn link(group: &ObjectRef, name: &str, target: &Target) -> Result<()> {
    let disk = Disk::of(&group.file)?;
    check_free(group, name)?;
    let len = message::link(disk.encoder(), "", None, target).len();
    ensure!(len < MAX_BODY, Limit, "the link passes HDF5's limit of 64 KiB");
    // Every path still leads where it did.
    disk.together(|| {
        target.address().map_or(Ok(()), |address| lifetime::gain_link(disk, address))?;
        insert(group, name, target)
    })
}

/// Removes a link, and with it the objects that no other leads to.
pub fn unlink(group: &ObjectRef, name: &str) -> Result<()> {
    let (disk, target) = (Disk::of(&group.file)?, target_of(group, name)?);
    relinking(disk, || {
        remove(group, name)?;
        target.address().map_or(Ok(()), |address| lifetime::lose_link(&group.at(address)))
    })
}

/// Gives a link another name, where it keeps its place in the order of creation, or another group.
pub fn relink(from: &ObjectRef, old: &str, to: &ObjectRef, new: &str) -> Result<()> {
    let (disk, target) = (Disk::of(&from.file)?, target_of(from, old)?);
    ensure!(Arc::ptr_eq(&from.file, &to.file), Unsupported, "nothing is moved to another file");
    ensure!(!matches!(target, Target::Unknown(_)), Unsupported, "a link of a user-defined type is not moved");
    check_free(to, new)?;
    if from.address == to.address && table_of(from)?.is_none() {
        return relinking(disk, || set_link(from, old, Some((new, &target))));
    }
    let is_group =
        target.address().is_some_and(|at| from.at(at).kind().is_ok_and(|kind| kind == ObjectKind::Group));
    relinking(disk, || {
        insert(to, new, &target)?;
        remove(from, old)?;
        disk.file.relinked();
        // Links may have hidden that `to` lies inside what is moved.
        let is_cut_off =
            is_group && from.address != to.address && paths::path_of(disk.file, to.address)?.is_none();
        ensure!(!is_cut_off, Invalid, "it cannot move into itself");
        Ok(())
    })
}

/// Gives a link the last place. The links of an old group are always in the order of their names.
pub fn put_last(group: &ObjectRef, name: &str) -> Result<()> {
    if table_of(group)?.is_some() {
        Ok(())
    } else {
        set_link(group, name, Some((name, &target_of(group, name)?)))
    }
}

fn relinking(disk: Disk, change: impl FnOnce() -> Result<()>) -> Result<()> {
    disk.together(change).inspect(|()| disk.file.relinked())
}

fn check_free(group: &ObjectRef, name: &str) -> Result<()> {
    let header = group.header()?;
    check_understood(&header)?;
    let is_free = links::find(&group.file, &header, name)?.is_none();
    ensure!(is_free, Exists, "a type or a dimension has the name {name:?}");
    Ok(())
}

fn target_of(group: &ObjectRef, name: &str) -> Result<Target> {
    let link = links::find(&group.file, &*group.header()?, name)?;
    Ok(link.ok_or_else(|| error!(Name, "there is no link {name:?}"))?.target)
}

fn table_of(group: &ObjectRef) -> Result<Option<Table<'_>>> {
    let disk = Disk::of(&group.file)?;
    Ok(group.header()?.get::<SymbolTable>(disk.file)?.map(|table| Table::new(disk, table)))
}

fn insert(group: &ObjectRef, name: &str, target: &Target) -> Result<()> {
    match (table_of(group)?, target) {
        (Some(table), Target::Hard(_) | Target::Soft(_)) => return table.add(name, target),
        (Some(table), _) => modernize(group, &table)?,
        (None, _) => {}
    }
    set_link(group, name, Some((name, target)))
}

fn remove(group: &ObjectRef, name: &str) -> Result<()> {
    table_of(group)?.map_or_else(|| set_link(group, name, None), |table| table.remove(name))
}

fn set_link(group: &ObjectRef, old: &str, new: Option<(&str, &Target)>) -> Result<()> {
    let disk = Disk::of(&group.file)?;
    let mut editor = Editor::open(disk, group.address)?;
    match new {
        Some((name, target)) => {
            let encode = |order| Ok(message::link(disk.encoder(), name, order, target));
            Catalog::Links.change(disk, &mut editor, old, Some((name, &encode)))?
        }
        None => Catalog::Links.change(disk, &mut editor, old, None)?,
    };
    editor.commit(disk).map(drop)
}

/// An old group cannot hold an external link, so it becomes a new one, as it does in libhdf5.
fn modernize(group: &ObjectRef, table: &Table) -> Result<()> {
    let disk = Disk::of(&group.file)?;
    let mut editor = Editor::open(disk, group.address)?;
    editor.messages.retain(|message| message.kind != kind::SYMBOL_TABLE);
    editor.messages.extend(messages(disk.file.widths(), &Info::default()));
    for link in links::list(disk.file, &*group.header()?)? {
        let is_exact = !link.name.contains(char::REPLACEMENT_CHARACTER);
        ensure!(is_exact, Unsupported, "an old group with a name that is not UTF-8 takes no external link");
        editor
            .messages
            .push(Message::new(kind::LINK, message::link(disk.encoder(), &link.name, None, &link.target)));
    }
    // This removes nothing, and moves the links to dense storage if they are many.
    Catalog::Links.change(disk, &mut editor, "", None)?;
    table.dismantle(&mut editor.freed)?;
    editor.commit(disk).map(drop)
}
