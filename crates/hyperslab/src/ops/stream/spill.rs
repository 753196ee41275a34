//! A temporary copy of an array, in tiles without filters, between the two passes of a plan.
//! The engines read and write it like any other array.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::Flow;
use super::buffers::BlockBuffers;
use crate::layout::{
    Chunk, ChunkCoords, ChunkIndex, ChunkSink, Encoding, Grid, Layout, Order, Repr, Sink, Stored,
};
use crate::model::{Buffer, DataType, Values, byte_count};
use crate::plan::rechunk::{Extent, spill_tiles};
use crate::runtime::cache::Cache;
use crate::runtime::lock;
use crate::store::{Blob, LocalFile, Memory, Source, Store};
use crate::{Result, engine};

/// A tile passes through the scratch of one thread.
const FILE_TILE_BYTES: usize = 256 << 10;
const STORE_TILE_BYTES: usize = 4 << 20;

pub struct Spill {
    stored: Arc<Stored>,
    place: Arc<dyn ChunkSink>,
    name: String,
}

impl Spill {
    pub fn in_folder(flow: &Flow, folder: &Path) -> Result<Self> {
        Self::of_tiles(flow.view.shape(), flow.view.dtype(), tiles(flow, FILE_TILE_BYTES), Some(folder))
    }

    /// In memory, or with a folder in a file without a name, which goes however the process ends.
    pub fn of_tiles(shape: Vec<u64>, dtype: DataType, grid: Grid, folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else {
            return Ok(Self::new(shape, dtype, grid, Arc::new(InMemory::default()), "temporary data"));
        };
        let name = format!("a temporary file in {}", folder.display());
        let create = || {
            let file = LocalFile::open(tempfile::NamedTempFile::new_in(folder)?.path(), true)?;
            file.set_len(byte_count(&shape, dtype.size())? as u64)?;
            let place = InFile { file, grid: grid.clone(), shape: shape.clone(), size: dtype.size() as u64 };
            Ok(Self::new(shape, dtype, grid, Arc::new(place), &name))
        };
        create().map_err(|error: crate::Error| error.in_file(&name))
    }

    /// Under keys that start with `prefix`, where other machines find it.
    pub fn in_store(flow: &Flow, store: Store, prefix: String) -> Self {
        let (grid, place) = (tiles(flow, STORE_TILE_BYTES), Arc::new(InStore { store, prefix }));
        Self::new(flow.view.shape(), flow.view.dtype(), grid, place, "temporary data")
    }

    fn new(
        shape: Vec<u64>,
        dtype: DataType,
        grid: Grid,
        place: Arc<impl ChunkIndex + ChunkSink + 'static>,
        name: &str,
    ) -> Self {
        let layout = Layout::Chunks { grid, index: place.clone(), encoding: Encoding::plain(Order::C) };
        let stored = Arc::new(Stored::new(shape, dtype, Repr::Native, Bytes::new(), layout));
        Self { stored, place, name: name.to_owned() }
    }

    pub fn stored(&self) -> Arc<Stored> {
        self.stored.clone()
    }

    /// Writes one whole tile.
    pub fn put(&self, coords: &[u64], elements: &[u8]) -> Result<()> {
        self.place.put(coords, elements).map_err(|error| error.in_file(&self.name))
    }

    pub fn read_into(&self, extent: &Extent, out: &mut [u8]) -> Result<()> {
        engine::read_into(&self.stored, &extent.region(), &Cache::none(), None, out)
            .map_err(|error| error.in_file(&self.name))
    }

    pub fn write(&self, extent: &Extent, values: &Values) -> Result<()> {
        let sink = Sink::Chunks(self.place.clone());
        engine::write(&self.stored, &sink, &extent.region(), values, &engine::Held::default())
            .map_err(|error| error.in_file(&self.name))
    }

    pub fn read(&self, extent: &Extent) -> Result<Values> {
        self.read_in(extent, &BlockBuffers::default())
    }

    pub(super) fn read_in(&self, extent: &Extent, buffers: &BlockBuffers) -> Result<Values> {
        buffers.read(&self.stored, &extent.region()).map_err(|error| error.in_file(&self.name))
    }
}

fn tiles(flow: &Flow, bytes: usize) -> Grid {
    let (first, last) = (flow.plan.spill.as_ref().unwrap_or(&flow.plan.last), &flow.plan.last);
    spill_tiles(&first.blocks, &last.blocks, (bytes / flow.view.dtype().size().max(1)) as u64)
}

/// Tiles one after another, in C order.
struct InFile {
    file: Arc<LocalFile>,
    grid: Grid,
    shape: Vec<u64>,
    size: u64,
}

impl InFile {
    /// The offset and the length of a tile.
    fn place(&self, coords: &[u64]) -> (u64, u64) {
        let (mut offset, mut len, mut whole) = (0, self.size, self.size);
        for axis in (0..coords.len()).rev() {
            let (start, length) = self.grid.0[axis].extent(coords[axis]);
            (offset, len, whole) = (start * whole + length * offset, len * length, whole * self.shape[axis]);
        }
        (offset, len)
    }
}

impl ChunkIndex for InFile {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let source: Source = self.file.clone();
        let chunk = |(offset, len)| Some(Blob::range(&source, offset, len).into());
        Ok(batch.iter().map(|coords| chunk(self.place(coords))).collect())
    }

    fn is_remote(&self) -> bool {
        false
    }
}

impl ChunkSink for InFile {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        self.file.write_at(self.place(coords).0, stored)
    }

    fn commit(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct InMemory(Mutex<HashMap<Vec<u64>, Blob>>);

impl ChunkIndex for InMemory {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let tiles = lock(&self.0);
        Ok(batch.iter().map(|coords| tiles.get(coords).cloned().map(Chunk::from)).collect())
    }

    fn is_remote(&self) -> bool {
        false
    }
}

impl ChunkSink for InMemory {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        let source = Memory::source(Bytes::from_owner(Buffer::copy_of(stored)?));
        lock(&self.0).insert(coords.to_vec(), Blob::range(&source, 0, stored.len() as u64));
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        Ok(())
    }
}

/// One key a tile.
struct InStore {
    store: Store,
    prefix: String,
}

impl InStore {
    fn key(&self, coords: &[u64]) -> String {
        coords.iter().fold(self.prefix.clone(), |key, coord| format!("{key}.{coord}"))
    }
}

impl ChunkIndex for InStore {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let chunk = |coords| {
            let blob =
                self.store.blob(&self.key(coords))?.ok_or_else(|| error!(Changed, "a tile is gone"))?;
            Ok(Some(Blob { may_be_absent: false, ..blob }.into()))
        };
        batch.iter().map(chunk).collect()
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }
}

impl ChunkSink for InStore {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        self.store.put_behind(&self.key(coords), stored)
    }

    fn commit(&self) -> Result<()> {
        self.store.settle()
    }
}
