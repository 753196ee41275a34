//! Lists all that a chunk index holds, for a change that gives it up.

use super::Placed;
use crate::Result;
use crate::format::hdf5::btree::v1::BTree1;
use crate::format::hdf5::btree::v2::record;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::index::blocks::{self, Parts, Spot};
use crate::format::hdf5::index::extensible::ExtensibleArray;
use crate::format::hdf5::index::fixed::FixedArray;
use crate::format::hdf5::index::{ChunkRecord, Coords, Index};
use crate::format::hdf5::message::layout::IndexKind;
use crate::format::hdf5::write::btree::{v1, v2};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::space::Extent;
use crate::store::check_range;

/// How many entries of an array are read together.
const LOT: usize = 1 << 16;

/// Every chunk, in no particular order. The space of the index itself is added to `extents`.
pub fn survey(index: &Index, extents: &mut Vec<Extent>) -> Result<Vec<Placed>> {
    let (file, disk, rank) = (&*index.file, Disk::of(&index.file)?, index.shape.len());
    let Some(address) = index.chunking.address else { return Ok(Vec::new()) };
    let mut chunks = Vec::new();
    match index.chunking.index {
        IndexKind::Single(filtered) => {
            let (size, filter_mask) = filtered.unwrap_or((index.chunk_size, 0));
            chunks.push(placed(index.coords(0), ChunkRecord { address, size, filter_mask }));
        }
        IndexKind::Implicit => {
            let size = index.chunk_size;
            check_range(address, index.count().saturating_mul(size), file.end()?)?;
            let record = |number: u64| ChunkRecord { address: address + number * size, size, filter_mask: 0 };
            chunks.extend((0..index.count()).map(|number| placed(index.coords(number), record(number))));
        }
        IndexKind::BTree1 => {
            v1::Tree { disk, shape: BTree1::of_chunks(file, address, rank) }.dismantle(
                extents,
                |leaf, child| {
                    let key = leaf.key(child);
                    let coords = key[8..]
                        .chunks(8)
                        .zip(&index.chunking.shape)
                        .map(|(at, length)| little_endian(at) / length);
                    let (size, filter_mask) = (little_endian(&key[..4]), little_endian(&key[4..8]) as u32);
                    chunks.push(placed(
                        coords.collect(),
                        ChunkRecord { address: leaf.child(child)?, size, filter_mask },
                    ));
                    Ok(())
                },
            )?;
        }
        IndexKind::BTree2 { .. } => {
            let record_type = if index.is_filtered { record::FILTERED_CHUNK } else { record::CHUNK };
            for record in v2::Tree::open(disk, address, record_type)?.dismantle(extents)? {
                let (entry, coords) = record.split_at(record.len().saturating_sub(8 * rank));
                let entry = index.entry(file.fields(entry, address))?;
                chunks
                    .extend(entry.map(|entry| placed(coords.chunks(8).map(little_endian).collect(), entry)));
            }
        }
        IndexKind::FixedArray { .. } => {
            let array = FixedArray::load(file, address)?;
            return in_array(index, array.parts(file), array.entry_size, extents, |numbers| {
                array.spots(file, numbers)
            });
        }
        IndexKind::ExtensibleArray { .. } => {
            let array = ExtensibleArray::load(file, address)?;
            return in_array(index, array.parts(file)?, array.entry_size, extents, |numbers| {
                array.spots(file, numbers)
            });
        }
    }
    Ok(chunks)
}

fn in_array(
    index: &Index,
    parts: Parts,
    entry_size: u64,
    extents: &mut Vec<Extent>,
    spots: impl Fn(&[u64]) -> Result<Vec<Option<Spot>>>,
) -> Result<Vec<Placed>> {
    let mut chunks = Vec::new();
    for (block, held) in parts {
        check_range(block.address, block.len.max(held.end - held.start), index.file.end()?)?;
        extents.push(Extent { address: block.address, len: block.len });
        for first in held.clone().step_by(LOT) {
            let numbers: Vec<u64> = (first..held.end).take(LOT).collect();
            let entries = blocks::read(index, &spots(&numbers)?, entry_size)?.into_iter().zip(numbers);
            chunks.extend(entries.filter_map(|(entry, number)| Some(placed(index.coords(number), entry?))));
        }
    }
    Ok(chunks)
}

fn placed(coords: Coords, ChunkRecord { address, size, filter_mask }: ChunkRecord) -> Placed {
    Placed { coords, extent: Extent { address, len: size }, filter_mask }
}
