//! Changes the nodes of a version 1 B-tree.
//!
//! A node with room is changed in place. One that overflows is replaced by new nodes, which become
//! live when the lowest ancestor with room is changed. The root keeps its address.

use bytes::Bytes;

use crate::Result;
use crate::format::hdf5::btree::v1::{self, BTree1};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::encoder::Encoder;
use crate::format::hdf5::write::space::{Extent, Placement};

const SIBLINGS_OFFSET: usize = 8;

pub trait Key: Clone {
    fn decode(bytes: &[u8]) -> Self;
    fn encode(&self, out: &mut Encoder);
}

pub struct Node<K> {
    address: u64,
    level: u8,
    siblings: [Option<u64>; 2],
    /// The key before each child, and the child's address.
    pub children: Vec<(K, u64)>,
    /// The key after the last child.
    pub end: K,
    /// What the file holds now.
    stored: Bytes,
}

/// A node at level zero, and its ancestors, each with the number of the child that leads to it.
pub struct Path<K> {
    pub ancestors: Vec<(Node<K>, usize)>,
    pub leaf: Node<K>,
}

impl<K> Path<K> {
    pub fn nodes(&mut self) -> impl Iterator<Item = &mut Node<K>> {
        self.ancestors.iter_mut().map(|(node, _)| node).chain([&mut self.leaf])
    }
}

pub struct Tree<'a> {
    pub disk: Disk<'a>,
    pub shape: BTree1,
}

