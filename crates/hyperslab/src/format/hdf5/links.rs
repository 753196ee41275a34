//! The links of a group: in a symbol table, in the header itself, or in a fractal heap.

use std::cmp::Ordering;

use bytes::Bytes;

use super::btree::partition_point;
use super::btree::v1::{BTree1, Node};
use super::btree::v2::{BTree2, record};
use super::fields::{Fields, little_endian, text};
use super::file::File;
use super::header::{Header, Message};
use super::heap::fractal::FractalHeap;
use super::heap::local::LocalHeap;
use super::message::info::{Dense, LinkInfo, SymbolTable};
use super::message::link::{Link, Target};
use super::message::{Parse, kind};
use crate::Result;
use crate::codec::checksum::lookup3;

/// A record of the name index is this many bytes of hash, then a heap ID.
const HASH_SIZE: usize = 4;
/// The cache type of a symbol table entry that is a soft link.
pub const SOFT_LINK: u32 = 2;

/// Every link, in the order of creation if the group tracks it, and else by name.
pub fn list(file: &File, header: &Header) -> Result<Vec<Link>> {
    if let Some(table) = header.get(file)? {
        return Symbols::load(file, table)?.list();
    }
    let mut links = new_links(file, header, None)?;
    links.sort_by(|a, b| (a.creation_order, &a.name).cmp(&(b.creation_order, &b.name)));
    Ok(links)
}

/// One link, found through the group's index. An object that is no group has none.
pub fn find(file: &File, header: &Header, name: &str) -> Result<Option<Link>> {
    header.check_readable()?;
    let candidates = match header.get(file)? {
        Some(table) => return Symbols::load(file, table)?.find(name),
        None => new_links(file, header, Some(name))?,
    };
    Ok(candidates.into_iter().find(|link| link.name == name))
}

/// How many links there are, counted without reading them.
pub fn count(file: &File, header: &Header) -> Result<usize> {
    if let Some(table) = header.get(file)? {
        let symbols = Symbols::load(file, table)?;
        let nodes = symbols.leaves(|node| Ok(0..node.len))?.into_iter();
        return nodes.map(|address| Ok(symbols.entries(address)?.len() / symbols.entry_size())).sum();
    }
    Ok(match header.get(file)?.and_then(|LinkInfo(info)| info.dense) {
        Some(dense) => {
            BTree2::load(file, dense.by_name, record::LINK_NAME)?.root.map_or(0, |root| root.total as usize)
        }
        None => header.all(kind::LINK).count(),
    })
}

/// The rows of the heap that holds a group's links, each twice as large as the one before. It tells
/// cheaply whether a listing would be long.
pub fn heap_rows(file: &File, header: &Header) -> Result<u16> {
    let dense = header.get(file)?.and_then(|LinkInfo(info)| info.dense);
    dense.map_or(Ok(0), |dense| Ok(FractalHeap::load(file, dense.heap)?.root_rows))
}

/// The links of a group without a symbol table: all, or at least the one of this name.
fn new_links(file: &File, header: &Header, name: Option<&str>) -> Result<Vec<Link>> {
    let parse = |body: &[u8], address| Link::parse(&mut file.fields(body, address));
    let Some(dense) = header.get(file)?.and_then(|LinkInfo(info)| info.dense) else {
        let is_another = |message: &Message| {
            let head = Link::head(&mut file.fields(message.body, message.address));
            name.zip(head.ok()).is_some_and(|(name, (stored, ..))| stored != name.as_bytes())
        };
        let wanted = header.all(kind::LINK).filter(|message| !is_another(message));
        return wanted.map(|message| parse(message.body, message.address)).collect();
    };
    let hash = name.map(|name| lookup3(name.as_bytes()));
    let (heap, records) = dense_records(file, dense, record::LINK_NAME, 0, hash)?;
    let bodies = heap.objects(file, records.iter().map(|record| &record[HASH_SIZE..]))?;
    bodies.iter().map(|body| parse(body, dense.heap)).collect()
}

