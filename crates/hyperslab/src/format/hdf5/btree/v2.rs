//! Version 2 B-trees, which hold records of one size in all their nodes.

use std::cmp::Ordering;
use std::sync::Arc;

use bytes::Bytes;

use super::{Level, partition_point};
use crate::Result;
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Fields, Widths, verify, width_of};
use crate::format::hdf5::file::File;

/// The signature, the version and the type of records.
pub const PREFIX: usize = 6;

/// The types of records.
pub mod record {
    pub const HUGE_OBJECT: u8 = 1;
    pub const FILTERED_HUGE_OBJECT: u8 = 2;
    pub const LINK_NAME: u8 = 5;
    pub const LINK_ORDER: u8 = 6;
    pub const ATTRIBUTE_NAME: u8 = 8;
    pub const CHUNK: u8 = 10;
    pub const FILTERED_CHUNK: u8 = 11;
}

/// The header of a tree.
#[derive(Clone, Debug)]
pub struct BTree2 {
    pub address: u64,
    pub record_type: u8,
    pub geometry: Geometry,
    pub depth: u16,
    pub root: Option<Pointer>,
}

/// A node, as its parent knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub address: u64,
    pub records: u64,
    /// The records in the node and below it.
    pub total: u64,
}

/// What fits a node at each depth. Leaves are at depth zero.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub node_size: usize,
    pub record_size: usize,
    pub widths: Widths,
}

pub struct Node {
    /// The records, one after another.
    pub records: Bytes,
    /// One more than there are records, or none in a leaf.
    pub children: Vec<Pointer>,
}

impl Geometry {
    /// The most records in one node.
    pub fn capacity(&self, depth: u16) -> usize {
        self.capacity_with(self.pointer_size(depth))
    }

    fn capacity_with(&self, pointer_size: usize) -> usize {
        self.node_size.saturating_sub(PREFIX + CHECKSUM_SIZE + pointer_size)
            / (self.record_size + pointer_size)
    }

    /// The widths of the two counts in a pointer that a node at `depth` holds. That of the total
    /// is zero where the children are leaves.
    pub fn count_widths(&self, depth: u16) -> (usize, usize) {
        let mut most_below = self.capacity_with(0) as u64;
        let (records, mut total) = (width_of(most_below), 0);
        for _ in 1..depth {
            let capacity = self.capacity_with(self.widths.address + records + total) as u64;
            most_below = most_below.saturating_mul(capacity + 1).saturating_add(capacity);
            total = width_of(most_below);
        }
        (records, total)
    }

    pub fn pointer_size(&self, depth: u16) -> usize {
        let (records, total) = self.count_widths(depth);
        if depth == 0 { 0 } else { self.widths.address + records + total }
    }
}

impl BTree2 {
    pub fn header_size(widths: Widths) -> usize {
        PREFIX + 12 + widths.address + widths.length + CHECKSUM_SIZE
    }

    pub fn load(file: &File, address: u64, record_type: u8) -> Result<Self> {
        const WHAT: &str = "B-tree header";
        let block = file.checksummed(address, Self::header_size(file.widths()) as u64, WHAT)?;
        let mut fields = file.fields(&block, address);
        prefix(&mut fields, b"BTHD", record_type, WHAT)?;
        let (node_size, record_size) = (fields.u32_le()? as usize, usize::from(fields.u16_le()?));
        let depth = fields.u16_le()?;
        ensure!(record_size > 0 && depth < 64, Corrupt, "the {WHAT} at offset {address} is impossible");
        // How full a node is when it splits and when it merges.
        fields.skip(2)?;
        let (root, records, total) = (fields.address()?, fields.u16_le()?.into(), fields.length()?);
        let geometry = Geometry { node_size, record_size, widths: file.widths() };
        let root = root.map(|address| Pointer { address, records, total });
        Ok(Self { address, record_type, geometry, depth, root })
    }

