//! Takes the chunks of one write. Each goes to new space as it comes, and the index learns of all
//! of them at the end. Only then is the space of the old ones free.

use std::sync::Mutex;

use super::dataset::Target;
use super::index::{Index, Placed};
use super::space::Placement;
use crate::Result;
use crate::format::hdf5::index;
use crate::format::hdf5::message::layout::{Chunking, IndexKind};
use crate::layout::ChunkSink;
use crate::model::zeroed_vec;
use crate::runtime::lock;

pub struct Chunks {
    target: Target,
    reader: index::Index,
    placed: Mutex<Vec<Placed>>,
}

impl Chunks {
    pub fn new(chunking: Chunking, target: Target) -> Result<Self> {
        let (Target { file, space, element_size, .. }, is_filtered) = (&target, !target.filters.is_empty());
        let reader =
            index::Index::new(file, chunking, &space.shape, &space.max_shape, *element_size, is_filtered)?;
        Index::new(&target, &reader)?.check()?;
        Ok(Self { target, reader, placed: Mutex::default() })
    }
}

impl ChunkSink for Chunks {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        let (disk, chunking, len) = (self.target.disk()?, &self.reader.chunking, self.reader.chunk_size);
        if let (IndexKind::Implicit, Some(start)) = (chunking.index, chunking.address) {
            let address = self.reader.number(coords)?.saturating_mul(len).saturating_add(start);
            self.target.check_inside(address, len)?;
            return disk.overwrite(address, stored, self.target.element_size);
        }
        let extent = if self.reader.is_unfiltered_edge(coords) {
            let mut unfiltered = zeroed_vec(len as usize)?;
            self.target.filters.decode(stored, 0, &mut unfiltered)?;
            disk.append_as(&unfiltered, Placement::Anywhere)?
        } else {
            disk.append_as(stored, Placement::Anywhere)?
        };
        lock(&self.placed).push(Placed { coords: coords.into(), extent });
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        let mut placed = std::mem::take(&mut *lock(&self.placed));
        placed.sort_unstable_by(|a, b| a.coords.cmp(&b.coords));
        if placed.is_empty() { Ok(()) } else { Index::new(&self.target, &self.reader)?.put(&placed) }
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