impl Tree<'_> {
    /// Writes a root without children, and takes it as this tree's.
    pub fn create<K: Key>(&mut self, end: K) -> Result<()> {
        let root =
            Node { address: 0, level: 0, siblings: [None; 2], children: vec![], end, stored: Bytes::new() };
        self.shape.root = self.disk.append(&self.encode(&root))?;
        Ok(())
    }

    /// Goes down from the root, to the child that `choose` picks of each node.
    pub fn descend<K: Key>(&self, choose: impl Fn(&Node<K>) -> Result<usize>) -> Result<Path<K>> {
        ensure!(self.shape.capacity >= 2, Corrupt, "the file's B-trees have no room for children");
        let (mut ancestors, mut node) = (Vec::new(), self.load(self.shape.root)?);
        while node.level > 0 {
            let child = choose(&node)?;
            let below = self.load(node.children[child].1)?;
            let fits = below.level == node.level - 1;
            ensure!(fits, Corrupt, "the B-tree node at offset {} is at the wrong level", below.address);
            ancestors.push((std::mem::replace(&mut node, below), child));
        }
        Ok(Path { ancestors, leaf: node })
    }

    /// Makes the changes to a path live. If `appending`, nodes that split are left full.
    pub fn store<K: Key>(
        &self,
        Path { mut ancestors, leaf: mut node }: Path<K>,
        appending: bool,
    ) -> Result<()> {
        let mut replaced = Vec::new();
        while node.children.len() > self.shape.capacity {
            let parts = self.split(&node, appending)?;
            let Some((mut parent, child)) = ancestors.pop() else {
                (node.level, node.children) = (node.level.saturating_add(1), parts);
                continue;
            };
            replaced.push((node, [parts[0].1, parts[parts.len() - 1].1].map(Some)));
            parent.children[child].1 = parts[0].1;
            parent.children.splice(child + 1..child + 1, parts.into_iter().skip(1));
            node = parent;
        }
        // From the top down, since a parent's range may be wider than its child's but not narrower.
        for node in ancestors.iter().map(|(node, _)| node).chain([&node]) {
            self.disk.patch(node.address, &node.stored, &self.encode(node))?;
        }
        replaced.iter().try_for_each(|(old, outer)| self.retire(old, *outer))
    }

    /// Puts `new` for a key of the path's leaf, in every node that has it. This and
    /// [`Self::remove`] take several patches, so they are parts of a transaction.
    pub fn replace_key<K: Key + PartialEq>(&self, path: &Path<K>, old: &K, new: &K) -> Result<()> {
        // Below the highest node that has the key, it bounds the nodes on both of its sides.
        let has_it = |node: &&Node<K>| node.end == *old || node.children.iter().any(|(key, _)| key == old);
        let top = path.ancestors.iter().map(|(node, _)| node).find(has_it).unwrap_or(&path.leaf);
        let mut level = vec![top.address];
        for _ in 0..=top.level {
            // A key lies between two nodes of a level, unless the tree is damaged.
            for address in std::mem::take(&mut level).into_iter().take(2) {
                let mut node = self.load::<K>(address)?;
                let ends = node.children.iter().skip(1).map(|(key, _)| key).chain([&node.end]);
                let bounded =
                    node.children.iter().zip(ends).filter(|((start, _), end)| start == old || *end == old);
                level.extend(bounded.map(|((_, child), _)| *child));
                let keys = node.children.iter_mut().map(|(key, _)| key).chain([&mut node.end]);
                keys.filter(|key| *key == old).for_each(|key| key.clone_from(new));
                self.disk.patch(address, &node.stored, &self.encode(&node))?;
            }
        }
        Ok(())
    }

    /// Removes a child of the leaf whose two keys are equal, and the nodes that this leaves empty.
    pub fn remove<K: Key>(&self, path: &Path<K>, child: usize) -> Result<()> {
        let above = path.ancestors.iter().map(|(node, child)| (node.address, *child));
        for (address, child) in above.chain([(path.leaf.address, child)]).rev() {
            let mut node = self.load::<K>(address)?;
            node.children.remove(child);
            if node.children.is_empty() && address != self.shape.root {
                self.retire(&node, [node.siblings[1], node.siblings[0]])?;
                continue;
            }
            node.level = if node.children.is_empty() { 0 } else { node.level };
            return self.disk.patch(address, &node.stored, &self.encode(&node));
        }
        Ok(())
    }

    /// Gives `found` each child of each leaf. The tree's own space is added to `extents`.
    pub fn dismantle(
        &self,
        extents: &mut Vec<Extent>,
        mut found: impl FnMut(&v1::Node, usize) -> Result<()>,
    ) -> Result<()> {
        let every_child = |node: &v1::Node, _| {
            extents.push(Extent { address: node.address, len: self.shape.node_size() });
            Ok(0..node.len)
        };
        self.shape.search(self.disk.file, 1, every_child, |node, child, _| found(node, child))
    }

    /// Writes the children of `node` as several new nodes.
    fn split<K: Key>(&self, node: &Node<K>, appending: bool) -> Result<Vec<(K, u64)>> {
        let (count, capacity) = (node.children.len(), self.shape.capacity);
        let share = if appending { capacity } else { count.div_ceil(count.div_ceil(capacity)) };
        let parts: Vec<_> = node.children.chunks(share).collect();
        let allocate = |_| self.disk.allocate(self.shape.node_size(), Placement::InOnePage);
        let addresses = parts.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        for (index, (&children, &address)) in parts.iter().zip(&addresses).enumerate() {
            let left = index.checked_sub(1).map(|before| addresses[before]).or(node.siblings[0]);
            let part = Node {
                address,
                level: node.level,
                siblings: [left, addresses.get(index + 1).copied().or(node.siblings[1])],
                children: children.to_vec(),
                end: parts.get(index + 1).map_or(&node.end, |next| &next[0].0).clone(),
                stored: Bytes::new(),
            };
            self.disk.write(address, &self.encode(&part))?;
        }
        Ok(parts.iter().map(|children| children[0].0.clone()).zip(addresses).collect())
    }

    /// Points the left and the right neighbour of a node that is gone to `outer`.
    fn retire<K>(&self, old: &Node<K>, outer: [Option<u64>; 2]) -> Result<()> {
        let pointer = |address: Option<u64>| self.disk.encoder().address(address).finish();
        let before = pointer(Some(old.address));
        for (side, neighbour) in old.siblings.into_iter().enumerate() {
            let Some(neighbour) = neighbour else { continue };
            let field = neighbour.saturating_add((SIBLINGS_OFFSET + (1 - side) * before.len()) as u64);
            if self.disk.file.read(field, before.len() as u64)? == before {
                self.disk.patch(field, &before, &pointer(outer[side]))?;
            }
        }
        // In an older file, a kill during an earlier split may have left a node that still points here.
        if self.disk.is_new() {
            self.disk.release([Extent { address: old.address, len: self.shape.node_size() }]);
        }
        Ok(())
    }

    fn load<K: Key>(&self, address: u64) -> Result<Node<K>> {
        let file = self.disk.file;
        let (node, stored) = (self.shape.node(file, address)?, file.read(address, self.shape.node_size())?);
        let mut fields = file.fields(&stored, address);
        fields.skip(SIBLINGS_OFFSET)?;
        let siblings = [fields.address()?, fields.address()?];
        let children = (0..node.len).map(|index| Ok((K::decode(node.key(index)), node.child(index)?)));
        let (children, end) = (children.collect::<Result<_>>()?, K::decode(node.key(node.len)));
        Ok(Node { address, level: node.level, siblings, children, end, stored })
    }

    fn encode<K: Key>(&self, node: &Node<K>) -> Vec<u8> {
        let mut out = self.disk.encoder();
        out.bytes(b"TREE").u8(self.shape.node_type).u8(node.level).u16(node.children.len() as u16);
        out.address(node.siblings[0]).address(node.siblings[1]);
        for (key, child) in &node.children {
            key.encode(&mut out);
            out.address(*child);
        }
        node.end.encode(&mut out);
        // What lies behind the last key is left as it is.
        let rest = node.stored.get(out.len()..).unwrap_or_default();
        out.bytes(rest).pad_to(self.shape.node_size() as usize).finish()
    }
}
