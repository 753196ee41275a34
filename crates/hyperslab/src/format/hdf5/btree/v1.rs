//! Version 1 B-trees, which index the symbol table nodes of old groups and the chunks of data sets.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::Level;
use crate::Result;
use crate::format::hdf5::fields::{Fields, Widths};
use crate::format::hdf5::file::File;

const WHAT: &str = "B-tree node";

/// What all the nodes of one tree have in common.
#[derive(Clone, Copy, Debug)]
pub struct BTree1 {
    pub root: u64,
    pub node_type: u8,
    pub key_size: usize,
    /// The most children of one node.
    pub capacity: usize,
    pub widths: Widths,
}

/// `len` children between `len + 1` keys.
pub struct Node {
    pub address: u64,
    /// Zero where the children are not nodes, but what the tree indexes.
    pub level: u8,
    pub len: usize,
    /// The node as stored, up to its last key.
    pub bytes: Bytes,
    tree: BTree1,
}

impl BTree1 {
    pub fn of_group(file: &File, root: u64) -> Self {
        let (widths, capacity) = (file.widths(), 2 * usize::from(file.superblock.group_internal_k));
        Self { root, node_type: 0, key_size: widths.length, capacity, widths }
    }

    /// A key is a chunk's stored size and filter mask, then its first position on each axis and a
    /// zero. Positions take eight bytes whatever the file's widths.
    pub fn of_chunks(file: &File, root: u64, rank: usize) -> Self {
        let capacity = 2 * usize::from(file.superblock.chunk_k);
        Self { root, node_type: 1, key_size: 8 + 8 * (rank + 1), capacity, widths: file.widths() }
    }

    /// Where key number `index` lies in a node. Child number `index` follows it.
    pub fn key_position(&self, index: usize) -> usize {
        8 + 2 * self.widths.address + index * (self.key_size + self.widths.address)
    }

    pub fn node_size(&self) -> u64 {
        (self.key_position(self.capacity) + self.key_size) as u64
    }

    pub fn node(&self, file: &File, address: u64) -> Result<Arc<Node>> {
        file.cached(address..address.saturating_add(self.node_size()), || {
            let bytes = file.read_up_to(address, self.node_size())?;
            let mut fields = file.fields(&bytes, address);
            fields.signature(b"TREE", WHAT)?;
            let (node_type, level, len) = (fields.u8()?, fields.u8()?, usize::from(fields.u16_le()?));
            let fits = node_type == self.node_type && len <= self.capacity && (len > 0 || level == 0);
            ensure!(fits, Corrupt, "the {WHAT} at offset {address} does not fit its tree");
            let rest = self.key_position(len) + self.key_size - fields.position();
            fields.skip(rest)?;
            Ok((
                Node { address, level, len, bytes: bytes.slice(..fields.position()), tree: *self },
                bytes.len(),
            ))
        })
    }

    /// Descends for the keys `0..count`, which ascend. `choose` gives the children of a node that
    /// a key leads to, and `found` gets each such child of a node at level zero.
    pub fn search(
        &self,
        file: &File,
        count: usize,
        mut choose: impl FnMut(&Node, usize) -> Result<Range<usize>>,
        mut found: impl FnMut(&Node, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut level, mut expected) = (Level(vec![(self.root, 0..count)]), None);
        while !level.0.is_empty() {
            file.prefetch(level.0.iter().map(|(address, _)| (*address, self.node_size())))?;
            let (mut below, mut height) = (Level(Vec::new()), 0);
            for (address, keys) in level.0 {
                let node = self.node(file, address)?;
                height = node.level;
                let in_place = expected.is_none_or(|expected| expected == height);
                ensure!(in_place, Corrupt, "the {WHAT} at offset {address} is at the wrong level");
                for key in keys {
                    for child in choose(&node, key)? {
                        match height {
                            0 => found(&node, child, key)?,
                            _ => below.add(node.child(child)?, key),
                        }
                    }
                }
                below.check(file, self.key_position(1) as u64, self.root)?;
            }
            (level, expected) = (below, height.checked_sub(1));
        }
        Ok(())
    }
}

impl Node {
    /// `index` is at most `len`.
    #[inline]
    pub fn key(&self, index: usize) -> &[u8] {
        &self.bytes[self.tree.key_position(index)..][..self.tree.key_size]
    }

    /// `index` is less than `len`.
    pub fn child(&self, index: usize) -> Result<u64> {
        let position = self.tree.key_position(index) + self.tree.key_size;
        Fields::new(&self.bytes[position..], self.address + position as u64, self.tree.widths)
            .defined_address()
    }
}
