//! The links of a new-style group and the attributes of an object. Both are named messages, which
//! lie in the header while they are few, and else in a heap with B-trees ("dense" storage).
//!
//! The header says which heap and trees count, so a change to them is live with the header's.

use bytes::Bytes;

use super::btree::v2::Tree;
use super::disk::Disk;
use super::header::{Editor, MAX_BODY, Message, ORDER_INDEXED, check_unshared};
use super::heap::fractal::{self, Heap};
use crate::Result;
use crate::codec::checksum::lookup3;
use crate::format::hdf5::btree::v2::{BTree2, record};
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::ORDER_TRACKED;
use crate::format::hdf5::heap::fractal::FractalHeap;
use crate::format::hdf5::message::attribute::AttributeMessage;
use crate::format::hdf5::message::info::{AttributeInfo, Dense, Info, LinkInfo};
use crate::format::hdf5::message::link::Link;
use crate::format::hdf5::message::{self, flag, kind};
use crate::runtime::lock;

const ATTRIBUTE_ORDER: u8 = 9;
/// The creation order of an attribute whose object does not track it.
const NO_ORDER: u64 = 0xffff;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Catalog {
    Links,
    Attributes,
}

struct Entry {
    name: Vec<u8>,
    order: u64,
    flags: u8,
    body: Bytes,
}

/// Makes the message of an entry, given its creation order if that is tracked.
pub type Encode<'a> = &'a dyn Fn(Option<u64>) -> Result<Vec<u8>>;

impl Catalog {
    /// Removes the entry named `old`, if there is one, and adds one named `new`. An attribute that
    /// is replaced keeps its place, and a link goes last. Returns the message that was removed.
    pub fn change(
        self,
        disk: Disk,
        object: &mut Editor,
        old: &str,
        new: Option<(&str, Encode)>,
    ) -> Result<Option<Bytes>> {
        let mut info = self.info(disk.file, object)?;
        if let (Some(dense), Some((name, encode))) = (info.dense, new)
            && name == old
            && lock(&disk.session.heaps).contains_key(&dense.heap)
            && !self.has_hash_of(disk.file, dense, name)?
        {
            let entry = self.new_entry(&mut info, name, None, encode)?;
            if let Some(dense) = self.add_to_dense(disk, object, dense, &entry)? {
                info.dense = Some(dense);
            } else {
                let mut entries = self.take_entries(disk, object, &info)?;
                entries.push(entry);
                info.dense = self.store(disk, object, &info, entries)?;
            }
            return self.set_info(disk, object, &info).map(|()| None);
        }
        let mut entries = self.take_entries(disk, object, &info)?;
        let position = entries.iter().position(|entry| entry.name == old.as_bytes());
        let removed = position.map(|position| entries.remove(position));
        check_unshared(removed.as_ref().map_or(0, |entry| entry.flags))?;
        if let Some((name, encode)) = new {
            let place = position.zip(removed.as_ref()).filter(|_| self == Self::Attributes);
            let entry = self.new_entry(&mut info, name, place.map(|(_, removed)| removed.order), encode)?;
            entries.insert(place.map_or(entries.len(), |(position, _)| position), entry);
        }
        info.dense = self.store(disk, object, &info, entries)?;
        self.set_info(disk, object, &info).map(|()| removed.map(|entry| entry.body))
    }

    fn pick<T>(self, for_links: T, for_attributes: T) -> T {
        if self == Self::Links { for_links } else { for_attributes }
    }

    fn info(self, file: &File, object: &Editor) -> Result<Info> {
        let Some(message) = object.find(self.pick(kind::LINK_INFO, kind::ATTRIBUTE_INFO)) else {
            let next_order = (object.flags() & ORDER_TRACKED != 0).then_some(0);
            return Ok(Info {
                next_order,
                is_order_indexed: object.flags() & ORDER_INDEXED != 0,
                dense: None,
            });
        };
        Ok(match self {
            Self::Links => message::parse::<LinkInfo>(file, false, &message.body, 0)?.0,
            Self::Attributes => message::parse::<AttributeInfo>(file, false, &message.body, 0)?.0,
        })
    }

