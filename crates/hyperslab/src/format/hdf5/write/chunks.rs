//! Takes the chunks of one write. Each goes to new space as it comes, and the index learns of all
//! of them at the end. Only then is the space of the old ones free.

use std::sync::Mutex;

use super::dataset::Target;
use super::index::{Index, Placed};
use super::space::{Extent, Placement};
use super::unfinished::{self, Unfinished};
use crate::Result;
use crate::format::hdf5::index::{self, Coords};
use crate::format::hdf5::message::layout::{Chunking, IndexKind, Storage};
use crate::format::hdf5::object::ObjectRef;
use crate::layout::{ChunkCoords, ChunkIndex, ChunkSink, InPlaceSink};
use crate::model::zeroed_vec;
use crate::runtime::{self, lock};
use crate::store::{Blob, PAGE};

pub struct Chunks {
    target: Target,
    reader: index::Index,
    placed: Mutex<Vec<Placed>>,
    progress: Mutex<Progress>,
}

/// What this write does with [`unfinished`] chunks.
#[derive(Default)]
struct Progress {
    /// It covers some chunk in part.
    is_partial: bool,
    begun: Vec<(Coords, Unfinished)>,
    resumed: usize,
    completed: Vec<Coords>,
    found_no_room: bool,
}

impl Chunks {
    pub fn new(chunking: Chunking, target: Target) -> Result<Self> {
        let reader = target.reader(chunking)?;
        Index::new(&target, &reader)?.check()?;
        Ok(Self { target, reader, placed: Mutex::default(), progress: Mutex::default() })
    }

    /// Enters a chunk that lies in the file already.
    pub fn keep(&self, chunk: Placed) {
        lock(&self.placed).push(chunk);
    }

    /// Ends a write that applies the filters to every unfinished chunk.
    pub fn finish_all(&self) -> Result<()> {
        lock(&self.progress).found_no_room = true;
        self.commit()
    }

    fn with_unfinished<T>(&self, action: impl FnOnce(&mut unfinished::List) -> T) -> Option<T> {
        lock(&self.target.file.session.as_ref()?.unfinished).get_mut(&self.target.address).map(action)
    }

    /// Puts these unfinished chunks with their filters. Returns the lowest address that this frees.
    fn finish(&self, chunks: &[Coords]) -> Result<Option<u64>> {
        let taken =
            self.with_unfinished(|list| chunks.iter().filter_map(|at| list.remove_entry(at)).collect());
        let taken: Vec<(Coords, Unfinished)> = taken.filter(|_| self.reader.is_filtered).unwrap_or_default();
        runtime::for_each(taken.len(), |n| {
            let ((coords, chunk), mut stored) = (&taken[n], Vec::new());
            self.target
                .filters
                .encode(&self.target.file.read(chunk.address, self.reader.chunk_size)?, &mut stored)?;
            self.put(coords, &stored)
        })?;
        Ok(taken.iter().map(|(_, chunk)| chunk.address).min())
    }

    /// Moves chunks into the holes that their unfinished forms left, so that the file can end sooner.
    fn move_down(&self, chunks: &[Placed], above: u64) -> Result<()> {
        let (file, disk) = (&self.target.file, self.target.disk()?);
        // The layout message may have changed with the index.
        let target = Target::open(&ObjectRef::root(file).at(self.target.address))?;
        let Storage::Chunked(chunking) = target.layout.storage.clone() else { return Ok(()) };
        let moved = Self::new(chunking, target)?;
        for chunk in chunks.iter().filter(|chunk| chunk.filter_mask == 0 && chunk.extent.address > above) {
            let Extent { address, len } = chunk.extent;
            let extent = Extent { address: disk.allocate(len, Placement::Anywhere)?, len };
            if extent.address > address {
                disk.release([extent]);
                continue;
            }
            moved.keep(Placed { extent, ..chunk.clone() });
            disk.write(extent.address, &file.read(address, len)?)?;
        }
        moved.commit()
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
        let filter_mask = self.target.skipped_filters;
        if self.target.element.dtype.is_variable() {
            self.target.note_orphans(|| self.old_elements(coords), &self.decode(stored, filter_mask)?)?;
        }
        let unfiltered =
            self.reader.is_unfiltered_edge(coords).then(|| self.decode(stored, filter_mask)).transpose()?;
        let extent = disk.append_as(unfiltered.as_deref().unwrap_or(stored), Placement::Anywhere)?;
        self.keep(Placed { coords: coords.into(), extent, filter_mask });
        Ok(())
    }

