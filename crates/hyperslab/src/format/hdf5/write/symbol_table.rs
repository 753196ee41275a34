//! Adds a link to an old group, which is a version 1 B-tree of symbol table nodes, sorted by name.

use super::btree::v1::{Key, Node, Tree};
use super::disk::Disk;
use super::encoder::Encoder;
use super::heap::local;
use super::space::Extent;
use crate::Result;
use crate::format::hdf5::btree::partition_point;
use crate::format::hdf5::btree::v1::BTree1;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::heap::local::LocalHeap;
use crate::format::hdf5::message::info::SymbolTable;

const NODE_PREFIX: usize = 8;

/// Where a name lies in the local heap. The key after a child is the last name in it.
#[derive(Clone, Copy)]
struct Name(u64);

impl Key for Name {
    fn decode(bytes: &[u8]) -> Self {
        Self(little_endian(bytes))
    }

    fn encode(&self, out: &mut Encoder) {
        out.length(self.0);
    }
}

/// No link has this name yet.
pub fn add(disk: Disk, table: SymbolTable, name: &str, target: u64) -> Result<()> {
    let (file, widths) = (disk.file, disk.file.widths());
    let heap = LocalHeap::load(file, table.heap)?;
    let is_before = |other: Name| Ok(heap.name(file, other.0)?[..] < *name.as_bytes());
    let choose = |node: &Node<Name>| {
        partition_point(node.children.len().saturating_sub(1), |child| is_before(node.children[child + 1].0))
    };
    let tree = Tree { disk, shape: BTree1::of_group(file, table.btree) };
    let mut path = tree.descend(choose)?;
    let child = choose(&path.leaf)?;
    let widened = path.nodes().map(|node| is_before(node.end)).collect::<Result<Vec<_>>>()?;

    let (entry_size, capacity) =
        (widths.length + widths.address + 24, 2 * usize::from(file.superblock.group_leaf_k));
    let node_size = NODE_PREFIX + capacity * entry_size;
    let old = path.leaf.children.get(child).copied();
    let stored = old.map(|(_, address)| file.read(address, node_size as u64)).transpose()?;
    let mut entries = Vec::new();
    if let Some(((_, address), stored)) = old.zip(stored.as_ref()) {
        let mut fields = file.fields(stored, address);
        fields.signature(b"SNOD", "symbol table node")?;
        fields.skip(2)?;
        let count = usize::from(fields.u16_le()?);
        entries.extend(fields.take(count * entry_size)?.chunks(entry_size));
    }
    let name_of = |entry: &[u8]| Name::decode(&entry[..widths.length]);
    let position = partition_point(entries.len(), |index| is_before(name_of(entries[index])))?;
    ensure!(capacity > 0, Corrupt, "the file's symbol table nodes have no room for entries");

    let new = Name(local::add(disk, table.heap, name.as_bytes())?);
    let entry = disk.encoder().length(new.0).address(target).pad_to(entry_size).finish();
    entries.insert(position, &entry);
    let (mut key, mut nodes) = (old.map_or(Name(0), |(key, _)| key), Vec::new());
    for part in entries.chunks(if entries.len() > capacity { entries.len().div_ceil(2) } else { capacity }) {
        let mut out = disk.encoder();
        out.bytes(b"SNOD").u16(1).u16(part.len() as u16).bytes(&part.concat()).pad_to(node_size);
        nodes.push((key, disk.append(&out.finish())?));
        key = name_of(part[part.len() - 1]);
    }
    path.leaf.children.splice(child..child + usize::from(old.is_some()), nodes);
    path.nodes().zip(widened).filter(|(_, widened)| *widened).for_each(|(node, _)| node.end = new);
    tree.store(path, false)?;
    disk.release(old.map(|(_, address)| Extent { address, len: node_size as u64 }));
    Ok(())
}
