//! Chunks in B-trees, which order them as a batch does.

use std::cmp::Ordering;

use super::{ChunkRecord, Index};
use crate::Result;
use crate::format::hdf5::btree::partition_point;
use crate::format::hdf5::btree::v1::{self, BTree1};
use crate::format::hdf5::btree::v2::{self, BTree2, record};
use crate::format::hdf5::fields::little_endian;
use crate::layout::ChunkCoords;

/// Orders stored positions of eight bytes each against those that are sought.
#[inline]
fn compare(stored: &[u8], sought: impl Iterator<Item = u64>) -> Ordering {
    let mut orders =
        stored.as_chunks().0.iter().zip(sought).map(|(word, b)| u64::from_le_bytes(*word).cmp(&b));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub fn search_v1(index: &Index, root: u64, batch: &ChunkCoords) -> Result<Vec<Option<ChunkRecord>>> {
    let shape = &index.chunking.shape;
    // A key counts elements, not chunks.
    let order = |node: &v1::Node, child: usize, key: usize| {
        compare(&node.key(child)[8..], batch.get(key).iter().zip(shape).map(|(chunk, length)| chunk * length))
    };
    let (mut previous, mut visited) = (0, Vec::new());
    let choose = |node: &v1::Node, key| {
        if visited.last() != Some(&node.address) {
            visited.push(node.address);
        }
        let starts_before = |child| child < node.len && order(node, child, key).is_le();
        // Neighbours in a batch mostly lead to the same child, or to the next.
        let near = (previous..previous + 2).find(|&child| starts_before(child) && !starts_before(child + 1));
        let end = near.map_or_else(
            || partition_point(node.len, |child| Ok(starts_before(child))),
            |child| Ok(child + 1),
        )?;
        previous = end.saturating_sub(1);
        Ok(previous..end)
    };
    let mut entries = vec![None; batch.len()];
    let found = |node: &v1::Node, child, key| {
        if order(node, child, key).is_eq() {
            let [size, mask] = [0, 4].map(|start| little_endian(&node.key(child)[start..][..4]));
            entries[key] = Some(ChunkRecord { address: node.child(child)?, size, filter_mask: mask as u32 });
        }
        Ok(())
    };
    let tree = BTree1::of_chunks(&index.file, root, shape.len());
    tree.search(&index.file, batch.len(), choose, found)?;
    if entries.contains(&None) {
        visited.into_iter().try_for_each(|address| check_keys(&*tree.node(&index.file, address)?, shape))?;
    }
    Ok(entries)
}

/// These nodes have no checksum, and a chunk whose key is damaged would pass for one never written.
fn check_keys(node: &v1::Node, chunk: &[u64]) -> Result<()> {
    let positions = |child| node.key(child)[8..].chunks(8).take(chunk.len()).map(little_endian);
    // Above the leaves, a key may outlive the chunk that it was taken from.
    let most = if node.level == 0 { Ordering::Less } else { Ordering::Equal };
    let is_sound = |child: usize| {
        positions(child).zip(chunk).all(|(position, length)| position % length == 0)
            && (child == 0 || positions(child - 1).cmp(positions(child)) <= most)
    };
    let address = node.address;
    ensure!((0..node.len).all(is_sound), Corrupt, "the B-tree node at offset {address} has a damaged key");
    Ok(())
}

pub fn search_v2(index: &Index, address: u64, batch: &ChunkCoords) -> Result<Vec<Option<ChunkRecord>>> {
    let file = &index.file;
    let tree =
        BTree2::load(file, address, if index.is_filtered { record::FILTERED_CHUNK } else { record::CHUNK })?;
    // A record is an entry, then the coordinates.
    let entry_size = tree.geometry.record_size.saturating_sub(8 * index.shape.len());
    ensure!(entry_size > 0, Corrupt, "the B-tree at offset {address} has records that are too short");
    let mut entries = vec![None; batch.len()];
    let order = |record: &[u8], key| compare(&record[entry_size..], batch.get(key).iter().copied());
    let found = |_: &v2::Node, record: &[u8], key: usize| {
        index.entry(file.fields(&record[..entry_size], address)).map(|entry| entries[key] = entry)
    };
    tree.search(file, batch.len(), true, order, found)?;
    Ok(entries)
}
