//! Puts chunks into a version 1 B-tree, one leaf at a time.

use smallvec::SmallVec;

use super::{Index, Placed};
use crate::Result;
use crate::format::hdf5::btree::v1::BTree1;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::write::btree::v1::{Key, Node, Tree};
use crate::format::hdf5::write::encoder::Encoder;
use crate::format::hdf5::write::space::Extent;

/// A chunk's first element, and a last axis over the bytes of an element.
type Position = SmallVec<[u64; 5]>;

#[derive(Clone)]
struct ChunkKey {
    len: u32,
    skipped_filters: u32,
    position: Position,
}

impl ChunkKey {
    fn bound(position: Position) -> Self {
        Self { len: 0, skipped_filters: 0, position }
    }
}

impl Key for ChunkKey {
    fn decode(bytes: &[u8]) -> Self {
        let [len, skipped_filters] = [0, 4].map(|start| little_endian(&bytes[start..][..4]) as u32);
        Self { len, skipped_filters, position: bytes[8..].chunks(8).map(little_endian).collect() }
    }

    fn encode(&self, out: &mut Encoder) {
        out.u32(self.len).u32(self.skipped_filters).u64s(&self.position);
    }
}

/// Returns the address of the root.
pub fn put(index: &Index, mut chunks: &[Placed]) -> Result<u64> {
    let (root, rank) = (index.chunking.address, index.chunking.shape.len());
    let mut tree =
        Tree { disk: index.disk, shape: BTree1::of_chunks(index.disk.file, root.unwrap_or(0), rank) };
    if root.is_none() {
        tree.create(ChunkKey::bound(Position::from_elem(0, rank + 1)))?;
    }
    while !chunks.is_empty() {
        chunks = &chunks[put_in_one_leaf(index, &tree, chunks)?..];
    }
    Ok(tree.shape.root)
}

/// Stores the first chunk and those that belong in the same leaf, and returns their number.
fn put_in_one_leaf(index: &Index, tree: &Tree, chunks: &[Placed]) -> Result<usize> {
    let first = position(index, &chunks[0], 0);
    let mut path = tree.descend(|node: &Node<ChunkKey>| {
        Ok(node.children.partition_point(|(key, _)| key.position <= first).saturating_sub(1))
    })?;
    let next_leaf = path.ancestors.iter().rev().find_map(|(node, child)| node.children.get(child + 1));
    let next_leaf = next_leaf.map(|(key, _)| key.position.clone());
    let belongs = |chunk: &Placed| next_leaf.as_ref().is_none_or(|next| position(index, chunk, 0) < *next);
    let count = 1 + chunks[1..].partition_point(belongs);

    let appending =
        next_leaf.is_none() && path.leaf.children.last().is_none_or(|(key, _)| key.position < first);
    let replaced = merge(index, &mut path.leaf, &chunks[..count])?;
    let last = position(index, &chunks[count - 1], 0);
    let end = ChunkKey::bound(next_leaf.unwrap_or_else(|| position(index, &chunks[count - 1], 1)));
    for node in path.nodes() {
        if let Some((key, _)) = node.children.first_mut().filter(|(key, _)| key.position > first) {
            key.position.clone_from(&first);
        }
        if node.end.position <= last {
            node.end = end.clone();
        }
    }
    tree.store(path, appending)?;
    index.disk.release(replaced);
    Ok(count)
}

/// Adds chunks to a leaf, and returns those that they replace.
fn merge(index: &Index, leaf: &mut Node<ChunkKey>, chunks: &[Placed]) -> Result<Vec<Extent>> {
    let mut replaced = Vec::new();
    for chunk in chunks {
        let len = u32::try_from(chunk.extent.len)
            .map_err(|_| error!(Limit, "a stored chunk passes HDF5's limit of 4 GiB"))?;
        let key = ChunkKey { len, skipped_filters: chunk.filter_mask, position: position(index, chunk, 0) };
        match leaf.children.binary_search_by(|(other, _)| other.position.cmp(&key.position)) {
            Ok(child) => {
                let (old, address) =
                    std::mem::replace(&mut leaf.children[child], (key, chunk.extent.address));
                replaced.push(Extent { address, len: old.len.into() });
            }
            Err(child) => leaf.children.insert(child, (key, chunk.extent.address)),
        }
    }
    Ok(replaced)
}

/// The position of the chunk that lies `step` further on every axis.
fn position(index: &Index, chunk: &Placed, step: u64) -> Position {
    let lengths = index.chunking.shape.iter().chain([&index.chunking.element_size]);
    chunk
        .coords
        .iter()
        .chain([&0])
        .zip(lengths)
        .map(|(coord, &length)| (coord + step).saturating_mul(length))
        .collect()
}