    fn set_info(self, disk: Disk, object: &mut Editor, info: &Info) -> Result<()> {
        if self == Self::Attributes && object.is_old() {
            return Ok(());
        }
        let body = super::message::info(disk.encoder(), info, self.pick(8, 2));
        object.set(self.pick(kind::LINK_INFO, kind::ATTRIBUTE_INFO), body)
    }

    fn new_entry(
        self,
        info: &mut Info,
        name: &str,
        kept_order: Option<u64>,
        encode: Encode,
    ) -> Result<Entry> {
        let order = kept_order.or(info.next_order);
        if let (None, Some(next)) = (kept_order, &mut info.next_order) {
            ensure!(
                *next < self.pick(i64::MAX as u64, NO_ORDER),
                Limit,
                "HDF5 cannot number more than {next} of these"
            );
            *next += 1;
        }
        Ok(Entry {
            name: name.into(),
            order: order.unwrap_or(NO_ORDER),
            flags: 0,
            body: encode(order)?.into(),
        })
    }

    fn parse_entry(self, file: &File, body: Bytes, flags: u8, order: u64) -> Result<Entry> {
        let (name, order) = match self {
            Self::Links => {
                let (name, order, _) = Link::head(&mut file.fields(&body, 0))?;
                (name.to_vec(), order.unwrap_or(0))
            }
            Self::Attributes => {
                check_unshared(flags & flag::SHARED)?;
                (AttributeMessage::parse(file, &body, 0)?.name.to_vec(), order)
            }
        };
        Ok(Entry { name, order, flags, body })
    }