/// The heap of dense links or attributes, and the records of its name index: all of them, or those
/// that hold `hash` from byte `hash_position` on.
pub fn dense_records(
    file: &File,
    dense: Dense,
    record_type: u8,
    hash_position: usize,
    hash: Option<u32>,
) -> Result<(std::sync::Arc<FractalHeap>, Vec<Bytes>)> {
    file.prefetch([(dense.heap, 1), (dense.by_name, 1)])?;
    let tree = BTree2::load(file, dense.by_name, record_type)?;
    let fits = tree.geometry.record_size >= hash_position + HASH_SIZE;
    ensure!(fits, Corrupt, "the B-tree at offset {} has records that are too short", tree.address);
    let records = tree.matching(file, |record| {
        let stored = little_endian(&record[hash_position..][..HASH_SIZE]);
        hash.map_or(Ordering::Equal, |hash| stored.cmp(&hash.into()))
    })?;
    Ok((FractalHeap::load(file, dense.heap)?, records))
}

/// An old group: a B-tree over symbol table nodes, whose entries are sorted by name.
struct Symbols<'a> {
    file: &'a File,
    tree: BTree1,
    heap: LocalHeap,
}

impl<'a> Symbols<'a> {
    fn load(file: &'a File, table: SymbolTable) -> Result<Self> {
        Ok(Self { file, tree: BTree1::of_group(file, table.btree), heap: LocalHeap::load(file, table.heap)? })
    }

    fn list(&self) -> Result<Vec<Link>> {
        let mut nodes = self.leaves(|node| Ok(0..node.len))?;
        nodes.sort_unstable();
        let is_shared = nodes.windows(2).any(|pair| pair[0] == pair[1]);
        ensure!(!is_shared, Corrupt, "the B-tree at offset {} holds a node twice", self.tree.root);
        let names = (self.heap.data_address, self.heap.data_size);
        self.file.prefetch(nodes.iter().map(|&address| (address, self.node_size())).chain([names]))?;
        let mut links = Vec::new();
        for address in nodes {
            for entry in self.entries(address)?.chunks_exact(self.entry_size()) {
                links.push(self.link(self.file.fields(entry, address))?);
            }
        }
        links.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(links)
    }

    fn find(&self, name: &str) -> Result<Option<Link>> {
        let width = self.file.widths().length;
        // Keys and entries both start with the place of a name in the heap.
        let is_before =
            |key: &[u8]| Ok(*self.heap.name(self.file, little_endian(&key[..width]))? < *name.as_bytes());
        let choose = |node: &Node| {
            // A child holds the names up to and including its right key.
            let child = partition_point(node.len, |index| is_before(node.key(index + 1)))?;
            Ok(child..node.len.min(child + 1))
        };
        let Some(&address) = self.leaves(choose)?.first() else { return Ok(None) };
        let (entries, size) = (self.entries(address)?, self.entry_size());
        let first = partition_point(entries.len() / size, |index| is_before(&entries[index * size..]))?;
        let link =
            entries.chunks_exact(size).nth(first).map(|entry| self.link(self.file.fields(entry, address)));
        Ok(link.transpose()?.filter(|link| link.name == name))
    }

    /// The addresses of the symbol table nodes that `choose` leads to.
    fn leaves(&self, choose: impl Fn(&Node) -> Result<std::ops::Range<usize>>) -> Result<Vec<u64>> {
        let mut leaves = Vec::new();
        let found = |node: &Node, child, _| node.child(child).map(|address| leaves.push(address));
        self.tree.search(self.file, 1, |node, _| choose(node), found)?;
        Ok(leaves)
    }

    fn entry_size(&self) -> usize {
        self.file.widths().length + self.file.widths().address + 24
    }

    fn node_size(&self) -> u64 {
        8 + 2 * u64::from(self.file.superblock.group_leaf_k) * self.entry_size() as u64
    }

    fn entries(&self, address: u64) -> Result<Bytes> {
        const WHAT: &str = "symbol table node";
        let node = self.file.read_up_to(address, self.node_size())?;
        let mut fields = self.file.fields(&node, address);
        fields.signature(b"SNOD", WHAT)?;
        fields.version(1, 1, WHAT)?;
        fields.skip(1)?;
        let count = usize::from(fields.u16_le()?);
        Ok(node.slice_ref(fields.take(count * self.entry_size())?))
    }

    fn link(&self, mut entry: Fields) -> Result<Link> {
        let name = text(&self.heap.name(self.file, entry.length()?)?);
        let (address, cache_type, _reserved) = (entry.address()?, entry.u32_le()?, entry.u32_le()?);
        let target = match address {
            _ if cache_type == SOFT_LINK => {
                Target::Soft(text(&self.heap.name(self.file, entry.u32_le()?.into())?))
            }
            Some(address) => Target::Hard(address),
            None => bail!(Corrupt, "the link {name:?} has no address"),
        };
        Ok(Link { name, creation_order: None, target })
    }
}