    fn put_unfinished(&self, coords: &[u64], elements: &[u8], count: u64) -> Result<bool> {
        let index::Index { chunking, max_shape, chunk_size, is_filtered, .. } = &self.reader;
        let reach = |((at, &length), most): ((&u64, &u64), &Option<u64>)| {
            most.map_or(length, |most| most.saturating_sub(at * length).min(length))
        };
        let reaches = || coords.iter().zip(&chunking.shape).zip(max_shape).map(reach);
        let missing = reaches().product::<u64>().saturating_sub(count);
        let is_possible =
            missing > 0 && chunking.index != IndexKind::Implicit && !chunking.has_unfiltered_edges;
        let Some(filters) = self.target.lossless_filters.filter(|_| is_possible) else { return Ok(false) };
        let mut progress = lock(&self.progress);
        progress.is_partial = true;
        // A first write may be the only one, and is best compressed at once.
        let Some(waiting) = self.with_unfinished(|list| list.len()).or((!is_filtered).then_some(0)) else {
            return Ok(false);
        };
        if (waiting + progress.begun.len() + 1) as u64 > unfinished::MOST_BYTES / chunk_size.max(&PAGE) {
            progress.found_no_room = true;
            return Ok(false);
        }
        let extent = self.target.disk()?.append_as(elements, Placement::Aligned)?;
        self.keep(Placed {
            coords: coords.into(),
            extent,
            filter_mask: ((1u64 << filters.min(32)) - 1) as u32,
        });
        let last =
            reaches().zip(&chunking.shape).fold(0, |before, (reach, length)| before * length + reach - 1);
        let end = (last + 1) * chunking.element_size;
        progress.begun.push((coords.into(), Unfinished { address: extent.address, missing, end }));
        Ok(true)
    }

    fn resume(&self, coords: &[u64], count: u64) -> Option<(Blob, Box<dyn InPlaceSink + '_>)> {
        let chunk = self.with_unfinished(|list| {
            let chunk = list.get_mut(coords)?;
            chunk.missing = chunk.missing.saturating_sub(count);
            Some(*chunk)
        })??;
        lock(&self.progress).resumed += 1;
        let sink = Resumed { chunks: self, coords: coords.into(), chunk };
        Some((self.target.file.blob(chunk.address, self.reader.chunk_size), Box::new(sink)))
    }

    fn commit(&self) -> Result<()> {
        let mut progress = std::mem::take(&mut *lock(&self.progress));
        if progress.found_no_room && progress.resumed == 0 {
            // The writes have gone elsewhere.
            progress.completed =
                self.with_unfinished(|list| list.keys().cloned().collect()).unwrap_or_default();
        }
        self.with_unfinished(|list| {
            lock(&self.placed).iter().for_each(|chunk| _ = list.remove(&chunk.coords))
        });
        let freed = self.finish(&progress.completed)?;
        let mut placed = std::mem::take(&mut *lock(&self.placed));
        placed.sort_unstable_by(|a, b| a.coords.cmp(&b.coords));
        if !placed.is_empty() {
            Index::new(&self.target, &self.reader)?.put(&placed)?;
        }
        if progress.is_partial {
            let mut lists = lock(&self.target.disk()?.session.unfinished);
            lists.entry(self.target.address).or_default().extend(progress.begun);
        }
        freed.map_or(Ok(()), |lowest| self.move_down(&placed, lowest))?;
        self.target.delete_orphans()
    }
}

/// Writes into one unfinished chunk.
struct Resumed<'a> {
    chunks: &'a Chunks,
    coords: Coords,
    chunk: Unfinished,
}

impl InPlaceSink for Resumed<'_> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if self.chunk.missing == 0 || offset + bytes.len() as u64 == self.chunk.end {
            lock(&self.chunks.progress).completed.push(self.coords.clone());
        }
        self.chunks.target.overwrite(self.chunk.address + offset, bytes)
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
