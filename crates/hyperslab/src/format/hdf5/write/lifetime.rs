//! Counts the hard links to an object, and gives up its space when the last one goes. Both are parts
//! of a transaction.

use std::collections::HashSet;

use super::catalog::Catalog;
use super::disk::Disk;
use super::header::{Editor, SHAREABLE};
use super::index::survey::survey;
use super::space::Extent;
use super::symbol_table::Table;
use super::transaction::Remains;
use super::{attribute, orphans};
use crate::Result;
use crate::format::hdf5::cache::lasting;
use crate::format::hdf5::element::{Convention, Element};
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::header::{Header, TOMBSTONE};
use crate::format::hdf5::message::dataspace::Dataspace;
use crate::format::hdf5::message::datatype::Datatype;
use crate::format::hdf5::message::info::{AttributeInfo, LinkInfo};
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::layout::{DataLayout, Storage};
use crate::format::hdf5::message::pipeline::FilterPipeline;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{attributes, index, links};
use crate::model::zeroed_vec;
use crate::runtime::check_interrupt;

/// Where a header of version 1 has its count of links.
const OLD_COUNT: usize = 4;
/// How many variable-length elements are looked through together.
const LOT: u64 = 1 << 16;

pub fn gain_link(disk: Disk, address: u64) -> Result<()> {
    let header = Header::load(disk.file, address)?;
    set_count(disk, &header, count(&header).saturating_add(1))
}

pub fn lose_link(object: &ObjectRef) -> Result<()> {
    let (disk, mut remains) = (Disk::of(&object.file)?, Remains::default());
    let (mut pending, mut dead) = (vec![object.address], HashSet::new());
    while let Some(address) = pending.pop() {
        check_interrupt()?;
        // What is damaged can be deleted all the same. Only its space is lost.
        let Ok(header) = lasting(Header::load(disk.file, address))? else { continue };
        if count(&header) > 1 {
            set_count(disk, &header, count(&header) - 1)?;
        } else if address != disk.file.superblock.root && dead.insert(address) {
            let is_lent = header.messages().any(|message| message.flags & SHAREABLE != 0);
            ensure!(
                !is_lent,
                Unsupported,
                "an object that holds a message which the file shares is not deleted"
            );
            let links = lasting(links::list(disk.file, &header))?.unwrap_or_default();
            pending.extend(links.iter().filter_map(|link| link.target.address()));
            _ = lasting(dismantle(&object.at(address), &header, &mut remains))?;
        }
    }
    disk.pending(|open| {
        open.remains.objects.extend(remains.objects);
        open.remains.extents.extend(remains.extents);
        open.remains.orphans.extend(remains.orphans);
    });
    Ok(())
}

/// How many hard links lead to an object.
pub fn count(header: &Header) -> u32 {
    let field = match header.version {
        1 => header.chunks[0].bytes.get(OLD_COUNT..OLD_COUNT + 4),
        _ => header.find(kind::REFERENCE_COUNT).and_then(|message| message.body.get(1..5)),
    };
    field.map_or(1, |field| little_endian(field) as u32)
}

fn set_count(disk: Disk, header: &Header, count: u32) -> Result<()> {
    if header.version == 1 {
        return disk.replace(header.address + OLD_COUNT as u64, &count.to_le_bytes());
    }
    let mut editor = Editor::open(disk, header.address)?;
    match count {
        1 => editor.messages.retain(|message| message.kind != kind::REFERENCE_COUNT),
        _ => editor.set(kind::REFERENCE_COUNT, disk.encoder().u8(0).u32(count).finish())?,
    }
    editor.commit(disk).map(drop)
}

fn dismantle(object: &ObjectRef, header: &Header, remains: &mut Remains) -> Result<()> {
    let (disk, file) = (Disk::of(&object.file)?, &object.file);
    remains.objects.push(header.address);
    for chunk in &header.chunks {
        let kept = if chunk.address == header.address { TOMBSTONE.len() as u64 } else { 0 };
        remains.extents.push(Extent { address: chunk.address + kept, len: chunk.bytes.len() as u64 - kept });
    }
    if let Some(table) = header.get(file)? {
        Table::new(disk, table).dismantle(&mut remains.extents)?;
    }
    if let Some(dense) = header.get(file)?.and_then(|LinkInfo(info)| info.dense) {
        Catalog::Links.dismantle(disk, dense, &mut remains.extents)?;
    }
    if let Some(layout) = header.get::<DataLayout>(file)? {
        dismantle_elements(object, header, layout.storage, remains)?;
    }
    // Other objects may have the same attributes, where the file shares messages.
    if file.superblock.shared_messages.is_none() {
        for raw in attributes::stored(file, header, None)? {
            attribute::find_orphans(file, &raw.body, &mut remains.orphans)?;
        }
    }
    if let Some(dense) = header.get(file)?.and_then(|AttributeInfo(info)| info.dense) {
        Catalog::Attributes.dismantle(disk, dense, &mut remains.extents)?;
    }
    Ok(())
}

fn dismantle_elements(
    dataset: &ObjectRef,
    header: &Header,
    storage: Storage,
    remains: &mut Remains,
) -> Result<()> {
    let file = &dataset.file;
    let (space, datatype) = (header.require::<Dataspace>(file)?, header.require::<Datatype>(file)?);
    let variable = Element::new(&datatype, file.widths(), Convention::H5py).ok();
    let variable = variable.filter(|element| element.dtype.is_variable());
    match storage {
        Storage::Contiguous { address: Some(address), size } => {
            let needed =
                space.shape.iter().fold(datatype.size as u64, |len, &length| len.saturating_mul(length));
            remains.extents.push(Extent { address, len: size.unwrap_or(needed) });
            let Some(element) = variable else { return Ok(()) };
            let step = LOT * datatype.size as u64;
            for offset in (0..needed).step_by(step as usize) {
                let elements = file.read(address.saturating_add(offset), step.min(needed - offset))?;
                orphans::find(file, &element, &elements, &[], &mut remains.orphans)?;
            }
        }
        Storage::Chunked(chunking) => {
            let filters = header.get::<FilterPipeline>(file)?.unwrap_or_default().codecs();
            let (shape, most) = (&space.shape, &space.max_shape);
            let reader = index::Index::new(file, chunking, shape, most, datatype.size, !filters.is_empty())?;
            let chunks = survey(&reader, &mut remains.extents)?;
            remains.extents.extend(chunks.iter().map(|chunk| chunk.extent));
            let Some(element) = variable else { return Ok(()) };
            let mut elements = zeroed_vec(reader.chunk_size as usize)?;
            for chunk in chunks {
                chunk.decode(&reader, &filters, &mut elements)?;
                orphans::find(file, &element, &elements, &[], &mut remains.orphans)?;
            }
        }
        Storage::Contiguous { address: None, .. } | Storage::Compact(_) | Storage::Virtual { .. } => {}
    }
    Ok(())
}
