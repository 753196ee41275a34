//! Chunks that writes have covered only in part, kept decoded until they are complete. Otherwise an
//! array that is written row by row would be compressed again for each row.
//!
//! A chunk stays held until its commit has succeeded, so a failure loses no earlier write.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::codec::Scratch;
use crate::layout::{ChunkSink, Layout, Sink, Stored};
use crate::model::Buffer;
use crate::plan::Dims;
use crate::runtime::{self, lock};

/// What a chunk costs besides its elements.
const OVERHEAD: usize = 256;

/// The held chunks of one array. They are newer than those in the file. By default none has room.
#[derive(Default)]
pub struct Held {
    chunks: Mutex<Chunks>,
    /// How many bytes they may take.
    room: usize,
    overflowed: AtomicBool,
    /// Later writes may go on where this one ends, so a format may leave chunks unfinished.
    pub(super) expects_more: bool,
    /// No chunk is stored yet, so one that holds only the fill value need not be.
    pub(super) omits_fill: bool,
}

#[derive(Default)]
struct Chunks {
    by_coords: HashMap<Dims, Arc<Mutex<HeldChunk>>>,
    bytes: usize,
    /// Those that writes have completed, and that are not yet stored.
    complete: Vec<Dims>,
}

struct HeldChunk {
    elements: Buffer,
    /// Counts an element again each time it is written. That only stores the chunk early.
    written: u64,
}

impl Held {
    /// For the writes of a user, who may be going row by row. It has no room yet.
    pub fn piecemeal() -> Self {
        Self { expects_more: true, ..Self::default() }
    }

    /// For a write of whole chunks into a new array, which stays as sparse as it can.
    pub fn sparse() -> Self {
        Self { omits_fill: true, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        lock(&self.chunks).bytes
    }

    pub fn set_room(&mut self, bytes: usize) {
        (self.room, self.overflowed) = (bytes, false.into());
    }

    /// Whether a chunk found no room since that was set.
    pub fn has_overflowed(&self) -> bool {
        self.overflowed.load(Ordering::Relaxed)
    }

    pub(super) fn has(&self, coords: &[u64]) -> bool {
        lock(&self.chunks).by_coords.contains_key(coords)
    }

    /// Holds a chunk of which so many elements were `written`, if there is room.
    pub(super) fn keep(&self, coords: &[u64], elements: &[u8], written: u64) -> Result<bool> {
        let cost = elements.len() + OVERHEAD;
        if self.bytes() + cost > self.room {
            self.overflowed.store(true, Ordering::Relaxed);
            return Ok(false);
        }
        let chunk = Arc::new(Mutex::new(HeldChunk { elements: Buffer::copy_of(elements)?, written }));
        let mut chunks = lock(&self.chunks);
        chunks.by_coords.insert(coords.into(), chunk);
        chunks.bytes += cost;
        Ok(true)
    }

    /// Has `write` set `count` elements of a held chunk, which is complete with `total`.
    pub(super) fn change(&self, coords: &[u64], count: u64, total: u64, write: impl FnOnce(&mut [u8])) {
        let chunk = lock(&self.chunks).by_coords[coords].clone();
        let mut chunk = lock(&chunk);
        write(&mut chunk.elements);
        chunk.written += count;
        if chunk.written >= total {
            lock(&self.chunks).complete.push(coords.into());
        }
    }

    /// Stores every chunk.
    pub fn release(&self, stored: &Stored, sink: &Sink) -> Result<()> {
        let Sink::Chunks(sink) = sink else { unreachable!("only chunks are held") };
        {
            let chunks = &mut *lock(&self.chunks);
            chunks.complete = chunks.by_coords.keys().cloned().collect();
        }
        self.commit(stored, &**sink)
    }

    /// Ends a write, after storing the chunks that are complete.
    pub(super) fn commit(&self, stored: &Stored, sink: &dyn ChunkSink) -> Result<()> {
        let Layout::Chunks { index, encoding, .. } = &stored.layout else {
            unreachable!("only chunks are held")
        };
        let mut complete = std::mem::take(&mut lock(&self.chunks).complete);
        complete.sort_unstable();
        complete.dedup();
        runtime::for_each(complete.len(), |n| {
            let (coords, chunk) = (&complete[n], lock(&self.chunks).by_coords[&complete[n]].clone());
            let encoded = Scratch::filled_by(|out| encoding.filters.encode(&lock(&chunk).elements, out));
            encoded
                .and_then(|encoded| sink.put(coords, &encoded))
                .map_err(|error| error.at(index.chunk_name(coords)))
        })?;
        sink.commit()?;
        let chunks = &mut *lock(&self.chunks);
        for chunk in complete.iter().filter_map(|coords| chunks.by_coords.remove(coords)) {
            chunks.bytes -= lock(&chunk).elements.len() + OVERHEAD;
        }
        Ok(())
    }
}