    /// All entries. The storage that they had is given up.
    fn take_entries(self, disk: Disk, object: &mut Editor, info: &Info) -> Result<Vec<Entry>> {
        let file = disk.file;
        let Some(dense) = info.dense else {
            let own = object
                .messages
                .extract_if(.., |message| message.kind == self.pick(kind::LINK, kind::ATTRIBUTE));
            return own
                .map(|own| self.parse_entry(file, own.body, own.flags, own.creation_order.into()))
                .collect();
        };
        let heap = FractalHeap::load(file, dense.heap)?;
        let by_name = Tree::open(disk, dense.by_name, self.name_index())?;
        ensure!(
            by_name.record_size() == self.pick(11, 17),
            Corrupt,
            "an index of names has records of the wrong size"
        );
        let entry = |record: &Bytes| {
            let (id, flags, order) = match self {
                Self::Links => (&record[4..], 0, 0),
                Self::Attributes => (&record[..8], record[8], little_endian(&record[9..13])),
            };
            check_unshared(flags)?;
            self.parse_entry(file, heap.object(file, id)?, flags, order)
        };
        let mut entries =
            by_name.dismantle(&mut object.freed)?.iter().map(entry).collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| entry.order);
        if let Some(by_order) = dense.by_order {
            Tree::open(disk, by_order, self.order_index())?.dismantle(&mut object.freed)?;
        }
        lock(&disk.session.heaps).remove(&dense.heap);
        fractal::dismantle(disk, &heap, &mut object.freed).map(|()| entries)
    }

    /// Puts the entries into the header, or else into new dense storage.
    fn store(
        self,
        disk: Disk,
        object: &mut Editor,
        info: &Info,
        entries: Vec<Entry>,
    ) -> Result<Option<Dense>> {
        let is_few = entries.len() <= self.pick(object.max_compact_links(), object.max_compact_attributes());
        if is_few && entries.iter().all(|entry| entry.body.len() <= MAX_BODY)
            || self == Self::Attributes && object.is_old()
        {
            object.messages.extend(entries.into_iter().map(|Entry { order, flags, body, .. }| Message {
                kind: self.pick(kind::LINK, kind::ATTRIBUTE),
                flags,
                creation_order: self.pick(0, order as u16),
                body,
            }));
            return Ok(None);
        }
        entries.iter().try_for_each(|entry| check_unshared(entry.flags))?;
        let bodies: Vec<&[u8]> = entries.iter().map(|entry| &entry.body[..]).collect();
        let (heap, ids) = Heap::build(disk, self.pick(7, 8), &bodies)?;
        let mut stored: Vec<_> = entries.iter().zip(&ids).collect();
        let index = |which: usize, record_type, stored: &[(&Entry, &Vec<u8>)]| {
            let records = stored.iter().map(|(entry, id)| self.records(disk, entry, id)[which].clone());
            Tree::build(disk, record_type, &records.collect::<Vec<_>>())
        };
        stored.sort_by_cached_key(|&(entry, _)| (lookup3(&entry.name), &entry.name));
        let by_name = index(0, self.name_index(), &stored)?;
        stored.sort_by_key(|(entry, _)| entry.order);
        let by_order = info.is_order_indexed.then(|| index(1, self.order_index(), &stored)).transpose()?;
        let dense = Dense { heap: heap.address, by_name, by_order };
        lock(&disk.session.heaps).insert(heap.address, heap);
        Ok(Some(dense))
    }

    /// The short way to add an entry, where the heap is of this session and has room.
    fn add_to_dense(
        self,
        disk: Disk,
        object: &mut Editor,
        dense: Dense,
        entry: &Entry,
    ) -> Result<Option<Dense>> {
        let Some(mut heap) = lock(&disk.session.heaps).remove(&dense.heap) else { return Ok(None) };
        let Some(id) = heap.add(disk, &entry.body)? else { return Ok(None) };
        lock(&disk.session.heaps).insert(dense.heap, heap);
        let [name_record, order_record] = self.records(disk, entry, &id);
        let mut insert = |address, record_type, record, key: std::ops::Range<usize>| {
            let mut tree = Tree::open(disk, address, record_type)?;
            tree.insert(&[record], &|a, b| {
                little_endian(&a[key.clone()]).cmp(&little_endian(&b[key.clone()]))
            })?;
            object.freed.extend(tree.freed.iter().copied().chain([tree.header_extent()]));
            disk.append(&tree.encode_header())
        };
        let by_name = insert(dense.by_name, self.name_index(), name_record, self.hash_field())?;
        let by_order =
            dense.by_order.map(|tree| insert(tree, self.order_index(), order_record, self.pick(0..8, 9..13)));
        Ok(Some(Dense { heap: dense.heap, by_name, by_order: by_order.transpose()? }))
    }

    fn has_hash_of(self, file: &File, dense: Dense, name: &str) -> Result<bool> {
        let hash = u64::from(lookup3(name.as_bytes()));
        let tree = BTree2::load(file, dense.by_name, self.name_index())?;
        Ok(!tree.matching(file, |record| little_endian(&record[self.hash_field()]).cmp(&hash))?.is_empty())
    }

    /// An entry's records in the index by name, and in that by creation order.
    fn records(self, disk: Disk, entry: &Entry, id: &[u8]) -> [Bytes; 2] {
        let (hash, mut by_name, mut by_order) = (lookup3(&entry.name), disk.encoder(), disk.encoder());
        if self == Self::Links {
            by_name.u32(hash).bytes(id);
            by_order.u64s(&[entry.order]).bytes(id);
        } else {
            by_name.bytes(id).u8(entry.flags).u32(entry.order as u32).u32(hash);
            by_order.bytes(id).u8(entry.flags).u32(entry.order as u32);
        }
        [by_name.finish().into(), by_order.finish().into()]
    }

    fn hash_field(self) -> std::ops::Range<usize> {
        self.pick(0..4, 13..17)
    }

    fn name_index(self) -> u8 {
        self.pick(record::LINK_NAME, record::ATTRIBUTE_NAME)
    }

    fn order_index(self) -> u8 {
        self.pick(record::LINK_ORDER, ATTRIBUTE_ORDER)
    }
}
