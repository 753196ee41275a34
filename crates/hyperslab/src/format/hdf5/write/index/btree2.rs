//! Puts chunks into a version 2 B-tree. They all become live with its header.

use bytes::Bytes;

use super::{Index, Placed};
use crate::Result;
use crate::format::hdf5::btree::v2::record;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::write::btree::v2::Tree;

/// Returns the address of the header.
pub fn put(index: &Index, node_size: usize, percents: [u8; 2], chunks: &[Placed]) -> Result<u64> {
    let (disk, key_size) = (index.disk, 8 * index.chunking.shape.len());
    let record_type = if index.reader.is_filtered { record::FILTERED_CHUNK } else { record::CHUNK };
    let mut tree = match index.chunking.address {
        Some(address) => Tree::open(disk, address, record_type)?,
        None => Tree::new(disk, record_type, index.new_entries().size() + key_size, node_size, percents),
    };
    let entries = index.entries_of(tree.record_size().saturating_sub(key_size))?;
    let mut out = disk.encoder();
    for chunk in chunks {
        entries.encode(&mut out, Some(chunk))?;
        out.u64s(&chunk.coords);
    }
    let all = Bytes::from(out.finish());
    let records: Vec<Bytes> = all.chunks(tree.record_size()).map(|record| all.slice_ref(record)).collect();
    let (old_header, start) = (tree.encode_header(), entries.size());
    tree.insert(&records, &|a, b| {
        a[start..].chunks(8).map(little_endian).cmp(b[start..].chunks(8).map(little_endian))
    })?;
    let Some(address) = index.chunking.address else { return disk.append(&tree.encode_header()) };
    let replaced =
        tree.replaced.iter().map(|record| entries.decode(disk, record)).collect::<Result<Vec<_>>>()?;
    disk.patch(address, &old_header, &tree.encode_header())?;
    disk.release(replaced.into_iter().flatten().chain(tree.freed));
    Ok(address)
}
