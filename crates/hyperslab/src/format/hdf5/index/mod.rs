//! The six ways in which a data set says where its chunks lie. Each looks up a batch of chunks a
//! level at a time, and reads only the nodes on the way to them.

pub mod blocks;
mod btree;
pub mod extensible;
pub mod fixed;

use std::sync::Arc;

use super::fields::Fields;
use super::file::File;
use super::message::layout::{Chunking, IndexKind};
use crate::Result;
use crate::layout::{Chunk, ChunkCoords, ChunkIndex};
use extensible::ExtensibleArray;
use fixed::FixedArray;

/// The place of a chunk in the grid of chunks.
pub type Coords = smallvec::SmallVec<[u64; 4]>;

pub struct Index {
    pub file: Arc<File>,
    pub chunking: Chunking,
    pub shape: Vec<u64>,
    pub max_shape: Vec<Option<u64>>,
    /// The bytes of a chunk before its filters.
    pub chunk_size: u64,
    pub is_filtered: bool,
}

/// A chunk, as an index records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkRecord {
    pub address: u64,
    pub size: u64,
    pub filter_mask: u32,
}

impl Index {
    pub fn new(
        file: &Arc<File>,
        chunking: Chunking,
        shape: &[u64],
        max_shape: &[Option<u64>],
        element_size: usize,
        is_filtered: bool,
    ) -> Result<Self> {
        let chunk = &chunking.shape;
        ensure!(chunk.len() == shape.len(), Corrupt, "chunks of {chunk:?} do not fit the shape {shape:?}");
        let chunk_size = chunk.iter().try_fold(element_size as u64, |size, &length| size.checked_mul(length));
        let chunk_size =
            chunk_size.ok_or_else(|| error!(Corrupt, "chunks of {chunk:?} are impossibly large"))?;
        let (shape, max_shape) = (shape.to_vec(), max_shape.to_vec());
        Ok(Self { file: file.clone(), chunking, shape, max_shape, chunk_size, is_filtered })
    }

    /// One entry for each of `batch`, with `None` for a chunk that was never written.
    pub fn entries(&self, batch: &ChunkCoords) -> Result<Vec<Option<ChunkRecord>>> {
        let Some(address) = self.chunking.address else { return Ok(vec![None; batch.len()]) };
        match self.chunking.index {
            IndexKind::BTree1 => btree::search_v1(self, address, batch),
            IndexKind::BTree2 { .. } => btree::search_v2(self, address, batch),
            IndexKind::Single(filtered) => {
                let (size, filter_mask) = filtered.unwrap_or((self.chunk_size, 0));
                let is_only = batch.iter().flatten().all(|&coordinate| coordinate == 0);
                ensure!(is_only, Corrupt, "the array is larger than its single chunk");
                Ok(vec![Some(ChunkRecord { address, size, filter_mask }); batch.len()])
            }
            IndexKind::Implicit => {
                let entry = |number: u64| {
                    let address = address.saturating_add(number.saturating_mul(self.chunk_size));
                    Some(ChunkRecord { address, size: self.chunk_size, filter_mask: 0 })
                };
                Ok(self.numbers(batch)?.into_iter().map(entry).collect())
            }
            IndexKind::FixedArray { .. } => {
                let array = FixedArray::load(&self.file, address)?;
                blocks::read(self, &array.spots(&self.file, &self.numbers(batch)?)?, array.entry_size)
            }
            IndexKind::ExtensibleArray { .. } => {
                let array = ExtensibleArray::load(&self.file, address)?;
                blocks::read(self, &array.spots(&self.file, &self.numbers(batch)?)?, array.entry_size)
            }
        }
    }

    /// The place of a chunk in an index that is an array. Chunks count on the maximum shape, with
    /// the unlimited axis as the slowest.
    pub fn number(&self, coords: &[u64]) -> Result<u64> {
        let unlimited = self.max_shape.iter().position(Option::is_none);
        let mut bounded = (0..coords.len()).filter(|&axis| Some(axis) != unlimited);
        let number = bounded.try_fold(unlimited.map_or(0, |axis| coords[axis]), |number, axis| {
            let count = self.max_shape[axis]?.div_ceil(self.chunking.shape[axis]);
            number.checked_mul(count)?.checked_add(coords[axis])
        });
        number
            .ok_or_else(|| error!(Corrupt, "the chunk index cannot number the chunks of this maximum shape"))
    }

    /// How many chunks the limited axes can have together.
    pub fn count(&self) -> u64 {
        let axes = self.max_shape.iter().zip(&self.chunking.shape);
        axes.filter_map(|(most, &chunk)| Some(most.as_ref()?.div_ceil(chunk))).fold(1, u64::saturating_mul)
    }

    /// Undoes [`Self::number`].
    pub fn coords(&self, mut number: u64) -> Coords {
        let (mut coords, unlimited) =
            (Coords::from_elem(0, self.shape.len()), self.max_shape.iter().position(Option::is_none));
        for axis in (0..coords.len()).rev().filter(|&axis| Some(axis) != unlimited) {
            let count =
                self.max_shape[axis].map_or(1, |most| most.div_ceil(self.chunking.shape[axis]).max(1));
            (coords[axis], number) = (number % count, number / count);
        }
        unlimited.into_iter().for_each(|axis| coords[axis] = number);
        coords
    }

    fn numbers(&self, batch: &ChunkCoords) -> Result<Vec<u64>> {
        batch.iter().map(|coords| self.number(coords)).collect()
    }

    /// Whether the chunk is stored without filters because it passes the edge of the array.
    pub fn is_unfiltered_edge(&self, coords: &[u64]) -> bool {
        let passes = |((&chunk, &length), &end): ((&u64, &u64), &u64)| chunk >= end / length;
        self.chunking.has_unfiltered_edges
            && coords.iter().zip(&self.chunking.shape).zip(&self.shape).any(passes)
    }

    /// Parses an address and, with filters, a size that takes what room there is and a mask.
    pub fn entry(&self, mut fields: Fields) -> Result<Option<ChunkRecord>> {
        let Some(address) = fields.address()? else { return Ok(None) };
        let width = fields.rest().len().saturating_sub(4);
        let (size, filter_mask) =
            if self.is_filtered { (fields.uint(width)?, fields.u32_le()?) } else { (self.chunk_size, 0) };
        Ok(Some(ChunkRecord { address, size, filter_mask }))
    }
}

impl ChunkIndex for Index {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let chunk = |(entry, coords): (Option<ChunkRecord>, &[u64])| {
            let ChunkRecord { address, size, filter_mask } = entry?;
            let skipped_filters = if self.is_unfiltered_edge(coords) { u32::MAX } else { filter_mask };
            Some(Chunk { blob: self.file.blob(address, size), skipped_filters })
        };
        Ok(self.entries(batch)?.into_iter().zip(batch.iter()).map(chunk).collect())
    }

    fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    fn confirm(&self) -> Result<()> {
        self.file.input.source.confirm()
    }
}
