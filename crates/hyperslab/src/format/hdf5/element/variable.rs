//! Elements whose contents lie elsewhere: strings and sequences in the global heap, and references.
//!
//! They are collected first and sorted, so that each heap collection is read once for each level of
//! nesting, and elements that point to the same contents share them.

use super::{Element, Form};
use crate::Result;
use crate::format::hdf5::fields::{Fields, until_nul};
use crate::format::hdf5::file::File;
use crate::format::hdf5::heap::global::{Collection, HeapId, MIN_SIZE};
use crate::format::hdf5::message::datatype::Reference;
use crate::format::hdf5::paths::path_of;
use crate::model::{SLOT_SIZE, Slot};
use crate::runtime::check_interrupt;

/// How many collections a remote file fetches together.
const LOT: usize = 256;

// The first byte of a revised reference is its type, and the second has flags.
const REVISED_OBJECT: u8 = 2;
const IS_EXTERNAL: u8 = 0x01;

/// An element that is not empty, and whose slot is still to be filled.
pub struct Deferred<'a> {
    source: Source,
    element: &'a Element,
    /// Where the slot lies in its buffer.
    position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// The address of an object, whose path is wanted.
    Object(u64),
    /// So many elements in the global heap.
    Heap(HeapId, u32),
}

impl<'a> Deferred<'a> {
    pub fn parse(element: &'a Element, mut fields: Fields, position: usize) -> Result<Option<Self>> {
        let counted = |fields: &mut Fields| -> Result<_> {
            let (count, id) = (fields.u32_le()?, HeapId::parse(fields)?);
            Ok(id.filter(|_| count > 0).map(|id| Source::Heap(id, count)))
        };
        let source = match element.form {
            Form::Reference(Reference::Object) => {
                fields.address()?.filter(|&address| address != 0).map(Source::Object)
            }
            Form::Reference(Reference::Region) => HeapId::parse(&mut fields)?.map(|id| Source::Heap(id, 0)),
            Form::Reference(Reference::Revised) => match fields.array()? {
                [0, _] => None,
                [_, flags] if flags & IS_EXTERNAL != 0 => {
                    bail!(Unsupported, "references to other files are not supported")
                }
                [REVISED_OBJECT, _] => Some(Source::Object(token(fields)?)),
                _ => counted(&mut fields)?,
            },
            _ => counted(&mut fields)?,
        };
        Ok(source.map(|source| Self { source, element, position }))
    }

    fn collection(&self) -> Option<u64> {
        if let Source::Heap(id, _) = self.source { Some(id.collection) } else { None }
    }

    fn identity(&self) -> (Source, *const Element) {
        (self.source, self.element)
    }

    /// Appends the contents to `heap`. `object` is the heap object that the element points to.
    fn load(&self, file: &File, object: &[u8], heap: &mut Vec<u8>, nested: &mut Vec<Self>) -> Result<Slot> {
        let (id, count) = match self.source {
            Source::Object(address) => return push_path(file, address, heap),
            Source::Heap(id, count) => (id, count as usize),
        };
        let stored = |size: usize| {
            let len = object.len();
            let fault = || {
                error!(
                    Corrupt,
                    "object {} of the heap at offset {} has {len} bytes for {count} elements",
                    id.index,
                    id.collection
                )
            };
            (count.checked_mul(size) == Some(len)).then_some(object).ok_or_else(fault)
        };
        let mut fields = file.fields(object, id.collection);
        match &self.element.form {
            Form::Reference(Reference::Region) => push_path(file, fields.defined_address()?, heap),
            Form::Reference(_) => push_path(file, token(fields)?, heap),
            Form::Sequence(base) => {
                let stored = stored(base.stored_size)?;
                let slot = reserve(heap, count.saturating_mul(base.size))?;
                heap.resize(slot.offset + slot.len, 0);
                base.load_all(file, stored, &mut heap[slot.offset..], slot.offset, nested).map(|()| slot)
            }
            _ => {
                let text = until_nul(stored(1)?);
                reserve(heap, text.len()).map(|_| Slot::push(heap, text))
            }
        }
    }
}

/// Fills the slots of `deferred`, which lie in `out`.
pub fn resolve(file: &File, deferred: Vec<Deferred>, out: &mut [u8], heap: &mut Vec<u8>) -> Result<()> {
    let mut nested = resolve_level(file, deferred, Some(out), heap)?;
    while !nested.is_empty() {
        nested = resolve_level(file, nested, None, heap)?;
    }
    Ok(())
}

/// Fills slots that lie in `out`, or else in `heap`, and returns the slots inside their contents.
fn resolve_level<'a>(
    file: &File,
    mut deferred: Vec<Deferred<'a>>,
    mut out: Option<&mut [u8]>,
    heap: &mut Vec<u8>,
) -> Result<Vec<Deferred<'a>>> {
    deferred.sort_unstable_by_key(Deferred::identity);
    let by_collection: Vec<_> = deferred.chunk_by(|a, b| a.collection() == b.collection()).collect();
    let mut nested = Vec::new();
    for lot in by_collection.chunks(if file.is_remote() { LOT } else { 1 }) {
        check_interrupt()?;
        file.prefetch(lot.iter().filter_map(|items| Some((items[0].collection()?, MIN_SIZE))))?;
        let load = |items: &&[Deferred]| {
            items[0].collection().map(|address| Collection::load(file, address)).transpose()
        };
        for (items, collection) in lot.iter().zip(file.each(lot, load)?) {
            for same in items.chunk_by(|a, b| a.identity() == b.identity()) {
                let object = match (same[0].source, &collection) {
                    (Source::Heap(id, _), Some(collection)) => collection.object(id.index)?,
                    _ => &[],
                };
                let slot = same[0].load(file, object, heap, &mut nested)?.to_bytes();
                let buffer = out.as_deref_mut().unwrap_or(heap);
                same.iter().for_each(|item| buffer[item.position..][..SLOT_SIZE].copy_from_slice(&slot));
            }
        }
    }
    Ok(nested)
}

/// The address in a revised reference, which follows its own size.
fn token(mut fields: Fields) -> Result<u64> {
    fields.skip(1)?;
    fields.defined_address()
}

/// An object that no link leads to has an empty path.
fn push_path(file: &File, address: u64, heap: &mut Vec<u8>) -> Result<Slot> {
    Ok(Slot::push(heap, path_of(file, address)?.unwrap_or_default().as_bytes()))
}

/// Makes room for `len` more bytes, and says where they will lie.
fn reserve(heap: &mut Vec<u8>, len: usize) -> Result<Slot> {
    heap.try_reserve(len).map_err(|_| error!(Limit, "the variable-length elements do not fit in memory"))?;
    Ok(Slot { offset: heap.len(), len })
}
