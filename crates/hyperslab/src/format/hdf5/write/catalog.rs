//! The links of a new-style group and the attributes of an object. Both are named messages, which
//! lie in the header while they are few, and else in a heap with B-trees ("dense" storage).
//!
//! The header says which heap and trees count, so a change to them is live with the header's.

use bytes::Bytes;

use super::btree::v2::Tree;
use super::disk::Disk;
use super::header::{Editor, MAX_BODY, Message, ORDER_INDEXED, check_unshared};
use super::heap::fractal::{self, Heap};
use super::space::Extent;
use crate::Result;
use crate::codec::checksum::lookup3;
use crate::format::hdf5::btree::v2::{BTree2, record};
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::ORDER_TRACKED;
use crate::format::hdf5::heap::fractal::FractalHeap;
use crate::format::hdf5::links::dense_records;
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

struct NamedMessage {
    name: Vec<u8>,
    order: u64,
    flags: u8,
    body: Bytes,
}

/// Makes the message of an entry, given its creation order if that is tracked.
pub type Encode<'a> = &'a dyn Fn(Option<u64>) -> Result<Vec<u8>>;

impl Catalog {
    /// Removes the entry named `old`, if there is one, and adds one named `new` in its place. Only a
    /// link that keeps its name goes last. Returns the message that was removed.
    pub fn change(
        self,
        disk: Disk,
        object: &mut Editor,
        old: &str,
        new: Option<(&str, Encode)>,
    ) -> Result<Option<Bytes>> {
        let mut info = self.info(disk.file, object)?;
        let new_name = new.map(|(name, _)| name);
        let keeps_place = self == Self::Attributes || new_name != Some(old);
        let successor = |info: &mut Info, removed: Option<&NamedMessage>| {
            check_unshared(removed.map_or(0, |entry| entry.flags))?;
            let order = removed.map(|entry| entry.order).filter(|_| keeps_place && info.next_order.is_some());
            new.map(|(name, encode)| self.new_entry(info, name, order, encode)).transpose()
        };
        let mut made = None;
        if let Some(dense) = info.dense
            && let Some(found) = self.open_to_change(disk, object, dense, old, new_name)?
        {
            let added = successor(&mut info, found.first().map(|(entry, _)| entry))?;
            if let Some(dense) = self.change_dense(disk, object, dense, found.first(), added.as_ref())? {
                info.dense = Some(dense);
                return self
                    .set_info(disk, object, &info)
                    .map(|()| found.first().map(|(entry, _)| entry.body.clone()));
            }
            made = Some(added);
        }
        let mut entries = self.take_entries(disk, object, &info)?;
        let position = entries.iter().position(|entry| entry.name == old.as_bytes());
        let removed = position.map(|position| entries.remove(position));
        if let Some(entry) = made.map_or_else(|| successor(&mut info, removed.as_ref()), Ok)? {
            entries.insert(position.filter(|_| keeps_place).unwrap_or(entries.len()), entry);
        }
        info.dense = self.store(disk, object, &info, entries)?;
        self.set_info(disk, object, &info).map(|()| removed.map(|entry| entry.body))
    }

    /// Adds the space of dense storage to `extents`, and returns the records of its index by name.
    pub fn dismantle(self, disk: Disk, dense: Dense, extents: &mut Vec<Extent>) -> Result<Vec<Bytes>> {
        let records = Tree::open(disk, dense.by_name, self.name_index())?.dismantle(extents)?;
        if let Some(by_order) = dense.by_order {
            Tree::open(disk, by_order, self.order_index())?.dismantle(extents)?;
        }
        lock(&disk.session.heaps).remove(&dense.heap);
        fractal::dismantle(disk, &*FractalHeap::load(disk.file, dense.heap)?, extents).map(|()| records)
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
    ) -> Result<NamedMessage> {
        let order = kept_order.or(info.next_order);
        if let (None, Some(next)) = (kept_order, &mut info.next_order) {
            ensure!(
                *next < self.pick(i64::MAX as u64, NO_ORDER),
                Limit,
                "HDF5 cannot number more than {next} of these"
            );
            *next += 1;
        }
        Ok(NamedMessage {
            name: name.into(),
            order: order.unwrap_or(NO_ORDER),
            flags: 0,
            body: encode(order)?.into(),
        })
    }

    fn parse_entry(self, file: &File, body: Bytes, flags: u8, order: u64) -> Result<NamedMessage> {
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
        Ok(NamedMessage { name, order, flags, body })
    }

