//! Changes a version 2 B-tree by copying every node that changes. The old tree stays whole
//! until its header is replaced.

use std::cmp::Ordering;

use bytes::Bytes;

use crate::Result;
use crate::format::hdf5::btree::v2::{BTree2, Geometry, PREFIX, Pointer};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::Extent;

/// What libhdf5 gives the indexes of links and attributes.
const NODE_SIZE: usize = 512;
const SPLIT_AND_MERGE_PERCENT: [u8; 2] = [100, 40];
const LARGEST_NODE: usize = 1 << 20;

pub type Compare<'a> = &'a dyn Fn(&[u8], &[u8]) -> Ordering;

pub struct Tree<'a> {
    disk: Disk<'a>,
    header: BTree2,
    percents: [u8; 2],
    /// The nodes that were copied.
    pub freed: Vec<Extent>,
    /// The records whose place a new one took.
    pub replaced: Vec<Bytes>,
}

/// Nodes of one depth in a row, and the records between them. Leaves have no children.
#[derive(Default)]
struct Row {
    records: Vec<Bytes>,
    children: Vec<Pointer>,
}

impl<'a> Tree<'a> {
    pub fn new(
        disk: Disk<'a>,
        record_type: u8,
        record_size: usize,
        node_size: usize,
        percents: [u8; 2],
    ) -> Self {
        let geometry = Geometry { node_size, record_size, widths: disk.file.widths() };
        let header = BTree2 { address: 0, record_type, geometry, depth: 0, root: None };
        Self { disk, header, percents, freed: Vec::new(), replaced: Vec::new() }
    }

    /// Writes a tree of `records`, which ascend and are not none, and returns its address.
    pub fn build(disk: Disk, record_type: u8, records: &[Bytes]) -> Result<u64> {
        let mut tree = Tree::new(disk, record_type, records[0].len(), NODE_SIZE, SPLIT_AND_MERGE_PERCENT);
        tree.insert(records, &|_, _| Ordering::Less)?;
        disk.append(&tree.encode_header())
    }

    pub fn open(disk: Disk<'a>, address: u64, record_type: u8) -> Result<Self> {
        let header = BTree2::load(disk.file, address, record_type)?;
        let percents = disk.file.fields(&disk.file.read(address + PREFIX as u64 + 8, 2)?, address).array()?;
        Ok(Self { disk, header, percents, freed: Vec::new(), replaced: Vec::new() })
    }

    pub fn record_size(&self) -> usize {
        self.header.geometry.record_size
    }

    pub fn header_extent(&self) -> Extent {
        Extent { address: self.header.address, len: BTree2::header_size(self.disk.file.widths()) as u64 }
    }

    /// Adds `records`, which ascend. One that is equal to an old one takes its place.
    pub fn insert(&mut self, records: &[Bytes], compare: Compare) -> Result<()> {
        let size = self.header.geometry.node_size;
        ensure!(size <= LARGEST_NODE, Unsupported, "a B-tree with nodes of {size} bytes is not changed");
        let row = match self.header.root {
            Some(root) => self.insert_below(root, self.header.depth, records, compare)?,
            None => self.pack(Row { records: records.to_vec(), children: Vec::new() }, 0)?,
        };
        self.plant(row)
    }

    /// Removes the record that is equal to `sought`, which is not the only one in the tree.
    pub fn remove(&mut self, sought: &[u8], compare: Compare) -> Result<()> {
        let root = self.header.root.ok_or_else(|| self.lacks_record())?;
        let (mut row, _) = self.remove_below(root, self.header.depth, Some((sought, compare)))?;
        if row.records.is_empty() && self.header.depth > 0 {
            self.header.depth -= 1;
        } else {
            row = self.pack(row, self.header.depth)?;
        }
        self.plant(row)
    }

    /// Makes the root that holds a row of nodes.
    fn plant(&mut self, mut row: Row) -> Result<()> {
        while row.children.len() > 1 {
            self.header.depth += 1;
            row = self.pack(row, self.header.depth)?;
        }
        self.header.root = row.children.pop();
        Ok(())
    }

    /// The contents of the node at `pointer`, less the record that is sought or else the last one,
    /// and that record. The child that lost it is shared out anew with a neighbour, since libhdf5
    /// counts on nodes that are not too empty.
    fn remove_below(
        &mut self,
        pointer: Pointer,
        depth: u16,
        sought: Option<(&[u8], Compare)>,
    ) -> Result<(Row, Bytes)> {
        let mut row = self.take(pointer, depth)?;
        let last = row.records.len().checked_sub(1).ok_or_else(|| self.lacks_record())?;
        let order =
            |record: &Bytes| sought.map_or(Ordering::Less, |(sought, compare)| compare(record, sought));
        let index = row.records.partition_point(|record| order(record).is_lt());
        let is_here = row.records.get(index).is_some_and(|record| order(record).is_eq());
        if depth == 0 {
            if !is_here && sought.is_some() {
                return Err(self.lacks_record());
            }
            let removed = row.records.remove(index.min(last));
            return Ok((row, removed));
        }
        let (below, mut removed) =
            self.remove_below(row.children[index], depth - 1, sought.filter(|_| !is_here))?;
        if is_here {
            std::mem::swap(&mut row.records[index], &mut removed);
        }
        let left = index.min(last);
        let neighbour = self.take(row.children[if left == index { left + 1 } else { left }], depth - 1)?;
        let (mut joined, right) = if left == index { (below, neighbour) } else { (neighbour, below) };
        joined.records.extend([row.records[left].clone()].into_iter().chain(right.records));
        joined.children.extend(right.children);
        let packed = self.pack(joined, depth - 1)?;
        row.records.splice(left..=left, packed.records);
        row.children.splice(left..left + 2, packed.children);
        Ok((row, removed))
    }

