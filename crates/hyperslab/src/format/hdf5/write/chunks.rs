//! Takes the chunks of one write. Each goes to new space as it comes, and the index learns of all
//! of them at the end. Only then is the space of the old ones free.

use std::sync::Mutex;

use super::dataset::Target;
use super::index::{Index, Placed};
use super::space::Placement;
use crate::Result;
use crate::format::hdf5::index;
use crate::format::hdf5::message::layout::{Chunking, IndexKind};
use crate::layout::{ChunkCoords, ChunkIndex, ChunkSink};
use crate::model::zeroed_vec;
use crate::runtime::lock;

pub struct Chunks {
    target: Target,
    reader: index::Index,
    placed: Mutex<Vec<Placed>>,
}

impl Chunks {
    pub fn new(chunking: Chunking, target: Target) -> Result<Self> {
        let (Target { file, space, element, .. }, is_filtered) = (&target, !target.filters.is_empty());
        let reader = index::Index::new(
            file,
            chunking,
            &space.shape,
            &space.max_shape,
            element.stored_size,
            is_filtered,
        )?;
        Index::new(&target, &reader)?.check()?;
        Ok(Self { target, reader, placed: Mutex::default() })
    }

    fn decode(&self, stored: &[u8], skipped_filters: u32) -> Result<Vec<u8>> {
        let mut elements = zeroed_vec(self.reader.chunk_size as usize)?;
        self.target.filters.decode(stored, skipped_filters, &mut elements).map(|()| elements)
    }

    /// Nothing for a chunk that was never written.
    fn old_elements(&self, coords: &[u64]) -> Result<Vec<u8>> {
        let mut batch = ChunkCoords::new(coords.len());
        batch.push(coords);
        let Some(chunk) = self.reader.locate(&batch)?.pop().flatten() else { return Ok(Vec::new()) };
        self.decode(&chunk.blob.fetch().wait()?.unwrap_or_default(), chunk.skipped_filters)
    }
}

impl ChunkSink for Chunks {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        let (disk, chunking, len) = (self.target.disk()?, &self.reader.chunking, self.reader.chunk_size);
        if let (IndexKind::Implicit, Some(start)) = (chunking.index, chunking.address) {
            let address = self.reader.number(coords)?.saturating_mul(len).saturating_add(start);
            self.target.check_inside(address, len)?;
            return self.target.overwrite(address, stored);
        }
        if self.target.element.dtype.is_variable() {
            self.target.note_orphans(|| self.old_elements(coords), &self.decode(stored, 0)?)?;
        }
        let unfiltered =
            self.reader.is_unfiltered_edge(coords).then(|| self.decode(stored, 0)).transpose()?;
        let extent = disk.append_as(unfiltered.as_deref().unwrap_or(stored), Placement::Anywhere)?;
        lock(&self.placed).push(Placed { coords: coords.into(), extent });
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        let mut placed = std::mem::take(&mut *lock(&self.placed));
        placed.sort_unstable_by(|a, b| a.coords.cmp(&b.coords));
        if !placed.is_empty() {
            Index::new(&self.target, &self.reader)?.put(&placed)?;
        }
        self.target.delete_orphans()
    }
}

impl Drop for Chunks {
    /// Gives back the space of a write that failed.
    fn drop(&mut self) {
        let placed = lock(&self.placed);
        if let (Ok(disk), false) = (self.target.disk(), placed.is_empty()) {
            disk.release(placed.iter().map(|chunk| chunk.extent));
        }
    }
}