    /// All entries. The storage that they had is given up.
    fn take_entries(self, disk: Disk, object: &mut Editor, info: &Info) -> Result<Vec<NamedMessage>> {
        let file = disk.file;
        let Some(dense) = info.dense else {
            let own = object
                .messages
                .extract_if(.., |message| message.kind == self.pick(kind::LINK, kind::ATTRIBUTE));
            return own
                .map(|own| self.parse_entry(file, own.body, own.flags, own.creation_order.into()))
                .collect();
        };
        let (heap, records) =
            (FractalHeap::load(file, dense.heap)?, self.dismantle(disk, dense, &mut object.freed)?);
        let entries = records.iter().map(|record| Ok(self.dense_entry(file, &heap, record)?.0));
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| entry.order);
        Ok(entries)
    }

    /// What a record of the index by name leads to, and its ID in the heap.
    fn dense_entry(self, file: &File, heap: &FractalHeap, record: &Bytes) -> Result<(NamedMessage, Bytes)> {
        ensure!(
            record.len() == self.pick(11, 17),
            Corrupt,
            "an index of names has records of the wrong size"
        );
        let (id, flags, order) = match self {
            Self::Links => (record.slice(4..), 0, 0),
            Self::Attributes => (record.slice(..8), record[8], little_endian(&record[9..13])),
        };
        check_unshared(flags)?;
        Ok((self.parse_entry(file, heap.object(file, &id)?, flags, order)?, id))
    }

    /// Puts the entries into the header, or else into new dense storage.
    fn store(
        self,
        disk: Disk,
        object: &mut Editor,
        info: &Info,
        entries: Vec<NamedMessage>,
    ) -> Result<Option<Dense>> {
        let is_few = entries.len() <= self.pick(object.max_compact_links(), object.max_compact_attributes());
        if is_few && entries.iter().all(|entry| entry.body.len() <= MAX_BODY)
            || self == Self::Attributes && object.is_old()
        {
            object.messages.extend(entries.into_iter().map(|NamedMessage { order, flags, body, .. }| {
                Message {
                    kind: self.pick(kind::LINK, kind::ATTRIBUTE),
                    flags,
                    creation_order: self.pick(0, order as u16),
                    body,
                }
            }));
            return Ok(None);
        }
        entries.iter().try_for_each(|entry| check_unshared(entry.flags))?;
        let bodies: Vec<&[u8]> = entries.iter().map(|entry| &entry.body[..]).collect();
        let (heap, ids) = Heap::build(disk, self.pick(7, 8), &bodies)?;
        let mut stored: Vec<_> = entries.iter().zip(&ids).collect();
        let index = |which: usize, record_type, stored: &[(&NamedMessage, &Vec<u8>)]| {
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

    /// The entry named `old`, if there is one, provided that the short way can change it: no hashes
    /// collide, many entries stay, and a new one goes to a heap of this session.
    fn open_to_change(
        self,
        disk: Disk,
        object: &Editor,
        dense: Dense,
        old: &str,
        new: Option<&str>,
    ) -> Result<Option<Vec<(NamedMessage, Bytes)>>> {
        if new.is_some() && !lock(&disk.session.heaps).contains_key(&dense.heap) {
            return Ok(None);
        }
        let with_hash_of = |name: &str| {
            let hash = Some(lookup3(name.as_bytes()));
            let (heap, records) =
                dense_records(disk.file, dense, self.name_index(), self.hash_field().start, hash)?;
            records
                .iter()
                .map(|record| self.dense_entry(disk.file, &heap, record))
                .collect::<Result<Vec<_>>>()
        };
        let found = with_hash_of(old)?;
        let rival = new.filter(|&new| new != old).map(with_hash_of).transpose()?.unwrap_or_default();
        let count =
            BTree2::load(disk.file, dense.by_name, self.name_index())?.root.map_or(0, |root| root.total);
        let stay_many =
            count > 1 + self.pick(object.max_compact_links(), object.max_compact_attributes()) as u64;
        let is_simple = |(entry, id): &(NamedMessage, Bytes)| {
            entry.name == old.as_bytes() && stay_many && !fractal::is_huge(id)
        };
        Ok((rival.is_empty() && found.iter().all(is_simple)).then_some(found))
    }

    /// The short way, unless the heap is full. What is removed stays in the heap until that is rebuilt.
    fn change_dense(
        self,
        disk: Disk,
        object: &mut Editor,
        dense: Dense,
        removed: Option<&(NamedMessage, Bytes)>,
        added: Option<&NamedMessage>,
    ) -> Result<Option<Dense>> {
        let mut new_records = None;
        if let Some(entry) = added {
            let Some(mut heap) = lock(&disk.session.heaps).remove(&dense.heap) else { return Ok(None) };
            let Some(id) = heap.add(disk, &entry.body)? else { return Ok(None) };
            lock(&disk.session.heaps).insert(dense.heap, heap);
            new_records = Some(self.records(disk, entry, &id));
        }
        let old_records = removed.map(|(entry, id)| self.records(disk, entry, id));
        let mut change = |address, record_type, which: usize, key: std::ops::Range<usize>| {
            let compare =
                |a: &[u8], b: &[u8]| little_endian(&a[key.clone()]).cmp(&little_endian(&b[key.clone()]));
            let mut tree = Tree::open(disk, address, record_type)?;
            ensure!(tree.record_size() >= key.end, Corrupt, "an index has records of the wrong size");
            // A new record with the key of the old one takes its place.
            let new = new_records.as_ref().map(|records| &records[which]);
            let old = old_records.as_ref().map(|records| &records[which]);
            if let Some(old) = old.filter(|old| new.is_none_or(|new| compare(old, new).is_ne())) {
                tree.remove(old, &compare)?;
            }
            new.into_iter().try_for_each(|new| tree.insert(std::slice::from_ref(new), &compare))?;
            object.freed.extend(tree.freed.iter().copied().chain([tree.header_extent()]));
            disk.append(&tree.encode_header())
        };
        let by_name = change(dense.by_name, self.name_index(), 0, self.hash_field())?;
        let by_order = dense.by_order.map(|tree| change(tree, self.order_index(), 1, self.pick(0..8, 9..13)));
        Ok(Some(Dense { heap: dense.heap, by_name, by_order: by_order.transpose()? }))
    }

    /// An entry's records in the index by name, and in that by creation order.
    fn records(self, disk: Disk, entry: &NamedMessage, id: &[u8]) -> [Bytes; 2] {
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