    /// The contents of a node, whose space is given up.
    fn take(&mut self, pointer: Pointer, depth: u16) -> Result<Row> {
        let node = self.header.node(self.disk.file, pointer, depth)?;
        self.freed.push(self.extent_of(pointer));
        let records =
            node.records.chunks_exact(self.record_size()).map(|record| node.records.slice_ref(record));
        Ok(Row { records: records.collect(), children: node.children.clone() })
    }

    fn lacks_record(&self) -> crate::Error {
        error!(Corrupt, "the B-tree at offset {} lacks a record", self.header.address)
    }

    pub fn encode_header(&self) -> Vec<u8> {
        let BTree2 { record_type, geometry, depth, root, .. } = self.header;
        let mut out = self.disk.encoder();
        out.bytes(b"BTHD")
            .u8(0)
            .u8(record_type)
            .u32(geometry.node_size as u32)
            .u16(geometry.record_size as u16);
        out.u16(depth).bytes(&self.percents).address(root.map(|root| root.address));
        let (records, total) = root.map_or((0, 0), |root| (root.records, root.total));
        out.u16(records as u16).length(total).checksum().finish()
    }

    /// Every record, in no particular order. The tree's own space is added to `extents`.
    pub fn dismantle(&self, extents: &mut Vec<Extent>) -> Result<Vec<Bytes>> {
        // This walk is bounded by the size of the file, and so shows that the next one ends.
        let records = self.header.matching(self.disk.file, |_| Ordering::Equal)?;
        let mut level: Vec<Pointer> = self.header.root.into_iter().collect();
        for depth in (0..=self.header.depth).rev() {
            for pointer in std::mem::take(&mut level) {
                extents.push(self.extent_of(pointer));
                level.extend(&self.header.node(self.disk.file, pointer, depth)?.children);
            }
        }
        extents.push(self.header_extent());
        Ok(records)
    }

    fn extent_of(&self, node: Pointer) -> Extent {
        Extent { address: node.address, len: self.header.geometry.node_size as u64 }
    }

    /// The nodes that take the place of the one at `pointer`.
    fn insert_below(
        &mut self,
        pointer: Pointer,
        depth: u16,
        mut new: &[Bytes],
        compare: Compare,
    ) -> Result<Row> {
        let node = self.header.node(self.disk.file, pointer, depth)?;
        let mut old =
            node.records.chunks_exact(self.record_size()).map(|record| node.records.slice_ref(record));
        let mut row = Row::default();
        for index in 0..=pointer.records as usize {
            let next = old.next();
            let is_before = |record: &Bytes| next.as_ref().is_none_or(|next| compare(record, next).is_lt());
            let before;
            (before, new) = new.split_at(new.partition_point(is_before));
            match node.children.get(index) {
                None => row.records.extend_from_slice(before),
                Some(&child) if before.is_empty() => row.children.push(child),
                Some(&child) => {
                    let below = self.insert_below(child, depth - 1, before, compare)?;
                    row.records.extend(below.records);
                    row.children.extend(below.children);
                }
            }
            match (next, new.split_first()) {
                (Some(next), Some((record, rest))) if compare(record, &next).is_eq() => {
                    self.replaced.push(next);
                    row.records.push(record.clone());
                    new = rest;
                }
                (next, _) => row.records.extend(next),
            }
        }
        self.freed.push(self.extent_of(pointer));
        self.pack(row, depth)
    }

    /// Writes the contents of one node, which may be too many, as nodes that are equally full.
    fn pack(&self, contents: Row, depth: u16) -> Result<Row> {
        let capacity = self.header.geometry.capacity(depth) * usize::from(self.percents[0].min(100)) / 100;
        ensure!(capacity >= 2, Unsupported, "a B-tree with such small nodes is not changed");
        let slots = contents.records.len() + 1;
        let count = slots.div_ceil(capacity.min(u16::MAX.into()) + 1);
        let mut row = Row::default();
        for part in 0..count {
            let (start, end) = (part * slots / count, (part + 1) * slots / count);
            let children = contents.children.get(start..end).unwrap_or_default();
            row.children.push(self.write_node(&contents.records[start..end - 1], children, depth)?);
            row.records.extend(contents.records.get(end - 1).cloned());
        }
        Ok(row)
    }

    fn write_node(&self, records: &[Bytes], children: &[Pointer], depth: u16) -> Result<Pointer> {
        let mut out = self.disk.encoder();
        out.bytes(if depth == 0 { b"BTLF" } else { b"BTIN" }).u8(0).u8(self.header.record_type);
        for record in records {
            ensure!(record.len() == self.record_size(), Corrupt, "a B-tree has records of the wrong size");
            out.bytes(record);
        }
        let (records_width, total_width) = self.header.geometry.count_widths(depth);
        for child in children {
            out.address(child.address).uint(child.records, records_width).uint(child.total, total_width);
        }
        let address = self.disk.append(&out.checksum().pad_to(self.header.geometry.node_size).finish())?;
        let records = records.len() as u64;
        Ok(Pointer {
            address,
            records,
            total: children.iter().fold(records, |sum, child| sum.saturating_add(child.total)),
        })
    }
}
