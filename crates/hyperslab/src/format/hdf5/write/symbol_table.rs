//! The links of an old group, which is a version 1 B-tree of symbol table nodes, sorted by name.

use bytes::Bytes;

use super::btree::v1::{Key, Node, Path, Tree};
use super::disk::Disk;
use super::encoder::Encoder;
use super::heap::local;
use super::space::Extent;
use crate::Result;
use crate::format::hdf5::btree::partition_point;
use crate::format::hdf5::btree::v1::BTree1;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::heap::local::LocalHeap;
use crate::format::hdf5::links::SOFT_LINK;
use crate::format::hdf5::message::info::SymbolTable;
use crate::format::hdf5::message::link::Target;

const NODE_PREFIX: usize = 8;

/// Where a name lies in the local heap. The key after a child is the last name in it.
#[derive(Clone, Copy, PartialEq)]
struct Name(u64);

impl Key for Name {
    fn decode(bytes: &[u8]) -> Self {
        Self(little_endian(bytes))
    }

    fn encode(&self, out: &mut Encoder) {
        out.length(self.0);
    }
}

pub struct Table<'a> {
    disk: Disk<'a>,
    tree: Tree<'a>,
    heap: u64,
}

/// Where a name is, or belongs.
struct Place {
    path: Path<Name>,
    /// The number of the symbol table node in the leaf, its entries, and the number of the entry.
    child: usize,
    entries: Vec<Bytes>,
    position: usize,
}

impl<'a> Table<'a> {
    pub fn new(disk: Disk<'a>, table: SymbolTable) -> Self {
        Self { disk, tree: Tree { disk, shape: BTree1::of_group(disk.file, table.btree) }, heap: table.heap }
    }

    /// Adds a hard or a soft link. No link has this name yet.
    pub fn add(&self, name: &str, target: &Target) -> Result<()> {
        let (disk, capacity) = (self.disk, self.capacity());
        ensure!(capacity > 0, Corrupt, "the file's symbol table nodes have no room for entries");
        let Place { mut path, child, mut entries, position } = self.find(name)?;
        let widened = path.nodes().map(|node| self.is_before(node.end, name)).collect::<Result<Vec<_>>>()?;
        let (new, mut entry) = (Name(local::add(disk, self.heap, name.as_bytes())?), disk.encoder());
        entry.length(new.0).address(target.address());
        if let Target::Soft(path) = target {
            entry.u32(SOFT_LINK).u32(0).u32(local::add(disk, self.heap, path.as_bytes())? as u32);
        }
        entries.insert(position, entry.pad_to(self.entry_size()).finish().into());
        let old = path.leaf.children.get(child).copied();
        let (mut key, mut nodes) = (old.map_or(Name(0), |(key, _)| key), Vec::new());
        for part in
            entries.chunks(if entries.len() > capacity { entries.len().div_ceil(2) } else { capacity })
        {
            nodes.push((key, disk.append(&self.encode(part))?));
            key = self.name_of(&part[part.len() - 1]);
        }
        path.leaf.children.splice(child..child + usize::from(old.is_some()), nodes);
        path.nodes().zip(widened).filter(|(_, widened)| *widened).for_each(|(node, _)| node.end = new);
        self.tree.store(path, false)?;
        disk.release(old.map(|(_, address)| self.extent_of(address)));
        Ok(())
    }

    /// Removes a link that exists, as a part of a transaction.
    pub fn remove(&self, name: &str) -> Result<()> {
        let Place { path, child, mut entries, position } = self.find(name)?;
        ensure!(position < entries.len(), Corrupt, "the group's index lacks the name");
        let ((start, address), removed) = (path.leaf.children[child], entries.remove(position));
        if position == entries.len() {
            let end = path.leaf.children.get(child + 1).map_or(path.leaf.end, |(key, _)| *key);
            self.tree.replace_key(&path, &end, &entries.last().map_or(start, |entry| self.name_of(entry)))?;
        }
        if entries.is_empty() {
            self.tree.remove(&path, child)?;
            self.disk.release([self.extent_of(address)]);
        } else {
            self.disk.replace(address, &self.encode(&entries))?;
        }
        let mut fields = self.disk.file.fields(&removed, address);
        let (name, _, cache_type, _) =
            (fields.length()?, fields.address()?, fields.u32_le()?, fields.u32_le()?);
        if cache_type == SOFT_LINK {
            local::remove(self.disk, self.heap, fields.u32_le()?.into())?;
        }
        local::remove(self.disk, self.heap, name)
    }

    /// Adds all the space of the table to `extents`.
    pub fn dismantle(&self, extents: &mut Vec<Extent>) -> Result<()> {
        let mut nodes = Vec::new();
        self.tree.dismantle(extents, |leaf, child| leaf.child(child).map(|address| nodes.push(address)))?;
        extents.extend(nodes.into_iter().map(|address| self.extent_of(address)));
        extents.extend(local::extents(self.disk, self.heap)?);
        Ok(())
    }

    fn find(&self, name: &str) -> Result<Place> {
        let choose = |node: &Node<Name>| {
            let last = node.children.len().saturating_sub(1);
            partition_point(last, |child| self.is_before(node.children[child + 1].0, name))
        };
        let path = self.tree.descend(choose)?;
        let (child, mut entries) = (choose(&path.leaf)?, Vec::new());
        if let Some(&(_, address)) = path.leaf.children.get(child) {
            let stored = self.disk.file.read(address, self.extent_of(address).len)?;
            let mut fields = self.disk.file.fields(&stored, address);
            fields.signature(b"SNOD", "symbol table node")?;
            fields.skip(2)?;
            let (count, size) = (usize::from(fields.u16_le()?), self.entry_size());
            entries.extend(fields.take(count * size)?.chunks(size).map(|entry| stored.slice_ref(entry)));
        }
        let position =
            partition_point(entries.len(), |index| self.is_before(self.name_of(&entries[index]), name))?;
        Ok(Place { path, child, entries, position })
    }

    fn is_before(&self, other: Name, name: &str) -> Result<bool> {
        let file = self.disk.file;
        Ok(LocalHeap::load(file, self.heap)?.name(file, other.0)?[..] < *name.as_bytes())
    }

    fn name_of(&self, entry: &[u8]) -> Name {
        Name::decode(&entry[..self.disk.file.widths().length])
    }

    fn encode(&self, entries: &[Bytes]) -> Vec<u8> {
        let mut out = self.disk.encoder();
        out.bytes(b"SNOD").u16(1).u16(entries.len() as u16).bytes(&entries.concat());
        out.pad_to(self.extent_of(0).len as usize).finish()
    }

    fn entry_size(&self) -> usize {
        self.disk.file.widths().length + self.disk.file.widths().address + 24
    }

    fn capacity(&self) -> usize {
        2 * usize::from(self.disk.file.superblock.group_leaf_k)
    }

    fn extent_of(&self, node: u64) -> Extent {
        Extent { address: node, len: (NODE_PREFIX + self.capacity() * self.entry_size()) as u64 }
    }
}