    pub fn node(&self, file: &File, pointer: Pointer, depth: u16) -> Result<Arc<Node>> {
        const WHAT: &str = "B-tree node";
        let (Pointer { address, records, .. }, geometry) = (pointer, &self.geometry);
        let fits = records <= geometry.capacity(depth) as u64;
        ensure!(fits, Corrupt, "the {WHAT} at offset {address} has more records than fit it");
        let (count, records_size) = (records as usize + 1, records as usize * geometry.record_size);
        let len = (PREFIX + records_size + count * geometry.pointer_size(depth) + CHECKSUM_SIZE) as u64;
        file.cached(address..address.saturating_add(len), || {
            let block = file.read(address, len)?;
            verify(&block, address, WHAT)?;
            let mut fields = file.fields(&block, address);
            prefix(&mut fields, if depth == 0 { b"BTLF" } else { b"BTIN" }, self.record_type, WHAT)?;
            let records = block.slice_ref(fields.take(records_size)?);
            let (records_width, total_width) = geometry.count_widths(depth);
            let child = |_| {
                let (address, records) = (fields.defined_address()?, fields.uint(records_width)?);
                Ok(Pointer {
                    address,
                    records,
                    total: if depth > 1 { fields.uint(total_width)? } else { records },
                })
            };
            let children = (0..if depth == 0 { 0 } else { count }).map(child).collect::<Result<_>>()?;
            Ok((Node { records, children }, 2 * block.len()))
        })
    }

    /// Every record that `compare` finds equal to what is sought, in no particular order.
    pub fn matching(&self, file: &File, compare: impl Fn(&[u8]) -> Ordering) -> Result<Vec<Bytes>> {
        let mut records = Vec::new();
        let found = |node: &Node, record: &[u8], _| {
            records.push(node.records.slice_ref(record));
            Ok(())
        };
        self.search(file, 1, false, |record, _| compare(record), found)?;
        Ok(records)
    }

    /// Descends for the keys `0..count`, which ascend. `compare` orders a record against a key, and
    /// `found` gets each pair that is equal. If `unique`, a key that is found is sought no further.
    pub fn search(
        &self,
        file: &File,
        count: usize,
        unique: bool,
        compare: impl Fn(&[u8], usize) -> Ordering,
        mut found: impl FnMut(&Node, &[u8], usize) -> Result<()>,
    ) -> Result<()> {
        let Geometry { node_size, record_size, .. } = self.geometry;
        let mut level = Level(self.root.map(|root| (root, 0..count)).into_iter().collect());
        for depth in (0..=self.depth).rev() {
            file.prefetch(level.0.iter().map(|(pointer, _)| (pointer.address, node_size as u64)))?;
            let mut below = Level(Vec::new());
            for (pointer, keys) in level.0 {
                let node = self.node(file, pointer, depth)?;
                let len = node.records.len() / record_size;
                let record = |index: usize| &node.records[index * record_size..][..record_size];
                for key in keys {
                    let first = partition_point(len, |index| Ok(compare(record(index), key).is_lt()))?;
                    let equal = (first..len).take_while(|&index| compare(record(index), key).is_eq()).count();
                    (first..first + equal).try_for_each(|index| found(&node, record(index), key))?;
                    if equal == 0 || !unique {
                        node.children
                            .iter()
                            .skip(first)
                            .take(equal + 1)
                            .for_each(|&child| below.add(child, key));
                    }
                }
                below.check(file, node_size as u64, self.address)?;
            }
            level = below;
        }
        Ok(())
    }
}

fn prefix(fields: &mut Fields, signature: &[u8; 4], record_type: u8, what: &str) -> Result<()> {
    let address = fields.offset();
    fields.signature(signature, what)?;
    fields.version(0, 0, what)?;
    ensure!(fields.u8()? == record_type, Corrupt, "the {what} at offset {address} holds the wrong records");
    Ok(())
}
